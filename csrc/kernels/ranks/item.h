/* The item of one build of a ranking kernel. Meson sets both types. */
#pragma once

#include <string.h>

#include "kernels/ranks/sample.h"

typedef FG_ITEM item;
typedef FG_SIGNED_ITEM signed_item;

enum { BITS = 8 * sizeof(item) };

#define TOP ((item)1 << (BITS - 1))

FG_INLINE bool tied(item a, item b) { return (a ^ b) < 2; }

enum { BLOCK = 512 };

/* Runs the statement with `value` set to each of `count` values of a column from `first` on, at index i. */
#define EACH_VALUE(type, column, ...)                                                                                  \
    do {                                                                                                               \
        const int64_t stride = (column)->stride;                                                                       \
        const char *restrict from = (column)->values + first * stride;                                                 \
        if (stride == sizeof(type))                                                                                    \
            for (int64_t i = 0; i < count; i++) {                                                                      \
                type value = ((const type *)from)[i];                                                                  \
                __VA_ARGS__;                                                                                           \
            }                                                                                                          \
        else                                                                                                           \
            for (int64_t i = 0; i < count; i++) {                                                                      \
                type value = *(const type *)(from + i * stride);                                                       \
                __VA_ARGS__;                                                                                           \
            }                                                                                                          \
    } while (0)
