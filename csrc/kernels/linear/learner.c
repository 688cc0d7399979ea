/* AdaGrad in units that the stream itself supplies, written as follow-the-regularised-leader so that the penalties
 * are a function of the state and need no catching up (McMahan et al., 2013).
 *
 * Column j has deviations x from its running mean, or from 0, and the scale Σx² / Σ|x|. That is near the standard
 * deviation of a bell curve, but stays near 1 for a dummy however rare. Its rate is
 *
 *     step / (scale² · rms(slope) · (evidence + prior)^p),  evidence = Σ (slope·x / scale)² / rms(slope)²,
 *
 * which for p = 1/2 and no prior is AdaGrad's. The step falls with the length of the scaled rows, and grows with the
 * margins learned so far: a weak signal needs small steps and a strong one large steps. */
#include "kernels/linear/learner.h"

#include <math.h>

#include "simd/vector.h"

/* Chosen on the streams of bench/test_streams.py. Centred columns are often correlated, which wants a slow decay
 * (p = 1/2) but a step that falls faster with their number. Sparse ones are nearly independent (p = 3/4). */
typedef struct {
    double logit, spread, other; /* the unit of the margin: for log odds, per mean deviation of y, otherwise */
    double signal, bias, prior;
} tuning;

static const tuning CENTRED = {0.85, 0.6, 0.4, 0.65, 0.25, 6}, SPARSE = {1.3, 0.7, 0.5, 1.1, 0.1, 10};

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

FG_INLINE vdouble coefficient(const fg_problem *problem, bool penalty, double weight, const fg_example *row,
                              int64_t output, int64_t j)
{
    vdouble u = vload(field(row, output, FG_UNPENALISED) + j);
    return penalty ? penalised(problem, weight, u, vload(field(row, output, FG_RATE) + j)) : u;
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
static double see_target(const fg_problem *problem, const tuning *tuned, double *totals, double y, double share)
{
    bool regression = problem->loss.kind == FG_SQUARED || problem->loss.kind == FG_HUBER;
    for (int64_t c = 0; problem->intercept && c < problem->outputs; c++) {
        double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * c;
        double target = regression || problem->loss.kind == FG_POISSON ? y
                        : problem->outputs > 1                         ? y == (double)c
                                                                       : y > 0;
        own[FG_TARGET_MEAN] += share * (target - own[FG_TARGET_MEAN]);
        own[FG_BASE] = base_of(problem->loss.kind, totals[FG_RELATIVE_WEIGHT], own[FG_TARGET_MEAN]);
    }
    if (!regression)
        return problem->loss.kind == FG_LOGISTIC || problem->loss.kind == FG_SOFTMAX ? tuned->logit : tuned->other;
    totals[FG_TARGET_SPREAD] += share * (fabs(y - totals[FG_TOTALS + FG_TARGET_MEAN]) - totals[FG_TARGET_SPREAD]);
    return tuned->spread * totals[FG_TARGET_SPREAD];
}

/* Takes the row into the columns' means and scales, leaves its deviations in x and 1 / scale in `inverses`, and
 * returns its squared length in those scales. `shrunk` is set if any coefficient had to change. */
FG_INLINE double see_columns(const fg_example *row, int64_t outputs, bool centre, double weight, double share,
                             double *inverses, bool *shrunk)
{
    double *means = row->fields + FG_MEAN * row->stride, *absolutes = row->fields + FG_ABSOLUTES * row->stride;
    double *squares = row->fields + FG_SQUARES * row->stride;
    vdouble length = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = vload(row->x + j);
        if (centre) {
            vstore(means + j, vload(means + j) + share * x);
            vstore(row->x + j, x *= 1 - share);
        }
        vdouble absolute = vload(absolutes + j) + weight * vabs(x), square = vload(squares + j) + weight * x * x;
        vdouble inverse = ratio(absolute, square);
        /* When a scale more than doubles, what was learned on the old one would be far too large. */
        vdouble twice_old = 2 * inverse * vload(squares + j);
        vmask jumped = twice_old < vload(absolutes + j);
        for (int64_t c = 0; FG_UNLIKELY(vlane_bits(jumped)) && c < outputs; c++) {
            double *u = field(row, c, FG_UNPENALISED) + j;
            *shrunk = true;
            vstore(u, vselect(jumped, vload(u) * twice_old / vload(absolutes + j), vload(u)));
        }
        vstore(absolutes + j, absolute);
        vstore(squares + j, square);
        vstore(inverses + j, inverse);
        length += (x * inverse) * (x * inverse);
    }
    return vsum(length);
}

typedef struct {
    double step, slope, curvature; /* the last two are weighted */
    double weight_before;
    const tuning *tuned;
} lesson;

FG_INLINE void move_output(const fg_problem *problem, bool penalty, double *totals, const fg_example *row, int64_t c,
                           lesson by, const double *inverses, double *rates)
{
    double *u = field(row, c, FG_UNPENALISED), *squares = field(row, c, FG_SLOPE_SQUARES),
           *rate = field(row, c, FG_RATE);
    double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * c;
    own[FG_BIAS_SQUARES] += by.slope * by.slope;
    double bias_rate =
        problem->intercept && own[FG_BIAS_SQUARES] > 0 ? by.tuned->bias * by.step / sqrt(own[FG_BIAS_SQUARES]) : 0;
    double prior = by.tuned->prior * own[FG_BIAS_SQUARES] / totals[FG_ROWS];
    double step = by.tuned == &SPARSE ? by.step * sqrt(sqrt(prior)) : by.step;
    vdouble reach = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = vload(row->x + j), square = vload(squares + j) + (by.slope * x) * (by.slope * x);
        vstore(squares + j, square);
        vdouble inverse = vload(inverses + j), squared = inverse * inverse, root = vsqrt(square * squared + prior);
        vdouble now = ratio(step * squared, by.tuned == &SPARSE ? root * vsqrt(root) : root);
        vstore(rates + j, now);
        reach += now * x * x;
    }
    /* The step that would result if the slope were taken where it ends. It cannot overshoot the row. */
    double move = by.slope / (1 + by.curvature * (vsum(reach) + bias_rate));
    own[FG_BIAS] -= bias_rate * move;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble now = vload(rates + j), start = vload(u + j);
        if (penalty) {
            vdouble w = penalised(problem, by.weight_before, start, vload(rate + j));
            start = w + (start - w) * ratio(now, vload(rate + j));
            vstore(rate + j, now);
        }
        vstore(u + j, start - move * now * vload(row->x + j));
    }
}

/* With `centre`, it first takes the columns' means from the row. */
FG_INLINE double product(const fg_problem *problem, bool penalty, double weight, const fg_example *row, int64_t c,
                         bool centre)
{
    vdouble sum = ZERO, other = ZERO;
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble x = vload(row->x + j), turn = other;
        if (centre)
            vstore(row->x + j, x -= vload(row->fields + FG_MEAN * row->stride + j));
        other = sum + x * coefficient(problem, penalty, weight, row, c, j);
        sum = turn;
    }
    return vsum(sum + other);
}

/* The last three are those of the problem and the state, given apart so that they can be constants. */
FG_INLINE void learn_with(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                          const fg_loss_kernels *losses, bool penalty, int64_t outputs, bool centred)
{
    double *totals = state->totals, before = totals[FG_RELATIVE_WEIGHT], *inverses = row->room;
    double *rates = inverses + row->stride, *z = rates + row->stride, *curvatures = z + 8 * outputs;
    const tuning *tuned = centred ? &CENTRED : &SPARSE;
    bool centre = centred && problem->intercept, shrunk = false;
    for (int64_t c = 0; c < outputs; c++) {
        z[8 * c] = row->margins[c];
        z[8 * c + 1] = centre && c == 0 ? product(problem, penalty, before, row, c, true)
                                        : product(problem, penalty, before, row, c, false);
        row->margins[c] += z[8 * c + 1] + intercept(totals, c);
    }
    if (!(row->weight > 0))
        return;

    /* Weights count relative to their running mean, so their unit does not matter. */
    double weight = row->weight * (totals[FG_ROWS] += 1) / (totals[FG_WEIGHT] += row->weight);
    double share = weight / (totals[FG_RELATIVE_WEIGHT] += weight),
           unit = see_target(problem, tuned, totals, row->y, share);
    double length = problem->intercept + (centre ? see_columns(row, outputs, true, weight, share, inverses, &shrunk)
                                                 : see_columns(row, outputs, false, weight, share, inverses, &shrunk));
    totals[FG_LENGTHS] += share * (length - totals[FG_LENGTHS]);
    double signal = 0;
    for (int64_t c = 0; c < outputs; c++) {
        double part =
            shrunk ? product(problem, penalty, before, row, c, false) : z[8 * c + 1] * (centre ? 1 - share : 1);
        z[8 * c] += part + intercept(totals, c);
        signal += fabs(part) / (double)outputs;
    }
    double cap = 20 * unit + 4 * totals[FG_SIGNAL];
    totals[FG_SIGNAL] += share * ((signal < cap ? signal : cap) - totals[FG_SIGNAL]);
    unit += tuned->signal * totals[FG_SIGNAL];

    double root = sqrt(totals[FG_LENGTHS] > 1 ? totals[FG_LENGTHS] : 1),
           step = unit / (centred ? root * sqrt(root) : root);
    if (outputs == 1) {
        fg_derivatives at = losses->of[problem->loss.kind].derivatives(&problem->loss, row->y, *z);
        if (weight > 0 && fabs(weight * at.slope) < 1e100)
            move_output(problem, penalty, totals, row, 0,
                        (lesson){step, weight * at.slope, weight * at.curvature, before, tuned}, inverses, rates);
        return;
    }
    fg_margins margins = {1, outputs, z, 8, &row->y, &weight, curvatures, 1, false};
    losses->of[problem->loss.kind].block(&problem->loss, &margins, curvatures + outputs);
    for (int64_t c = 0; c < outputs; c++) {
        double curvature = 2 * weight * curvatures[c] * (1 - curvatures[c]);
        if (fabs(z[8 * c]) < 1e100)
            move_output(problem, penalty, totals, row, c, (lesson){step, z[8 * c], curvature, before, tuned}, inverses,
                        rates);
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
        vdouble w = coefficient(problem, true, state->totals[FG_RELATIVE_WEIGHT], row, output, j);
        vstore(row->x + j, w);
        shift -= w * vload(row->fields + FG_MEAN * row->stride + j);
    }
    return vsum(shift);
}

const fg_learner_kernels FG_TABLE = {learn, coefficients, intercept};
