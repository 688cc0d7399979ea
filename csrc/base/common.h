/* What every part of the core shares: the status of a call, and integer helpers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FG_OK,
    FG_NO_MEMORY,
    FG_INTERRUPTED, /* the host has an exception pending */
    FG_BAD_INPUT,   /* the host looks for the cause, so that the fast path need not */
} fg_status;

#define FG_INLINE static inline __attribute__((always_inline))
/* A `for` that is unrolled, as one of constant length must be if its arrays are to live in registers. */
#define FG_UNROLLED(...) _Pragma("GCC unroll 8") for (__VA_ARGS__)
#define FG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Reads caller-owned memory exactly once, so that a value that was checked is the value that is used even
 * while another thread writes to it. */
#define FG_READ_ONCE(type, address) (*(const volatile type *)(address))

FG_INLINE int64_t fg_min(int64_t a, int64_t b) { return a < b ? a : b; }
FG_INLINE int64_t fg_max(int64_t a, int64_t b) { return a > b ? a : b; }
FG_INLINE int64_t fg_clamp(int64_t x, int64_t low, int64_t high) { return fg_max(low, fg_min(x, high)); }
FG_INLINE int64_t fg_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
FG_INLINE int64_t fg_round_up(int64_t a, int64_t b) { return fg_ceil_div(a, b) * b; }
