#include "kernels/ranks/counts.h"

#include "kernels/ranks/item.h"
#include "kernels/ranks/keys.h"

/* The slot of a stored key that is not where its hash points, or NULL if it is new and there is no room. */
static __attribute__((noinline)) fg_slot *find_slot(fg_counter *counter, uint32_t slot, uint64_t key)
{
    fg_slot *slots = counter->slots;
    while (slots[slot].key != key)
        if (!slot || slots[slot].key) {
            slot = (slot + 1) & ((1u << counter->bits) - 1);
        } else if (--counter->room < 0) {
            return NULL;
        } else {
            slots[slot].key = key;
            slots[slot].before = counter->newest;
            counter->newest = slot;
        }
    return slots + slot;
}

static unsigned tabulate(const fg_sample *sample, int64_t first, int64_t end, fg_counter *counter)
{
    fg_slot *slots = counter->slots;
    int shift = 32 - counter->bits;
    unsigned saw = 0;
    item keys[BLOCK];
    uint8_t labels[BLOCK];
    const fg_key_kernels *read = fg_keys(sample->scores.type);
    uint32_t hashes[BLOCK];
    uint64_t stored[BLOCK];
    for (; first < end && counter->room >= 0; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= read->encode(&sample->scores, first, count, keys) | read->label(sample, first, count, labels);
        item differences = keys[0] ^ keys[count - 1];
        uint32_t positives = 0;
        if (!differences) /* one counter would make each row wait for the last */
            for (int64_t i = 0; i < count; i++) {
                differences |= keys[i] ^ keys[0];
                positives += labels[i];
            }
        int64_t rows = count;
        count = differences ? count : 1;
        for (int64_t i = 0; i < count; i++) {
            /* Stored keys are offset so that 0 can mark an empty slot. The key that this makes 0 has slot 0. */
            stored[i] = keys[i] + UINT64_C(1);
            uint32_t mixed = (uint32_t)(stored[i] >> 32) * 0x85ebca6bu + (uint32_t)stored[i];
            hashes[i] = (mixed ^ mixed >> 15) * 0x9e3779b1u >> shift;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            fg_slot *slot = slots + hashes[i];
            if (FG_UNLIKELY(slot->key != stored[i]) && !(slot = find_slot(counter, hashes[i], stored[i])))
                return saw;
            if (differences) {
                slot->counts[labels[i]]++;
            } else {
                slot->counts[0] += rows - positives;
                slot->counts[1] += positives;
            }
        }
    }
    return saw;
}

static void list_counts(const fg_counter *counter, fg_counted *out)
{
    for (const fg_slot *slot = counter->slots + counter->newest;; slot = counter->slots + slot->before) {
        for (uint8_t label = 0; label < 2; label++)
            fg_append_counted(out, sizeof(item), slot->key - 1, label, slot->counts[label]);
        if (slot == counter->slots)
            return;
    }
}

FG_INLINE uint32_t integer_bin(uint64_t value) { return value < FG_BINS - 1 ? (uint32_t)value : FG_BINS - 1; }

/* Adding 2^52 leaves a small whole number in the low bits. */
FG_INLINE uint32_t float_bin(double value)
{
    double sum = value + 0x1p52;
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return integer_bin((bits - UINT64_C(0x4330000000000000)) | -(uint64_t)(sum - 0x1p52 != value));
}

static bool bin_columns(const fg_column *corner, int64_t step, int64_t rows, int64_t count, const uint8_t *labels,
                        fg_bins *bins)
{
    enum { AHEAD = 12, TRIAL = 3 };
    const int64_t first = 0;
    uint32_t found[FG_BINNED_COLUMNS];
    for (int64_t row = 0; row < rows; row++) {
        const fg_column line = {corner->values + row * corner->stride, step, corner->type};
        for (int64_t j = 0; j < count + 7; j += 8)
            __builtin_prefetch(line.values + AHEAD * corner->stride + j * step);
        switch (line.type) {
        case FG_INT8: FG_EACH_VALUE(int8_t, &line, found[i] = integer_bin((uint64_t)value)); break;
        case FG_UINT8: FG_EACH_VALUE(uint8_t, &line, found[i] = integer_bin(value)); break;
        case FG_INT16:
        case FG_UINT16: FG_EACH_VALUE(uint16_t, &line, found[i] = integer_bin(value)); break;
        case FG_INT32:
        case FG_UINT32:
        case FG_INT64:
        case FG_UINT64: FG_EACH_VALUE(item, &line, found[i] = integer_bin(value)); break;
        case FG_FLOAT32: FG_EACH_VALUE(float, &line, found[i] = float_bin(value)); break;
        case FG_FLOAT64: FG_EACH_VALUE(double, &line, found[i] = float_bin(value)); break;
        }
        int label = labels[row] & 1;
#pragma GCC unroll 8
        for (int64_t j = 0; j < count; j++)
            bins[j].counts[found[j]][label]++;
        int64_t spoiled = 0;
        for (int64_t j = 0; row == TRIAL && j < count; j++)
            spoiled += fg_overflowed(bins + j);
        if (2 * spoiled > count)
            return false;
    }
    return true;
}

static void list_bins(const fg_bins *bins, fg_counted *out)
{
    int end = FG_BINS;
    for (uint64_t both = 0; !both && end;)
        memcpy(&both, bins->counts[--end], sizeof both);
    for (int value = 0; value <= end; value++)
        for (uint8_t label = 0; label < 2; label++)
            fg_append_counted(out, sizeof(item), (uint64_t)value, label, bins->counts[value][label]);
}

const fg_count_kernels FG_TABLE = {tabulate, list_counts, bin_columns, list_bins};
