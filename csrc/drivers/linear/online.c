/* A row is learned whole, or as a list of its nonzeros. Which depends on the state's layout and on the row's values,
 * never on the form it came in, so dense and sparse streams give the same results. */
#include "drivers/linear/online.h"

#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "kernels/linear/fields.h"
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
        fg_products(X, false)->squares(X, &block, squares);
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

static int64_t stored_in(const fg_matrix *X, int64_t i)
{
    if (X->layout != FG_SPARSE)
        return X->columns;
    fg_span entries = fg_line(&X->pattern, X->pattern.wide, i);
    return entries.end - entries.begin;
}

/* A row's nonzeros. */
typedef struct {
    int64_t row, count, *columns;
    double *x;
} listing;

static listing take_listing(fg_arena *arena, int64_t longest)
{
    return (listing){-1, 0, fg_take_zeros(arena, longest + 8, sizeof(int64_t)),
                     fg_take(arena, longest + 8, sizeof(double))};
}

static void list_row(const fg_matrix *X, int64_t i, int64_t longest, listing *to)
{
    to->row = i;
    to->count = fg_stage(X->single)->nonzeros(X, i, longest, to->columns, to->x);
}

static fg_example take_example(fg_arena *arena, int64_t count, int64_t outputs, double *fields)
{
    int64_t stride = fg_round_up(count, 8);
    return (fg_example){.fields = fields ? fields : fg_take(arena, fg_learner_fields(outputs) * stride, sizeof(double)),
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
    bool any_whole = longest > listed_up_to, across = outputs >= MANY_OUTPUTS;
    fg_arena arena = {0};
    fg_example whole = take_example(&arena, any_whole * X->columns, outputs, state->centred ? state->columns : NULL);
    whole.x = fg_take_zeros(&arena, whole.stride, sizeof(double));
    fg_example list = take_example(&arena, longest, outputs, NULL);
    list.records = across ? fg_take(&arena, longest, sizeof(double *)) : NULL;
    list.state = state->columns;
    listing listings[] = {take_listing(&arena, longest), take_listing(&arena, longest)};
    /* From the first whole row on, the fields live in `whole`, until the batch ends or a row needs their records. */
    const fg_home stored = fg_records(state, outputs), spread = {whole.fields, stored.fields, 1, whole.stride};
    const fg_home home = {stored.values, across ? FG_COLUMN_FIELDS : stored.fields, stored.across, 1};
    const fg_field_kernels *fields = fg_fields();
    bool moved = false;

    fg_status status = arena.failed ? FG_NO_MEMORY : check_values(X);
    for (int64_t i = 0, every = 1 + (1 << 16) / (outputs * (whole.stride + list.stride) + 64); !status && i < X->rows;
         i++) {
        listing *own = &listings[i % 2], *next = &listings[1 - i % 2];
        bool expanded = any_whole && stored_in(X, i) > listed_up_to;
        if (expanded)
            fg_stage(X->single)->copy(X, &(fg_block){i, 1, NULL, 0}, &(fg_view){.count = X->columns}, NULL, whole.x, 0);
        fg_example *row = expanded && has_more_nonzeros(whole.x, X->columns, listed_up_to) ? &whole : &list;
        if (row == &list) {
            if (expanded)
                own->count = fg_outer()->compress(whole.x, X->columns, own->columns, own->x);
            else if (own->row != i)
                list_row(X, i, longest, own);
            list.x = own->x;
            list.count = own->count;
            list.stride = fg_round_up(list.count, 8);
            memset(list.x + list.count, 0, 8 * sizeof(double));
            if (across && moved) {
                fields->put_back(&stored, NULL, &whole);
                moved = false;
            }
            for (int64_t j = 0; across && j < list.count; j++)
                list.records[j] = stored.values + own->columns[j] * stored.across;
            fields->fetch(moved ? &spread : &home, own->columns, &list);
            list.coming = !moved && i + 1 < X->rows && stored_in(X, i + 1) <= listed_up_to ? next->columns : NULL;
            if (list.coming)
                list_row(X, i + 1, longest, next);
        } else if (!state->centred && !moved) {
            fields->fetch(&stored, NULL, &whole);
            moved = true;
        }
        row->y = batch->y[i];
        row->weight = batch->weights ? batch->weights[i] : 1;
        row->margins = margins + i * outputs;
        for (int64_t c = 0; c < outputs; c++)
            row->margins[c] = batch->offsets ? batch->offsets[i * outputs + c] : 0;
        fg_learner()->learn(batch, state, row, fg_losses());
        if (row == &list)
            fields->put_back(moved ? &spread : &home, own->columns, &list);
        if (i % every == every - 1 && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (moved)
        fields->put_back(&stored, NULL, &whole);
    fg_release(&arena);
    return status;
}
