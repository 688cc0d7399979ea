/* Random numbers as a function of (seed, position), so that any thread can draw any part of a stream.
 * The mixing function is that of SplitMix64 (Steele, Lea and Flood, 2014). */
#pragma once

#include "base/common.h"

FG_INLINE uint64_t fg_random(uint64_t seed, uint64_t position)
{
    uint64_t bits = seed + (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Uniform on [0, bound), with a bias below bound / 2^64. */
FG_INLINE uint64_t fg_below(uint64_t bits, uint64_t bound) { return (uint64_t)((__uint128_t)bits * bound >> 64); }

/* Uniform on [0, 1). */
FG_INLINE double fg_uniform(uint64_t bits) { return (double)(int64_t)(bits >> 11) * 0x1p-53; }
