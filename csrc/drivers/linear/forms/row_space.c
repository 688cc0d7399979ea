/* Any loss on a wide X. Iterates stay in the span B of X's rows, the first w and the first velocity, so they are
 * held as (α, q = BBᵀα, b) with w = Bᵀα. The margins are in q, and a gradient's α is its slopes. */
#include <math.h>
#include <string.h>

#include "drivers/linear/forms/form.h"
#include "drivers/linear/gram.h"
#include "kernels/linear/vectors.h"

static fg_status enter(fg_form *form, const fg_position *at, fg_arena *arena)
{
    const fg_problem *problem = form->problem;
    int64_t rows = problem->X.rows, columns = problem->X.columns, size = rows + 2;
    double *K = form->products = fg_take(arena, size * size, sizeof(double)), *vectors[2] = {at->w, at->velocity};
    double *extra = form->state = fg_take_zeros(arena, 2 * columns, sizeof(double)); /* the last two rows of B */
    if (arena->failed)
        return FG_NO_MEMORY;
    for (int v = 0; v < 2 && vectors[v]; v++)
        memcpy(extra + v * columns, vectors[v], (size_t)columns * sizeof(double));
    fg_status status = fg_gram(&(fg_gram_request){.X = fg_transposed(&problem->X), .view = {.count = rows}}, K, size);
    for (int v = 0; !status && v < 2; v++) {
        double *row = K + (rows + v) * size;
        status = fg_times_vector(&problem->X, extra + v * columns, row);
        for (int other = 0; other < 2; other++)
            row[rows + other] = fg_vectors()->dot(extra + v * columns, extra + other * columns, columns);
        for (int64_t i = 0; i < rows; i++)
            K[i * size + rows + v] = row[i];
    }
    if (status || !isfinite(fg_vectors()->sum_abs(K, size * size)))
        return status;
    for (int v = 0; v < 2 && vectors[v]; v++) {
        double *u = vectors[v], intercept = problem->intercept ? u[columns] : 0;
        memset(u, 0, (size_t)size * sizeof(double));
        u[rows + v] = 1;
        memcpy(u + size, K + (rows + v) * size, (size_t)size * sizeof(double));
        u[2 * size] = intercept;
    }
    for (int64_t i = 0; i < rows; i++)
        form->blur += 1e-15 * K[i * size + i];
    form->shape.X.columns = 2 * size;
    form->method = &fg_row_space_form;
    return FG_OK;
}

static fg_status evaluate(fg_form *form, fg_position *at, bool want_value)
{
    const fg_problem *problem = form->problem;
    int64_t rows = problem->X.rows, size = rows + 2;
    double intercept = problem->intercept ? at->w[2 * size] : 0, *gradient = at->gradient, slope_sum = 0;
    for (int64_t i = 0; i < rows; i++)
        gradient[i] = at->w[size + i] + intercept + (problem->offsets ? problem->offsets[i] : 0);
    fg_margins margins = {rows, 1, gradient, size, problem->y, problem->weights, NULL, 0, want_value};
    at->value = fg_losses()->of[problem->loss.kind].block(&problem->loss, &margins, &slope_sum);
    memset(gradient + rows, 0, (size_t)(size + 2) * sizeof(double));
    gradient[2 * size] = slope_sum;
    return fg_add_product(form, size, gradient, gradient + size);
}

static fg_status restore(const fg_form *form, const double *u, bool velocity, double *out)
{
    (void)velocity;
    const fg_matrix transposed = fg_transposed(&form->problem->X);
    int64_t rows = transposed.columns, columns = transposed.rows;
    fg_status status = fg_times_vector(&transposed, u, out);
    for (int v = 0; !status && v < 2; v++)
        fg_vectors()->add(out, u[rows + v], (const double *)form->state + v * columns, columns);
    if (form->problem->intercept)
        out[columns] = u[2 * (rows + 2)];
    return status;
}

static double inner(const fg_form *form, const double *u, const double *v)
{
    int64_t size = form->problem->X.rows + 2;
    return fg_vectors()->dot(u, v + size, size) + (form->problem->intercept ? u[2 * size] * v[2 * size] : 0);
}

const fg_method fg_row_space_form = {enter, evaluate, restore, inner};
