/* Part of a dense row or column, read less X's shift. Only the builds with FG_SHIFTED spend anything on that. */
#pragma once

#include "kernels/linear/row.h"

typedef struct {
    const stored *x;
    const double *along; /* one shift for each value, or else NULL */
    double level;        /* and then one for them all */
} strip;

FG_INLINE strip strip_of(const stored *x, const double *along, const double *levels, int64_t number)
{
    return (strip){x, along, FG_SHIFTED && levels ? levels[number] : 0};
}

/* `count` values from j on. The other lanes are finite. */
FG_INLINE vreal vtake(strip from, int64_t j, int64_t count)
{
#if FG_SHIFTED
    return vread_some(from.x + j, count) - (from.along ? vload_some(from.along + j, count) : vsplat(from.level));
#else
    return vread_some(from.x + j, count);
#endif
}
