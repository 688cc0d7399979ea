#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LINE = 64, PAGE = 4096, HUGE_FROM = 4 << 20 };

static char *align_up(char *address, uintptr_t unit) { return address + (-(uintptr_t)address & (unit - 1)); }

void *fg_take(fg_arena *arena, int64_t count, size_t size)
{
    size_t bytes = 0;
    bool absurd = count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > SIZE_MAX / 4;
    char *block = absurd ? NULL : malloc(bytes + 3 * LINE);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *(void **)block = arena->newest;
    arena->newest = block;
#ifdef MADV_HUGEPAGE
    /* Faulting in small pages can cost more than the work that fills them. */
    if (bytes >= HUGE_FROM)
        madvise(align_up(block, PAGE), bytes - PAGE, MADV_HUGEPAGE);
#endif
    char *items = align_up(block + sizeof(void *), LINE);
    memset(items + bytes, 0, LINE);
    return items;
}

void *fg_take_zeros(fg_arena *arena, int64_t count, size_t size)
{
    void *items = fg_take(arena, count, size);
    return items ? memset(items, 0, (size_t)count * size) : NULL;
}

void fg_release(fg_arena *arena)
{
    while (arena->newest) {
        void *block = arena->newest;
        arena->newest = *(void **)block;
        free(block);
    }
}
