/* One pass over the rows: margins, loss and gradient, a cached block at a time.
 *
 * The rows are cut into chunks by the problem's shape alone, and the chunks' sums are added in order, so the
 * number of threads never changes a result. */
#pragma once

#include "drivers/linear/block.h"

/* What one pass computes. Sums are over weighted rows, are not divided by anything and leave out the penalty. */
typedef struct {
    const double *w;
    const int64_t *picks; /* optional: only these rows, as many as `count`; X is then stored by rows */
    int64_t count;
    double *gradient;  /* optional, shaped like w */
    double *curvature; /* optional, outputs × rows: see fg_margins */
    bool want_value;
    /* Optional, one row per row of X, in place of the loss: the margins, or the class probabilities. A gradient then
     * takes the margins for slopes. */
    double *scores;
    bool probabilities;
    const double *slopes; /* optional, for one output, in place of w and the loss: the gradient is Xᵀ·slopes */
} fg_request;

typedef struct {
    const fg_problem *problem;
    int64_t block_rows, chunks, work_per_row;
    int workers;
    bool stranded;
    fg_desk *desks;   /* per worker */
    double *partials; /* per chunk: the value, and for all but the first a gradient */
    int64_t partial_stride, sum_size;
    double *interleaved; /* sparse rows with several outputs: w in that form, and then the first chunk's gradient */
    float *narrow_w, *narrow_sums;
    struct fg_sweeps *sweeps; /* if set, it takes the place of all the above */
} fg_pass;

/* Plans passes over up to `rows` rows. Check arena->failed afterwards. */
void fg_plan_pass(fg_pass *pass, const fg_problem *problem, int64_t rows, bool gradients, fg_arena *arena);

/* `value` gets the summed loss, or 0 if that is not wanted; NaN if a margin is not finite. */
fg_status fg_run_pass(const fg_pass *pass, const fg_request *request, double *value);

/* Plans and runs a single pass. */
fg_status fg_one_pass(const fg_problem *problem, const fg_request *request, double *value);

/* The first stage of a pass, for one block of at most pass->block_rows rows with margins scale·X·w + b + offset.
 * Several outputs of w are interleaved. Returns the weighted slopes, pass->desks->stride apart for each output, or NULL
 * if a margin is not finite. */
const double *fg_block_slopes(const fg_pass *pass, const fg_block *block, const double *w, double scale);

/* l2/2·|w|² + l1·|w|₁ without the intercepts, or NaN if a coefficient is not finite. */
double fg_penalty(const fg_problem *problem, const double *w);
