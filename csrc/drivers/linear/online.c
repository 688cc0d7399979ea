/* A row is learned whole, or as a list of its nonzeros. Which depends on the state's layout and on the row's values,
 * never on the form it came in, so dense and sparse streams give the same results. */
#include "drivers/linear/online.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "drivers/linear/fields.h"
#include "kernels/linear/outer.h"
#include "kernels/linear/products.h"
#include "kernels/linear/stage.h"

/* With this many outputs, a listed row's vectors run across them: see fg_example. */
enum { MANY_OUTPUTS = 6 };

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

static bool has_more_nonzeros(const double *x, int64_t count, int64_t limit)
{
    for (int64_t first = 0; first < count && limit >= 0; first += 8)
        for (int64_t j = first; j < first + 8; j++)
            limit -= x[j] != 0;
    return limit < 0;
}

static int64_t list_nonzeros(const fg_matrix *X, int64_t i, int64_t most, int64_t *columns, double *x)
{
    int64_t stored = fg_stage(X->single)->list(X, i, &(fg_view){.count = most}, columns, x), count = 0;
    while (count < stored && x[count] != 0) /* stored zeros are rare */
        count++;
    for (int64_t e = count; e < stored; e++) {
        columns[count] = columns[e];
        x[count] = x[e];
        count += x[e] != 0;
    }
    return count;
}

static int64_t stored_in(const fg_matrix *X, int64_t i)
{
    if (X->layout != FG_SPARSE)
        return X->columns;
    fg_span entries = fg_line(&X->pattern, X->pattern.wide, i);
    return entries.end - entries.begin;
}

/* Of row i, if there is one. It also fills `count` places of `coming` with their records. */
static void prefetch_columns(const fg_matrix *X, int64_t i, fg_home at, double **coming, int64_t count)
{
    fg_span entries =
        X->layout == FG_SPARSE && i < X->rows ? fg_line(&X->pattern, X->pattern.wide, i) : (fg_span){0, 0};
    int64_t j = 0;
    for (int64_t e = entries.begin; e < entries.end; e++, j++) {
        double *stored = at.values + fg_index(&X->pattern, X->pattern.wide, e) * at.across;
        __builtin_prefetch(stored);
        __builtin_prefetch(stored + at.fields - 1);
        if (j < count)
            coming[j] = stored;
    }
    for (; j < count; j++)
        coming[j] = at.values;
}

static fg_example take_example(fg_arena *arena, int64_t count, int64_t outputs, double *fields)
{
    int64_t stride = fg_round_up(count, 8);
    return (fg_example){.x = fg_take_zeros(arena, stride, sizeof(double)),
                        .fields = fields ? fields : fg_take(arena, fg_learner_fields(outputs) * stride, sizeof(double)),
                        .count = count,
                        .stride = stride,
                        .room = fg_take_zeros(arena, stride + 11 * outputs, sizeof(double))};
}

fg_status fg_learn(const fg_problem *batch, const fg_learner_state *state, double *margins)
{
    const fg_matrix *X = &batch->X;
    int64_t outputs = batch->outputs, listed_up_to = state->centred ? -1 : X->columns / 8, longest = 0;
    for (int64_t i = 0; !state->centred && i < X->rows; i++)
        longest = fg_max(longest, stored_in(X, i));
    bool any_whole = longest > listed_up_to;
    fg_arena arena = {0};
    fg_example whole = take_example(&arena, any_whole * X->columns, outputs, state->centred ? state->columns : NULL);
    fg_example list = take_example(&arena, longest, outputs, NULL);
    int64_t *columns = fg_take(&arena, list.stride, sizeof(int64_t));
    bool across = outputs >= MANY_OUTPUTS;
    list.records = across ? fg_take(&arena, longest, sizeof(double *)) : NULL;
    list.coming = across ? fg_take(&arena, longest, sizeof(double *)) : NULL;
    /* From the first whole row on, the fields live in `whole`, until the batch ends or a row needs their records. */
    const fg_home stored = fg_records(state, outputs), spread = {whole.fields, stored.fields, 1, whole.stride};
    const fg_home home = {stored.values, across ? FG_COLUMN_FIELDS : stored.fields, stored.across, 1};
    bool moved = false;

    fg_status status = arena.failed ? FG_NO_MEMORY : check_values(X);
    for (int64_t i = 0, every = 1 + (1 << 16) / (outputs * (whole.stride + list.stride) + 64); !status && i < X->rows;
         i++) {
        bool expanded = any_whole && stored_in(X, i) > listed_up_to;
        if (expanded)
            fg_stage(X->single)->copy(X, &(fg_block){i, 1, NULL, 0}, &(fg_view){.count = X->columns}, NULL, whole.x, 0);
        fg_example *row = expanded && has_more_nonzeros(whole.x, X->columns, listed_up_to) ? &whole : &list;
        if (row == &list) {
            list.count = expanded ? fg_outer()->compress(whole.x, X->columns, columns, list.x)
                                  : list_nonzeros(X, i, longest, columns, list.x);
            list.stride = fg_round_up(list.count, 8);
            memset(list.x + list.count, 0, (size_t)(list.stride - list.count) * sizeof(double));
            if (across && moved) {
                fg_return_fields(stored, NULL, &whole);
                moved = false;
            }
            for (int64_t j = 0; across && j < list.count; j++)
                list.records[j] = stored.values + columns[j] * stored.across;
            fg_fetch_fields(moved ? spread : home, columns, &list);
            if (!moved)
                prefetch_columns(X, i + 1, home, list.coming, across * list.count);
        } else if (!state->centred && !moved) {
            fg_fetch_fields(stored, NULL, &whole);
            moved = true;
        }
        row->y = batch->y[i];
        row->weight = batch->weights ? batch->weights[i] : 1;
        row->margins = margins + i * outputs;
        for (int64_t c = 0; c < outputs; c++)
            row->margins[c] = batch->offsets ? batch->offsets[i * outputs + c] : 0;
        fg_learner()->learn(batch, state, row, fg_losses());
        if (row == &list)
            fg_return_fields(moved ? spread : home, columns, &list);
        if (i % every == every - 1 && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (moved)
        fg_return_fields(stored, NULL, &whole);
    fg_release(&arena);
    return status;
}
