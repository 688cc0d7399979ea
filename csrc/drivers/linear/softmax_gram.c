/* The pairs meet as in a tournament. No class plays twice in a round, so a round's pairs can add to H at once. */
#include "drivers/linear/softmax_gram.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/random.h"
#include "kernels/linear/vectors.h"

enum { LONG_PAIR = 1 << 26 }; /* flops from which the threads share each pair instead */

typedef struct {
    int64_t *columns; /* that either class of a pair has */
    int64_t *at[2];   /* where each class's own are among those */
    double *G;
    fg_status status;
} scratch;

typedef struct {
    const fg_gram_request *rows;
    const double *p;
    const int64_t *places;
    int64_t classes, count, round;
    int64_t *starts;    /* of each class in `places` */
    double *curvatures; /* of each class, summed over the rows */
    double total, heaviest, *H;
    scratch *scratch;
} job;

static fg_gram_request request_for(const job *work, int64_t a, int64_t b)
{
    fg_gram_request request = *work->rows;
    const double *own = work->curvatures, mean = work->total / (double)work->classes;
    request.draw.pair[0] = work->p + a * request.X.rows;
    request.draw.pair[1] = work->p + b * request.X.rows;
    request.draw.seed = fg_random(request.draw.seed, (uint64_t)(a * work->classes + b));
    if (mean > 0) {
        request.draw.ceiling = request.draw.importance ? 0 : work->heaviest / 4;
        request.draw.threshold *= fmin(1, fmin(own[a], own[b]) / mean);
        request.mass = own[a] / work->total * own[b];
    }
    return request;
}

/* Merges the two classes' columns into `room`, and returns how many they are. */
static int64_t merge(const job *work, const int64_t pair[2], const scratch *room)
{
    int64_t width = fg_gram_size(work->rows), next[2] = {work->starts[pair[0]], work->starts[pair[1]]};
    for (int64_t size = 0;; size++) {
        int64_t column[2];
        for (int side = 0; side < 2; side++)
            column[side] =
                next[side] < work->starts[pair[side] + 1] ? work->places[next[side]] - pair[side] * width : width;
        if (fg_min(column[0], column[1]) == width)
            return size;
        room->columns[size] = fg_min(column[0], column[1]);
        for (int side = 0; side < 2; side++)
            if (column[side] == room->columns[size])
                room->at[side][next[side]++ - work->starts[pair[side]]] = size;
    }
}

static void add_pair(void *context, int64_t number, int worker)
{
    const job *work = context;
    scratch *room = &work->scratch[worker];
    int64_t circle = (work->classes - 1) | 1, step = number + work->classes % 2;
    const int64_t pair[2] = {(work->round + step) % circle, step ? (work->round + circle - step) % circle : circle};
    int64_t size = merge(work, pair, room);
    if (!size || room->status)
        return;
    fg_gram_request request = request_for(work, pair[0], pair[1]);
    request.ones = room->columns[size - 1] == request.X.columns;
    if (size - request.ones < request.X.columns)
        request.view = (fg_view){size - request.ones, room->columns, NULL};
    room->status = fg_gram(&request, room->G, size);
    for (int block = 0; !room->status && block < 4; block++) {
        const int64_t *down = work->starts + pair[block / 2], *across = work->starts + pair[block % 2];
        const int64_t *at = room->at[block % 2], width = across[1] - across[0];
        double sign = down == across ? 1 : -1;
        for (int64_t i = down[0]; i < down[1]; i++) {
            const double *from = room->G + room->at[block / 2][i - down[0]] * size;
            double *to = work->H + i * work->count + across[0];
            if (width == size)
                fg_vectors()->add(to, sign, from, size);
            for (int64_t j = 0; width < size && j < width; j++)
                to[j] += sign * from[at[j]];
        }
    }
}

static void sum_class(void *context, int64_t c, int worker)
{
    (void)worker;
    const job *work = context;
    int64_t rows = work->rows->X.rows;
    work->curvatures[c] = fg_vectors()->variance(work->rows->draw.weights, work->p + c * rows, rows);
}

fg_status fg_softmax_gram(const fg_gram_request *rows, const double *p, int64_t classes, const int64_t *places,
                          int64_t count, double *H)
{
    fg_arena arena = {0};
    job work = {rows, p, places, classes, count, .H = H};
    work.starts = fg_take_zeros(&arena, classes + 1, sizeof(int64_t));
    work.curvatures = fg_take_zeros(&arena, classes, sizeof(double));
    work.scratch = fg_take(&arena, FG_MAX_THREADS, sizeof(scratch));
    fg_status status = arena.failed ? FG_NO_MEMORY : FG_OK;
    if (!status && rows->draw.threshold > 0)
        status = fg_parallel_for(classes, fg_workers(classes * rows->X.rows >> 14), sum_class, &work);
    const double *weights = rows->draw.weights;
    work.heaviest = weights && rows->draw.threshold > 0 ? fg_vectors()->summarise(weights, rows->X.rows).high : 1;
    int64_t most = 0, width = fg_gram_size(rows);
    for (int64_t c = 0, end = 0; !status && c < classes; work.starts[++c] = end) {
        while (end < count && places[end] < (c + 1) * width)
            end++;
        most = fg_max(most, fg_min(2 * (end - work.starts[c]), width));
        work.total += work.curvatures[c];
    }

    fg_gram_request usual = *rows;
    usual.view.count = most;
    usual.mass = work.total / (double)(classes * classes);
    int workers = fg_workers(fg_gram_flops(&usual) < LONG_PAIR ? classes / 2 : 1);
    for (int worker = 0; !status && worker < workers; worker++) {
        int64_t *lists = fg_take(&arena, 3 * most, sizeof(int64_t));
        double *G = fg_take(&arena, most * most, sizeof(double));
        status = arena.failed ? FG_NO_MEMORY : FG_OK;
        if (!status)
            work.scratch[worker] = (scratch){lists, {lists + most, lists + 2 * most}, G, FG_OK};
    }
    memset(H, 0, (size_t)(count * count) * sizeof(double));
    for (; !status && work.round < ((classes - 1) | 1); work.round++) {
        status = fg_interrupted() ? FG_INTERRUPTED : fg_parallel_for(classes / 2, workers, add_pair, &work);
        for (int worker = 0; !status && worker < workers; worker++)
            status = work.scratch[worker].status;
    }
    fg_release(&arena);
    return status;
}
