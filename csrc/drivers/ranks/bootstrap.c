#include "drivers/ranks/bootstrap.h"

#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/random.h"

enum { BLOCK = FG_BOOTSTRAP_BLOCK, BLOCK_BITS = 12, PER_WORD = 64 / BLOCK_BITS };

typedef struct {
    const fg_resampling *plan;
    uint32_t **sums;
} job;

/* How often each of `size` rows comes up in `draws` draws. */
static void draw(uint64_t seed, uint64_t *position, int64_t size, int64_t draws, uint32_t *counts)
{
    memset(counts, 0, (size_t)size * sizeof(uint32_t));
    for (; size == BLOCK && draws >= PER_WORD; draws -= PER_WORD) {
        uint64_t bits = fg_random(seed, ++*position);
        FG_UNROLLED (int i = 0; i < PER_WORD; i++)
            counts[bits >> i * BLOCK_BITS & (BLOCK - 1)]++;
    }
    for (; draws > 0; draws--)
        counts[fg_below(fg_random(seed, ++*position), (uint64_t)size)]++;
}

static void resample(void *context, int64_t index, int worker)
{
    const job *work = context;
    const fg_resampling plan = *work->plan;
    uint64_t seed = fg_random(plan.seed, (uint64_t)index), position = 0;
    uint32_t counts[BLOCK], *sums = work->sums[worker], sum = sums[0] = 0; /* the draws among the first i negatives */
    const int64_t *draws = plan.negative_draws + index * fg_ceil_div(plan.negatives, BLOCK);
    for (int64_t first = 0; first < plan.negatives; first += BLOCK) {
        int64_t size = fg_min(BLOCK, plan.negatives - first);
        draw(seed, &position, size, *draws++, counts);
        FG_UNROLLED (int64_t i = 0; i < size; i++)
            sums[first + i + 1] = sum += counts[i];
    }
    double twice_wins = 0;
    draws = plan.positive_draws + index * fg_ceil_div(plan.positives, BLOCK);
    for (int64_t first = 0; first < plan.positives; first += BLOCK) {
        int64_t size = fg_min(BLOCK, plan.positives - first);
        draw(seed, &position, size, *draws++, counts);
        uint64_t some = 0;
        FG_UNROLLED (int64_t i = 0; i < size; i++)
            some += counts[i] * ((uint64_t)sums[plan.lower[first + i]] + sums[plan.reached[first + i]]);
        twice_wins += (double)some;
    }
    plan.auc[index] = twice_wins / (2 * (double)plan.positives * (double)plan.negatives);
}

fg_status fg_bootstrap(const fg_resampling *plan)
{
    int workers = fg_workers(plan->resamples);
    fg_arena arena = {0};
    job work = {plan, fg_take(&arena, workers, sizeof(uint32_t *))};
    for (int worker = 0; !arena.failed && worker < workers; worker++)
        work.sums[worker] = fg_take(&arena, plan->negatives + 1, sizeof(uint32_t));
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_parallel_for(plan->resamples, workers, resample, &work);
    fg_release(&arena);
    return status;
}
