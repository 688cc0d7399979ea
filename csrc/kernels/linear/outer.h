/* Sums of outer products, G += AᵀA, for a block A of staged rows. */
#pragma once

#include "dispatch.h"

/* Rows of A and G are padded with zeros to a multiple of this. */
enum { FG_OUTER_PAD = 8 };

typedef struct {
    double *values;
    int64_t size, stride;
    int64_t band, bands; /* this call fills one of `bands` interleaved groups of rows */
} fg_triangle;

typedef struct {
    void (*clear)(const fg_triangle *G);
    /* Adds to the upper triangle, and leaves junk below it. A has G's stride. */
    void (*dense)(const double *A, int64_t rows, const fg_triangle *G);
    /* The same for one row given as a list, times `weight`. */
    void (*sparse)(const int64_t *positions, const double *values, int64_t count, double weight, const fg_triangle *G);
    /* Lists the nonzero values of a padded row, and returns how many there are. */
    int64_t (*compress)(const double *row, int64_t size, int64_t *positions, double *values);
} fg_outer_kernels;

FG_DISPATCH(fg_outer_kernels, outer)
