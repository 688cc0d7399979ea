/* The iterate of a descent, and the bookkeeping that lets a sparse update cost only its nonzeros.
 *
 * An update is  w ← soft((1 - step·l2)·w - step·g, step·l1),  and touches every coefficient. So the lazy form
 * stores v = w / scale, and logs per update the running sums that a coefficient needs to catch up later on the
 * thresholds, and on the average, that it missed. */
#pragma once

#include <math.h>

#include "kernels/linear/problem.h"

typedef struct {
    double threshold; /* Σ step·l1 / scale, over the updates so far */
    double scales;    /* Σ scale */
    double products;  /* Σ scale · threshold */
} fg_log_entry;

typedef struct {
    const fg_problem *problem;
    double *w;
    double *velocity; /* NULL without momentum */
    double *sum;      /* of the iterates; NULL without averaging */
    double momentum;
    bool nesterov;

    bool lazy;
    double scale;
    fg_log_entry *log; /* NULL when the scale alone suffices */
    int64_t *caught_up; /* per column, the last entry of the log that it has seen */
    int64_t now, capacity;
} fg_iterate;

FG_INLINE double fg_soft(double v, double threshold)
{
    double low = v > -threshold ? v : -threshold;
    return v - (low < threshold ? low : threshold);
}

/* Σ scale · soft(v, thresholds since `then`), over the updates after `then`. */
static inline double fg_missed_sum(const fg_iterate *it, const fg_log_entry *then, double v)
{
    const fg_log_entry *last = it->log + it->now;
    double reach = fabs(v) + then->threshold;
    if (last->threshold >= reach) { /* v got to zero on the way: bisect for when */
        const fg_log_entry *zero = last;
        for (last = then; zero - last > 1;) {
            const fg_log_entry *middle = last + (zero - last) / 2;
            *(middle->threshold < reach ? &last : &zero) = middle;
        }
    }
    return copysign(reach * (last->scales - then->scales) - (last->products - then->products), v);
}

FG_INLINE void fg_catch_up(fg_iterate *it, int64_t column)
{
    const fg_log_entry *then = it->log + it->caught_up[column];
    int64_t width = fg_width(it->problem);
    for (int64_t c = 0, j = column; c < it->problem->outputs; c++, j += width) {
        if (it->w[j] == 0)
            continue;
        if (it->sum)
            it->sum[j] += fg_missed_sum(it, then, it->w[j]);
        it->w[j] = fg_soft(it->w[j], it->log[it->now].threshold - then->threshold);
    }
    it->caught_up[column] = it->now;
}

/* Brings every coefficient up to date and multiplies it by `factor`, leaving w = v. */
static inline void fg_settle(fg_iterate *it, double factor)
{
    int64_t columns = it->problem->X.columns;
    for (int64_t j = 0; it->now && j < columns; j++) {
        fg_catch_up(it, j);
        it->caught_up[j] = 0;
    }
    factor *= it->scale;
    for (int64_t c = 0; factor != 1 && c < it->problem->outputs; c++)
        for (int64_t j = 0; j < columns; j++)
            it->w[c * fg_width(it->problem) + j] *= factor;
    it->scale = 1;
    it->now = 0;
}

/* Applies an update's penalties to all coefficients at once. The columns that its gradient touches must have
 * caught up, and afterwards take v -= step·g / scale. */
FG_INLINE void fg_penalise(fg_iterate *it, double step)
{
    double shrink = 1 - step * it->problem->l2;
    /* Differences of the log's sums lose the digits that the scale has lost. */
    double smallest = it->sum ? 1e-4 : 1e-60;
    if (FG_UNLIKELY(!(it->scale * shrink > smallest) || it->now == it->capacity))
        fg_settle(it, shrink);
    else
        it->scale *= shrink;
    if (it->log) {
        fg_log_entry before = it->log[it->now];
        double threshold = before.threshold + step * it->problem->l1 / it->scale;
        it->log[++it->now] =
            (fg_log_entry){threshold, before.scales + it->scale, before.products + it->scale * threshold};
    }
}
