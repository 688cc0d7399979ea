/* A sample in sorted order: the one core that every ranking metric reads. */
#pragma once

#include "base/arena.h"
#include "kernels/ranks/sample.h"

/* Up to this many rows are ranked on one thread, as two buckets. */
enum { FG_SMALL_SAMPLE = 12000 };

typedef struct {
    fg_sample sample; /* what the buckets hold: the caller's rows, or their counts by score */
    fg_bucket *buckets;
    int64_t bucket_count;
    fg_pairs pairs;
    fg_bucket sides[2];
    fg_arena arena;
} fg_ranking;

/* FG_BAD_INPUT means a NaN or a wrong label. Release ranking->arena afterwards, whatever the status. */
fg_status fg_rank(fg_ranking *ranking, const fg_sample *sample);

FG_INLINE int64_t fg_room_per_row(bool payload) { return payload ? 4 : 2; }

/* The same on one thread, in the caller's memory: `fg_room_per_row` 64-bit words per row. */
fg_status fg_rank_within(fg_ranking *ranking, const fg_sample *sample, uint64_t *room);

/* The rows of both, where every score in `upper` is above every score in `lower`. */
fg_pairs fg_stack(const fg_pairs *lower, const fg_pairs *upper);

/* (wins + ties · draws) / pairs, or NaN if a class is missing. */
double fg_auc(const fg_pairs *pairs, double ties);

/* `out` has room for ranking->pairs.distinct entries. */
fg_status fg_write_tally(const fg_ranking *ranking, const fg_tally *out);

/* Σ (rise in recall) · precision. */
fg_status fg_average_precision(const fg_ranking *ranking, double *result);

/* For each row, the weight of the other class that scores lower, ties counting half. Needs keep_rows. */
fg_status fg_write_placements(const fg_ranking *ranking, double *out);
