/* What a Mann-Whitney test needs to know of one ranked column. */
#pragma once

#include "drivers/ranks/ranking.h"

enum { FG_TEST_U, FG_TEST_M, FG_TEST_N, FG_TEST_CUBES, FG_TEST_LOWER, FG_TEST_UPPER, FG_TEST_FIELDS };

/* The tails are exact where fg_exact_cost is within `budget`, and else NaN. They are also NaN where there are no ties
 * and the smaller sample has at most `tabulated` values, for which the caller has a quicker way. */
typedef struct {
    double budget;
    int64_t tabulated;
} fg_exactness;

/* `pairs` are those of the ranking together with `zeros` more rows, which tie just below its bucket `upper`. `ties`
 * has room for a number per distinct score, and `out` gets FG_TEST_FIELDS values. */
fg_status fg_describe_test(const fg_ranking *ranking, const fg_pairs *pairs, int64_t upper, int64_t zeros,
                           fg_exactness exactness, int64_t *ties, double *out);
