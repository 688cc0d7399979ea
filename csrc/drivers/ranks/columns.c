/* Columns are copied out as keys, a few at a time so that a table stored by rows is read in whole cache lines. The
 * zeros of a sparse column are never written down: they are one tie, between the two sides of the keys. */
#include "drivers/ranks/columns.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "kernels/ranks/counts.h"
#include "kernels/ranks/keys.h"

enum { LONG_COLUMN = 1 << 17, SLOT_BITS = 9, FEW = 1 << (SLOT_BITS - 2) };

typedef struct {
    char *keys;
    uint8_t *labels;
    double *weights;
    uint64_t *room;
    int64_t *ties;
    fg_bins *bins; /* for a table stored by rows */
} scratch;

typedef struct {
    const fg_columns *table;
    fg_type type;
    int64_t size, rows, longest, together, per_task;
    fg_precise totals[2];
    scratch *scratch;
    _Atomic fg_status status;
} job;

static bool is_nan(const job *work, uint64_t key)
{
    uint64_t zero = UINT64_C(1) << (8 * work->size - 1),
             infinity = work->size == 8 ? UINT64_C(0x7ff) << 52 : 0xffu << 23;
    return key > zero + infinity || key < zero - infinity;
}

/* A column's rows as a sample, with the rows left out of it. */
typedef struct {
    fg_sample sample;
    fg_precise absent[2]; /* the weight of each class that is NaN */
    const fg_bins *bins;  /* if set, they stand for the sample */
} column;

static column column_of(const job *work, char *keys, int64_t count, const uint8_t *labels, const double *weights)
{
    return (column){.sample = {count,
                               {keys, work->size, fg_key_type(work->type)},
                               {(const char *)labels, 1, FG_UINT8},
                               true,
                               1,
                               weights,
                               .keep_rows = false}};
}

/* Drops NaN, and if asked zeros, into the worker's own labels and weights. */
static void sift(const job *work, const scratch *room, column *c, bool nan, bool zeros)
{
    fg_sample *sample = &c->sample;
    char *keys = (char *)sample->scores.values;
    int64_t kept = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        uint64_t key = fg_get_key(keys, work->size, i);
        uint8_t label = sample->labels.values[i] & 1;
        double weight = sample->weights ? sample->weights[i] : 1;
        if (nan && is_nan(work, key)) {
            c->absent[label] = fg_plus(c->absent[label], (fg_precise){weight, 0});
        } else if (!zeros || key != UINT64_C(1) << (8 * work->size - 1)) {
            memmove(keys + kept * work->size, keys + i * work->size, work->size == 8 ? 8 : 4);
            room->labels[kept] = label;
            if (sample->weights)
                room->weights[kept] = weight;
            kept++;
        }
    }
    sample->count = kept;
    sample->labels.values = (char *)room->labels;
    sample->weights = sample->weights ? room->weights : NULL;
}

/* Columns of counts have few distinct values, and counting those beats sorting. Returns whether that worked. */
static bool count_values(const job *work, const fg_sample *sample, fg_counted *rows)
{
    int repeats = 0;
    for (int64_t i = 0; sample->count >= 200 && !sample->weights && i < 64; i++)
        repeats += fg_get_key(sample->scores.values, work->size, i) ==
                   fg_get_key(sample->scores.values, work->size, i + 1 + i % 7);
    if (repeats < 2)
        return false;
    fg_slot slots[1 << SLOT_BITS] = {{0}};
    fg_counter counter = {slots, SLOT_BITS, fg_min(FEW, sample->count / 8 - 1), 0}; /* so that they fit the room */
    fg_counts(work->type)->tabulate(sample, 0, sample->count, &counter);
    if (counter.room >= 0)
        fg_counts(work->type)->list_counts(&counter, rows);
    return counter.room >= 0;
}

static fg_status rank_column(const job *work, const scratch *room, const column *c, int64_t index)
{
    const fg_columns *table = work->table;
    fg_ranking ranking;
    ranking.arena = (fg_arena){0};
    uint64_t keys[2 * FEW + 2];
    uint8_t labels[2 * FEW + 2];
    double weights[2 * FEW + 2];
    fg_counted rows = {0, keys, labels, weights};
    bool is_long = work->longest > LONG_COLUMN;
    if (c->bins)
        fg_counts(work->type)->list_bins(c->bins, &rows);
    bool counted = c->bins || (!is_long && count_values(work, &c->sample, &rows));
    fg_sample sample = counted ? fg_counted_sample(&rows, work->type) : c->sample;
    sample.pairs_only = !table->tests || !is_long;
    fg_status status = is_long ? fg_rank(&ranking, &sample) : fg_rank_within(&ranking, &sample, room->room);
    if (!status) {
        fg_pairs pairs = ranking.pairs, zeros = {0};
        int64_t upper = 0;
        if (table->parts[0].sparse) {
            zeros.positives = fg_minus(fg_minus(work->totals[1], c->absent[1]), pairs.positives);
            zeros.negatives = fg_minus(fg_minus(work->totals[0], c->absent[0]), pairs.negatives);
            zeros.draws = fg_times(zeros.positives, zeros.negatives);
            zeros.distinct = zeros.positives.high > 0 || zeros.negatives.high > 0;
            for (pairs = (fg_pairs){0}; upper < ranking.bucket_count && !ranking.buckets[upper].side; upper++)
                pairs = fg_stack(&pairs, &ranking.buckets[upper].pairs);
            pairs = fg_stack(&pairs, &zeros);
            for (int64_t b = upper; b < ranking.bucket_count; b++)
                pairs = fg_stack(&pairs, &ranking.buckets[b].pairs);
        }
        table->auc[index] = fg_auc(&pairs, table->ties);
        if (table->tests)
            status = fg_describe_test(&ranking, &pairs, upper, (int64_t)(zeros.positives.high + zeros.negatives.high),
                                      table->exactness, room->ties, table->tests + index * FG_TEST_FIELDS);
    }
    fg_release(&ranking.arena);
    return status;
}

/* Small whole numbers are counted where they lie, with no copy. */
static bool bin_values(const job *work, const scratch *room, int64_t first, int64_t count)
{
    const fg_columns *table = work->table;
    const uint8_t *labels = table->labels;
    bool binned = true;
    memset(room->bins, 0, (size_t)count * sizeof(fg_bins));
    for (const fg_part *part = table->parts; binned && part < table->parts + 2 && part->rows; labels += part++->rows) {
        fg_column values = {part->values.values + first * part->step, part->values.stride, work->type};
        binned = fg_counts(work->type)->bin_columns(&values, part->step, part->rows, count, labels, room->bins);
    }
    return binned;
}

static fg_status rank_dense(const job *work, const scratch *room, int64_t first, int64_t count)
{
    const fg_columns *table = work->table;
    int64_t bytes = (work->rows + 16) * work->size, left = count;
    bool binned = room->bins && bin_values(work, room, first, count), nan = false;
    fg_status status = FG_OK;
    for (int64_t j = 0; binned && !status && j < count; j++)
        if (!fg_overflowed(room->bins + j)) {
            status = rank_column(work, room, &(column){.bins = room->bins + j}, first + j);
            left--;
        }
    if (status || !left)
        return status;

    char *to = room->keys;
    for (const fg_part *part = table->parts; part < table->parts + 2 && part->rows; to += part++->rows * work->size) {
        fg_column values = {part->values.values + first * part->step, part->values.stride, work->type};
        nan |= fg_keys(work->type)->encode_columns(&values, part->step, part->rows, count, to, work->rows + 16);
    }
    status = nan && !table->omit_nan ? FG_BAD_INPUT : FG_OK;
    for (int64_t j = 0; !status && j < count; j++) {
        if (binned && !fg_overflowed(room->bins + j))
            continue;
        column c = column_of(work, room->keys + j * bytes, work->rows, table->labels, table->weights);
        if (nan)
            sift(work, room, &c, true, false);
        status = rank_column(work, room, &c, first + j);
    }
    return status;
}

static fg_status rank_sparse(const job *work, const scratch *room, int64_t index)
{
    const fg_columns *table = work->table;
    int64_t count = 0, first_row = 0;
    bool nan = false, zeros = false;
    for (const fg_part *part = table->parts; part < table->parts + 2 && part->rows; first_row += part++->rows) {
        fg_span entries = fg_line(&part->pattern, part->pattern.wide, index);
        int64_t length = fg_min(entries.end - entries.begin, work->longest - count);
        nan |= fg_keys(work->type)->encode(&part->values, entries.begin, length, room->keys + count * work->size);
        for (int64_t i = 0; i < length; i++, count++) {
            int64_t row = first_row + fg_index(&part->pattern, part->pattern.wide, entries.begin + i);
            room->labels[count] = table->labels[row];
            if (table->weights)
                room->weights[count] = table->weights[row];
            zeros |= fg_get_key(room->keys, work->size, count) == UINT64_C(1) << (8 * work->size - 1);
        }
    }
    if (nan && !table->omit_nan)
        return FG_BAD_INPUT;
    column c = column_of(work, room->keys, count, room->labels, table->weights ? room->weights : NULL);
    if (nan || zeros)
        sift(work, room, &c, nan, true);
    return rank_column(work, room, &c, index);
}

static void rank_some(void *context, int64_t task, int worker)
{
    job *work = context;
    int64_t first = task * work->per_task, end = fg_min(first + work->per_task, work->table->columns);
    for (; !work->status && first < end; first += work->together) {
        const scratch *room = &work->scratch[worker];
        fg_status status = work->table->parts[0].sparse
                               ? rank_sparse(work, room, first)
                               : rank_dense(work, room, first, fg_min(work->together, end - first));
        if (status)
            work->status = status;
    }
}

/* Sets the length of the longest column, and returns the mean length. */
static int64_t measure(job *work)
{
    const fg_columns *table = work->table;
    if (!table->parts[0].sparse)
        return work->longest = work->rows;
    for (int64_t row = 0; row < work->rows; row++) {
        fg_precise *total = &work->totals[table->labels[row] & 1];
        *total = fg_plus_double(*total, table->weights ? table->weights[row] : 1);
    }
    for (int64_t index = 0; index < table->columns; index++) {
        int64_t length = 0;
        for (const fg_part *part = table->parts; part < table->parts + 2 && part->rows; part++) {
            fg_span entries = fg_line(&part->pattern, part->pattern.wide, index);
            length += entries.end - entries.begin;
        }
        work->longest = fg_max(work->longest, length);
    }
    return (table->parts[0].pattern.stored + table->parts[1].pattern.stored) / table->columns;
}

fg_status fg_rank_columns(const fg_columns *table)
{
    const fg_part *top = table->parts;
    job work = {table, top->values.type, (int64_t)fg_key_size(top->values.type), top[0].rows + top[1].rows,
                .together = 1};
    int64_t typical = measure(&work);
    bool by_rows = !top->sparse && top->step * top->step < top->values.stride * top->values.stride;
    if (by_rows)
        work.together = fg_clamp((1 << 20) / work.rows, 1, fg_min(256 / work.size, fg_ceil_div(table->columns, 4)));
    /* A long column, or a long exact test, is left to the calling thread, which can hear Ctrl-C. */
    bool exact = table->tests && table->exactness.budget > 0, slow = exact && table->exactness.budget > 1e8;
    work.per_task = work.together * (exact ? 1 : 1 + 8192 / (typical + 32) / work.together);
    int64_t tasks = fg_ceil_div(table->columns, work.per_task);
    int workers = work.longest > LONG_COLUMN || slow || table->columns * typical < 1000 ? 1 : fg_workers(tasks);

    /* The rows that stand for the bins must fit the room of a column. */
    bool may_bin = work.together >= 4 && !table->weights && work.rows >= 4 * FG_BINS && work.rows <= LONG_COLUMN;

    fg_arena arena = {0};
    work.scratch = fg_take(&arena, workers, sizeof(scratch));
    for (int worker = 0; !arena.failed && worker < workers; worker++)
        work.scratch[worker] = (scratch){
            fg_take(&arena, work.together * (work.longest + 16), (size_t)work.size),
            fg_take(&arena, work.longest, 1),
            table->weights ? fg_take(&arena, work.longest, sizeof(double)) : NULL,
            work.longest > LONG_COLUMN ? NULL : fg_take(&arena, work.longest * fg_room_per_row(table->weights), 8),
            table->tests ? fg_take(&arena, work.longest + 1, sizeof(int64_t)) : NULL,
            may_bin ? fg_take(&arena, work.together, sizeof(fg_bins)) : NULL,
        };
    fg_status status = arena.failed ? FG_NO_MEMORY : fg_parallel_for(tasks, workers, rank_some, &work);
    fg_release(&arena);
    return status ? status : work.status;
}
