#include "drivers/ranks/u_test.h"

#include "drivers/ranks/exact_test.h"
#include "kernels/ranks/walks.h"

/* Writes the sizes of the ties in order, and returns their number. */
static int64_t list_ties(const fg_ranking *ranking, int64_t upper, int64_t zeros, int64_t *sizes)
{
    const fg_walk_kernels *walks = fg_walks(ranking->sample.scores.type);
    int64_t count = 0;
    for (int64_t b = 0; b <= ranking->bucket_count; b++) {
        if (b == upper && zeros)
            sizes[count++] = zeros;
        if (b < ranking->bucket_count) {
            const fg_bucket *bucket = &ranking->buckets[b];
            if (!bucket->payload && bucket->pairs.distinct < bucket->count) /* it may have been counted unsorted */
                walks->sort(bucket, NULL);
            walks->ties(bucket, &ranking->sample, sizes + count);
            count += bucket->pairs.distinct;
        }
    }
    return count;
}

fg_status fg_describe_test(const fg_ranking *ranking, const fg_pairs *pairs, int64_t upper, int64_t zeros,
                           fg_exactness exactness, int64_t *ties, double *out)
{
    double m = pairs->positives.high, n = pairs->negatives.high, smaller = fmin(m, n), cubes = 0;
    bool listed = (double)pairs->distinct < m + n ||
                  (smaller > (double)exactness.tabulated && (m + n) * smaller * m * n <= exactness.budget);
    int64_t count = listed ? list_ties(ranking, upper, zeros, ties) : 0;
    for (int64_t run = 0; run < count; run++)
        cubes += (double)(ties[run] - 1) * (double)ties[run] * (double)(ties[run] + 1);
    out[FG_TEST_U] = pairs->wins.high + pairs->draws.high / 2;
    out[FG_TEST_M] = m;
    out[FG_TEST_N] = n;
    out[FG_TEST_CUBES] = cubes;
    out[FG_TEST_LOWER] = out[FG_TEST_UPPER] = NAN;
    if (!count || smaller == 0 || fg_exact_cost(ties, count, (int64_t)m, (int64_t)n) > exactness.budget)
        return FG_OK;
    return fg_exact_tails(ties, count, (int64_t)m, (int64_t)n, (int64_t)(2 * out[FG_TEST_U]), out + FG_TEST_LOWER);
}
