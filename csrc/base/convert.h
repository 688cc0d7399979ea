/* The copy of a table as floats, for a table that the kernels cannot read as it is. */
#pragma once

#include "base/column.h"

typedef struct {
    const fg_column *lines; /* each line, or with a `step` only the first */
    int64_t count, length, step;
    void *out;       /* count × length */
    bool single;     /* float32 rather than float64 */
    bool transposed; /* `out` is length × count */
} fg_conversion;

fg_status fg_convert(const fg_conversion *table);
