/* Each row is brought into the form that the state's layout calls for, whatever form it came in, so dense and sparse
 * streams give the same results. */
#include "drivers/linear/online.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "kernels/linear/outer.h"
#include "kernels/linear/products.h"
#include "kernels/linear/stage.h"

static fg_status check_values(const fg_matrix *X)
{
    double squares[256], sum = 0;
    for (int64_t first = 0; first < X->rows; first += 256) {
        fg_block block = {first, fg_min(256, X->rows - first), NULL, 0};
        fg_products(X->single, false)->squares(X, &block, squares);
        for (int64_t i = 0; i < block.count; i++)
            sum += !(squares[i] <= FG_ONLINE_LARGEST * FG_ONLINE_LARGEST);
        if (first && fg_interrupted())
            return FG_INTERRUPTED;
    }
    return sum ? FG_BAD_INPUT : FG_OK;
}

/* Copies the fields of some columns between the state and the row. */
static void exchange(const fg_learner_state *state, int64_t fields, const int64_t *columns, const fg_example *row,
                     bool back)
{
    for (int64_t i = 0; i < row->count; i++) {
        double *stored = state->columns + columns[i] * fields;
        for (int64_t f = 0; f < fields; f++)
            if (back)
                stored[f] = row->fields[f * row->stride + i];
            else
                row->fields[f * row->stride + i] = stored[f];
    }
    for (int64_t f = 0; !back && f < fields; f++)
        for (int64_t i = row->count; i < row->stride; i++)
            row->fields[f * row->stride + i] = 0;
}

/* Lists the nonzeros of row i, and returns their number. `dense` is room for a whole row of a dense X. */
static int64_t list_row(const fg_matrix *X, int64_t i, int64_t longest, double *dense, int64_t *columns, double *x)
{
    if (X->layout != FG_SPARSE) {
        fg_stage(X->single)->copy(X, &(fg_block){i, 1, NULL, 0}, &(fg_view){.count = X->columns}, NULL, dense, 0);
        return fg_outer()->compress(dense, X->columns, columns, x);
    }
    int64_t stored = fg_stage(X->single)->list(X, i, &(fg_view){.count = longest}, columns, x), count = 0;
    for (int64_t e = 0; e < stored; e++) {
        columns[count] = columns[e];
        x[count] = x[e];
        count += x[e] != 0;
    }
    return count;
}

static void prefetch_columns(const fg_matrix *X, int64_t i, const fg_learner_state *state, int64_t fields)
{
    fg_span entries = fg_line(&X->pattern, X->pattern.wide, i);
    for (int64_t e = entries.begin; e < entries.end; e++) {
        const double *stored = state->columns + fg_index(&X->pattern, X->pattern.wide, e) * fields;
        __builtin_prefetch(stored);
        __builtin_prefetch(stored + fields - 1);
    }
}

fg_status fg_learn(const fg_problem *batch, const fg_learner_state *state, double *margins)
{
    const fg_matrix *X = &batch->X;
    bool sparse = X->layout == FG_SPARSE;
    int64_t outputs = batch->outputs, fields = fg_learner_fields(outputs), longest = X->columns;
    if (sparse && !state->centred) {
        longest = 0;
        for (int64_t i = 0; i < X->rows; i++) {
            fg_span entries = fg_line(&X->pattern, X->pattern.wide, i);
            longest = fg_max(longest, entries.end - entries.begin);
        }
    }
    int64_t padded = fg_round_up(longest, 8);
    fg_arena arena = {0};
    fg_example row = {.x = fg_take_zeros(&arena, 3 * padded + 18 * outputs, sizeof(double)),
                      .count = state->centred ? X->columns : 0,
                      .fields = state->columns,
                      .stride = state->stride};
    /* A row's fields go back to the state only when the next row has other columns. */
    int64_t *columns = state->centred ? NULL : fg_take(&arena, padded, sizeof(int64_t));
    int64_t *held = state->centred ? NULL : fg_take(&arena, padded, sizeof(int64_t));
    double *dense = state->centred || sparse ? NULL : fg_take_zeros(&arena, padded, sizeof(double));
    if (!state->centred)
        row.fields = fg_take(&arena, fields * padded, sizeof(double));

    fg_status status = arena.failed ? FG_NO_MEMORY : check_values(X);
    for (int64_t i = 0, every = 1 + (1 << 16) / (padded + 64); !status && i < X->rows; i++) {
        row.room = row.x + padded;
        row.y = batch->y[i];
        row.weight = batch->weights ? batch->weights[i] : 1;
        row.margins = margins + i * outputs;
        for (int64_t c = 0; c < outputs; c++)
            row.margins[c] = batch->offsets ? batch->offsets[i * outputs + c] : 0;
        if (state->centred) {
            fg_stage(X->single)->copy(X, &(fg_block){i, 1, NULL, 0}, &(fg_view){.count = X->columns}, NULL, row.x, 0);
        } else {
            if (sparse && i + 1 < X->rows)
                prefetch_columns(X, i + 1, state, fields);
            int64_t count = list_row(X, i, longest, dense, columns, row.x);
            if (!i || count != row.count || memcmp(columns, held, (size_t)count * sizeof(int64_t))) {
                exchange(state, fields, held, &row, true);
                memcpy(held, columns, (size_t)count * sizeof(int64_t));
                row.count = count;
                row.stride = fg_round_up(count, 8);
                exchange(state, fields, held, &row, false);
            }
            memset(row.x + count, 0, (size_t)(row.stride - count) * sizeof(double));
        }
        fg_learner()->learn(batch, state, &row, fg_losses());
        if (i % every == every - 1 && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (!state->centred)
        exchange(state, fields, held, &row, true);
    fg_release(&arena);
    return status;
}

fg_status fg_learned_model(const fg_problem *shape, const fg_learner_state *state, double *w)
{
    enum { SOME = 256 };
    int64_t count = shape->X.columns, fields = fg_learner_fields(shape->outputs), columns[SOME];
    double x[SOME];
    fg_arena arena = {0};
    double *room = fg_take(&arena, fields * SOME, sizeof(double));
    for (int64_t c = 0; room && c < shape->outputs; c++)
        w[c * (count + 1) + count] = fg_learner()->intercept(state->totals, c);
    for (int64_t first = 0; room && first < count; first += SOME) {
        fg_example row = {x, state->columns + first, fg_min(SOME, count - first), .stride = state->stride};
        if (!state->centred) {
            for (int64_t i = 0; i < row.count; i++)
                columns[i] = first + i;
            row.fields = room;
            row.stride = fg_round_up(row.count, 8);
            exchange(state, fields, columns, &row, false);
        }
        for (int64_t c = 0; c < shape->outputs; c++) {
            w[c * (count + 1) + count] += fg_learner()->coefficients(shape, state, &row, c);
            memcpy(w + c * (count + 1) + first, x, (size_t)row.count * sizeof(double));
        }
    }
    fg_release(&arena);
    return room ? FG_OK : FG_NO_MEMORY;
}
