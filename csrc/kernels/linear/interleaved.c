#include "kernels/linear/interleaved.h"

#include "kernels/linear/row.h"

/* Four outputs. Where registers are narrower, the compiler uses two. */
typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

enum { QUADS = 6, AHEAD = 12 };

typedef struct {
    fg_matrix X;
    fg_block block;
    int64_t depth, stride;
    int64_t outputs; /* from the tile's first on */
    double *columns, *rows, factor;
} tile;

/* One row's product with `quads` quads of each column. It goes to t->rows, or with `adding` comes from there. */
FG_INLINE void visit(storage kind, const tile *t, int64_t i, int quads, bool adding)
{
    const stored *x = t->X.values;
    fg_span entries = entries_of(kind, &t->X, fg_row(&t->block, i));
    quad own[QUADS] = {{0}};
    FG_UNROLLED (int q = 0; q < quads; q++)
        FG_UNROLLED (int lane = 0; lane < 4; lane++)
            if (adding && (q < quads - 1 || 4 * q + lane < t->outputs))
                own[q][lane] = t->factor * t->rows[(4 * q + lane) * t->stride + i];
    for (int64_t e = entries.begin, last = t->X.pattern.stored - 1; e < entries.end; e++) {
        const double *coming = t->columns + column_of(kind, &t->X, entries, fg_min(e + AHEAD, last)) * t->depth;
        FG_UNROLLED (int q = 0; q < quads; q++)
            if (q % 2 == 0 || q == quads - 1)
                __builtin_prefetch(coming + 4 * q);
        int64_t j = column_of(kind, &t->X, entries, e);
        double value = t->X.shift ? x[e] - t->X.shift[j] : x[e];
        quad *column = (quad *)(t->columns + j * t->depth);
        FG_UNROLLED (int q = 0; q < quads; q++)
            if (adding)
                column[q] += value * own[q];
            else
                own[q] += value * column[q];
    }
    FG_UNROLLED (int q = 0; q < quads; q++)
        FG_UNROLLED (int lane = 0; lane < 4; lane++)
            if (!adding && (q < quads - 1 || 4 * q + lane < t->outputs))
                t->rows[(4 * q + lane) * t->stride + i] = own[q][lane];
}

FG_INLINE void each_tile(tile t, bool adding)
{
    for (; t.outputs > 0; t.outputs -= 4 * QUADS) {
        int64_t quads = fg_min(QUADS, fg_ceil_div(t.outputs, 4));
        FG_UNROLLED (int constant = 1; constant <= QUADS; constant++)
            for (int64_t i = 0; quads == constant && i < t.block.count; i++)
                if (t.X.pattern.wide)
                    visit(CSR64, &t, i, constant, adding);
                else
                    visit(CSR32, &t, i, constant, adding);
        t.columns += 4 * quads;
        t.rows += fg_min(t.outputs, 4 * quads) * t.stride;
    }
}

static void margins(const fg_matrix *X, const fg_block *block, int64_t outputs, const double *w, double *z,
                    int64_t stride)
{
    each_tile((tile){*X, *block, fg_interleaved_depth(outputs), stride, outputs, (double *)w, z, 1}, false);
}

static void accumulate(const fg_matrix *X, const fg_block *block, int64_t outputs, const double *r, int64_t stride,
                       double factor, double *sums)
{
    each_tile((tile){*X, *block, fg_interleaved_depth(outputs), stride, outputs, sums, (double *)r, factor}, true);
}

const fg_interleaved_kernels FG_TABLE = {margins, accumulate};
