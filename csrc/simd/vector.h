/* Vectors as wide as the target's registers, in GCC and Clang vector extensions. Wider ones would compile to
 * scalar compares. */
#pragma once

#include <string.h>

#include "base/common.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define FG_VECTOR __attribute__((vector_size(FG_VECTOR_BYTES)))

typedef double vdouble FG_VECTOR;
typedef int64_t vmask FG_VECTOR; /* what comparing two vdouble gives: all ones or all zeros per lane */
typedef uint64_t vbits FG_VECTOR;

enum { DOUBLES = FG_VECTOR_BYTES / sizeof(double) };

FG_INLINE vdouble vsplat(double x) { return x - (vdouble){0}; }

FG_INLINE vdouble vload(const double *from)
{
    vdouble v;
    memcpy(&v, from, sizeof v);
    return v;
}

FG_INLINE void vstore(double *to, vdouble v) { memcpy(to, &v, sizeof v); }

/* C has no ?: on vectors. */
FG_INLINE vdouble vselect(vmask mask, vdouble yes, vdouble no)
{
    return (vdouble)((mask & (vmask)yes) | (~mask & (vmask)no));
}

FG_INLINE double vsum(vdouble v)
{
    for (int half = DOUBLES / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            v[i] += v[i + half];
    return v[0];
}
