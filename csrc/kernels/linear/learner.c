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
#include "simd/math.h"

/* Chosen on the streams of bench/test_streams.py. Centred columns are often correlated, which wants a slow decay
 * (p = 1/2) but a step that falls faster with their number. Sparse ones are nearly independent (p = 3/4). */
typedef struct {
    double logit, spread, other; /* the unit of the margin: for log odds, per mean deviation of y, otherwise */
    double signal, bias, prior;
} tuning;

static const tuning CENTRED = {0.85, 0.6, 0.4, 0.65, 0.25, 6}, SPARSE = {1.3, 0.7, 0.5, 1.1, 0.1, 10};

enum { PERIOD = 32 };

static const vdouble ZERO = {0};

/* The outputs that are learned together: one, whose vectors run along the columns, or `across` one vector. */
typedef struct {
    bool across;
    int64_t first, count, of;
} group;

FG_INLINE group group_at(bool across, int64_t first, int64_t outputs)
{
    return (group){across, first, across ? fg_min(DOUBLES, outputs - first) : 1, outputs};
}

FG_INLINE int64_t columns_at_once(group g) { return g.across ? 1 : DOUBLES; }

FG_INLINE double *field(const fg_example *row, group g, int which, int64_t j)
{
    int64_t f = FG_COLUMN_FIELDS + which * g.of + g.first;
    return g.across ? row->records[j] + f : row->fields + f * row->stride + j;
}

FG_INLINE vdouble get(const fg_example *row, group g, int which, int64_t j)
{
    return g.across && g.count < DOUBLES ? vload_some(field(row, g, which, j), g.count)
                                         : vload(field(row, g, which, j));
}

FG_INLINE void put(const fg_example *row, group g, int which, int64_t j, vdouble v)
{
    vstore_some(field(row, g, which, j), v, g.across ? g.count : DOUBLES);
}

/* From an array with one value per column, or per output of the group; and the sum over columns for one output. */
FG_INLINE vdouble by_column(group g, const double *values) { return g.across ? vsplat(*values) : vload(values); }
FG_INLINE vdouble by_output(group g, const double *values) { return g.across ? vload(values) : vsplat(*values); }
FG_INLINE double total(group g, vdouble sums, int64_t output) { return g.across ? sums[output] : vsum(sums); }

/* This group's share of the records that take the places from j on in the next row. */
FG_INLINE void prefetch_coming(const fg_example *row, group g, int64_t j)
{
    if (!row->coming || (!g.across && g.first && 8 * g.first >= fg_record_size(g.of)))
        return;
    FG_UNROLLED (int i = 0; i < columns_at_once(g); i++) {
        const double *record = row->state + row->coming[j + i] * fg_record_size(g.of);
        if (!g.across || !g.first)
            __builtin_prefetch(record + 8 * g.first, 1);
        for (int at = 0; g.across && at < FG_OUTPUT_FIELDS * DOUBLES; at += 8)
            __builtin_prefetch(record + FG_COLUMN_FIELDS + FG_OUTPUT_FIELDS * g.first + at + 4, 1);
    }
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
    vdouble products; /* with the coefficients */
    vdouble reaches;  /* Σ rate · x² */
    bool unusual;     /* whether some x², times `alarm`, is over its column's Σx²; first group only */
} glance;

/* With `centre`, it first takes the columns' means from the row, and moves them by that `share` of what is left. */
FG_INLINE glance look(const fg_problem *problem, bool penalty, double weight, const fg_example *row, group g,
                      bool centre, double share, double alarm)
{
    enum { CHAINS = DOUBLES < 8 ? 2 : 1 };
    double *means = row->fields + FG_MEAN * row->stride, *squares = row->fields + FG_SQUARES * row->stride;
    const int chains = g.across ? 1 : CHAINS;
    vdouble products[CHAINS] = {{0}}, reaches[CHAINS] = {{0}}, excess = ZERO;
    for (int64_t first = 0; first < row->count; first += chains * columns_at_once(g))
        FG_UNROLLED (int chain = 0; chain < chains; chain++) {
            int64_t j = first + chain * DOUBLES;
            vdouble x = by_column(g, row->x + j);
            if (centre) {
                vdouble mean = vload(means + j);
                vstore(row->x + j, x -= mean);
                vstore(means + j, mean + share * x);
            }
            vdouble u = get(row, g, FG_UNPENALISED, j), rate = get(row, g, FG_RATE, j);
            products[chain] += x * (penalty ? penalised(problem, weight, u, rate) : u);
            reaches[chain] += x * x * rate;
            if (!g.first)
                excess = vmax(excess, alarm * (x * x) - by_column(g, squares + j));
        }
    return (glance){CHAINS > 1 ? products[0] + products[CHAINS - 1] : products[0],
                    CHAINS > 1 ? reaches[0] + reaches[CHAINS - 1] : reaches[0], vlane_bits(excess > 0)};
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
        for (unsigned jumped = vlane_bits(twice_old < old_absolute); FG_UNLIKELY(jumped); jumped &= jumped - 1)
            for (int64_t c = 0, lane = __builtin_ctz(jumped); c < outputs; c++) {
                double *u = field(row, group_at(row->records, c, outputs), FG_UNPENALISED, j + lane);
                *u = *u * twice_old[lane] / old_absolute[lane];
                *shrunk = true;
            }
        vstore(row->room + j, inverse);
        length += (x * inverse) * (x * inverse);
    }
    return vsum(length);
}

typedef struct {
    double step, weight_before, kept, rarity;
    bool renew; /* if so, row->room holds 1 / scale */
    const tuning *tuned;
    double slopes[DOUBLES], curvatures[DOUBLES], reaches[DOUBLES]; /* per output of a group; the first two weighted */
} lesson;

/* Sets the rates that hold once the row's slope is counted, without changing a coefficient, and returns the reaches.
 * Outputs whose `prior` is negative keep theirs. */
FG_INLINE vdouble renew_rates(const fg_problem *problem, bool penalty, const fg_example *row, group g, const lesson *by,
                              vdouble prior)
{
    vdouble step = by->tuned == &SPARSE ? by->step * vsqrt(vsqrt(prior)) : vsplat(by->step);
    vdouble slope = by->kept * by_output(g, by->slopes), reach = ZERO;
    bool some = g.across && vlane_bits(prior < 0);
    for (int64_t j = 0; j < row->count; j += columns_at_once(g)) {
        vdouble x = by_column(g, row->x + j), square = get(row, g, FG_SLOPE_SQUARES, j) + (slope * x) * (slope * x);
        vdouble inverse = by_column(g, row->room + j), squared = inverse * inverse,
                root = vsqrt(square * squared + prior);
        vdouble rate = vmin(squared * ratio(step, by->tuned == &SPARSE ? root * vsqrt(root) : root), vsplat(1e300));
        if (FG_UNLIKELY(some))
            rate = vselect(prior < 0, get(row, g, FG_RATE, j), rate);
        if (penalty) {
            vdouble u = get(row, g, FG_UNPENALISED, j), old = get(row, g, FG_RATE, j);
            vdouble w = penalised(problem, by->weight_before, u, old);
            put(row, g, FG_UNPENALISED, j, w + (u - w) * ratio(rate, old));
        }
        put(row, g, FG_RATE, j, rate);
        reach += rate * x * x;
        prefetch_coming(row, g, j); /* while the roots take their time */
    }
    return reach;
}

FG_INLINE void move_group(const fg_problem *problem, bool penalty, double *totals, const fg_example *row, group g,
                          lesson *by)
{
    double *own = totals + FG_TOTALS + FG_INTERCEPT_FIELDS * g.first, priors[DOUBLES] = {0}, moves[DOUBLES] = {0};
    bool renew = false;
    for (int64_t c = 0; c < g.count; c++) {
        double square = by->slopes[c] * by->slopes[c], all = own[FG_INTERCEPT_FIELDS * c + FG_BIAS_SQUARES] += square;
        priors[c] = -1;
        if (FG_UNLIKELY(by->renew || by->rarity * square > all)) {
            priors[c] = by->tuned->prior * all / totals[FG_ROWS];
            renew = true;
        }
    }
    if (FG_UNLIKELY(renew)) {
        if (!by->renew)
            renew_scales(row, 0, 0, 0, NULL); /* only for their inverses */
        vdouble reaches = renew_rates(problem, penalty, row, g, by, by_output(g, priors));
        for (int64_t c = 0; c < g.count; c++)
            by->reaches[c] = total(g, reaches, c);
    }
    for (int64_t c = 0; c < g.count; c++, own += FG_INTERCEPT_FIELDS) {
        double all = own[FG_BIAS_SQUARES];
        double bias_rate = problem->intercept && all > 0 ? by->tuned->bias * by->step / sqrt(all) : 0;
        /* The step that would result if the slope were taken where it ends. It cannot overshoot the row. */
        moves[c] = by->slopes[c] / (1 + by->curvatures[c] * (by->kept * by->kept * by->reaches[c] + bias_rate));
        own[FG_BIAS] -= bias_rate * moves[c];
    }
    vdouble slope = by->kept * by_output(g, by->slopes), move = by->kept * by_output(g, moves);
    for (int64_t j = 0; j < row->count; j += columns_at_once(g)) {
        vdouble x = by_column(g, row->x + j), rate = get(row, g, FG_RATE, j);
        vdouble u = get(row, g, FG_UNPENALISED, j), square = get(row, g, FG_SLOPE_SQUARES, j);
        put(row, g, FG_SLOPE_SQUARES, j, square + (slope * x) * (slope * x));
        put(row, g, FG_UNPENALISED, j, u - move * (rate * x));
        if (!renew)
            prefetch_coming(row, g, j);
    }
}

/* The last four are those of the problem, the state and the row, given apart so that they can be constants. */
FG_INLINE void learn_with(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                          const fg_loss_kernels *losses, bool penalty, int64_t outputs, bool centred, bool across)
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
    for (group g = group_at(across, 0, outputs); g.first < outputs; g = group_at(across, g.first + g.count, outputs)) {
        glance seen = g.first  ? look(problem, penalty, before, row, g, false, 0, 0)
                      : centre ? look(problem, penalty, before, row, g, true, share, rarity * weight)
                               : look(problem, penalty, before, row, g, false, 0, rarity * weight);
        unusual |= seen.unusual;
        for (int64_t c = g.first; c < g.first + g.count; c++) {
            z[8 * c] = row->margins[c];
            z[8 * c + 1] = total(g, seen.products, c - g.first);
            reaches[c] = total(g, seen.reaches, c - g.first);
            row->margins[c] += z[8 * c + 1] + intercept(totals, c);
        }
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
    for (group g = group_at(across, 0, outputs); g.first < outputs; g = group_at(across, g.first + g.count, outputs)) {
        vdouble anew = shrunk ? look(problem, penalty, before, row, g, false, 0, 0).products : ZERO;
        for (int64_t c = g.first; c < g.first + g.count; c++) {
            double part = kept * (shrunk ? total(g, anew, c - g.first) : z[8 * c + 1]);
            z[8 * c] += part + intercept(totals, c);
            signal += fabs(part) / (double)outputs;
        }
    }
    double cap = 20 * unit + 4 * totals[FG_SIGNAL];
    totals[FG_SIGNAL] += share * ((signal < cap ? signal : cap) - totals[FG_SIGNAL]);
    unit += tuned->signal * totals[FG_SIGNAL];

    double root = sqrt(totals[FG_LENGTHS] > 1 ? totals[FG_LENGTHS] : 1);
    lesson by = {
        unit / (centred ? root * sqrt(root) : root), before, kept, rarity, renew, tuned, .reaches = {*reaches}};
    if (outputs == 1) {
        fg_derivatives at = losses->of[problem->loss.kind].derivatives(&problem->loss, row->y, *z);
        *by.slopes = weight * at.slope;
        *by.curvatures = weight * at.curvature;
        if (weight > 0 && fabs(*by.slopes) < 1e100)
            move_group(problem, penalty, totals, row, group_at(false, 0, 1), &by);
        return;
    }
    double y = row->y; /* a copy, so that the row itself can stay in registers */
    fg_margins margins = {1, outputs, z, 8, &y, &weight, curvatures, 1, false};
    losses->of[problem->loss.kind].block(&problem->loss, &margins, curvatures + outputs);
    for (int64_t c = 0; c < outputs; c++)
        if (!(fabs(z[8 * c]) < 1e100))
            return;
    for (group g = group_at(across, 0, outputs); g.first < outputs; g = group_at(across, g.first + g.count, outputs)) {
        for (int64_t i = 0, c = g.first; i < g.count; i++, c++) {
            by.slopes[i] = z[8 * c];
            by.curvatures[i] = 2 * weight * curvatures[c] * (1 - curvatures[c]);
            by.reaches[i] = reaches[c];
        }
        if (across && g.count == DOUBLES) /* as a constant */
            move_group(problem, penalty, totals, row, (group){true, g.first, DOUBLES, outputs}, &by);
        else
            move_group(problem, penalty, totals, row, g, &by);
    }
}

static void learn(const fg_problem *problem, const fg_learner_state *state, const fg_example *given,
                  const fg_loss_kernels *losses)
{
    const fg_example row = *given;
    bool penalty = problem->l1 > 0 || problem->l2 > 0;
    if (row.records && penalty)
        learn_with(problem, state, &row, losses, true, problem->outputs, false, true);
    else if (row.records)
        learn_with(problem, state, &row, losses, false, problem->outputs, false, true);
    else if (penalty && problem->outputs == 1)
        learn_with(problem, state, &row, losses, true, 1, state->centred, false);
    else if (penalty)
        learn_with(problem, state, &row, losses, true, problem->outputs, state->centred, false);
    else if (problem->outputs > 1)
        learn_with(problem, state, &row, losses, false, problem->outputs, state->centred, false);
    else if (!state->centred)
        learn_with(problem, state, &row, losses, false, 1, false, false);
    else
        learn_with(problem, state, &row, losses, false, 1, true, false);
}

static double coefficients(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                           int64_t output)
{
    vdouble shift = ZERO;
    group g = group_at(false, output, problem->outputs);
    for (int64_t j = 0; j < row->count; j += DOUBLES) {
        vdouble w = penalised(problem, state->totals[FG_RELATIVE_WEIGHT], get(row, g, FG_UNPENALISED, j),
                              get(row, g, FG_RATE, j));
        vstore(row->x + j, w);
        shift -= w * vload(row->fields + FG_MEAN * row->stride + j);
    }
    return vsum(shift);
}

const fg_learner_kernels FG_TABLE = {learn, coefficients, intercept};
