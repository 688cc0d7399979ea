/* BLAS, through function pointers that the host supplies, on row-major matrices with 64-bit sizes.
 *
 * Each product is cut into pieces below OpenBLAS's threading limits. Its threads would compete with ours, spin
 * for a while afterwards, and make results depend on their number. */
#pragma once

#include "base/common.h"

/* `wide` tells that the routines take 64-bit integers. */
void fg_set_blas(void *dgemm, void *dgemv, bool wide);

typedef struct {
    double *values;
    int64_t stride;  /* between the rows in memory */
    bool transposed; /* use the transpose of what is in memory */
} fg_operand;

/* C (m × n) += alpha · A (m × k) · B (k × n). C is not transposed. */
void fg_gemm(int64_t m, int64_t n, int64_t k, double alpha, fg_operand A, fg_operand B, fg_operand C);

/* y (m) += alpha · A (m × n) · x (n). */
void fg_gemv(int64_t m, int64_t n, double alpha, fg_operand A, const double *x, double *y);
