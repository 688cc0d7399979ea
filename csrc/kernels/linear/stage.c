#include "kernels/linear/stage.h"

#include "kernels/linear/row.h"

FG_INLINE double or_else(const double *array, int64_t i, double otherwise) { return array ? array[i] : otherwise; }

/* Every column of a matrix stored by rows. */
static void copy_rows(const fg_matrix *X, const fg_block *block, const double *factors, double *out, int64_t stride)
{
    const double *shift = X->shift;
    int64_t columns = X->columns;
    if (columns < 4 && !block->picks && !factors && !X->row_shift) { /* too short for vectors */
        for (int64_t j = 0; j < columns; j++) {
            const stored *x = dense_row(X, block->first) + j;
            double centre = or_else(shift, j, 0);
            for (int64_t i = 0, count = block->count, down = X->stride; i < count; i++)
                out[i * stride + j] = x[i * down] - centre;
        }
        return;
    }
    for (int64_t i = 0; i < block->count; i++, out += stride) {
        if (block->picks)
            prefetch_picks(DENSE, X, block->picks + block->first + i);
        int64_t row = fg_row(block, i);
        const stored *x = dense_row(X, row);
        double factor = or_else(factors, i, 1), row_shift = or_else(X->row_shift, row, 0);
        FG_EACH_VECTOR(j, lanes, columns, {
            vdouble v = vread_some(x + j, lanes) - (shift ? vload_some(shift + j, lanes) : vsplat(row_shift));
            vstore_some(out + j, v * factor, lanes);
        });
    }
}

/* Any dense matrix, eight columns at a time, so that both its lines and the copy's are used whole. */
static void copy_strided(const fg_matrix *X, const fg_block *block, const fg_view *view, const double *factors,
                         double *out, int64_t stride)
{
    enum { GROUP = 8 };
    int64_t down = X->layout == FG_BY_ROWS ? X->stride : 1, across = X->layout == FG_BY_ROWS ? 1 : X->stride;
    for (int64_t first = 0; first < view->count; first += GROUP) {
        int64_t width = fg_min(GROUP, view->count - first);
        const stored *x[GROUP];
        double shift[GROUP];
        for (int g = 0; g < GROUP; g++) {
            int64_t position = first + fg_min(g, width - 1),
                    column = view->columns ? view->columns[position] : position;
            x[g] = (const stored *)X->values + column * across;
            shift[g] = or_else(X->shift, column, 0);
        }
        uintptr_t next = (uintptr_t)(GROUP * across) * sizeof(stored);
        for (int64_t i = 0; i < block->count; i++) {
            int64_t row = fg_row(block, i);
            double factor = or_else(factors, i, 1), row_shift = or_else(X->row_shift, row, 0);
            __builtin_prefetch((const void *)((uintptr_t)(x[i % GROUP] + row * down) + next));
            for (int g = 0; g < GROUP && g < width; g += DOUBLES) {
                vdouble v = {0};
                for (int lane = 0; lane < DOUBLES; lane++)
                    v[lane] = x[g + lane][row * down];
                v = (v - vload(shift + g) - row_shift) * factor;
                vstore_some(out + i * stride + first + g, v, fg_min(DOUBLES, width - g));
            }
        }
    }
}

/* Visits the entries of a sparse row that the view takes. They go to values[position], or with `positions`
 * into a list. */
FG_INLINE int64_t scatter_any(const fg_matrix *X, int64_t row, const fg_view *view, double factor, int64_t *positions,
                              double *values)
{
    storage kind = X->pattern.wide ? CSR64 : CSR32;
    fg_span entries = entries_of(kind, X, row);
    int64_t count = 0;
    for (int64_t e = entries.begin; e < entries.end && count < view->count; e++) {
        int64_t column = column_of(kind, X, entries, e), position = view->positions ? view->positions[column] : column;
        if (position < 0 && !positions) /* a list takes it and then writes over it, which needs no branch */
            continue;
        values[positions ? count : position] = factor * (((const stored *)X->values)[e] - or_else(X->shift, column, 0));
        if (positions)
            positions[count] = position;
        count += position >= 0;
    }
    return count;
}

/* The same, with the compiler sure of what is usually absent. */
FG_INLINE int64_t scatter(const fg_matrix *X, int64_t row, const fg_view *view, double factor, int64_t *positions,
                          double *values)
{
    const fg_matrix own = *X; /* which no store can alias */
    if (own.shift || own.pattern.wide)
        return scatter_any(X, row, view, factor, positions, values);
    if (view->positions)
        return scatter_any(&own, row, &(fg_view){view->count, NULL, view->positions}, factor, positions, values);
    return scatter_any(&own, row, &(fg_view){.count = positions ? view->count : INT64_MAX}, factor, positions, values);
}

static void copy(const fg_matrix *X, const fg_block *block, const fg_view *view, const double *factors, double *out,
                 int64_t stride)
{
    if (X->layout == FG_SPARSE) {
        for (int64_t i = 0; i < block->count; i++) {
            memset(out + i * stride, 0, (size_t)view->count * sizeof(double));
            scatter(X, fg_row(block, i), view, or_else(factors, i, 1), NULL, out + i * stride);
        }
    } else if (X->layout == FG_BY_ROWS && !view->columns) {
        copy_rows(X, block, factors, out, stride);
    } else {
        copy_strided(X, block, view, factors, out, stride);
    }
}

static int64_t list(const fg_matrix *X, int64_t row, const fg_view *view, int64_t *positions, double *values)
{
    return scatter(X, row, view, 1, positions, values);
}

/* fg_index for `count` entries. */
FG_INLINE vmask indices_at(const fg_pattern *pattern, bool wide, int64_t entry, int64_t count)
{
    vmask indices = wide ? (vmask)vload_some((const double *)pattern->indices + entry, count)
                         : vload_words((const uint32_t *)pattern->indices + entry, count);
    uint32_t FG_VECTOR words = (uint32_t FG_VECTOR)indices;
    for (int i = 0; !wide && i < DOUBLES; i++)
        indices[i] = words[i];
    indices = (vmask)vheld((vdouble)indices); /* read once */
    return indices & (indices >= 0) & (indices < pattern->width);
}

FG_INLINE int64_t nonzeros_of(bool wide, const fg_matrix X, int64_t row, int64_t most, int64_t *columns, double *x)
{
    enum { AHEAD = 256 }; /* entries; rows come in bursts, which the hardware does not see coming */
    fg_span entries = fg_line(&X.pattern, wide, row);
    int64_t count = fg_min(entries.end - entries.begin, most), kept = 0;
    vmask zeros = {0};
    FG_EACH_VECTOR(j, lanes, count, {
        int64_t e = entries.begin + j;
        vmask indices = indices_at(&X.pattern, wide, e, lanes);
        vdouble values = vread_some((const stored *)X.values + e, lanes);
        memcpy(columns + j, &indices, sizeof indices);
        vstore(x + j, values);
        zeros |= (values == 0) & vfirst_bytes(8 * lanes);
        __builtin_prefetch((const void *)((uintptr_t)X.values + (uintptr_t)(e + AHEAD) * sizeof(stored)));
        __builtin_prefetch((const void *)((uintptr_t)X.pattern.indices + (uintptr_t)(e + AHEAD) * (wide ? 8 : 4)));
    });
    if (!vlane_bits(zeros))
        return count;
    for (int64_t j = 0; j < count; j++) {
        columns[kept] = columns[j];
        x[kept] = x[j];
        kept += x[j] != 0;
    }
    return kept;
}

static int64_t nonzeros(const fg_matrix *X, int64_t row, int64_t most, int64_t *columns, double *x)
{
    return X->pattern.wide ? nonzeros_of(true, *X, row, most, columns, x)
                           : nonzeros_of(false, *X, row, most, columns, x);
}

FG_INLINE void moments_by_rows(storage kind, const fg_matrix *X, int64_t begin, int64_t end, const double *weights,
                               double *restrict first, double *restrict second)
{
    const stored *x = X->values;
    const double *shift = X->shift;
    for (int64_t i = begin; i < end; i++) {
        fg_span entries = entries_of(kind, X, i);
        double h = or_else(weights, i, 1);
        for (int64_t e = entries.begin; e < entries.end; e++) {
            int64_t j = column_of(kind, X, entries, e);
            double v = x[e] - or_else(shift, j, 0);
            first[j] += h * v;
            second[j] += h * v * v;
        }
    }
}

static void moments(const fg_matrix *given, int64_t begin, int64_t end, const double *weights, double *first,
                    double *second)
{
    const fg_matrix X = *given;
    for (int64_t gap = X.layout == FG_BY_ROWS ? (end - begin) / 4 : 0, i = begin; gap && i < begin + gap; i++)
        FG_EACH_VECTOR(j, lanes, X.columns, {
            vdouble sums = vload_some(first + j, lanes), squares = vload_some(second + j, lanes);
            vdouble shift = X.shift ? vload_some(X.shift + j, lanes) : (vdouble){0};
            FG_UNROLLED (int strand = 0; strand < 4; strand++) {
                vdouble v = vread_some(dense_row(&X, i + strand * gap) + j, lanes) - shift;
                vdouble weighted = v * or_else(weights, i + strand * gap, 1);
                sums += weighted;
                squares += weighted * v;
            }
            vstore_some(first + j, sums, lanes);
            vstore_some(second + j, squares, lanes);
        });
    if (X.layout != FG_BY_COLUMNS) {
        begin += X.layout == FG_BY_ROWS ? (end - begin) / 4 * 4 : 0;
        BY_STORAGE(&X, moments_by_rows, &X, begin, end, weights, first, second);
        return;
    }
    for (int64_t gap = fg_ceil_div(X.columns, 4), j = 0; j < gap; j++) { /* four strands; the last column may repeat */
        const stored *x[4];
        vdouble shift[4], sums[4] = {{0}}, squares[4] = {{0}};
        FG_UNROLLED (int strand = 0; strand < 4; strand++) {
            int64_t column = fg_min(j + strand * gap, X.columns - 1);
            x[strand] = (const stored *)X.values + column * X.stride + begin;
            shift[strand] = vsplat(or_else(X.shift, column, 0));
        }
        FG_EACH_VECTOR(i, lanes, end - begin, {
            vdouble h = weights ? vload_some(weights + begin + i, lanes)
                                : (vdouble)((vmask)vsplat(1) & vfirst_bytes(8 * lanes));
            FG_UNROLLED (int strand = 0; strand < 4; strand++) {
                vdouble v = vread_some(x[strand] + i, lanes) - shift[strand], weighted = v * h;
                sums[strand] += weighted;
                squares[strand] += weighted * v;
            }
        });
        for (int64_t strand = 0, column = j; column < X.columns; strand++, column += gap) {
            first[column] += vsum(sums[strand]);
            second[column] += vsum(squares[strand]);
        }
    }
}

static void lengths(const fg_matrix *given, int64_t begin, int64_t end, const double *scales, double *sums)
{
    const fg_matrix X = *given;
    const stored *x = X.values;
    for (int64_t j = 0; X.layout == FG_BY_COLUMNS && j < X.columns; j++)
        FG_EACH_VECTOR(i, lanes, end - begin, {
            vdouble v = vread_some(x + j * X.stride + begin + i, lanes) - or_else(X.shift, j, 0);
            vstore_some(sums + begin + i, vload_some(sums + begin + i, lanes) + scales[j] * v * v, lanes);
        });
    for (int64_t i = begin; X.layout == FG_BY_ROWS && i < end; i++) {
        vdouble sum = {0};
        FG_EACH_VECTOR(j, lanes, X.columns, {
            vdouble v =
                vread_some(dense_row(&X, i) + j, lanes) - (X.shift ? vload_some(X.shift + j, lanes) : vsplat(0));
            sum += vload_some(scales + j, lanes) * v * v;
        });
        sums[i] += vsum(sum);
    }
    for (int64_t i = begin; X.layout == FG_SPARSE && i < end; i++) {
        fg_span entries = entries_of(storage_of(&X), &X, i);
        double sum = 0;
        for (int64_t e = entries.begin; e < entries.end; e++) {
            int64_t j = column_of(storage_of(&X), &X, entries, e);
            double v = x[e] - or_else(X.shift, j, 0);
            sum += scales[j] * v * v;
        }
        sums[i] += sum;
    }
}

const fg_stage_kernels FG_TABLE = {copy, list, nonzeros, moments, lengths};
