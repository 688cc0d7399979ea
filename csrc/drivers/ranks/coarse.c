/* Keys are cut to the 31 bits in which the bucket's differ first. That makes a few false ties. For any set S of rows
 * that holds those ties whole, the true pairs are  coarse(all) - coarse(S) + exact(S),  and S is small. */
#include "drivers/ranks/coarse.h"

#include "kernels/ranks/walks.h"

enum { SHORTEST = 128, MARK_BITS = 16 };

static fg_pairs sorted_pairs(const fg_walk_kernels *walks, void *items, int64_t count)
{
    fg_bucket bucket = {items, .count = count};
    walks->sort(&bucket, NULL);
    walks->count_pairs(&bucket, &(fg_sample){0});
    return bucket.pairs;
}

/* Whether true ties are so common that the first few items show some. */
static bool is_tied(const uint64_t *items, int64_t count)
{
    enum { SLOT_BITS = 10 };
    uint32_t seen[1 << SLOT_BITS] = {0};
    int repeats = 0;
    for (int64_t i = 0, probes = fg_min(count, (int64_t)sqrt(40 * (double)count)); i < probes && repeats < 2; i++) {
        uint64_t hash = (items[i] ^ items[i] >> 32) >> 1;
        hash *= UINT64_C(0x9e3779b97f4a7c15);
        repeats += seen[hash >> (64 - SLOT_BITS)] == ((uint32_t)(hash >> 16) | 1);
        seen[hash >> (64 - SLOT_BITS)] = (uint32_t)(hash >> 16) | 1;
    }
    return repeats == 2;
}

/* Marks the low bits of each key that occurs twice. */
static void mark_ties(const uint32_t *sorted, int64_t count, uint8_t *marks)
{
    for (int64_t i = 1; i < count; i++)
        if (FG_UNLIKELY((sorted[i] ^ sorted[i - 1]) < 2))
            marks[(uint16_t)(sorted[i] >> 1) / 8] |= 1 << (sorted[i] >> 1) % 8;
}

bool fg_count_coarsely(fg_bucket *bucket, uint64_t *room)
{
    const fg_walk_kernels *wide = fg_walks64(), *narrow = fg_walks32();
    const uint64_t *items = bucket->items;
    int64_t count = bucket->count;
    uint32_t *cut = (uint32_t *)room;
    if (count < SHORTEST || is_tied(items, count))
        return false;
    fg_cut how = wide->cut(bucket, cut);
    fg_pairs all = bucket->pairs = sorted_pairs(narrow, cut, count);
    int64_t repeats = count - all.distinct;
    if (!repeats || how.exact)
        return true;
    if (repeats > fg_min(count / 16, 1 << (MARK_BITS - 4)))
        return false;

    uint8_t marks[1 << (MARK_BITS - 3)] = {0};
    mark_ties(cut, count, marks);
    int64_t some = 0;
    for (int64_t i = 0; i < count && some < count / 2; i++) {
        uint16_t key = (uint16_t)(fg_cut_item(how, items[i]) >> 1);
        room[some] = items[i];
        some += marks[key / 8] >> key % 8 & 1;
    }
    if (some >= count / 2)
        return false;
    cut = (uint32_t *)(room + some);
    for (int64_t i = 0; i < some; i++)
        cut[i] = fg_cut_item(how, room[i]);
    fg_pairs rough = sorted_pairs(narrow, cut, some), exact = sorted_pairs(wide, room, some);
    bucket->pairs.wins = fg_plus(fg_minus(all.wins, rough.wins), exact.wins);
    bucket->pairs.draws = fg_plus(fg_minus(all.draws, rough.draws), exact.draws);
    bucket->pairs.distinct += exact.distinct - rough.distinct;
    return true;
}
