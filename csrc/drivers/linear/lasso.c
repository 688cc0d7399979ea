/* Coordinate descent finds about the right zeros, but crawls on correlated columns. So each round goes on with
 * Newton steps on the nonzeros, each of which stops where a variable reaches 0 and drops it from the factor. The next
 * round amends that factor, unless the nonzeros have changed much. */
#include "drivers/linear/lasso.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "drivers/linear/cholesky.h"
#include "drivers/linear/triangular.h"
#include "kernels/linear/lazy.h"
#include "kernels/linear/products.h"
#include "kernels/linear/vectors.h"

enum { FIRST_SWEEPS = 45, LATER_SWEEPS = 15, HELD = 8 };

/* Changes of x that p->slopes does not yet show. Several rows of H are read faster together than one by one. */
typedef struct {
    int64_t count, variables[HELD];
    double changes[HELD], gain;
} ledger;

static void post(const fg_lasso *p, ledger *l)
{
    fg_matrix H = {FG_BY_ROWS, false, p->size, p->size, p->H, .stride = p->size};
    if (l->count)
        fg_products(&H, false)->accumulate(&H, &(fg_block){0, l->count, l->variables, 0}, l->changes, p->slopes);
    l->count = 0;
}

static double slope_of(const fg_lasso *p, const ledger *l, int64_t j)
{
    double slope = p->slopes[j];
    for (int64_t i = 0; i < l->count; i++)
        slope += l->changes[i] * p->H[l->variables[i] * p->size + j];
    return slope;
}

static void assign(const fg_lasso *p, ledger *l, int64_t j, double value)
{
    double change = value - p->x[j];
    if (change == 0)
        return;
    l->gain -=
        change * (slope_of(p, l, j) + change * p->H[j * p->size + j] / 2) + p->l1[j] * (fabs(value) - fabs(p->x[j]));
    p->x[j] = value;
    l->variables[l->count] = j;
    l->changes[l->count++] = change;
    if (l->count == HELD)
        post(p, l);
}

/* Returns whether any sign has changed. */
static bool sweep(const fg_lasso *p, ledger *l)
{
    bool changed = false;
    for (int64_t j = 0; j < p->size; j++) {
        double curvature = p->H[j * p->size + j], before = p->x[j], slope = slope_of(p, l, j);
        if (curvature > 0)
            assign(p, l, j, fg_soft(before * curvature - slope, p->l1[j]) / curvature);
        else if (fabs(slope) < p->l1[j])
            assign(p, l, j, 0);
        changed |= (p->x[j] > 0) != (before > 0) || (p->x[j] < 0) != (before < 0);
    }
    post(p, l);
    return changed;
}

typedef struct {
    double size;
    int64_t variable;
} sized;

static int larger_first(const void *left, const void *right)
{
    const sized *a = left, *b = right;
    return a->size > b->size ? -1 : a->size < b->size ? 1 : a->variable < b->variable ? -1 : 1;
}

/* The nonzero variables, in the order of the factor U of their part of H. */
typedef struct {
    int64_t count, stride, *members, *order;
    double *U, *values, *move;
    double *pull; /* U⁻ᵀ times their slopes, the penalty's included */
    sized *sizes;
    bool fresh; /* whether U was factored in this round */
} face;

static const double LIFT = 1 + 1e-13; /* of the diagonal: along a flat direction, go on to the first zero */

static bool is_free(const fg_lasso *p, int64_t j) { return p->x[j] != 0 || p->l1[j] == 0; }

static fg_status factor_face(const fg_lasso *p, face *f)
{
    int64_t count = 0;
    sized *chosen = f->sizes;
    for (int64_t j = 0; j < p->size; j++)
        if (is_free(p, j))
            chosen[count++] = (sized){p->l1[j] ? fmax(p->x[j] * p->x[j] * p->H[j * p->size + j], 0) : INFINITY, j};
    qsort(chosen, (size_t)count, sizeof(sized), larger_first); /* the small ones may leave, which costs least last */
    f->stride = fg_min(p->size, count + count / 4);
    for (int64_t a = 0; a < count; a++) {
        for (int64_t b = 0; b < count; b++)
            f->U[a * f->stride + b] = p->H[chosen[a].variable * p->size + chosen[b].variable];
        f->U[a * f->stride + a] *= LIFT;
    }
    fg_status status = fg_cholesky(f->U, count, f->stride, 0, NULL, f->order, &f->count);
    for (int64_t a = 0; !status && a < f->count; a++)
        f->members[a] = chosen[f->order[a]].variable;
    return status;
}

/* Puts variable j at the end of the face, unless the others explain it. */
static void append(const fg_lasso *p, face *f, int64_t j)
{
    for (int64_t a = 0; a < f->count; a++)
        f->move[a] = p->H[j * p->size + f->members[a]];
    fg_solve_vector(f->U, f->count, f->stride, true, f->move);
    double left = LIFT * p->H[j * p->size + j] - fg_vectors()->dot(f->move, f->move, f->count);
    if (!(left > 0))
        return;
    f->move[f->count] = sqrt(left);
    for (int64_t a = 0; a <= f->count; a++)
        f->U[a * f->stride + f->count] = f->move[a];
    f->members[f->count++] = j;
}

/* Takes variable k out of the face. Givens rotations make U triangular again. */
static void drop(face *f, int64_t k)
{
    int64_t count = --f->count;
    for (int64_t a = 0; a <= count; a++) {
        int64_t from = fg_max(k, a - 1);
        memmove(f->U + a * f->stride + from, f->U + a * f->stride + from + 1, (size_t)(count - from) * sizeof(double));
    }
    for (int64_t a = k; a < count; a++) {
        double *restrict upper = f->U + a * f->stride, *restrict lower = upper + f->stride;
        double length = hypot(upper[a], lower[a]), c = upper[a] / length, s = lower[a] / length;
        for (int64_t b = a; b < count; b++) {
            double above = upper[b];
            upper[b] = c * above + s * lower[b];
            lower[b] = c * lower[b] - s * above;
        }
        double pull = f->pull[a];
        f->pull[a] = c * pull + s * f->pull[a + 1];
        f->pull[a + 1] = c * f->pull[a + 1] - s * pull;
        f->members[a] = f->members[a + 1];
        f->values[a] = f->values[a + 1];
    }
}

static fg_status heard(const face *f) { return f->count > 100 && fg_interrupted() ? FG_INTERRUPTED : FG_OK; }

/* Makes the face that of the present nonzeros. */
static fg_status open_face(const fg_lasso *p, face *f)
{
    int64_t *inside = memset(f->order, 0, (size_t)p->size * sizeof(int64_t)), leaving = 0, coming = 0;
    for (int64_t a = 0; a < f->count; a++) {
        inside[f->members[a]] = true;
        leaving += !is_free(p, f->members[a]);
    }
    for (int64_t j = 0; j < p->size; j++)
        coming += !inside[j] && is_free(p, j);
    f->fresh = coming + 2 * leaving >= f->count / 6 || f->count + coming - leaving > f->stride;
    fg_status status = f->fresh ? factor_face(p, f) : FG_OK;
    for (int64_t a = f->count - 1; !f->fresh && !status && a >= 0; a--)
        if (!is_free(p, f->members[a])) {
            drop(f, a);
            status = heard(f);
        }
    for (int64_t j = 0; !f->fresh && !status && j < p->size; j++)
        if (!inside[j] && is_free(p, j)) {
            append(p, f, j);
            status = heard(f);
        }
    for (int64_t a = 0; !status && a < f->count; a++) {
        int64_t j = f->members[a];
        f->values[a] = p->x[j];
        f->pull[a] = p->slopes[j] + copysign(p->l1[j], p->x[j]);
    }
    if (!status)
        fg_solve_vector(f->U, f->count, f->stride, true, f->pull);
    return status;
}

static fg_status descend_face(const fg_lasso *p, face *f, ledger *l)
{
    fg_status status = open_face(p, f);
    for (bool blocked = true; !status && blocked;) {
        memcpy(f->move, f->pull, (size_t)f->count * sizeof(double));
        fg_solve_vector(f->U, f->count, f->stride, false, f->move);
        double length = 1;
        int64_t first = -1;
        for (int64_t a = 0; a < f->count; a++)
            if (p->l1[f->members[a]] > 0 && f->move[a] * p->x[f->members[a]] > 0 &&
                f->values[a] / f->move[a] < length) {
                length = fmax(f->values[a] / f->move[a], 0);
                first = a;
            }
        for (int64_t a = 0; a < f->count; a++) {
            f->values[a] -= length * f->move[a];
            f->pull[a] *= 1 - length;
        }
        if ((blocked = first >= 0)) {
            assign(p, l, f->members[first], 0);
            drop(f, first);
        }
        status = heard(f);
    }
    for (int64_t a = 0; !status && a < f->count; a++)
        assign(p, l, f->members[a], f->values[a]);
    post(p, l);
    return status;
}

/* Whether the slopes are those of a minimum, to within this share of the penalty at the nonzeros. */
static bool is_settled(const fg_lasso *p, double share)
{
    for (int64_t j = 0; j < p->size; j++)
        if (p->l1[j] > 0 && (p->x[j] == 0 ? fabs(p->slopes[j]) > p->l1[j] * (1 + 1e-9)
                                          : fabs(p->slopes[j] + copysign(p->l1[j], p->x[j])) > share * p->l1[j]))
            return false;
    return true;
}

fg_status fg_minimise_lasso(fg_lasso *p)
{
    int64_t size = p->size;
    fg_arena arena = {0};
    face f = {.U = fg_take(&arena, size * size, sizeof(double)),
              .members = fg_take(&arena, size, sizeof(int64_t)),
              .order = fg_take(&arena, size, sizeof(int64_t)),
              .values = fg_take(&arena, size, sizeof(double)),
              .pull = fg_take(&arena, size, sizeof(double)),
              .sizes = fg_take(&arena, size, sizeof(sized)),
              .move = fg_take(&arena, size, sizeof(double))};
    fg_status status = arena.failed ? FG_NO_MEMORY : FG_OK;
    p->finished = false;
    double gained = 0; /* in earlier rounds */
    for (int64_t round = 0; !status && !p->finished && round < 100 + size; round++) {
        ledger l = {0};
        bool enough = false;
        for (int left = round ? LATER_SWEEPS : FIRST_SWEEPS; left && !enough;) {
            double before = l.gain;
            left = sweep(p, &l) ? left - 1 : 0;
            enough = gained + l.gain > p->ceiling ||
                     (!round && p->rough_sweep > 0 && l.gain - before < p->rough_sweep * l.gain);
        }
        if (enough || (p->finished = l.gain <= p->negligible && is_settled(p, 1e-10)))
            break;
        status = fg_interrupted() ? FG_INTERRUPTED : descend_face(p, &f, &l);
        bool stalled = !(l.gain > p->negligible);
        p->finished = is_settled(p, 1e-6) || (stalled && f.fresh);
        f.count *= !stalled; /* only a fresh factor is believed when it finds no gain */
        gained += l.gain;
        if (!stalled && l.gain < p->rough_round * gained)
            break;
    }
    fg_release(&arena);
    return status;
}
