#include "drivers/linear/gram.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/slices.h"
#include "kernels/linear/tiles.h"
#include "kernels/linear/vectors.h"

enum { BLOCK = 96, LONG_BLOCK = 192 }; /* rows; the latter where G is beyond the cache */
enum { COLLECTED = 32, TASK_FLOPS = 1 << 29, CHUNK_FLOPS = 1 << 18, MAX_CHUNKS = 32 };

typedef struct {
    double *staged, *slivers, *values;
    int64_t *positions;
} scratch;

/* Each chunk of rows has its own copy of G. Where copies are fewer than threads, tasks share one by bands. */
typedef struct {
    fg_gram_request request;
    int64_t size, stride, area, block;
    fg_slicing plan;
    double *partials, *G;
    int64_t G_stride;
    scratch *scratch;
} job;

typedef struct {
    fg_block block;
    int64_t picks[LONG_BLOCK + FG_LOOKAHEAD];
    double roots[LONG_BLOCK];
} selection;

/* Takes the next block's rows from [first, end), and returns where it stopped. */
static int64_t select_rows(const job *work, int64_t first, int64_t end, selection *chosen)
{
    const fg_lottery *draw = &work->request.draw;
    if (!draw->weights && !draw->pair[0] && draw->threshold == 0) {
        chosen->block = (fg_block){first, fg_min(work->block, end - first), NULL, 0};
        return first + chosen->block.count;
    }
    int64_t count = fg_draw()->rows(draw, &first, end, work->block, chosen->picks, chosen->roots);
    for (int64_t i = 0; i < FG_LOOKAHEAD; i++)
        chosen->picks[count + i] = fg_min(first + i, end - 1);
    chosen->block = (fg_block){0, count, chosen->picks, 0};
    return first;
}

/* Writes the optional last values of row i, and returns how many. */
static int64_t append(const fg_gram_request *request, int64_t row, double factor, double *out)
{
    if (request->ones)
        out[0] = factor;
    if (request->extra)
        out[request->ones] = factor * (request->extra[row] - request->extra_shift);
    return request->ones + (request->extra != NULL);
}

/* A scalar product costs about what twenty cost in a dense tile. */
static bool cheaper_as_lists(int64_t nonzeros, int64_t size) { return (nonzeros + 3) * 9 < size * 2; }

static void add_sparse_rows(const job *work, const selection *chosen, const scratch *room, const fg_triangle *G)
{
    const fg_gram_request *request = &work->request;
    for (int64_t i = 0; i < chosen->block.count; i++) {
        int64_t row = fg_row(&chosen->block, i);
        int64_t count =
            fg_stage(request->X.single)->list(&request->X, row, &request->view, room->positions, room->values);
        for (int64_t added = append(request, row, 1, room->values + count), j = 0; j < added; j++)
            room->positions[count++] = request->view.count + j;
        double root = chosen->block.picks ? chosen->roots[i] : 1;
        fg_outer()->sparse(room->positions, room->values, count, root * root, G);
    }
}

static void add_block(const job *work, const selection *chosen, const scratch *room, const fg_triangle *G)
{
    const fg_gram_request *request = &work->request;
    const fg_matrix *X = &request->X;
    const fg_outer_kernels *outer = fg_outer();
    const double *roots = chosen->block.picks ? chosen->roots : NULL;
    int64_t count = chosen->block.count, nonzeros = 0;
    fg_stage(X->single)->copy(X, &chosen->block, &request->view, roots, room->staged, work->stride);
    for (int64_t i = 0; i < count; i++)
        append(request, fg_row(&chosen->block, i), roots ? roots[i] : 1,
               room->staged + i * work->stride + request->view.count);

    /* One-hot columns in dense storage are common, and two rows tell whether the block is mostly zeros. */
    for (int64_t i = 0; i < 2; i++)
        nonzeros +=
            outer->compress(room->staged + i * (count - 1) * work->stride, work->size, room->positions, room->values);
    if (!cheaper_as_lists(nonzeros / 2, work->size)) {
        fg_slivers A = {room->staged, count, work->stride, FG_OUTER_PAD}; /* short rows stay in cache as they are */
        if (request->narrow || work->size > 64)
            A = fg_tiles(request->narrow)->pack(room->staged, count, work->size, work->stride, room->slivers);
        fg_triangle padded = *G;
        padded.size = fg_round_up(G->size, 4); /* AVX2's masked stores are slow */
        fg_tiles(request->narrow)->add(&A, 1, &padded);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        nonzeros = outer->compress(room->staged + i * work->stride, work->size, room->positions, room->values);
        outer->sparse(room->positions, room->values, nonzeros, 1, G);
    }
}

static bool listed(const fg_gram_request *request)
{
    const fg_matrix *X = &request->X;
    return X->layout == FG_SPARSE &&
           cheaper_as_lists(fg_row_length(X) * request->view.count / X->columns, fg_gram_size(request));
}

static void run_slice(void *context, fg_slice slice, int worker)
{
    const job *work = context;
    int64_t first = slice.first, end = slice.end;
    fg_triangle G = {work->partials + slice.chunk * work->area,
                     work->size,
                     work->stride,
                     slice.band,
                     work->plan.bands,
                     work->request.known};
    if (slice.round == 0)
        fg_outer()->clear(&G);
    for (selection chosen; first < end;) {
        first = select_rows(work, first, end, &chosen);
        if (listed(&work->request))
            add_sparse_rows(work, &chosen, &work->scratch[worker], &G);
        else if (chosen.block.count)
            add_block(work, &chosen, &work->scratch[worker], &G);
    }
}

double fg_gram_flops(const fg_gram_request *request)
{
    const fg_matrix *X = &request->X;
    const fg_lottery *draw = &request->draw;
    double rows = (double)X->rows, size = (double)fg_gram_size(request), length = (double)fg_row_length(X), kept = rows;
    if (draw->threshold > 0) {
        double mass = request->mass   ? request->mass
                      : draw->weights ? fg_vectors()->sum_abs(draw->weights, X->rows)
                                      : rows;
        kept = fmin(rows, mass / draw->threshold);
    }
    return 8 * rows + kept * (12 + (listed(request) ? 20 * length * (length + 6) : size * (size + 30)));
}

static void plan(job *work)
{
    const fg_matrix *X = &work->request.X;
    double rows = (double)X->rows, length = (double)fg_row_length(X), flops = fg_gram_flops(&work->request);
    /* Copies of G may take 1/16 of X's room or 2 MB, and clearing and adding them 1/8 of the time. */
    double copies = fmin(fmax(rows * length / 16, 1 << 18), flops / 200) / (double)work->area;
    int64_t chunks = fg_chunks(fmin(fmin(copies, flops / CHUNK_FLOPS), MAX_CHUNKS));
    /* Each band stages the rows again, so there are no more of them than threads. They cannot change a sum. */
    int64_t bands = flops > 4 * CHUNK_FLOPS ? fg_workers(chunks * (work->size / 48)) / chunks : 1;
    int64_t rounds =
        fg_min(1 + (int64_t)(flops / (double)chunks / TASK_FLOPS), fg_ceil_div(X->rows, chunks * work->block));
    work->plan = (fg_slicing){X->rows, chunks, rounds, fg_max(bands, 1), false};
}

static int64_t *positions_of(const fg_gram_request *request, fg_arena *arena)
{
    int64_t *positions = fg_take(arena, request->X.columns, sizeof(int64_t));
    for (int64_t j = 0; positions && j < request->X.columns; j++)
        positions[j] = -1;
    for (int64_t j = 0; positions && j < request->view.count; j++)
        positions[request->view.columns[j]] = j;
    return positions;
}

/* Adds up the chunks' copies of some rows of the upper triangle, and writes them and their mirror image. */
static void collect(void *context, int64_t number, int worker)
{
    (void)worker;
    const job *work = context;
    int64_t size = work->size, top = number * COLLECTED, end = fg_min(top + COLLECTED, size);
    for (int64_t i = top; i < end; i++) {
        double *row = work->partials + i * work->stride + i;
        for (int64_t chunk = 1; chunk < work->plan.chunks; chunk++)
            fg_vectors()->add(row, 1, row + chunk * work->area, size - i);
        memcpy(work->G + i * work->G_stride + i, row, (size_t)(size - i) * sizeof(double));
    }
    for (int64_t j = top; j < size; j++)
        for (int64_t i = top; i < fg_min(end, j); i++)
            work->G[j * work->G_stride + i] = work->partials[i * work->stride + j];
}

fg_status fg_gram(const fg_gram_request *request, double *G, int64_t stride)
{
    job work = {.request = *request, .size = fg_gram_size(request), .G = G, .G_stride = stride};
    /* An odd number of cache lines per row spreads a column over all of the cache's sets. */
    work.stride = fg_round_up(work.size, FG_OUTER_PAD) | FG_OUTER_PAD;
    work.area = fg_round_up(work.size, FG_OUTER_PAD) * work.stride;
    work.block = work.size > 1024 ? LONG_BLOCK : BLOCK;
    plan(&work);
    int workers = fg_workers(work.plan.chunks * work.plan.bands);

    fg_arena arena = {0};
    if (request->X.layout == FG_SPARSE && request->view.columns)
        work.request.view.positions = positions_of(request, &arena);
    work.partials = fg_take(&arena, work.plan.chunks * work.area, sizeof(double));
    work.scratch = fg_take(&arena, workers, sizeof(scratch));
    int64_t staged = listed(request) ? 0 : fg_min(work.block, request->X.rows);
    for (int worker = 0; !arena.failed && worker < workers; worker++)
        work.scratch[worker] =
            (scratch){fg_take_zeros(&arena, staged * work.stride, sizeof(double)),
                      fg_take(&arena, fg_slivers_size(staged, work.size), sizeof(double)),
                      fg_take(&arena, work.size, sizeof(double)), fg_take(&arena, work.size, sizeof(int64_t))};

    fg_status status = arena.failed ? FG_NO_MEMORY : fg_each_slice(&work.plan, workers, run_slice, &work);
    if (!status)
        status = fg_parallel_for(fg_ceil_div(work.size, COLLECTED), fg_workers(work.plan.chunks * work.area >> 15),
                                 collect, &work);
    fg_release(&arena);
    return status;
}
