/* A run of gradient descent or SGD: its options, what watches it, and how it ended. */
#pragma once

#include "kernels/linear/problem.h"

typedef enum { FG_SHUFFLE, FG_REPLACE, FG_CYCLIC } fg_sampling;

typedef struct {
    /* Update k takes (steps ? steps[k] : step) · (k + 1)^-decay, and with `anneal` · (1 - k / updates)². */
    const double *steps;
    double step, decay;
    bool anneal;
    /* The step is ours to choose. gd keeps it safe, and if it is NaN first finds it from `curvature`, the loss's
     * largest second derivative. sgd shortens it for a short batch. */
    bool automatic;
    double curvature;
    double momentum;
    bool nesterov;
    int64_t updates;

    double tolerance; /* gd */

    int64_t batch; /* sgd */
    fg_sampling sampling;
    uint64_t seed;
    bool average;

    /* With trace_every > 0, room for 1 + updates / trace_every records. */
    int64_t trace_every;
    double *risks, *path;
    /* Optional. It may change w, and returns 1 to stop, 0 to go on, or -1 with an exception pending. */
    int (*callback)(void *context, int64_t updates, double *w);
    void *context;
} fg_options;

typedef struct {
    int64_t updates, records;
    bool converged;
    double first_risk; /* NaN from sgd, which does not measure it */
    double risk;       /* not finite if the run blew up */
    double step;
} fg_outcome;

/* Both leave a whole iterate in w however they end. sgd needs X by rows or sparse. */
fg_status fg_gd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome);
fg_status fg_sgd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome);

FG_INLINE bool fg_gd_may_use_blas(const fg_problem *problem)
{
    return problem->loss.kind == FG_SQUARED || problem->X.rows < fg_width(problem);
}

/* For the two drivers. */

/* The steps of `count` updates from `first` on, as multiples of options->step. */
void fg_schedule(const fg_options *options, int64_t first, int64_t count, double *out);

FG_INLINE bool fg_trace_due(const fg_options *options, const fg_outcome *outcome)
{
    return options->trace_every && outcome->updates == outcome->records * options->trace_every;
}

void fg_record(const fg_problem *problem, const fg_options *options, fg_outcome *outcome, const double *w, double risk);
