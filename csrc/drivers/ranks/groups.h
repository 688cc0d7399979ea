/* One AUC per group of rows. */
#pragma once

#include "kernels/ranks/sample.h"

typedef struct {
    int64_t count;
    const int64_t *codes; /* row i is in group codes[i] - lowest */
    int64_t lowest;
    double ties;
    double *auc, *positives, *negatives; /* per group */
} fg_groups;

fg_status fg_rank_groups(const fg_sample *sample, const fg_groups *groups);
