#include "base/sparse.h"

#include <stdatomic.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "base/pool.h"

enum { ENTRIES_PER_TASK = 1 << 16 };

typedef struct {
    const fg_pattern *pattern;
    int64_t lines_per_task;
    atomic_bool suspect;
} survey;

/* Whether the lines are well formed and strictly increasing, as they nearly always are. The indices are read
 * as one run, which vectorises: they may fail to rise only where a line starts. */
FG_INLINE bool is_canonical(const fg_pattern *pattern, bool wide, int64_t first, int64_t last)
{
    const uint32_t *index32 = pattern->indices;
    const uint64_t *index64 = pattern->indices;
    uint64_t width = (uint64_t)(wide ? pattern->width : fg_min(pattern->width, INT64_C(1) << 31));
    uint64_t begin = fg_read_index(pattern->indptr, wide, first), end = begin;
    int64_t falls = 0;
    for (int64_t line = first; line < last; line++) {
        uint64_t start = end;
        end = fg_read_index(pattern->indptr, wide, line + 1);
        if (end < start || end > (uint64_t)pattern->stored)
            return false;
        if (start == end)
            continue;
        if (fg_read_index(pattern->indices, wide, (int64_t)end - 1) >= width)
            return false;
        if (start > begin)
            falls -= wide ? index64[start] <= index64[start - 1] : index32[start] <= index32[start - 1];
    }
    for (uint64_t entry = begin + 1; entry < end; entry++)
        falls += wide ? index64[entry] <= index64[entry - 1] : index32[entry] <= index32[entry - 1];
    return falls == 0;
}

static void survey_task(void *context, int64_t task, int worker)
{
    (void)worker;
    survey *job = context;
    int64_t first = task * job->lines_per_task, last = fg_min(first + job->lines_per_task, job->pattern->lines);
    if (!(job->pattern->wide ? is_canonical(job->pattern, true, first, last)
                             : is_canonical(job->pattern, false, first, last)))
        job->suspect = true;
}

/* `seen` has one bit per index, and is clear between lines. */
static bool inspect_line(const fg_pattern *pattern, int64_t line, uint8_t *seen, bool *duplicates)
{
    bool wide = pattern->wide;
    uint64_t width = (uint64_t)(wide ? pattern->width : fg_min(pattern->width, INT64_C(1) << 31));
    uint64_t begin = fg_read_index(pattern->indptr, wide, line), end = fg_read_index(pattern->indptr, wide, line + 1);
    if (end < begin || end > (uint64_t)pattern->stored)
        return false;
    for (int64_t entry = (int64_t)begin; entry < (int64_t)end; entry++) {
        uint64_t index = fg_read_index(pattern->indices, wide, entry);
        if (index >= width)
            return false;
        *duplicates |= seen[index / 8] >> index % 8 & 1;
        seen[index / 8] |= 1 << index % 8;
    }
    for (int64_t entry = (int64_t)begin; entry < (int64_t)end; entry++)
        seen[fg_index(pattern, wide, entry) / 8] = 0;
    return true;
}

fg_status fg_inspect_pattern(const fg_pattern *pattern, int64_t *bad_line, bool *sorted, bool *duplicates)
{
    *bad_line = -1;
    *duplicates = false;
    survey job = {pattern, fg_ceil_div(pattern->lines, 1 + pattern->stored / ENTRIES_PER_TASK), false};
    int64_t tasks = fg_ceil_div(pattern->lines, job.lines_per_task);
    fg_status status = fg_parallel_for(tasks, fg_workers(tasks), survey_task, &job);
    *sorted = !job.suspect;
    if (status || *sorted)
        return status;

    fg_arena arena = {0};
    uint8_t *seen = fg_take_zeros(&arena, pattern->width / 8 + 1, 1);
    status = seen ? FG_OK : FG_NO_MEMORY;
    for (int64_t line = 0; !status && *bad_line < 0 && line < pattern->lines; line++) {
        if (!inspect_line(pattern, line, seen, duplicates))
            *bad_line = line;
        if (line % 1024 == 0 && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    fg_release(&arena);
    return status;
}
