/* The nouns of the linear kernels: a matrix, a block of its rows, and the objective
 *
 *     risk(w) = Σ sᵢ·loss(yᵢ, xᵢ·w + b + offsetᵢ) / Σ sᵢ + l2/2·|w|² + l1·|w|₁. */
#pragma once

#include "base/sparse.h"

/* No kernel reads CSC: a pass takes it as the CSR of Xᵀ. Coordinates are for fg_one_pass alone. */
typedef enum { FG_BY_ROWS, FG_BY_COLUMNS, FG_SPARSE, FG_SPARSE_COLUMNS, FG_COORDINATES } fg_layout;

typedef struct {
    fg_layout layout;
    bool single; /* float32 rather than float64 */
    int64_t rows, columns;
    const void *values;
    int64_t stride;          /* values between two rows (FG_BY_ROWS) or two columns (FG_BY_COLUMNS) */
    fg_pattern pattern;      /* CSR or CSC; for FG_COORDINATES, `indptr` has each entry's row */
    const double *shift;     /* optional: subtracted from the stored entries of each column */
    const double *row_shift; /* or, if X is dense and has no shift, from those of each row */
} fg_matrix;

/* A list of picked rows is readable for this many entries past its end, so that they can be prefetched. */
enum { FG_LOOKAHEAD = 32, FG_MAX_BLOCK = 4096 };

typedef struct {
    int64_t first, count; /* count <= FG_MAX_BLOCK */
    const int64_t *picks; /* if set, the rows are picks[first], picks[first + 1], ... */
    /* If not 0, the block takes turns among four strands of consecutive rows that start `gap` apart. A core
     * reads four distant streams from memory about 1.4 times as fast as one. */
    int64_t gap;
} fg_block;

FG_INLINE int64_t fg_row(const fg_block *block, int64_t i)
{
    if (block->picks)
        return block->picks[block->first + i];
    return block->first + (block->gap ? (i & 3) * block->gap + (i >> 2) : i);
}

typedef enum {
    FG_SQUARED,
    FG_HUBER,
    FG_POISSON,
    FG_LOGISTIC,
    FG_HINGE,
    FG_SQUARED_HINGE,
    FG_SOFTMAX,
    FG_SOFTMAX_HESSIAN, /* the quadratic form of softmax's curvature at given probabilities */
    FG_LOSSES,
} fg_loss_kind;

typedef struct {
    fg_loss_kind kind;
    double delta; /* Huber: the edge of the quadratic zone. Poisson: a cap on the slope. */
    /* The share of a safe secant that is added to the curvature where that may vanish. It smooths the squared hinge. */
    double damping;
} fg_loss;

/* w has one row per output: `columns` coefficients, then the intercept if there is one. */
typedef struct {
    fg_matrix X;
    const double *y, *weights, *offsets; /* each may be NULL; offsets is rows × outputs */
    double total_weight;
    fg_loss loss;
    int64_t outputs;
    bool intercept;
    bool narrow; /* dense float32 products may be taken in float32 */
    double l2, l1;
} fg_problem;

FG_INLINE int64_t fg_width(const fg_problem *problem) { return problem->X.columns + problem->intercept; }
FG_INLINE int64_t fg_size(const fg_problem *problem) { return problem->outputs * fg_width(problem); }

FG_INLINE bool fg_is_sparse(const fg_matrix *X) { return X->layout >= FG_SPARSE; }
FG_INLINE bool fg_is_by_rows(const fg_matrix *X) { return X->layout == FG_BY_ROWS || X->layout == FG_SPARSE; }
FG_INLINE bool fg_is_shifted(const fg_matrix *X) { return X->shift || X->row_shift; }

/* The stored values in an average row. */
FG_INLINE int64_t fg_row_length(const fg_matrix *X)
{
    return fg_is_sparse(X) ? 1 + X->pattern.stored / X->rows : X->columns;
}

/* The same memory read as Xᵀ. */
FG_INLINE fg_matrix fg_transposed(const fg_matrix *X)
{
    return (fg_matrix){(fg_layout)(X->layout ^ 1),
                       X->single,
                       X->columns,
                       X->rows,
                       X->values,
                       X->stride,
                       X->pattern,
                       X->row_shift,
                       X->shift};
}

FG_INLINE bool fg_beyond_cache(const fg_matrix *X)
{
    return X->rows * (fg_row_length(X) * (X->single ? 4 : 8) + 16) > 8 << 20;
}
