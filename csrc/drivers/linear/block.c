#include "drivers/linear/block.h"

#include <string.h>

#include "kernels/linear/classes.h"
#include "kernels/linear/interleaved.h"
#include "kernels/linear/products.h"
#include "kernels/linear/vectors.h"

fg_desk fg_open_desk(const fg_problem *problem, int64_t rows, fg_arena *arena)
{
    int64_t outputs = problem->outputs, stride = fg_round_up(rows, 8);
    fg_desk desk = {problem, stride, .z = fg_take(arena, (2 * outputs + 3) * stride + outputs, sizeof(double))};
    if (!desk.z)
        return desk;
    desk.y = desk.z + outputs * stride;
    desk.weights = desk.y + stride;
    desk.results = desk.weights + stride;
    desk.slope_sums = desk.results + (outputs + 1) * stride;
    return desk;
}

static fg_classes_shape shape_of(const fg_desk *desk)
{
    return (fg_classes_shape){desk->problem->outputs, fg_width(desk->problem), desk->stride};
}

/* Whether the outputs are taken together. */
static bool by_classes(const fg_desk *desk)
{
    return desk->problem->outputs > 1 && (desk->problem->X.layout != FG_SPARSE || desk->interleaved);
}

void fg_take_margins(const fg_desk *desk, const fg_block *block, const double *w, const float *narrow_w, double scale,
                     void *owed)
{
    const fg_problem *problem = desk->problem;
    int64_t width = fg_width(problem), count = block->count, columns = problem->X.columns;
    const fg_matrix *X = &desk->problem->X;
    bool together = by_classes(desk);
    const fg_product_kernels *products = fg_products(X, narrow_w);
    const char *coefficients = narrow_w ? (const char *)narrow_w : (const char *)w;
    if (desk->interleaved)
        fg_interleaved(X->single)->margins(X, block, problem->outputs, desk->interleaved, desk->z, desk->stride);
    else if (together)
        fg_classes(X, narrow_w)->margins(X, block, shape_of(desk), coefficients, desk->z);
    for (int64_t c = 0; c < problem->outputs; c++, coefficients += width * (narrow_w ? 4 : 8)) {
        double *z = desk->z + c * desk->stride, bias = 0;
        if (problem->intercept)
            bias = desk->interleaved ? desk->interleaved[fg_interleaved_place(problem->outputs, c, columns)]
                                     : w[c * width + columns];
        if (owed)
            products->overlap(X, block, coefficients, bias, z, owed);
        else if (!together)
            products->margins(X, block, coefficients, scale == 1 ? bias : 0, z);
        if (scale != 1 || (together && bias != 0))
            fg_vectors()->affine(z, scale, bias, count);
        if (problem->offsets && problem->outputs == 1 && !block->picks && !block->gap)
            fg_vectors()->add(z, 1, problem->offsets + block->first, count);
        else
            for (int64_t i = 0; problem->offsets && i < count; i++)
                z[i] += problem->offsets[fg_row(block, i) * problem->outputs + c];
    }
}

/* A per-row array, for the rows of a block. */
static const double *gather(const double *array, const fg_block *block, double *room)
{
    if (!array || !(block->picks || block->gap))
        return array ? array + block->first : NULL;
    if (block->gap) {
        const double *from = array + block->first;
        for (int64_t i = 0, gap = block->gap; i < block->count / 4; i++)
            for (int strand = 0; strand < 4; strand++)
                room[4 * i + strand] = from[strand * gap + i];
        return room;
    }
    const int64_t *picks = block->picks + block->first;
    for (int64_t i = 0; i < block->count; i++) {
        __builtin_prefetch(array + picks[i + FG_LOOKAHEAD - 1]);
        room[i] = array[picks[i]];
    }
    return room;
}

/* Sends `width` results for each row of a stranded block to their rows of `array`. */
FG_INLINE void scatter(const double *results, const fg_block *block, int64_t width, double *array)
{
    for (int64_t i = 0; i < block->count / 4; i++)
        for (int strand = 0; strand < 4; strand++)
            memcpy(array + (block->first + strand * block->gap + i) * width, results + (4 * i + strand) * width,
                   (size_t)width * sizeof(double));
}

void fg_take_given(const fg_desk *desk, const fg_block *block, const double *values)
{
    memmove(desk->z, gather(values, block, desk->z), (size_t)block->count * sizeof(double));
}

double fg_take_slopes(const fg_desk *desk, const fg_block *block, double *curvature, bool want_value)
{
    const fg_problem *problem = desk->problem;
    fg_margins margins = {
        block->count,
        problem->outputs,
        desk->z,
        desk->stride,
        gather(problem->y, block, desk->y),
        gather(problem->weights, block, desk->weights),
        curvature ? curvature + block->first : NULL,
        problem->X.rows,
        want_value,
    };
    bool indirect = curvature && block->gap;
    if (indirect) {
        margins.curvature = desk->results;
        margins.curvature_stride = desk->stride;
    }
    for (int64_t c = 0; indirect && problem->loss.kind == FG_SOFTMAX_HESSIAN && c < problem->outputs; c++)
        gather(curvature + c * problem->X.rows, block, desk->results + c * desk->stride);
    double value = fg_losses()->of[problem->loss.kind].block(&problem->loss, &margins, desk->slope_sums);
    for (int64_t c = 0; indirect && problem->loss.kind != FG_SOFTMAX_HESSIAN && c < problem->outputs; c++)
        scatter(desk->results + c * desk->stride, block, 1, curvature + c * problem->X.rows);
    return value;
}

double fg_write_scores(const fg_desk *desk, const fg_block *block, bool probabilities, double *scores)
{
    int64_t outputs = desk->problem->outputs, columns = probabilities ? fg_max(outputs, 2) : outputs;
    fg_margins margins = {.count = block->count, .outputs = outputs, .z = desk->z, .stride = desk->stride};
    double *out = block->gap ? desk->results : scores + block->first * columns;
    double poison = fg_losses()->scores(&margins, probabilities, out);
    if (block->gap && columns == 1)
        scatter(out, block, 1, scores);
    else if (block->gap && columns == 2)
        scatter(out, block, 2, scores);
    else if (block->gap)
        scatter(out, block, columns, scores);
    return poison;
}

void fg_add_gradient(const fg_desk *desk, const fg_block *block, bool narrow, void *sums)
{
    const fg_matrix *X = &desk->problem->X;
    bool together = by_classes(desk);
    if (desk->interleaved)
        fg_interleaved(X->single)->accumulate(X, block, desk->problem->outputs, desk->z, desk->stride, 1, sums);
    else if (together)
        fg_classes(X, narrow)->accumulate(X, block, shape_of(desk), desk->z, sums);
    for (int64_t c = 0; !together && c < desk->problem->outputs; c++)
        fg_products(X, narrow)->accumulate(X, block, desk->z + c * desk->stride,
                                           (char *)sums + c * fg_width(desk->problem) * (narrow ? 4 : 8));
}
