/* The two products of a dense block with several rows of coefficients at once. They are those of products.h, with
 * each output's coefficients and sums `width` apart and its margins and slopes `stride` apart. */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

/* The most rows in a block. */
enum { FG_CLASS_BLOCK = 256 };

typedef struct {
    int64_t outputs, width, stride;
} fg_classes_shape;

typedef struct {
    /* z = X·wᵀ. The stride is at least the block's length rounded up to 4. */
    void (*margins)(const fg_matrix *X, const fg_block *block, fg_classes_shape shape, const void *w, double *z);
    /* sums += rᵀ·X */
    void (*accumulate)(const fg_matrix *X, const fg_block *block, fg_classes_shape shape, const double *r, void *sums);
} fg_class_kernels;

FG_DISPATCH(fg_class_kernels, classes_f64)
FG_DISPATCH(fg_class_kernels, classes_f32)
FG_DISPATCH(fg_class_kernels, classes_mixed)

static inline const fg_class_kernels *fg_classes(bool single, bool narrow)
{
    return !single ? fg_classes_f64() : narrow ? fg_classes_f32() : fg_classes_mixed();
}
