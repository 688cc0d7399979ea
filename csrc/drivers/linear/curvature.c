#include "drivers/linear/curvature.h"

#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/random.h"
#include "drivers/linear/pass.h"
#include "kernels/linear/products.h"
#include "kernels/linear/vectors.h"

double fg_norm(const double *x, int64_t count)
{
    double square = fg_vectors()->dot(x, x, count);
    if (square > 1e-280 && square < 1e280)
        return sqrt(square);
    double unit = fg_vectors()->sum_abs(x, count);
    if (unit == 0 || !isfinite(unit))
        return unit;
    square = 0;
    for (int64_t i = 0; i < count; i++)
        square += (x[i] / unit) * (x[i] / unit);
    return unit * sqrt(square);
}

fg_status fg_top_eigenvalue(const fg_problem *problem, const double *gram, int64_t enough, double *top)
{
    fg_problem quadratic = fg_quadratic(problem);
    int64_t width = fg_width(problem), all = problem->X.rows,
            rows = all / 4 > enough && fg_is_by_rows(&problem->X) ? enough : all;
    fg_arena arena = {0};
    fg_pass pass;
    if (!gram)
        fg_plan_pass(&pass, &quadratic, rows, true, &arena);
    double *v = fg_take(&arena, width, sizeof(double)), *image = fg_take(&arena, width, sizeof(double));
    int64_t *picks = rows < all ? fg_take(&arena, rows + FG_LOOKAHEAD, sizeof(int64_t)) : NULL;
    fg_status status = arena.failed ? FG_NO_MEMORY : FG_OK;
    for (int64_t i = 0; !status && picks && i < rows + FG_LOOKAHEAD; i++)
        picks[i] = (int64_t)fg_below(fg_random(1, (uint64_t)i), (uint64_t)all);
    for (int64_t j = 0; !status && j < width; j++) {
        double u = fg_uniform(fg_random(2, (uint64_t)j)); /* far from 0, so that no single column is missed */
        image[j] = u < 0.5 ? u - 1 : u;
    }

    /* The top direction holds about 1/width of the start, and gains a factor 4 a round on any under half its
     * eigenvalue. */
    int least = 2 + ilogb((double)width) / 2;
    double length = status ? 0 : fg_norm(image, width), poison = 0;
    *top = 0;
    for (int round = 1; !status && round <= 30 && length > 0 && isfinite(length); round++) {
        for (int64_t j = 0; j < width; j++)
            v[j] = image[j] / length;
        if (gram) {
            memset(image, 0, (size_t)width * sizeof(double));
            fg_gemv(width, width, 1, (fg_operand){(double *)gram, width, false}, v, image);
        } else {
            status =
                fg_run_pass(&pass, &(fg_request){.w = v, .picks = picks, .count = rows, .gradient = image}, &poison);
        }
        double before = *top;
        length = fg_norm(image, width) + poison;
        *top = length / problem->total_weight * ((double)all / (double)rows);
        if (round >= least && *top <= 1.02 * before)
            break;
    }
    fg_release(&arena);
    return status;
}

typedef struct {
    const fg_problem *problem;
    int64_t batch, rows_per_task;
    double *tops;
} batches;

static void scan_batches(void *context, int64_t task, int worker)
{
    (void)worker;
    const batches *job = context;
    const fg_problem *problem = job->problem;
    int64_t first = task * job->rows_per_task, end = fg_min(first + job->rows_per_task, problem->X.rows);
    double squares[256], top = 0, sum = 0, poison = 0;
    for (int64_t taken = 0; first < end; first += 256) {
        fg_block block = {first, fg_min(256, end - first), NULL, 0};
        fg_products(&problem->X, false)->squares(&problem->X, &block, squares);
        for (int64_t i = 0; i < block.count; i++) {
            sum += (squares[i] + problem->intercept) * (problem->weights ? problem->weights[first + i] : 1);
            if (++taken == job->batch || first + i + 1 == end) {
                top = sum > top ? sum : top;
                poison += sum * 0;
                sum = 0;
                taken = 0;
            }
        }
    }
    job->tops[task] = top + poison;
}

fg_status fg_top_batch(const fg_problem *problem, int64_t batch, double *top)
{
    batches job = {problem, batch, fg_round_up(1 + (1 << 16) / fg_row_length(&problem->X), batch), NULL};
    int64_t tasks = fg_ceil_div(problem->X.rows, job.rows_per_task);
    fg_arena arena = {0};
    job.tops = fg_take(&arena, tasks, sizeof(double));
    fg_status status = job.tops ? fg_parallel_for(tasks, fg_workers(tasks), scan_batches, &job) : FG_NO_MEMORY;
    if (!status) {
        fg_summary tops = fg_vectors()->summarise(job.tops, tasks);
        *top = (tops.high + 0 * tops.sum) / (double)batch * ((double)problem->X.rows / problem->total_weight);
    }
    fg_release(&arena);
    return status;
}
