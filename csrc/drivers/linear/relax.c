#include "drivers/linear/relax.h"

#include "kernels/linear/lazy.h"

/* Each variable waits for the last one's `level`, so the usual case takes few operations from there to its change. */
FG_INLINE double sweep(fg_relaxation *problem, bool wide, double stretch)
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
        problem->gain -= change * (slope + change * size / 2) + p.l1 * (fabs(before + change) - fabs(before));
        left += change * change * size;
    }
    problem->level = level;
    return left;
}

double fg_relax(fg_relaxation *problem, double stretch)
{
    return problem->pattern.wide ? sweep(problem, true, stretch) : sweep(problem, false, stretch);
}
