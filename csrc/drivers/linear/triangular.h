/* Solves with an upper triangular U, which is size × size with rows `stride` apart. */
#pragma once

#include "base/common.h"

/* B ← U⁻¹·B or U⁻ᵀ·B, where B is size × count. */
fg_status fg_solve_triangular(const double *U, int64_t size, int64_t stride, bool transposed, double *B, int64_t count);

/* The same for one vector, on the calling thread. */
void fg_solve_vector(const double *U, int64_t size, int64_t stride, bool transposed, double *b);

/* b ← (UᵀU)⁻¹·b for each of `count` vectors, which lie one after another. */
fg_status fg_solve_factored(const double *U, int64_t size, int64_t stride, double *vectors, int64_t count);
