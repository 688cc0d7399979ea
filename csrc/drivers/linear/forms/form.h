/* Ways to get the gradients of a descent with fewer reads of X. All give the same iterates, up to rounding.
 *
 * An update without L1 is linear in w, the velocity and the gradient. So it acts on any coordinates for those as it
 * does on them, and a form may choose the coordinates in which gradients are cheap. */
#pragma once

#include "drivers/linear/pass.h"
#include "drivers/linear/run.h"

typedef struct fg_form fg_form;

/* Where a descent stands. The gradient and the value are sums over the rows, as in fg_run_pass. */
typedef struct {
    double *w, *velocity; /* the velocity may be NULL */
    double *gradient, value;
} fg_position;

typedef struct {
    /* From the direct form. It sets form->method last, or declines by leaving everything as it was. */
    fg_status (*enter)(fg_form *form, const fg_position *at, fg_arena *arena);
    fg_status (*evaluate)(fg_form *form, fg_position *at, bool want_value);
    /* The rest are for forms with coordinates of their own. This one gives the coefficients of w or the velocity. */
    fg_status (*restore)(const fg_form *form, const double *u, bool velocity, double *out);
    /* The inner product of what two vectors stand for. NULL is the plain one. */
    double (*inner)(const fg_form *form, const double *u, const double *v);
} fg_method;

extern const fg_method fg_direct_form, fg_gram_form, fg_row_space_form, fg_krylov_form, fg_carried_form;

struct fg_form {
    const fg_method *method;
    const fg_problem *problem;
    fg_problem shape; /* the problem, with as many columns as there are coordinates */
    fg_pass pass;
    void *state;      /* the method's own */
    double *products; /* XᵀSX in the Gram form, and BBᵀ in the row space */
    double blur;      /* rounding may add this times |u|² to the squared length of what u stands for */
    double start;     /* the length of w when the form was entered */
    bool exhausted;   /* the method cannot make another update */

    /* The plan. A form that may no longer be entered is NULL. */
    const fg_method *matrix, *krylov, *carried;
    int64_t matrix_from, matrix_until, basis_size;
    void *krylov_state;
};

/* Starts in the direct form. Returns how many values a vector needs in any form that the run may take. */
int64_t fg_open_form(fg_form *form, const fg_problem *problem, const fg_options *options, fg_arena *arena);

/* The form for update `done` of the run, counted from 0. If that is another than the current one, the caller must
 * go to the direct form and then enter it. */
const fg_method *fg_next_form(fg_form *form, const fg_options *options, int64_t done);

/* Rounding in coordinates counts in proportion to the start, and no later pass mends it. This ends the form if w has
 * become far shorter than that. */
void fg_check_form(fg_form *form, const fg_position *at, double *room);

/* Returns to the direct form, with w and, if asked, the velocity. After a failure the run cannot go on. */
fg_status fg_leave_form(fg_form *form, fg_position *at, bool with_velocity, double *room);

double fg_form_inner(const fg_form *form, const double *u, const double *v);

/* The length of what u stands for, or less where rounding blurs it. */
double fg_form_length(const fg_form *form, const double *u);

/* For the methods: out = X·v, and y += form->products · x. */
fg_status fg_times_vector(const fg_matrix *X, const double *v, double *out);
fg_status fg_add_product(const fg_form *form, int64_t size, const double *x, double *y);
