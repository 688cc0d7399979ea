/* Like the factorisation, these avoid LAPACK for its threads. */
#include "drivers/linear/triangular.h"

#include <string.h>

#include "base/blas.h"
#include "base/pool.h"
#include "kernels/linear/classes.h"
#include "kernels/linear/products.h"
#include "kernels/linear/vectors.h"

enum { PANEL = 64, BAND = 16, GROUP = 12 };

typedef struct {
    const double *U;
    double *B;
    int64_t size, stride, count;
    bool transposed;
} triangular;

/* One strip of B's columns: a panel of rows by substitution, after a product with the rows already solved. */
static void solve_strip(void *context, int64_t strip, int worker)
{
    (void)worker;
    const triangular *t = context;
    double *B = t->B + strip * PANEL, *U = (double *)t->U;
    int64_t width = fg_min(PANEL, t->count - strip * PANEL);
    for (int64_t done = 0; done < t->size; done += PANEL / 4) {
        int64_t rows = fg_min(PANEL / 4, t->size - done), top = t->transposed ? done : t->size - done - rows;
        int64_t solved = t->transposed ? 0 : top + rows;
        fg_operand part = {t->transposed ? U + top : U + top * t->stride + solved, t->stride, t->transposed};
        fg_gemm(rows, width, done, -1, part, (fg_operand){B + solved * t->count, t->count, false},
                (fg_operand){B + top * t->count, t->count, false});
        for (int64_t step = 0; step < rows; step++) {
            int64_t i = t->transposed ? top + step : top + rows - 1 - step;
            for (int64_t j = t->transposed ? top : i + 1; j < (t->transposed ? i : top + rows); j++)
                fg_vectors()->add(B + i * t->count, -U[t->transposed ? j * t->stride + i : i * t->stride + j],
                                  B + j * t->count, width);
            for (int64_t j = 0; j < width; j++)
                B[i * t->count + j] /= U[i * t->stride + i];
        }
    }
}

fg_status fg_solve_triangular(const double *U, int64_t size, int64_t stride, bool transposed, double *B, int64_t count)
{
    int64_t strips = fg_ceil_div(count, PANEL);
    return fg_parallel_for(strips, fg_workers(strips), solve_strip,
                           &(triangular){U, B, size, stride, count, transposed});
}

/* For up to GROUP vectors, one after another. Each band of U's rows is a small triangle and a table to its right. */
FG_INLINE void substitute(const double *U, int64_t size, int64_t stride, bool transposed, double *vectors,
                          int64_t count)
{
    const fg_classes_shape shape = {count, size, BAND};
    for (int64_t done = 0, band = count > 1 ? BAND : 8; done < size; done += band) {
        int64_t rows = fg_min(band, size - done), top = transposed ? done : size - done - rows;
        const double *corner = U + top * stride + top;
        const fg_matrix right = {FG_BY_ROWS, false, rows, size - top - rows, corner + rows, .stride = stride};
        const fg_block all = {.count = rows};
        double *b = vectors + top, z[(GROUP + 1) * BAND];
        memset(z, 0, (size_t)count * BAND * sizeof(double));
        if (!transposed && right.columns && count > 1)
            fg_classes(&right, false)->margins(&right, &all, shape, b + rows, z);
        else if (!transposed && right.columns)
            fg_products(&right, false)->margins(&right, &all, b + rows, 0, z);
        for (int64_t i = rows - 1; !transposed && i >= 0; i--)
            for (int64_t v = 0; v < count; v++) {
                double left = b[v * size + i] - z[v * BAND + i];
                for (int64_t j = rows - 1; j > i; j--)
                    left -= corner[i * stride + j] * b[v * size + j];
                b[v * size + i] = left / corner[i * stride + i];
            }
        for (int64_t i = 0; transposed && i < rows; i++)
            for (int64_t v = 0; v < count; v++) {
                double left = b[v * size + i];
                for (int64_t j = 0; j < i; j++)
                    left += corner[j * stride + i] * z[v * BAND + j];
                b[v * size + i] = left / corner[i * stride + i];
                z[v * BAND + i] = -b[v * size + i];
            }
        if (transposed && right.columns && count > 1)
            fg_classes(&right, false)->accumulate(&right, &all, shape, z, b + rows);
        else if (transposed && right.columns)
            fg_products(&right, false)->accumulate(&right, &all, z, b + rows);
    }
}

void fg_solve_vector(const double *U, int64_t size, int64_t stride, bool transposed, double *b)
{
    substitute(U, size, stride, transposed, b, 1);
}

static int64_t groups_of(const triangular *t)
{
    return t->size < 150 || t->count < 6 ? fg_ceil_div(t->count, GROUP) : 2 * fg_ceil_div(t->count, 2 * GROUP);
}

static void solve_group(void *context, int64_t group, int worker)
{
    (void)worker;
    const triangular *t = context;
    int64_t first = t->count * group / groups_of(t), end = t->count * (group + 1) / groups_of(t);
    for (int transposed = 1; transposed >= 0; transposed--)
        substitute(t->U, t->size, t->stride, transposed, t->B + first * t->size, end - first);
}

fg_status fg_solve_factored(const double *U, int64_t size, int64_t stride, double *vectors, int64_t count)
{
    triangular t = {U, vectors, size, stride, count, false};
    return fg_parallel_for(groups_of(&t), fg_workers(groups_of(&t)), solve_group, &t);
}
