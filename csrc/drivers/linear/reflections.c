#include "drivers/linear/reflections.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "drivers/linear/curvature.h"
#include "kernels/linear/vectors.h"

typedef struct {
    double *A, *lengths; /* of what is left of each row */
    int64_t columns, step;
} job;

/* Applies the step's reflection, if there has been a step, to one later row. */
static void reflect_row(void *context, int64_t index, int worker)
{
    (void)worker;
    const job *work = context;
    int64_t k = work->step, row = k + 1 + index, length = work->columns - k;
    double *x = work->A + row * work->columns;
    if (k >= 0) {
        const double *v = work->A + k * work->columns + k;
        fg_vectors()->add(x + k, -fg_vectors()->dot(v, x + k, length), v, length);
    }
    work->lengths[row] = fg_norm(x + k + 1, length - 1);
}

fg_status fg_reflect(double *A, int64_t rows, int64_t columns, int64_t *order, double *diagonal)
{
    int workers = fg_workers(rows * columns >> 15);
    for (int64_t i = 0; i < rows; i++)
        order[i] = i;
    for (int64_t k = 0; k < rows; k++) {
        fg_status status = fg_parallel_for(rows - k, workers, reflect_row, &(job){A, diagonal, columns, k - 1});
        if (status || fg_interrupted())
            return FG_INTERRUPTED;
        int64_t longest = k;
        for (int64_t i = k + 1; i < rows; i++)
            longest = diagonal[i] > diagonal[longest] ? i : longest;
        double *v = A + k * columns, *other = A + longest * columns, length = diagonal[longest];
        for (int64_t j = 0; j < columns; j++) {
            double kept = v[j];
            v[j] = other[j];
            other[j] = kept;
        }
        int64_t first = order[k];
        order[k] = order[longest];
        order[longest] = first;

        diagonal[k] = -copysign(length, v[k]);
        double scale = sqrt(length) * sqrt(length + fabs(v[k]));
        v[k] -= diagonal[k];
        for (int64_t j = k; scale > 0 && j < columns; j++)
            v[j] /= scale;
    }
    return FG_OK;
}
