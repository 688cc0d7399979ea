/* z = X·w and sums += Xᵀ·r on a block of rows that stays in cache between the two, so a gradient reads X once.
 *
 * Dense storage is a set of equally long lines, and two loops serve both orders: `dots` takes each line's
 * product with a vector, and `combine` adds up multiples of the lines. Both take four lines at a time. */
#include "kernels/linear/products.h"

#include "kernels/linear/strip.h"

enum { TILE = 6 };

typedef struct {
    const stored *first;
    int64_t count, length;
    int64_t near, far; /* values between the lines of a group of four, and between groups */
    const int64_t *picks;
    const fg_matrix *X;
    const double *along, *levels; /* see `strip` */
    int64_t gap;                  /* the block's */
} lines;

/* Line i + r, where i is a multiple of 4. */
FG_INLINE strip line(const lines *set, bool picked, int64_t i, int64_t r)
{
    const stored *x = set->first + (picked ? set->picks[i + r] * set->near : (i >> 2) * set->far + r * set->near);
    int64_t number = picked ? set->picks[i + r] : set->gap ? (i >> 2) + r * set->gap : i + r;
    return strip_of(x, set->along, set->levels, number);
}

FG_INLINE real strip_dot(strip x, const real *v, int64_t length)
{
    if (!FG_SHIFTED)
        return dense_dot(x.x, v, length);
    vreal sum = {0};
    for (int64_t j = 0; j < length; j += LANES)
        sum += vtake(x, j, fg_min(LANES, length - j)) * vreal_load_some(v + j, fg_min(LANES, length - j));
    return sum_lanes(sum);
}

/* out[i] = line i · v + bias. `whole` is the number of vectors before the last one, which may be partial. */
FG_INLINE void dots_of(const lines *set, bool picked, int64_t whole, const real *v, double bias, double *out)
{
    int64_t end = whole * LANES, rest = set->length - end, i = 0;
    vreal last = vreal_load_some(v + end, rest);
    for (; i + 4 <= set->count; i += 4) {
        strip x[4];
        vreal sums[4];
        FG_UNROLLED (int r = 0; r < 4; r++) {
            if (picked && whole >= 12) /* four long rows at once keep the hardware fetching */
                prefetch_bytes(line(set, true, i + 4, r).x, 128);
            else if (picked)
                prefetch_picks(DENSE, set->X, set->picks + i + r);
            x[r] = line(set, picked, i, r);
            sums[r] = (vreal){0};
        }
        int64_t j = 0;
        if (whole >= 8) {
            vreal others[4] = {{0}};
            for (; j + 2 * LANES <= end; j += 2 * LANES) {
                FG_UNROLLED (int r = 0; r < 4; r++) {
                    sums[r] += vtake(x[r], j, LANES) * vreal_load(v + j);
                    others[r] += vtake(x[r], j + LANES, LANES) * vreal_load(v + j + LANES);
                }
            }
            FG_UNROLLED (int r = 0; r < 4; r++)
                sums[r] += others[r];
        }
        for (; j < end; j += LANES) {
            FG_UNROLLED (int r = 0; r < 4; r++)
                sums[r] += vtake(x[r], j, LANES) * vreal_load(v + j);
        }
        FG_UNROLLED (int r = 0; r < 4; r++)
            sums[r] += vtake(x[r], end, rest) * last;
        real four[4];
        vsum_four(sums, four);
        FG_UNROLLED (int r = 0; r < 4; r++)
            out[i + r] = four[r] + bias;
    }
    for (int r = 0; i + r < set->count; r++) {
        if (picked)
            prefetch_picks(DENSE, set->X, set->picks + i + r);
        out[i + r] = strip_dot(line(set, picked, i, r), v, set->length) + bias;
    }
}

static void dots(const lines *given, const real *v, double bias, double *out)
{
    const lines set = *given;
    int64_t whole = (set.length - 1) / LANES;
    if (set.picks)
        dots_of(&set, true, whole, v, bias, out);
    else if (whole == 0)
        dots_of(&set, false, 0, v, bias, out);
    else if (whole == 1)
        dots_of(&set, false, 1, v, bias, out);
    else if (whole == 2)
        dots_of(&set, false, 2, v, bias, out);
    else
        dots_of(&set, false, whole, v, bias, out);
}

/* One tile of `combine`: `vectors` vectors from `column` on, of which the last has `rest` lanes. The sums stay
 * in registers down the lines, in two sets so that consecutive additions need not wait for each other. */
FG_INLINE void combine_tile(const lines *set, bool picked, int64_t column, int vectors, int64_t rest,
                            const real *factors, real *sums)
{
    vreal parts[2][TILE];
    FG_UNROLLED (int v = 0; v < vectors; v++)
        parts[0][v] = parts[1][v] = (vreal){0};
    int64_t i = 0;
    for (; i + 4 <= set->count; i += 4)
        FG_UNROLLED (int r = 0; r < 4; r++) {
            strip x = line(set, picked, i, r);
            FG_UNROLLED (int v = 0; v < vectors; v++)
                parts[r % 2][v] += factors[i + r] * vtake(x, column + v * LANES, v < vectors - 1 ? LANES : rest);
        }
    for (int r = 0; i + r < set->count; r++)
        FG_UNROLLED (int v = 0; v < vectors; v++)
            parts[0][v] +=
                factors[i + r] * vtake(line(set, picked, i, r), column + v * LANES, v < vectors - 1 ? LANES : rest);
    FG_UNROLLED (int v = 0; v < vectors; v++) {
        int64_t lanes = v < vectors - 1 ? LANES : rest;
        real *to = sums + column + v * LANES;
        vreal total = parts[0][v] + parts[1][v];
        vreal_add_some(to, total, lanes);
    }
}

FG_INLINE void combine_of(const lines *set, bool picked, const real *factors, real *sums)
{
    int64_t column = 0;
    for (; column + TILE * LANES <= set->length; column += TILE * LANES)
        combine_tile(set, picked, column, TILE, LANES, factors, sums);
    int64_t vectors = fg_ceil_div(set->length - column, LANES), rest = (set->length - 1) % LANES + 1;
    FG_UNROLLED (int constant = 1; constant <= TILE; constant++)
        if (vectors == constant)
            combine_tile(set, picked, column, constant, rest, factors, sums);
}

/* sums += Σ factors[i] · line i */
static void combine(const lines *given, const real *factors, real *sums)
{
    const lines set = *given;
    if (set.picks)
        combine_of(&set, true, factors, sums);
    else
        combine_of(&set, false, factors, sums);
}

/* `dots` on one set of lines and `combine` on the set that lies `behind` values before it, in one loop, so that the
 * work on cached lines fills the wait for new ones. z holds the factors, and gets the dots. */
FG_INLINE void overlap_of(const lines *set, int64_t behind, int64_t whole, const real *v, double bias, double *z,
                          real *sums)
{
    int64_t end = whole * LANES, rest = set->length - end;
    vreal last = vreal_load_some(v + end, rest), tail = {0};
    for (int64_t i = 0; i < set->count; i += 4) {
        strip x[4], old[4];
        vreal dot[4], factor[4];
        FG_UNROLLED (int r = 0; r < 4; r++) {
            old[r] = x[r] = line(set, false, i, r);
            old[r].x -= behind;
            factor[r] = (real)z[i + r] - (vreal){0};
            dot[r] = (vreal){0};
        }
        for (int64_t j = 0; j < end; j += LANES) {
            vreal total = vreal_load(sums + j), w = vreal_load(v + j);
            FG_UNROLLED (int r = 0; r < 4; r++) {
                dot[r] += vtake(x[r], j, LANES) * w;
                total += factor[r] * vtake(old[r], j, LANES);
            }
            vreal_store(sums + j, total);
        }
        vreal some = {0};
        FG_UNROLLED (int r = 0; r < 4; r++) {
            for (int64_t j = 0; whole < 8 && j <= end;
                 j += 64 / sizeof(stored)) /* too brief a loop to keep the hardware fetching */
                __builtin_prefetch(x[r].x + j + behind);
            dot[r] += vtake(x[r], end, rest) * last;
            some += factor[r] * vtake(old[r], end, rest);
        }
        tail += some;
        real four[4];
        vsum_four(dot, four);
        FG_UNROLLED (int r = 0; r < 4; r++)
            z[i + r] = four[r] + bias;
    }
    vreal_add_some(sums + end, tail, rest);
}

static lines rows_of(const fg_matrix *X, const fg_block *block)
{
    int64_t stride = X->stride, gap = block->gap, first = block->picks ? 0 : block->first;
    return (lines){dense_row(X, first),
                   block->count,
                   X->columns,
                   .near = gap ? gap * stride : stride,
                   .far = gap ? stride : 4 * stride,
                   .picks = block->picks ? block->picks + block->first : NULL,
                   .X = X,
                   .along = X->shift,
                   .levels = X->row_shift ? X->row_shift + first : NULL,
                   .gap = gap};
}

/* Up to `count` columns from `column` on, cut to the block's rows. */
static lines columns_of(const fg_matrix *X, const fg_block *block, int64_t column, int64_t count)
{
    const stored *first = (const stored *)X->values + column * X->stride + block->first;
    return (lines){first,  fg_min(count, X->columns - column),           block->count, X->stride, 4 * X->stride,
                   .X = X, .levels = X->shift ? X->shift + column : NULL};
}

/* r in the arithmetic type. */
FG_INLINE const real *as_real(const double *r, int64_t count, real *room)
{
    if (sizeof(real) == sizeof(double))
        return (const real *)r;
    for (int64_t i = 0; i < count; i++)
        room[i] = (real)r[i];
    return room;
}

FG_INLINE void sparse_margins(storage kind, const fg_matrix *given, fg_block block, const real *w, double bias,
                              double *z)
{
    const fg_matrix X = *given;
    for (int64_t i = 0; i < block.count; i++) {
        if (block.picks)
            prefetch_picks(kind, &X, block.picks + block.first + i);
        int64_t row = fg_row(&block, i);
        z[i] = bias + sparse_dot(kind, &X, row, w, FG_SHIFTED ? X.shift : NULL);
    }
}

FG_INLINE void sparse_accumulate(storage kind, const fg_matrix *given, fg_block block, const double *r, real *sums)
{
    const fg_matrix X = *given;
    for (int64_t i = 0; i < block.count; i++)
        sparse_add(kind, &X, fg_row(&block, i), (real)r[i], sums, FG_SHIFTED ? X.shift : NULL);
}

static void margins(const fg_matrix *X, const fg_block *block, const void *w, double bias, double *z)
{
    if (X->layout == FG_BY_ROWS) {
        lines set = rows_of(X, block);
        dots(&set, w, bias, z);
    } else if (X->layout == FG_BY_COLUMNS) {
        real sums[FG_MAX_BLOCK];
        memset(sums, 0, (size_t)block->count * sizeof(real));
        for (int64_t j = 0; j < X->columns; j += 8) {
            lines set = columns_of(X, block, j, 8);
            combine(&set, (const real *)w + j, sums);
        }
        for (int64_t i = 0; i < block->count; i++)
            z[i] = sums[i] + bias;
    } else if (X->pattern.wide) {
        sparse_margins(CSR64, X, *block, w, bias, z);
    } else {
        sparse_margins(CSR32, X, *block, w, bias, z);
    }
}

static void accumulate(const fg_matrix *X, const fg_block *block, const double *r, void *sums)
{
    real room[FG_MAX_BLOCK];
    if (X->layout == FG_BY_ROWS) {
        lines set = rows_of(X, block);
        combine(&set, as_real(r, block->count, room), sums);
    } else if (X->layout == FG_BY_COLUMNS) {
        const real *v = as_real(r, block->count, room);
        double some[64];
        for (int64_t j = 0; j < X->columns; j += 64) {
            lines set = columns_of(X, block, j, 64);
            dots(&set, v, 0, some);
            for (int64_t i = 0; i < set.count; i++)
                ((real *)sums)[j + i] += (real)some[i];
        }
    } else if (X->pattern.wide) {
        sparse_accumulate(CSR64, X, *block, r, sums);
    } else {
        sparse_accumulate(CSR32, X, *block, r, sums);
    }
}

/* By columns the two loops swap roles: the dots are on the old block, with its slopes, and the sums are margins. */
static void overlap_columns(const fg_matrix *X, const fg_block *block, const real *w, double bias, double *z,
                            real *sums)
{
    real room[FG_MAX_BLOCK], fresh[FG_MAX_BLOCK];
    const real *r = as_real(z, block->count, room);
    const fg_block old = {.first = block->first - block->count, .count = block->count};
    memset(fresh, 0, (size_t)block->count * sizeof(real));
    for (int64_t j = 0; j < X->columns; j += 4) {
        lines set = columns_of(X, &old, j, 4);
        double four[4];
        for (int64_t i = 0; i < set.count; i++) {
            four[i] = w[j + i];
            if (j + i + 4 < X->columns)
                prefetch_bytes(set.first + (i + 4) * X->stride + block->count, 128);
        }
        if (set.count == 4) {
            overlap_of(&set, -block->count, (set.length - 1) / LANES, r, 0, four, fresh);
        } else {
            dots(&set, r, 0, four);
            set.first += block->count;
            combine(&set, w + j, fresh);
        }
        for (int64_t i = 0; i < set.count; i++)
            sums[j + i] += (real)four[i];
    }
    for (int64_t i = 0; i < block->count; i++)
        z[i] = fresh[i] + bias;
}

static void overlap(const fg_matrix *X, const fg_block *block, const void *w, double bias, double *z, void *sums)
{
    if (X->layout == FG_BY_COLUMNS) {
        overlap_columns(X, block, w, bias, z, sums);
        return;
    }
    const lines set = rows_of(X, block);
    int64_t whole = (set.length - 1) / LANES, behind = set.count / 4 * set.far;
    if (whole == 0)
        overlap_of(&set, behind, 0, w, bias, z, sums);
    else
        overlap_of(&set, behind, whole, w, bias, z, sums);
}

FG_INLINE void squares_of(storage kind, const fg_matrix *X, const fg_block *block, double *out)
{
    for (int64_t i = 0; i < block->count; i++) {
        fg_span entries = entries_of(kind, X, fg_row(block, i));
        const stored *x = (const stored *)X->values + entries.begin;
        int64_t length = entries.end - entries.begin, j = 0;
        vreal sums[2] = {{0}};
        for (; j + 2 * LANES <= length; j += 2 * LANES)
            FG_UNROLLED (int v = 0; v < 2; v++)
                sums[v] += vread(x + j + v * LANES) * vread(x + j + v * LANES);
        for (; j < length; j += LANES) {
            vreal some = vread_some(x + j, fg_min(LANES, length - j));
            sums[0] += some * some;
        }
        out[i] = sum_lanes(sums[0] + sums[1]);
    }
}

static void squares(const fg_matrix *X, const fg_block *block, double *out)
{
    BY_STORAGE(X, squares_of, X, block, out);
}

const fg_product_kernels FG_TABLE = {margins, accumulate, overlap, squares};
