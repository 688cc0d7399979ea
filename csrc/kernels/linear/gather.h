/* Copies of picked rows, for another thread to read in order. */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

/* Room for a copy of some rows of a problem. */
typedef struct {
    void *values, *indices, *indptr;
    int64_t capacity; /* of `values` */
    double *y, *weights, *offsets;
} fg_gathered;

typedef struct {
    /* Copies the picked rows to the same places of `to`, and tells whether they fit. Sparse rows start at 0. */
    bool (*gather)(const fg_problem *problem, const fg_block *block, const fg_gathered *to);
} fg_gather_kernels;

FG_DISPATCH(fg_gather_kernels, gather_f64)
FG_DISPATCH(fg_gather_kernels, gather_mixed)

static inline const fg_gather_kernels *fg_gather(bool single) { return single ? fg_gather_mixed() : fg_gather_f64(); }
