/* A group of rows shares one random number, and steps on from it by the golden ratio. That spreads the group's bars
 * evenly, while no period of the data can last from one group to the next. */
#include "kernels/linear/draw.h"

#include "base/random.h"
#include "simd/math.h"

enum { GROUP = 64 };

static const uint64_t GOLDEN = UINT64_C(0x9e3779b97f4a7c15);

/* Writes the weights of `count` rows to h, and returns a bit for each that is drawn. */
FG_INLINE uint64_t draw_group(const fg_lottery lottery, double bar, int64_t first, int64_t count, double *h)
{
    vbits turns = {0};
    for (int lane = 0; lane < DOUBLES; lane++)
        turns[lane] = GOLDEN * (uint64_t)lane;
    turns += fg_random(lottery.seed, (uint64_t)first);
    uint64_t drawn = 0;
    FG_EACH_VECTOR(j, lanes, count, {
        vdouble v = lottery.weights ? vload_some(lottery.weights + first + j, lanes) : vsplat(1);
        if (lottery.pair[0])
            v *= vload_some(lottery.pair[0] + first + j, lanes) * vload_some(lottery.pair[1] + first + j, lanes);
        vstore(h + j, v);
        if (lottery.importance)
            v *= vload_some(lottery.importance + first + j, lanes);
        vdouble uniform = (vdouble)(turns >> 12 | (vbits)vsplat(1)) - 1;
        drawn |= (uint64_t)(vlane_bits(v > bar * uniform) & ((1u << lanes) - 1)) << j;
        turns += GOLDEN * DOUBLES;
    });
    return drawn;
}

static int64_t rows(const fg_lottery *given, int64_t *first, int64_t end, int64_t most, int64_t *picks, double *roots)
{
    const fg_lottery lottery = *given;
    /* Only a share of the groups is read, and in those the bars are that much lower. */
    double bar = lottery.ceiling ? fmin(lottery.threshold, 2 * lottery.ceiling) : lottery.threshold;
    int64_t count = 0, next = *first;
    for (double h[GROUP]; next < end && count < most;) {
        int64_t start = next & -GROUP, size = fg_min(GROUP, end - start);
        uint64_t drawn = 0;
        if (bar >= lottery.threshold * fg_uniform(fg_random(~lottery.seed, (uint64_t)start)))
            drawn =
                size == GROUP ? draw_group(lottery, bar, start, GROUP, h) : draw_group(lottery, bar, start, size, h);
        for (drawn &= UINT64_MAX << (next - start); drawn && count < most; drawn &= drawn - 1, count++) {
            picks[count] = start + __builtin_ctzll(drawn);
            double least =
                lottery.importance ? lottery.threshold / lottery.importance[picks[count]] : lottery.threshold;
            double own = h[__builtin_ctzll(drawn)];
            roots[count] = own > least ? own : least;
        }
        next = drawn ? start + __builtin_ctzll(drawn) : start + size;
    }
    FG_EACH_VECTOR(i, lanes, count, vstore_some(roots + i, vsqrt(vload_some(roots + i, lanes)), lanes));
    *first = next;
    return count;
}

const fg_draw_kernels FG_TABLE = {rows};
