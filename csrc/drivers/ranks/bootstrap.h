/* The stratified bootstrap of the AUC, on rows that are already sorted. */
#pragma once

#include "base/common.h"

/* Each class is cut into blocks of this many rows. The caller draws how many of a resample's rows come from each
 * block, and the draws within a block then stay in cache and take few random bits. */
enum { FG_BOOTSTRAP_BLOCK = 4096 };

typedef struct {
    int64_t positives, negatives, resamples;
    const uint32_t *lower, *reached; /* per positive, how many negatives score lower, and lower or the same */
    const int64_t *positive_draws, *negative_draws; /* resamples × blocks */
    uint64_t seed;
    double *auc;
} fg_resampling;

fg_status fg_bootstrap(const fg_resampling *plan);
