/* The squared loss on any X. With A the Hessian, L2 included, and g the first gradient, a run from rest stays in
 * start + span(g, Ag, A²g, ...). Lanczos's recurrence gives a basis Q of that span in which A is tridiagonal,
 *
 *     A·qⱼ = βⱼ·qⱼ₋₁ + αⱼ·qⱼ + βⱼ₊₁·qⱼ₊₁,
 *
 * at one pass for each vector. That pass is put off until the vector's share of the move is more than rounding, so k
 * updates take about 6·√k passes at worst, and a dozen or so when the columns are nearly independent. The recurrence
 * holds however much orthogonality Q loses, and the iterates rest on nothing else. */
#include <math.h>
#include <string.h>

#include "drivers/linear/curvature.h"
#include "drivers/linear/forms/form.h"
#include "kernels/linear/vectors.h"

typedef struct {
    fg_problem quadratic; /* whose gradient at v is XᵀSX·v */
    fg_pass pass;
    double *start, *basis, *alpha, *beta; /* beta[0] is the length of g */
    int64_t known;                        /* the vectors whose images are known; there is one more */
} state;

/* Completes the next vector from `from`, the loss's gradient or Hessian product at v. */
static void add_vector(const fg_form *form, const double *from, const double *v)
{
    const fg_problem *problem = form->problem;
    const fg_vector_kernels *vectors = fg_vectors();
    state *own = form->krylov_state;
    int64_t size = fg_size(problem), j = own->known;
    double *next = memmove(own->basis + j * size, from, (size_t)size * sizeof(double));
    if (problem->l2 > 0)
        vectors->add(next, problem->l2 * problem->total_weight, v, problem->X.columns);
    if (j > 1)
        vectors->add(next, -own->beta[j - 1], next - 2 * size, size);
    if (j > 0) {
        own->alpha[j - 1] = vectors->dot(next, v, size);
        vectors->add(next, -own->alpha[j - 1], v, size);
    }
    double length = own->beta[j] = fg_norm(next, size);
    for (int64_t i = 0; length > 0 && i < size; i++)
        next[i] /= length;
}

static fg_status extend(fg_form *form)
{
    state *own = form->krylov_state;
    int64_t size = fg_size(form->problem);
    double *last = own->basis + own->known * size, poison;
    fg_status status = fg_run_pass(&own->pass, &(fg_request){.w = last, .gradient = last + size}, &poison);
    if (status)
        return status;
    form->exhausted = ++own->known + 1 == form->basis_size;
    add_vector(form, last + size, last);
    return FG_OK;
}

static fg_status enter(fg_form *form, const fg_position *at, fg_arena *arena)
{
    const fg_problem *problem = form->problem;
    int64_t size = fg_size(problem), count = form->basis_size;
    state *own = form->krylov_state;
    if (!own && (own = form->krylov_state = fg_take(arena, 1, sizeof(state)))) {
        *own = (state){fg_quadratic(problem), .start = fg_take(arena, size, sizeof(double)),
                       .basis = fg_take(arena, count * size, sizeof(double)),
                       .alpha = fg_take(arena, count, sizeof(double)), .beta = fg_take(arena, count, sizeof(double))};
        own->quadratic.narrow = problem->narrow;
        fg_plan_pass(&own->pass, &own->quadratic, problem->X.rows, true, arena);
    }
    if (arena->failed)
        return FG_NO_MEMORY;
    own->known = 0;
    add_vector(form, at->gradient, at->w);
    fg_status status = extend(form);
    if (status || !(own->beta[0] + fabs(own->alpha[0]) + own->beta[1] < 1e280))
        return status;
    memcpy(own->start, at->w, (size_t)size * sizeof(double));
    memset(at->w, 0, (size_t)count * sizeof(double)); /* the velocity is 0 already */
    form->shape.X.columns = count;
    form->shape.intercept = false;
    form->shape.l2 = 0;
    form->method = &fg_krylov_form;
    return FG_OK;
}

static fg_status evaluate(fg_form *form, fg_position *at, bool want_value)
{
    (void)want_value; /* the direct form gives the final risk, and no other is needed */
    const state *own = form->krylov_state;
    const double *u = at->w;
    double rounding = form->problem->narrow ? 3e-8 : 1e-15;
    bool matters = fabs(u[own->known]) > rounding * fg_vectors()->sum_abs(u, own->known);
    fg_status status = matters && !form->exhausted ? extend(form) : FG_OK;
    memset(at->gradient, 0, (size_t)form->basis_size * sizeof(double));
    for (int64_t j = 0; j < own->known; j++) {
        at->gradient[j] += own->alpha[j] * u[j];
        at->gradient[j + 1] += own->beta[j + 1] * u[j];
        if (j > 0)
            at->gradient[j - 1] += own->beta[j] * u[j];
    }
    at->gradient[0] += own->beta[0];
    at->value = 0;
    return status;
}

static fg_status restore(const fg_form *form, const double *u, bool velocity, double *out)
{
    const state *own = form->krylov_state;
    int64_t size = fg_size(form->problem);
    memset(out, 0, (size_t)size * sizeof(double));
    for (int64_t j = own->known; j >= 0; j--)
        fg_vectors()->add(out, u[j], own->basis + j * size, size);
    if (!velocity)
        fg_vectors()->add(out, 1, own->start, size);
    return FG_OK;
}

const fg_method fg_krylov_form = {enter, evaluate, restore, NULL};
