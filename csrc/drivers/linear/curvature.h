/* How curved the risk can be, which decides the largest safe step. All figures are for the squared loss and
 * without l2; other losses multiply them by their own largest second derivative. */
#pragma once

#include "base/arena.h"
#include "kernels/linear/problem.h"

/* The problem whose summed gradient at v is Σ sᵢ·xᵢxᵢᵀ·v, with a 1 in each xᵢ for any intercept. */
FG_INLINE fg_problem fg_quadratic(const fg_problem *problem)
{
    return (fg_problem){.X = problem->X,
                        .weights = problem->weights,
                        .loss = {FG_SQUARED, 0, 0},
                        .outputs = 1,
                        .intercept = problem->intercept};
}

/* |x|₂, also where its square is out of range. */
double fg_norm(const double *x, int64_t count);

/* The largest eigenvalue of Σ sᵢ·xᵢxᵢᵀ / Σ sᵢ, from below, by power iteration on `gram` if that is given and else
 * on passes over the rows: all of them, or a sample where there are many more than `enough`. */
fg_status fg_top_eigenvalue(const fg_problem *problem, const double *gram, int64_t enough, double *top);

/* The largest mean of sᵢ·|xᵢ|² / mean(s) over runs of `batch` consecutive rows. X is stored by rows. */
fg_status fg_top_batch(const fg_problem *problem, int64_t batch, double *top);
