/* Operations on arrays of doubles, whose results do not depend on where the arrays lie. */
#pragma once

#include "dispatch.h"

typedef struct {
    double low, high, sum; /* the sum is NaN if any value is not finite */
    int64_t zeros, fractions;
} fg_summary;

typedef struct {
    double (*dot)(const double *a, const double *b, int64_t count);
    double (*sum_abs)(const double *x, int64_t count);
    /* y += a·x */
    void (*add)(double *y, double a, const double *x, int64_t count);
    /* y = b·y + a·x */
    void (*mix)(double *y, double b, double a, const double *x, int64_t count);
    void (*affine)(double *y, double a, double b, int64_t count); /* y = a·y + b */
    /* out = (r - a·means) · factors. Returns out · means. */
    double (*centre_and_scale)(double *out, const double *r, double a, const double *means, const double *factors,
                               int64_t count);
    /* y += x, and x = 0 */
    void (*drain)(double *y, float *x, int64_t count);
    /* out[i] = (first + i + 1)^-decay */
    void (*decays)(double *out, int64_t first, int64_t count, double decay);
    fg_summary (*summarise)(const double *x, int64_t count);
    /* In these two, `weights` may be NULL. The first is Σ weights·p·(1 - p). */
    double (*variance)(const double *weights, const double *p, int64_t count);
    /* How many x that have weight are below that share of their bounds, by over 1e-150. */
    int64_t (*count_below)(const double *x, double share, const double *bounds, const double *weights, int64_t count);
} fg_vector_kernels;

FG_DISPATCH(fg_vector_kernels, vectors)
