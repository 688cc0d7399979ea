#include "drivers/ranks/scale.h"

#include "base/sort.h"

fg_scale fg_fit_scale(const void *keys, int64_t count, size_t size, int64_t cells, uint64_t *room)
{
    uint64_t top = UINT64_C(1) << (8 * size - 1);
    int64_t nonzero = 0;
    for (int64_t i = 0; i < count; i++) { /* zeros are common, and would stretch the scale over every exponent */
        uint64_t key = fg_get_key(keys, size, i);
        room[nonzero] = (key & top ? key : ~key) & (top - 1);
        nonzero += room[nonzero] != 0;
    }
    fg_sort(room, nonzero, sizeof(uint64_t));
    fg_scale scale = {nonzero ? room[nonzero / 256] : 0, nonzero ? room[nonzero - 1 - nonzero / 256] : 0,
                      .middle = (uint32_t)(cells / 2)};
    while ((scale.farthest - scale.nearest) >> scale.shift >= scale.middle)
        scale.shift++;
    return scale;
}
