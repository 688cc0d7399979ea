/* From scores and labels to items in buckets. Functions that read the sample return what they saw. */
#pragma once

#include "dispatch.h"
#include "kernels/ranks/sample.h"

/* A monotone map from keys to cells. A key's distance from the middle of all keys is clamped and shifted, which for
 * floats gives a logarithmic scale on either side of 0. */
typedef struct {
    uint64_t nearest, farthest;
    int shift;
    uint32_t middle; /* half the number of cells */
} fg_scale;

/* The same to buckets, by a table that groups the cells. */
enum { FG_CELLS = 1 << 13 };

typedef struct {
    fg_scale scale;
    uint16_t bucket[FG_CELLS];
} fg_map;

typedef struct {
    unsigned (*encode)(const fg_column *scores, int64_t first, int64_t count, void *keys);
    /* `encode` for whole columns that lie `step` bytes apart. Their keys go `apart` places apart. */
    unsigned (*encode_columns)(const fg_column *first, int64_t step, int64_t rows, int64_t columns, void *keys,
                               int64_t apart);
    unsigned (*label)(const fg_sample *sample, int64_t first, int64_t count, uint8_t *labels);
    /* Fills two buckets, one for each side, from the room that sides[0] points to. */
    unsigned (*split)(const fg_sample *sample, fg_bucket sides[2]);
    void (*cells)(const fg_scale *scale, const void *keys, int64_t count, uint32_t *cells);
    unsigned (*count)(const fg_sample *sample, int64_t first, int64_t end, const fg_map *map, int64_t *sizes);
    /* Sends each row to place next[bucket]++ of `all`, which must stay below limit[bucket]. */
    unsigned (*deal)(const fg_sample *sample, int64_t first, int64_t end, const fg_map *map, int64_t *next,
                     const int64_t *limit, const fg_bucket *all);
    /* Copies rows to the same places of `all`, as long as their keys do not fall. */
    unsigned (*copy_rising)(const fg_sample *sample, int64_t first, int64_t end, const fg_bucket *all, bool *rising);
    /* Counts the pairs of at most 32 unweighted rows one by one, which beats sorting so few. It leaves pairs->distinct
     * at 0. */
    void (*compare_all)(const void *keys, const uint8_t *labels, int64_t count, fg_pairs *pairs);
} fg_key_kernels;

FG_DISPATCH(fg_key_kernels, keys32)
FG_DISPATCH(fg_key_kernels, keys64)

static inline const fg_key_kernels *fg_keys(fg_type type) { return fg_key_size(type) == 8 ? fg_keys64() : fg_keys32(); }
