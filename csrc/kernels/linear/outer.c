#include "kernels/linear/outer.h"

#include "simd/vector.h"

enum { LINE = FG_OUTER_PAD };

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

const fg_outer_kernels FG_TABLE = {clear, sparse, compress};
