/* Each column of a table, ranked against the same labels. */
#pragma once

#include "base/sparse.h"
#include "kernels/ranks/sample.h"

/* Some of the table's rows. Dense: `values` is the first column, and the others follow `step` bytes apart. Sparse:
 * `values` is the data of a CSC matrix. All parts have the same type. */
typedef struct {
    int64_t rows, step;
    fg_column values;
    bool sparse;
    fg_pattern pattern;
} fg_part;

typedef struct {
    fg_part parts[2]; /* one below the other; the second may have no rows */
    int64_t columns;
    const uint8_t *labels; /* 0 or 1 for each row */
    const double *weights; /* optional */
    bool omit_nan;
    double ties;
    double *auc;

    /* Optional, without weights, FG_TEST_FIELDS per column: what a Mann-Whitney test needs. The tails are exact
     * where fg_exact_cost is within `exact_budget`, and else NaN. They are also NaN where there are no ties and
     * the smaller sample has at most `tabulated` values, for which the caller has a quicker way. */
    double *tests;
    double exact_budget;
    int64_t tabulated;
} fg_columns;

enum { FG_TEST_U, FG_TEST_M, FG_TEST_N, FG_TEST_CUBES, FG_TEST_LOWER, FG_TEST_UPPER, FG_TEST_FIELDS };

fg_status fg_rank_columns(const fg_columns *table);
