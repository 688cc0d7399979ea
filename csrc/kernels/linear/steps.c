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

FG_INLINE void advance_intercept(const fg_iterate *it, int64_t outputs, int64_t output, double step, double gradient)
{
    static const stored one = 1;
    if (it->problem->intercept)
        advance_all(rule_for(it, fg_place(it, outputs, output, it->problem->X.columns), step, false), 1, gradient,
                    &one);
}

/* Only the float64 build's is called. */
static void update(fg_iterate *it, double step, double factor, const double *values)
{
    int64_t width = fg_width(it->problem);
    for (int64_t c = 0; c < it->problem->outputs; c++) {
        const void *gradient = values + c * width;
        advance_all(rule_for(it, c * width, step, true), it->problem->X.columns, factor, gradient);
        advance_intercept(it, it->problem->outputs, c, step, factor * values[(c + 1) * width - 1]);
    }
}

FG_INLINE void catch_up_row(storage kind, fg_iterate *it, int64_t outputs, int64_t row)
{
    const fg_matrix *X = &it->problem->X;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++)
        fg_catch_up(it, outputs, column_of(kind, X, entries, e));
}

static void catch_up(fg_iterate *it, const fg_block *block)
{
    for (int64_t i = 0; it->marks && i < block->count; i++)
        BY_STORAGE(&it->problem->X, catch_up_row, it, it->problem->outputs, fg_row(block, i));
}

/* v += factor · Xᵀ·slopes, where v has the form of a lazy iterate. */
FG_INLINE void add_rows(storage kind, const fg_matrix *X, int64_t outputs, const fg_block *block, const double *slopes,
                        int64_t stride, double factor, double *v)
{
    if (outputs > 1)
        fg_interleaved(X->single)->accumulate(X, block, outputs, slopes, stride, factor, v);
    for (int64_t i = 0; outputs == 1 && i < block->count; i++)
        if (slopes[i] != 0)
            sparse_add(kind, X, fg_row(block, i), factor * slopes[i], v, NULL);
}

FG_INLINE void update_lazily_of(storage kind, fg_iterate *it, int64_t outputs, double step, const fg_block *block,
                                const double *slopes, int64_t stride)
{
    fg_penalise(it, step);
    double move = -step / it->scale;
    add_rows(kind, &it->problem->X, outputs, block, slopes, stride, move, it->w);
    if (it->sum && !it->marks)
        add_rows(kind, &it->problem->X, outputs, block, slopes, stride, -move * it->log[it->now - 1].scales, it->sum);
    for (int64_t c = 0; c < outputs; c++) {
        double total = 0;
        for (int64_t i = 0; i < block->count; i++)
            total += slopes[c * stride + i];
        advance_intercept(it, outputs, c, step, total);
    }
}

static void update_lazily(fg_iterate *it, double step, const fg_block *block, const double *slopes, int64_t stride)
{
    BY_STORAGE(&it->problem->X, update_lazily_of, it, it->problem->outputs, step, block, slopes, stride);
}

/* With many columns the coefficients themselves miss the cache. */
FG_INLINE void prefetch_coefficients(storage kind, const fg_iterate *it, int64_t outputs, int64_t row)
{
    const fg_matrix *X = &it->problem->X;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++) {
        int64_t j = column_of(kind, X, entries, e);
        __builtin_prefetch(it->w + fg_place(it, outputs, 0, j));
        if (it->marks)
            __builtin_prefetch(it->marks + j);
        if (it->sum)
            __builtin_prefetch(it->sum + fg_place(it, outputs, 0, j));
    }
}

FG_INLINE void prefetch_log(storage kind, const fg_iterate *it, int64_t row)
{
    const fg_matrix *X = &it->problem->X;
    fg_span entries = entries_of(kind, X, row);
    for (int64_t e = entries.begin; e < entries.end; e++)
        __builtin_prefetch(&it->log[(int64_t)it->marks[column_of(kind, X, entries, e)]].products);
}

FG_INLINE int64_t rows_of(storage kind, fg_iterate *state, const fg_row_steps *steps, const fg_loss_kernels *losses,
                          int64_t outputs)
{
    const fg_problem p = *state->problem;
    fg_iterate copy = *state, *it = &copy; /* which no store through w can alias */
    copy.problem = &p;
    int64_t width = fg_width(&p), i = 0;
    double mean_weight = p.total_weight / (double)p.X.rows, one = 0, *z = outputs == 1 ? &one : steps->z;
    double (*slope)(const fg_loss *, double, double) = losses->of[p.loss.kind].slope;
    const fg_loss *loss = &state->problem->loss;

    for (; i < steps->count; i++) {
        int64_t row = steps->picks[i];
        if (kind != DENSE)
            prefetch_rows(kind, &p, steps->picks + i);
        if (kind != DENSE && width > 1 << 15 && it->marks && it->sum)
            prefetch_log(kind, it, steps->picks[i + 1]);
        if (kind != DENSE && it->marks)
            catch_up_row(kind, it, outputs, row);

        bool finite = true;
        if (kind != DENSE && outputs > 1)
            fg_interleaved(p.X.single)
                ->margins(&p.X, &(fg_block){.first = row, .count = 1}, outputs, it->w, z, FG_ROW_STRIDE);
        for (int64_t c = 0; c < outputs; c++) {
            double rest = p.intercept ? it->w[fg_place(it, outputs, c, p.X.columns)] : 0;
            rest += p.offsets ? p.offsets[row * outputs + c] : 0;
            if (kind == DENSE)
                z[c * FG_ROW_STRIDE] = rest + dense_dot(dense_row(&p.X, row), it->w + c * width, p.X.columns);
            else
                z[c * FG_ROW_STRIDE] =
                    rest + it->scale * (outputs > 1 ? z[c * FG_ROW_STRIDE] : sparse_dot(kind, &p.X, row, it->w, NULL));
            finite &= isfinite(z[c * FG_ROW_STRIDE]) != 0;
        }
        if (FG_UNLIKELY(!finite))
            break;

        if (kind == DENSE) /* here, so that it fills the wait for the slope and not the one for this row */
            prefetch_rows(kind, &p, steps->picks + i);
        double weight = p.weights ? p.weights[row] / mean_weight : 1;
        if (outputs > 1) {
            fg_margins margins = {1, outputs, z, FG_ROW_STRIDE, p.y + row, &weight, NULL, 0, false};
            losses->of[FG_SOFTMAX].block(loss, &margins, z + outputs * FG_ROW_STRIDE);
        } else {
            *z = weight == 0 ? 0 : weight * slope(loss, p.y[row], *z);
        }

        if (kind != DENSE && width > 1 << 15) /* here, so that it fills the wait for the slope */
            prefetch_coefficients(kind, it, outputs, steps->picks[i + 3]);
        if (kind != DENSE)
            update_lazily_of(kind, it, outputs, steps->steps[i], &(fg_block){.first = row, .count = 1}, z,
                             FG_ROW_STRIDE);
        for (int64_t c = 0; kind == DENSE && c < outputs; c++) {
            advance_all(rule_for(it, c * width, steps->steps[i], true), p.X.columns, z[c * FG_ROW_STRIDE],
                        dense_row(&p.X, row));
            advance_intercept(it, outputs, c, steps->steps[i], z[c * FG_ROW_STRIDE]);
        }
    }
    state->scale = it->scale;
    state->now = it->now;
    return i;
}

/* Without momentum or L1 an update is linear in its slope r:  w' = shrink·w - step·r·x.  So the next margin is
 *
 *     x'·w' = shrink·(x'·w) - step·r·(x'·x),
 *
 * whose two products need not wait for r. The chain from one slope to the next is then the loss alone, and the
 * update of w runs beside it, one row behind. */
FG_INLINE int64_t linear_rows(fg_iterate *it, const fg_row_steps *steps, const fg_loss_kernels *losses, bool average)
{
    const fg_problem p = *it->problem;
    const fg_loss *loss = &it->problem->loss;
    double (*slope)(const fg_loss *, double, double) = losses->of[p.loss.kind].slope;
    int64_t columns = p.X.columns, end = (columns - 1) / DOUBLES * DOUBLES, rest = columns - end, i = 0;
    double *restrict w = it->w, *restrict sum = it->sum, unit = (double)p.X.rows / p.total_weight;
    /* The last vector of w and the intercept stay in registers. */
    vdouble tail = vload_some(w + end, rest), tail_sum = average ? vload_some(sum + end, rest) : tail;
    double b = p.intercept ? w[columns] : 0, b_sum = average && p.intercept ? sum[columns] : 0, one = p.intercept;

    const stored *x = dense_row(&p.X, steps->picks[0]);
    double z = dense_dot(x, w, columns) + b + (p.offsets ? p.offsets[steps->picks[0]] : 0);
    double along = dense_dot(dense_row(&p.X, steps->picks[1]), w, columns), across = one;
    for (int64_t j = 0; j < columns; j++)
        across += (double)x[j] * dense_row(&p.X, steps->picks[1])[j];

    for (; i < steps->count && isfinite(z); i++) {
        const int64_t *picks = steps->picks + i;
        prefetch_rows(DENSE, &p, picks);
        double step = steps->steps[i], shrink = 1 - step * p.l2;
        double rate = p.weights ? -step * unit * p.weights[picks[0]] : -step;
        double known = shrink * along + b + (p.offsets ? p.offsets[picks[1]] : 0), pull = rate * across;
        double r = rate == 0 ? 0 : slope(loss, p.y[picks[0]], z), move = rate * r;
        z = known + pull * r;

        const stored *next = dense_row(&p.X, picks[1]), *after = dense_row(&p.X, picks[2]);
        tail = shrink * tail + move * vread_some(x + end, rest);
        vdouble ahead = vread_some(after + end, rest), alongs = ahead * tail;
        vdouble acrosses = ahead * vread_some(next + end, rest);
        for (int64_t j = 0; j < end; j += DOUBLES) {
            vdouble v = shrink * vload(w + j) + move * vread(x + j);
            vstore(w + j, v);
            if (average)
                vstore(sum + j, vload(sum + j) + v);
            alongs += vread(after + j) * v;
            acrosses += vread(after + j) * vread(next + j);
        }
        along = vsum(alongs);
        across = vsum(acrosses) + one;
        b += move * one;
        b_sum += b;
        tail_sum += tail;
        x = next;
    }
    vstore_some(w + end, tail, rest);
    if (average)
        vstore_some(sum + end, tail_sum, rest);
    if (p.intercept)
        w[columns] = b;
    if (p.intercept && average)
        sum[columns] = b_sum;
    return i;
}

static int64_t rows(fg_iterate *it, const fg_row_steps *steps, const fg_loss_kernels *losses)
{
    const fg_problem *problem = it->problem;
    /* On long rows the second product costs more than the wait that it saves. */
    if (problem->X.layout != FG_SPARSE && problem->X.columns <= 64 && problem->outputs == 1 && !it->velocity &&
        problem->l1 == 0)
        return it->sum ? linear_rows(it, steps, losses, true) : linear_rows(it, steps, losses, false);
    return problem->outputs == 1 ? BY_STORAGE(&problem->X, rows_of, it, steps, losses, 1)
                                 : BY_STORAGE(&problem->X, rows_of, it, steps, losses, problem->outputs);
}

const fg_step_kernels FG_TABLE = {update, rows, catch_up, update_lazily};
