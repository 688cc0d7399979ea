/* The memory of one call: take what is needed, test `failed` once, release it all together. */
#pragma once

#include "base/common.h"

typedef struct {
    void *newest;
    bool failed;
} fg_arena;

/* `count` items aligned to a cache line, and one spare line after them so that a vector may overhang.
 * Sets `failed` and returns NULL when there is no room. */
void *fg_take(fg_arena *arena, int64_t count, size_t size);
void *fg_take_zeros(fg_arena *arena, int64_t count, size_t size);
void fg_release(fg_arena *arena);
