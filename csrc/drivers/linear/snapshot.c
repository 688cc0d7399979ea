/* The model that an online learner's state stands for. */
#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/slices.h"
#include "drivers/linear/online.h"
#include "kernels/linear/fields.h"

enum { SOME = 264 }; /* columns at a time: an odd number of cache lines */

typedef struct {
    const fg_problem *shape;
    const fg_learner_state *state;
    const int64_t *columns;
    double *w, *rooms; /* one per worker */
} job;

static void write_slice(void *context, fg_slice slice, int worker)
{
    const job *work = context;
    const fg_learner_state *state = work->state;
    int64_t outputs = work->shape->outputs, width = work->shape->X.columns + 1;
    double x[SOME];
    for (int64_t first = slice.first; first < slice.end; first += SOME) {
        fg_example row = {x, state->columns + first, fg_min(SOME, slice.end - first), .stride = state->stride};
        if (!state->centred) {
            fg_home at = fg_records(state, outputs);
            at.values += work->columns ? 0 : first * at.across;
            row.fields = work->rooms + worker * at.fields * SOME;
            row.stride = fg_round_up(row.count, 8);
            at.fields -= outputs; /* the last of the outputs' fields plays no part */
            fg_fields()->fetch(&at, work->columns ? work->columns + first : NULL, &row);
        }
        for (int64_t c = 0; c < outputs; c++) {
            double shift = fg_learner()->coefficients(work->shape, state, &row, c);
            if (state->centred)
                work->w[(c + 1) * width - 1] += shift;
            memcpy(work->w + c * width + first, x, (size_t)row.count * sizeof(double));
        }
    }
}

fg_status fg_learned_model(const fg_problem *shape, const fg_learner_state *state, const int64_t *columns, double *w)
{
    int64_t count = shape->X.columns, fields = fg_learner_fields(shape->outputs);
    /* Only centred columns add to the intercepts, so the others can be shared out. */
    int64_t chunks = state->centred ? 1 : fg_chunks((double)(count * fields >> 16));
    int workers = fg_workers(chunks);
    fg_arena arena = {0};
    job work = {shape, state, columns, w, fg_take(&arena, workers * fields * SOME, sizeof(double))};
    for (int64_t c = 0; c < shape->outputs; c++)
        w[c * (count + 1) + count] = fg_learner()->intercept(state->totals, c);
    fg_status status = arena.failed
                           ? FG_NO_MEMORY
                           : fg_each_slice(&(fg_slicing){count, chunks, .rounds = 1}, workers, write_slice, &work);
    fg_release(&arena);
    return status;
}
