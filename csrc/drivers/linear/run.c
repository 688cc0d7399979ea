#include "drivers/linear/run.h"

#include <math.h>
#include <string.h>

#include "kernels/linear/vectors.h"

void fg_schedule(const fg_options *options, int64_t first, int64_t count, double *out)
{
    if (options->decay > 0)
        fg_vectors()->decays(out, first, count, options->decay);
    else
        for (int64_t i = 0; i < count; i++)
            out[i] = 1;
    for (int64_t i = 0; options->steps && i < count; i++)
        out[i] *= options->steps[first + i];
    double share = 1 / (double)options->updates, left = (double)(options->updates - first);
    for (int i = 0; options->anneal && i < count; i++)
        out[i] *= (left - i) * share * (left - i) * share;
}

void fg_record(const fg_problem *problem, const fg_options *options, fg_outcome *outcome, const double *w, double risk)
{
    options->risks[outcome->records] = isnan(risk) ? INFINITY : risk;
    memcpy(options->path + outcome->records++ * fg_size(problem), w, (size_t)fg_size(problem) * sizeof(double));
}
