/* Draws of rows in proportion to their weights. */
#pragma once

#include "dispatch.h"

/* Row i weighs hᵢ = weightsᵢ · pair[0]ᵢ · pair[1]ᵢ. Either `weights` or the `pair` may be NULL, for ones.
 *
 * Rows with hᵢ below the `threshold` are kept with probability hᵢ / threshold and then weigh `threshold`, which
 * leaves any sum over rows unbiased. 0 keeps every row that has weight. Each row's threshold is divided by its
 * `importance`, if that is given. */
typedef struct {
    const double *weights, *pair[2], *importance;
    double threshold;
    uint64_t seed;
    double ceiling; /* optional: no row weighs more, so most need not be read if the threshold is far higher */
} fg_lottery;

typedef struct {
    /* Lists up to `most` rows from [*first, end) with the roots of their weights, and returns how many. It moves
     * *first past the rows that it has decided on. */
    int64_t (*rows)(const fg_lottery *lottery, int64_t *first, int64_t end, int64_t most, int64_t *picks,
                    double *roots);
} fg_draw_kernels;

FG_DISPATCH(fg_draw_kernels, draw)
