#include "drivers/linear/relax.h"

#include "kernels/linear/lazy.h"
#include "kernels/linear/vectors.h"

/* Moves each variable in turn to its minimum, or `stretch` times as far if that keeps its sign. Each waits for the last
 * one's `level`, so the usual case takes few operations from there to its change. */
FG_INLINE double sweep_of(fg_relaxation *problem, bool wide, double stretch)
{
    const fg_relaxation p = *problem; /* which no store through its arrays can alias */
    double left = 0, level = p.level;
    for (int64_t j = 0; j < p.pattern.lines; j++) {
        fg_span entries = fg_line(&p.pattern, wide, j);
        double own = p.slopes[j], before = p.x[j], size = p.sizes[j], share = size > 0 ? 1 / size : 0;
        for (int64_t e = entries.begin; e < entries.end; e++)
            own += p.values[e] * p.image[fg_index(&p.pattern, wide, e)];
        double shared = p.total * p.means[j] * level, slope = own - shared;
        double change = (shared - (own + copysign(p.l1, before))) * (stretch * share);
        if (before == 0 || !(copysign(share, before) * (before + change) > 0)) {
            change = fg_soft(before * size - slope, p.l1) * share - before;
            if (change == 0)
                continue;
        }
        level += p.means[j] * change;
        for (int64_t e = entries.begin; e < entries.end; e++)
            p.image[fg_index(&p.pattern, wide, e)] += change * p.values[e];
        p.x[j] = before + change;
        p.slopes[j] += p.l2[j] * change;
        problem->last_gain -= change * (slope + change * size / 2) + p.l1 * (fabs(before + change) - fabs(before));
        left += change * change * size;
    }
    problem->level = level;
    return left;
}

static double sweep(fg_relaxation *problem, double stretch)
{
    return problem->pattern.wide ? sweep_of(problem, true, stretch) : sweep_of(problem, false, stretch);
}

/* Moves on by `share` times the last move, and makes the point that it leaves the last one. */
static void carry(fg_relaxation *p, double share)
{
    const fg_vector_kernels *vectors = fg_vectors();
    int64_t rows = p->pattern.width;
    double *shift = p->last_image, lift = share * (p->level - p->last_level);
    vectors->mix(shift, -share, share, p->image, rows);
    double rise = vectors->dot(shift, p->image, rows) + vectors->dot(shift, shift, rows) / 2 -
                  p->total * lift * (p->level + lift / 2);
    for (int64_t i = 0; i < rows; i++) {
        double before = p->image[i];
        p->image[i] += shift[i];
        p->last_image[i] = before;
    }
    for (int64_t j = 0; j < p->pattern.lines; j++) {
        double before = p->x[j], after = before + share * (before - p->last_x[j]), change = after - before;
        rise += change * (p->slopes[j] + p->l2[j] * change / 2) + p->l1 * (fabs(after) - fabs(before));
        p->slopes[j] += p->l2[j] * change;
        p->x[j] = after;
        p->last_x[j] = before;
    }
    p->last_level = p->level;
    p->level += lift;
    p->last_gain -= rise;
}

double fg_relax(fg_relaxation *p)
{
    enum { PLAIN_SWEEPS = 12 };
    double made = (double)p->made++, streak = (double)p->streak;
    bool carried = made >= PLAIN_SWEEPS;
    /* The longer a solve lasts, the flatter is what remains. Momentum is unstable with a long stretch. */
    double stretch = carried ? 1.2 : 1 + 0.7 * made / (made + PLAIN_SWEEPS);
    p->last_gain = 0;
    if (carried)
        carry(p, streak / (streak + 3));
    double left = sweep(p, stretch);
    if (p->streak && !(p->last_gain > 0)) { /* go back, and begin again without momentum */
        carry(p, -1);
        carry(p, 0);
        left = sweep(p, stretch);
        p->streak = 0;
    }
    p->streak += carried;
    p->gain += p->last_gain;
    return left;
}
