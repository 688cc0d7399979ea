/* Work on a range of items, cut into chunks that each keep sums or counters of their own. A chunk is taken a slice at
 * a time, in rounds, so that Ctrl-C is heard in between. */
#pragma once

#include "base/common.h"

typedef struct {
    int64_t count, chunks, rounds;
    int64_t bands;  /* if above 1, each slice is handed out this many times */
    bool backwards; /* hand out the last chunk first */
} fg_slicing;

typedef struct {
    int64_t chunk, round, band, first, end;
} fg_slice;

typedef void fg_slice_task(void *context, fg_slice slice, int worker);

/* The largest power of two up to `limit` and 64, and at least 1. */
int64_t fg_chunks(double limit);

/* A chunk's slices run in order. They start at multiples of 8 if they are long, and may be empty. */
fg_status fg_each_slice(const fg_slicing *plan, int workers, fg_slice_task *task, void *context);

/* The middle of a stable counting sort. counts[chunk · stride + key] become the places where each chunk's items
 * with each key start, and starts[key], up to starts[keys], those where each key does. */
void fg_counts_to_places(int64_t *counts, int64_t chunks, int64_t stride, int64_t keys, int64_t *starts);
