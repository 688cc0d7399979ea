/* Coordinate descent finds about the right zeros, but crawls on correlated columns. So each round goes on with
 * Newton steps on the nonzeros, each of which stops where a variable reaches 0 and drops it from the factor. */
#include "drivers/linear/lasso.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "drivers/linear/cholesky.h"
#include "kernels/linear/lazy.h"
#include "kernels/linear/vectors.h"

enum { SWEEPS = 10 };

/* Sets one variable, and returns the gain. */
static double assign(const fg_lasso *p, int64_t j, double value)
{
    double change = value - p->x[j];
    double gain =
        -change * (p->slopes[j] + change * p->H[j * p->size + j] / 2) - p->l1[j] * (fabs(value) - fabs(p->x[j]));
    if (change != 0)
        fg_vectors()->add(p->slopes, change, p->H + j * p->size, p->size);
    p->x[j] = value;
    return gain;
}

static double sweep(const fg_lasso *p, bool *signs_changed)
{
    double gain = 0;
    *signs_changed = false;
    for (int64_t j = 0; j < p->size; j++) {
        double curvature = p->H[j * p->size + j], before = p->x[j];
        if (curvature > 0)
            gain += assign(p, j, fg_soft(before * curvature - p->slopes[j], p->l1[j]) / curvature);
        else if (fabs(p->slopes[j]) < p->l1[j])
            gain += assign(p, j, 0);
        *signs_changed |= (p->x[j] > 0) != (before > 0) || (p->x[j] < 0) != (before < 0);
    }
    return gain;
}

/* The nonzero variables, in the order of the factor U of their part of H. */
typedef struct {
    int64_t count, stride, *members, *order;
    double *U, *values, *slopes, *move;
} face;

static fg_status open_face(const fg_lasso *p, face *f)
{
    int64_t count = 0, *chosen = f->order + p->size;
    for (int64_t j = 0; j < p->size; j++)
        if (p->x[j] != 0 || p->l1[j] == 0)
            chosen[count++] = j;
    for (int64_t a = 0; a < count; a++) {
        for (int64_t b = a; b < count; b++)
            f->U[a * count + b] = f->U[b * count + a] = p->H[chosen[a] * p->size + chosen[b]];
        f->U[a * count + a] *= 1 + 1e-13; /* along a flat direction, go on to the first zero */
    }
    f->stride = count;
    fg_status status = fg_cholesky(f->U, count, 0, NULL, f->order, &f->count);
    for (int64_t a = 0; !status && a < f->count; a++) {
        int64_t j = f->members[a] = chosen[f->order[a]];
        f->values[a] = p->x[j];
        f->slopes[a] = p->slopes[j] + copysign(p->l1[j], p->x[j]);
    }
    return status;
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
        f->members[a] = f->members[a + 1];
        f->values[a] = f->values[a + 1];
        f->slopes[a] = f->slopes[a + 1];
    }
}

static fg_status descend_face(const fg_lasso *p, face *f, double *gain)
{
    fg_status status = open_face(p, f);
    for (bool blocked = true; !status && blocked;) {
        memcpy(f->move, f->slopes, (size_t)f->count * sizeof(double));
        fg_solve_triangular(f->U, f->count, f->stride, true, f->move, 1);
        fg_solve_triangular(f->U, f->count, f->stride, false, f->move, 1);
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
            f->slopes[a] *= 1 - length;
        }
        if ((blocked = first >= 0)) {
            *gain += assign(p, f->members[first], 0);
            drop(f, first);
        }
        status = f->count > 100 && fg_interrupted() ? FG_INTERRUPTED : FG_OK;
    }
    for (int64_t a = 0; !status && a < f->count; a++)
        *gain += assign(p, f->members[a], f->values[a]);
    return status;
}

fg_status fg_minimise_lasso(fg_lasso *p)
{
    int64_t size = p->size;
    fg_arena arena = {0};
    face f = {.U = fg_take(&arena, size * size, sizeof(double)),
              .members = fg_take(&arena, size, sizeof(int64_t)),
              .order = fg_take(&arena, 2 * size, sizeof(int64_t)),
              .values = fg_take(&arena, size, sizeof(double)),
              .slopes = fg_take(&arena, size, sizeof(double)),
              .move = fg_take(&arena, size, sizeof(double))};
    fg_status status = arena.failed ? FG_NO_MEMORY : FG_OK;
    p->finished = false;
    for (int64_t round = 0; !status && !p->finished && round < 100 + size; round++) {
        double gain = 0;
        bool changed = true, violated = false;
        for (int i = 0; changed && i < SWEEPS; i++)
            gain += sweep(p, &changed);
        status = fg_interrupted() ? FG_INTERRUPTED : descend_face(p, &f, &gain);
        for (int64_t j = 0; j < size; j++)
            violated |=
                p->l1[j] > 0 && (p->x[j] == 0 ? fabs(p->slopes[j]) > p->l1[j] * (1 + 1e-9)
                                              : fabs(p->slopes[j] + copysign(p->l1[j], p->x[j])) > 1e-6 * p->l1[j]);
        p->finished = !violated || !(gain > p->negligible);
    }
    fg_release(&arena);
    return status;
}
