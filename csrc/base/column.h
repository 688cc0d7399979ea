/* A strided column of numbers in the caller's memory. */
#pragma once

#include "base/common.h"

typedef enum {
    FG_INT8,
    FG_UINT8,
    FG_INT16,
    FG_UINT16,
    FG_INT32,
    FG_UINT32,
    FG_FLOAT32,
    /* The rest take 8 bytes. */
    FG_INT64,
    FG_UINT64,
    FG_FLOAT64,
} fg_type;

typedef struct {
    const char *values;
    int64_t stride; /* in bytes */
    fg_type type;
} fg_column;

/* Runs the statement with `value` set to each of `count` values of a column from `first` on, at index i. */
#define FG_EACH_VALUE(type, column, ...)                                                                               \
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
