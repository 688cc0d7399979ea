/* One lazy, fork-safe pool of threads, and one loop that runs on it. */
#pragma once

#include "base/common.h"

enum { FG_MAX_THREADS = 256 };

/* Exported by name, so that threadpoolctl can recognise the library. */
__attribute__((visibility("default"))) int fastgd_get_num_threads(void);
void fastgd_set_num_threads(int threads);

/* How many workers `tasks` tasks can use. Read it once, size per-worker scratch by it and pass it on. */
int fg_workers(int64_t tasks);

typedef void (*fg_task)(void *context, int64_t index, int worker);

/* Runs task(context, i, worker) for each i in [0, count), with worker < `workers`. The caller works too, and
 * works alone when the pool is busy. Ctrl-C is noticed between tasks, so keep a task under about 0.1 s.
 * Which worker gets which task varies: cut the work by the data's shape and combine it in task order. */
fg_status fg_parallel_for(int64_t count, int workers, fg_task task, void *context);
