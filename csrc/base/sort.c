#include "base/sort.h"

typedef int sort_routine(void *values, intptr_t count, void *unused);

static sort_routine *sort32, *sort64;

void fg_set_sorts(void *of_uint32, void *of_uint64)
{
    sort32 = (sort_routine *)of_uint32;
    sort64 = (sort_routine *)of_uint64;
}

void fg_sort(void *values, int64_t count, size_t size)
{
    if (count > 1)
        (size == 4 ? sort32 : sort64)(values, count, NULL);
}
