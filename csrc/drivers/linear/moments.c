#include "drivers/linear/moments.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/slices.h"
#include "kernels/linear/stage.h"
#include "kernels/linear/vectors.h"

typedef struct {
    const fg_matrix *X;
    const double *weights;
    double *sums; /* per chunk, the first moments and then the second */
    int64_t stride;
} job;

static void add_rows(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    double *sums = work->sums + slice.chunk * work->stride;
    fg_stage(work->X->single)->moments(work->X, slice.first, slice.end, work->weights, sums, sums + work->X->columns);
}

static void add_columns(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    fg_matrix part = *work->X;
    part.values = (const char *)part.values + slice.first * part.stride * (part.single ? 4 : 8);
    part.shift = part.shift ? part.shift + slice.first : NULL;
    part.columns = slice.end - slice.first;
    double *sums = work->sums + slice.first;
    fg_stage(part.single)->moments(&part, 0, part.rows, work->weights, sums, sums + work->X->columns);
}

fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second)
{
    int64_t columns = X->columns, values = X->rows * fg_row_length(X);
    /* Whole columns are read faster than strips of them. */
    bool by_columns = X->layout == FG_BY_COLUMNS && columns >= 128 && X->rows <= 1 << 16;
    int64_t chunks = fg_chunks(
        fmin((double)(values >> 15), by_columns ? (double)(columns / 8) : sqrt((double)(values / columns / 2))));
    fg_slicing plan = {by_columns ? columns : X->rows, chunks, .rounds = 1 + (values / chunks >> 24)};
    int64_t copies = by_columns ? 1 : chunks;
    fg_arena arena = {0};
    job work = {X, weights, .stride = fg_round_up(2 * columns, 8)};
    work.sums = fg_take_zeros(&arena, copies * work.stride, sizeof(double));
    fg_status status =
        work.sums ? fg_each_slice(&plan, fg_workers(chunks), by_columns ? add_columns : add_rows, &work) : FG_NO_MEMORY;
    for (int64_t chunk = 1; !status && chunk < copies; chunk++)
        fg_vectors()->add(work.sums, 1, work.sums + chunk * work.stride, 2 * columns);
    if (!status) {
        memcpy(first, work.sums, (size_t)columns * sizeof(double));
        memcpy(second, work.sums + columns, (size_t)columns * sizeof(double));
    }
    fg_release(&arena);
    return status;
}

static void add_lengths(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    for (int64_t first = slice.first; first < slice.end; first += FG_MAX_BLOCK)
        fg_stage(work->X->single)
            ->lengths(work->X, first, fg_min(first + FG_MAX_BLOCK, slice.end), work->weights, work->sums);
}

fg_status fg_lengths(const fg_matrix *X, const double *scales, double *sums)
{
    int64_t values = X->rows * fg_row_length(X),
            chunks = fg_chunks(fmin((double)(values >> 15), (double)(X->rows >> 8)));
    fg_slicing plan = {X->rows, chunks, .rounds = 1 + (values / chunks >> 24)};
    return fg_each_slice(&plan, fg_workers(chunks), add_lengths, &(job){X, scales, sums, 0});
}
