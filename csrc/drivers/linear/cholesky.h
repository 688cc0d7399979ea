/* A rank-revealing Cholesky factorisation,  A[order][:, order] ≈ L·Lᵀ  with L lower trapezoidal. */
#pragma once

#include "base/common.h"

/* A is symmetric, size × size with rows `stride` apart, and is overwritten: its first `rank` rows end as Lᵀ, with junk
 * below the diagonal.
 *
 * A column is left out when what the earlier ones do not explain of it is under `tolerance` times its diagonal
 * entry. Of the columns that are nearly the least explained, the one of highest `priority` goes first. Those
 * of priority -∞ are ignored: they end last in `order`, and their part of Lᵀ is junk. */
fg_status fg_cholesky(double *A, int64_t size, int64_t stride, double tolerance, const double *priority, int64_t *order,
                      int64_t *rank);
