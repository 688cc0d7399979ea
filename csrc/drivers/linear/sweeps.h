/* A pass over a table whose rows cannot be read a block at a time: CSC, COO, or Fortran order with many columns.
 *
 * It makes two passes over Xᵀ, one that adds up the columns into margins and one that takes their products with the
 * slopes. */
#pragma once

#include "drivers/linear/pass.h"

typedef struct fg_sweeps fg_sweeps;

bool fg_wants_sweeps(const fg_problem *problem);

/* Check arena->failed afterwards. */
fg_sweeps *fg_plan_sweeps(const fg_problem *problem, fg_arena *arena);

/* As fg_run_pass, without picks or given slopes. */
fg_status fg_run_sweeps(fg_sweeps *sweeps, const fg_request *request, double *value);

/* The same from margins X·w that are already known, for one output. It also gives image = X·gradient, at no further
 * read of X. */
fg_status fg_run_one_sweep(fg_sweeps *sweeps, const double *margins, double intercept, bool want_value,
                           double *gradient, double *slope_sum, double *image, double *value);
