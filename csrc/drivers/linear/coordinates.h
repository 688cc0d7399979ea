/* Products with a table that lists its entries in any order, for a single pass, which would not repay sorting them. */
#pragma once

#include "kernels/linear/problem.h"

/* out = X·v, or Xᵀ·v. */
fg_status fg_multiply_coordinates(const fg_matrix *X, bool transposed, const double *v, double *out);
