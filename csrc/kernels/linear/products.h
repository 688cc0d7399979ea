/* The two products of a block of rows. `w` and `sums` are in the build's arithmetic type. Only X stored
 * by rows may have a row shift. */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

typedef struct {
    /* z = X·w + bias. z has room for a vector after the block. */
    void (*margins)(const fg_matrix *X, const fg_block *block, const void *w, double bias, double *z);
    /* sums += Xᵀ·r */
    void (*accumulate)(const fg_matrix *X, const fg_block *block, const double *r, void *sums);
    /* `accumulate` on the block before this one, with r in z, and then `margins`. Both blocks are dense and
     * not picked, and have the same gap and the same count, a multiple of 4. X has no row shift. */
    void (*overlap)(const fg_matrix *X, const fg_block *block, const void *w, double bias, double *z, void *sums);
    /* out = the squared length of each row. X is not FG_BY_COLUMNS, and has no shift. */
    void (*squares)(const fg_matrix *X, const fg_block *block, double *out);
} fg_product_kernels;

FG_DISPATCH(fg_product_kernels, products_f64)
FG_DISPATCH(fg_product_kernels, products_f32)
FG_DISPATCH(fg_product_kernels, products_mixed)
FG_DISPATCH(fg_product_kernels, products_shifted_f64)
FG_DISPATCH(fg_product_kernels, products_shifted_mixed)

/* A shifted X cannot be `narrow`. */
static inline const fg_product_kernels *fg_products(const fg_matrix *X, bool narrow)
{
    if (fg_is_shifted(X))
        return X->single ? fg_products_shifted_mixed() : fg_products_shifted_f64();
    return !X->single ? fg_products_f64() : narrow ? fg_products_f32() : fg_products_mixed();
}
