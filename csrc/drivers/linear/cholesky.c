/* LAPACK has this routine, but runs it on OpenBLAS's threads (see base/blas.h). This is the textbook blocked form. */
#include "drivers/linear/cholesky.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/blas.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "kernels/linear/tiles.h"

enum { PANEL = 64 };

typedef struct {
    fg_slivers panel; /* the finished rows */
    fg_triangle rest;
} trailing;

static void update_band(void *context, int64_t band, int worker)
{
    (void)worker;
    trailing t = *(const trailing *)context;
    t.rest.band = band;
    fg_tiles(false)->add(&t.panel, -1, &t.rest);
}

static fg_status update_rest(double *A, int64_t size, int64_t stride, int64_t end, double *slivers)
{
    int64_t left = size - end, bands = fg_max(fg_workers(left / 48), left / 512);
    fg_slivers panel = fg_tiles(false)->pack(A + (end - PANEL) * stride + end, PANEL, left, stride, slivers);
    return fg_parallel_for(bands, fg_workers(bands), update_band,
                           &(trailing){panel, {A + end * stride + end, left, stride, .bands = bands}});
}

#define SWAP(type, a, b)                                                                                               \
    do {                                                                                                               \
        type kept_ = (a);                                                                                              \
        (a) = (b);                                                                                                     \
        (b) = kept_;                                                                                                   \
    } while (0)

/* Exchanges variables k < p in the upper triangle, but for the diagonal. */
static void exchange(double *A, int64_t size, int64_t stride, int64_t k, int64_t p)
{
    for (int64_t i = 0; i < k; i++)
        SWAP(double, A[i * stride + k], A[i * stride + p]);
    for (int64_t i = k + 1; i < p; i++)
        SWAP(double, A[k * stride + i], A[i * stride + p]);
    for (int64_t i = p + 1; i < size; i++)
        SWAP(double, A[k * stride + i], A[p * stride + i]);
}

typedef struct {
    double left, inverse, priority; /* what is left of the diagonal entry, and 1 over all of it */
    int64_t number;
} variable;

static int by_priority(const void *left, const void *right)
{
    const variable *a = left, *b = right;
    return a->priority > b->priority ? -1 : a->priority < b->priority ? 1 : a->number < b->number ? -1 : 1;
}

/* Puts the upper triangle in the order of `v`, by whole rows, which is far quicker than exchanges. `room` holds a row,
 * and `done` a flag for each. */
static void permute(double *A, int64_t size, int64_t stride, const variable *v, double *room, int64_t *done)
{
    memset(done, 0, (size_t)size * sizeof(int64_t));
    for (int64_t start = 0; start < size; start++) {
        if (!done[start])
            memcpy(room, A + start * stride, (size_t)size * sizeof(double));
        for (int64_t i = start; !done[i]; i = v[i].number) {
            const double *from = v[i].number == start ? room : A + v[i].number * stride;
            for (int64_t j = i; j < size; j++)
                A[i * stride + j] = from[v[j].number];
            done[i] = true;
        }
    }
}

/* Returns -1 when every remaining variable is explained. Those that were passed over stand first. */
static int64_t choose_pivot(const variable *v, int64_t k, int64_t size, double tolerance)
{
    if (v[k].left * v[k].inverse > fmax(0.01, tolerance))
        return k;
    double most = 0;
    for (int64_t j = k; j < size; j++)
        most = v[j].left * v[j].inverse > most ? v[j].left * v[j].inverse : most;
    double enough = fmax(most / 100, tolerance);
    int64_t pivot = -1;
    for (int64_t j = k; j < size; j++)
        if (v[j].left * v[j].inverse > enough && (pivot < 0 || v[j].priority > v[pivot].priority))
            pivot = j;
    return pivot;
}

fg_status fg_cholesky(double *A, int64_t size, int64_t stride, double tolerance, const double *priority, int64_t *order,
                      int64_t *rank)
{
    fg_arena arena = {0};
    variable *v = fg_take(&arena, size, sizeof(variable));
    double *slivers = size > PANEL ? fg_take(&arena, fg_slivers_size(PANEL, size - PANEL), sizeof(double)) : NULL;
    double *room = priority ? fg_take(&arena, size, sizeof(double)) : NULL;
    if (arena.failed)
        return fg_release(&arena), FG_NO_MEMORY;
    for (int64_t j = 0; j < size; j++) {
        double diagonal = A[j * stride + j];
        v[j] =
            (variable){diagonal, diagonal > 1e-300 ? 1 / diagonal : 0, priority ? fmax(priority[j], -INFINITY) : 0, j};
    }
    if (priority) {
        qsort(v, (size_t)size, sizeof(variable), by_priority);
        permute(A, size, stride, v, room, order);
    }
    int64_t all = size;
    while (size && v[size - 1].priority == -INFINITY)
        size--;
    fg_status status = FG_OK;
    int64_t k = 0;
    for (int64_t first = 0, pivot; !status && k < size && (pivot = choose_pivot(v, k, size, tolerance)) >= 0;) {
        if (pivot != k) {
            exchange(A, size, stride, k, pivot);
            SWAP(variable, v[k], v[pivot]);
        }
        double *row = A + k * stride, above[PANEL];
        for (int64_t i = first; i < k; i++)
            above[i - first] = A[i * stride + k];
        fg_gemv(size - k - 1, k - first, -1, (fg_operand){A + first * stride + k + 1, stride, true}, above,
                row + k + 1);
        row[k] = sqrt(v[k].left);
        double inverse = 1 / row[k];
        for (int64_t j = k + 1; j < size; j++) {
            row[j] *= inverse;
            v[j].left -= row[j] * row[j];
        }
        if (++k - first == PANEL && k < size) {
            status = update_rest(A, size, stride, k, slivers);
            first = k;
        }
    }
    for (int64_t j = 0; j < all; j++)
        order[j] = v[j].number;
    *rank = k;
    fg_release(&arena);
    return status;
}
