/* Moving the fields of an online learner's columns between its state and the vectors that it learns a row with. */
#pragma once

#include "kernels/linear/learner.h"

/* Field f of column j is at values[j·across + f·down]. */
typedef struct {
    double *values;
    int64_t fields, across, down;
} fg_home;

/* The state of a learner that is not centred. */
FG_INLINE fg_home fg_records(const fg_learner_state *state, int64_t outputs)
{
    return (fg_home){state->columns, fg_learner_fields(outputs), fg_record_size(outputs), 1};
}

/* `columns` lists those of the row, or is NULL for those from 0 on. Their means are 0, and are not moved. */
typedef struct {
    void (*fetch)(const fg_home *from, const int64_t *columns, const fg_example *row);
    void (*put_back)(const fg_home *to, const int64_t *columns, const fg_example *row);
} fg_field_kernels;

FG_DISPATCH(fg_field_kernels, fields)
