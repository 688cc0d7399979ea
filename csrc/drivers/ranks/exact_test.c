/* A pass over the runs of equal values keeps ways[k][s]: in how many ways k of the values so far can be chosen so
 * that they have 2U = s against the rest so far. Choosing j of a run of t, with c values before it, multiplies the
 * ways by C(t, j) and adds j·(2·(c - k) + t - j). Every term is positive, so small tails keep their digits. */
#include "drivers/ranks/exact_test.h"

#include "base/arena.h"
#include "base/interrupt.h"
#include "kernels/linear/vectors.h"

double fg_exact_cost(const int64_t *ties, int64_t count, int64_t m, int64_t n)
{
    int64_t smaller = fg_min(m, n), choices = 0;
    for (int64_t run = 0; run < count; run++)
        choices += fg_min(ties[run], smaller);
    return (double)choices * (double)smaller * (double)m * (double)n;
}

fg_status fg_exact_tails(const int64_t *ties, int64_t count, int64_t m, int64_t n, int64_t twice_u, double tails[2])
{
    /* Choose the smaller sample, and read the runs in the direction that makes its tail the lower one. */
    bool upper = twice_u > m * n, backwards = upper != (m > n);
    int64_t reach = upper ? 2 * m * n - twice_u : twice_u, chosen = fg_min(m, n), others = fg_max(m, n);
    fg_arena arena = {0};
    double *ways = fg_take_zeros(&arena, (chosen + 1) * (reach + 1), sizeof(double));
    if (!ways)
        return FG_NO_MEMORY;
    ways[0] = 1;
    fg_status status = FG_OK;
    for (int64_t run = 0, before = 0; !status && run < count; run++) {
        int64_t t = ties[backwards ? count - 1 - run : run];
        for (int64_t k = fg_min(before, chosen - 1); k >= fg_max(0, before - others); k--) {
            double choices = 1;
            for (int64_t j = 1; j <= fg_min(t, chosen - k); j++) {
                choices *= (double)(t - j + 1) / (double)j;
                /* Those still to be chosen will each beat all the rest so far, which limits the useful sums. */
                int64_t shift = j * (2 * (before - k) + t - j), owed = 2 * (chosen - k - j) * (before + t - k - j);
                int64_t length = fg_min(2 * k * (before - k), reach - shift - owed) + 1;
                if (length > 0)
                    fg_vectors()->add(ways + (k + j) * (reach + 1) + shift, choices, ways + k * (reach + 1), length);
            }
        }
        before += t;
        status = chosen * reach > 1 << 14 && fg_interrupted() ? FG_INTERRUPTED : FG_OK;
    }
    double all = 1, *last = ways + chosen * (reach + 1), below = fg_vectors()->sum_abs(last, reach);
    for (int64_t k = 1; k <= chosen; k++)
        all *= (double)(others + k) / (double)k;
    tails[upper] = (below + last[reach]) / all;
    tails[!upper] = 1 - below / all;
    fg_release(&arena);
    return status;
}
