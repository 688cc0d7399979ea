#include "base/slices.h"

#include "base/interrupt.h"
#include "base/pool.h"

int64_t fg_chunks(double limit)
{
    int64_t chunks = 1;
    while (chunks < 64 && (double)(2 * chunks) <= limit)
        chunks *= 2;
    return chunks;
}

typedef struct {
    const fg_slicing *plan;
    int64_t bands, round;
    fg_slice_task *task;
    void *context;
} job;

static int64_t start_of(const fg_slicing *plan, int64_t slice)
{
    int64_t slices = plan->chunks * plan->rounds;
    if (slice == 0 || slice == slices)
        return slice ? plan->count : 0;
    int64_t start = plan->count / slices * slice + plan->count % slices * slice / slices;
    return start & (plan->count >= 64 * slices ? -8 : -1);
}

static void run(void *context, int64_t index, int worker)
{
    const job *work = context;
    const fg_slicing *plan = work->plan;
    int64_t chunk = plan->backwards ? plan->chunks - 1 - index / work->bands : index / work->bands;
    int64_t slice = chunk * plan->rounds + work->round;
    work->task(work->context,
               (fg_slice){chunk, work->round, index % work->bands, start_of(plan, slice), start_of(plan, slice + 1)},
               worker);
}

fg_status fg_each_slice(const fg_slicing *plan, int workers, fg_slice_task *task, void *context)
{
    fg_status status = FG_OK;
    for (job work = {plan, fg_max(plan->bands, 1), 0, task, context}; !status && work.round < plan->rounds;
         work.round++)
        status = work.round && fg_interrupted() ? FG_INTERRUPTED
                                                : fg_parallel_for(plan->chunks * work.bands, workers, run, &work);
    return status;
}

void fg_counts_to_places(int64_t *counts, int64_t chunks, int64_t stride, int64_t keys, int64_t *starts)
{
    int64_t place = starts[0] = 0;
    for (int64_t key = 0; key < keys; starts[++key] = place)
        for (int64_t *count = counts + key, chunk = 0; chunk < chunks; chunk++, count += stride) {
            place += *count;
            *count = place - *count;
        }
}
