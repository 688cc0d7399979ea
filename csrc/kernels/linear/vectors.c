#include "kernels/linear/vectors.h"

#include "simd/math.h"

static double dot(const double *a, const double *b, int64_t count)
{
    vdouble sums[4] = {{0}};
    int64_t i = 0;
    for (; i + 4 * DOUBLES <= count; i += 4 * DOUBLES)
        FG_UNROLLED (int v = 0; v < 4; v++)
            sums[v] += vload(a + i + v * DOUBLES) * vload(b + i + v * DOUBLES);
    FG_EACH_VECTOR(j, lanes, count - i, sums[0] += vload_some(a + i + j, lanes) * vload_some(b + i + j, lanes));
    return vsum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static double sum_abs(const double *x, int64_t count)
{
    vdouble sums[4] = {{0}};
    int64_t i = 0;
    for (; i + 4 * DOUBLES <= count; i += 4 * DOUBLES)
        FG_UNROLLED (int v = 0; v < 4; v++)
            sums[v] += vabs(vload(x + i + v * DOUBLES));
    FG_EACH_VECTOR(j, lanes, count - i, sums[0] += vabs(vload_some(x + i + j, lanes)));
    return vsum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void add(double *y, double a, const double *x, int64_t count)
{
    FG_EACH_VECTOR(i, lanes, count, vstore_some(y + i, vload_some(y + i, lanes) + a * vload_some(x + i, lanes), lanes));
}

static void mix(double *y, double b, double a, const double *x, int64_t count)
{
    FG_EACH_VECTOR(i, lanes, count,
                   vstore_some(y + i, b * vload_some(y + i, lanes) + a * vload_some(x + i, lanes), lanes));
}

static void affine(double *y, double a, double b, int64_t count)
{
    FG_EACH_VECTOR(i, lanes, count, vstore_some(y + i, a * vload_some(y + i, lanes) + b, lanes));
}

static double centre_and_scale(double *out, const double *r, double a, const double *means, const double *factors,
                               int64_t count)
{
    vdouble sum = {0};
    FG_EACH_VECTOR(i, lanes, count, {
        vdouble mean = vload_some(means + i, lanes);
        vdouble v = (vload_some(r + i, lanes) - a * mean) * vload_some(factors + i, lanes);
        vstore_some(out + i, v, lanes);
        sum += v * mean;
    });
    return vsum(sum);
}

static void drain(double *restrict y, float *restrict x, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        y[i] += x[i];
        x[i] = 0;
    }
}

static void decays(double *out, int64_t first, int64_t count, double decay)
{
    FG_EACH_VECTOR(i, lanes, count,
                   vstore_some(out + i, vexp_negative(-decay * vlog1p((double)(first + i) + vlane_numbers())), lanes));
}

static fg_summary summarise(const double *x, int64_t count)
{
    vdouble low = vsplat(x[0]), high = low, sum = {0}, poison = {0};
    vmask zeros = {0}, fractions = {0};
    FG_EACH_VECTOR(i, lanes, count, {
        vmask present = vfirst_bytes(8 * lanes);
        vdouble v = vload_some(x + i, lanes), filled = lanes == DOUBLES ? v : vselect(present, v, vsplat(x[0]));
        low = vmin(low, filled);
        high = vmax(high, filled);
        sum += v;
        poison += v * 0;
        zeros -= (v == 0) & present;
        fractions -= (vabs(v) + 0x1p52) - 0x1p52 != vabs(v);
    });
    fg_summary summary = {low[0], high[0], vsum(sum + poison), 0, 0};
    for (int lane = 0; lane < DOUBLES; lane++) {
        summary.low = low[lane] < summary.low ? low[lane] : summary.low;
        summary.high = high[lane] > summary.high ? high[lane] : summary.high;
        summary.zeros += zeros[lane];
        summary.fractions += fractions[lane];
    }
    return summary;
}

static double variance(const double *weights, const double *p, int64_t count)
{
    vdouble sum = {0};
    FG_EACH_VECTOR(i, lanes, count, {
        vdouble v = vload_some(p + i, lanes);
        sum += v * (1 - v) * (weights ? vload_some(weights + i, lanes) : vsplat(1));
    });
    return vsum(sum);
}

static int64_t count_below(const double *x, double share, const double *bounds, const double *weights, int64_t count)
{
    vmask found = {0};
    FG_EACH_VECTOR(i, lanes, count, {
        vmask below = vload_some(x + i, lanes) + 1e-150 < share * vload_some(bounds + i, lanes);
        found -= weights ? below & (vload_some(weights + i, lanes) > 0) : below;
    });
    int64_t total = 0;
    for (int lane = 0; lane < DOUBLES; lane++)
        total += found[lane];
    return total;
}

const fg_vector_kernels FG_TABLE = {dot,   sum_abs, add,       mix,      affine,     centre_and_scale,
                                    drain, decays,  summarise, variance, count_below};
