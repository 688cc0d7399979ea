/* Updates of the iterate. */
#pragma once

#include "kernels/linear/lazy.h"
#include "kernels/linear/losses.h"

typedef struct {
    const int64_t *picks;
    const double *steps;
    int64_t count;
    double *z; /* room for FG_ROW_STRIDE values per output, and then one more per output */
} fg_row_steps;

enum { FG_ROW_STRIDE = 8 };

typedef struct {
    /* One update of each output from its dense gradient, which is factor · values and leaves out l2. */
    void (*update)(fg_iterate *it, double step, double factor, const double *values);
    /* One update per picked row. Returns how many were made: fewer if a margin was not finite. */
    int64_t (*rows)(fg_iterate *it, const fg_row_steps *steps, const fg_loss_kernels *losses);
    /* Lazy iterates: catches up the columns that the rows touch. */
    void (*catch_up)(fg_iterate *it, const fg_block *block);
    /* Lazy iterates: one update from the slopes of the rows, which lie `stride` apart for each output. */
    void (*update_lazily)(fg_iterate *it, double step, const fg_block *block, const double *slopes, int64_t stride);
} fg_step_kernels;

FG_DISPATCH(fg_step_kernels, steps_f64)
FG_DISPATCH(fg_step_kernels, steps_mixed)

static inline const fg_step_kernels *fg_steps(bool single) { return single ? fg_steps_mixed() : fg_steps_f64(); }
