#include "drivers/linear/pass.h"

#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "kernels/linear/products.h"
#include "kernels/linear/stage.h"
#include "kernels/linear/vectors.h"

/* Work is counted in dense values read. */
enum {
    LOSS_WORK = 24,
    SPARSE_WORK = 4,
    PICKED_WORK = 5,
    CHUNK_WORK = 24000,  /* a few microseconds: the least that repays a hand-over to another thread */
    TASK_WORK = 1 << 26, /* the most between two looks for Ctrl-C */
    MAX_CHUNKS = 64,
    GEMM_FROM = 24,    /* outputs from which BLAS beats one product per output */
    NARROW_ROWS = 256, /* rows summed in float32 before they move to float64 */
};

struct fg_scratch {
    double *z, *y, *weights, *results, *slope_sums, *staged;
    float *narrow_sums;
};

typedef struct {
    const fg_pass *pass;
    const fg_request *request;
    bool narrow;
    int64_t rows, chunks, rounds, round;
} job;

bool fg_uses_gemm(const fg_problem *problem)
{
    return problem->outputs >= GEMM_FROM && problem->X.layout != FG_SPARSE && fg_width(problem) < INT32_MAX;
}

static int64_t block_rows_for(const fg_problem *problem, bool staged)
{
    const fg_matrix *X = &problem->X;
    int64_t bytes = fg_row_length(X) * (X->layout == FG_SPARSE ? 12 : X->single && !staged ? 4 : 8);
    int64_t most = fg_max(8, (1 << 15) / problem->outputs / 8 * 8);
    if (fg_uses_gemm(problem))
        return fg_clamp((1 << 20) / bytes, 8, 64) / 8 * 8;
    if (X->layout == FG_BY_COLUMNS && !staged)
        return fg_min(most, FG_MAX_BLOCK);
    return fg_min(most, fg_clamp((128 << 10) / bytes, 4, bytes > 96 && bytes <= 256 ? 32 : 192) / 4 * 4);
}

static int64_t chunks_for(const fg_pass *pass, int64_t rows, int64_t limit)
{
    int64_t shortest = pass->problem->X.layout == FG_BY_COLUMNS ? 256 : 8, chunks = 1;
    limit = fg_min(limit, fg_min(rows / shortest, rows / (1 + CHUNK_WORK / pass->work_per_row)));
    while (2 * chunks <= limit)
        chunks *= 2;
    return chunks;
}

void fg_plan_pass(fg_pass *pass, const fg_problem *problem, int64_t rows, bool gradients, fg_arena *arena)
{
    const fg_matrix *X = &problem->X;
    int64_t outputs = problem->outputs, size = fg_size(problem);
    int64_t row_work = fg_row_length(X) * (X->layout == FG_SPARSE ? SPARSE_WORK : 1) + LOSS_WORK;
    if (rows < X->rows && fg_beyond_cache(X)) /* rows picked at random */
        row_work *= PICKED_WORK;
    *pass = (fg_pass){.problem = problem, .work_per_row = row_work * outputs};
    pass->staged = X->layout != FG_SPARSE && (X->shift || fg_uses_gemm(problem));
    pass->stranded = X->layout == FG_BY_ROWS && !pass->staged && X->columns * (X->single ? 4 : 8) > 48;
    pass->block_rows = fg_min(block_rows_for(problem, pass->staged), rows);
    pass->stride = fg_round_up(pass->block_rows, 8);
    /* Each chunk's own gradient must be small beside its rows, in time and in memory. */
    double affordable = gradients ? (double)rows * (double)row_work / (16. * (double)size) : MAX_CHUNKS;
    pass->chunks = chunks_for(pass, rows, (int64_t)fmin(affordable, MAX_CHUNKS));
    pass->workers = fg_workers(pass->chunks);

    bool narrow = problem->narrow && X->single && X->layout != FG_SPARSE && !pass->staged;
    pass->narrow_w = narrow ? fg_take(arena, size, sizeof(float)) : NULL;
    pass->partial_stride = 8 + (gradients && pass->chunks > 1 ? fg_round_up(size, 8) : 0);
    pass->partials = fg_take(arena, (pass->chunks - 1) * pass->partial_stride + 1, sizeof(double));
    pass->scratch = fg_take(arena, pass->workers, sizeof(fg_scratch));
    for (int worker = 0; !arena->failed && worker < pass->workers; worker++) {
        double *z = fg_take(arena, (2 * outputs + 3) * pass->stride + outputs, sizeof(double));
        if (!z)
            return;
        double *y = z + outputs * pass->stride;
        pass->scratch[worker] = (fg_scratch){
            z,
            y,
            y + pass->stride,
            y + 2 * pass->stride,
            y + (outputs + 3) * pass->stride,
            pass->staged ? fg_take(arena, pass->block_rows * X->columns, sizeof(double)) : NULL,
            narrow && gradients ? fg_take_zeros(arena, size, sizeof(float)) : NULL,
        };
    }
}

/* A block as the product kernels should read it: in place, or from a centred float64 copy. */
typedef struct {
    const fg_matrix *X;
    fg_block block;
    const fg_product_kernels *products;
    fg_matrix copy;
} source;

static void open_block(source *from, const fg_pass *pass, const fg_scratch *scratch, const fg_block *block, bool narrow)
{
    const fg_matrix *X = &pass->problem->X;
    from->X = X;
    from->block = *block;
    if (pass->staged) {
        fg_stage(X->single)->copy(X, block, &(fg_view){.count = X->columns}, NULL, scratch->staged, X->columns);
        from->copy = (fg_matrix){.rows = block->count,
                                 .columns = X->columns,
                                 .values = scratch->staged,
                                 .stride = X->columns,
                                 .layout = FG_BY_ROWS};
        from->X = &from->copy;
        from->block = (fg_block){0, block->count, NULL, 0};
    }
    from->products = fg_products(from->X->single, narrow);
}

/* With `sums`, the previous block's slopes are added there on the way. */
static void take_margins(const fg_pass *pass, const fg_scratch *scratch, const source *from, const fg_block *block,
                         const double *w, bool narrow, double scale, void *sums)
{
    const fg_problem *problem = pass->problem;
    int64_t width = fg_width(problem), count = block->count, columns = problem->X.columns;
    bool gemm = fg_uses_gemm(problem);
    for (int64_t c = 0; c < problem->outputs; c++) {
        double *z = scratch->z + c * pass->stride, bias = problem->intercept ? w[c * width + columns] : 0;
        const void *coefficients = narrow ? (const void *)(pass->narrow_w + c * width) : w + c * width;
        if (sums)
            from->products->overlap(from->X, block, coefficients, bias, z, (char *)sums + c * width * (narrow ? 4 : 8));
        else if (!gemm)
            from->products->margins(from->X, &from->block, coefficients, scale == 1 ? bias : 0, z);
        for (int64_t i = 0; (gemm || scale != 1) && i < count; i++)
            z[i] = gemm ? bias : scale * z[i] + bias;
        if (problem->offsets && problem->outputs == 1 && !block->picks && !block->gap)
            fg_vectors()->add(z, 1, problem->offsets + block->first, count);
        else
            for (int64_t i = 0; problem->offsets && i < count; i++)
                z[i] += problem->offsets[fg_row(block, i) * problem->outputs + c];
    }
    if (gemm)
        fg_gemm(problem->outputs, count, columns, scale, (fg_operand){(double *)w, width, false},
                (fg_operand){scratch->staged, columns, true}, (fg_operand){scratch->z, pass->stride, false});
}

/* A per-row array, for the rows of a block. */
static const double *gather(const double *array, const fg_block *block, double *room)
{
    if (!array || !(block->picks || block->gap))
        return array ? array + block->first : NULL;
    if (block->gap) {
        const double *from = array + block->first;
        for (int64_t i = 0, gap = block->gap; i < block->count / 4; i++)
            for (int strand = 0; strand < 4; strand++)
                room[4 * i + strand] = from[strand * gap + i];
        return room;
    }
    const int64_t *picks = block->picks + block->first;
    for (int64_t i = 0; i < block->count; i++) {
        __builtin_prefetch(array + picks[i + FG_LOOKAHEAD - 1]);
        room[i] = array[picks[i]];
    }
    return room;
}

/* Sends `width` results for each row of a stranded block to their rows of `array`. */
FG_INLINE void scatter(const double *results, const fg_block *block, int64_t width, double *array)
{
    for (int64_t i = 0; i < block->count / 4; i++)
        for (int strand = 0; strand < 4; strand++)
            memcpy(array + (block->first + strand * block->gap + i) * width, results + (4 * i + strand) * width,
                   (size_t)width * sizeof(double));
}

static double take_slopes(const fg_pass *pass, const fg_scratch *scratch, const fg_block *block, double *curvature,
                          bool want_value)
{
    const fg_problem *problem = pass->problem;
    fg_margins margins = {
        block->count,
        problem->outputs,
        scratch->z,
        pass->stride,
        gather(problem->y, block, scratch->y),
        gather(problem->weights, block, scratch->weights),
        curvature ? curvature + block->first : NULL,
        problem->X.rows,
        want_value,
    };
    bool indirect = curvature && block->gap;
    if (indirect) {
        margins.curvature = scratch->results;
        margins.curvature_stride = pass->stride;
    }
    for (int64_t c = 0; indirect && problem->loss.kind == FG_SOFTMAX_HESSIAN && c < problem->outputs; c++)
        gather(curvature + c * problem->X.rows, block, scratch->results + c * pass->stride);
    double value = fg_losses()->of[problem->loss.kind].block(&problem->loss, &margins, scratch->slope_sums);
    for (int64_t c = 0; indirect && problem->loss.kind != FG_SOFTMAX_HESSIAN && c < problem->outputs; c++)
        scatter(scratch->results + c * pass->stride, block, 1, curvature + c * problem->X.rows);
    return value;
}

static double write_scores(const fg_pass *pass, const fg_scratch *scratch, const fg_block *block,
                           const fg_request *request)
{
    int64_t outputs = pass->problem->outputs, columns = request->probabilities ? fg_max(outputs, 2) : outputs;
    fg_margins margins = {.count = block->count, .outputs = outputs, .z = scratch->z, .stride = pass->stride};
    double *out = block->gap ? scratch->results : request->scores + block->first * columns;
    double poison = fg_losses()->scores(&margins, request->probabilities, out);
    if (block->gap && columns == 1)
        scatter(out, block, 1, request->scores);
    else if (block->gap && columns == 2)
        scatter(out, block, 2, request->scores);
    else if (block->gap)
        scatter(out, block, columns, request->scores);
    return poison;
}

static void add_gradient(const fg_pass *pass, const fg_scratch *scratch, const source *from, bool narrow,
                         double *gradient)
{
    const fg_problem *problem = pass->problem;
    int64_t width = fg_width(problem), columns = problem->X.columns;
    if (fg_uses_gemm(problem)) {
        fg_gemm(problem->outputs, columns, from->block.count, 1, (fg_operand){scratch->z, pass->stride, false},
                (fg_operand){scratch->staged, columns, false}, (fg_operand){gradient, width, false});
        return;
    }
    for (int64_t c = 0; c < problem->outputs; c++) {
        void *sums = narrow ? (void *)(scratch->narrow_sums + c * width) : gradient + c * width;
        from->products->accumulate(from->X, &from->block, scratch->z + c * pass->stride, sums);
    }
}

static double *gradient_of(const job *work, int64_t chunk)
{
    const fg_pass *pass = work->pass;
    return chunk ? pass->partials + (chunk - 1) * pass->partial_stride + 8 : work->request->gradient;
}

static void run_slice(void *context, int64_t chunk, int worker)
{
    const job *work = context;
    const fg_pass *pass = work->pass;
    const fg_request *request = work->request;
    const fg_problem *problem = pass->problem;
    const fg_scratch *scratch = &pass->scratch[worker];
    int64_t slice = fg_round_up(fg_ceil_div(work->rows, work->chunks * work->rounds), 8), size = fg_size(problem);
    int64_t first = (chunk * work->rounds + work->round) * slice, end = fg_min(first + slice, work->rows);
    double *gradient = request->gradient ? gradient_of(work, chunk) : NULL, value = 0;
    if (gradient && work->round == 0)
        memset(gradient, 0, (size_t)size * sizeof(double));
    memset(scratch->slope_sums, 0, (size_t)problem->outputs * sizeof(double));

    /* The first 4·gap rows go in strands, and the few left over in order. */
    int64_t gap = pass->stranded && !request->picks ? (end - first) / 4 : 0;
    bool overlaps = problem->X.layout == FG_BY_ROWS && !pass->staged && !request->picks;
    void *owed = NULL; /* where the last block's slopes have yet to be added */
    for (int64_t done = 0, drained = 0; first + done < end;) {
        int64_t left = (done < 4 * gap ? 4 * gap : end - first) - done;
        fg_block block = {first + done, fg_min(pass->block_rows, left), request->picks, 0};
        if (done < 4 * gap)
            block = (fg_block){first + done / 4, block.count / 4 * 4, NULL, gap};
        done += block.count;
        source from;
        open_block(&from, pass, scratch, &block, work->narrow);
        take_margins(pass, scratch, &from, &block, request->w, work->narrow, 1, owed);
        value += request->scores ? write_scores(pass, scratch, &block, request)
                                 : take_slopes(pass, scratch, &block, request->curvature, request->want_value);
        if (!gradient)
            continue;
        owed = work->narrow ? (void *)scratch->narrow_sums : gradient;
        if (!overlaps || block.count % 4 || left < 2 * pass->block_rows) {
            add_gradient(pass, scratch, &from, work->narrow, gradient);
            owed = NULL;
        }
        if (work->narrow && (done - drained >= NARROW_ROWS || first + done == end)) {
            fg_vectors()->drain(gradient, scratch->narrow_sums, size);
            drained = done;
        }
    }
    for (int64_t c = 0; gradient && problem->intercept && c < problem->outputs; c++)
        gradient[(c + 1) * fg_width(problem) - 1] += scratch->slope_sums[c];
    double *total = pass->partials + chunk * pass->partial_stride;
    *total = work->round ? *total + value : value;
}

enum { REDUCE_SPAN = 4096 };

static void reduce_span(void *context, int64_t span, int worker)
{
    (void)worker;
    const job *work = context;
    int64_t first = span * REDUCE_SPAN, count = fg_min(REDUCE_SPAN, fg_size(work->pass->problem) - first);
    for (int64_t chunk = 1; chunk < work->chunks; chunk++)
        fg_vectors()->add(work->request->gradient + first, 1, gradient_of(work, chunk) + first, count);
}

static fg_status run_in(const fg_pass *pass, const fg_request *request, bool narrow, double *value)
{
    int64_t rows = request->picks ? request->count : pass->problem->X.rows, size = fg_size(pass->problem);
    job work = {pass, request, narrow, rows, pass->chunks > 1 ? chunks_for(pass, rows, pass->chunks) : 1, 1, 0};
    work.rounds += (int64_t)((double)rows * (double)pass->work_per_row / (double)(work.chunks * TASK_WORK));
    for (int64_t j = 0; narrow && j < size; j++)
        pass->narrow_w[j] = (float)request->w[j];

    fg_status status = FG_OK;
    for (; !status && work.round < work.rounds; work.round++)
        status = work.round && fg_interrupted() ? FG_INTERRUPTED
                                                : fg_parallel_for(work.chunks, pass->workers, run_slice, &work);
    if (!status && request->gradient && work.chunks > 1)
        status = fg_parallel_for(fg_ceil_div(size, REDUCE_SPAN), pass->workers, reduce_span, &work);
    *value = 0;
    for (int64_t chunk = 0; !status && chunk < work.chunks; chunk++)
        *value += pass->partials[chunk * pass->partial_stride];
    return status;
}

fg_status fg_run_pass(const fg_pass *pass, const fg_request *request, double *value)
{
    if (pass->narrow_w) {
        /* float32 products that overflow, or come close to vanishing, are taken again in float64. */
        fg_status status = run_in(pass, request, true, value);
        double size = request->gradient ? fg_vectors()->sum_abs(request->gradient, fg_size(pass->problem)) : 1;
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
    source from;
    open_block(&from, pass, pass->scratch, block, false);
    take_margins(pass, pass->scratch, &from, block, w, false, scale, NULL);
    memset(pass->scratch->slope_sums, 0, (size_t)pass->problem->outputs * sizeof(double));
    return isfinite(take_slopes(pass, pass->scratch, block, NULL, false)) ? pass->scratch->z : NULL;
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
