/* Each column of a table, ranked against the same labels. */
#pragma once

#include "base/sparse.h"
#include "drivers/ranks/u_test.h"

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

    double *tests; /* optional, without weights: fg_describe_test of each column */
    fg_exactness exactness;
} fg_columns;

fg_status fg_rank_columns(const fg_columns *table);
