#include "kernels/linear/gather.h"

#include "kernels/linear/row.h"

FG_INLINE bool gather_of(storage kind, const fg_problem *p, const fg_block *block, const fg_gathered *to)
{
    const int64_t *picks = block->picks;
    int64_t filled = kind == DENSE ? block->first * p->X.columns : 0;
    for (int64_t i = block->first; i < block->first + block->count; i++) {
        prefetch_rows(kind, p, picks + i);
        fg_span entries = entries_of(kind, &p->X, picks[i]);
        int64_t length = entries.end - entries.begin;
        if (filled + length > to->capacity)
            return false;
        memcpy((stored *)to->values + filled, (const stored *)p->X.values + entries.begin,
               (size_t)length * sizeof(stored));
        if (kind != DENSE) {
            size_t size = kind == CSR64 ? 8 : 4;
            memcpy((char *)to->indices + filled * size, (const char *)p->X.pattern.indices + entries.begin * size,
                   length * size);
            if (kind == CSR64)
                ((int64_t *)to->indptr)[i + 1] = filled + length;
            else
                ((int32_t *)to->indptr)[i + 1] = (int32_t)(filled + length);
        }
        filled += length;
        to->y[i] = p->y[picks[i]];
        if (p->weights)
            to->weights[i] = p->weights[picks[i]];
        for (int64_t c = 0; p->offsets && c < p->outputs; c++)
            to->offsets[i * p->outputs + c] = p->offsets[picks[i] * p->outputs + c];
    }
    return true;
}

static bool gather(const fg_problem *problem, const fg_block *block, const fg_gathered *to)
{
    return BY_STORAGE(&problem->X, gather_of, problem, block, to);
}

const fg_gather_kernels FG_TABLE = {gather};
