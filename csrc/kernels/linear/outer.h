/* A triangle G that holds sums of outer products, and the part in it of rows that are mostly zeros. */
#pragma once

#include "dispatch.h"

/* Staged rows are padded with zeros to a multiple of this, and a band has this many rows of G at a time. */
enum { FG_OUTER_PAD = 8 };

typedef struct {
    double *values;
    int64_t size, stride;
    int64_t band, bands; /* this call fills one of `bands` interleaved groups of rows */
    int64_t known;       /* columns before this may be left out */
} fg_triangle;

typedef struct {
    void (*clear)(const fg_triangle *G);
    /* Adds one row, given as a list, times `weight`, to the upper triangle. It may leave junk below it. */
    void (*sparse)(const int64_t *positions, const double *values, int64_t count, double weight, const fg_triangle *G);
    /* Lists the nonzero values of a padded row, and returns how many there are. */
    int64_t (*compress)(const double *row, int64_t size, int64_t *positions, double *values);
} fg_outer_kernels;

FG_DISPATCH(fg_outer_kernels, outer)
