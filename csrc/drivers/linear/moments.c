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

static void add_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    double *sums = work->sums + slice.chunk * work->stride;
    fg_stage(work->X->single)->moments(work->X, slice.first, slice.end, work->weights, sums, sums + work->X->columns);
}

fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second)
{
    int64_t columns = X->columns, values = X->rows * fg_row_length(X);
    fg_slicing plan = {X->rows, fg_chunks(fmin((double)(values >> 15), sqrt((double)(values / columns / 2)))),
                       .rounds = 1};
    plan.rounds += values / plan.chunks >> 24;
    fg_arena arena = {0};
    job work = {X, weights, .stride = fg_round_up(2 * columns, 8)};
    work.sums = fg_take_zeros(&arena, plan.chunks * work.stride, sizeof(double));
    fg_status status = work.sums ? fg_each_slice(&plan, fg_workers(plan.chunks), add_slice, &work) : FG_NO_MEMORY;
    for (int64_t chunk = 1; !status && chunk < plan.chunks; chunk++)
        fg_vectors()->add(work.sums, 1, work.sums + chunk * work.stride, 2 * columns);
    if (!status) {
        memcpy(first, work.sums, (size_t)columns * sizeof(double));
        memcpy(second, work.sums + columns, (size_t)columns * sizeof(double));
    }
    fg_release(&arena);
    return status;
}
