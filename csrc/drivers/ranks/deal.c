/* A look at some random rows picks one of four ways: counting, when few scores are distinct; cutting the rows as they
 * stand, when they are in order; merging them around a rare class; and otherwise a parallel counting sort by range.
 * The first three check their premise as they go, and give way to the last. */
#include "drivers/ranks/deal.h"

#include <stdatomic.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/slices.h"
#include "base/sort.h"
#include "drivers/ranks/rare.h"
#include "drivers/ranks/scale.h"
#include "kernels/ranks/counts.h"
#include "kernels/ranks/keys.h"
#include "kernels/ranks/walks.h"

enum { BUCKET_ROWS = 2048, MAX_BUCKETS = 1024, MAX_PROBES = 8192, TASK_ROWS = 1 << 22, SPARE_BUCKETS = 256 };
enum { SLOT_BITS = 13, FEW = 1 << (SLOT_BITS - 2) };

typedef struct {
    fg_ranking *ranking;
    const fg_sample *sample;
    const fg_key_kernels *keys;
    size_t size;
    int64_t chunks, buckets;
    int workers;
    atomic_uint saw;
    atomic_bool given_up;
    fg_bucket all;
    fg_map *map;
    int64_t *next, *limit; /* chunks × buckets */
    fg_counter *counters;
} job;

static int64_t chunk_start(const job *work, int64_t chunk)
{
    return (int64_t)((__int128_t)work->sample->count * chunk / work->chunks);
}

static fg_status run(job *work, fg_task task)
{
    if (work->ranking->arena.failed)
        return FG_NO_MEMORY;
    fg_status status = fg_parallel_for(work->chunks, work->workers, task, work);
    return status ? status : fg_saw_trouble(work->saw) ? FG_BAD_INPUT : FG_OK;
}

static uint64_t key_at(const job *work, int64_t row)
{
    uint64_t wide;
    uint32_t narrow;
    work->keys->encode(&work->sample->scores, row, 1, work->size == 8 ? (void *)&wide : &narrow);
    return work->size == 8 ? wide : narrow;
}

static void tabulate_chunk(void *context, int64_t chunk, int worker)
{
    job *work = context;
    fg_counter *counter = &work->counters[worker];
    if (!work->given_up)
        work->saw |= fg_counts(work->sample->scores.type)
                         ->tabulate(work->sample, chunk_start(work, chunk), chunk_start(work, chunk + 1), counter);
    if (counter->room < 0)
        work->given_up = true;
}

static fg_status count_scores(job *work)
{
    fg_arena *arena = &work->ranking->arena;
    work->counters = fg_take(arena, work->workers, sizeof(fg_counter));
    for (int worker = 0; work->counters && worker < work->workers; worker++)
        work->counters[worker] = (fg_counter){fg_take_zeros(arena, 1 << SLOT_BITS, sizeof(fg_slot)), SLOT_BITS, FEW, 0};
    fg_status status = run(work, tabulate_chunk);
    if (status || work->given_up)
        return status;
    fg_counted rows = fg_take_counted(arena, 2 * (FEW + 1) * work->workers, work->size);
    for (int worker = 0; !arena->failed && worker < work->workers; worker++)
        fg_counts(work->sample->scores.type)->list_counts(&work->counters[worker], &rows);
    work->ranking->sample = fg_counted_sample(&rows, work->sample->scores.type);
    return arena->failed ? FG_NO_MEMORY : FG_OK;
}

static void add_bucket(job *work, int64_t first, int64_t end, bool side)
{
    if (first < end)
        work->ranking->buckets[work->ranking->bucket_count++] =
            (fg_bucket){(char *)work->all.items + first * (int64_t)work->size,
                        work->all.payload ? work->all.payload + first : NULL, end - first, .side = side};
}

static void copy_chunk(void *context, int64_t chunk, int worker)
{
    (void)worker;
    job *work = context;
    bool rising = false;
    if (!work->given_up)
        work->saw |= work->keys->copy_rising(work->sample, chunk_start(work, chunk), chunk_start(work, chunk + 1),
                                             &work->all, &rising);
    if (!rising)
        work->given_up = true;
}

/* The first row from `first` on whose key is above `key`. */
static int64_t first_above(const job *work, int64_t first, uint64_t key)
{
    for (int64_t end = work->sample->count; first < end;) {
        int64_t middle = first + (end - first) / 2;
        if (key_at(work, middle) > key)
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

static fg_status cut_rows(job *work)
{
    fg_status status = run(work, copy_chunk);
    int64_t count = work->sample->count, length = fg_ceil_div(count, fg_min(work->buckets, 8 * work->chunks));
    int64_t middle = first_above(work, 0, (UINT64_C(1) << (8 * work->size - 1)) - 1);
    for (int64_t first = 0, end; !status && !work->given_up && first < count; first = end) {
        int64_t stop = first < middle ? middle : count, last = fg_min(first + length, stop) - 1;
        end = fg_min(stop, first_above(work, last + 1, key_at(work, last)));
        add_bucket(work, first, end, first >= middle);
    }
    return status;
}

static void reverse(fg_column *column, int64_t count)
{
    column->values += (count - 1) * column->stride;
    column->stride = -column->stride;
}

/* Fits the map to the sorted probes, and returns the first bucket on the upper side. `room` is twice as long. */
static int64_t fit_map(job *work, const uint64_t *probes, int64_t count, uint64_t *room)
{
    fg_map *map = work->map;
    uint64_t *keys = room + count;
    for (int64_t i = 0; i < count; i++)
        fg_put_key(keys, work->size, i, probes[i]);
    map->scale = fg_fit_scale(keys, count, work->size, FG_CELLS, room);
    uint32_t *cells = (uint32_t *)room;
    work->keys->cells(&map->scale, keys, count, cells);

    int64_t bucket = 0, upper = 0, cell = 0, held = 0, share = fg_ceil_div(count, work->buckets);
    for (int64_t i = 0; i <= count; i++) {
        uint32_t reached = i < count ? cells[i] : FG_CELLS;
        for (; cell < reached; cell++) {
            map->bucket[cell] = (uint16_t)bucket;
            if (held >= share || cell == FG_CELLS / 2 - 1) {
                bucket++;
                held = 0;
            }
            upper = cell < FG_CELLS / 2 ? bucket : upper;
        }
        held++;
    }
    work->buckets = bucket + 1;
    return upper;
}

static void count_chunk(void *context, int64_t chunk, int worker)
{
    (void)worker;
    job *work = context;
    work->saw |= work->keys->count(work->sample, chunk_start(work, chunk), chunk_start(work, chunk + 1), work->map,
                                   work->limit + chunk * fg_round_up(work->buckets, 8));
}

static void deal_chunk(void *context, int64_t chunk, int worker)
{
    (void)worker;
    job *work = context;
    int64_t row = chunk * fg_round_up(work->buckets, 8);
    work->saw |= work->keys->deal(work->sample, chunk_start(work, chunk), chunk_start(work, chunk + 1), work->map,
                                  work->next + row, work->limit + row, &work->all);
}

static fg_status deal_by_range(job *work, const uint64_t *probes, int64_t count, uint64_t *room)
{
    int64_t upper = fit_map(work, probes, count, room), stride = fg_round_up(work->buckets, 8), place = 0;
    work->next = fg_take(&work->ranking->arena, work->chunks * stride, sizeof(int64_t));
    work->limit = fg_take_zeros(&work->ranking->arena, work->chunks * stride, sizeof(int64_t));
    fg_status status = run(work, count_chunk);
    for (int64_t bucket = 0; !status && bucket < work->buckets; bucket++) {
        int64_t first = place;
        for (int64_t at = bucket; at < work->chunks * stride; at += stride) {
            work->next[at] = place;
            work->limit[at] = place += work->limit[at];
        }
        add_bucket(work, first, place, bucket >= upper);
    }
    return status ? status : run(work, deal_chunk);
}

typedef struct {
    const fg_walk_kernels *walks;
    fg_bucket *buckets, *uppers;
    int64_t *chosen;
} halving;

static void halve_bucket(void *context, int64_t task, int worker)
{
    (void)worker;
    const halving *h = context;
    fg_bucket *bucket = &h->buckets[h->chosen[task]];
    h->walks->halve(bucket, &h->uppers[task]);
    bucket->pairs.distinct = !h->uppers[task].count;
}

/* Scores that crowd into one cell make a bucket so large that one thread would be left to sort it, deaf to Ctrl-C. */
static fg_status halve_large_buckets(job *work)
{
    fg_ranking *ranking = work->ranking;
    int64_t large = fg_clamp(work->sample->count / 8, 1 << 16, fg_max(TASK_ROWS, work->sample->count / 64));
    int64_t chosen[SPARE_BUCKETS], spare = SPARE_BUCKETS;
    halving h = {fg_walks(work->sample->scores.type), ranking->buckets, NULL, chosen};
    for (;;) {
        int64_t count = 0;
        for (int64_t b = 0; b < ranking->bucket_count && count < spare; b++)
            if (h.buckets[b].count > large && h.buckets[b].pairs.distinct != 1)
                chosen[count++] = b;
        if (!count || !(h.uppers = fg_take(&ranking->arena, count, sizeof(fg_bucket))))
            return count ? FG_NO_MEMORY : FG_OK;
        fg_status status = fg_interrupted() ? FG_INTERRUPTED : fg_parallel_for(count, work->workers, halve_bucket, &h);
        if (status)
            return status;
        for (spare -= count; count--;) {
            fg_bucket *after = h.buckets + chosen[count] + 1;
            memmove(after + 1, after, (size_t)(h.buckets + ranking->bucket_count++ - after) * sizeof(fg_bucket));
            *after = h.uppers[count];
        }
    }
}

fg_status fg_deal(fg_ranking *ranking)
{
    fg_sample sample = ranking->sample;
    fg_arena *arena = &ranking->arena;
    int64_t rows = sample.count, count = fg_clamp(rows / 256, 256, MAX_PROBES);
    job work = {ranking,
                &sample,
                fg_keys(sample.scores.type),
                fg_key_size(sample.scores.type),
                .chunks = fg_max(fg_clamp(fg_chunks((double)rows / 20000), 2, 32), rows / TASK_ROWS),
                .buckets = fg_min(rows / BUCKET_ROWS, MAX_BUCKETS)};
    work.workers = fg_workers(work.chunks);
    uint64_t *probes = fg_take(arena, 3 * count, sizeof(uint64_t));
    if (!probes)
        return FG_NO_MEMORY;

    int64_t rises = 0, falls = 0, distinct = 1, gap = rows / count;
    for (int64_t i = 0; i < count; i++) {
        probes[i] = (uint64_t)(i * gap) + fg_below(fg_random(4, (uint64_t)i), (uint64_t)gap);
        __builtin_prefetch(sample.scores.values + (int64_t)probes[i] * sample.scores.stride);
    }
    for (int64_t i = 0; i < count; i++) {
        probes[i] = key_at(&work, (int64_t)probes[i]);
        rises += i && probes[i] > probes[i - 1];
        falls += i && probes[i] < probes[i - 1];
    }
    fg_sort(probes, count, sizeof(uint64_t));
    int64_t alone = 0;
    for (int64_t i = 1; i < count; i++) {
        distinct += probes[i] != probes[i - 1];
        alone += probes[i] != probes[i - 1] && (i + 1 == count || probes[i] != probes[i + 1]);
    }

    fg_status status = FG_OK;
    /* The share of probes that stand alone estimates the share of rows whose score no probe has seen. */
    if (!fg_has_payload(&sample) && distinct < FEW && 4 * alone < 3 * count) {
        if ((status = count_scores(&work)) || !work.given_up)
            return status;
        work.given_up = false;
    }
    if (!fg_has_payload(&sample) && rises && falls) {
        if ((status = fg_merge_around_rare_class(ranking)))
            return status;
        if (ranking->sample.weights)
            return ranking->sample.count > FG_SMALL_SAMPLE ? fg_deal(ranking) : FG_OK;
    }
    work.all.items = fg_take(arena, rows, work.size);
    work.all.payload = fg_has_payload(&sample) ? fg_take(arena, rows, sizeof(fg_payload)) : NULL;
    work.map = fg_take(arena, 1, sizeof(fg_map));
    ranking->buckets = fg_take(arena, work.buckets + 3 + SPARE_BUCKETS, sizeof(fg_bucket));
    if (arena->failed)
        return FG_NO_MEMORY;
    if (!rises && !fg_has_payload(&sample)) {
        reverse(&sample.scores, rows);
        reverse(&sample.labels, rows);
        falls = 0;
    }
    if (!falls && ((status = cut_rows(&work)) || !work.given_up))
        return status;
    status = deal_by_range(&work, probes, count, probes + count);
    return status ? status : halve_large_buckets(&work);
}
