/* G += AᵀA in tiles that stay in registers down the rows of A. BLAS must repack A for each call, which at sizes
 * below its threading limit costs it a third or more of its speed. */
#include "kernels/linear/outer.h"

#include "simd/vector.h"

enum { HEIGHT = 4, VECTORS = 3, PANEL = VECTORS * DOUBLES, STRIP = 256 };
enum { LINE = FG_OUTER_PAD }; /* a band has this many rows of G at a time, so it reads whole cache lines of A */

FG_INLINE void tile(const double *A, int64_t rows, int64_t stride, int64_t top, int64_t left, int vectors, double *G)
{
    vdouble sums[HEIGHT][VECTORS] = {{{0}}};
    const double *a = A + top, *b = A + left;
#pragma GCC unroll 2
    for (int64_t i = 0; i < rows; i++, a += stride, b += stride)
        FG_UNROLLED (int r = 0; r < HEIGHT; r++)
            FG_UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] += a[r] * vload(b + v * DOUBLES);
    FG_UNROLLED (int r = 0; r < HEIGHT; r++)
        FG_UNROLLED (int v = 0; v < vectors; v++) {
            double *to = G + (top + r) * stride + left + v * DOUBLES;
            vstore(to, vload(to) + sums[r][v]);
        }
}

/* The band's rows of G from `first` to `end`, whose columns of A stay in the L2 cache. */
static void strip(const double *A, int64_t rows, const fg_triangle *G, int64_t first, int64_t end)
{
    for (int64_t panel = first / PANEL * PANEL; panel < G->size; panel += PANEL) {
        int64_t right = fg_min(panel + PANEL, G->size);
        for (int64_t line = first; line < fg_min(right, end); line += G->bands * LINE)
            for (int64_t top = line; top < fg_min(right, line + LINE); top += HEIGHT) {
                int64_t left = fg_max(panel, top / DOUBLES * DOUBLES), vectors = fg_ceil_div(right - left, DOUBLES);
                if (vectors == 3)
                    tile(A, rows, G->stride, top, left, 3, G->values);
                else if (vectors == 2)
                    tile(A, rows, G->stride, top, left, 2, G->values);
                else
                    tile(A, rows, G->stride, top, left, 1, G->values);
            }
    }
}

static void dense(const double *A, int64_t rows, const fg_triangle *G)
{
    for (int64_t first = G->band * LINE; first < G->size; first += G->bands * STRIP)
        strip(A, rows, G, first, first + G->bands * STRIP);
}

static void clear(const fg_triangle *G)
{
    for (int64_t line = G->band * LINE; line < G->size; line += G->bands * LINE)
        memset(G->values + line * G->stride, 0, (size_t)(LINE * G->stride) * sizeof(double));
}

static void sparse(const int64_t *positions, const double *values, int64_t count, double weight, const fg_triangle *G)
{
    bool sorted = true;
    for (int64_t a = 1; a < count; a++)
        sorted &= positions[a - 1] < positions[a];
    for (int64_t a = 0; a < count; a++) {
        if (G->bands > 1 && (uint32_t)(positions[a] / LINE) % (uint32_t)G->bands != G->band)
            continue;
        double scaled = weight * values[a], *row = G->values + positions[a] * G->stride;
        for (int64_t b = sorted ? a : 0; b < count; b++) /* out of order, both triangles get every pair */
            row[positions[b]] += scaled * values[b];
    }
}

static int64_t compress(const double *row, int64_t size, int64_t *positions, double *values)
{
    int64_t count = 0;
    for (int64_t first = 0; first < size; first += 64) {
        uint64_t nonzero = 0;
        for (int64_t j = 0; j < fg_min(64, size - first); j += DOUBLES)
            nonzero |= (uint64_t)vlane_bits(vload(row + first + j) != 0) << j;
        if (nonzero == UINT64_MAX) {
            for (int64_t j = 0; j < 64; j++)
                positions[count + j] = first + j;
            memcpy(values + count, row + first, 64 * sizeof(double));
            count += 64;
            continue;
        }
        for (; nonzero; nonzero &= nonzero - 1, count++) {
            positions[count] = first + __builtin_ctzll(nonzero);
            values[count] = row[positions[count]];
        }
    }
    return count;
}

const fg_outer_kernels FG_TABLE = {clear, dense, sparse, compress};
