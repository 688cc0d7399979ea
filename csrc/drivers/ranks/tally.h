/* What is computed from tallies. */
#pragma once

#include "kernels/ranks/sample.h"

/* The area under the ROC curve up to `max_fpr`, below 1, standardised by McClish's rule. */
double fg_partial_auc(const fg_tally *tally, double max_fpr);

/* Keeps the first entry, the last, and those where the step to the next differs from the step from the last. */
void fg_keep_corners(fg_tally *tally);

/* Turns keys into the scores that they stand for, in place: float64, or int64 or uint64 for integer types. */
void fg_decode_keys(uint64_t *keys, int64_t count, fg_type type);

/* The reverse, from a column of a 64-bit type. */
void fg_encode_keys(const fg_column *scores, int64_t count, uint64_t *keys);

/* Subtracts the entry before the first, which must exist, from that one and all the others. */
void fg_move_origin(fg_tally *tally);

/* The tally of the rows of both. `out` has room for both, and low parts if either has. */
void fg_merge_tallies(const fg_tally *a, const fg_tally *b, fg_tally *out);

/* Adds the pairs of a positive from `a` and a negative from `b` to pairs->wins and pairs->draws. It takes time in
 * proportion to the shorter tally, times the logarithm of their ratio. */
void fg_cross_tallies(const fg_tally *a, const fg_tally *b, fg_pairs *pairs);
