#include "base/select.h"

#include <string.h>

#include "base/interrupt.h"

/* Every entry is written and the unwanted ones are written over, which needs no branch. */
FG_INLINE fg_status copy(const fg_pattern pattern, const fg_selection to, bool wide, int64_t size)
{
    fg_put_index(to.indptr, wide, 0, 0);
    for (int64_t line = 0, count = 0; line < pattern.lines; line++) {
        fg_span entries = fg_line(&pattern, wide, line);
        for (int64_t entry = entries.begin; entry < entries.end; entry++) {
            int64_t place = to.places[fg_index(&pattern, wide, entry)], at = fg_min(count, to.room);
            fg_put_index(to.indices, wide, at, place);
            memcpy(to.taken + at * size, to.values + entry * size, (size_t)size);
            count += place >= 0;
        }
        fg_put_index(to.indptr, wide, line + 1, fg_min(count, to.room));
        if (line % 1024 == 0 && fg_interrupted())
            return FG_INTERRUPTED;
    }
    return FG_OK;
}

fg_status fg_select(const fg_pattern *pattern, const fg_selection *arrays)
{
    return arrays->single ? copy(*pattern, *arrays, pattern->wide, 4) : copy(*pattern, *arrays, pattern->wide, 8);
}
