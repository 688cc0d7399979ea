/* Counting the rows with each score, which beats sorting them where few scores are distinct. */
#pragma once

#include "base/arena.h"
#include "dispatch.h"
#include "kernels/ranks/sample.h"

/* A hash table of counts by key and label. */
typedef struct {
    uint64_t key;
    int64_t counts[2];
    int64_t before; /* the slot that was filled before this one, and at last slot 0 */
} fg_slot;

typedef struct {
    fg_slot *slots; /* 2^bits of them, zeros at first */
    int bits;
    int64_t room; /* for how many more keys, at most a quarter of the slots; -1 once a key did not fit */
    int64_t newest;
} fg_counter;

/* Rows that stand for a counter's counts. */
typedef struct {
    int64_t count;
    void *keys;
    uint8_t *labels;
    double *weights;
} fg_counted;

/* With room for `most` rows. Check arena->failed afterwards. */
FG_INLINE fg_counted fg_take_counted(fg_arena *arena, int64_t most, size_t size)
{
    return (fg_counted){0, fg_take(arena, most, size), fg_take(arena, most, 1), fg_take(arena, most, sizeof(double))};
}

/* Appends a row for `count` rows, if that is positive. */
FG_INLINE void fg_append_counted(fg_counted *rows, size_t size, uint64_t key, uint8_t label, int64_t count)
{
    fg_put_key(rows->keys, size, rows->count, key);
    rows->labels[rows->count] = label;
    rows->weights[rows->count] = (double)count;
    rows->count += count > 0;
}

FG_INLINE fg_sample fg_counted_sample(const fg_counted *rows, fg_type type)
{
    return (fg_sample){rows->count,
                       {rows->keys, (int64_t)fg_key_size(type), fg_key_type(type)},
                       {(char *)rows->labels, 1, FG_UINT8},
                       .weights = rows->weights};
}

/* Counts of small whole numbers by value and label. The last bin takes every other value. */
enum { FG_BINS = 129, FG_BINNED_COLUMNS = 64 };

typedef struct {
    uint32_t counts[FG_BINS][2];
} fg_bins;

FG_INLINE bool fg_overflowed(const fg_bins *bins)
{
    return bins->counts[FG_BINS - 1][0] | bins->counts[FG_BINS - 1][1];
}

typedef struct {
    unsigned (*tabulate)(const fg_sample *sample, int64_t first, int64_t end, fg_counter *counter);
    /* Appends up to two rows per key. */
    void (*list_counts)(const fg_counter *counter, fg_counted *rows);
    /* Adds each of up to FG_BINNED_COLUMNS columns, `step` bytes apart, to its bins, a row at a time. Returns false,
     * early, if most hold other values. */
    bool (*bin_columns)(const fg_column *corner, int64_t step, int64_t rows, int64_t columns, const uint8_t *labels,
                        fg_bins *bins);
    void (*list_bins)(const fg_bins *bins, fg_counted *rows);
} fg_count_kernels;

FG_DISPATCH(fg_count_kernels, counts32)
FG_DISPATCH(fg_count_kernels, counts64)

static inline const fg_count_kernels *fg_counts(fg_type type)
{
    return fg_key_size(type) == 8 ? fg_counts64() : fg_counts32();
}
