/* NumPy's vectorised sort, through function pointers that the host supplies. */
#pragma once

#include "base/common.h"

void fg_set_sorts(void *of_uint32, void *of_uint64);

/* Sorts unsigned integers of 4 or 8 bytes. */
void fg_sort(void *values, int64_t count, size_t size);
