/* The iterate of a descent, and the bookkeeping that lets a sparse update cost only its nonzeros.
 *
 * An update is  w ← soft((1 - step·l2)·w - step·g, step·l1),  and touches every coefficient. So the lazy form
 * stores v = w / scale, and logs per update the running sums that a coefficient needs to catch up later on the
 * thresholds, and on the average, that it missed. */
#pragma once

#include <math.h>

#include "kernels/linear/interleaved.h"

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
    /* With L1, the last entry of the log that each column has seen: its number, or without averaging just its
     * threshold, which saves a cache miss. Averaging alone needs no marks: each change of v is offset in `sum`,
     * so that every column counts as having missed the whole log. */
    double *marks;
    int64_t now, capacity;
} fg_iterate;

/* Where a coefficient is in `w` and `sum`. A lazy iterate interleaves its outputs, which may be given as a constant. */
FG_INLINE int64_t fg_place(const fg_iterate *it, int64_t outputs, int64_t output, int64_t column)
{
    if (outputs > 1 && it->lazy)
        return fg_interleaved_place(outputs, output, column);
    return output * fg_width(it->problem) + column;
}

FG_INLINE double fg_soft(double v, double threshold)
{
    double low = v > -threshold ? v : -threshold;
    return v - (low < threshold ? low : threshold);
}

/* Σ scale · soft(v, thresholds so far), over the updates that a column has missed. */
FG_INLINE double fg_missed_sum(const fg_iterate *it, int64_t column, double v)
{
    const fg_log_entry *last = it->log + it->now;
    if (it->problem->l1 == 0 || v == 0)
        return v * last->scales;
    const fg_log_entry *then = it->log + (int64_t)it->marks[column];
    double reach = fabs(v) + then->threshold;
    /* If v got to zero on the way, find when. The thresholds rise almost evenly, so a few guesses from their slope
     * usually save the cache misses of bisecting. */
    if (last->threshold >= reach) {
        const fg_log_entry *zero = last, *probe = last = then;
        for (int guesses = 5; zero - last > 1; guesses--) {
            double place = (double)(zero - last) / 2;
            if (guesses > 0)
                place = (double)(probe - last) + (reach - probe->threshold) / (probe[1].threshold - probe->threshold);
            probe = last + (place > 1 ? (int64_t)fmin(place, (double)(zero - last - 1)) : 1);
            *(probe->threshold < reach ? &last : &zero) = probe;
        }
    }
    return copysign(reach * (last->scales - then->scales) - (last->products - then->products), v);
}

/* What v is after the thresholds that its column has missed. */
FG_INLINE double fg_thresholded(const fg_iterate *it, int64_t column, double v)
{
    if (it->problem->l1 == 0)
        return v;
    double mark = it->marks[column];
    return fg_soft(v, it->log[it->now].threshold - (it->sum ? it->log[(int64_t)mark].threshold : mark));
}

FG_INLINE void fg_catch_up(fg_iterate *it, int64_t outputs, int64_t column)
{
    for (int64_t c = 0; c < outputs; c++) {
        int64_t j = fg_place(it, outputs, c, column);
        if (it->sum)
            it->sum[j] += fg_missed_sum(it, column, it->w[j]);
        it->w[j] = fg_thresholded(it, column, it->w[j]);
    }
    if (it->marks)
        it->marks[column] = it->sum ? (double)it->now : it->log[it->now].threshold;
}

/* Brings every coefficient of a lazy iterate up to date and multiplies it by `factor`, leaving w = v. */
static inline void fg_settle(fg_iterate *it, double factor)
{
    int64_t columns = it->problem->X.columns;
    for (int64_t j = 0; it->now && j < columns; j++) {
        fg_catch_up(it, it->problem->outputs, j);
        if (it->marks)
            it->marks[j] = 0;
    }
    factor *= it->scale;
    for (int64_t j = 0, end = fg_place(it, it->problem->outputs, 0, columns); factor != 1 && j < end; j++)
        it->w[j] *= factor;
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
