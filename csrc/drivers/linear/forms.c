#include "drivers/linear/forms.h"

#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/pool.h"
#include "drivers/linear/gram.h"
#include "kernels/linear/vectors.h"

void fg_open_direct(fg_form *form, const fg_problem *problem, fg_arena *arena)
{
    *form = (fg_form){.kind = FG_DIRECT, .problem = problem, .shape = *problem};
    fg_plan_pass(&form->pass, problem, problem->X.rows, true, arena);
}

fg_form_kind fg_shortcut(const fg_problem *problem, double *cost)
{
    const fg_matrix *X = &problem->X;
    double rows = (double)X->rows, width = (double)fg_width(problem), length = (double)fg_row_length(X);
    double side = fmin(rows, width);
    /* The matrix is small beside X, or no larger than 4 MB and still quicker to read than X. */
    bool small = side * side <= fmax(rows * length / 8, fmin(rows * length / 2, 1 << 19));
    *cost = 1.5 + (X->layout == FG_SPARSE ? fmin(length / 3, side * side / length / 80) : side / 16);
    if (problem->loss.kind != FG_SQUARED || !small)
        return FG_DIRECT;
    return width <= rows ? FG_GRAM : X->layout != FG_SPARSE && problem->l1 == 0 ? FG_ROW_SPACE : FG_DIRECT;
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

/* y += products · x */
static fg_status multiply(const fg_form *form, int64_t size, const double *x, double *y)
{
    product p = {form->products, x, y, size, fg_round_up(1 + 24000 / size, 8)};
    int64_t tasks = fg_ceil_div(size, p.rows_per_task);
    return fg_parallel_for(tasks, fg_workers(tasks), multiply_rows, &p);
}

static void set_anchor(fg_form *form, const double *w, const double *gradient, double value)
{
    size_t bytes = (size_t)fg_width(form->problem) * sizeof(double);
    memcpy(form->anchor, w, bytes);
    memcpy(form->anchor_gradient, gradient, bytes);
    form->anchor_value = value;
    form->age = 0;
}

fg_status fg_enter_gram(fg_form *form, const double *w, const double *gradient, double value, fg_arena *arena)
{
    const fg_problem *problem = form->problem;
    int64_t width = fg_width(problem);
    form->products = fg_take(arena, (width + 3) * width, sizeof(double));
    if (arena->failed)
        return FG_NO_MEMORY;
    form->anchor = form->products + width * width;
    form->anchor_gradient = form->anchor + width;
    form->move = form->anchor_gradient + width;
    set_anchor(form, w, gradient, value);
    fg_gram_request request = {.X = problem->X,
                               .view = {.count = problem->X.columns},
                               .weights = problem->weights,
                               .ones = problem->intercept};
    fg_status status = fg_gram(&request, form->products, width);
    if (!status && isfinite(fg_vectors()->sum_abs(form->products, width * width)))
        form->kind = FG_GRAM;
    return status;
}

static fg_status evaluate_gram(fg_form *form, const double *w, bool want_value, double *gradient, double *value)
{
    const fg_vector_kernels *vectors = fg_vectors();
    int64_t width = fg_width(form->problem);
    for (int64_t j = 0; j < width; j++) {
        form->move[j] = w[j] - form->anchor[j];
        gradient[j] = form->anchor_gradient[j];
    }
    fg_status status = multiply(form, width, form->move, gradient);
    *value = !want_value ? 0
                         : form->anchor_value + (vectors->dot(form->move, form->anchor_gradient, width) +
                                                 vectors->dot(form->move, gradient, width)) /
                                                    2;
    /* Rounding in XᵀSX counts in proportion to the distance from the anchor. So the anchor moves up when the
     * value has lost four digits to cancellation, and whenever a pass is cheap beside the steps since the last. */
    bool cancelled = want_value && *value < 1e-4 * form->anchor_value && form->refreshes++ < 16;
    if (!status && (cancelled || ++form->age > 1000 + 8 * form->problem->X.rows / width)) {
        status = fg_run_pass(&form->pass, &(fg_request){.w = w, .gradient = gradient, .want_value = true}, value);
        set_anchor(form, w, gradient, *value);
    }
    *value = *value < 0 ? 0 : *value;
    return status;
}

/* out = X·v */
static fg_status times_rows(const fg_form *form, const double *v, double *out)
{
    double poison;
    if (fg_vectors()->sum_abs(v, form->problem->X.columns) == 0)
        return memset(out, 0, (size_t)form->problem->X.rows * sizeof(double)), FG_OK;
    return fg_one_pass(&(fg_problem){.X = form->problem->X, .outputs = 1}, &(fg_request){.w = v, .scores = out},
                       &poison);
}

fg_status fg_enter_row_space(fg_form *form, double *w, double *velocity, fg_arena *arena)
{
    const fg_problem *problem = form->problem;
    int64_t rows = problem->X.rows, columns = problem->X.columns, size = rows + 2;
    double *K = form->products = fg_take(arena, size * size, sizeof(double)), *vectors[2] = {w, velocity};
    form->basis = fg_take_zeros(arena, 2 * columns, sizeof(double));
    if (arena->failed)
        return FG_NO_MEMORY;
    for (int v = 0; v < 2 && vectors[v]; v++)
        memcpy(form->basis + v * columns, vectors[v], (size_t)columns * sizeof(double));
    fg_status status = fg_gram(&(fg_gram_request){.X = fg_transposed(&problem->X), .view = {.count = rows}}, K, size);
    for (int v = 0; !status && v < 2; v++) {
        double *row = K + (rows + v) * size;
        status = times_rows(form, form->basis + v * columns, row);
        for (int other = 0; other < 2; other++)
            row[rows + other] = fg_vectors()->dot(form->basis + v * columns, form->basis + other * columns, columns);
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
    form->kind = FG_ROW_SPACE;
    form->shape.X.columns = 2 * size;
    return FG_OK;
}

fg_status fg_leave_row_space(fg_form *form, double *u, double *room)
{
    const fg_problem *problem = form->problem;
    int64_t rows = problem->X.rows, columns = problem->X.columns;
    double intercept = u[2 * (rows + 2)], poison;
    fg_status status = fg_one_pass(&(fg_problem){.X = fg_transposed(&problem->X), .outputs = 1},
                                   &(fg_request){.w = u, .scores = room}, &poison);
    for (int v = 0; !status && v < 2; v++)
        fg_vectors()->add(room, u[rows + v], form->basis + v * columns, columns);
    if (!status) {
        memcpy(u, room, (size_t)columns * sizeof(double));
        if (problem->intercept)
            u[columns] = intercept;
    }
    return status;
}

static fg_status evaluate_row_space(fg_form *form, const double *u, double *gradient, double *value)
{
    const fg_problem *problem = form->problem;
    int64_t rows = problem->X.rows, size = rows + 2;
    double intercept = problem->intercept ? u[2 * size] : 0;
    for (int64_t i = 0; i < rows; i++)
        gradient[i] = u[size + i] + intercept + (problem->offsets ? problem->offsets[i] : 0);
    fg_margins margins = {rows, 1, gradient, size, problem->y, problem->weights, NULL, 0, true};
    double slope_sum = 0;
    *value = fg_losses()->of[FG_SQUARED].block(&problem->loss, &margins, &slope_sum);
    memset(gradient + rows, 0, (size_t)(size + 2) * sizeof(double));
    gradient[2 * size] = slope_sum;
    return multiply(form, size, gradient, gradient + size);
}

fg_status fg_form_evaluate(fg_form *form, const double *w, bool want_value, double *gradient, double *value)
{
    if (form->kind == FG_GRAM)
        return evaluate_gram(form, w, want_value, gradient, value);
    if (form->kind == FG_ROW_SPACE)
        return evaluate_row_space(form, w, gradient, value);
    return fg_run_pass(&form->pass, &(fg_request){.w = w, .gradient = gradient, .want_value = want_value}, value);
}

double fg_form_inner(const fg_form *form, const double *u, const double *v)
{
    if (form->kind != FG_ROW_SPACE)
        return fg_vectors()->dot(u, v, fg_size(form->problem));
    int64_t size = form->problem->X.rows + 2;
    return fg_vectors()->dot(u, v + size, size) + (form->problem->intercept ? u[2 * size] * v[2 * size] : 0);
}
