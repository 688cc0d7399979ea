/* What a pass does with one block of rows: margins, then slopes or scores, then the gradient. */
#pragma once

#include "base/arena.h"
#include "kernels/linear/losses.h"

/* One thread's room. The margins and then the slopes of each output are in `z`, `stride` apart. */
typedef struct {
    const fg_problem *problem;
    int64_t stride;
    double *z, *y, *weights, *results, *slope_sums;
    const double *interleaved; /* if set, products read w from here, and sums have its form: see interleaved.h */
} fg_desk;

/* For blocks of up to `rows` rows. Check arena->failed afterwards. */
fg_desk fg_open_desk(const fg_problem *problem, int64_t rows, fg_arena *arena);

/* z = scale·X·w + b + offset. With `narrow_w`, a float32 copy of w, products are in float32. With `owed`, the
 * gradient of the block before is added there on the way, as `overlap` in products.h describes. */
void fg_take_margins(const fg_desk *desk, const fg_block *block, const double *w, const float *narrow_w, double scale,
                     void *owed);

/* In place of that: z = the block's part of an array with one value per row. */
void fg_take_given(const fg_desk *desk, const fg_block *block, const double *values);

/* Turns the margins into slopes, and adds those to desk->slope_sums. See fg_margins and fg_block_loss. */
double fg_take_slopes(const fg_desk *desk, const fg_block *block, double *curvature, bool want_value);

/* Writes the block's rows of `scores`, as fg_loss_kernels.scores does. */
double fg_write_scores(const fg_desk *desk, const fg_block *block, bool probabilities, double *scores);

/* sums += zᵀ·X, where `sums` is shaped like w or desk->interleaved, and float32 if `narrow`. */
void fg_add_gradient(const fg_desk *desk, const fg_block *block, bool narrow, void *sums);
