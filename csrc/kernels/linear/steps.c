/* The update of gradient descent, with momentum as in torch.optim.SGD and a proximal step for L1:
 *
 *     g ← gradient + l2·w,   velocity ← momentum·velocity + g,
 *     w ← soft(w - step·(nesterov ? g + momentum·velocity : velocity), step·l1),
 *
 * and the loop that makes one such update per row. */
#include "kernels/linear/steps.h"

#include "kernels/linear/row.h"

typedef struct {
    double step, l2, threshold, momentum;
    bool nesterov;
    double *w, *velocity, *sum;
} rule;

FG_INLINE rule rule_for(const fg_iterate *it, int64_t first, double step, bool penalised)
{
    return (rule){step,
                  penalised ? it->problem->l2 : 0,
                  penalised ? step * it->problem->l1 : 0,
                  it->momentum,
                  it->nesterov,
                  it->w + first,
                  it->velocity ? it->velocity + first : NULL,
                  it->sum ? it->sum + first : NULL};
}

FG_INLINE void advance(const rule *by, int64_t at, int64_t lanes, vdouble gradient)
{
    vdouble w = vload_some(by->w + at, lanes), direction = gradient + by->l2 * w;
    if (by->velocity) {
        vdouble velocity = by->momentum * vload_some(by->velocity + at, lanes) + direction;
        vstore_some(by->velocity + at, velocity, lanes);
        direction = by->nesterov ? direction + by->momentum * velocity : velocity;
    }
    w -= by->step * direction;
    if (by->threshold > 0)
        w -= vmin(vmax(w, vsplat(-by->threshold)), vsplat(by->threshold));
    vstore_some(by->w + at, w, lanes);
    if (by->sum)
        vstore_some(by->sum + at, vload_some(by->sum + at, lanes) + w, lanes);
}

/* Updates `count` coefficients from the gradient factor·x. The last few go one by one: a partial vector could
 * not be loaded until the previous update's stores had left the core. */
FG_INLINE void advance_all(rule by, int64_t count, double factor, const stored *x)
{
    int64_t j = 0;
    if (by.velocity || by.sum || by.threshold > 0) {
        for (; j + DOUBLES <= count; j += DOUBLES)
            advance(&by, j, DOUBLES, factor * vread(x + j));
        for (; j < count; j++)
            advance(&by, j, 1, vsplat(factor * x[j]));
        return;
    }
    double shrink = 1 - by.step * by.l2, move = -by.step * factor;
#pragma GCC unroll 4
    for (; j + DOUBLES <= count; j += DOUBLES)
        vstore(by.w + j, move * vread(x + j) + shrink * vload(by.w + j));
    for (int i = 0; i < DOUBLES - 1; i++)
        if (j + i < count)
            by.w[j + i] = move * x[j + i] + shrink * by.w[j + i];
}

FG_INLINE void advance_intercept(const fg_iterate *it, int64_t output, double step, double gradient)
{
    static const stored one = 1;
    if (it->problem->intercept)
        advance_all(rule_for(it, (output + 1) * fg_width(it->problem) - 1, step, false), 1, gradient, &one);
}

/* Only the float64 build's is called. */
static void update(fg_iterate *it, double step, double factor, const double *values)
{
    int64_t width = fg_width(it->problem);
    for (int64_t c = 0; c < it->problem->outputs; c++) {
        const void *gradient = values + c * width;
        advance_all(rule_for(it, c * width, step, true), it->problem->X.columns, factor, gradient);
        advance_intercept(it, c, step, factor * values[(c + 1) * width - 1]);
    }
}

FG_INLINE void catch_up_row(storage kind, fg_iterate *it, int64_t row)
{
    const fg_matrix *X = &it->problem->X;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++)
        fg_catch_up(it, column_of(kind, X, entries, e));
}

static void catch_up(fg_iterate *it, const fg_block *block)
{
    for (int64_t i = 0; it->log && i < block->count; i++)
        BY_STORAGE(&it->problem->X, catch_up_row, it, fg_row(block, i));
}

FG_INLINE void update_lazily_of(storage kind, fg_iterate *it, int64_t outputs, double step, const fg_block *block,
                                const double *slopes, int64_t stride)
{
    fg_penalise(it, step);
    double move = -step / it->scale;
    for (int64_t c = 0; c < outputs; c++, slopes += stride) {
        double total = 0, *v = it->w + c * fg_width(it->problem);
        for (int64_t i = 0; i < block->count; i++) {
            total += slopes[i];
            if (slopes[i] != 0)
                sparse_add(kind, &it->problem->X, fg_row(block, i), move * slopes[i], v, NULL);
        }
        advance_intercept(it, c, step, total);
    }
}

static void update_lazily(fg_iterate *it, double step, const fg_block *block, const double *slopes, int64_t stride)
{
    BY_STORAGE(&it->problem->X, update_lazily_of, it, it->problem->outputs, step, block, slopes, stride);
}

/* With many columns the coefficients themselves miss the cache. */
FG_INLINE void prefetch_coefficients(storage kind, const fg_iterate *it, int64_t row)
{
    const fg_matrix *X = &it->problem->X;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++) {
        int64_t j = column_of(kind, X, entries, e);
        __builtin_prefetch(it->w + j);
        if (it->log)
            __builtin_prefetch(it->caught_up + j);
    }
}

FG_INLINE int64_t rows_of(storage kind, fg_iterate *state, const fg_row_steps *steps,
                          const fg_loss_kernels *losses, int64_t outputs)
{
    const fg_problem p = *state->problem;
    fg_iterate copy = *state, *it = &copy; /* which no store through w can alias */
    copy.problem = &p;
    int64_t width = fg_width(&p), i = 0;
    double mean_weight = p.total_weight / (double)p.X.rows, one = 0, *z = outputs == 1 ? &one : steps->z;
    double (*slope)(const fg_loss *, double, double) = losses->of[p.loss.kind].slope;
    const fg_loss *loss = &state->problem->loss;

    for (; i < steps->count; i++) {
        int64_t row = steps->picks[i], later = steps->picks[i + 16];
        prefetch_picks(kind, &p.X, steps->picks + i);
        __builtin_prefetch(p.y + later);
        if (p.weights)
            __builtin_prefetch(p.weights + later);
        if (p.offsets)
            __builtin_prefetch(p.offsets + later * outputs);
        if (kind != DENSE && width > 1 << 15)
            prefetch_coefficients(kind, it, steps->picks[i + 2]);
        if (kind != DENSE && it->log)
            catch_up_row(kind, it, row);

        bool finite = true;
        for (int64_t c = 0; c < outputs; c++) {
            const double *w = it->w + c * width;
            double rest = (p.intercept ? w[width - 1] : 0) + (p.offsets ? p.offsets[row * outputs + c] : 0);
            z[c * FG_ROW_STRIDE] = rest + (kind == DENSE ? dense_dot(dense_row(&p.X, row), w, p.X.columns)
                                                         : it->scale * sparse_dot(kind, &p.X, row, w, NULL));
            finite &= isfinite(z[c * FG_ROW_STRIDE]) != 0;
        }
        if (FG_UNLIKELY(!finite))
            break;

        double weight = p.weights ? p.weights[row] / mean_weight : 1;
        if (outputs > 1) {
            fg_margins margins = {1, outputs, z, FG_ROW_STRIDE, p.y + row, &weight, NULL, 0, false};
            losses->of[FG_SOFTMAX].block(loss, &margins, z + outputs * FG_ROW_STRIDE);
        } else {
            *z = !p.weights ? slope(loss, p.y[row], *z) : weight == 0 ? 0 : weight * slope(loss, p.y[row], *z);
        }

        if (kind != DENSE)
            update_lazily_of(kind, it, outputs, steps->steps[i], &(fg_block){row, 1, NULL}, z, FG_ROW_STRIDE);
        for (int64_t c = 0; kind == DENSE && c < outputs; c++) {
            advance_all(rule_for(it, c * width, steps->steps[i], true), p.X.columns, z[c * FG_ROW_STRIDE],
                        dense_row(&p.X, row));
            advance_intercept(it, c, steps->steps[i], z[c * FG_ROW_STRIDE]);
        }
    }
    state->scale = it->scale;
    state->now = it->now;
    return i;
}

static int64_t rows(fg_iterate *it, const fg_row_steps *steps, const fg_loss_kernels *losses)
{
    const fg_problem *problem = it->problem;
    return problem->outputs == 1 ? BY_STORAGE(&problem->X, rows_of, it, steps, losses, 1)
                                 : BY_STORAGE(&problem->X, rows_of, it, steps, losses, problem->outputs);
}

const fg_step_kernels FG_TABLE = {update, rows, catch_up, update_lazily};
