/* AdaGrad in units that the stream itself supplies, written as follow-the-regularised-leader so that the penalties
 * are a function of the state and need no catching up (McMahan et al., 2013).
 *
 * Column j has deviations x from its running mean, or from 0, and the scale Σx² / Σ|x|. That is near the standard
 * deviation of a bell curve, but stays near 1 for a dummy however rare. Its rate is
 *
 *     step / (scale² · rms(slope) · (evidence + prior)^p),  evidence = Σ (slope·x / scale)² / rms(slope)²,
 *
 * which for p = 1/2 and no prior is AdaGrad's. The step falls with the length of the scaled rows, and grows with the
 * margins learned so far: a weak signal needs small steps and a strong one large steps.
 *
 * Scales and rates cost roots and quotients, and change slowly. So they are renewed only on a row that could change
 * them much, and on one in PERIOD of the others, which then stands for PERIOD rows in the scales. */
#include "kernels/linear/learner.h"

#include <math.h>

#include "base/random.h"
#include "simd/vector.h"

/* Chosen on the streams of bench/test_streams.py. Centred columns are often correlated, which wants a slow decay
 * (p = 1/2) but a step that falls faster with their number. Sparse ones are nearly independent (p = 3/4). */
typedef struct {
    double logit, spread, other; /* the unit of the margin: for log odds, per mean deviation of y, otherwise */
    double signal, bias, prior;
} tuning;

static const tuning CENTRED = {0.85, 0.6, 0.4, 0.65, 0.25, 6}, SPARSE = {1.3, 0.7, 0.5, 1.1, 0.1, 10};

enum { PERIOD = 32 };

static const vdouble ZERO = {0};

FG_INLINE double *field(const fg_example *row, int64_t output, int which)
{
    return row->fields + (FG_COLUMN_FIELDS + FG_OUTPUT_FIELDS * output + which) * row->stride;
}

FG_INLINE vdouble vsqrt(vdouble v)
{
    for (int lane = 0; lane < DOUBLES; lane++)
        v[lane] = sqrt(v[lane]);
    return v;
}

/* a / b, or 0 where b is 0 or too small to invert. */
FG_INLINE vdouble ratio(vdouble a, vdouble b) { return vselect(b > 1e-290, a / b, ZERO); }

FG_INLINE vdouble penalised(const fg_problem *problem, double weight, vdouble u, vdouble rate)
{
    vdouble threshold = problem->l1 * weight * rate;
    return (u - vmin(vmax(u, -threshold), threshold)) / (1 + problem->l2 * weight * rate);
}

/* The intercept is learned as a correction to a base: the one that would be best without any columns. */
static double intercept(const double *totals, int64_t output)
{
    const double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * output;
    return own[FG_BASE] + own[FG_BIAS];
}

static double base_of(fg_loss_kind loss, double weight, double mean)
{
    switch (loss) {
    case FG_SQUARED:
    case FG_HUBER: return mean;
    case FG_POISSON: return mean > 0 ? log(mean) : -log1p(weight);
    case FG_LOGISTIC: return log((weight * mean + 1) / (weight * (1 - mean) + 1));
    case FG_SOFTMAX: return log((weight * mean + 1) / (weight + 1));
    default: return 0;
    }
}

/* Takes the row's target into the running means, and returns the unit in which margins are measured. */
FG_INLINE double see_target(const fg_problem *problem, const tuning *tuned, double *totals, int64_t outputs, double y,
                            double share, bool renew)
{
    bool regression = problem->loss.kind == FG_SQUARED || problem->loss.kind == FG_HUBER;
    for (int64_t c = 0; problem->intercept && c < outputs; c++) {
        double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * c;
        double target = regression || problem->loss.kind == FG_POISSON ? y : outputs > 1 ? y == (double)c : y > 0;
        own[FG_TARGET_MEAN] += share * (target - own[FG_TARGET_MEAN]);
        if (renew || regression)
            own[FG_BASE] = base_of(problem->loss.kind, totals[FG_RELATIVE_WEIGHT], own[FG_TARGET_MEAN]);
    }
    if (!regression)
        return problem->loss.kind == FG_LOGISTIC || problem->loss.kind == FG_SOFTMAX ? tuned->logit : tuned->other;
    totals[FG_TARGET_SPREAD] += share * (fabs(y - totals[FG_TOTALS + FG_TARGET_MEAN]) - totals[FG_TARGET_SPREAD]);
    return tuned->spread * totals[FG_TARGET_SPREAD];
}

/* What the columns' fields say of a row before it is learned. */
typedef struct {
    double product; /* with the coefficients */
    double reach;   /* Σ rate · x² */
    bool unusual;   /* whether some x², times `alarm`, is over its column's Σx² */
} glance;

/* With `centre`, it first takes the columns' means from the row, and moves them by that `share` of what is left. */
FG_INLINE glance look(const fg_problem *problem, bool penalty, double weight, const fg_example *row, int64_t c,
                      bool centre, double share, double alarm)
{
    enum { CHAINS = DOUBLES < 8 ? 2 : 1 };
    double *means = row->fields + FG_MEAN * row->stride, *squares = row->fields + FG_SQUARES * row->stride;
    const double *coefficients = field(row, c, FG_UNPENALISED), *rates = field(row, c, FG_RATE);
    vdouble products[CHAINS] = {{0}}, reaches[CHAINS] = {{0}}, excess = ZERO;
    for (int64_t first = 0; first < row->count; first += CHAINS * DOUBLES)
        FG_UNROLLED (int chain = 0; chain < CHAINS; chain++) {
            int64_t j = first + chain * DOUBLES;
            vdouble x = vload(row->x + j);
            if (centre) {
                vdouble mean = vload(means + j);
                vstore(row->x + j, x -= mean);
                vstore(means + j, mean + share * x);
            }
            vdouble u = vload(coefficients + j), rate = vload(rates + j);
            products[chain] += x * (penalty ? penalised(problem, weight, u, rate) : u);
            reaches[chain] += x * x * rate;
            excess = vmax(excess, alarm * (x * x) - vload(squares + j));
        }
    return (glance){vsum(CHAINS > 1 ? products[0] + products[CHAINS - 1] : products[0]),
                    vsum(CHAINS > 1 ? reaches[0] + reaches[CHAINS - 1] : reaches[0]), vlane_bits(excess > 0)};
}

/* Takes the deviations `kept` · x into the columns' scales, leaves 1 / scale in row->room, and returns the row's
 * squared length in those scales. `shrunk` is set if any coefficient had to change. */
FG_INLINE double renew_scales(const fg_example *row, int64_t outputs, double weight, double kept, bool *shrunk)
{
    double *absolutes = row->fields + FG_ABSOLUTES * row->stride, *squares = row->fields + FG_SQUARES * row->stride;
    vdouble length = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = kept * vload(row->x + j), old_absolute = vload(absolutes + j), old_square = vload(squares + j);
        vdouble absolute = old_absolute + weight * vabs(x), square = old_square + weight * x * x;
        vstore(absolutes + j, absolute);
        vstore(squares + j, square);
        /* When a scale more than doubles, what was learned on the old one would be far too large. */
        vdouble inverse = ratio(absolute, square), twice_old = 2 * inverse * old_square;
        vmask jumped = twice_old < old_absolute;
        for (int64_t c = 0; FG_UNLIKELY(vlane_bits(jumped)) && c < outputs; c++) {
            double *u = field(row, c, FG_UNPENALISED) + j;
            *shrunk = true;
            vstore(u, vselect(jumped, vload(u) * twice_old / old_absolute, vload(u)));
        }
        vstore(row->room + j, inverse);
        length += (x * inverse) * (x * inverse);
    }
    return vsum(length);
}

typedef struct {
    double step, slope, curvature; /* the last two are weighted */
    double weight_before, kept, reach, rarity;
    bool renew; /* if so, row->room holds 1 / scale */
    const tuning *tuned;
} lesson;

/* Sets the rates that hold once the row's slope is counted, without changing a coefficient, and returns the reach. */
FG_INLINE double renew_rates(const fg_problem *problem, bool penalty, const fg_example *row, int64_t c, lesson by,
                             double prior)
{
    double *u = field(row, c, FG_UNPENALISED), *rates = field(row, c, FG_RATE), slope = by.kept * by.slope;
    double step = by.tuned == &SPARSE ? by.step * sqrt(sqrt(prior)) : by.step;
    vdouble reach = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = vload(row->x + j), square = vload(field(row, c, FG_SLOPE_SQUARES) + j) + (slope * x) * (slope * x);
        vdouble inverse = vload(row->room + j), squared = inverse * inverse, root = vsqrt(square * squared + prior);
        vdouble rate = ratio(step * squared, by.tuned == &SPARSE ? root * vsqrt(root) : root);
        if (penalty) {
            vdouble w = penalised(problem, by.weight_before, vload(u + j), vload(rates + j));
            vstore(u + j, w + (vload(u + j) - w) * ratio(rate, vload(rates + j)));
        }
        vstore(rates + j, rate);
        reach += rate * x * x;
    }
    return vsum(reach);
}

FG_INLINE void move_output(const fg_problem *problem, bool penalty, double *totals, const fg_example *row, int64_t c,
                           lesson by)
{
    double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * c, all = own[FG_BIAS_SQUARES] += by.slope * by.slope;
    double bias_rate = problem->intercept && all > 0 ? by.tuned->bias * by.step / sqrt(all) : 0;
    if (FG_UNLIKELY(by.renew || by.rarity * by.slope * by.slope > all)) {
        if (!by.renew)
            renew_scales(row, 0, 0, 0, NULL); /* only for their inverses */
        by.reach = renew_rates(problem, penalty, row, c, by, by.tuned->prior * all / totals[FG_ROWS]);
    }
    /* The step that would result if the slope were taken where it ends. It cannot overshoot the row. */
    double move = by.slope / (1 + by.curvature * (by.kept * by.kept * by.reach + bias_rate));
    own[FG_BIAS] -= bias_rate * move;
    double *u = field(row, c, FG_UNPENALISED), *squares = field(row, c, FG_SLOPE_SQUARES), slope = by.kept * by.slope;
    const double *rates = field(row, c, FG_RATE);
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = vload(row->x + j);
        vstore(squares + j, vload(squares + j) + (slope * x) * (slope * x));
        vstore(u + j, vload(u + j) - by.kept * move * (vload(rates + j) * x));
    }
}

/* The last three are those of the problem and the state, given apart so that they can be constants. */
FG_INLINE void learn_with(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                          const fg_loss_kernels *losses, bool penalty, int64_t outputs, bool centred)
{
    double *totals = state->totals, before = totals[FG_RELATIVE_WEIGHT], rows = totals[FG_ROWS] + 1;
    double *z = row->room + row->stride, *curvatures = z + 8 * outputs, *reaches = curvatures + 2 * outputs;
    const tuning *tuned = centred ? &CENTRED : &SPARSE;
    /* Weights count relative to their running mean, so their unit does not matter. */
    double weight = row->weight > 0 ? row->weight * rows / (totals[FG_WEIGHT] + row->weight) : 0;
    double share = weight > 0 ? weight / (before + weight) : 0;
    /* A row is unusual if it adds over 1 / rarity to a sum. If neither x² nor slope² is, then their product adds
     * at most about as much as all earlier rows. */
    double rarity = rows > PERIOD * PERIOD ? sqrt(rows) : PERIOD;
    bool centre = centred && problem->intercept, shrunk = false, unusual = rarity * weight > before;
    for (int64_t c = 0; c < outputs; c++) {
        glance seen = centre && c == 0 ? look(problem, penalty, before, row, c, true, share, rarity * weight)
                                       : look(problem, penalty, before, row, c, false, 0, rarity * weight);
        z[8 * c] = row->margins[c];
        z[8 * c + 1] = seen.product;
        reaches[c] = seen.reach;
        unusual |= seen.unusual;
        row->margins[c] += seen.product + intercept(totals, c);
    }
    if (!(row->weight > 0))
        return;

    totals[FG_ROWS] = rows;
    totals[FG_WEIGHT] += row->weight;
    totals[FG_RELATIVE_WEIGHT] += weight;
    /* Drawn, since rows at a fixed period are no fair sample of a periodic stream. */
    bool renew = unusual || fg_random(0, (uint64_t)((vbits)vsplat(rows))[0]) % PERIOD == 0;
    double kept = centre ? 1 - share : 1; /* of each deviation, now that its mean has moved */
    double unit = see_target(problem, tuned, totals, outputs, row->y, share, renew);
    if (FG_UNLIKELY(renew)) {
        double stands_for = unusual ? 1 : PERIOD;
        double length = problem->intercept + renew_scales(row, outputs, stands_for * weight, kept, &shrunk);
        totals[FG_LENGTHS] += stands_for * share * (length - totals[FG_LENGTHS]);
    }
    double signal = 0;
    for (int64_t c = 0; c < outputs; c++) {
        double part = kept * (shrunk ? look(problem, penalty, before, row, c, false, 0, 0).product : z[8 * c + 1]);
        z[8 * c] += part + intercept(totals, c);
        signal += fabs(part) / (double)outputs;
    }
    double cap = 20 * unit + 4 * totals[FG_SIGNAL];
    totals[FG_SIGNAL] += share * ((signal < cap ? signal : cap) - totals[FG_SIGNAL]);
    unit += tuned->signal * totals[FG_SIGNAL];

    double root = sqrt(totals[FG_LENGTHS] > 1 ? totals[FG_LENGTHS] : 1);
    lesson by = {unit / (centred ? root * sqrt(root) : root), 0, 0, before, kept, *reaches, rarity, renew, tuned};
    if (outputs == 1) {
        fg_derivatives at = losses->of[problem->loss.kind].derivatives(&problem->loss, row->y, *z);
        by.slope = weight * at.slope;
        by.curvature = weight * at.curvature;
        if (weight > 0 && fabs(by.slope) < 1e100)
            move_output(problem, penalty, totals, row, 0, by);
        return;
    }
    fg_margins margins = {1, outputs, z, 8, &row->y, &weight, curvatures, 1, false};
    losses->of[problem->loss.kind].block(&problem->loss, &margins, curvatures + outputs);
    for (int64_t c = 0; c < outputs; c++) {
        by.slope = z[8 * c];
        by.curvature = 2 * weight * curvatures[c] * (1 - curvatures[c]);
        by.reach = reaches[c];
        if (fabs(by.slope) < 1e100)
            move_output(problem, penalty, totals, row, c, by);
    }
}

static void learn(const fg_problem *problem, const fg_learner_state *state, const fg_example *given,
                  const fg_loss_kernels *losses)
{
    const fg_example row = *given;
    if (problem->l1 > 0 || problem->l2 > 0)
        learn_with(problem, state, &row, losses, true, problem->outputs, state->centred);
    else if (problem->outputs > 1 || !state->centred)
        learn_with(problem, state, &row, losses, false, problem->outputs, state->centred);
    else
        learn_with(problem, state, &row, losses, false, 1, true);
}

static double coefficients(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                           int64_t output)
{
    vdouble shift = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble w = penalised(problem, state->totals[FG_RELATIVE_WEIGHT], vload(field(row, output, FG_UNPENALISED) + j),
                              vload(field(row, output, FG_RATE) + j));
        vstore(row->x + j, w);
        shift -= w * vload(row->fields + FG_MEAN * row->stride + j);
    }
    return vsum(shift);
}

const fg_learner_kernels FG_TABLE = {learn, coefficients, intercept};
