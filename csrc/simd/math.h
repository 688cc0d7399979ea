/* exp, log1p and sqrt on vectors, to a few units in the last place. */
#pragma once

#include <math.h>

#include "simd/vector.h"

#define FG_LN2_HIGH 0x1.62e42fee00000p-1 /* its product with any exponent is exact */
#define FG_LN2_LOW 0x1.a39ef35793c76p-33

/* e^x for -708.5 <= x <= 710, as 2^n · e^r with |r| <= ln 2 / 2 and e^r from its Taylor series. The series is
 * grouped in pairs (Estrin's scheme) because SGD waits for each result before it can start the next. */
FG_INLINE vdouble vexp_in_range(vdouble x)
{
    const double rounder = 0x1.8p52 + 1022; /* leaves n + 1022, the biased exponent of 2^(n-1), in the low bits */
    vdouble shifted = x * 0x1.71547652b82fep0 + rounder, n = shifted - rounder;
    vdouble r = x - n * FG_LN2_HIGH - n * FG_LN2_LOW, r2 = r * r, r4 = r2 * r2;
    vdouble from0 = (2 + 2 * r) + r2 * (1 + r * (2. / 6));
    vdouble from4 = (2. / 24 + r * (2. / 120)) + r2 * (2. / 720 + r * (2. / 5040));
    vdouble from8 = (2. / 40320 + r * (2. / 362880)) + r2 * (2. / 3628800 + r * (2. / 39916800));
    vdouble twice = (from0 + r4 * from4) + r4 * r4 * (from8 + r4 * (2. / 479001600));
    return twice * (vdouble)((vbits)shifted << 52);
}

/* e^x for x <= 0. Results below about 3e-308 are 0. */
FG_INLINE vdouble vexp_negative(vdouble x) { return vexp_in_range(vmax(x, vsplat(-708.5))); }

FG_INLINE vdouble vexp(vdouble x) { return vexp_negative(vmin(x, vsplat(710))); }

/* log(1 + x) for finite x >= 0, as k·ln 2 + 2·atanh(f / (2 + f)) with 1 + x = 2^k · (1 + f). */
FG_INLINE vdouble vlog1p(vdouble x)
{
    vbits power = (vbits)((1 + x) * 0x1.6a09e667f3bcdp0) & UINT64_C(0x7ff0000000000000);
    vdouble k = (vdouble)(power >> 52 | UINT64_C(0x4330000000000000)) - (0x1p52 + 1023);
    vdouble s = (x + (1 - (vdouble)power)) / (x + (1 + (vdouble)power));
    vdouble s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    vdouble from3 = (2. / 3 + s2 * (2. / 5)) + s4 * (2. / 7 + s2 * (2. / 9));
    vdouble from11 = (2. / 11 + s2 * (2. / 13)) + s4 * (2. / 15 + s2 * (2. / 17));
    vdouble series = from3 + s8 * (from11 + s8 * (2. / 19));
    return k * FG_LN2_HIGH + (2 * s + (s * s2 * series + k * FG_LN2_LOW));
}

FG_INLINE vdouble vsqrt(vdouble v)
{
    for (int lane = 0; lane < DOUBLES; lane++)
        v[lane] = sqrt(v[lane]);
    return v;
}
