#include "drivers/ranks/ranking.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "drivers/ranks/coarse.h"
#include "drivers/ranks/deal.h"
#include "kernels/linear/vectors.h"
#include "kernels/ranks/keys.h"
#include "kernels/ranks/walks.h"

fg_pairs fg_stack(const fg_pairs *lower, const fg_pairs *upper)
{
    if (!lower->distinct || !upper->distinct)
        return lower->distinct ? *lower : *upper;
    return (fg_pairs){
        fg_plus(lower->positives, upper->positives),
        fg_plus(lower->negatives, upper->negatives),
        fg_plus(fg_plus(lower->wins, upper->wins), fg_times(upper->positives, lower->negatives)),
        fg_plus(lower->draws, upper->draws),
        lower->distinct + upper->distinct,
    };
}

double fg_auc(const fg_pairs *pairs, double ties)
{
    if (!(pairs->positives.high > 0 && pairs->negatives.high > 0))
        return NAN;
    fg_precise credit = fg_plus(pairs->wins, fg_times(pairs->draws, (fg_precise){ties, 0}));
    double auc = fg_quotient(credit, fg_normal(fg_times(pairs->positives, pairs->negatives)));
    return auc < 0 ? 0 : auc;
}

/* Returns whether a coarse count was tried in vain, as it is where many scores tie. */
static bool sort_and_count(const fg_ranking *ranking, fg_bucket *bucket, bool coarsely, uint64_t *room)
{
    const fg_walk_kernels *walks = fg_walks(ranking->sample.scores.type);
    bucket->pairs = (fg_pairs){0};
    bool sorted = walks->is_sorted(bucket);
    if (!bucket->count || (!sorted && coarsely && fg_count_coarsely(bucket, room)))
        return false;
    bool in_vain = coarsely && bucket->pairs.distinct;
    if (!sorted)
        walks->sort(bucket, room);
    walks->count_pairs(bucket, &ranking->sample);
    return in_vain;
}

static bool may_be_coarse(const fg_sample *sample)
{
    return sample->pairs_only && !fg_has_payload(sample) && fg_key_size(sample->scores.type) == 8;
}

fg_status fg_rank_within(fg_ranking *ranking, const fg_sample *sample, uint64_t *room)
{
    bool carry = fg_has_payload(sample);
    ranking->sample = *sample;
    ranking->buckets = ranking->sides;
    ranking->bucket_count = 2;
    ranking->sides[0].items = room;
    ranking->sides[0].payload = carry ? (fg_payload *)room + sample->count : NULL;
    if (fg_saw_trouble(fg_keys(sample->scores.type)->split(sample, ranking->sides)))
        return FG_BAD_INPUT;
    bool coarsely = may_be_coarse(sample);
    for (int side = 0; side < 2; side++)
        coarsely &= !sort_and_count(ranking, &ranking->sides[side], coarsely, room + (1 + carry) * sample->count);
    ranking->pairs = fg_stack(&ranking->sides[0].pairs, &ranking->sides[1].pairs);
    return FG_OK;
}

typedef struct {
    const fg_ranking *ranking;
    atomic_bool failed;
    const fg_pairs *others; /* per bucket, the rows above it or below it */
    const void *out;
    atomic_int in_vain; /* coarse counts; whether one is tried changes no result */
} job;

static void sort_bucket(void *context, int64_t index, int worker)
{
    (void)worker;
    job *work = context;
    fg_bucket *bucket = &work->ranking->buckets[index];
    fg_arena arena = {0};
    /* Its room is kept small beside the copy of the scores. */
    bool coarsely = may_be_coarse(&work->ranking->sample) && work->in_vain < 2 && bucket->count <= 1 << 18;
    uint64_t *room =
        bucket->payload || coarsely ? fg_take(&arena, (2 - coarsely) * bucket->count, sizeof(uint64_t)) : NULL;
    if (arena.failed)
        work->failed = true;
    else if (sort_and_count(work->ranking, bucket, coarsely, room))
        work->in_vain++;
    fg_release(&arena);
}

static fg_status each_bucket(job *work, fg_task task)
{
    int64_t count = work->ranking->bucket_count;
    int workers = work->ranking->buckets == work->ranking->sides ? 1 : fg_workers(count);
    fg_status status = fg_parallel_for(count, workers, task, work);
    return status ? status : work->failed ? FG_NO_MEMORY : FG_OK;
}

fg_status fg_rank(fg_ranking *ranking, const fg_sample *sample)
{
    *ranking = (fg_ranking){.sample = *sample};
    fg_status status = sample->count > FG_SMALL_SAMPLE ? fg_deal(ranking) : FG_OK;
    if (!status && !ranking->buckets) {
        fg_sample small = ranking->sample;
        uint64_t *room =
            fg_take(&ranking->arena, small.count * fg_room_per_row(fg_has_payload(&small)), sizeof(uint64_t));
        return room ? fg_rank_within(ranking, &small, room) : FG_NO_MEMORY;
    }
    if (!status)
        status = each_bucket(&(job){.ranking = ranking}, sort_bucket);
    for (int64_t b = 0; !status && b < ranking->bucket_count; b++)
        ranking->pairs = fg_stack(&ranking->pairs, &ranking->buckets[b].pairs);
    return status;
}

/* Runs `task` on each bucket, knowing the rows above it or below it. */
static fg_status walk(const fg_ranking *ranking, bool above, fg_task task, const void *out)
{
    fg_arena arena = {0};
    fg_pairs *others = fg_take(&arena, ranking->bucket_count, sizeof(fg_pairs)), passed = {0};
    for (int64_t i = 0; others && i < ranking->bucket_count; i++) {
        int64_t b = above ? ranking->bucket_count - 1 - i : i;
        others[b] = passed;
        passed = fg_stack(&passed, &ranking->buckets[b].pairs); /* only the totals are used */
    }
    fg_status status = others ? each_bucket(&(job){ranking, false, others, out, 0}, task) : FG_NO_MEMORY;
    fg_release(&arena);
    return status;
}

static void tally_bucket(void *context, int64_t b, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_sample *sample = &work->ranking->sample;
    fg_walks(sample->scores.type)->tally(&work->ranking->buckets[b], sample, &work->others[b], work->out);
}

static void place_bucket(void *context, int64_t b, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_sample *sample = &work->ranking->sample;
    fg_walks(sample->scores.type)->place(&work->ranking->buckets[b], sample, &work->others[b], (double *)work->out);
}

fg_status fg_write_tally(const fg_ranking *ranking, const fg_tally *out)
{
    return walk(ranking, true, tally_bucket, out);
}

/* Σ (rise in positives) · precision over one bucket, from a tally of it alone that stays in cache. */
static void weigh_precision(void *context, int64_t b, int worker)
{
    (void)worker;
    job *work = context;
    const fg_sample *sample = &work->ranking->sample;
    const fg_bucket *bucket = &work->ranking->buckets[b];
    fg_pairs above = work->others[b];
    int64_t count = bucket->pairs.distinct;
    fg_arena arena = {0};
    double *room = fg_take(&arena, 3 * count + 1, sizeof(double));
    fg_precise total = {0};
    if (room) {
        double *positives = room + 1, *negatives = positives + count;
        *room = above.positives.high;
        above.distinct = 0;
        fg_tally own = {count, (uint64_t *)(negatives + count), positives, negatives, NULL, NULL};
        fg_walks(sample->scores.type)->tally(bucket, sample, &above, &own);
        for (int64_t i = 0; i < count; i++)
            negatives[i] = (positives[i] - positives[i - 1]) * (positives[i] / (positives[i] + negatives[i]));
        for (int64_t first = 0; first < count; first += 256)
            total = fg_plus_double(total, fg_vectors()->sum_abs(negatives + first, fg_min(256, count - first)));
    }
    if (!room)
        work->failed = true;
    ((fg_precise *)work->out)[b] = total;
    fg_release(&arena);
}

fg_status fg_average_precision(const fg_ranking *ranking, double *result)
{
    fg_arena arena = {0};
    fg_precise *parts = fg_take(&arena, ranking->bucket_count, sizeof(fg_precise)), total = {0};
    fg_status status = parts ? walk(ranking, true, weigh_precision, parts) : FG_NO_MEMORY;
    for (int64_t b = 0; !status && b < ranking->bucket_count; b++)
        total = fg_plus(total, parts[b]);
    *result = fmin(total.high / ranking->pairs.positives.high, 1);
    fg_release(&arena);
    return status;
}

fg_status fg_write_placements(const fg_ranking *ranking, double *out)
{
    return walk(ranking, false, place_bucket, out);
}
