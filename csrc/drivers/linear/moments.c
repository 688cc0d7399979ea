#include "drivers/linear/moments.h"

#include <string.h>

#include "base/interrupt.h"
#include "kernels/linear/stage.h"

fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second)
{
    memset(first, 0, (size_t)X->columns * sizeof(double));
    memset(second, 0, (size_t)X->columns * sizeof(double));
    for (int64_t row = 0, count = 256 + (1 << 20) / fg_row_length(X); row < X->rows; row += count) {
        if (fg_interrupted())
            return FG_INTERRUPTED;
        fg_stage(X->single)->moments(X, row, fg_min(row + count, X->rows), weights, first, second);
    }
    return FG_OK;
}
