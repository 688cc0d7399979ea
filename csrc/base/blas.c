#include "base/blas.h"

/* OpenBLAS threads gemm above the first number of multiplications, and gemv from the second on. */
enum { GEMM_LIMIT = 262144, GEMV_LIMIT = 460800, TILE = 64 };

typedef union {
    int32_t narrow;
    int64_t wide;
} blas_int;

typedef void gemm_routine(char *, char *, blas_int *, blas_int *, blas_int *, double *, double *, blas_int *, double *,
                          blas_int *, double *, double *, blas_int *);
typedef void gemv_routine(char *, blas_int *, blas_int *, double *, double *, blas_int *, const double *, blas_int *,
                          double *, double *, blas_int *);

static gemm_routine *dgemm;
static gemv_routine *dgemv;
static bool wide_integers;

void fg_set_blas(void *gemm, void *gemv, bool wide)
{
    dgemm = (gemm_routine *)gemm;
    dgemv = (gemv_routine *)gemv;
    wide_integers = wide;
}

/* The one place where sizes narrow. Callers keep strides below 2^31. */
static blas_int *put(blas_int *slot, int64_t value)
{
    if (wide_integers)
        slot->wide = value;
    else
        slot->narrow = (int32_t)value;
    return slot;
}

static double *at(fg_operand A, int64_t row, int64_t column)
{
    return A.values + (A.transposed ? column * A.stride + row : row * A.stride + column);
}

/* BLAS is column-major, so it is asked for Cᵀ += Bᵀ · Aᵀ. */
void fg_gemm(int64_t m, int64_t n, int64_t k, double alpha, fg_operand A, fg_operand B, fg_operand C)
{
    int64_t rows = fg_clamp(m, 1, TILE), columns = fg_clamp(n, 1, TILE), depth = GEMM_LIMIT / (rows * columns);
    double one = 1;
    blas_int size[6];
    for (int64_t i = 0; i < m; i += rows)
        for (int64_t j = 0; j < n; j += columns)
            for (int64_t l = 0; l < k; l += depth)
                dgemm(B.transposed ? "T" : "N", A.transposed ? "T" : "N", put(size, fg_min(columns, n - j)),
                      put(size + 1, fg_min(rows, m - i)), put(size + 2, fg_min(depth, k - l)), &alpha, at(B, l, j),
                      put(size + 3, B.stride), at(A, i, l), put(size + 4, A.stride), &one, at(C, i, j),
                      put(size + 5, C.stride));
}

void fg_gemv(int64_t m, int64_t n, double alpha, fg_operand A, const double *x, double *y)
{
    int64_t lines = A.transposed ? n : m, length = A.transposed ? m : n;
    int64_t together = fg_max(1, (GEMV_LIMIT - 1) / fg_max(length, 1));
    double one = 1;
    blas_int size[4];
    for (int64_t i = 0; length && i < lines; i += together)
        dgemv(A.transposed ? "N" : "T", put(size, length), put(size + 1, fg_min(together, lines - i)), &alpha,
              A.values + i * A.stride, put(size + 2, A.stride), A.transposed ? x + i : x, put(size + 3, 1), &one,
              A.transposed ? y : y + i, size + 3);
}
