/* How curved the risk can be, which decides the largest safe step. All figures are for the squared loss and
 * without l2; other losses multiply them by their own largest second derivative. */
#pragma once

#include "base/arena.h"
#include "kernels/linear/problem.h"

/* |x|₂, also where its square is out of range. */
double fg_norm(const double *x, int64_t count);

/* The largest eigenvalue of Σ sᵢ·xᵢxᵢᵀ / Σ sᵢ, from below, by power iteration on `gram` if that is given and else
 * on passes over the rows: all of them, or a sample where there are many more than `enough`. */
fg_status fg_top_eigenvalue(const fg_problem *problem, const double *gram, int64_t enough, double *top);

/* The largest mean of sᵢ·|xᵢ|² / mean(s) over runs of `batch` consecutive rows. X is not FG_BY_COLUMNS. */
fg_status fg_top_batch(const fg_problem *problem, int64_t batch, double *top);
