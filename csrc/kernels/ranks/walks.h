/* Sorting a bucket, and the tie-aware walks over a sorted one. */
#pragma once

#include "dispatch.h"
#include "kernels/ranks/sample.h"

/* How items are cut to 32 bits, and whether that loses nothing. */
typedef struct {
    uint64_t least;
    int shift;
    bool exact;
} fg_cut;

FG_INLINE uint32_t fg_cut_item(fg_cut how, uint64_t item)
{
    return (uint32_t)(((item - how.least) >> how.shift & ~UINT64_C(1)) | (item & 1));
}

typedef struct {
    /* Moves the higher keys of a bucket into `upper`, about half of them, or none if all are equal. */
    void (*halve)(fg_bucket *bucket, fg_bucket *upper);
    bool (*is_sorted)(const fg_bucket *bucket);
    /* Writes the items, cut as finely as their range allows. */
    fg_cut (*cut)(const fg_bucket *bucket, uint32_t *out);
    /* With a payload, `room` holds two 64-bit words per item. */
    void (*sort)(const fg_bucket *bucket, uint64_t *room);
    /* Sets bucket->pairs. */
    void (*count_pairs)(fg_bucket *bucket, const fg_sample *sample);
    /* Writes the bucket's part of a tally, given the rows `above` it. */
    void (*tally)(const fg_bucket *bucket, const fg_sample *sample, const fg_pairs *above, const fg_tally *out);
    /* For each kept row, the weight of the other class that scores lower, with ties counting half. */
    void (*place)(const fg_bucket *bucket, const fg_sample *sample, const fg_pairs *below, double *out);
    /* Writes the size of each tie in order, single scores included. Weights must be counts. */
    void (*ties)(const fg_bucket *bucket, const fg_sample *sample, int64_t *sizes);
} fg_walk_kernels;

FG_DISPATCH(fg_walk_kernels, walks32)
FG_DISPATCH(fg_walk_kernels, walks64)

static inline const fg_walk_kernels *fg_walks(fg_type type)
{
    return fg_key_size(type) == 8 ? fg_walks64() : fg_walks32();
}
