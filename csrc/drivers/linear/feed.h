/* The rows that SGD visits, in order.
 *
 * Updates are sequential, and on a table beyond the cache one core spends most of its time waiting for random
 * rows. So while it learns from one stretch of rows, the other threads copy the next into a compact buffer. The
 * arithmetic is the same either way. */
#pragma once

#include "base/arena.h"
#include "drivers/linear/run.h"
#include "kernels/linear/gather.h"

typedef struct {
    const fg_problem *problem;
    const fg_options *options;
    int64_t *order, length; /* the rows of an epoch, which are drawn only as far as they are needed */
    int64_t drawn, used;    /* `used` is back at 0 when an epoch has ended */
    uint64_t draws;

    int workers, pieces; /* with no pieces, a second worker only draws */
    fg_gathered buffers[2];
    int64_t *in_order;
    int ready; /* which buffer holds the next stretch, or -1 */
} fg_feed;

/* A stretch has at most `longest` rows; 0 turns the copying off. Check arena->failed afterwards. */
void fg_open_feed(fg_feed *feed, const fg_problem *problem, const fg_options *options, int64_t longest,
                  fg_arena *arena);

/* `source` has the sizes and weights of the whole problem, but perhaps only the rows that are picked. */
typedef fg_status fg_consumer(void *context, const fg_problem *source, const int64_t *picks, int64_t rows);

/* Passes the next `rows` rows, or those left of the epoch, to `learn`. The next call will ask for `next`. */
fg_status fg_feed_rows(fg_feed *feed, int64_t rows, int64_t next, fg_consumer *learn, void *context);
