/* The two products of a dense block with several rows of coefficients at once. They are those of products.h, with
 * each output's coefficients and sums `width` apart and its margins and slopes `stride` apart. X has no row
 * shift. */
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
FG_DISPATCH(fg_class_kernels, classes_shifted_f64)
FG_DISPATCH(fg_class_kernels, classes_shifted_mixed)

/* A shifted X cannot be `narrow`. */
static inline const fg_class_kernels *fg_classes(const fg_matrix *X, bool narrow)
{
    if (fg_is_shifted(X))
        return X->single ? fg_classes_shifted_mixed() : fg_classes_shifted_f64();
    return !X->single ? fg_classes_f64() : narrow ? fg_classes_f32() : fg_classes_mixed();
}
