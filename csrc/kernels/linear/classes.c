/* Matrix products in tiles of twelve vectors that stay in registers, so that each value of X that is loaded serves
 * three outputs. BLAS would repack the block and the coefficients for every call. */
#include "kernels/linear/classes.h"

#include "kernels/linear/strip.h"

enum { OUTPUTS = 3, FOUR = 4, COLUMNS = 16, PANEL = 128 };

/* Equally long rows or columns. The list is padded to a multiple of 4 with its last. */
typedef struct {
    const stored *at[FG_CLASS_BLOCK];
    int64_t count, length;
    const double *along, *levels; /* see `strip` */
} lines;

FG_INLINE strip line(const lines *set, int64_t i)
{
    return strip_of(set->at[i], set->along, set->levels, fg_min(i, set->count - 1));
}

static void list_rows(const fg_matrix *X, const fg_block *block, lines *set)
{
    set->count = block->count;
    set->length = X->columns;
    set->along = X->shift;
    set->levels = NULL;
    for (int64_t i = 0; i < fg_round_up(set->count, FOUR); i++)
        set->at[i] = dense_row(X, fg_row(block, fg_min(i, set->count - 1)));
    for (int64_t i = 0; block->picks && i < set->count; i++)
        prefetch_bytes(set->at[i], fg_min(256, set->length * (int64_t)sizeof(stored)));
}

static void list_columns(const fg_matrix *X, const fg_block *block, int64_t first, lines *set)
{
    set->count = fg_min(COLUMNS, X->columns - first);
    set->length = block->count;
    set->along = NULL;
    set->levels = X->shift ? X->shift + first : NULL;
    for (int64_t j = 0; j < fg_round_up(set->count, FOUR); j++)
        set->at[j] = (const stored *)X->values + (first + fg_min(j, set->count - 1)) * X->stride + block->first;
}

/* How many of the outputs that are left to take together. One alone would wait on its loads. */
FG_INLINE int next_outputs(int64_t left) { return left == OUTPUTS + 1 ? 2 : (int)fg_min(left, OUTPUTS); }

FG_INLINE void dot_tile(const lines *set, int64_t i, int outputs, const real *v, int64_t apart, double *out,
                        int64_t out_apart)
{
    const strip x[FOUR] = {line(set, i), line(set, i + 1), line(set, i + 2), line(set, i + 3)};
    vreal sums[OUTPUTS][FOUR] = {{{0}}};
    int64_t j = 0, length = set->length;
    for (; j + LANES <= length; j += LANES) {
        vreal w[OUTPUTS];
        FG_UNROLLED (int c = 0; c < outputs; c++)
            w[c] = vreal_load(v + c * apart + j);
        FG_UNROLLED (int r = 0; r < FOUR; r++) {
            vreal values = vheld(vtake(x[r], j, LANES));
            FG_UNROLLED (int c = 0; c < outputs; c++)
                sums[c][r] += values * w[c];
        }
    }
    FG_UNROLLED (int c = 0; c < outputs; c++) {
        FG_UNROLLED (int r = 0; r < FOUR; r++)
            if (j < length)
                sums[c][r] += vtake(x[r], j, length - j) * vreal_load_some(v + c * apart + j, length - j);
        real four[FOUR];
        vsum_four(sums[c], four);
        FG_UNROLLED (int r = 0; r < FOUR; r++)
            out[c * out_apart + r] = four[r];
    }
}

/* out[c][i] = line i · v[c], for two or three outputs. */
static void dots(const lines *set, int outputs, const real *v, int64_t apart, double *out, int64_t out_apart)
{
    for (int64_t i = 0; i < set->count; i += FOUR)
        if (outputs == 3)
            dot_tile(set, i, 3, v, apart, out + i, out_apart);
        else
            dot_tile(set, i, 2, v, apart, out + i, out_apart);
}

/* `vectors` vectors from `first` on, of which the last has `rest` lanes. */
FG_INLINE void combine_tile(const lines *set, int64_t first, int vectors, int64_t rest, int outputs,
                            const real *factors, int64_t apart, real *sums, int64_t sums_apart)
{
    vreal parts[OUTPUTS][FOUR] = {{{0}}};
    for (int64_t i = 0; i < set->count; i++) {
        vreal factor[OUTPUTS];
        FG_UNROLLED (int c = 0; c < outputs; c++)
            factor[c] = factors[c * apart + i] - (vreal){0};
        FG_UNROLLED (int v = 0; v < vectors; v++) {
            vreal values = vheld(vtake(line(set, i), first + v * LANES, v < vectors - 1 ? LANES : rest));
            FG_UNROLLED (int c = 0; c < outputs; c++)
                parts[c][v] += factor[c] * values;
        }
    }
    FG_UNROLLED (int c = 0; c < outputs; c++)
        FG_UNROLLED (int v = 0; v < vectors; v++)
            vreal_add_some(sums + c * sums_apart + first + v * LANES, parts[c][v], v < vectors - 1 ? LANES : rest);
}

FG_INLINE void combine_of(const lines *set, int outputs, const real *factors, int64_t apart, real *sums,
                          int64_t sums_apart)
{
    int64_t first = 0;
    for (; first + FOUR * LANES <= set->length; first += FOUR * LANES)
        combine_tile(set, first, FOUR, LANES, outputs, factors, apart, sums, sums_apart);
    int64_t vectors = fg_ceil_div(set->length - first, LANES), rest = (set->length - 1) % LANES + 1;
    FG_UNROLLED (int constant = 1; constant <= FOUR; constant++)
        if (vectors == constant)
            combine_tile(set, first, constant, rest, outputs, factors, apart, sums, sums_apart);
}

/* sums[c] += Σ factors[c][i] · line i, for two or three outputs. */
static void combine(const lines *set, int outputs, const real *factors, int64_t apart, real *sums, int64_t sums_apart)
{
    if (outputs == 3)
        combine_of(set, 3, factors, apart, sums, sums_apart);
    else
        combine_of(set, 2, factors, apart, sums, sums_apart);
}

/* By columns, all the outputs use a panel of columns while it is in cache. */
FG_INLINE int64_t panel_width(const fg_matrix *X) { return X->layout == FG_BY_ROWS ? X->columns : PANEL; }

static void margins(const fg_matrix *X, const fg_block *block, fg_classes_shape shape, const void *coefficients,
                    double *z)
{
    lines set;
    if (X->layout == FG_BY_ROWS)
        list_rows(X, block, &set);
    for (int64_t panel = 0; panel < X->columns; panel += panel_width(X))
        for (int64_t first = 0, outputs; first < shape.outputs; first += outputs) {
            const real *w = (const real *)coefficients + first * shape.width;
            double *out = z + first * shape.stride;
            outputs = next_outputs(shape.outputs - first);
            if (X->layout == FG_BY_ROWS) {
                dots(&set, (int)outputs, w, shape.width, out, shape.stride);
                continue;
            }
            real sums[OUTPUTS][FG_CLASS_BLOCK] = {{0}};
            for (int64_t j = panel; j < fg_min(panel + PANEL, X->columns); j += COLUMNS) {
                list_columns(X, block, j, &set);
                combine(&set, (int)outputs, w + j, shape.width, sums[0], FG_CLASS_BLOCK);
            }
            for (int64_t c = 0; c < outputs; c++)
                for (int64_t i = 0; i < block->count; i++)
                    out[c * shape.stride + i] = sums[c][i] + (panel ? out[c * shape.stride + i] : 0);
        }
}

static void accumulate(const fg_matrix *X, const fg_block *block, fg_classes_shape shape, const double *r, void *sums)
{
    lines set;
    if (X->layout == FG_BY_ROWS)
        list_rows(X, block, &set);
    for (int64_t panel = 0; panel < X->columns; panel += panel_width(X))
        for (int64_t first = 0, outputs; first < shape.outputs; first += outputs) {
            real slopes[OUTPUTS * FG_CLASS_BLOCK], *out = (real *)sums + first * shape.width;
            outputs = next_outputs(shape.outputs - first);
            for (int64_t c = 0; c < outputs; c++)
                for (int64_t i = 0; i < block->count; i++)
                    slopes[c * FG_CLASS_BLOCK + i] = (real)r[(first + c) * shape.stride + i];
            if (X->layout == FG_BY_ROWS) {
                combine(&set, (int)outputs, slopes, FG_CLASS_BLOCK, out, shape.width);
                continue;
            }
            for (int64_t j = panel; j < fg_min(panel + PANEL, X->columns); j += COLUMNS) {
                double some[OUTPUTS * COLUMNS];
                list_columns(X, block, j, &set);
                dots(&set, (int)outputs, slopes, FG_CLASS_BLOCK, some, COLUMNS);
                for (int64_t c = 0; c < outputs; c++)
                    for (int64_t i = 0; i < set.count; i++)
                        out[c * shape.width + j + i] += (real)some[c * COLUMNS + i];
            }
        }
}

const fg_class_kernels FG_TABLE = {margins, accumulate};
