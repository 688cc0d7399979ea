/* Proximal gradient descent with momentum, on whichever form of the gradient is cheapest. */
#include <math.h>
#include <string.h>

#include "base/interrupt.h"
#include "drivers/linear/curvature.h"
#include "drivers/linear/forms/form.h"
#include "kernels/linear/steps.h"
#include "kernels/linear/vectors.h"

enum { SCHEDULED = 64, CHECKED = 8 };

typedef struct {
    const fg_options *options;
    fg_outcome *outcome;
    fg_arena arena;
    fg_form form;
    fg_iterate it;
    fg_position at; /* with the vectors of `it` */
    bool has_value;
    double *before, *gradient_before; /* automatic steps: the last iterate, to go back to */
    double *room, *result;
    double goal; /* the length of the gradient at which the run has converged */
    double step; /* what the schedule multiplies */
} descent;

static size_t bytes_of(const descent *d) { return (size_t)fg_size(&d->form.shape) * sizeof(double); }

static fg_status evaluate(descent *d, bool want_value)
{
    d->has_value = want_value;
    return d->form.method->evaluate(&d->form, &d->at, want_value);
}

static double risk_of(const descent *d)
{
    return d->at.value / d->form.problem->total_weight + fg_penalty(d->form.problem, d->it.w);
}

/* The length of the risk's smallest subgradient at w. */
static double distance_from_optimality(const descent *d, const double *w, const double *gradient)
{
    const fg_problem *shape = &d->form.shape;
    int64_t width = fg_width(shape), columns = shape->X.columns;
    double share = 1 / shape->total_weight, l1 = shape->l1, l2 = shape->l2, *g = d->room;
    for (int64_t first = 0; first < fg_size(shape); first += width) {
        for (int64_t j = first; j < first + columns; j++)
            g[j] = share * gradient[j] + l2 * w[j];
        for (int64_t j = first; l1 > 0 && j < first + columns; j++)
            g[j] = w[j] == 0 ? fg_soft(g[j], l1) : g[j] + copysign(l1, w[j]);
        if (shape->intercept)
            g[first + columns] = share * gradient[first + columns];
    }
    return fg_form_length(&d->form, g);
}

/* The tolerance is relative to the gradient at zero, so that a warm start is held to the same standard as a cold
 * one. Where zero is already the optimum, the start has to serve. */
static fg_status set_goal(descent *d)
{
    int64_t size = fg_size(d->form.problem);
    double at_start = distance_from_optimality(d, d->it.w, d->at.gradient), at_zero = at_start;
    fg_status status = FG_OK;
    if (fg_vectors()->sum_abs(d->it.w, size) > 0) {
        memset(d->before, 0, bytes_of(d));
        status =
            fg_direct_form.evaluate(&d->form, &(fg_position){.w = d->before, .gradient = d->gradient_before}, false);
        at_zero = distance_from_optimality(d, d->before, d->gradient_before);
    }
    d->goal = d->options->tolerance * (at_zero > 0 && isfinite(at_zero) ? at_zero : at_start);
    return status;
}

static fg_status choose_step(descent *d)
{
    double top, bound = 1 / d->step;
    fg_status status = FG_OK;
    if (isnan(d->step)) {
        const double *gram = d->form.method == &fg_gram_form ? d->form.products : NULL;
        status = fg_top_eigenvalue(d->form.problem, gram, INT64_MAX, &top);
        bound = d->options->curvature * top + d->form.problem->l2;
        d->outcome->step = d->step = bound == 0 ? 1 : fmin(1 / bound, 1e300);
    }
    /* A gradient that is only rounding cannot shrink any further. Poisson's risk is no guide to that size. */
    if (d->form.problem->loss.kind != FG_POISSON)
        d->goal = fmax(d->goal, 1e-16 * sqrt(d->outcome->first_risk) * sqrt(bound));
    return status ? status : isfinite(bound) ? FG_OK : FG_BAD_INPUT;
}

/* Whether the last update was too long for the curvature that it met. If so, shortens the step to suit. */
static bool overshot(descent *d, double step)
{
    const fg_problem *problem = d->form.problem;
    int64_t size = fg_size(&d->form.shape);
    for (int64_t j = 0; j < size; j++)
        d->room[j] = d->it.w[j] - d->before[j];
    double moved = fg_form_inner(&d->form, d->room, d->room);
    double bend =
        (fg_form_inner(&d->form, d->room, d->at.gradient) - fg_form_inner(&d->form, d->room, d->gradient_before)) /
            problem->total_weight +
        d->at.value * 0;
    /* A quadratic falls for step · curvature < 2, and with Nesterov's momentum is stable up to 4/3. Any convex
     * function falls for at most 1. Poisson's curvature has no bound, so its step probes upwards too. */
    bool poisson = problem->loss.kind == FG_POISSON;
    double excess = step * (bend / moved + d->form.shape.l2) / (poisson ? 1 : d->it.nesterov ? 1.3 : 1.8);
    double noise = problem->narrow ? 1e-10 : 1e-24;
    bool only_rounding = fabs(bend) <= noise * fabs(d->outcome->first_risk) &&
                         moved <= noise * fg_form_inner(&d->form, d->it.w, d->it.w);
    if (excess <= 1 || only_rounding || moved == 0) {
        if (poisson && excess < 0.5 && !only_rounding)
            d->step *= 1.25;
        return false;
    }
    d->step /= isfinite(excess) ? fmin(2 * excess, 16) : 16;
    return true;
}

/* Makes one update and evaluates its result. An automatic step that proves too long is taken back. */
static fg_status update(descent *d, double factor, bool want_value)
{
    bool guarded = d->options->automatic && d->form.problem->loss.kind != FG_HINGE;
    for (;;) {
        if (guarded) {
            memcpy(d->before, d->it.w, bytes_of(d));
            memcpy(d->gradient_before, d->at.gradient, bytes_of(d));
        }
        double step = d->step * factor;
        fg_steps(false)->update(&d->it, step, 1 / d->form.problem->total_weight, d->at.gradient);
        fg_status status = evaluate(d, want_value);
        if (status || !guarded || step == 0 || !overshot(d, step))
            return status;
        memcpy(d->it.w, d->before, bytes_of(d));
        memcpy(d->at.gradient, d->gradient_before, bytes_of(d));
        if (d->it.velocity)
            memset(d->it.velocity, 0, bytes_of(d));
    }
}

static bool in_coordinates(const descent *d) { return d->form.method->restore; }

static fg_status leave_coordinates(descent *d, bool going_on)
{
    fg_status status = fg_leave_form(&d->form, &d->at, going_on, d->room);
    if (!status && !going_on)
        return fg_run_pass(&d->form.pass, &(fg_request){.w = d->it.w, .want_value = d->has_value = true}, &d->at.value);
    return status ? status : evaluate(d, true);
}

static fg_status change_form(descent *d)
{
    if (d->outcome->updates % CHECKED == 0)
        fg_check_form(&d->form, &d->at, d->room);
    const fg_method *next = fg_next_form(&d->form, d->options, d->outcome->updates);
    if (next == d->form.method && !d->form.exhausted)
        return FG_OK;
    fg_status status = in_coordinates(d) ? leave_coordinates(d, true) : FG_OK;
    if (!status && next == &fg_gram_form && !d->has_value)
        status = evaluate(d, true);
    if (status || next == &fg_direct_form)
        return status;
    /* A run that is stopped where w cannot be restored has no later iterate at hand than this one. */
    memcpy(d->result, d->it.w, bytes_of(d));
    d->form.start = fg_norm(d->it.w, fg_size(d->form.problem));
    status = next->enter(&d->form, &d->at, &d->arena);
    return status || !in_coordinates(d) ? status : evaluate(d, false);
}

static fg_status watch(descent *d, bool *stop)
{
    const fg_options *options = d->options;
    fg_status status = FG_OK;
    if (options->callback && d->outcome->updates) {
        memcpy(d->room, d->it.w, bytes_of(d));
        int answer = options->callback(options->context, d->outcome->updates, d->it.w);
        *stop = answer;
        status = answer < 0 ? FG_INTERRUPTED : memcmp(d->room, d->it.w, bytes_of(d)) ? evaluate(d, true) : FG_OK;
    }
    if (!status && fg_trace_due(options, d->outcome))
        fg_record(d->form.problem, options, d->outcome, d->it.w, risk_of(d));
    return status;
}

static fg_status check_convergence(descent *d)
{
    d->outcome->converged = distance_from_optimality(d, d->it.w, d->at.gradient) <= d->goal;
    if (!d->outcome->converged || !in_coordinates(d))
        return FG_OK;
    /* Lengths in other coordinates have fewer digits, so the direct form has the last word. */
    fg_status status = leave_coordinates(d, true);
    return status ? status : check_convergence(d);
}

static fg_status descend(descent *d)
{
    const fg_options *options = d->options;
    fg_outcome *outcome = d->outcome;
    fg_status status = evaluate(d, true);
    outcome->first_risk = status ? 0 : risk_of(d);
    if (status || !isfinite(outcome->first_risk + fg_vectors()->sum_abs(d->at.gradient, fg_size(d->form.problem))))
        return status ? status : FG_BAD_INPUT;
    if (options->tolerance > 0)
        status = set_goal(d);

    double factors[SCHEDULED];
    for (bool stop = false; !status;) {
        int64_t k = outcome->updates;
        bool finite = isfinite(d->at.value + fg_vectors()->sum_abs(d->at.gradient, fg_size(&d->form.shape)));
        if (!finite) {
            d->at.value = INFINITY;
            if (fg_trace_due(options, outcome))
                fg_record(d->form.problem, options, outcome, d->it.w, INFINITY);
            return FG_OK;
        }
        status = watch(d, &stop);
        if (!status && options->tolerance > 0)
            status = check_convergence(d);
        if (!status && !stop && !outcome->converged)
            status = change_form(d);
        if (!status && k == 0 && options->automatic)
            status = choose_step(d);
        if (status || stop || outcome->converged || k == options->updates)
            break;

        if (k % SCHEDULED == 0)
            fg_schedule(options, k, fg_min(SCHEDULED, options->updates - k), factors);
        outcome->step = d->step;
        outcome->updates++;
        status = update(d, factors[k % SCHEDULED], k + 1 == options->updates || fg_trace_due(options, outcome));
        bool quick =
            (d->form.method == &fg_gram_form || d->form.method == &fg_row_space_form) && fg_size(&d->form.shape) < 500;
        if (!status && (!quick || k % 64 == 0) && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (!status && in_coordinates(d))
        status = leave_coordinates(d, false);
    return status || d->has_value ? status : evaluate(d, true);
}

fg_status fg_gd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
{
    *outcome = (fg_outcome){.step = options->step};
    descent d = {.options = options, .outcome = outcome, .step = options->step, .result = w};
    int64_t size = fg_size(problem), room = fg_open_form(&d.form, problem, options, &d.arena);
    d.it = (fg_iterate){.problem = &d.form.shape, .momentum = options->momentum, .nesterov = options->nesterov};
    double **vectors[] = {&d.it.w, &d.at.gradient, &d.room, &d.before, &d.gradient_before};
    for (int v = 0; v < 5; v++) /* pages that are never used cost nothing */
        *vectors[v] = fg_take(&d.arena, room, sizeof(double));
    if (options->momentum > 0)
        d.it.velocity = fg_take_zeros(&d.arena, room, sizeof(double));

    fg_status status = FG_NO_MEMORY;
    if (!d.arena.failed) {
        memcpy(d.it.w, w, (size_t)size * sizeof(double));
        d.at.w = d.it.w;
        d.at.velocity = d.it.velocity;
        status = descend(&d);
        outcome->risk = status ? 0 : in_coordinates(&d) ? INFINITY : risk_of(&d);
        if (!in_coordinates(&d) || (status && !fg_leave_form(&d.form, &d.at, false, d.room)))
            memcpy(w, d.it.w, (size_t)size * sizeof(double));
    }
    fg_release(&d.arena);
    return status;
}
