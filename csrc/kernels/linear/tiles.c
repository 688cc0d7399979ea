/* Tiles of G stay in registers down the rows of A. BLAS must repack A for each call, which at sizes below its
 * threading limit costs it a third or more of its speed. */
#include "kernels/linear/tiles.h"

#include "simd/real.h"

enum { HEIGHT = FG_VECTOR_BYTES < 64 ? 4 : 8, VECTORS = 3, PANEL = VECTORS * LANES, SLIVER = 64 / sizeof(real) };
enum { STRIP = 256, PARTS = sizeof(double) / sizeof(real) /* vectors of G for one of sums */ };

typedef real vpart __attribute__((vector_size(DOUBLES * sizeof(real))));

FG_INLINE int64_t place(int64_t jump, int64_t column) { return column / SLIVER * jump + column % SLIVER; }

static fg_slivers pack(const double *A, int64_t rows, int64_t columns, int64_t stride, void *room)
{
    for (int64_t j = 0; j < fg_round_up(columns, SLIVER); j += DOUBLES) {
        real *to = (real *)room + place(SLIVER * rows, j);
        int64_t lanes = fg_min(columns - j, DOUBLES);
        for (int64_t i = 0; i < rows; i++, to += SLIVER) {
            const double *from = A + i * stride + fg_min(j, columns);
            vdouble v = lanes == DOUBLES ? vload(from) : lanes > 0 ? vload_some(from, lanes) : (vdouble){0};
            vpart part = __builtin_convertvector(v, vpart);
            memcpy(to, &part, sizeof part);
        }
    }
    return (fg_slivers){room, rows, SLIVER, SLIVER * rows};
}

FG_INLINE vdouble part_of(vreal sums, int part)
{
    vdouble wide = {0};
    for (int lane = 0; lane < DOUBLES; lane++)
        wide[lane] = sums[part * DOUBLES + lane];
    return wide;
}

FG_INLINE void tile(const fg_slivers *A, double factor, const fg_triangle *G, int64_t top, int64_t left, int vectors)
{
    int64_t stride = G->stride, height = G->size - top, width = G->size - left;
    double *corner = G->values + top * stride + left;
    vreal sums[HEIGHT][VECTORS] = {{{0}}};
    const real *values = A->values, *a = values + place(A->jump, top), *b[VECTORS];
    FG_UNROLLED (int v = 0; v < vectors; v++)
        b[v] = values + place(A->jump, left + v * LANES);
    FG_UNROLLED (int r = 0; r < HEIGHT; r++)
        FG_UNROLLED (int j = 0; j < vectors * LANES + 7; j += 8)
            __builtin_prefetch((const void *)((uintptr_t)corner + (uintptr_t)(r * stride + j) * sizeof(double)), 1);
#pragma GCC unroll 2
    for (int64_t i = 0; i < A->rows * A->step; i += A->step)
        FG_UNROLLED (int r = 0; r < HEIGHT; r++)
            FG_UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] += a[i + r] * vreal_load(b[v] + i);
    FG_UNROLLED (int r = 0; r < HEIGHT; r++)
        FG_UNROLLED (int p = 0; p < vectors * PARTS; p++) {
            int64_t lanes = r < height ? width - p * DOUBLES : 0, at = r * stride + p * DOUBLES;
            vdouble more = factor * part_of(sums[r][p / PARTS], p % PARTS);
            if (FG_UNLIKELY(lanes < DOUBLES) && lanes > 0)
                vstore_some(corner + at, vload_some(corner + at, lanes) + more, lanes);
            else if (lanes > 0)
                vstore(corner + at, vload(corner + at) + more);
        }
}

/* The band's rows of G from `first` to `end`, whose slivers stay in the L2 cache. */
static void strip(const fg_slivers *A, double factor, const fg_triangle *G, int64_t first, int64_t end)
{
    for (int64_t panel = fg_max(first, G->known) / PANEL * PANEL; panel < G->size; panel += PANEL) {
        int64_t right = fg_min(panel + PANEL, G->size);
        for (int64_t line = first; line < fg_min(right, end); line += G->bands * FG_OUTER_PAD)
            for (int64_t top = line; top < fg_min(right, line + FG_OUTER_PAD); top += HEIGHT) {
                int64_t left = fg_max(panel, top / LANES * LANES), vectors = fg_ceil_div(right - left, LANES);
                if (vectors == 3)
                    tile(A, factor, G, top, left, 3);
                else if (vectors == 2)
                    tile(A, factor, G, top, left, 2);
                else
                    tile(A, factor, G, top, left, 1);
            }
    }
}

static void add(const fg_slivers *A, double factor, const fg_triangle *G)
{
    for (int64_t first = G->band * FG_OUTER_PAD; first < G->size; first += G->bands * STRIP)
        strip(A, factor, G, first, first + G->bands * STRIP);
}

const fg_tile_kernels FG_TABLE = {pack, add};
