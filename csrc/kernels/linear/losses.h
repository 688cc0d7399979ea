/* The losses, on a block of margins. */
#pragma once

#include "dispatch.h"
#include "kernels/linear/problem.h"

typedef struct {
    int64_t count, outputs;
    double *z;                 /* outputs × stride. In: the margins. Out: weight · dloss/dz. */
    int64_t stride;            /* count, rounded up to a whole vector or more */
    const double *y, *weights; /* NULL stands for zeros, and for ones */
    /* Optional, outputs × curvature_stride: weight · d²loss/dz². Softmax writes its probabilities instead,
     * and FG_SOFTMAX_HESSIAN reads them. */
    double *curvature;
    int64_t curvature_stride;
    bool want_value;
} fg_margins;

/* Adds each output's slopes to slope_sums. Returns Σ weight · loss, or 0 if that was not wanted; in either case
 * NaN if a margin is not finite. */
typedef double fg_block_loss(const fg_loss *loss, const fg_margins *block, double *slope_sums);

typedef struct {
    double slope, curvature;
} fg_derivatives;

typedef struct {
    struct {
        fg_block_loss *block;
        double (*slope)(const fg_loss *loss, double y, double z); /* these two are for one output only */
        fg_derivatives (*derivatives)(const fg_loss *loss, double y, double z);
    } of[FG_LOSSES];
    /* Writes the margins as count × outputs, or the probabilities as count × classes, where one output stands
     * for two classes. Returns 0, or NaN if a margin is not finite. */
    double (*scores)(const fg_margins *block, bool probabilities, double *out);
} fg_loss_kernels;

FG_DISPATCH(fg_loss_kernels, losses)
