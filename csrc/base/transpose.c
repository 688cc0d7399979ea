/* A counting sort of the entries by their index. Tasks share out the lines; or, where those are so few that all tasks
 * would write to the same cache lines, the indices. */
#include "base/transpose.h"

#include <string.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/slices.h"

enum { STRIP_ENTRIES = 1 << 14 };

typedef struct {
    const fg_pattern *pattern;
    const fg_transposition *arrays;
    int64_t *next; /* chunks × width: counts, and then places */
    bool by_strips, moving;
} job;

/* The first of some sorted entries whose index is at least `index`. */
static int64_t first_from(const fg_pattern *pattern, fg_span entries, int64_t index)
{
    while (entries.begin < entries.end) {
        int64_t middle = entries.begin + (entries.end - entries.begin) / 2;
        if (fg_index(pattern, pattern->wide, middle) < index)
            entries.begin = middle + 1;
        else
            entries.end = middle;
    }
    return entries.begin;
}

/* With `size` 0 it only counts. */
FG_INLINE void visit(const job *work, fg_slice slice, bool wide, int64_t size)
{
    const fg_pattern pattern = *work->pattern;
    const fg_transposition to = *work->arrays;
    bool strip = work->by_strips;
    int64_t *next = work->next + (strip ? 0 : slice.chunk * pattern.width);
    for (int64_t line = strip ? 0 : slice.first; line < (strip ? pattern.lines : slice.end); line++) {
        fg_span entries = to.others ? (fg_span){line, line + 1} : fg_line(&pattern, wide, line);
        if (strip)
            entries = (fg_span){first_from(&pattern, entries, slice.first), first_from(&pattern, entries, slice.end)};
        for (int64_t entry = entries.begin; entry < entries.end; entry++) {
            int64_t place = fg_min(next[fg_index(&pattern, wide, entry)]++, pattern.stored - 1);
            if (size && !strip) {
                __builtin_prefetch(to.moved + place * size + 32, 1);
                __builtin_prefetch((char *)to.indices + place * (wide ? 8 : 4) + 32, 1);
            }
            if (size) {
                fg_put_index(to.indices, wide, place,
                             to.others ? (int64_t)fg_read_index(to.others, wide, entry) : line);
                memcpy(to.moved + place * size, to.values + entry * size, (size_t)size);
            }
        }
    }
}

static void run_slice(void *context, fg_slice slice, int worker)
{
    (void)worker;
    const job *work = context;
    bool wide = work->pattern->wide;
    if (!work->moving)
        visit(work, slice, wide, 0);
    else if (work->arrays->size == 8)
        visit(work, slice, wide, 8);
    else if (work->arrays->size == 4)
        visit(work, slice, wide, 4);
    else
        visit(work, slice, wide, work->arrays->size);
}

fg_status fg_transpose(const fg_pattern *pattern, bool sorted, const fg_transposition *arrays)
{
    /* The sort is stable, so the cutting changes nothing. */
    job work = {pattern, arrays, .by_strips = sorted && pattern->lines <= 1024 && pattern->width > 16 * pattern->lines};
    int64_t copies =
        work.by_strips ? 1 : fg_workers(fg_min(pattern->stored >> 15, pattern->stored / pattern->width / 8));
    fg_slicing plan = {pattern->lines, copies, .rounds = 1 + (pattern->stored / copies >> 22)};
    if (work.by_strips)
        plan = (fg_slicing){pattern->width, 1 + pattern->stored / (STRIP_ENTRIES + 64 * pattern->lines), .rounds = 1};
    int workers = fg_workers(plan.chunks);

    fg_arena arena = {0};
    work.next = fg_take_zeros(&arena, copies * pattern->width, sizeof(int64_t));
    int64_t *starts = fg_take(&arena, pattern->width + 1, sizeof(int64_t));
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_each_slice(&plan, workers, run_slice, &work);
    if (!status) {
        fg_counts_to_places(work.next, copies, pattern->width, pattern->width, starts);
        for (int64_t index = 0; index <= pattern->width; index++)
            fg_put_index(arrays->indptr, pattern->wide, index, starts[index]);
        work.moving = true;
        status = fg_each_slice(&plan, workers, run_slice, &work);
    }
    fg_release(&arena);
    return status;
}
