/* Square blocks of fields are transposed in registers. A row is padded with its first column, so that no block is
 * partial, and the blocks go back last to first, so that the padding's copies are overwritten. */
#include "kernels/linear/fields.h"

#include "simd/vector.h"

#if FG_VECTOR_BYTES >= 32 && defined(__AVX2__)
#define SIDE 4
#else
#define SIDE 2
#endif

typedef double side __attribute__((vector_size(SIDE * sizeof(double)), aligned(8), may_alias));

FG_INLINE void transpose(double *const from[SIDE], double *const to[SIDE])
{
    side out[SIDE];
#if SIDE == 4
    FG_UNROLLED (int i = 0; i < 4; i += 2) { /* loading halves spares the shuffles across them */
        side even = _mm256_loadu2_m128d(from[2] + i, from[0] + i), odd = _mm256_loadu2_m128d(from[3] + i, from[1] + i);
        out[i] = _mm256_unpacklo_pd(even, odd);
        out[i + 1] = _mm256_unpackhi_pd(even, odd);
    }
#else
    side a = *(side *)from[0], b = *(side *)from[1];
    out[0] = (side){a[0], b[0]};
    out[1] = (side){a[1], b[1]};
#endif
    FG_UNROLLED (int i = SIDE - 1; i >= 0; i--)
        *(side *)to[i] = out[i];
}

FG_INLINE void exchange_block(fg_home at, const int64_t *columns, fg_example row, int64_t first, bool padded, bool back)
{
    double *stored[SIDE];
    FG_UNROLLED (int i = 0; i < SIDE; i++) {
        int64_t j = padded && first + i >= row.count ? 0 : first + i;
        stored[i] = at.values + (columns ? columns[j] : j) * at.across;
    }
    int64_t f = at.fields;
    for (; at.down == 1 && f >= SIDE; f -= SIDE) {
        double *own[SIDE], *theirs[SIDE];
        FG_UNROLLED (int i = 0; i < SIDE; i++) {
            own[i] = row.fields + (f - SIDE + i) * row.stride + first;
            theirs[i] = stored[i] + f - SIDE;
        }
        transpose(back ? own : theirs, back ? theirs : own);
    }
    while (--f > FG_MEAN) {
        side *own = (side *)(row.fields + f * row.stride + first), v = back ? *own : (side){0};
        FG_UNROLLED (int i = SIDE - 1; i >= 0; i--)
            if (back)
                stored[i][f * at.down] = v[i];
            else
                v[i] = stored[i][f * at.down];
        if (!back)
            *own = v;
    }
}

FG_INLINE void exchange(fg_home at, const int64_t *columns, fg_example row, bool back)
{
    if (!row.count)
        return;
    int64_t last = (row.count - 1) / 8 * 8;
    FG_UNROLLED (int i = 8 - SIDE; i >= 0; i -= SIDE)
        exchange_block(at, columns, row, last + i, true, back);
    for (int64_t first = last - 8; first >= 0; first -= 8)
        FG_UNROLLED (int i = 8 - SIDE; i >= 0; i -= SIDE)
            exchange_block(at, columns, row, first + i, false, back);
}

FG_INLINE void exchange_any(const fg_home *at, const int64_t *columns, const fg_example *row, bool back)
{
    int64_t least = fg_learner_fields(1);
    if (columns && at->down == 1 && at->fields == least && at->across == fg_record_size(1)) /* as constants */
        exchange((fg_home){at->values, least, fg_record_size(1), 1}, columns, *row, back);
    else
        exchange(*at, columns, *row, back);
}

static void fetch(const fg_home *from, const int64_t *columns, const fg_example *row)
{
    exchange_any(from, columns, row, false);
}

static void put_back(const fg_home *to, const int64_t *columns, const fg_example *row)
{
    exchange_any(to, columns, row, true);
}

const fg_field_kernels FG_TABLE = {fetch, put_back};
