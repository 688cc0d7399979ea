#include "drivers/linear/sweeps.h"

#include <string.h>

#include "base/pool.h"
#include "drivers/linear/coordinates.h"
#include "kernels/linear/vectors.h"

enum { SPAN = 2048, NARROW_LENGTH = 1 << 14 /* of the longest column that is summed in float32 */ };

struct fg_sweeps {
    const fg_problem *problem;
    fg_problem transposed;
    fg_pass summing, dotting;
    int64_t stride, spans;
    double *z;    /* outputs × stride */
    double *sums; /* per span: the value, and each output's slopes */
};

bool fg_wants_sweeps(const fg_problem *problem)
{
    const fg_matrix *X = &problem->X;
    if (X->layout != FG_BY_COLUMNS || problem->outputs > 1)
        return X->layout >= FG_SPARSE_COLUMNS;
    /* A block of rows long enough to stream would leave the cache, or there are too few rows to share out. */
    return X->columns * (X->single ? 4 : 8) > 4096 || (X->columns > 384 && X->columns > X->rows / 64) ||
           (X->rows < 1024 && X->columns > X->rows / 4 + 16);
}

fg_sweeps *fg_plan_sweeps(const fg_problem *problem, fg_arena *arena)
{
    fg_sweeps *sweeps = fg_take(arena, 1, sizeof(fg_sweeps));
    if (!sweeps)
        return NULL;
    bool narrow = problem->narrow && problem->X.rows <= NARROW_LENGTH;
    *sweeps = (fg_sweeps){problem,
                          {.X = fg_transposed(&problem->X), .outputs = 1, .narrow = narrow},
                          .stride = fg_round_up(problem->X.rows, 8),
                          .spans = fg_ceil_div(problem->X.rows, SPAN)};
    if (problem->X.layout != FG_COORDINATES) {
        fg_plan_pass(&sweeps->summing, &sweeps->transposed, problem->X.columns, true, arena);
        fg_plan_pass(&sweeps->dotting, &sweeps->transposed, problem->X.columns, false, arena);
    }
    sweeps->z = fg_take(arena, problem->outputs * sweeps->stride, sizeof(double));
    sweeps->sums = fg_take(arena, sweeps->spans * (1 + problem->outputs), sizeof(double));
    return sweeps;
}

typedef struct {
    const fg_sweeps *sweeps;
    const fg_request *request;
    const double *intercepts; /* as far apart as in w, or NULL */
} job;

static void finish_span(void *context, int64_t span, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_problem *problem = work->sweeps->problem;
    const fg_request *request = work->request;
    int64_t first = span * SPAN, outputs = problem->outputs;
    fg_margins block = {
        fg_min(SPAN, problem->X.rows - first),
        outputs,
        work->sweeps->z + first,
        work->sweeps->stride,
        problem->y ? problem->y + first : NULL,
        problem->weights ? problem->weights + first : NULL,
        request->curvature ? request->curvature + first : NULL,
        problem->X.rows,
        request->want_value,
    };
    for (int64_t c = 0; c < outputs; c++) {
        double *z = block.z + c * block.stride, bias = work->intercepts ? work->intercepts[c * fg_width(problem)] : 0;
        for (int64_t i = 0; bias != 0 && i < block.count; i++)
            z[i] += bias;
        for (int64_t i = 0; problem->offsets && i < block.count; i++)
            z[i] += problem->offsets[(first + i) * outputs + c];
    }
    double *sums = memset(work->sweeps->sums + span * (1 + outputs), 0, (size_t)(1 + outputs) * sizeof(double));
    int64_t columns = request->probabilities ? fg_max(outputs, 2) : outputs;
    sums[0] = request->scores ? fg_losses()->scores(&block, request->probabilities, request->scores + first * columns)
                              : fg_losses()->of[problem->loss.kind].block(&problem->loss, &block, sums + 1);
}

/* From X·w to the slopes, in place, with their sums and the value in sweeps->sums. */
static fg_status take_slopes(fg_sweeps *sweeps, const fg_request *request, const double *intercepts)
{
    int64_t count = 1 + sweeps->problem->outputs;
    job work = {sweeps, request, sweeps->problem->intercept ? intercepts : NULL};
    fg_status status = fg_parallel_for(sweeps->spans, fg_workers(sweeps->spans / 2), finish_span, &work);
    for (int64_t span = 1; !status && span < sweeps->spans; span++)
        fg_vectors()->add(sweeps->sums, 1, sweeps->sums + span * count, count);
    return status;
}

fg_status fg_run_sweeps(fg_sweeps *sweeps, const fg_request *request, double *value)
{
    const fg_problem *problem = sweeps->problem;
    int64_t width = fg_width(problem), columns = problem->X.columns;
    fg_status status = FG_OK;
    bool listed = problem->X.layout == FG_COORDINATES;
    double poison = 0;
    for (int64_t c = 0; !status && c < problem->outputs; c++) {
        fg_request sum = {.slopes = request->w + c * width, .gradient = sweeps->z + c * sweeps->stride};
        /* With a gradient to come, that sweep will meet any NaN in X. */
        if (request->gradient && fg_vectors()->sum_abs(sum.slopes, columns) == 0)
            memset(sum.gradient, 0, (size_t)problem->X.rows * sizeof(double));
        else if (listed)
            status = fg_multiply_coordinates(&problem->X, false, sum.slopes, sum.gradient);
        else
            status = fg_run_pass(&sweeps->summing, &sum, &poison);
    }
    if (status || (status = take_slopes(sweeps, request, request->w + columns)))
        return status;
    *value = sweeps->sums[0];
    for (int64_t c = 0; !status && request->gradient && c < problem->outputs; c++) {
        fg_request dots = {.w = sweeps->z + c * sweeps->stride, .scores = request->gradient + c * width};
        status = listed ? fg_multiply_coordinates(&problem->X, true, dots.w, dots.scores)
                        : fg_run_pass(&sweeps->dotting, &dots, &poison);
        *value += poison;
        if (problem->intercept)
            dots.scores[columns] = sweeps->sums[1 + c];
    }
    return status;
}

fg_status fg_run_one_sweep(fg_sweeps *sweeps, const double *margins, double intercept, bool want_value,
                           double *gradient, double *slope_sum, double *image, double *value)
{
    memcpy(sweeps->z, margins, (size_t)sweeps->problem->X.rows * sizeof(double));
    fg_status status = take_slopes(sweeps, &(fg_request){.want_value = want_value}, &intercept);
    if (status)
        return status;
    status = fg_run_pass(&sweeps->summing, &(fg_request){.w = sweeps->z, .scores = gradient, .gradient = image}, value);
    *value += sweeps->sums[0];
    *slope_sum = sweeps->sums[1];
    return status;
}
