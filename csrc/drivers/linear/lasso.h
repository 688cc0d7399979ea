/* The minimum of  ½xᵀHx + cᵀx + Σ l1ⱼ·|xⱼ|,  for a symmetric H with no negative eigenvalue. */
#pragma once

#include "base/common.h"

typedef struct {
    const double *H, *l1;
    int64_t size;
    double *x, *slopes; /* the start and H·x + c there; afterwards the same at the minimum */
    double negligible;  /* a gain that is not worth another round */
    /* It stops unfinished once a first sweep, or a round, gains under this share of the whole gain so far, */
    double rough_sweep, rough_round;
    double ceiling; /* or once that is more than this. */
    bool finished;
} fg_lasso;

fg_status fg_minimise_lasso(fg_lasso *problem);
