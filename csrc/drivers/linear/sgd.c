/* Stochastic gradient descent. A batch's gradient is the mean of its rows' gradients, each times its weight over
 * the mean weight, which estimates the full gradient without bias. */
#include <math.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "drivers/linear/pass.h"
#include "drivers/linear/run.h"
#include "kernels/linear/steps.h"

enum { SCHEDULED = 1024, STRETCH_WORK = 1 << 22 };

/* The rows of an epoch, drawn only as far as they are needed. */
typedef struct {
    int64_t *order, rows, length, drawn, used;
    uint64_t draws;
} sampler;

typedef struct {
    const fg_problem *problem;
    const fg_options *options;
    fg_outcome *outcome;
    fg_iterate it;
    sampler rows;
    fg_pass full, batch;
    double *gradient, *slopes, *shown;
    bool by_row;
} descent;

static void draw(sampler *s, const fg_options *options, int64_t needed)
{
    enum { GROUP = 64 };
    for (needed = fg_min(needed, s->length); options->sampling != FG_CYCLIC && s->drawn < needed;) {
        int64_t others[GROUP], count = fg_min(GROUP, s->length - s->drawn), *order = s->order + s->drawn;
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits = fg_random(options->seed, s->draws++);
            if (options->sampling == FG_REPLACE) {
                order[i] = (int64_t)fg_below(bits, (uint64_t)s->rows);
            } else { /* Fisher and Yates, from the last epoch's order */
                others[i] = i + (int64_t)fg_below(bits, (uint64_t)(s->rows - s->drawn - i));
                __builtin_prefetch(order + others[i]);
            }
        }
        for (int64_t i = 0; options->sampling == FG_SHUFFLE && i < count; i++) {
            int64_t row = order[others[i]];
            order[others[i]] = order[i];
            order[i] = row;
        }
        s->drawn += count;
    }
}

/* One update from a batch. `finite` tells whether it could be made. */
static fg_status update_batch(descent *d, const int64_t *picks, int64_t count, double step, bool *finite)
{
    const fg_problem *problem = d->problem;
    const fg_step_kernels *kernels = fg_steps(problem->X.single);
    double factor = (double)problem->X.rows / problem->total_weight / (double)count, poison = 0;
    if (d->options->automatic) /* the few rows that end an epoch are as noisy, and as curved, as single rows */
        step *= (double)count / (double)d->options->batch;
    if (!d->it.lazy) {
        fg_request request = {.w = d->it.w, .picks = picks, .count = count, .gradient = d->gradient};
        fg_status status = fg_run_pass(&d->batch, &request, &poison);
        if (!status && (*finite = isfinite(poison)))
            fg_steps(false)->update(&d->it, step, factor, d->gradient);
        return status;
    }
    for (int64_t first = 0; first < count; first += d->batch.block_rows) {
        fg_block block = {first, fg_min(d->batch.block_rows, count - first), picks};
        if (first && fg_interrupted())
            return FG_INTERRUPTED;
        kernels->catch_up(&d->it, &block);
        const double *slopes = fg_block_slopes(&d->batch, &block, d->it.w, d->it.scale);
        if (!(*finite = slopes))
            return FG_OK;
        for (int64_t c = 0; c < problem->outputs; c++)
            for (int64_t i = 0; i < block.count; i++)
                d->slopes[c * count + first + i] = factor * slopes[c * d->batch.stride + i];
    }
    kernels->update_lazily(&d->it, step, &(fg_block){0, count, picks}, d->slopes, count);
    return FG_OK;
}

/* Makes `count` updates, all within one epoch. */
static fg_status run_stretch(descent *d, int64_t count, bool *finite)
{
    const fg_options *options = d->options;
    sampler *s = &d->rows;
    double steps[SCHEDULED];
    fg_schedule(options, d->outcome->updates, count, steps);
    for (int64_t i = 0; i < count; i++)
        steps[i] *= options->step;
    draw(s, options, s->used + count * options->batch + FG_LOOKAHEAD);
    if (d->by_row) {
        fg_row_steps some = {s->order + s->used, steps, count, d->slopes};
        int64_t made = fg_steps(d->problem->X.single)->rows(&d->it, &some, fg_losses());
        s->used += made;
        d->outcome->updates += made;
        *finite = made == count;
        return FG_OK;
    }
    fg_status status = FG_OK;
    for (int64_t i = 0; !status && *finite && i < count; i++) {
        int64_t rows = fg_min(options->batch, s->length - s->used);
        status = update_batch(d, s->order + s->used, rows, steps[i], finite);
        s->used += rows;
        d->outcome->updates += !status && *finite;
    }
    return status;
}

/* Writes what the caller should see as w: the iterate, or the mean of the iterates so far. It leaves a lazy
 * iterate alone, so that watching a run does not change its rounding. */
static void show(const descent *d, double *out)
{
    const fg_iterate *it = &d->it;
    int64_t width = fg_width(d->problem), columns = d->problem->X.columns;
    double updates = (double)d->outcome->updates;
    bool mean = it->sum && updates > 0;
    for (int64_t first = 0; first < fg_size(d->problem); first += width)
        for (int64_t column = 0, j = first; column < width; column++, j++) {
            const fg_log_entry *then = it->log && column < columns ? it->log + it->caught_up[column] : NULL;
            double v = it->w[j];
            if (mean)
                out[j] = (it->sum[j] + (then && v != 0 ? fg_missed_sum(it, then, v) : 0)) / updates;
            else
                out[j] = (column < columns ? it->scale : 1) *
                         (then ? fg_soft(v, it->log[it->now].threshold - then->threshold) : v);
        }
}

static fg_status measure(descent *d, double *w, double *risk)
{
    show(d, w);
    fg_status status = fg_run_pass(&d->full, &(fg_request){.w = w, .want_value = true}, risk);
    *risk = *risk / d->problem->total_weight + fg_penalty(d->problem, w);
    return status;
}

static fg_status call_back(descent *d, double *w, bool *stop)
{
    int64_t size = fg_size(d->problem);
    show(d, w);
    memcpy(d->shown, w, (size_t)size * sizeof(double));
    int answer = d->options->callback(d->options->context, d->outcome->updates, w);
    *stop = answer;
    if (answer >= 0 && memcmp(d->shown, w, (size_t)size * sizeof(double))) {
        fg_settle(&d->it, 1);
        for (int64_t j = 0; j < size; j++) { /* an edit to the mean moves the iterate by as much */
            d->it.w[j] = d->it.sum ? d->it.w[j] + (w[j] - d->shown[j]) : w[j];
            if (d->it.sum)
                d->it.sum[j] = w[j] * (double)d->outcome->updates;
        }
    }
    return answer < 0 ? FG_INTERRUPTED : FG_OK;
}

static fg_status descend(descent *d, double *w)
{
    const fg_options *options = d->options;
    fg_outcome *outcome = d->outcome;
    sampler *s = &d->rows;
    int64_t work = options->batch * d->full.work_per_row + (d->it.lazy ? 0 : fg_size(d->problem));
    fg_status status = FG_OK;
    bool finite = true, stop = false, measured = false;
    while (!status && finite) {
        if ((measured = fg_trace_due(options, outcome)) && !(status = measure(d, w, &outcome->risk)))
            fg_record(d->problem, options, outcome, w, outcome->risk);
        if (status || stop || outcome->updates == options->updates)
            break;
        int64_t count = fg_min(options->updates - outcome->updates, fg_clamp(STRETCH_WORK / work, 1, SCHEDULED));
        count = fg_min(count, fg_ceil_div(s->length - s->used, options->batch));
        if (options->trace_every)
            count = fg_min(count, outcome->records * options->trace_every - outcome->updates);
        status = run_stretch(d, count, &finite);
        if (!status && finite && s->used == s->length) {
            s->used = s->drawn = 0;
            if (options->callback)
                status = call_back(d, w, &stop);
        }
        if (!status && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (!finite)
        outcome->risk = INFINITY;
    else if (!status && !measured)
        return measure(d, w, &outcome->risk);
    show(d, w);
    return status;
}

static void allocate(descent *d, fg_arena *arena)
{
    const fg_problem *problem = d->problem;
    const fg_options *options = d->options;
    int64_t size = fg_size(problem), rows = problem->X.rows, batch = options->batch;
    bool sparse = problem->X.layout == FG_SPARSE;
    fg_iterate *it = &d->it;
    *it = (fg_iterate){.problem = problem, .momentum = options->momentum, .nesterov = options->nesterov,
                       .lazy = sparse && options->momentum == 0, .scale = 1, .capacity = -1};
    it->w = fg_take(arena, size, sizeof(double));
    it->velocity = options->momentum > 0 ? fg_take_zeros(arena, size, sizeof(double)) : NULL;
    it->sum = options->average ? fg_take_zeros(arena, size, sizeof(double)) : NULL;
    if (it->lazy && (problem->l1 > 0 || options->average)) {
        /* A full log costs a sweep over w, which this length spreads to a few coefficients per update. */
        it->capacity = fg_min(options->updates + 1, fg_max(1024, problem->X.columns / 8));
        it->log = fg_take_zeros(arena, it->capacity + 1, sizeof(fg_log_entry));
        it->caught_up = fg_take_zeros(arena, problem->X.columns, sizeof(int64_t));
    }
    d->by_row = batch == 1 && (it->lazy || !sparse);
    d->slopes = fg_take_zeros(arena, problem->outputs * (it->lazy ? batch + FG_ROW_STRIDE : FG_ROW_STRIDE + 1), 8);
    d->gradient = it->lazy || d->by_row ? NULL : fg_take(arena, size, sizeof(double));
    d->shown = options->callback ? fg_take(arena, size, sizeof(double)) : NULL;
    fg_plan_pass(&d->full, problem, rows, false, arena);
    if (!d->by_row)
        fg_plan_pass(&d->batch, problem, batch, !it->lazy, arena);
    d->rows = (sampler){.rows = rows, .length = options->sampling == FG_REPLACE ? fg_round_up(rows, batch) : rows};
    d->rows.order = fg_take(arena, d->rows.length + FG_LOOKAHEAD, sizeof(int64_t));
}

fg_status fg_sgd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
{
    *outcome = (fg_outcome){.step = options->step};
    descent d = {.problem = problem, .options = options, .outcome = outcome};
    fg_arena arena = {0};
    allocate(&d, &arena);
    fg_status status = FG_NO_MEMORY;
    if (!arena.failed) {
        for (int64_t i = 0; i < d.rows.length + FG_LOOKAHEAD; i++)
            d.rows.order[i] = i < problem->X.rows ? i : 0;
        memcpy(d.it.w, w, (size_t)fg_size(problem) * sizeof(double));
        status = descend(&d, w);
    }
    fg_release(&arena);
    return status;
}
