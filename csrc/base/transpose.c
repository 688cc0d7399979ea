#include "base/transpose.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "base/pool.h"

typedef struct {
    const fg_pattern *pattern;
    const fg_transposition *arrays;
    int64_t chunks, rounds, round;
    int64_t *next; /* chunks × width: counts, and then places */
    bool moving;
} job;

FG_INLINE void put_index(void *array, bool wide, int64_t at, int64_t value)
{
    if (wide)
        ((int64_t *)array)[at] = value;
    else
        ((int32_t *)array)[at] = (int32_t)value;
}

/* With `size` 0 it only counts. */
FG_INLINE void visit(const job *work, int64_t chunk, bool wide, int64_t size)
{
    const fg_pattern pattern = *work->pattern;
    const fg_transposition to = *work->arrays;
    int64_t *next = work->next + chunk * pattern.width, slice = fg_ceil_div(pattern.lines, work->chunks * work->rounds);
    int64_t first = (chunk * work->rounds + work->round) * slice, end = fg_min(first + slice, pattern.lines);
    for (int64_t line = first; line < end; line++) {
        fg_span entries = fg_line(&pattern, wide, line);
        for (int64_t entry = entries.begin; entry < entries.end; entry++) {
            int64_t place = fg_min(next[fg_index(&pattern, wide, entry)]++, pattern.stored - 1);
            if (size) {
                __builtin_prefetch(to.moved + place * size + 32, 1);
                __builtin_prefetch((char *)to.indices + place * (wide ? 8 : 4) + 32, 1);
                put_index(to.indices, wide, place, line);
                memcpy(to.moved + place * size, to.values + entry * size, (size_t)size);
            }
        }
    }
}

static void run_slice(void *context, int64_t chunk, int worker)
{
    (void)worker;
    const job *work = context;
    bool wide = work->pattern->wide;
    if (!work->moving)
        visit(work, chunk, wide, 0);
    else if (work->arrays->size == 8)
        visit(work, chunk, wide, 8);
    else if (work->arrays->size == 4)
        visit(work, chunk, wide, 4);
    else
        visit(work, chunk, wide, work->arrays->size);
}

static fg_status each_slice(job *work)
{
    fg_status status = FG_OK;
    for (work->round = 0; !status && work->round < work->rounds; work->round++)
        status = fg_interrupted() ? FG_INTERRUPTED : fg_parallel_for(work->chunks, (int)work->chunks, run_slice, work);
    return status;
}

fg_status fg_transpose(const fg_pattern *pattern, const fg_transposition *arrays)
{
    /* The counting sort is stable, so the number of chunks changes nothing. */
    job work = {pattern, arrays, fg_workers(fg_min(pattern->stored >> 15, pattern->stored / pattern->width)),
                .moving = false};
    work.rounds = 1 + (pattern->stored / work.chunks >> 22);
    fg_arena arena = {0};
    work.next = fg_take_zeros(&arena, work.chunks * pattern->width, sizeof(int64_t));
    fg_status status = work.next ? each_slice(&work) : FG_NO_MEMORY;
    for (int64_t index = 0, place = 0; !status && index <= pattern->width; index++) {
        put_index(arrays->indptr, pattern->wide, index, place);
        for (int64_t chunk = 0; index < pattern->width && chunk < work.chunks; chunk++) {
            int64_t count = work.next[chunk * pattern->width + index];
            work.next[chunk * pattern->width + index] = place;
            place += count;
        }
    }
    work.moving = true;
    status = status ? status : each_slice(&work);
    fg_release(&arena);
    return status;
}
