/* CSR to CSC or back, or COO to either. Unlike SciPy's conversion it runs on the pool, and stays within its arrays even
 * if another thread writes to the input. */
#pragma once

#include "base/sparse.h"

typedef struct {
    const char *values;
    int64_t size;           /* of one value, in bytes */
    void *indices, *indptr; /* the result, with the integers of the input */
    char *moved;
    const void *others; /* for COO, whose pattern has no indptr and a line per entry: each entry's other coordinate */
} fg_transposition;

/* `sorted` tells that each line's indices rise. */
fg_status fg_transpose(const fg_pattern *pattern, bool sorted, const fg_transposition *arrays);
