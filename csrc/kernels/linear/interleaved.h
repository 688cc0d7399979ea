/* The two products of a sparse block with several outputs at once. The coefficients and the sums are interleaved: each
 * column's outputs lie together, so that a nonzero costs one cache miss and a few vectors, and not a miss per output.
 */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

/* The values per column: its outputs, and padding. */
FG_INLINE int64_t fg_interleaved_depth(int64_t outputs) { return fg_round_up(outputs, 4); }

FG_INLINE int64_t fg_interleaved_place(int64_t outputs, int64_t output, int64_t column)
{
    return column * fg_interleaved_depth(outputs) + output;
}

/* The margins and slopes of each output are `stride` apart. */
typedef struct {
    /* z = X·w */
    void (*margins)(const fg_matrix *X, const fg_block *block, int64_t outputs, const double *w, double *z,
                    int64_t stride);
    /* sums += factor · Xᵀ·r */
    void (*accumulate)(const fg_matrix *X, const fg_block *block, int64_t outputs, const double *r, int64_t stride,
                       double factor, double *sums);
} fg_interleaved_kernels;

FG_DISPATCH(fg_interleaved_kernels, interleaved_f64)
FG_DISPATCH(fg_interleaved_kernels, interleaved_mixed)

static inline const fg_interleaved_kernels *fg_interleaved(bool single)
{
    return single ? fg_interleaved_mixed() : fg_interleaved_f64();
}
