/* The minimum of  ½xᵀHx + cᵀx + Σ l1ⱼ·|xⱼ|,  for a symmetric H with no negative eigenvalue. */
#pragma once

#include "base/common.h"

typedef struct {
    const double *H, *l1;
    int64_t size;
    double *x, *slopes; /* the start and H·x + c there; afterwards the same at the minimum */
    double negligible;  /* a gain that is not worth another round */
    double rough;       /* if a first sweep gains under this share of what all have, stop there, unfinished */
    bool finished;
} fg_lasso;

fg_status fg_minimise_lasso(fg_lasso *problem);
