#include "kernels/ranks/walks.h"

#include "base/random.h"
#include "base/sort.h"
#include "kernels/ranks/item.h"

/* The least and the greatest item. Signed compares are the ones that every instruction set has. */
FG_INLINE void find_range(const item *items, int64_t count, item *least, item *most)
{
    signed_item low = (signed_item)(items[0] ^ TOP), high = low;
    vitem lows[4], highs[4], next;
    int64_t i = 0;
    FG_UNROLLED (int v = 0; v < 4; v++)
        lows[v] = highs[v] = low - (vitem){0};
    for (; i + 4 * LANES <= count; i += 4 * LANES)
        FG_UNROLLED (int v = 0; v < 4; v++) {
            memcpy(&next, items + i + v * LANES, sizeof next);
            next ^= (signed_item)TOP;
            lows[v] ^= (lows[v] ^ next) & (next < lows[v]);
            highs[v] ^= (highs[v] ^ next) & (next > highs[v]);
        }
    for (int j = 0; j < 4 * LANES; j++) {
        signed_item last = (signed_item)(items[fg_min(i + j, count - 1)] ^ TOP);
        low = (signed_item)fg_min(low, fg_min(lows[j / LANES][j % LANES], last));
        high = (signed_item)fg_max(high, fg_max(highs[j / LANES][j % LANES], last));
    }
    *least = (item)low ^ TOP;
    *most = (item)high ^ TOP;
}

/* Moves the items whose keys are at most that of `pivot` to the front, and counts them. */
static int64_t partition(const fg_bucket *bucket, item pivot)
{
    item *items = bucket->items;
    int64_t low = 0;
    for (int64_t i = 0; i < bucket->count; i++) {
        item moved = items[i];
        items[i] = items[low];
        items[low] = moved;
        if (bucket->payload) {
            fg_payload carried = bucket->payload[i];
            bucket->payload[i] = bucket->payload[low];
            bucket->payload[low] = carried;
        }
        low += moved <= (pivot | 1);
    }
    return low;
}

static void halve(fg_bucket *bucket, fg_bucket *upper)
{
    item *items = bucket->items, some[63], least, most;
    find_range(items, bucket->count, &least, &most);
    for (int i = 0; i < 63; i++)
        some[i] = items[fg_below(fg_random(3, (uint64_t)i), (uint64_t)bucket->count)];
    fg_sort(some, 63, sizeof(item));
    int64_t low = tied(least, most) ? bucket->count : partition(bucket, some[31] - (tied(some[31], most) ? 2 : 0));
    *upper = (fg_bucket){items + low, bucket->payload ? bucket->payload + low : NULL, bucket->count - low,
                         .side = bucket->side};
    bucket->count = low;
}

static bool is_sorted(const fg_bucket *bucket)
{
    const item *items = bucket->items;
    int64_t count = bucket->count;
    item falls = 0;
    for (int64_t first = 1, size = 8; first < count && !falls; first += size, size = 512)
        for (int64_t i = first; i < fg_min(first + size, count); i++)
            falls |= items[i] < items[i - 1];
    return !falls;
}

static fg_cut cut(const fg_bucket *bucket, uint32_t *restrict out)
{
    const item *restrict items = bucket->items;
    item least, most, bits = 0;
    find_range(items, bucket->count, &least, &most);
    fg_cut how = {least & ~(item)1, .shift = 0};
    how.shift = (int)fg_max(0, 32 - __builtin_clzll((most - how.least) | 1));
    for (int64_t i = 0, count = bucket->count; i < count; i++) {
        out[i] = fg_cut_item(how, items[i]);
        bits |= items[i] - (item)how.least;
    }
    how.exact = !(bits >> 1 & ((UINT64_C(1) << how.shift) - 1));
    return how;
}

/* Sorts words made of an item's offset from the least, above its place. Sorting values is several times as fast as
 * sorting indices. If the offset must lose low bits to fit, runs that then look alike are sorted again. */
static void sort_carrying(item *items, fg_payload *payload, int64_t count, uint64_t *room)
{
    item least, most;
    find_range(items, count, &least, &most);
    int place_bits = 64 - __builtin_clzll((uint64_t)count);
    int lost = (int)fg_max(0, place_bits - __builtin_clzll((uint64_t)(most - least) | 1));
    uint64_t *words = room, *copy = room + count, places = (UINT64_C(1) << place_bits) - 1;
    for (int64_t i = 0; i < count; i++)
        words[i] = (uint64_t)(items[i] - least) >> lost << place_bits | (uint64_t)i;
    fg_sort(words, count, sizeof(uint64_t));

    memcpy(copy, payload, (size_t)count * sizeof(fg_payload));
    for (int64_t i = 0; i < count; i++)
        memcpy(payload + i, copy + (words[i] & places), sizeof(fg_payload));
    for (int64_t i = 0; lost && i < count; i++)
        copy[i] = items[i];
    for (int64_t i = 0; i < count; i++)
        items[i] = lost ? (item)copy[words[i] & places] : least + (item)(words[i] >> place_bits);

    for (int64_t i = 1; lost && i < count; i++) {
        if (items[i] >= items[i - 1])
            continue;
        int64_t first = i - 1, end = i + 1;
        item prefix = (items[i] - least) >> lost;
        while (first > 0 && (items[first - 1] - least) >> lost == prefix)
            first--;
        while (end < count && (items[end] - least) >> lost == prefix)
            end++;
        sort_carrying(items + first, payload + first, end - first, room);
        i = end;
    }
}

static void sort(const fg_bucket *bucket, uint64_t *room)
{
    if (is_sorted(bucket))
        return;
    if (bucket->payload)
        sort_carrying(bucket->items, bucket->payload, bucket->count, room);
    else
        fg_sort(bucket->items, bucket->count, sizeof(item));
}

FG_INLINE double weight_of(const fg_bucket *bucket, const fg_sample *sample, int64_t i)
{
    if (!sample->weights)
        return 1;
    return sample->keep_rows ? sample->weights[bucket->payload[i].row] : bucket->payload[i].weight;
}

/* weight if the label is 1, else 0, without a branch. */
FG_INLINE double if_positive(item of, double weight) { return weight * (double)(int)(of & 1); }

/* The pairs that a positive wins or draws are the negatives before it. Stretches keep the sums in 32 bits. */
static void count_unweighted(fg_bucket *bucket)
{
    enum { STRETCH = 1 << 15 };
    const item *items = bucket->items;
    __uint128_t places = 0, draws = 0;
    uint64_t positives = 0, repeats = 0, tied_negatives = 0;
    for (int64_t first = 0; first < bucket->count; first += STRETCH) {
        const item *some = items + first;
        item count = (item)fg_min(STRETCH, bucket->count - first), ones = 0, sum = 0;
        item same = first && tied(some[0], some[-1]);
        for (item i = 0; i < count; i++) {
            ones += some[i] & 1;
            sum += i & -(some[i] & 1);
        }
        for (int64_t i = 1; i < (int64_t)count; i++)
            same += some[i] >> 1 == some[i - 1] >> 1;
        places += sum + (__uint128_t)ones * (uint64_t)first;
        positives += ones;
        repeats += same;

        uint64_t drawn = 0;
        item previous = some[first ? -1 : 0];
        for (item i = 0; same && i < count; previous = some[i++]) {
            tied_negatives = (tied_negatives & -(uint64_t)tied(some[i], previous)) + (~some[i] & 1);
            drawn += tied_negatives & -(uint64_t)(some[i] & 1);
        }
        draws += drawn;
        if (!same)
            tied_negatives = ~some[count - 1] & 1;
    }
    __uint128_t among_positives = (__uint128_t)positives * (positives - (positives > 0)) / 2;
    bucket->pairs = (fg_pairs){fg_from_count(positives), fg_from_count((uint64_t)bucket->count - positives),
                               fg_from_count(places - among_positives - draws), fg_from_count(draws),
                               bucket->count - (int64_t)repeats};
}

FG_INLINE fg_precise plus_product(fg_precise sum, fg_precise a, double b)
{
    fg_precise product = fg_times(a, (fg_precise){b, 0});
    sum.low += product.low;
    return fg_plus_double(sum, product.high);
}

static void count_weighted(fg_bucket *bucket, const fg_sample *sample)
{
    const item *items = bucket->items;
    fg_precise positives = {0}, negatives = {0}, lower = {0}, wins = {0}, reached = {0};
    int64_t distinct = 0;
    for (int64_t i = 0; i < bucket->count; i++) {
        bool fresh = !i || !tied(items[i], items[i - 1]);
        fg_precise choices[2] = {lower, negatives};
        lower = choices[fresh];
        distinct += fresh;
        double weight = weight_of(bucket, sample, i), positive = if_positive(items[i], weight);
        positives = fg_plus_double(positives, positive);
        negatives = fg_plus_double(negatives, weight - positive);
        wins = plus_product(wins, lower, positive);
        reached = plus_product(reached, negatives, positive);
    }
    bucket->pairs =
        (fg_pairs){fg_normal(positives), fg_normal(negatives), fg_normal(wins), fg_minus(reached, wins), distinct};
}

static void count_pairs(fg_bucket *bucket, const fg_sample *sample)
{
    if (sample->weights)
        count_weighted(bucket, sample);
    else
        count_unweighted(bucket);
}

/* Every item writes its entry, and the place moves on only when the key changes. */
FG_INLINE void tally_with(bool weighted, const fg_bucket *bucket, const fg_sample *sample, const fg_pairs *above,
                          fg_tally out)
{
    const item *items = bucket->items;
    fg_precise positives = above->positives, negatives = above->negatives;
    int64_t place = above->distinct, ones = (int64_t)positives.high, all = ones + (int64_t)negatives.high;
    item side = bucket->side ? TOP : 0;
    for (int64_t i = bucket->count - 1; i >= 0; i--) {
        fg_precise p, n;
        if (weighted) {
            double weight = weight_of(bucket, sample, i), positive = if_positive(items[i], weight);
            p = fg_normal(positives = fg_plus_double(positives, positive));
            n = fg_normal(negatives = fg_plus_double(negatives, weight - positive));
        } else {
            ones += items[i] & 1;
            p = (fg_precise){(double)ones, 0};
            n = (fg_precise){(double)(++all - ones), 0};
        }
        out.keys[place] = items[i] >> 1 | side;
        out.positives[place] = p.high;
        out.negatives[place] = n.high;
        if (out.positives_low) {
            out.positives_low[place] = p.low;
            out.negatives_low[place] = n.low;
        }
        place += i && !tied(items[i], items[i - 1]);
    }
}

static void tally(const fg_bucket *bucket, const fg_sample *sample, const fg_pairs *above, const fg_tally *out)
{
    if (sample->weights)
        tally_with(true, bucket, sample, above, *out);
    else
        tally_with(false, bucket, sample, above, *out);
}

static void place(const fg_bucket *bucket, const fg_sample *sample, const fg_pairs *below, double *out)
{
    const item *items = bucket->items;
    double lower[2] = {below->negatives.high, below->positives.high};
    for (int64_t first = 0, end; first < bucket->count; first = end) {
        double level[2] = {0, 0};
        for (end = first; end < bucket->count && tied(items[end], items[first]); end++) {
            double weight = weight_of(bucket, sample, end), positive = if_positive(items[end], weight);
            level[0] += weight - positive;
            level[1] += positive;
        }
        double places[2] = {lower[1] + level[1] / 2, lower[0] + level[0] / 2};
        for (int64_t i = first; i < end; i++)
            out[bucket->payload[i].row] = places[items[i] & 1];
        lower[0] += level[0];
        lower[1] += level[1];
    }
}

static void ties(const fg_bucket *bucket, const fg_sample *sample, int64_t *sizes)
{
    const item *items = bucket->items;
    for (int64_t i = 0, size = 0; i < bucket->count; i++) {
        int64_t last = i + 1 < bucket->count && !tied(items[i], items[i + 1]);
        *sizes = size += sample->weights ? (int64_t)bucket->payload[i].weight : 1;
        sizes += last;
        size &= last - 1;
    }
}

const fg_walk_kernels FG_TABLE = {halve, is_sorted, cut, sort, count_pairs, tally, place, ties};
