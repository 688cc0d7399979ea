/* The diagonal of a Gram matrix, and its row for the ones. */
#pragma once

#include "kernels/linear/problem.h"

/* first = Σ hᵢ·xᵢ and second = Σ hᵢ·xᵢ², column by column, after X's shift. NULL weights are ones. */
fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second);
