/* Coordinate descent on  ½·|A·d|² - ½·total·(means·d)² + ½·Σ l2·d² + g·d + l1·|x|₁,  where d = x - its start and A is
 * sparse. */
#pragma once

#include "base/sparse.h"

typedef struct {
    fg_pattern pattern; /* a line for each column of A */
    const double *values, *means, *l2;
    const double *sizes; /* each variable's curvature, or more; one of 0 sends its variable to 0 */
    double total, l1;
    double *x, *slopes, *image; /* x, g + l2·d and A·d */
    double level;               /* means·d */
    double gain;                /* how far the function has fallen */
    /* The momentum. The two arrays start as copies of x and image, and the rest as 0. */
    double *last_x, *last_image, last_level, last_gain;
    int64_t made, streak;
} fg_relaxation;

/* One sweep, which never raises the function. Later ones start from beyond the last point, by Nesterov's momentum.
 * Returns the sum of the moves' squares, each times its curvature. */
double fg_relax(fg_relaxation *problem);
