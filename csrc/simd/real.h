/* The number types of one build of a kernel: X holds `stored`, and arithmetic is in `real`, which is at least
 * as wide. Meson sets FG_STORED and FG_REAL. */
#pragma once

#include "simd/vector.h"

typedef FG_STORED stored;
typedef FG_REAL real;
typedef real vreal FG_VECTOR;

enum { LANES = FG_VECTOR_BYTES / sizeof(real) };

typedef stored vstored __attribute__((vector_size(LANES * sizeof(stored))));

FG_INLINE vreal vreal_load(const real *from)
{
    vreal v;
    memcpy(&v, from, sizeof v);
    return v;
}

FG_INLINE void vreal_store(real *to, vreal v) { memcpy(to, &v, sizeof v); }

FG_INLINE vreal vreal_load_some(const real *from, int64_t count)
{
    return (vreal)vload_words(from, count * (int64_t)(sizeof(real) / 4));
}

/* Adds the first `count` lanes to memory. */
FG_INLINE void vreal_add_some(real *to, vreal v, int64_t count)
{
    if (count == LANES)
        vreal_store(to, vreal_load(to) + v);
    else
        for (int lane = 0; lane < LANES - 1; lane++)
            if (lane < count)
                to[lane] += v[lane];
}

/* v, in a register. The compiler would rather load it again for each use, and loads are the scarcer. */
FG_INLINE vreal vheld(vreal v)
{
#if defined(__x86_64__)
    __asm__("" : "+v"(v));
#endif
    return v;
}

FG_INLINE vreal vwiden(vstored v)
{
    vreal wide = {0}; /* gcc 12 splits __builtin_convertvector in two, but turns this loop into one instruction */
    for (int i = 0; i < LANES; i++)
        wide[i] = v[i];
    return wide;
}

/* LANES values of X. */
FG_INLINE vreal vread(const stored *from)
{
    vstored v;
    memcpy(&v, from, sizeof v);
    return vwiden(v);
}

/* The first `count` values, 1 <= count <= LANES, then zeros. */
FG_INLINE vreal vread_some(const stored *from, int64_t count)
{
    if (__builtin_constant_p(count) && count == LANES)
        return vread(from);
    vmask words = vload_words(from, count * (int64_t)(sizeof(stored) / 4));
    vstored v;
    memcpy(&v, &words, sizeof v);
    return vwiden(v);
}

/* out[i] = the sum of v[i]'s lanes, for four vectors at the cost of about one. */
FG_INLINE void vsum_four(const vreal v[4], real out[4])
{
#if FG_VECTOR_BYTES >= 32 && defined(__AVX2__)
    typedef real half __attribute__((vector_size(32)));
    half h[4];
    for (int i = 0; i < 4; i++) {
        half parts[FG_VECTOR_BYTES / 32];
        memcpy(parts, &v[i], sizeof parts);
        h[i] = FG_VECTOR_BYTES == 32 ? parts[0] : parts[0] + parts[FG_VECTOR_BYTES / 32 - 1];
    }
    if (sizeof(real) == 8) {
        __m256d a = (__m256d)h[0], b = (__m256d)h[1], c = (__m256d)h[2], d = (__m256d)h[3];
        __m256d ab = _mm256_unpacklo_pd(a, b) + _mm256_unpackhi_pd(a, b);
        __m256d cd = _mm256_unpacklo_pd(c, d) + _mm256_unpackhi_pd(c, d);
        __m256d sums = _mm256_blend_pd(ab, cd, 12) + _mm256_permute2f128_pd(ab, cd, 0x21);
        memcpy(out, &sums, 4 * sizeof(real));
    } else {
        __m256 a = (__m256)h[0], b = (__m256)h[1], c = (__m256)h[2], d = (__m256)h[3];
        __m256 ab = _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b);
        __m256 cd = _mm256_unpacklo_ps(c, d) + _mm256_unpackhi_ps(c, d);
        __m256 all = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xee);
        __m128 sums = _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
        memcpy(out, &sums, 4 * sizeof(float));
    }
#else
    for (int i = 0; i < 4; i++) {
        out[i] = v[i][0];
        for (int lane = 1; lane < LANES; lane++)
            out[i] += v[i][lane];
    }
#endif
}
