/* Softmax's Hessian, as a sum over pairs of classes a and b of (eₐ - e_b)(eₐ - e_b)ᵀ ⊗ Σ sᵢ·pᵢₐ·pᵢ_b·xᵢxᵢᵀ,
 * in which nothing cancels. */
#pragma once

#include "drivers/linear/gram.h"

/* `rows` has all columns and the weights s, and `p` has the probabilities class by class. Each pair draws rows of its
 * own, and more than the threshold asks for if one of its classes has less curvature than the average.
 *
 * H is count × count, for these increasing `places` in a flat w. */
fg_status fg_softmax_gram(const fg_gram_request *rows, const double *p, int64_t classes, const int64_t *places,
                          int64_t count, double *H);
