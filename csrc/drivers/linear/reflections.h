/* Householder's factorisation A = L·Q of a wide matrix, taking the longest remaining row at each step. Unlike
 * LAPACK's, it can be interrupted and gives the same result on any number of threads. */
#pragma once

#include "base/common.h"

/* A is rows × columns, with rows <= columns. Afterwards its row k belongs to row order[k] of the original. It holds L
 * to the left of column k, and from there on the v of the k-th reflection I - vvᵀ. L's diagonal is in `diagonal`. */
fg_status fg_reflect(double *A, int64_t rows, int64_t columns, int64_t *order, double *diagonal);
