/* Three ways to get the same gradients. The last two are for the squared loss, and read X only to set up.
 *
 * direct     a pass over X.
 * Gram       for tall X: the gradient at an anchor, plus XᵀSX·(w - anchor).
 * row space  for wide X: iterates stay in the span B of X's rows, the first w and the first velocity, so they
 *            are held as (α, q = BBᵀα, b) with w = Bᵀα. An update is linear, and so acts on those as it does
 *            on w. */
#pragma once

#include "drivers/linear/pass.h"

typedef enum { FG_DIRECT, FG_GRAM, FG_ROW_SPACE } fg_form_kind;

typedef struct {
    fg_form_kind kind;
    const fg_problem *problem;
    fg_problem shape; /* the problem, with as many columns as the iterate has coefficients */
    fg_pass pass;
    double *products; /* XᵀSX or BBᵀ */
    double *anchor, *anchor_gradient, anchor_value, *move;
    int64_t age, refreshes;
    double *basis; /* the two rows of B that are not X's */
} fg_form;

void fg_open_direct(fg_form *form, const fg_problem *problem, fg_arena *arena);

/* The shortcut that suits the problem, or FG_DIRECT, and what setting it up costs in passes. */
fg_form_kind fg_shortcut(const fg_problem *problem, double *cost);

/* `w` is the current iterate, at which the direct form gave `gradient` and `value`. */
fg_status fg_enter_gram(fg_form *form, const double *w, const double *gradient, double value, fg_arena *arena);

/* Gives w and the velocity, which may be NULL, in the new coordinates. They need room for fg_row_space_size. */
fg_status fg_enter_row_space(fg_form *form, double *w, double *velocity, fg_arena *arena);
FG_INLINE int64_t fg_row_space_size(const fg_problem *problem) { return 2 * (problem->X.rows + 2) + 1; }

/* Turns an iterate or a velocity of the row-space form back into coefficients, in place. */
fg_status fg_leave_row_space(fg_form *form, double *u, double *room);

/* The summed loss and its gradient, as in fg_run_pass. */
fg_status fg_form_evaluate(fg_form *form, const double *w, bool want_value, double *gradient, double *value);

/* The inner product of what two vectors in the form's coordinates stand for. */
double fg_form_inner(const fg_form *form, const double *u, const double *v);
