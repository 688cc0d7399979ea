/* Any loss on a table that takes two sweeps a pass. The margins are carried along, as (w, X·w, b), and then one
 * sweep gives the gradient and its image. */
#include <string.h>

#include "drivers/linear/forms/form.h"
#include "drivers/linear/sweeps.h"
#include "kernels/linear/vectors.h"

static fg_status enter(fg_form *form, const fg_position *at, fg_arena *arena)
{
    (void)arena;
    const fg_matrix *X = &form->problem->X;
    fg_arena own = {0};
    double *vectors[2] = {at->w, at->velocity}, *images = fg_take(&own, 2 * X->rows, sizeof(double));
    fg_status status = images ? FG_OK : FG_NO_MEMORY;
    for (int v = 0; !status && v < 2 && vectors[v]; v++)
        status = fg_times_vector(X, vectors[v], images + v * X->rows);
    for (int v = 0; !status && v < 2 && vectors[v]; v++) {
        if (form->problem->intercept)
            vectors[v][X->columns + X->rows] = vectors[v][X->columns];
        memcpy(vectors[v] + X->columns, images + v * X->rows, (size_t)X->rows * sizeof(double));
    }
    fg_release(&own);
    if (status)
        return status;
    form->shape.X.columns += X->rows;
    form->method = &fg_carried_form;
    return FG_OK;
}

static fg_status evaluate(fg_form *form, fg_position *at, bool want_value)
{
    int64_t columns = form->problem->X.columns, last = form->shape.X.columns;
    double slope_sum = 0, intercept = form->problem->intercept ? at->w[last] : 0;
    fg_status status = fg_run_one_sweep(form->pass.sweeps, at->w + columns, intercept, want_value, at->gradient,
                                        &slope_sum, at->gradient + columns, &at->value);
    if (form->problem->intercept)
        at->gradient[last] = slope_sum;
    return status;
}

static fg_status restore(const fg_form *form, const double *u, bool velocity, double *out)
{
    (void)velocity;
    memcpy(out, u, (size_t)form->problem->X.columns * sizeof(double));
    if (form->problem->intercept)
        out[form->problem->X.columns] = u[form->shape.X.columns];
    return FG_OK;
}

static double inner(const fg_form *form, const double *u, const double *v)
{
    int64_t last = form->shape.X.columns;
    return fg_vectors()->dot(u, v, form->problem->X.columns) + (form->problem->intercept ? u[last] * v[last] : 0);
}

const fg_method fg_carried_form = {enter, evaluate, restore, inner};
