/* Stochastic gradient descent. A batch's gradient is the mean of its rows' gradients, each times its weight over
 * the mean weight, which estimates the full gradient without bias. */
#include <math.h>
#include <string.h>

#include "base/interrupt.h"
#include "drivers/linear/feed.h"
#include "drivers/linear/pass.h"
#include "drivers/linear/run.h"
#include "kernels/linear/steps.h"

enum { SCHEDULED = 2048, STRETCH_VALUES = 1 << 16 };
enum { SPAN = 256 }; /* columns whose interleaved outputs stay in cache */

typedef struct {
    const fg_problem *problem;
    const fg_options *options;
    fg_outcome *outcome;
    fg_iterate it;
    fg_feed feed;
    fg_problem current; /* the problem, on the rows that the feed supplies */
    fg_pass full, batch;
    double *gradient, *slopes, *shown;
    bool by_row;
    int64_t count, longest; /* updates in the stretch under way, and in any */
    bool finite;            /* whether every update so far could be made */
} descent;

static fg_status update_batch(descent *d, const int64_t *picks, int64_t count, double step)
{
    const fg_problem *problem = d->problem;
    const fg_step_kernels *kernels = fg_steps(problem->X.single);
    double factor = (double)problem->X.rows / problem->total_weight / (double)count, poison = 0;
    if (d->options->automatic) /* the few rows that end an epoch are as noisy, and as curved, as single rows */
        step *= (double)count / (double)d->options->batch;
    if (!d->it.lazy) {
        fg_request request = {.w = d->it.w, .picks = picks, .count = count, .gradient = d->gradient};
        fg_status status = fg_run_pass(&d->batch, &request, &poison);
        if (!status && (d->finite = isfinite(poison)))
            fg_steps(false)->update(&d->it, step, factor, d->gradient);
        return status;
    }
    for (int64_t first = 0; first < count; first += d->batch.block_rows) {
        fg_block block = {first, fg_min(d->batch.block_rows, count - first), picks, 0};
        if (first && fg_interrupted())
            return FG_INTERRUPTED;
        kernels->catch_up(&d->it, &block);
        const double *slopes = fg_block_slopes(&d->batch, &block, d->it.w, d->it.scale);
        if (!(d->finite = slopes))
            return FG_OK;
        for (int64_t c = 0; c < problem->outputs; c++)
            for (int64_t i = 0; i < block.count; i++)
                d->slopes[c * count + first + i] = factor * slopes[c * d->batch.desks->stride + i];
    }
    kernels->update_lazily(&d->it, step, &(fg_block){0, count, picks, 0}, d->slopes, count);
    return FG_OK;
}

/* Makes d->count updates from `rows` picked rows of `source`. */
static fg_status run_stretch(void *context, const fg_problem *source, const int64_t *picks, int64_t rows)
{
    descent *d = context;
    const fg_options *options = d->options;
    double steps[SCHEDULED];
    fg_schedule(options, d->outcome->updates, d->count, steps);
    for (int64_t i = 0; i < d->count; i++)
        steps[i] *= options->step;
    d->current = *source;
    if (d->by_row) {
        fg_row_steps some = {picks, steps, d->count, d->slopes};
        int64_t made = fg_steps(source->X.single)->rows(&d->it, &some, fg_losses());
        d->outcome->updates += made;
        d->finite = made == d->count;
        return FG_OK;
    }
    fg_status status = FG_OK;
    for (int64_t i = 0, used = 0; !status && d->finite && i < d->count; i++, used += options->batch) {
        status = update_batch(d, picks + used, fg_min(options->batch, rows - used), steps[i]);
        d->outcome->updates += !status && d->finite;
    }
    return status;
}

/* Writes what the caller should see as w: the iterate, or the mean of the iterates so far. It leaves a lazy
 * iterate alone, so that watching a run does not change its rounding. */
static void show(const descent *d, double *out)
{
    const fg_iterate *it = &d->it;
    int64_t width = fg_width(d->problem), columns = d->problem->X.columns, outputs = d->problem->outputs;
    double updates = (double)d->outcome->updates, scale = it->scale;
    bool mean = it->sum && updates > 0;
    for (int64_t first = 0; first < width; first += SPAN)
        for (int64_t c = 0, end = fg_min(first + SPAN, width); c < outputs; c++) {
            double *to = out + c * width;
            int64_t column = first;
            for (; !mean && !it->marks && column < fg_min(end, columns); column++) /* apart, so that it vectorises */
                to[column] = scale * it->w[fg_place(it, outputs, c, column)];
            for (; column < end; column++) {
                int64_t j = fg_place(it, outputs, c, column);
                bool lazy = it->lazy && column < columns;
                if (mean)
                    to[column] = (it->sum[j] + (lazy ? fg_missed_sum(it, column, it->w[j]) : 0)) / updates;
                else
                    to[column] = lazy ? it->scale * fg_thresholded(it, column, it->w[j]) : it->w[j];
            }
        }
}

/* Takes in the caller's w: the start, or an edit of what was `shown`. An edit to the mean moves the iterate by as much.
 */
static void adopt(descent *d, const double *w, const double *shown)
{
    fg_iterate *it = &d->it;
    int64_t width = fg_width(d->problem), outputs = d->problem->outputs;
    for (int64_t first = 0; first < width; first += SPAN)
        for (int64_t c = 0, end = fg_min(first + SPAN, width); c < outputs; c++)
            for (int64_t column = first; column < end; column++) {
                int64_t j = fg_place(it, outputs, c, column), given = c * width + column;
                it->w[j] = shown && it->sum ? it->w[j] + (w[given] - shown[given]) : w[given];
                if (shown && it->sum)
                    it->sum[j] = w[given] * (double)d->outcome->updates;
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
        adopt(d, w, d->shown);
    }
    return answer < 0 ? FG_INTERRUPTED : FG_OK;
}

/* How many updates, from update `first` on, can be made before something else is due. */
static int64_t stretch_from(const descent *d, int64_t first)
{
    const fg_options *options = d->options;
    int64_t per_epoch = fg_ceil_div(d->problem->X.rows, options->batch);
    int64_t count = fg_min(options->updates - first, per_epoch - first % per_epoch);
    if (options->trace_every)
        count = fg_min(count, options->trace_every - first % options->trace_every);
    return fg_min(count, d->longest);
}

static fg_status descend(descent *d, double *w)
{
    const fg_options *options = d->options;
    fg_outcome *outcome = d->outcome;
    fg_status status = FG_OK;
    bool stop = false, measured = false;
    while (!status && d->finite) {
        if ((measured = fg_trace_due(options, outcome)) && !(status = measure(d, w, &outcome->risk)))
            fg_record(d->problem, options, outcome, w, outcome->risk);
        if (status || stop || outcome->updates == options->updates)
            break;
        d->count = stretch_from(d, outcome->updates);
        int64_t next = stretch_from(d, outcome->updates + d->count);
        status = fg_feed_rows(&d->feed, d->count * options->batch, next * options->batch, run_stretch, d);
        if (!status && d->finite && d->feed.used == 0 && options->callback)
            status = call_back(d, w, &stop);
        if (!status && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (!d->finite)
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
    *it = (fg_iterate){.problem = &d->current,
                       .momentum = options->momentum,
                       .nesterov = options->nesterov,
                       .lazy = sparse && options->momentum == 0,
                       .scale = 1,
                       .capacity = -1};
    int64_t padded = fg_max(size, fg_place(it, problem->outputs, 0, fg_width(problem)));
    it->w = (padded > size ? fg_take_zeros : fg_take)(arena, padded, sizeof(double));
    it->velocity = options->momentum > 0 ? fg_take_zeros(arena, size, sizeof(double)) : NULL;
    it->sum = options->average ? fg_take_zeros(arena, padded, sizeof(double)) : NULL;
    if (it->lazy && (problem->l1 > 0 || options->average)) {
        /* A full log costs a sweep over w, which this length spreads to a few coefficients per update. */
        it->capacity = fg_min(options->updates + 1, fg_max(1024, problem->X.columns / 8));
        it->log = fg_take_zeros(arena, it->capacity + 1, sizeof(fg_log_entry));
        it->marks = problem->l1 > 0 ? fg_take_zeros(arena, problem->X.columns, sizeof(double)) : NULL;
    }
    d->by_row = batch == 1 && (it->lazy || !sparse);
    d->slopes = fg_take_zeros(arena, problem->outputs * (it->lazy ? batch + FG_ROW_STRIDE : FG_ROW_STRIDE + 1), 8);
    d->gradient = it->lazy || d->by_row ? NULL : fg_take(arena, size, sizeof(double));
    d->shown = options->callback ? fg_take(arena, size, sizeof(double)) : NULL;
    fg_plan_pass(&d->full, problem, rows, false, arena);
    if (!d->by_row)
        fg_plan_pass(&d->batch, &d->current, batch, !it->lazy, arena);
    int64_t work = batch * fg_row_length(&problem->X) + (it->lazy || d->by_row ? 0 : size / 8);
    d->longest = fg_clamp(STRETCH_VALUES / work, 1, fg_max(1, SCHEDULED / batch));
    bool threads_are_idle = d->by_row || it->lazy || d->batch.chunks == 1;
    fg_open_feed(&d->feed, problem, options, threads_are_idle ? d->longest * batch : 0, arena);
}

fg_status fg_sgd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
{
    *outcome = (fg_outcome){.first_risk = NAN, .step = options->step};
    descent d = {.problem = problem, .options = options, .outcome = outcome, .current = *problem, .finite = true};
    fg_arena arena = {0};
    allocate(&d, &arena);
    fg_status status = FG_NO_MEMORY;
    if (!arena.failed) {
        adopt(&d, w, NULL);
        status = descend(&d, w);
    }
    fg_release(&arena);
    return status;
}
