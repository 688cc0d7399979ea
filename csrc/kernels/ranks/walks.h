/* Sorting a bucket, and the tie-aware walks over a sorted one. `weights` is the sample's. */
#pragma once

#include "dispatch.h"
#include "kernels/ranks/sample.h"

typedef struct {
    /* Moves the higher keys of a bucket into `upper`, about half of them, or none if all are equal. */
    void (*halve)(fg_bucket *bucket, fg_bucket *upper);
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
