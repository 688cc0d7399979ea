#include "drivers/ranks/tally.h"

#include <string.h>

#include "kernels/ranks/keys.h"

double fg_partial_auc(const fg_tally *tally, double max_fpr)
{
    double positives = tally->positives[tally->count - 1], negatives = tally->negatives[tally->count - 1];
    double x = 0, y = 0, chance = max_fpr / 2;
    fg_precise twice_height = {0}; /* in units of the cut, so that a tiny max_fpr loses nothing */
    for (int64_t i = 0; i < tally->count && x < max_fpr; i++) {
        double next_x = tally->negatives[i] / negatives, next_y = tally->positives[i] / positives;
        if (next_x > max_fpr) {
            next_y = y + (next_y - y) * (max_fpr - x) / (next_x - x);
            next_x = max_fpr;
        }
        twice_height = fg_plus_double(twice_height, (next_x - x) / max_fpr * (next_y + y));
        x = next_x;
        y = next_y;
    }
    return (1 + (fg_normal(twice_height).high / 2 - chance) / (1 - chance)) / 2;
}

void fg_keep_corners(fg_tally *tally)
{
    double *restrict positives = tally->positives, *restrict negatives = tally->negatives;
    double p = positives[0], n = negatives[0], rise = -1, run = -1;
    int64_t kept = 0;
    for (int64_t i = 1; i < tally->count; i++) {
        double next_p = positives[i], next_n = negatives[i];
        tally->keys[kept] = tally->keys[i - 1];
        positives[kept] = p;
        negatives[kept] = n;
        kept += (next_p - p != rise) | (next_n - n != run);
        rise = next_p - p;
        run = next_n - n;
        p = next_p;
        n = next_n;
    }
    tally->keys[kept] = tally->keys[tally->count - 1];
    positives[kept] = p;
    negatives[kept] = n;
    tally->count = kept + 1;
}

void fg_decode_keys(uint64_t *keys, int64_t count, fg_type type)
{
    uint64_t top = UINT64_C(1) << (8 * fg_key_size(type) - 1);
    bool is_unsigned = type == FG_UINT8 || type == FG_UINT16 || type == FG_UINT32 || type == FG_UINT64;
    for (int64_t i = 0; !is_unsigned && i < count; i++) {
        uint64_t bits = keys[i] - top, negative = -(bits >> 63);
        if (type == FG_FLOAT32 || type == FG_FLOAT64)
            bits = ((bits ^ negative) - negative) | (negative & top);
        if (type == FG_FLOAT32) {
            float narrow;
            memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
            memcpy(&bits, &(double){narrow}, sizeof bits);
        }
        keys[i] = bits;
    }
}

void fg_encode_keys(const fg_column *scores, int64_t count, uint64_t *keys)
{
    fg_keys(scores->type)->encode(scores, 0, count, keys);
}

/* One class's side of a tally. */
typedef struct {
    const uint64_t *keys;
    const double *high, *low;
    int64_t count;
} sums;

static sums class_of(const fg_tally *tally, bool positive)
{
    return (sums){tally->keys, positive ? tally->positives : tally->negatives,
                  positive ? tally->positives_low : tally->negatives_low, tally->count};
}

/* The weight in the first `count` entries. */
FG_INLINE fg_precise within(sums of, int64_t count)
{
    return count ? (fg_precise){of.high[count - 1], of.low ? of.low[count - 1] : 0} : (fg_precise){0, 0};
}

/* Sums that have no low parts are counts, whose differences are exact. */
FG_INLINE fg_precise between(sums of, int64_t first, int64_t end)
{
    fg_precise before = within(of, first), after = within(of, end);
    return of.low ? fg_minus(after, before) : (fg_precise){after.high - before.high, 0};
}

void fg_move_origin(fg_tally *tally)
{
    double *high[2] = {tally->negatives, tally->positives}, *low[2] = {tally->negatives_low, tally->positives_low};
    for (int c = 0; c < 2; c++) {
        fg_precise origin = {high[c][-1], low[c] ? low[c][-1] : 0};
        for (int64_t i = -1; i < tally->count; i++) {
            fg_precise rest = fg_minus((fg_precise){high[c][i], low[c] ? low[c][i] : 0}, origin);
            high[c][i] = rest.high;
            if (low[c])
                low[c][i] = rest.low;
        }
    }
}

void fg_merge_tallies(const fg_tally *a, const fg_tally *b, fg_tally *out)
{
    sums from[2][2] = {{class_of(a, false), class_of(b, false)}, {class_of(a, true), class_of(b, true)}};
    double *high[2] = {out->negatives, out->positives}, *low[2] = {out->negatives_low, out->positives_low};
    int64_t count = 0;
    for (int64_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        uint64_t left = i < a->count ? a->keys[i] : 0, right = j < b->count ? b->keys[j] : 0;
        out->keys[count] = left > right ? left : right;
        i += (i < a->count) & (left >= right);
        j += (j < b->count) & (right >= left);
        FG_UNROLLED (int c = 0; c < 2; c++) {
            fg_precise first = within(from[c][0], i), second = within(from[c][1], j);
            fg_precise sum = low[c] ? fg_plus(first, second) : (fg_precise){first.high + second.high, 0};
            high[c][count] = sum.high;
            if (low[c])
                low[c][count] = sum.low;
        }
    }
    out->count = count;
}

/* How many keys are above `key`, given that `known` are. */
static int64_t count_above(sums of, int64_t known, uint64_t key)
{
    int64_t reach = 1;
    for (; known + reach <= of.count && of.keys[known + reach - 1] > key; reach *= 2)
        known += reach;
    while (reach /= 2)
        known += known + reach <= of.count && of.keys[known + reach - 1] > key ? reach : 0;
    return known;
}

enum { TOGETHER = 32 };

/* The same for `count` falling keys. Their searches go in step, so that no branch or cache miss holds up the next. */
static void count_above_each(sums of, int64_t known, const uint64_t *keys, int64_t count, int64_t *above)
{
    for (int64_t k = 0; k < count; k++)
        above[k] = known;
    for (int64_t open = count ? count_above(of, known, keys[count - 1]) - known + 1 : 0; open > 1; open -= open / 2)
        for (int64_t k = 0; k < count; k++)
            above[k] += -(int64_t)(of.keys[above[k] + open / 2 - 1] > keys[k]) & open / 2;
}

void fg_cross_tallies(const fg_tally *a, const fg_tally *b, fg_pairs *pairs)
{
    bool positives_lead = a->count <= b->count;
    sums few = positives_lead ? class_of(a, true) : class_of(b, false);
    sums many = positives_lead ? class_of(b, false) : class_of(a, true);
    fg_pairs sum = *pairs;
    for (int64_t i = 0, known = 0; i < few.count;) {
        fg_precise weights[TOGETHER];
        uint64_t keys[TOGETHER];
        int64_t above[TOGETHER], count = 0;
        for (; i < few.count && count < TOGETHER; i++) {
            weights[count] = between(few, i, i + 1);
            keys[count] = few.keys[i];
            count += weights[count].high != 0;
        }
        count_above_each(many, known, keys, count, above);
        for (int64_t k = 0; k < count; k++)
            __builtin_prefetch(many.high + above[k] - 1);
        for (int64_t k = 0; k < count; k++) {
            known = above[k];
            bool tie = known < many.count && many.keys[known] == keys[k];
            fg_precise beaten = positives_lead ? between(many, known + tie, many.count) : within(many, known);
            sum.wins = fg_plus(sum.wins, fg_times(weights[k], beaten));
            if (tie)
                sum.draws = fg_plus(sum.draws, fg_times(weights[k], between(many, known, known + 1)));
        }
    }
    *pairs = sum;
}
