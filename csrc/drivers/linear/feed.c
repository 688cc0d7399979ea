#include "drivers/linear/feed.h"

#include "base/pool.h"
#include "base/random.h"

enum { PIECES = 8 };

void fg_open_feed(fg_feed *feed, const fg_problem *problem, const fg_options *options, int64_t longest, fg_arena *arena)
{
    const fg_matrix *X = &problem->X;
    int64_t length = options->sampling == FG_REPLACE ? fg_round_up(X->rows, options->batch) : X->rows;
    *feed = (fg_feed){.problem = problem, .options = options, .length = length, .workers = 1, .ready = -1};
    feed->order = fg_take(arena, length + FG_LOOKAHEAD, sizeof(int64_t));
    for (int64_t i = 0; feed->order && i < length + FG_LOOKAHEAD; i++)
        feed->order[i] = i < X->rows ? i : 0;

    bool sparse = X->layout == FG_SPARSE;
    int64_t values = longest * fg_row_length(X), size = X->single ? 4 : 8;
    if (options->sampling != FG_CYCLIC && fg_beyond_cache(X) && longest >= 16 && fg_row_length(X) * size <= 2048 &&
        values <= 1 << 17)
        feed->workers = fg_workers(sparse ? 2 : PIECES);
    if (feed->workers == 1) {
        feed->workers = fg_workers(options->sampling != FG_CYCLIC && fg_min(longest, X->rows / 4) >= 1024 ? 2 : 1);
        return;
    }
    feed->pieces = sparse ? 1 : PIECES;
    int64_t rows = longest + FG_LOOKAHEAD, capacity = sparse ? 3 * values : rows * X->columns;
    for (int b = 0; b < 2; b++)
        feed->buffers[b] = (fg_gathered){
            .values = fg_take_zeros(arena, capacity, (size_t)size),
            .indices = sparse ? fg_take(arena, capacity, 8) : NULL,
            .indptr = sparse ? fg_take_zeros(arena, rows + 1, 8) : NULL,
            .capacity = capacity,
            .y = fg_take(arena, rows, sizeof(double)),
            .weights = problem->weights ? fg_take(arena, rows, sizeof(double)) : NULL,
            .offsets = problem->offsets ? fg_take_zeros(arena, rows * problem->outputs, sizeof(double)) : NULL,
        };
    feed->in_order = fg_take(arena, rows, sizeof(int64_t));
    for (int64_t i = 0; feed->in_order && i < rows; i++)
        feed->in_order[i] = i;
}

static void draw(fg_feed *feed, int64_t needed)
{
    enum { GROUP = 64 };
    fg_sampling sampling = feed->options->sampling;
    uint64_t seed = feed->options->seed, rows = (uint64_t)feed->problem->X.rows;
    for (needed = fg_min(needed, feed->length); sampling != FG_CYCLIC && feed->drawn < needed;) {
        int64_t others[GROUP], count = fg_min(GROUP, feed->length - feed->drawn), *order = feed->order + feed->drawn;
        uint64_t first = feed->draws, left = rows - (uint64_t)feed->drawn;
        for (int64_t i = 0; sampling == FG_REPLACE && i < count; i++)
            order[i] = (int64_t)fg_below(fg_random(seed, first + (uint64_t)i), rows);
        /* Fisher and Yates, from the last epoch's order. */
        for (int64_t i = 0; sampling == FG_SHUFFLE && i < count; i++) {
            others[i] = i + (int64_t)fg_below(fg_random(seed, first + (uint64_t)i), left - (uint64_t)i);
            __builtin_prefetch(order + others[i]);
        }
        for (int64_t i = 0; sampling == FG_SHUFFLE && i < count; i++) {
            int64_t row = order[others[i]];
            order[others[i]] = order[i];
            order[i] = row;
        }
        feed->draws += (uint64_t)count;
        feed->drawn += count;
    }
}

typedef struct {
    fg_feed *feed;
    int64_t rows, next;
    fg_consumer *learn;
    void *context;
    fg_status status;
    bool fits;
} stretch;

static void learn_current(stretch *s)
{
    const fg_feed *feed = s->feed;
    fg_problem source = *feed->problem;
    if (feed->ready >= 0) {
        const fg_gathered *copy = &feed->buffers[feed->ready];
        source.X.values = copy->values;
        source.X.stride = source.X.columns;
        source.X.pattern.indices = copy->indices;
        source.X.pattern.indptr = copy->indptr;
        source.X.pattern.stored = copy->capacity;
        source.y = copy->y;
        source.weights = copy->weights;
        source.offsets = copy->offsets;
    }
    s->status = s->learn(s->context, &source, feed->ready >= 0 ? feed->in_order : feed->order + feed->used, s->rows);
}

/* Task 0 learns, task 1 draws the rows after the next stretch, and the others each copy a piece of that stretch. */
static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    stretch *s = context;
    fg_feed *feed = s->feed;
    if (task == 0) {
        learn_current(s);
    } else if (task == 1) {
        draw(feed, feed->used + s->rows + (feed->pieces ? 2 : 1) * s->next + FG_LOOKAHEAD);
    } else {
        int64_t first = s->next * (task - 2) / feed->pieces, end = s->next * (task - 1) / feed->pieces;
        fg_block block = {first, end - first, feed->order + feed->used + s->rows, 0};
        if (!fg_gather(feed->problem->X.single)->gather(feed->problem, &block, &feed->buffers[feed->ready == 0]))
            s->fits = false; /* only a sparse stretch, which is one piece */
    }
}

fg_status fg_feed_rows(fg_feed *feed, int64_t rows, int64_t next, fg_consumer *learn, void *context)
{
    rows = fg_min(rows, feed->length - feed->used);
    next = feed->workers > 1 && next >= 16 ? fg_min(next, feed->length - feed->used - rows) : 0;
    stretch s = {feed, rows, next, learn, context, FG_OK, true};
    draw(feed, feed->used + rows + (feed->pieces ? next : 0) + FG_LOOKAHEAD);
    fg_status status = fg_parallel_for(next ? 2 + feed->pieces : 1, feed->workers, run_task, &s);
    feed->ready = next && feed->pieces && s.fits ? feed->ready == 0 : -1;
    feed->used += rows;
    if (feed->used == feed->length)
        feed->used = feed->drawn = 0;
    return status ? status : s.status;
}
