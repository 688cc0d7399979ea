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
} fg_relaxation;

/* Moves each variable in turn to its minimum, or `stretch` times as far if that keeps its sign. Any stretch from 1 to
 * below 2 descends. Returns the sum of the moves' squares, each times its curvature. */
double fg_relax(fg_relaxation *problem, double stretch);
