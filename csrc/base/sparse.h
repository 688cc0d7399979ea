/* The structure of a compressed sparse matrix, whose lines are rows (CSR) or columns (CSC).
 *
 * These accessors keep every index in range, whatever the arrays hold. The structure is checked before a call,
 * so they change something only when another thread writes to it meanwhile. */
#pragma once

#include "base/common.h"

typedef struct {
    const void *indices, *indptr;
    bool wide; /* int64 rather than int32 */
    int64_t lines, width, stored;
} fg_pattern;

typedef struct {
    int64_t begin, end;
} fg_span;

FG_INLINE uint64_t fg_read_index(const void *array, bool wide, int64_t at)
{
    return wide ? FG_READ_ONCE(uint64_t, (const uint64_t *)array + at)
                : FG_READ_ONCE(uint32_t, (const uint32_t *)array + at);
}

/* The entries of one line. `wide` repeats pattern->wide, so that a caller can make it a constant. */
FG_INLINE fg_span fg_line(const fg_pattern *pattern, bool wide, int64_t line)
{
    uint64_t begin = fg_read_index(pattern->indptr, wide, line);
    uint64_t end = fg_read_index(pattern->indptr, wide, line + 1);
    bool sound = begin <= end && end <= (uint64_t)pattern->stored;
    return sound ? (fg_span){(int64_t)begin, (int64_t)end} : (fg_span){0, 0};
}

FG_INLINE int64_t fg_index(const fg_pattern *pattern, bool wide, int64_t entry)
{
    uint64_t index = fg_read_index(pattern->indices, wide, entry);
    if (FG_UNLIKELY(index >= (uint64_t)pattern->width)) {
        index = 0;
        __asm__ volatile("" : "+r"(index)); /* keeps it a branch: a conditional move would delay every access */
    }
    return (int64_t)index;
}

FG_INLINE void fg_put_index(void *array, bool wide, int64_t at, int64_t value)
{
    if (wide)
        ((int64_t *)array)[at] = value;
    else
        ((int32_t *)array)[at] = (int32_t)value;
}

/* Finds the first malformed line, or -1, whether each line's indices rise, and whether any holds one twice. */
fg_status fg_inspect_pattern(const fg_pattern *pattern, int64_t *bad_line, bool *sorted, bool *duplicates);
