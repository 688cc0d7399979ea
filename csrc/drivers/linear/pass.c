#include "drivers/linear/pass.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "base/slices.h"
#include "drivers/linear/sweeps.h"
#include "kernels/linear/classes.h"
#include "kernels/linear/interleaved.h"
#include "kernels/linear/vectors.h"

/* Work is counted in dense values read. */
enum {
    LOSS_WORK = 24,
    SPARSE_WORK = 4,
    PICKED_WORK = 5,
    CHUNK_WORK = 24000,  /* a few microseconds: the least that repays a hand-over to another thread */
    TASK_WORK = 1 << 26, /* the most between two looks for Ctrl-C */
    NARROW_ROWS = 256,   /* rows summed in float32 before they move to float64 */
};

typedef struct {
    const fg_pass *pass;
    const fg_request *request;
    bool narrow;
    int64_t chunks;
} job;

static int64_t block_rows_for(const fg_problem *problem)
{
    const fg_matrix *X = &problem->X;
    bool by_columns = X->layout == FG_BY_COLUMNS;
    int64_t bytes = fg_row_length(X) * (X->layout == FG_SPARSE ? 12 : X->single ? 4 : 8);
    int64_t most = fg_max(8, (1 << 15) / problem->outputs / 8 * 8);
    if (problem->outputs > 1 && X->layout != FG_SPARSE)
        return fg_min(most, by_columns ? FG_CLASS_BLOCK : fg_clamp((160 << 10) / bytes, 16, 64) / 8 * 8);
    if (by_columns)
        return fg_clamp((4 << 20) / bytes, 1024, FG_MAX_BLOCK) / 64 * 64;
    return fg_min(most, fg_clamp((128 << 10) / bytes, 4, bytes > 96 && bytes <= 256 ? 32 : 192) / 4 * 4);
}

static int64_t chunks_for(const fg_pass *pass, int64_t rows, double limit)
{
    const fg_matrix *X = &pass->problem->X;
    int64_t strip = pass->problem->outputs > 1 && rows < 512 ? 48 : 256; /* the least of a column worth a visit */
    int64_t shortest = X->layout != FG_BY_COLUMNS ? 4
                       : fg_beyond_cache(X)       ? fg_clamp(rows / 16, strip, 6 * pass->block_rows)
                                                  : strip;
    return fg_chunks(fmin(limit, (double)(rows / fg_max(shortest, 1 + CHUNK_WORK / pass->work_per_row))));
}

void fg_plan_pass(fg_pass *pass, const fg_problem *problem, int64_t rows, bool gradients, fg_arena *arena)
{
    const fg_matrix *X = &problem->X;
    *pass = (fg_pass){.problem = problem};
    if (fg_wants_sweeps(problem)) {
        pass->sweeps = fg_plan_sweeps(problem, arena);
        return;
    }
    int64_t size = fg_size(problem);
    int64_t row_work = fg_row_length(X) * (X->layout == FG_SPARSE ? SPARSE_WORK : 1) + LOSS_WORK;
    if (rows < X->rows && fg_beyond_cache(X)) /* rows picked at random */
        row_work *= PICKED_WORK;
    bool interleaved =
        X->layout == FG_SPARSE && problem->outputs > 1 && rows * fg_row_length(X) > (gradients ? 1 : 2) * X->columns;
    pass->work_per_row = row_work * (interleaved ? 1 + problem->outputs / 4 : problem->outputs);
    pass->sum_size = interleaved ? fg_interleaved_depth(problem->outputs) * fg_width(problem) : size;
    pass->interleaved = interleaved ? fg_take(arena, (1 + gradients) * pass->sum_size, sizeof(double)) : NULL;
    pass->stranded = X->layout == FG_BY_ROWS && X->columns * (X->single ? 4 : 8) > 48;
    pass->block_rows = fg_min(block_rows_for(problem), rows);
    /* Each chunk has a gradient of its own, which must be small beside its rows, in time and in memory. */
    double dearness = problem->outputs > 1 && X->layout != FG_SPARSE ? 8 : 2; /* tiles do more in the same time */
    double affordable = sqrt((double)rows * (double)pass->work_per_row / (dearness * (double)size));
    pass->chunks = chunks_for(pass, rows, gradients ? affordable : INFINITY);
    pass->workers = fg_workers(pass->chunks);

    bool narrow = problem->narrow && X->single && X->layout != FG_SPARSE && !fg_is_shifted(X);
    pass->narrow_w = narrow ? fg_take(arena, size, sizeof(float)) : NULL;
    pass->narrow_sums = narrow && gradients ? fg_take_zeros(arena, pass->workers * (size + 32), sizeof(float)) : NULL;
    pass->partial_stride = 8 + (gradients && pass->chunks > 1 ? fg_round_up(pass->sum_size, 8) : 0);
    pass->partials = fg_take(arena, (pass->chunks - 1) * pass->partial_stride + 1, sizeof(double));
    pass->desks = fg_take(arena, pass->workers, sizeof(fg_desk));
    for (int worker = 0; !arena->failed && worker < pass->workers; worker++) {
        pass->desks[worker] = fg_open_desk(problem, pass->block_rows, arena);
        pass->desks[worker].interleaved = pass->interleaved;
    }
}

static double *gradient_of(const job *work, int64_t chunk)
{
    const fg_pass *pass = work->pass;
    if (chunk)
        return pass->partials + (chunk - 1) * pass->partial_stride + 8;
    return pass->interleaved ? pass->interleaved + pass->sum_size : work->request->gradient;
}

static void run_slice(void *context, fg_slice slice, int worker)
{
    const job *work = context;
    const fg_pass *pass = work->pass;
    const fg_request *request = work->request;
    const fg_problem *problem = pass->problem;
    const fg_desk *desk = &pass->desks[worker];
    int64_t chunk = slice.chunk, first = slice.first, end = slice.end, size = pass->sum_size;
    double *gradient = request->gradient ? gradient_of(work, chunk) : NULL, value = 0;
    if (gradient && slice.round == 0)
        memset(gradient, 0, (size_t)size * sizeof(double));
    memset(desk->slope_sums, 0, (size_t)problem->outputs * sizeof(double));

    /* The first 4·gap rows go in strands, and the few left over in order. */
    bool scattered = request->curvature && problem->outputs > 3; /* which would cost more than strands save */
    int64_t gap = pass->stranded && !request->picks && !scattered ? (end - first) / 4 : 0;
    bool overlaps = problem->X.layout != FG_SPARSE && problem->outputs == 1 && !problem->X.row_shift &&
                    !request->picks && !request->slopes;
    float *narrow_sums = work->narrow && gradient ? pass->narrow_sums + worker * (size + 32) : NULL;
    void *sums = narrow_sums ? (void *)narrow_sums : gradient;
    /* With given slopes no margins bring a block into the cache, so it must be so low that its rows stream. */
    bool streams = request->slopes && pass->stranded && problem->X.columns * (problem->X.single ? 4 : 8) >= 512 &&
                   fg_beyond_cache(&problem->X);
    int64_t block_rows = streams ? fg_min(pass->block_rows, 4) : pass->block_rows;
    void *owed = NULL; /* where the last block's slopes have yet to be added */
    for (int64_t done = 0, drained = 0; first + done < end;) {
        int64_t left = (done < 4 * gap ? 4 * gap : end - first) - done;
        fg_block block = {first + done, fg_min(block_rows, left), request->picks, 0};
        if (done < 4 * gap)
            block = (fg_block){first + done / 4, block.count / 4 * 4, NULL, gap};
        done += block.count;
        if (request->slopes) {
            fg_take_given(desk, &block, request->slopes);
        } else {
            fg_take_margins(desk, &block, request->w, work->narrow ? pass->narrow_w : NULL, 1, owed);
            value += request->scores ? fg_write_scores(desk, &block, request->probabilities, request->scores)
                                     : fg_take_slopes(desk, &block, request->curvature, request->want_value);
        }
        if (!gradient)
            continue;
        owed = overlaps && block.count % 4 == 0 && left >= 2 * pass->block_rows ? sums : NULL;
        if (!owed)
            fg_add_gradient(desk, &block, work->narrow, sums);
        if (work->narrow && (done - drained >= NARROW_ROWS || first + done == end)) {
            fg_vectors()->drain(gradient, narrow_sums, size);
            drained = done;
        }
    }
    for (int64_t c = 0; gradient && problem->intercept && c < problem->outputs; c++)
        gradient[pass->interleaved ? fg_interleaved_place(problem->outputs, c, problem->X.columns)
                                   : (c + 1) * fg_width(problem) - 1] += desk->slope_sums[c];
    double *total = pass->partials + chunk * pass->partial_stride;
    *total = slice.round ? *total + value : value;
}

enum { SPAN = 4096 };

/* The sums are cut into spans of whole columns, if those are interleaved. */
static int64_t span_length(const fg_pass *pass)
{
    return pass->interleaved ? fg_round_up(SPAN, fg_interleaved_depth(pass->problem->outputs)) : SPAN;
}

static fg_span span_of(const fg_pass *pass, int64_t number)
{
    return (fg_span){number * span_length(pass), fg_min((number + 1) * span_length(pass), pass->sum_size)};
}

/* Copies `count` columns to their interleaved form, or from it, four outputs at a time. Padding repeats the last. */
FG_INLINE void exchange(const fg_problem *problem, double *plain, double *interleaved, int64_t count, bool inward)
{
    int64_t depth = fg_interleaved_depth(problem->outputs);
    for (int64_t c = 0; c < depth; c += 4, interleaved += 4) {
        double *rows[4];
        for (int lane = 0; lane < 4; lane++)
            rows[lane] = plain + fg_min(c + lane, problem->outputs - 1) * fg_width(problem);
        for (int64_t j = 0; j < count; j++) {
            double quad[4] = {rows[0][j], rows[1][j], rows[2][j], rows[3][j]};
            if (inward)
                memcpy(interleaved + j * depth, quad, sizeof quad);
            for (int lane = 3; !inward && lane >= 0; lane--) /* so that the padding is written over */
                rows[lane][j] = interleaved[j * depth + lane];
        }
    }
}

static void interleave_span(void *context, int64_t number, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_problem *problem = work->pass->problem;
    fg_span span = span_of(work->pass, number);
    int64_t depth = fg_interleaved_depth(problem->outputs), count = (span.end - span.begin) / depth;
    exchange(problem, (double *)work->request->w + span.begin / depth, work->pass->interleaved + span.begin, count,
             true);
}

static void reduce_span(void *context, int64_t number, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_problem *problem = work->pass->problem;
    fg_span span = span_of(work->pass, number);
    double *sums = gradient_of(work, 0) + span.begin;
    for (int64_t chunk = 1; chunk < work->chunks; chunk++)
        fg_vectors()->add(sums, 1, gradient_of(work, chunk) + span.begin, span.end - span.begin);
    int64_t depth = fg_interleaved_depth(problem->outputs), count = (span.end - span.begin) / depth;
    if (work->pass->interleaved)
        exchange(problem, work->request->gradient + span.begin / depth, sums, count, false);
}

static fg_status run_in(const fg_pass *pass, const fg_request *request, bool narrow, double *value)
{
    int64_t rows = request->picks ? request->count : pass->problem->X.rows, size = fg_size(pass->problem);
    /* Each pass starts where the last one ended, on rows that are still in cache. No sum depends on that order. */
    static atomic_uint turn;
    job work = {pass, request, narrow, pass->chunks > 1 ? chunks_for(pass, rows, (double)pass->chunks) : 1};
    fg_slicing plan = {rows, work.chunks,
                       1 + (int64_t)((double)rows * (double)pass->work_per_row / (double)(work.chunks * TASK_WORK)),
                       .backwards = !request->picks && fg_beyond_cache(&pass->problem->X) && turn++ % 2};
    for (int64_t j = 0; narrow && request->w && j < size; j++)
        pass->narrow_w[j] = (float)request->w[j];

    int64_t spans = fg_ceil_div(pass->sum_size, span_length(pass));
    fg_status status = pass->interleaved ? fg_parallel_for(spans, pass->workers, interleave_span, &work) : FG_OK;
    if (!status)
        status = fg_each_slice(&plan, pass->workers, run_slice, &work);
    if (!status && request->gradient && (work.chunks > 1 || pass->interleaved))
        status = fg_parallel_for(spans, pass->workers, reduce_span, &work);
    *value = 0;
    for (int64_t chunk = 0; !status && chunk < work.chunks; chunk++)
        *value += pass->partials[chunk * pass->partial_stride];
    return status;
}

fg_status fg_run_pass(const fg_pass *pass, const fg_request *request, double *value)
{
    if (pass->sweeps)
        return fg_run_sweeps(pass->sweeps, request, value);
    if (pass->narrow_w) {
        /* float32 products that overflow, or come close to vanishing, are taken again in float64. */
        fg_status status = run_in(pass, request, true, value);
        double size = status              ? 0
                      : request->gradient ? fg_vectors()->sum_abs(request->gradient, fg_size(pass->problem))
                      : request->scores   ? fg_vectors()->sum_abs(request->scores, pass->problem->X.rows)
                                          : 1;
        if (status || (isfinite(*value + size) && size > 1e-25))
            return status;
    }
    return run_in(pass, request, false, value);
}

fg_status fg_one_pass(const fg_problem *problem, const fg_request *request, double *value)
{
    fg_arena arena = {0};
    fg_pass pass;
    fg_plan_pass(&pass, problem, request->picks ? request->count : problem->X.rows, request->gradient, &arena);
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_run_pass(&pass, request, value);
    fg_release(&arena);
    return status;
}

const double *fg_block_slopes(const fg_pass *pass, const fg_block *block, const double *w, double scale)
{
    fg_desk desk = *pass->desks;
    desk.interleaved = pass->problem->outputs > 1 ? w : NULL;
    fg_take_margins(&desk, block, w, NULL, scale, NULL);
    memset(desk.slope_sums, 0, (size_t)pass->problem->outputs * sizeof(double));
    return isfinite(fg_take_slopes(&desk, block, NULL, false)) ? desk.z : NULL;
}

double fg_penalty(const fg_problem *problem, const double *w)
{
    double penalty = 0;
    for (int64_t c = 0; c < problem->outputs; c++, w += fg_width(problem)) {
        penalty += problem->l1 * fg_vectors()->sum_abs(w, problem->X.columns);
        if (problem->l2 > 0)
            penalty += problem->l2 / 2 * fg_vectors()->dot(w, w, problem->X.columns);
    }
    return penalty;
}
