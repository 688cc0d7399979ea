/* The Gram matrix  G = Σ hᵢ·aᵢaᵢᵀ,  where aᵢ is a staged row of X, optionally followed by 1 and by
 * extraᵢ - extra_shift. */
#pragma once

#include "kernels/linear/draw.h"
#include "kernels/linear/stage.h"

typedef struct {
    fg_matrix X;
    fg_view view;    /* `positions` is filled in here */
    fg_lottery draw; /* h, and which rows are kept */
    double mass;     /* about Σ h, to plan a draw by; or 0 if it has no `pair` */
    const double *extra;
    double extra_shift;
    bool ones;
    bool narrow;   /* products may be taken in float32, whatever its range and rounding do to them */
    int64_t known; /* the caller has this many leading rows and columns, so G may hold junk where those meet */
} fg_gram_request;

FG_INLINE int64_t fg_gram_size(const fg_gram_request *request)
{
    return request->view.count + request->ones + (request->extra != NULL);
}

/* About the work of fg_gram. */
double fg_gram_flops(const fg_gram_request *request);

/* Fills all of G, whose rows are `stride` apart. */
fg_status fg_gram(const fg_gram_request *request, double *G, int64_t stride);
