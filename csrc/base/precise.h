/* Numbers held as the sum of two doubles, which carries about 106 bits. Counts of pairs are exact in them, and sums
 * of weights so nearly exact that the order of the terms does not reach the rounded result.
 *
 * Users must be compiled without contraction of a·b + c. */
#pragma once

#include <math.h>

#include "base/common.h"

typedef struct {
    double high, low;
} fg_precise;

/* a + b, with the rounding error of that addition collected in `low`. */
FG_INLINE fg_precise fg_plus_double(fg_precise a, double b)
{
    double sum = a.high + b, from_b = sum - a.high;
    return (fg_precise){sum, a.low + ((a.high - (sum - from_b)) + (b - from_b))};
}

FG_INLINE fg_precise fg_normal(fg_precise a) { return fg_plus_double((fg_precise){a.high, 0}, a.low); }

FG_INLINE fg_precise fg_plus(fg_precise a, fg_precise b)
{
    a.low += b.low;
    return fg_normal(fg_plus_double(a, b.high));
}

FG_INLINE fg_precise fg_minus(fg_precise a, fg_precise b) { return fg_plus(a, (fg_precise){-b.high, -b.low}); }

FG_INLINE fg_precise fg_times(fg_precise a, fg_precise b)
{
    double product = a.high * b.high;
    return (fg_precise){product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
}

/* a / b, rounded to a double. */
FG_INLINE double fg_quotient(fg_precise a, fg_precise b)
{
    double first = a.high / b.high;
    if (a.low == 0 && b.low == 0)
        return first;
    return first + fg_minus(a, fg_times(b, (fg_precise){first, 0})).high / b.high;
}

FG_INLINE fg_precise fg_from_count(__uint128_t count)
{
    if (count < UINT64_C(1) << 53)
        return (fg_precise){(double)(int64_t)count, 0};
    double high = (double)count;
    return (fg_precise){high, (double)(__int128_t)(count - (__uint128_t)high)};
}
