#include "drivers/linear/coordinates.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/slices.h"
#include "kernels/linear/vectors.h"

typedef struct {
    const fg_matrix *X;
    fg_pattern from, to; /* each entry's place in v, and in the sums */
    const double *v;
    double *out, *partials; /* the sums of the first chunk, and of the others */
} job;

FG_INLINE void add_entries(job work, bool single, bool wide, fg_slice slice, double *sums)
{
    const void *values = work.X->values;
    for (int64_t e = slice.first; e < slice.end; e++) {
        double x = single ? ((const float *)values)[e] : ((const double *)values)[e];
        sums[fg_index(&work.to, wide, e)] += x * work.v[fg_index(&work.from, wide, e)];
    }
}

static void add_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    double *sums = slice.chunk ? work->partials + (slice.chunk - 1) * work->to.width : work->out;
    if (!slice.round)
        memset(sums, 0, (size_t)work->to.width * sizeof(double));
    if (work->to.wide)
        add_entries(*work, work->X->single, true, slice, sums);
    else
        add_entries(*work, work->X->single, false, slice, sums);
}

fg_status fg_multiply_coordinates(const fg_matrix *X, bool transposed, const double *v, double *out)
{
    fg_pattern columns = X->pattern, rows = {X->pattern.indptr, .wide = X->pattern.wide, .width = X->rows};
    job work = {X, transposed ? rows : columns, transposed ? columns : rows, v, out, NULL};
    int64_t stored = X->pattern.stored, length = work.to.width;
    fg_slicing plan = {stored, fg_chunks(fmin((double)(stored >> 14), sqrt((double)(stored / length)))), .rounds = 1};
    plan.rounds += stored / plan.chunks >> 22;
    fg_arena arena = {0};
    work.partials = fg_take(&arena, (plan.chunks - 1) * length, sizeof(double));
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_each_slice(&plan, fg_workers(plan.chunks), add_slice, &work);
    for (int64_t chunk = 1; !status && chunk < plan.chunks; chunk++)
        fg_vectors()->add(out, 1, work.partials + (chunk - 1) * length, length);
    fg_release(&arena);
    return status;
}
