/* Each loss is a function of the target y and the margin z that gives its value and first two derivatives in
 * z. The compiler drops whichever a caller does not use. A class is positive when y > 0. */
#include "kernels/linear/losses.h"

#include "simd/math.h"

typedef struct {
    vdouble value, slope, curvature;
} pointwise;

typedef pointwise loss_function(const fg_loss *loss, vdouble y, vdouble z);

static const vdouble ZERO = {0};

/* v for the positive class, -v for the other. */
FG_INLINE vdouble signed_by(vdouble y, vdouble v) { return (vdouble)((vmask)v ^ ((y <= 0) & INT64_MIN)); }

FG_INLINE pointwise squared(const fg_loss *loss, vdouble y, vdouble z)
{
    (void)loss;
    return (pointwise){0.5 * (z - y) * (z - y), z - y, vsplat(1)};
}

FG_INLINE pointwise huber(const fg_loss *loss, vdouble y, vdouble z)
{
    vdouble r = z - y, slope = vmin(vmax(r, vsplat(-loss->delta)), vsplat(loss->delta));
    return (pointwise){slope * (r - 0.5 * slope), slope, vselect(r == slope, vsplat(1), loss->damping * slope / r)};
}

FG_INLINE pointwise poisson(const fg_loss *loss, vdouble y, vdouble z)
{
    vdouble mean = vexp(z);
    return (pointwise){mean - y * z, vmin(mean - y, vsplat(loss->delta)), vmax(mean, loss->damping * y)};
}

FG_INLINE pointwise logistic(const fg_loss *loss, vdouble y, vdouble z)
{
    vdouble margin = signed_by(y, z), e = vexp_negative(-vabs(z)), sum = 1 + e;
    vdouble miss = vselect(margin < 0, vsplat(1), e) / sum;
    return (pointwise){vlog1p(e) + vmax(-margin, ZERO), signed_by(y, -miss),
                       vmax(e / (sum * sum), loss->damping * miss)};
}

FG_INLINE pointwise hinge(const fg_loss *loss, vdouble y, vdouble z)
{
    vdouble gap = 1 - signed_by(y, z);
    return (pointwise){vmax(gap, ZERO), vselect(gap > 0, signed_by(y, vsplat(-1)), ZERO),
                       vselect(gap > 0, loss->damping / gap, ZERO)};
}

/* With damping μ the gap g counts as (g + √(g² + 2μ)) / 2. */
FG_INLINE pointwise squared_hinge(const fg_loss *loss, vdouble y, vdouble z)
{
    vdouble inside = 1 - signed_by(y, z), gap = vmax(inside, ZERO);
    if (FG_UNLIKELY(loss->damping > 0)) {
        vdouble root = vsqrt(inside * inside + 2 * loss->damping);
        gap += loss->damping / (root + vabs(inside));
        vdouble rise = gap / root;
        return (pointwise){gap * gap, signed_by(y, -2 * gap * rise), 2 * rise * (rise + loss->damping / (root * root))};
    }
    return (pointwise){gap * gap, signed_by(y, -2 * gap), vselect(gap > 0, vsplat(2), ZERO)};
}

FG_INLINE vdouble targets(const fg_margins *block, int64_t at, int64_t lanes)
{
    return block->y ? vload_some(block->y + at, lanes) : ZERO;
}

FG_INLINE vdouble weights(const fg_margins *block, int64_t at, int64_t lanes)
{
    return block->weights ? vload_some(block->weights + at, lanes)
                          : (vdouble)((vmask)vsplat(1) & vfirst_bytes(8 * lanes));
}

/* weight · v, where a row of weight 0 is no row even if v overflowed. */
FG_INLINE vdouble weigh(vdouble weight, vdouble v) { return (vdouble)((vmask)(weight * v) & (weight != 0)); }

/* `plain` promises no weights and no curvature. */
FG_INLINE double sweep(loss_function *function, const fg_loss *given, const fg_margins *margins, double *slope_sum,
                       bool plain, bool want_value)
{
    const fg_loss loss = *given;
    const fg_margins block = *margins;
    vdouble values = ZERO, slopes = ZERO, poison = ZERO;
    /* Two vectors at a time give the core a second chain of work during the long latency of exp. */
    int64_t first = 0;
    for (; plain && block.y && first + 2 * DOUBLES <= block.count; first += 2 * DOUBLES) {
        vdouble z[2] = {vload(block.z + first), vload(block.z + first + DOUBLES)};
        pointwise a = function(&loss, vload(block.y + first), z[0]);
        pointwise b = function(&loss, vload(block.y + first + DOUBLES), z[1]);
        vstore(block.z + first, a.slope);
        vstore(block.z + first + DOUBLES, b.slope);
        if (want_value)
            values += a.value + b.value;
        slopes += a.slope + b.slope;
        poison += z[0] * 0 + z[1] * 0;
    }
    FG_EACH_VECTOR(k, lanes, block.count - first, {
        int64_t i = first + k;
        vdouble z = vload_some(block.z + i, lanes);
        pointwise at = function(&loss, targets(&block, i, lanes), z);
        if (!plain || lanes < DOUBLES) {
            vdouble weight = weights(&block, i, lanes);
            at = (pointwise){weigh(weight, at.value), weigh(weight, at.slope), weigh(weight, at.curvature)};
        }
        vstore(block.z + i, at.slope);
        if (!plain && block.curvature)
            vstore_some(block.curvature + i, at.curvature, lanes);
        if (want_value)
            values += at.value;
        slopes += at.slope;
        poison += z * 0;
    });
    *slope_sum += vsum(slopes);
    return vsum(values + poison);
}

FG_INLINE double run(loss_function *function, const fg_loss *loss, const fg_margins *block, double *slope_sum)
{
    bool plain = !block->weights && !block->curvature;
    if (block->want_value)
        return plain ? sweep(function, loss, block, slope_sum, true, true)
                     : sweep(function, loss, block, slope_sum, false, true);
    return plain ? sweep(function, loss, block, slope_sum, true, false)
                 : sweep(function, loss, block, slope_sum, false, false);
}

#define ENTRY_POINTS(name)                                                                                             \
    static double name##_block(const fg_loss *loss, const fg_margins *block, double *slope_sums)                       \
    {                                                                                                                  \
        return run(name, loss, block, slope_sums);                                                                     \
    }                                                                                                                  \
    static double name##_slope(const fg_loss *loss, double y, double z)                                                \
    {                                                                                                                  \
        return name(loss, vsplat(y), vsplat(z)).slope[0];                                                              \
    }                                                                                                                  \
    static fg_derivatives name##_derivatives(const fg_loss *loss, double y, double z)                                  \
    {                                                                                                                  \
        pointwise at = name(loss, vsplat(y), vsplat(z));                                                               \
        return (fg_derivatives){at.slope[0], at.curvature[0]};                                                         \
    }
#define ROW(name) {name##_block, name##_slope, name##_derivatives}

ENTRY_POINTS(squared)
ENTRY_POINTS(huber)
ENTRY_POINTS(poisson)
ENTRY_POINTS(logistic)
ENTRY_POINTS(hinge)
ENTRY_POINTS(squared_hinge)

/* The largest margin of each row in one vector of rows, or NaN if any is not finite. */
FG_INLINE vdouble top_margin(const fg_margins *block, int64_t at, int64_t lanes)
{
    vdouble top = vload_some(block->z + at, lanes), poison = top * 0;
    for (int64_t c = 1; c < block->outputs; c++) {
        vdouble z = vload_some(block->z + c * block->stride + at, lanes);
        top = vmax(top, z);
        poison += z * 0;
    }
    return top + poison;
}

/* loss = log Σ exp(z_c) - z_y. The other classes are summed apart from y's, so that nothing cancels when the
 * model is sure and right. For the curvature, y's probability is raised to at least `damping`. */
FG_INLINE vdouble softmax_rows(double damping, const fg_margins *block, int64_t at, int64_t lanes)
{
    vdouble y = targets(block, at, lanes), weight = weights(block, at, lanes), top = top_margin(block, at, lanes);
    vdouble own = ZERO, own_gap = ZERO, others = ZERO;
    for (int64_t c = 0; c < block->outputs; c++) {
        double *z = block->z + c * block->stride + at;
        vdouble gap = vload_some(z, lanes) - top, e = vexp_negative(gap);
        vmask is_own = y == (double)c;
        own = vselect(is_own, e, own);
        own_gap = vselect(is_own, gap, own_gap);
        others += vselect(is_own, ZERO, e);
        vstore(z, e);
    }
    vdouble inverse = 1 / (own + others), lent = vmax(damping - own * inverse, ZERO);
    for (int64_t c = 0; c < block->outputs; c++) {
        double *z = block->z + c * block->stride + at;
        vdouble p = vload(z) * inverse;
        if (block->curvature)
            vstore_some(block->curvature + c * block->curvature_stride + at,
                        p + lent * (vselect(y == (double)c, vsplat(1), ZERO) - p), lanes);
        vstore(z, weigh(weight, vselect(y == (double)c, -others * inverse, p)));
    }
    return top * 0 + (block->want_value ? weigh(weight, vlog1p(others + (own - 1)) - own_gap) : ZERO);
}

/* slope_c = p_c · (z_c - Σ p·z) */
FG_INLINE vdouble softmax_hessian_rows(const fg_margins *block, int64_t at, int64_t lanes)
{
    const double *p = block->curvature + at;
    vdouble mean = ZERO, weight = weights(block, at, lanes);
    for (int64_t c = 0; c < block->outputs; c++)
        mean +=
            vload_some(p + c * block->curvature_stride, lanes) * vload_some(block->z + c * block->stride + at, lanes);
    for (int64_t c = 0; c < block->outputs; c++) {
        double *z = block->z + c * block->stride + at;
        vstore(z, weight * vload_some(p + c * block->curvature_stride, lanes) * (vload_some(z, lanes) - mean));
    }
    return mean * 0;
}

static double softmax_block(const fg_loss *loss, const fg_margins *block, double *slope_sums)
{
    vdouble values = ZERO;
    FG_EACH_VECTOR(i, lanes, block->count,
                   values += loss->kind == FG_SOFTMAX ? softmax_rows(loss->damping, block, i, lanes)
                                                      : softmax_hessian_rows(block, i, lanes));
    for (int64_t c = 0; c < block->outputs; c++) {
        vdouble slopes = ZERO;
        for (int64_t i = 0; i < block->count; i += DOUBLES)
            slopes += vload(block->z + c * block->stride + i);
        slope_sums[c] += vsum(slopes);
    }
    return vsum(values);
}

FG_INLINE void binary_probabilities(const fg_margins *block, int64_t at, int64_t lanes, double *out)
{
    vdouble z = vload_some(block->z + at, lanes), e = vexp_negative(-vabs(z)), likely = 1 / (1 + e);
    vdouble negative = vselect(z < 0, likely, e * likely), positive = vselect(z < 0, e * likely, likely);
    for (int lane = 0; lane < lanes; lane++) {
        out[2 * (at + lane)] = negative[lane];
        out[2 * (at + lane) + 1] = positive[lane];
    }
}

FG_INLINE void softmax_probabilities(const fg_margins *block, int64_t at, int64_t lanes, double *out)
{
    vdouble top = top_margin(block, at, lanes), total = ZERO;
    for (int64_t c = 0; c < block->outputs; c++) {
        double *z = block->z + c * block->stride + at;
        vstore(z, vexp_negative(vload_some(z, lanes) - top));
        total += vload(z);
    }
    vdouble inverse = 1 / total;
    for (int64_t c = 0; c < block->outputs; c++) {
        vdouble p = vload(block->z + c * block->stride + at) * inverse;
        for (int lane = 0; lane < lanes; lane++)
            out[(at + lane) * block->outputs + c] = p[lane];
    }
}

static double scores(const fg_margins *block, bool probabilities, double *out)
{
    vdouble poison = ZERO;
    FG_EACH_VECTOR(i, lanes, block->count, poison += top_margin(block, i, lanes) * 0);
    if (probabilities && block->outputs == 1)
        FG_EACH_VECTOR(i, lanes, block->count, binary_probabilities(block, i, lanes, out));
    else if (probabilities)
        FG_EACH_VECTOR(i, lanes, block->count, softmax_probabilities(block, i, lanes, out));
    else if (block->outputs == 1)
        memcpy(out, block->z, (size_t)block->count * sizeof(double));
    else
        for (int64_t i = 0; i < block->count; i++)
            for (int64_t c = 0; c < block->outputs; c++)
                out[i * block->outputs + c] = block->z[c * block->stride + i];
    return vsum(poison);
}

const fg_loss_kernels FG_TABLE = {
    {
        [FG_SQUARED] = ROW(squared),
        [FG_HUBER] = ROW(huber),
        [FG_POISSON] = ROW(poisson),
        [FG_LOGISTIC] = ROW(logistic),
        [FG_HINGE] = ROW(hinge),
        [FG_SQUARED_HINGE] = ROW(squared_hinge),
        [FG_SOFTMAX] = {.block = softmax_block},
        [FG_SOFTMAX_HESSIAN] = {.block = softmax_block},
    },
    scores,
};
