/* z = X·w and sums += Xᵀ·r on a block of rows that stays in cache between the two, so a gradient reads X once.
 *
 * Dense storage is a set of equally long lines, and two loops serve both orders: `dots` takes each line's
 * product with a vector, and `combine` adds up multiples of the lines. While they work on one block they each
 * prefetch half of the next, which keeps memory busy all the time. */
#include "kernels/linear/products.h"

#include "kernels/linear/row.h"

enum { TILE = 6, READ = LANES * sizeof(stored) };

typedef struct {
    const stored *first;
    int64_t stride, count, length;
    const int64_t *picks;
    const fg_matrix *X;
    uintptr_t ahead; /* where prefetching starts */
} lines;

FG_INLINE const stored *line(const lines *set, bool picked, int64_t i)
{
    return set->first + (picked ? set->picks[i] : i) * set->stride;
}

/* Moves the prefetch on by half of the `vectors` just read. */
FG_INLINE void fetch(uintptr_t *ahead, bool picked, int vectors)
{
    for (int byte = 0; !picked && byte < vectors * READ / 2; byte += 64)
        __builtin_prefetch((const void *)(*ahead + byte), 0, 2);
    *ahead += vectors * READ / 2;
}

/* out[i] = line i · v + bias. `whole` is the number of vectors before the last one, which may be partial. */
FG_INLINE void dots_of(const lines *set, bool picked, int64_t whole, const real *v, double bias, double *out)
{
    int64_t end = whole * LANES, rest = set->length - end, i = 0;
    vreal last = vreal_load_some(v + end, rest);
    uintptr_t ahead = set->ahead;
    for (; i + 4 <= set->count; i += 4) {
        const stored *x[4];
        vreal sums[4];
        for (int r = 0; r < 4; r++) {
            if (picked)
                prefetch_picks(DENSE, set->X, set->picks + i + r);
            x[r] = line(set, picked, i + r);
            sums[r] = (vreal){0};
        }
        int64_t j = 0;
        if (whole >= 8) {
            vreal others[4] = {{0}};
            for (; j + 2 * LANES <= end; j += 2 * LANES) {
                for (int r = 0; r < 4; r++) {
                    sums[r] += vread(x[r] + j) * vreal_load(v + j);
                    others[r] += vread(x[r] + j + LANES) * vreal_load(v + j + LANES);
                }
                fetch(&ahead, picked, 8);
            }
            for (int r = 0; r < 4; r++)
                sums[r] += others[r];
        }
        for (; j < end; j += LANES) {
            for (int r = 0; r < 4; r++)
                sums[r] += vread(x[r] + j) * vreal_load(v + j);
            fetch(&ahead, picked, 4);
        }
        for (int r = 0; r < 4; r++)
            sums[r] += vread_some(x[r] + end, rest) * last;
        fetch(&ahead, picked, 4);
        ahead -= (uintptr_t)(LANES - rest) * 2 * sizeof(stored);
        real four[4];
        vsum_four(sums, four);
        for (int r = 0; r < 4; r++)
            out[i + r] = four[r] + bias;
    }
    for (; i < set->count; i++) {
        if (picked)
            prefetch_picks(DENSE, set->X, set->picks + i);
        out[i] = dense_dot(line(set, picked, i), v, set->length) + bias;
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
                            const real *factors, real *sums, uintptr_t *ahead)
{
    vreal parts[2][TILE] = {{{0}}};
    int64_t i = 0;
    for (; i + 2 <= set->count; i += 2) {
        for (int r = 0; r < 2; r++)
            for (int v = 0; v < vectors; v++) {
                const stored *x = line(set, picked, i + r) + column + v * LANES;
                parts[r][v] += factors[i + r] * (v < vectors - 1 ? vread(x) : vread_some(x, rest));
            }
        fetch(ahead, picked, 2 * vectors);
        *ahead -= (uintptr_t)(LANES - rest) * sizeof(stored);
    }
    for (int v = 0; v < vectors; v++) {
        int64_t lanes = v < vectors - 1 ? LANES : rest;
        real *to = sums + column + v * LANES;
        vreal total = parts[0][v] + parts[1][v];
        if (i < set->count)
            total += factors[i] * vread_some(line(set, picked, i) + column + v * LANES, lanes);
        if (lanes == LANES)
            vreal_store(to, vreal_load(to) + total);
        else
            for (int lane = 0; lane < LANES - 1; lane++)
                if (lane < lanes)
                    to[lane] += total[lane];
    }
}

FG_INLINE void combine_of(const lines *set, bool picked, const real *factors, real *sums)
{
    uintptr_t ahead = set->ahead + (uintptr_t)(set->count * set->length) * sizeof(stored) / 2;
    int64_t column = 0;
    for (; column + TILE * LANES <= set->length; column += TILE * LANES)
        combine_tile(set, picked, column, TILE, LANES, factors, sums, &ahead);
    int64_t vectors = fg_ceil_div(set->length - column, LANES), rest = (set->length - 1) % LANES + 1;
#pragma GCC unroll 6
    for (int constant = 1; constant <= TILE; constant++)
        if (vectors == constant)
            combine_tile(set, picked, column, constant, rest, factors, sums, &ahead);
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

static lines rows_of(const fg_matrix *X, const fg_block *block)
{
    if (block->picks)
        return (lines){X->values, X->stride, block->count, X->columns, block->picks + block->first, X, 0};
    const stored *first = dense_row(X, block->first);
    uintptr_t next = (uintptr_t)first + (uintptr_t)(block->count * X->stride) * sizeof(stored);
    return (lines){first, X->stride, block->count, X->columns, NULL, X, next};
}

/* Up to `count` columns from `column` on, cut to the block's rows. */
static lines columns_of(const fg_matrix *X, const fg_block *block, int64_t column, int64_t count)
{
    const stored *first = (const stored *)X->values + column * X->stride + block->first;
    return (lines){first, X->stride, fg_min(count, X->columns - column), block->count, NULL, X, (uintptr_t)first};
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
        z[i] = bias + (X.shift ? sparse_dot(kind, &X, row, w, X.shift) : sparse_dot(kind, &X, row, w, NULL));
    }
}

FG_INLINE void sparse_accumulate(storage kind, const fg_matrix *given, fg_block block, const double *r,
                                 real *sums)
{
    const fg_matrix X = *given;
    for (int64_t i = 0; i < block.count; i++)
        if (X.shift)
            sparse_add(kind, &X, fg_row(&block, i), (real)r[i], sums, X.shift);
        else
            sparse_add(kind, &X, fg_row(&block, i), (real)r[i], sums, NULL);
}

static void margins(const fg_matrix *X, const fg_block *block, const void *w, double bias, double *z)
{
    if (X->layout == FG_BY_ROWS) {
        lines set = rows_of(X, block);
        dots(&set, w, bias, z);
    } else if (X->layout == FG_BY_COLUMNS) {
        real sums[FG_MAX_BLOCK];
        memset(sums, 0, (size_t)block->count * sizeof(real));
        for (int64_t j = 0; j < X->columns; j += 4) {
            lines set = columns_of(X, block, j, 4);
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

FG_INLINE void squares_of(storage kind, const fg_matrix *X, const fg_block *block, double *out)
{
    for (int64_t i = 0; i < block->count; i++) {
        fg_span entries = entries_of(kind, X, fg_row(block, i));
        const stored *x = (const stored *)X->values + entries.begin;
        int64_t length = entries.end - entries.begin, j = 0;
        vreal sums[2] = {{0}};
        for (; j + 2 * LANES <= length; j += 2 * LANES)
            for (int v = 0; v < 2; v++)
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

const fg_product_kernels FG_TABLE = {margins, accumulate, squares};
