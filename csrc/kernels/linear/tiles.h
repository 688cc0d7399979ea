/* G += factor·AᵀA for a block A of dense rows. */
#pragma once

#include "kernels/linear/outer.h"

/* A, cut into slivers of one cache line of columns. Rows lie `step` values apart, and slivers `jump`. */
typedef struct {
    const void *values;
    int64_t rows, step, jump;
} fg_slivers;

typedef struct {
    /* Rewrites A, in the type of the arithmetic, with each sliver in one piece. */
    fg_slivers (*pack)(const double *A, int64_t rows, int64_t columns, int64_t stride, void *room);
    /* Adds to the upper triangle, and leaves junk below it. */
    void (*add)(const fg_slivers *A, double factor, const fg_triangle *G);
} fg_tile_kernels;

/* The most that the slivers take, in doubles. */
FG_INLINE int64_t fg_slivers_size(int64_t rows, int64_t columns) { return rows * fg_round_up(columns, 8); }

FG_DISPATCH(fg_tile_kernels, tiles_f64)
FG_DISPATCH(fg_tile_kernels, tiles_f32)

/* `narrow` takes each block's products in float32. */
static inline const fg_tile_kernels *fg_tiles(bool narrow) { return narrow ? fg_tiles_f32() : fg_tiles_f64(); }
