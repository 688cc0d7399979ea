/* A counting sort brings each group's rows together, and each group is then ranked like any sample. */
#include "drivers/ranks/groups.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "base/slices.h"
#include "drivers/ranks/ranking.h"
#include "kernels/ranks/keys.h"

enum { BLOCK = 512, TASK_ROWS = 1 << 13, LARGE_GROUP = 1 << 17, TINY_GROUP = 24 };

typedef struct {
    const fg_sample *sample;
    const fg_groups *groups;
    size_t size;
    int64_t stride;
    int64_t *next;   /* chunks × stride */
    int64_t *starts; /* per group, and one more */
    int64_t *firsts; /* the first group of each task, and one more */
    char *keys;
    uint8_t *labels;
    double *weights;
    uint64_t **rooms;
    atomic_uint saw;
} job;

/* A code out of range, which only another thread's write can cause, counts as group 0. */
FG_INLINE uint64_t group_of(const fg_groups *groups, int64_t row)
{
    uint64_t group = FG_READ_ONCE(uint64_t, groups->codes + row) - (uint64_t)groups->lowest;
    return group < (uint64_t)groups->count ? group : 0;
}

static void count_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_groups groups = *work->groups;
    int64_t *sizes = work->next + slice.chunk * work->stride, end = slice.end;
    for (int64_t row = slice.first; row < end; row++)
        sizes[group_of(&groups, row)]++;
}

static void move_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    job *work = context;
    const fg_sample sample = *work->sample;
    const fg_groups groups = *work->groups;
    const fg_key_kernels *kernels = fg_keys(sample.scores.type);
    int64_t *next = work->next + slice.chunk * work->stride, end = slice.end, places[BLOCK];
    union {
        uint64_t wide[BLOCK];
        uint32_t narrow[BLOCK];
    } keys;
    uint8_t labels[BLOCK], *all_labels = work->labels;
    unsigned saw = 0;
    for (int64_t first = slice.first; first < end; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= kernels->encode(&sample.scores, first, count, &keys) | kernels->label(&sample, first, count, labels);
        for (int64_t i = 0; i < count; i++)
            places[i] = fg_min(next[group_of(&groups, first + i)]++, sample.count - 1);
        for (int64_t i = 0; i < count; i++) {
            if (i + 16 < count) {
                __builtin_prefetch(work->keys + places[i + 16] * (int64_t)work->size, 1);
                __builtin_prefetch(all_labels + places[i + 16], 1);
            }
            fg_put_key(work->keys, work->size, places[i], fg_get_key(&keys, work->size, i));
            all_labels[places[i]] = labels[i];
        }
        for (int64_t i = 0; sample.weights && i < count; i++)
            work->weights[places[i]] = sample.weights[first + i];
    }
    work->saw |= saw;
}

static fg_sample group_sample(const job *work, int64_t group)
{
    int64_t first = work->starts[group], size = (int64_t)work->size;
    return (fg_sample){work->starts[group + 1] - first,
                       {work->keys + first * size, size, fg_key_type(work->sample->scores.type)},
                       {(char *)work->labels + first, 1, FG_UINT8},
                       true,
                       1,
                       work->weights ? work->weights + first : NULL,
                       .pairs_only = true,
                       .merges = FG_MERGE_NEGATIVES | FG_MERGE_POSITIVES};
}

static void report(const fg_groups *groups, int64_t group, const fg_pairs *pairs)
{
    groups->auc[group] = fg_auc(pairs, groups->ties);
    groups->positives[group] = pairs->positives.high;
    groups->negatives[group] = pairs->negatives.high;
}

static void rank_some(void *context, int64_t task, int worker)
{
    const job *work = context;
    const fg_key_kernels *kernels = fg_keys(work->sample->scores.type);
    for (int64_t group = work->firsts[task]; group < work->firsts[task + 1]; group++) {
        fg_sample sample = group_sample(work, group);
        fg_ranking ranking;
        if (sample.count > LARGE_GROUP)
            continue;
        if (sample.count <= TINY_GROUP && !sample.weights)
            kernels->compare_all(sample.scores.values, work->labels + work->starts[group], sample.count,
                                 &ranking.pairs);
        else
            fg_rank_within(&ranking, &sample, work->rooms[worker]);
        report(work->groups, group, &ranking.pairs);
    }
}

static fg_status rank_all(job *work, fg_arena *arena)
{
    int64_t groups = work->groups->count, tasks = 0, largest = 0;
    for (int64_t group = 0, load = TASK_ROWS; group < groups; group++) {
        int64_t size = work->starts[group + 1] - work->starts[group];
        if (load >= TASK_ROWS) {
            work->firsts[tasks++] = group;
            load = 0;
        }
        load += size + 1;
        largest = size > LARGE_GROUP ? largest : fg_max(largest, size);
    }
    work->firsts[tasks] = groups;
    int workers = fg_workers(tasks);
    work->rooms = fg_take(arena, workers, sizeof(uint64_t *));
    for (int worker = 0; !arena->failed && worker < workers; worker++)
        work->rooms[worker] = fg_take(arena, largest * fg_room_per_row(work->weights), sizeof(uint64_t));
    fg_status status = arena->failed ? FG_NO_MEMORY : fg_parallel_for(tasks, workers, rank_some, work);

    for (int64_t group = 0; !status && group < groups; group++)
        if (work->starts[group + 1] - work->starts[group] > LARGE_GROUP) {
            fg_sample sample = group_sample(work, group);
            fg_ranking ranking;
            status = fg_rank(&ranking, &sample);
            report(work->groups, group, &ranking.pairs);
            fg_release(&ranking.arena);
        }
    return status;
}

fg_status fg_rank_groups(const fg_sample *sample, const fg_groups *groups)
{
    int64_t rows = sample->count;
    job work = {sample, groups, fg_key_size(sample->scores.type), .stride = fg_round_up(groups->count, 8)};
    /* The sort is stable, so the number of chunks changes nothing. Each has its own counters. */
    int workers = fg_workers(fg_min(rows >> 14, 2 * rows / groups->count));
    fg_slicing plan = {rows, workers, .rounds = 1 + (rows / workers >> 22)};
    fg_arena arena = {0};
    work.next = fg_take_zeros(&arena, workers * work.stride, sizeof(int64_t));
    work.starts = fg_take(&arena, groups->count + 1, sizeof(int64_t));
    work.firsts = fg_take(&arena, (rows + groups->count) / TASK_ROWS + 2, sizeof(int64_t));
    work.keys = fg_take(&arena, rows, work.size);
    work.labels = fg_take(&arena, rows, 1);
    work.weights = sample->weights ? fg_take(&arena, rows, sizeof(double)) : NULL;

    fg_status status = arena.failed ? FG_NO_MEMORY : fg_each_slice(&plan, workers, count_slice, &work);
    if (!status) {
        fg_counts_to_places(work.next, workers, work.stride, groups->count, work.starts);
        status = fg_each_slice(&plan, workers, move_slice, &work);
    }
    if (!status)
        status = fg_saw_trouble(work.saw) ? FG_BAD_INPUT : rank_all(&work, &arena);
    fg_release(&arena);
    return status;
}
