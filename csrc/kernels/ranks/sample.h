/* The nouns of the ranking kernels.
 *
 * A score of any type becomes a *key*: an unsigned integer of 32 or 64 bits in the same order, with -0.0 and 0.0
 * alike. Keys are dealt into *buckets* by range, and no bucket spans a change of the key's top bit, its *side*. That
 * frees a bit for the label: an *item* is key << 1 | label. One plain sort of a bucket's items then orders the
 * scores, and puts the negatives first within each tie. */
#pragma once

#include "base/column.h"
#include "base/precise.h"

FG_INLINE size_t fg_key_size(fg_type type) { return type >= FG_INT64 ? 8 : 4; }
FG_INLINE fg_type fg_key_type(fg_type type) { return type >= FG_INT64 ? FG_UINT64 : FG_UINT32; }

FG_INLINE uint64_t fg_get_key(const void *keys, size_t size, int64_t i)
{
    return size == 8 ? ((const uint64_t *)keys)[i] : ((const uint32_t *)keys)[i];
}

FG_INLINE void fg_put_key(void *keys, size_t size, int64_t i, uint64_t key)
{
    if (size == 8)
        ((uint64_t *)keys)[i] = key;
    else
        ((uint32_t *)keys)[i] = (uint32_t)key;
}

enum { FG_MERGE_NEGATIVES = 1, FG_MERGE_POSITIVES = 2 };

typedef struct {
    int64_t count;
    fg_column scores, labels;
    /* Without `any_labels` the positive label is 1, and the others must be all 0 or all -1. */
    bool any_labels;
    int64_t positive;
    const double *weights; /* optional */
    bool keep_rows;        /* items remember their rows */
    bool pairs_only;       /* nothing will walk the buckets, so they need not end up sorted */
    unsigned merges;       /* the classes whose scores matter only as they compare with the other's */
} fg_sample;

/* What reading a sample has come across. */
enum { FG_SAW_ZERO = 1, FG_SAW_MINUS_ONE = 2, FG_SAW_BAD = 4 };

FG_INLINE bool fg_saw_trouble(unsigned saw) { return saw >= (FG_SAW_ZERO | FG_SAW_MINUS_ONE); }

/* What travels with an item: its row if those are kept, else its weight, if there are weights. */
typedef union {
    double weight;
    int64_t row;
} fg_payload;

FG_INLINE bool fg_has_payload(const fg_sample *sample) { return sample->weights || sample->keep_rows; }

/* Some rows, summed up. `wins` is the weight of the pairs whose positive scores higher, `draws` of those tied. */
typedef struct {
    fg_precise positives, negatives, wins, draws;
    int64_t distinct;
} fg_pairs;

typedef struct {
    void *items;
    fg_payload *payload;
    int64_t count;
    bool side;
    fg_pairs pairs;
} fg_bucket;

/* For each distinct score from the highest down, the weight of each class at or above it. The low parts are
 * optional. */
typedef struct {
    int64_t count;
    uint64_t *keys;
    double *positives, *negatives, *positives_low, *negatives_low;
} fg_tally;
