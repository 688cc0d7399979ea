#include "kernels/ranks/lookup.h"

#include "kernels/ranks/item.h"

static unsigned pick(const fg_sample *sample, int64_t first, int64_t end, uint8_t label, fg_picked *picked)
{
    const fg_key_kernels *read = fg_keys(sample->scores.type);
    const uint64_t flip = label ? 0 : UINT64_C(0x0101010101010101);
    unsigned saw = 0;
    uint8_t labels[BLOCK];
    int64_t rows[2 * BLOCK], held = 0;
    for (; first < end && picked->count <= picked->capacity; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= read->label(sample, first, count, labels);
        memset(labels + count, !label, (size_t)(BLOCK - count));
        for (int64_t group = 0; group < count; group += 64) {
            uint64_t wanted = 0, eight;
            FG_UNROLLED (int bit = 0; bit < 8; bit++) { /* row 8·bit + byte goes to that bit of that byte */
                memcpy(&eight, labels + group + 8 * bit, sizeof eight);
                wanted |= (eight ^ flip) << bit;
            }
            for (; wanted; wanted &= wanted - 1) {
                int place = __builtin_ctzll(wanted);
                rows[held] = first + group + place % 8 * 8 + place / 8;
                __builtin_prefetch(sample->scores.values + rows[held++] * sample->scores.stride);
            }
        }
        if (held < BLOCK && first + BLOCK < end)
            continue;
        int64_t place = atomic_fetch_add(&picked->count, held);
        for (int64_t i = 0; i < held && place + held <= picked->capacity; i++)
            saw |= read->encode(&sample->scores, rows[i], 1, (item *)picked->keys + place + i);
        held = 0;
    }
    return saw;
}

static unsigned locate(const fg_column *scores, int64_t first, int64_t end, const fg_index_of_keys *index,
                       uint32_t *counts)
{
    const fg_key_kernels *read = fg_keys(scores->type);
    const item *sorted = index->keys;
    const uint32_t *starts = index->starts;
    unsigned saw = 0;
    item keys[BLOCK];
    uint32_t cells[BLOCK], places[BLOCK], unfinished[BLOCK];
    for (; first < end; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first), left = 0;
        saw |= read->encode(scores, first, count, keys);
        read->cells(&index->scale, keys, count, cells);
        /* Each loop has one level of lookup, so that no store's address waits for a cache miss. */
        for (int64_t i = 0; i < count; i++)
            places[i] = starts[cells[i]];
        for (int64_t i = 0; i < count; i++) { /* few cells hold more than two keys */
            const item *near = sorted + places[i];
            places[i] += (near[0] < keys[i]) + (near[1] < keys[i]);
            unfinished[i] = near[2] < keys[i];
        }
        for (int64_t i = 0; i < count; i++) {
            uint32_t more = unfinished[i];
            unfinished[left] = (uint32_t)i;
            left += more;
        }
        for (int64_t k = 0; k < left; k++) {
            uint32_t i = unfinished[k], below = places[i];
            for (uint32_t length = starts[cells[i] + 1] - below; length > 1; length -= length / 2)
                below += sorted[below + length / 2] < keys[i] ? length / 2 : 0;
            places[i] = below + 1;
        }
        for (int64_t i = 0; i < count; i++)
            places[i] = 2 * places[i] + (sorted[places[i]] == keys[i]);
        for (int64_t i = 0; i < count; i++)
            counts[places[i]]++;
    }
    return saw;
}

const fg_lookup_kernels FG_TABLE = {pick, locate};
