/* Copies of a few rows of X in float64, less its shifts. */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

/* Which columns are copied. The pointers may be NULL. */
typedef struct {
    int64_t count;
    const int64_t *columns;   /* the columns of X to take, in order */
    const int64_t *positions; /* sparse X with `columns`: where each column of X goes, or -1 */
} fg_view;

typedef struct {
    /* Row i of the block, times factors[i] if those are given, goes to out + i·stride. */
    void (*copy)(const fg_matrix *X, const fg_block *block, const fg_view *view, const double *factors, double *out,
                 int64_t stride);
    /* The same values of one sparse row as a list, of at most view->count entries. Returns its length. */
    int64_t (*list)(const fg_matrix *X, int64_t row, const fg_view *view, int64_t *positions, double *values);
    /* The nonzeros among a sparse row's first `most` entries, unshifted. The lists need room for whole vectors. */
    int64_t (*nonzeros)(const fg_matrix *X, int64_t row, int64_t most, int64_t *columns, double *x);
    /* Adds rows [begin, end) to the sums of `fg_moments`. */
    void (*moments)(const fg_matrix *X, int64_t begin, int64_t end, const double *weights, double *first,
                    double *second);
    /* Adds rows [begin, end) to the sums of `fg_lengths`. */
    void (*lengths)(const fg_matrix *X, int64_t begin, int64_t end, const double *scales, double *sums);
} fg_stage_kernels;

FG_DISPATCH(fg_stage_kernels, stage_f64)
FG_DISPATCH(fg_stage_kernels, stage_mixed)

static inline const fg_stage_kernels *fg_stage(bool single) { return single ? fg_stage_mixed() : fg_stage_f64(); }
