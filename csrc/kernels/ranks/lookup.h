/* Picking out the keys of a rare class, and looking up every row among them. */
#pragma once

#include <stdatomic.h>

#include "kernels/ranks/keys.h"

typedef struct {
    void *keys;
    int64_t capacity;
    _Atomic int64_t count; /* above the capacity, once keys did not fit */
} fg_picked;

/* Distinct keys in order, followed by three of all ones. Cell c of the scale holds those from starts[c] on. */
typedef struct {
    const void *keys;
    const uint32_t *starts;
    fg_scale scale;
} fg_index_of_keys;

typedef struct {
    /* Adds the keys of the rows with this label, in any order. Threads may share `picked`. */
    unsigned (*pick)(const fg_sample *sample, int64_t first, int64_t end, uint8_t label, fg_picked *picked);
    /* A row that is above k of the keys counts in counts[2k], or in counts[2k + 1] if it equals the next. */
    unsigned (*locate)(const fg_column *scores, int64_t first, int64_t end, const fg_index_of_keys *index,
                       uint32_t *counts);
} fg_lookup_kernels;

FG_DISPATCH(fg_lookup_kernels, lookup32)
FG_DISPATCH(fg_lookup_kernels, lookup64)

static inline const fg_lookup_kernels *fg_lookup(fg_type type)
{
    return fg_key_size(type) == 8 ? fg_lookup64() : fg_lookup32();
}
