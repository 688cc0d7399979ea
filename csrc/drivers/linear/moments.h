/* Weighted sums of X's values and their squares, along its columns or its rows. */
#pragma once

#include "kernels/linear/problem.h"

/* first = Σ hᵢ·xᵢ and second = Σ hᵢ·xᵢ², column by column, after X's shift. NULL weights are ones. */
fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second);

/* Adds Σ scalesⱼ·xⱼ² to `sums`, row by row, after X's shift. */
fg_status fg_lengths(const fg_matrix *X, const double *scales, double *sums);
