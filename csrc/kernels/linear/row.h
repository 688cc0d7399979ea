/* One row of X: x·w, w += a·x and a prefetch. Callers pass `storage` as a constant. */
#pragma once

#include "kernels/linear/problem.h"
#include "simd/real.h"

typedef enum { DENSE, CSR32, CSR64 } storage;

FG_INLINE storage storage_of(const fg_matrix *X)
{
    return X->layout != FG_SPARSE ? DENSE : X->pattern.wide ? CSR64 : CSR32;
}

/* Calls function(storage, ...) with the storage of X as a constant. */
#define BY_STORAGE(X, function, ...)                                                                                   \
    (storage_of(X) == DENSE   ? function(DENSE, __VA_ARGS__)                                                           \
     : storage_of(X) == CSR32 ? function(CSR32, __VA_ARGS__)                                                           \
                              : function(CSR64, __VA_ARGS__))

FG_INLINE const stored *dense_row(const fg_matrix *X, int64_t row)
{
    return (const stored *)X->values + row * X->stride;
}

/* The positions of a row's entries in X->values, and the column of the entry at one of them. */
FG_INLINE fg_span entries_of(storage kind, const fg_matrix *X, int64_t row)
{
    if (kind == DENSE)
        return (fg_span){row * X->stride, row * X->stride + X->columns};
    return fg_line(&X->pattern, kind == CSR64, row);
}

FG_INLINE int64_t column_of(storage kind, const fg_matrix *X, fg_span entries, int64_t entry)
{
    return kind == DENSE ? entry - entries.begin : fg_index(&X->pattern, kind == CSR64, entry);
}

FG_INLINE real sum_lanes(vreal v)
{
    real sum = 0;
    if (sizeof(real) == sizeof(double))
        return (real)vsum((vdouble)v);
    for (int i = 0; i < LANES; i++)
        sum += v[i];
    return sum;
}

FG_INLINE real dense_dot(const stored *x, const real *w, int64_t length)
{
    vreal sums[4] = {{0}};
    int64_t j = 0;
    if (length >= 4 * LANES) {
        for (; j + 4 * LANES <= length; j += 4 * LANES)
            FG_UNROLLED (int v = 0; v < 4; v++)
                sums[v] += vread(x + j + v * LANES) * vreal_load(w + j + v * LANES);
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; j + LANES <= length; j += LANES)
        sums[0] += vread(x + j) * vreal_load(w + j);
    real rest = 0; /* scalar, so that it can take its operands straight from the last update's stores */
    for (int i = 0; i < LANES - 1; i++)
        if (j + i < length)
            rest += x[j + i] * w[j + i];
    return sum_lanes(sums[0]) + rest;
}

FG_INLINE real sparse_dot(storage kind, const fg_matrix *X, int64_t row, const real *w, const double *shift)
{
    const stored *x = X->values;
    fg_span entries = entries_of(kind, X, row);
    real sums[2] = {0};
    int64_t e = entries.begin;
    for (; !shift && e + 2 <= entries.end; e += 2)
        for (int i = 0; i < 2; i++)
            sums[i] += x[e + i] * w[column_of(kind, X, entries, e + i)];
    for (; e < entries.end; e++) {
        int64_t j = column_of(kind, X, entries, e);
        sums[0] += (shift ? x[e] - (real)shift[j] : x[e]) * w[j];
    }
    return sums[0] + sums[1];
}

FG_INLINE void sparse_add(storage kind, const fg_matrix *X, int64_t row, real a, real *w, const double *shift)
{
    const stored *x = X->values;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++) {
        int64_t j = column_of(kind, X, entries, e);
        w[j] += a * (shift ? x[e] - (real)shift[j] : x[e]);
    }
}

/* The loop's length does not depend on the alignment, so it is predicted. */
FG_INLINE void prefetch_bytes(const void *from, int64_t bytes)
{
    for (int64_t byte = 0; byte < bytes; byte += 64)
        __builtin_prefetch((const char *)from + byte);
    __builtin_prefetch((const char *)from + bytes - 1);
}

/* Prefetches the rows that follow picks[0], early enough to hide memory's latency. Of a long row only the
 * start is fetched: the hardware follows on from there. */
FG_INLINE void prefetch_picks(storage kind, const fg_matrix *X, const int64_t *picks)
{
    if (kind == DENSE) {
        int64_t bytes = X->columns * (int64_t)sizeof(stored);
        if (bytes <= 256 || bytes > 1536) {
            prefetch_bytes(dense_row(X, picks[bytes <= 256 ? 16 : 2]), fg_min(bytes, 2048));
            return;
        }
        /* One line from each of several rows arrives sooner than all the lines of one. */
        __builtin_prefetch((const char *)dense_row(X, picks[3]) + bytes - 1);
        for (int64_t line = (bytes - 1) / 64, ahead = 4; line >= 0; line--, ahead++)
            __builtin_prefetch((const char *)dense_row(X, picks[ahead]) + 64 * line);
        return;
    }
    int64_t index_size = kind == CSR64 ? 8 : 4;
    __builtin_prefetch((const char *)X->pattern.indptr + picks[16] * index_size);
    fg_span entries = entries_of(kind, X, picks[6]);
    int64_t count = fg_min(entries.end - entries.begin, 128);
    prefetch_bytes((const char *)X->pattern.indices + entries.begin * index_size, count * index_size);
    prefetch_bytes((const stored *)X->values + entries.begin, count * (int64_t)sizeof(stored));
}

/* The same, with what the problem holds for each row. */
FG_INLINE void prefetch_rows(storage kind, const fg_problem *p, const int64_t *picks)
{
    prefetch_picks(kind, &p->X, picks);
    __builtin_prefetch(p->y + picks[16]);
    if (p->weights)
        __builtin_prefetch(p->weights + picks[16]);
    if (p->offsets)
        __builtin_prefetch(p->offsets + picks[16] * p->outputs);
}
