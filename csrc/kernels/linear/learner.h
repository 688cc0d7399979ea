/* The state of an online learner, and learning from rows. docs/streams.md describes the method. */
#pragma once

#include "kernels/linear/losses.h"

/* A column has FG_COLUMN_FIELDS values, and then each of the FG_OUTPUT_FIELDS for all outputs. */
enum { FG_MEAN, FG_ABSOLUTES, FG_SQUARES, FG_COLUMN_FIELDS };
enum { FG_UNPENALISED, FG_RATE, FG_SLOPE_SQUARES, FG_OUTPUT_FIELDS };

/* The learner as a whole has FG_TOTALS values, and then FG_INTERCEPT_FIELDS for each output. */
enum { FG_ROWS, FG_WEIGHT, FG_RELATIVE_WEIGHT, FG_LENGTHS, FG_TARGET_SPREAD, FG_SIGNAL, FG_TOTALS };
enum { FG_TARGET_MEAN, FG_BASE, FG_BIAS, FG_BIAS_SQUARES, FG_INTERCEPT_FIELDS };

typedef struct {
    /* Centred, every row touches every column, and `columns` is fields × stride. Otherwise a row touches its
     * nonzeros, and it is a record of fields for each column, so that each costs one cache miss. */
    bool centred;
    double *columns, *totals;
    int64_t stride;
} fg_learner_state;

FG_INLINE int64_t fg_learner_fields(int64_t outputs) { return FG_COLUMN_FIELDS + FG_OUTPUT_FIELDS * outputs; }

/* From one column's record to the next. Padding comes before each, so that it ends where a vector of four would. */
FG_INLINE int64_t fg_record_size(int64_t outputs) { return fg_round_up(fg_learner_fields(outputs), 4); }

/* One row, as the values of `count` columns and those columns' fields, `stride` apart. Everything is padded to
 * whole vectors, and x with zeros.
 *
 * With `records`, the outputs' fields are not among those. They are used where they lie, in one record of all its
 * fields for each column, and a vector then holds several outputs of a column instead of several columns. */
typedef struct {
    double *x, *fields;
    int64_t count, stride;
    double y, weight;
    double *margins; /* in: the offsets */
    double *room;    /* `stride` values, and 11 more per output */
    double **records;
    const int64_t *coming; /* optional: at least `stride` columns, whose records in `state` are prefetched */
    const double *state;
} fg_example;

typedef struct {
    /* Adds the margins from before the row, and learns it. */
    void (*learn)(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                  const fg_loss_kernels *losses);
    /* One output's coefficients for the columns of `row`, into row->x. Returns what they add to the intercept. */
    double (*coefficients)(const fg_problem *problem, const fg_learner_state *state, const fg_example *row,
                           int64_t output);
    double (*intercept)(const double *totals, int64_t output);
} fg_learner_kernels;

FG_DISPATCH(fg_learner_kernels, learner)
