#include "base/factorize.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"

enum { BLOCK = 128 };

typedef struct {
    uint64_t hash;
    int64_t code; /* plus one, so that 0 is an empty slot */
} slot;

FG_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

FG_INLINE uint64_t word_at(const char *from, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, from, size);
    return word;
}

/* One to one for records of up to 8 bytes. The last word of a longer record overlaps the one before. */
FG_INLINE uint64_t hash_of(const char *record, int64_t size)
{
    uint64_t hash = 0, last = 0;
    for (int64_t at = 0; at + 8 < size; at += 8)
        hash = mix(hash, word_at(record + at, 8));
    if (size >= 4)
        last = size >= 8 ? word_at(record + size - 8, 8) : word_at(record, 4) | word_at(record + size - 4, 4) << 32;
    for (int64_t at = 0; size < 4 && at < size; at++)
        last = last << 8 | (uint8_t)record[at];
    return mix(mix(hash, last), 0);
}

FG_INLINE bool same(const char *a, const char *b, int64_t size)
{
    uint64_t differ = word_at(a + size - 8, 8) ^ word_at(b + size - 8, 8);
    for (int64_t at = 0; at + 8 < size; at += 8)
        differ |= word_at(a + at, 8) ^ word_at(b + at, 8);
    return !differ;
}

static slot *grown(const slot *old, uint64_t old_size, uint64_t size, fg_arena *arena)
{
    fg_arena fresh = {0};
    slot *slots = fg_take_zeros(&fresh, (int64_t)size, sizeof(slot));
    for (uint64_t i = 0; slots && i < old_size; i++) {
        uint64_t at = old[i].hash & (size - 1);
        while (old[i].code && slots[at].code)
            at = (at + 1) & (size - 1);
        if (old[i].code)
            slots[at] = old[i];
    }
    fg_release(arena);
    *arena = fresh;
    return slots;
}

fg_status fg_factorize(const char *records, int64_t count, int64_t size, int64_t *codes, int64_t *firsts,
                       int64_t *distinct)
{
    fg_arena arena = {0};
    slot *slots = NULL;
    uint64_t capacity = 0, hashes[BLOCK];
    int64_t found = 0;
    fg_status status = FG_OK;
    for (int64_t first = 0; !status && first < count; first += BLOCK) {
        int64_t length = fg_min(BLOCK, count - first);
        /* While the table fits in cache it is kept very empty, since each collision is a missed branch. */
        if ((uint64_t)(found + length) * (capacity < 1 << 15 ? 6 : 2) > capacity) {
            uint64_t larger = capacity ? 4 * capacity : 1024;
            if (!(slots = grown(slots, capacity, larger, &arena)))
                return FG_NO_MEMORY;
            capacity = larger;
        }
        for (int64_t i = 0; i < length; i++) {
            hashes[i] = hash_of(records + (first + i) * size, size);
            __builtin_prefetch(slots + (hashes[i] & (capacity - 1)));
        }
        for (int64_t i = 0; i < length; i++) {
            const char *record = records + (first + i) * size;
            slot *at = slots + (hashes[i] & (capacity - 1));
            while (at->code &&
                   (at->hash != hashes[i] || (size > 8 && !same(record, records + firsts[at->code - 1] * size, size))))
                at = slots + ((uint64_t)(at + 1 - slots) & (capacity - 1));
            if (!at->code) {
                firsts[found] = first + i;
                *at = (slot){hashes[i], ++found};
            }
            codes[first + i] = at->code - 1;
        }
        status = first % (1 << 16) == 0 && fg_interrupted() ? FG_INTERRUPTED : FG_OK;
    }
    *distinct = found;
    fg_release(&arena);
    return status;
}
