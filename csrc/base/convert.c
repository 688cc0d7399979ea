/* Tiles are shared out over the threads, since the first touch of the copy's pages costs as much as the copying. */
#include "base/convert.h"

#include "base/pool.h"

enum { TILE_VALUES = 1 << 18, SPAN = 128 };

typedef struct {
    const fg_conversion *table;
    int64_t lines, span, spans; /* of a tile, and of those across the table */
} job;

#define CONVERT(type)                                                                                                  \
    if (single)                                                                                                        \
        FG_EACH_VALUE(type, line, ((float *)out)[i * apart] = (float)value);                                           \
    else                                                                                                               \
        FG_EACH_VALUE(type, line, ((double *)out)[i * apart] = (double)value);                                         \
    break

FG_INLINE void convert_some(const fg_column *line, int64_t first, int64_t count, bool single, void *restrict out,
                            int64_t apart)
{
    switch (line->type) {
    case FG_INT8: CONVERT(int8_t);
    case FG_UINT8: CONVERT(uint8_t);
    case FG_INT16: CONVERT(int16_t);
    case FG_UINT16: CONVERT(uint16_t);
    case FG_INT32: CONVERT(int32_t);
    case FG_UINT32: CONVERT(uint32_t);
    case FG_INT64: CONVERT(int64_t);
    case FG_UINT64: CONVERT(uint64_t);
    case FG_FLOAT32: CONVERT(float);
    case FG_FLOAT64: CONVERT(double);
    }
}

static void convert_tile(void *context, int64_t tile, int worker)
{
    (void)worker;
    const job *work = context;
    const fg_conversion table = *work->table;
    int64_t top = tile / work->spans * work->lines, left = tile % work->spans * work->span, size = table.single ? 4 : 8;
    int64_t right = fg_min(left + work->span, table.length), piece = table.transposed ? SPAN : work->span;
    for (int64_t first = left; first < right; first += piece)
        for (int64_t j = top; j < fg_min(top + work->lines, table.count); j++) {
            fg_column line = table.lines[table.step ? 0 : j];
            line.values += j * table.step;
            int64_t count = fg_min(piece, right - first);
            if (table.transposed)
                convert_some(&line, first, count, table.single, (char *)table.out + (first * table.count + j) * size,
                             table.count);
            else
                convert_some(&line, first, count, table.single, (char *)table.out + (j * table.length + first) * size,
                             1);
        }
}

fg_status fg_convert(const fg_conversion *table)
{
    /* A tile is, as far as the cache allows, one stretch of the copy. */
    int64_t span = fg_min(table->length, table->transposed ? fg_max(SPAN, TILE_VALUES / table->count) : TILE_VALUES);
    job work = {table, fg_max(TILE_VALUES / span, 1), span, fg_ceil_div(table->length, span)};
    int64_t tiles = fg_ceil_div(table->count, work.lines) * work.spans;
    return fg_parallel_for(tiles, fg_workers(tiles), convert_tile, &work);
}
