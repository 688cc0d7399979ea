#include "drivers/linear/fields.h"

#include <string.h>

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

/* Writes the transpose of the 2 × 2 block whose rows are at a and b. */
FG_INLINE void transpose(const double *a, const double *b, double *first, double *second)
{
    pair u = *(const pair *)a, v = *(const pair *)b;
    *(pair *)first = (pair){u[0], v[0]};
    *(pair *)second = (pair){u[1], v[1]};
}

FG_INLINE void exchange(fg_home at, const int64_t *columns, fg_example row, bool back)
{
    int64_t i = 0;
    for (; at.down == 1 && i + 2 <= row.count; i += 2) {
        double *a = at.values + (columns ? columns[i] : i) * at.across;
        double *b = at.values + (columns ? columns[i + 1] : i + 1) * at.across;
        for (int64_t next = 0; next < at.fields; next += 2) {
            int64_t f = fg_min(next, at.fields - 2);
            double *own = row.fields + f * row.stride + i;
            if (back)
                transpose(own, own + row.stride, a + f, b + f);
            else
                transpose(a + f, b + f, own, own + row.stride);
        }
    }
    for (; i < row.count; i++) {
        double *stored = at.values + (columns ? columns[i] : i) * at.across;
        for (int64_t f = 0; f < at.fields; f++)
            if (back)
                stored[f * at.down] = row.fields[f * row.stride + i];
            else
                row.fields[f * row.stride + i] = stored[f * at.down];
    }
}

FG_INLINE void exchange_any(fg_home at, const int64_t *columns, const fg_example *row, bool back)
{
    int64_t least = fg_learner_fields(1);
    if (at.down == 1 && at.fields == least &&
        at.across == least) /* as constants, so that the loop over fields unrolls */
        exchange((fg_home){at.values, least, least, 1}, columns, *row, back);
    else
        exchange(at, columns, *row, back);
}

void fg_fetch_fields(fg_home from, const int64_t *columns, const fg_example *row)
{
    for (int64_t f = 1; row->count && f <= from.fields; f++) /* the padding */
        memset(row->fields + f * row->stride - 8, 0, 8 * sizeof(double));
    exchange_any(from, columns, row, false);
}

void fg_return_fields(fg_home to, const int64_t *columns, const fg_example *row)
{
    exchange_any(to, columns, row, true);
}
