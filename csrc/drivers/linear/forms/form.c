/* The direct form, and the choice among the others. */
#include "drivers/linear/forms/form.h"

#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/pool.h"
#include "drivers/linear/curvature.h"
#include "kernels/linear/vectors.h"

/* A Krylov basis seldom serves a run with fewer vectors than the first, so a matrix that costs no more is better. */
enum { SMALLEST_BASIS = 14, LARGEST_BASIS = 64, POWER_PASSES = 8 };

static fg_status evaluate(fg_form *form, fg_position *at, bool want_value)
{
    fg_request request = {.w = at->w, .gradient = at->gradient, .want_value = want_value};
    return fg_run_pass(&form->pass, &request, &at->value);
}

const fg_method fg_direct_form = {NULL, evaluate, NULL, NULL};

/* The form with a matrix that suits the problem, if any, and what setting it up costs in passes. */
static const fg_method *matrix_for(const fg_problem *problem, bool coordinates, double *cost)
{
    const fg_matrix *X = &problem->X;
    double rows = (double)X->rows, width = (double)fg_width(problem), length = (double)fg_row_length(X);
    /* A step is dearer where even w is too long for the L2 cache. */
    double side = fmin(rows, width), per_pass = width > 1 << 16 ? 24 : problem->narrow ? 8 : 16;
    *cost = 1.5 + (fg_is_sparse(X) ? fmin(length / 3, side * side / length / 80) : side / per_pass);
    /* The matrix is small beside X, or no larger than 4 MB and still quicker to read than X. */
    if (side * side > fmax(rows * length / 8, fmin(rows * length / 2, 1 << 19)) || X->layout == FG_SPARSE_COLUMNS)
        return NULL;
    if (width <= rows)
        return problem->loss.kind == FG_SQUARED ? &fg_gram_form : NULL;
    return coordinates && !fg_is_sparse(X) ? &fg_row_space_form : NULL;
}

int64_t fg_open_form(fg_form *form, const fg_problem *problem, const fg_options *options, fg_arena *arena)
{
    const fg_matrix *X = &problem->X;
    *form = (fg_form){&fg_direct_form, problem, .shape = *problem};
    fg_plan_pass(&form->pass, problem, X->rows, true, arena);
    bool coordinates = problem->l1 == 0 && problem->outputs == 1 && !options->trace_every && !options->callback;
    int64_t size = fg_size(problem), room = size;

    /* When the run's length is unknown, the matrix waits until the run has spent what it costs, which is never worse
     * than twice the best choice. */
    double cost;
    form->matrix = matrix_for(problem, coordinates, &cost);
    double saved = form->matrix == &fg_gram_form && options->automatic ? POWER_PASSES : 0;
    form->matrix_from = options->tolerance > 0 && cost > 4 + saved ? (int64_t)cost : 0;
    form->matrix_until = options->updates - (int64_t)(1.5 * cost - (form->matrix_from ? 0 : saved));
    if (form->matrix == &fg_row_space_form)
        room = fg_max(room, 2 * (X->rows + 2) + 1);

    int64_t affordable = fg_max(X->rows * fg_row_length(X) / (X->single ? 16 : 8), 1 << 19) / size;
    form->basis_size = fg_min(fg_min(affordable, form->matrix ? (int64_t)(cost - saved) : INT64_MAX), LARGEST_BASIS);
    if (coordinates && problem->loss.kind == FG_SQUARED &&
        fg_min(form->basis_size, options->updates) >= SMALLEST_BASIS) {
        form->krylov = &fg_krylov_form;
        room = fg_max(room, form->basis_size);
        form->matrix_from = fg_max(form->matrix_from, 1);
    }
    if (coordinates && form->pass.sweeps && fg_row_length(X) >= 16) {
        form->carried = &fg_carried_form;
        room = fg_max(room, size + X->rows);
    }
    return room;
}

const fg_method *fg_next_form(fg_form *form, const fg_options *options, int64_t done)
{
    const fg_method *now = form->method, *next = now;
    if (now == &fg_gram_form || now == &fg_row_space_form || (now == &fg_krylov_form && !form->exhausted))
        return now;
    int64_t left = options->updates - done;
    if (form->matrix && done >= form->matrix_from && done < form->matrix_until) {
        next = form->matrix;
        form->matrix = form->krylov = form->carried = NULL;
    } else if (form->krylov && left >= SMALLEST_BASIS && (done == 0 || (form->exhausted && options->momentum == 0))) {
        next = form->krylov;
    } else if (form->carried && left >= 3) {
        next = form->carried;
        form->carried = NULL;
    } else if (form->exhausted) {
        next = &fg_direct_form;
    }
    return next;
}

void fg_check_form(fg_form *form, const fg_position *at, double *room)
{
    bool cheap = form->method == &fg_krylov_form || form->method == &fg_carried_form;
    if (!cheap || form->start == 0 || form->method->restore(form, at->w, false, room) ||
        !(fg_norm(room, fg_size(form->problem)) < form->start / 30))
        return;
    form->exhausted = true;
    if (form->method == &fg_carried_form)
        form->carried = form->method;
}

fg_status fg_leave_form(fg_form *form, fg_position *at, bool with_velocity, double *room)
{
    double *vectors[2] = {with_velocity ? at->velocity : NULL, at->w};
    for (int v = 0; v < 2; v++) {
        fg_status status = vectors[v] ? form->method->restore(form, vectors[v], v == 0, room) : FG_OK;
        if (status)
            return status;
        if (vectors[v])
            memcpy(vectors[v], room, (size_t)fg_size(form->problem) * sizeof(double));
    }
    form->method = &fg_direct_form;
    form->shape = *form->problem;
    form->blur = 0;
    form->exhausted = false;
    return FG_OK;
}

double fg_form_inner(const fg_form *form, const double *u, const double *v)
{
    return form->method->inner ? form->method->inner(form, u, v) : fg_vectors()->dot(u, v, fg_size(&form->shape));
}

double fg_form_length(const fg_form *form, const double *u)
{
    if (!form->method->inner)
        return fg_norm(u, fg_size(&form->shape));
    double doubt = form->blur > 0 ? form->blur * fg_vectors()->dot(u, u, form->problem->X.rows) : 0;
    return sqrt(fmax(fg_form_inner(form, u, u) - doubt, 0));
}

fg_status fg_times_vector(const fg_matrix *X, const double *v, double *out)
{
    double poison;
    if (fg_vectors()->sum_abs(v, X->columns) == 0)
        return memset(out, 0, (size_t)X->rows * sizeof(double)), FG_OK;
    return fg_one_pass(&(fg_problem){.X = *X, .outputs = 1}, &(fg_request){.w = v, .scores = out}, &poison);
}

typedef struct {
    const double *matrix, *x;
    double *y;
    int64_t size, rows_per_task;
} product;

static void multiply_rows(void *context, int64_t task, int worker)
{
    (void)worker;
    const product *p = context;
    int64_t first = task * p->rows_per_task;
    fg_gemv(fg_min(p->rows_per_task, p->size - first), p->size, 1,
            (fg_operand){(double *)p->matrix + first * p->size, p->size, false}, p->x, p->y + first);
}

fg_status fg_add_product(const fg_form *form, int64_t size, const double *x, double *y)
{
    product p = {form->products, x, y, size, fg_round_up(1 + 24000 / size, 8)};
    int64_t tasks = fg_ceil_div(size, p.rows_per_task);
    return fg_parallel_for(tasks, fg_workers(tasks), multiply_rows, &p);
}
