/* Rows are read a block at a time into keys and labels, by loops simple enough for the compiler to vectorise. */
#include "kernels/ranks/keys.h"

#include "kernels/ranks/item.h"

#define INFINITE ((item)(BITS == 64 ? UINT64_C(0x7ff) << 52 : 0xffu << 23))

/* A float's bits are its sign and its magnitude. */
FG_INLINE item key_of_float(item bits)
{
    item negative = -(bits >> (BITS - 1));
    return TOP + (((bits & ~TOP) ^ negative) - negative);
}

static unsigned encode(const fg_column *scores, int64_t first, int64_t count, void *out)
{
    item *restrict keys = out, beyond = 0;
    switch (scores->type) {
    case FG_INT8: FG_EACH_VALUE(int8_t, scores, keys[i] = (item)value ^ TOP); break;
    case FG_UINT8: FG_EACH_VALUE(uint8_t, scores, keys[i] = value); break;
    case FG_INT16: FG_EACH_VALUE(int16_t, scores, keys[i] = (item)value ^ TOP); break;
    case FG_UINT16: FG_EACH_VALUE(uint16_t, scores, keys[i] = value); break;
    case FG_INT32:
    case FG_INT64: FG_EACH_VALUE(item, scores, keys[i] = value ^ TOP); break;
    case FG_UINT32:
    case FG_UINT64: FG_EACH_VALUE(item, scores, keys[i] = value); break;
    case FG_FLOAT32:
    case FG_FLOAT64:
        FG_EACH_VALUE(item, scores, keys[i] = key_of_float(value), beyond |= INFINITE - (value & ~TOP));
        break;
    }
    return beyond & TOP ? FG_SAW_BAD : 0;
}

/* A table stored by rows is read a few rows at a time, so that each column gets a whole cache line. */
static unsigned encode_columns(const fg_column *first, int64_t step, int64_t rows, int64_t columns, void *out,
                               int64_t apart)
{
    enum { TALL = 64 / sizeof(item), AHEAD = 16, OTHERWISE = 64 };
    bool floats = first->type == FG_FLOAT32 || first->type == FG_FLOAT64;
    const int64_t stride = first->stride;
    item *restrict keys = out, beyond[TALL] = {0};
    int64_t row = 0;
    for (; floats && columns > 1 && row + TALL <= rows; row += TALL) {
        const char *from = first->values + row * stride;
        for (int i = 0; i < TALL; i++)
            __builtin_prefetch(from + (AHEAD + i) * stride);
        for (int64_t j = 0; j < columns; j++, from += step) {
            item values[TALL];
            __builtin_prefetch(from + (AHEAD + j % TALL) * stride + (TALL - 1 - j % TALL) * step);
            for (int i = 0; i < TALL; i++)
                values[i] = *(const item *)(from + i * stride);
            for (int i = 0; i < TALL; i++) {
                beyond[i] |= INFINITE - (values[i] & ~TOP);
                keys[j * apart + row + i] = key_of_float(values[i]);
            }
        }
    }
    unsigned saw = 0;
    for (int i = 0; i < TALL; i++)
        saw |= beyond[i] & TOP ? FG_SAW_BAD : 0;
    for (int64_t length = columns > 1 ? OTHERWISE : rows; row < rows; row += length)
        for (int64_t j = 0; j < columns; j++)
            saw |= encode(&(fg_column){first->values + j * step, stride, first->type}, row, fg_min(length, rows - row),
                          keys + j * apart + row);
    return saw;
}

/* Labels become small codes first, so that the checks run on bytes. */
#define CODE(value, minus_one) ((value) == 1 ? 1 : (value) == 0 ? 2 : (minus_one) ? 4 : 8)
#define READ_LABELS(type, is_signed)                                                                                   \
    if (sample->any_labels)                                                                                            \
        FG_EACH_VALUE(type, &sample->labels, labels[i] = value == (type)positive);                                     \
    else                                                                                                               \
        FG_EACH_VALUE(type, &sample->labels, labels[i] = CODE(value, is_signed && value == (type) - 1));               \
    break

static unsigned label(const fg_sample *sample, int64_t first, int64_t count, uint8_t *restrict labels)
{
    int64_t positive = sample->positive;
    if (!sample->any_labels && sample->labels.type == FG_INT64) { /* the usual case, in fewer steps */
        int64_t bits = 0, all = 1;
        FG_EACH_VALUE(int64_t, &sample->labels, labels[i] = value & 1, bits |= value, all &= value);
        if (bits == 0 || bits == 1)
            return all ? 0 : FG_SAW_ZERO;
    }
    switch (sample->labels.type) {
    case FG_INT8: READ_LABELS(int8_t, true);
    case FG_UINT8: READ_LABELS(uint8_t, false);
    case FG_INT16: READ_LABELS(int16_t, true);
    case FG_UINT16: READ_LABELS(uint16_t, false);
    case FG_INT32: READ_LABELS(int32_t, true);
    case FG_UINT32: READ_LABELS(uint32_t, false);
    case FG_INT64: READ_LABELS(int64_t, true);
    case FG_UINT64: READ_LABELS(uint64_t, false);
    case FG_FLOAT32: READ_LABELS(float, true);
    case FG_FLOAT64: READ_LABELS(double, true);
    }
    uint8_t codes = 0;
    for (int64_t i = 0; i < count; i++) {
        codes |= labels[i];
        labels[i] &= 1;
    }
    return codes >> 1;
}

typedef struct {
    item keys[BLOCK];
    uint8_t labels[BLOCK];
} rows;

FG_INLINE unsigned read_rows(const fg_sample *sample, int64_t first, int64_t count, rows *block)
{
    return encode(&sample->scores, first, count, block->keys) | label(sample, first, count, block->labels);
}

FG_INLINE item item_of(const rows *block, int64_t i) { return block->keys[i] << 1 | block->labels[i]; }

FG_INLINE fg_payload payload_of(const fg_sample *sample, int64_t row)
{
    return sample->keep_rows ? (fg_payload){.row = row} : (fg_payload){.weight = sample->weights[row]};
}

static unsigned split(const fg_sample *sample, fg_bucket sides[2])
{
    item *items = sides[0].items;
    fg_payload *payload = sides[0].payload;
    int64_t low = 0, high = sample->count;
    unsigned saw = 0;
    rows block;
    for (int64_t first = 0; first < sample->count; first += BLOCK) {
        int64_t count = fg_min(BLOCK, sample->count - first);
        saw |= read_rows(sample, first, count, &block);
        item all = TOP;
        for (int64_t i = 0; i < count; i++)
            all &= block.keys[i];
        if (all && !payload) { /* probabilities are all on one side */
            high -= count;
            for (int64_t i = 0; i < count; i++)
                items[high + i] = item_of(&block, i);
            continue;
        }
        for (int64_t i = 0; i < count; i++) { /* the slot that is not kept is written again later */
            items[low] = items[high - 1] = item_of(&block, i);
            if (payload)
                payload[low] = payload[high - 1] = payload_of(sample, first + i);
            int64_t side = (int64_t)(block.keys[i] >> (BITS - 1));
            high -= side;
            low += 1 - side;
        }
    }
    sides[0] = (fg_bucket){.items = items, .payload = payload, .count = low};
    sides[1] = (fg_bucket){items + low, payload ? payload + low : NULL, sample->count - low, .side = true};
    return saw;
}

static void cells(const fg_scale *scale, const void *given, int64_t count, uint32_t *restrict out)
{
    const item *restrict keys = given;
    signed_item nearest = (signed_item)scale->nearest, farthest = (signed_item)scale->farthest;
    item shift = (item)scale->shift, middle = scale->middle;
    for (int64_t i = 0; i < count; i++) {
        item below = (keys[i] >> (BITS - 1)) - 1;
        signed_item d = (signed_item)((keys[i] ^ below) & ~TOP);
        d = d < nearest ? nearest : d;
        d = d > farthest ? farthest : d;
        out[i] = (uint32_t)(((item)(d - nearest) >> shift ^ below) + middle);
    }
}

static unsigned count_rows(const fg_sample *sample, int64_t first, int64_t end, const fg_map *map, int64_t *sizes)
{
    unsigned saw = 0;
    item keys[BLOCK];
    uint32_t cell[BLOCK];
    for (; first < end; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= encode(&sample->scores, first, count, keys);
        cells(&map->scale, keys, count, cell);
        FG_UNROLLED (int64_t i = 0; i < count; i++)
            sizes[map->bucket[cell[i]]]++;
    }
    return saw;
}

FG_INLINE unsigned deal_with(bool carry, const fg_sample *sample, int64_t first, int64_t end, const fg_map *map,
                             int64_t *restrict next, const int64_t *restrict limit, const fg_bucket *all)
{
    item *restrict items = all->items;
    fg_payload *restrict payload = all->payload;
    unsigned saw = 0;
    rows block;
    uint32_t cell[BLOCK];
    for (; first < end; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= read_rows(sample, first, count, &block);
        cells(&map->scale, block.keys, count, cell);
        for (int64_t i = 0; i < count; i++)
            block.keys[i] = item_of(&block, i);
        for (int64_t i = 0; i < count; i++) {
            unsigned bucket = map->bucket[cell[i]];
            int64_t place = next[bucket]++;
            if (FG_UNLIKELY(place >= limit[bucket])) /* the scores changed after they were counted */
                return FG_SAW_BAD;
            __builtin_prefetch((char *)(items + place) + 64, 1);
            items[place] = block.keys[i];
            if (carry) {
                __builtin_prefetch(payload + place + 8, 1);
                payload[place] = payload_of(sample, first + i);
            }
        }
    }
    return saw;
}

static unsigned deal(const fg_sample *sample, int64_t first, int64_t end, const fg_map *map, int64_t *next,
                     const int64_t *limit, const fg_bucket *all)
{
    return all->payload ? deal_with(true, sample, first, end, map, next, limit, all)
                        : deal_with(false, sample, first, end, map, next, limit, all);
}

static unsigned copy_rising(const fg_sample *sample, int64_t first, int64_t end, const fg_bucket *all, bool *rising)
{
    item *restrict items = all->items, before = 0, falls = 0;
    unsigned saw = encode(&sample->scores, fg_max(first - 1, 0), 1, &before);
    rows block;
    for (; first < end && !falls; first += BLOCK) {
        int64_t count = fg_min(BLOCK, end - first);
        saw |= read_rows(sample, first, count, &block);
        falls = block.keys[0] < before;
        items[first] = item_of(&block, 0);
        for (int64_t i = 1; i < count; i++) {
            falls |= -(item)(block.keys[i] < block.keys[i - 1]);
            items[first + i] = item_of(&block, i);
        }
        before = block.keys[count - 1];
        for (int64_t i = 0; all->payload && i < count; i++)
            all->payload[first + i] = payload_of(sample, first + i);
    }
    *rising = !falls;
    return saw;
}

static void compare_all(const void *given, const uint8_t *labels, int64_t count, fg_pairs *pairs)
{
    const item *keys = given;
    signed_item classes[2][32 + LANES];
    int64_t positives = 0;
    for (int64_t i = 0; i < count; i++) {
        classes[0][i - positives] = classes[1][positives] = (signed_item)(keys[i] ^ TOP);
        positives += labels[i] & 1;
    }
    int64_t negatives = count - positives, won = 0, drawn = 0;
    vitem wins = {0}, draws = {0}, lanes = {0}, some;
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = lane;
    for (int64_t first = 0; first < negatives; first += LANES) {
        memcpy(&some, classes[0] + first, sizeof some);
        vitem present = lanes < (signed_item)(negatives - first);
        for (int64_t i = 0; i < positives; i++) {
            wins -= (classes[1][i] > some) & present;
            draws -= (classes[1][i] == some) & present;
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        won += wins[lane];
        drawn += draws[lane];
    }
    *pairs = (fg_pairs){{(double)positives, 0}, {(double)negatives, 0}, {(double)won, 0}, {(double)drawn, 0}, 0};
}

const fg_key_kernels FG_TABLE = {encode,     encode_columns, label,       split,      cells,
                                 count_rows, deal,           copy_rising, compare_all};
