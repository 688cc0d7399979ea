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

FG_INLINE vdouble vabs(vdouble v) { return (vdouble)((vmask)v & INT64_MAX); }

/* The larger and the smaller of v and a bound. A NaN in v stays. */
#if FG_VECTOR_BYTES == 32 && defined(__AVX2__)
FG_INLINE vdouble vmax(vdouble v, vdouble bound) { return _mm256_max_pd(bound, v); }
FG_INLINE vdouble vmin(vdouble v, vdouble bound) { return _mm256_min_pd(bound, v); }
#else
FG_INLINE vdouble vmax(vdouble v, vdouble bound) { return vselect(v < bound, bound, v); }
FG_INLINE vdouble vmin(vdouble v, vdouble bound) { return vselect(v > bound, bound, v); }
#endif

/* Bit i tells whether lane i is set. */
FG_INLINE unsigned vlane_bits(vmask mask)
{
#if FG_VECTOR_BYTES == 64 && defined(__AVX512DQ__)
    return _mm512_movepi64_mask((__m512i)mask);
#elif FG_VECTOR_BYTES == 32 && defined(__AVX2__)
    return (unsigned)_mm256_movemask_pd((__m256d)mask);
#else
    unsigned bits = 0;
    for (int i = 0; i < DOUBLES; i++)
        bits |= (unsigned)mask[i] & 1u << i;
    return bits;
#endif
}

FG_INLINE vdouble vlane_numbers(void)
{
    vdouble v = {0};
    for (int i = 0; i < DOUBLES; i++)
        v[i] = i;
    return v;
}

/* A mask whose first `bytes` bytes are set, for 0 <= bytes <= FG_VECTOR_BYTES. */
FG_INLINE vmask vfirst_bytes(int64_t bytes)
{
    static const int64_t edge[16] __attribute__((aligned(128))) = {-1, -1, -1, -1, -1, -1, -1, -1};
    vmask mask;
    memcpy(&mask, (const char *)edge + 64 - bytes, sizeof mask);
    return mask;
}

/* The first `words` 32-bit words at `from`, then zeros. No byte after them is touched. */
FG_INLINE vmask vload_words(const void *from, int64_t words)
{
#if FG_VECTOR_BYTES == 64 && defined(__AVX512F__)
    return (vmask)_mm512_maskz_loadu_epi32((__mmask16)((1u << words) - 1), from);
#elif FG_VECTOR_BYTES == 32 && defined(__AVX2__)
    return (vmask)_mm256_maskload_ps(from, (__m256i)vfirst_bytes(4 * words));
#else
    typedef int32_t __attribute__((may_alias)) word;
    int32_t FG_VECTOR v = {0};
    for (int i = 0; i < FG_VECTOR_BYTES / 4; i++)
        if (i < words)
            v[i] = ((const word *)from)[i];
    return (vmask)v;
#endif
}

/* vload and vstore for the first `count` lanes, 1 <= count <= DOUBLES. A constant DOUBLES costs nothing. */
FG_INLINE vdouble vload_some(const double *from, int64_t count)
{
    if (__builtin_constant_p(count) && (count == DOUBLES || count == 1))
        return count == 1 ? (vdouble){*from} : vload(from);
    return (vdouble)vload_words(from, 2 * count);
}

FG_INLINE void vstore_some(double *to, vdouble v, int64_t count)
{
    if (count == DOUBLES)
        vstore(to, v);
    else
        for (int i = 0; i < DOUBLES - 1; i++)
            if (i < count)
                to[i] = v[i];
}

/* Runs the statement for each vector of an array: `at` is its first index and `lanes` its length. The
 * statement is compiled twice, so that whole vectors pay nothing for the last one. */
#define FG_EACH_VECTOR(at, lanes, count, ...)                                                                          \
    do {                                                                                                               \
        int64_t at = 0;                                                                                                \
        for (const int64_t lanes = DOUBLES, last_ = (count) - DOUBLES; at <= last_; at += lanes) {                     \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        if (at < (count)) {                                                                                            \
            const int64_t lanes = (count) - at;                                                                        \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    } while (0)
