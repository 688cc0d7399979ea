#include "drivers/ranks/rare.h"

#include "base/pool.h"
#include "base/random.h"
#include "base/slices.h"
#include "base/sort.h"
#include "drivers/ranks/scale.h"
#include "kernels/ranks/counts.h"
#include "kernels/ranks/lookup.h"

/* A class is rare with at most one row in RARITY, and few enough for its tables to stay near the cache. */
enum { RARITY = 32, MOST = 1 << 17, PROBES = 256 };

typedef struct {
    const fg_sample *sample;
    uint8_t label;
    fg_picked picked;
    fg_index_of_keys index;
    uint32_t *counts; /* per worker, `stride` apart */
    int64_t stride;
    atomic_uint saw;
} job;

static void pick_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    job *work = context;
    work->saw |=
        fg_lookup(work->sample->scores.type)->pick(work->sample, slice.first, slice.end, work->label, &work->picked);
}

static void locate_slice(void *context, fg_slice slice, int worker)
{
    job *work = context;
    const fg_column *scores = &work->sample->scores;
    work->saw |= fg_lookup(scores->type)
                     ->locate(scores, slice.first, slice.end, &work->index, work->counts + worker * work->stride);
}

/* The label that a few random rows show to be rare, or -1. */
static int rare_label(const fg_sample *sample, int64_t capacity)
{
    int64_t positives = 0, most = PROBES * capacity / sample->count, rows[PROBES];
    for (int64_t i = 0; i < PROBES; i++) {
        rows[i] = (int64_t)fg_below(fg_random(5, (uint64_t)i), (uint64_t)sample->count);
        __builtin_prefetch(sample->labels.values + rows[i] * sample->labels.stride);
    }
    for (int64_t i = 0; i < PROBES; i++) {
        uint8_t label;
        fg_keys(sample->scores.type)->label(sample, rows[i], 1, &label);
        positives += label;
        if (positives > most && i + 1 - positives > most)
            return -1;
    }
    return positives <= most;
}

/* Sorts the keys, and leaves each once, with its number of rows in `repeats`. Returns how many there are. */
static int64_t make_distinct(void *keys, int64_t count, size_t size, uint32_t *repeats)
{
    fg_sort(keys, count, size);
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        distinct += !i || fg_get_key(keys, size, i) != fg_get_key(keys, size, i - 1);
        fg_put_key(keys, size, distinct - 1, fg_get_key(keys, size, i));
        repeats[distinct - 1]++;
    }
    for (int64_t i = 0; i < 3; i++)
        fg_put_key(keys, size, distinct + i, UINT64_MAX);
    return distinct;
}

static void build_index(job *work, int64_t distinct, fg_arena *arena)
{
    fg_type type = work->sample->scores.type;
    int64_t cells = 8 * distinct;
    uint64_t *room = fg_take(arena, distinct, sizeof(uint64_t));
    uint32_t *starts = fg_take_zeros(arena, cells + 1, sizeof(uint32_t)), *homes = (uint32_t *)room;
    if (arena->failed)
        return;
    const void *keys = work->picked.keys;
    work->index = (fg_index_of_keys){keys, starts, fg_fit_scale(keys, distinct, fg_key_size(type), cells, room)};
    fg_keys(type)->cells(&work->index.scale, keys, distinct, homes);
    for (int64_t k = 0; k < distinct; k++)
        starts[homes[k] + 1]++;
    for (uint32_t cell = 0, before = 0; cell <= cells; cell++)
        starts[cell] = before += starts[cell];
}

/* A gap between two rare keys that holds any row has a key just below the upper one. */
static void list_rows(const job *work, int workers, int64_t distinct, const uint32_t *repeats, fg_counted *out)
{
    size_t size = fg_key_size(work->sample->scores.type);
    for (int64_t k = 0; k <= distinct; k++) {
        int64_t between = 0, tied = 0;
        for (int worker = 0; worker < workers; worker++) {
            between += work->counts[worker * work->stride + 2 * k];
            tied += work->counts[worker * work->stride + 2 * k + 1];
        }
        uint64_t key = fg_get_key(work->picked.keys, size, k);
        fg_append_counted(out, size, key - 1, !work->label, between);
        fg_append_counted(out, size, key, !work->label, tied - repeats[k]);
        fg_append_counted(out, size, key, work->label, repeats[k]);
    }
}

fg_status fg_merge_around_rare_class(fg_ranking *ranking)
{
    const fg_sample *sample = &ranking->sample;
    int64_t capacity = fg_min(sample->count / RARITY, MOST);
    int label = sample->merges && sample->count <= UINT32_MAX ? rare_label(sample, capacity) : -1;
    if (label < 0 || !(sample->merges & (label ? FG_MERGE_NEGATIVES : FG_MERGE_POSITIVES)))
        return FG_OK;

    size_t size = fg_key_size(sample->scores.type);
    fg_arena arena = {0};
    job work = {sample, (uint8_t)label, .picked = {fg_take(&arena, capacity + 3, size), capacity, 0}};
    fg_slicing plan = {sample->count, fg_max(fg_chunks((double)sample->count / 6000), sample->count >> 21),
                       .rounds = 1};
    int workers = fg_workers(plan.chunks);
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_each_slice(&plan, workers, pick_slice, &work);
    int64_t count = work.picked.count, distinct = 0;
    bool rare = !status && 0 < count && count <= capacity;

    uint32_t *repeats = rare ? fg_take_zeros(&arena, count + 1, sizeof(uint32_t)) : NULL;
    if (repeats) {
        distinct = make_distinct(work.picked.keys, count, size, repeats);
        build_index(&work, distinct, &arena);
        work.stride = fg_round_up(2 * distinct + 2, 16);
        workers = (int)fg_clamp(sample->count / (4 * work.stride), 1, workers); /* so that their counts stay small */
        work.counts = fg_take_zeros(&arena, workers * work.stride, sizeof(uint32_t));
    }
    fg_counted rows = rare ? fg_take_counted(&ranking->arena, 3 * distinct + 3, size) : (fg_counted){0};
    if (rare)
        status =
            arena.failed || ranking->arena.failed ? FG_NO_MEMORY : fg_each_slice(&plan, workers, locate_slice, &work);
    if (!status && fg_saw_trouble(work.saw))
        status = FG_BAD_INPUT;
    if (rare && !status) {
        list_rows(&work, workers, distinct, repeats, &rows);
        ranking->sample = fg_counted_sample(&rows, sample->scores.type);
    }
    fg_release(&arena);
    return status;
}
