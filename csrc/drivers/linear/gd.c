/* Proximal gradient descent with momentum, on whichever form of the gradient is cheapest. */
#include <math.h>
#include <string.h>

#include "base/interrupt.h"
#include "drivers/linear/curvature.h"
#include "drivers/linear/forms.h"
#include "drivers/linear/run.h"
#include "kernels/linear/steps.h"
#include "kernels/linear/vectors.h"

enum { SCHEDULED = 64 };

typedef struct {
    const fg_options *options;
    fg_outcome *outcome;
    fg_arena arena;
    fg_form form;
    fg_iterate it;
    double *gradient, value; /* summed over the rows, at it.w */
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
    return fg_form_evaluate(&d->form, d->it.w, want_value, d->gradient, &d->value);
}

static double risk_of(const descent *d)
{
    return d->value / d->form.problem->total_weight + fg_penalty(d->form.problem, d->it.w);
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
    return d->form.kind == FG_ROW_SPACE ? sqrt(fabs(fg_form_inner(&d->form, g, g))) : fg_norm(g, fg_size(shape));
}

/* The tolerance is relative to the gradient at zero, so that a warm start is held to the same standard as a cold
 * one. Where zero is already the optimum, the start has to serve. */
static fg_status set_goal(descent *d)
{
    int64_t size = fg_size(d->form.problem);
    double at_start = distance_from_optimality(d, d->it.w, d->gradient), at_zero = at_start, value;
    fg_status status = FG_OK;
    if (fg_vectors()->sum_abs(d->it.w, size) > 0) {
        memset(d->before, 0, bytes_of(d));
        status = fg_form_evaluate(&d->form, d->before, false, d->gradient_before, &value);
        at_zero = distance_from_optimality(d, d->before, d->gradient_before);
    }
    d->goal = d->options->tolerance * (at_zero > 0 && isfinite(at_zero) ? at_zero : at_start);
    return status;
}

static fg_status choose_step(descent *d)
{
    double top;
    const double *gram = d->form.kind == FG_GRAM ? d->form.products : NULL;
    fg_status status = fg_top_eigenvalue(d->form.problem, gram, INT64_MAX, &top);
    double bound = d->options->curvature * top + d->form.problem->l2;
    d->outcome->step = d->step = bound == 0 ? 1 : fmin(1 / bound, 1e300);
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
        (fg_form_inner(&d->form, d->room, d->gradient) - fg_form_inner(&d->form, d->room, d->gradient_before)) /
            problem->total_weight +
        d->value * 0;
    /* A quadratic falls for step · curvature < 2, and with Nesterov's momentum is stable up to 4/3. Any convex
     * function falls for at most 1. Poisson's curvature has no bound, so its step probes upwards too. */
    bool poisson = problem->loss.kind == FG_POISSON;
    double excess = step * (bend / moved + problem->l2) / (poisson ? 1 : d->it.nesterov ? 1.3 : 1.8);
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
            memcpy(d->gradient_before, d->gradient, bytes_of(d));
        }
        double step = d->step * factor;
        fg_steps(false)->update(&d->it, step, 1 / d->form.problem->total_weight, d->gradient);
        fg_status status = evaluate(d, want_value);
        if (status || !guarded || step == 0 || !overshot(d, step))
            return status;
        memcpy(d->it.w, d->before, bytes_of(d));
        memcpy(d->gradient, d->gradient_before, bytes_of(d));
        if (d->it.velocity)
            memset(d->it.velocity, 0, bytes_of(d));
    }
}

static fg_status enter_shortcut(descent *d, fg_form_kind kind)
{
    fg_status status = d->has_value || kind != FG_GRAM ? FG_OK : evaluate(d, true);
    if (status || kind == FG_GRAM)
        return status ? status : fg_enter_gram(&d->form, d->it.w, d->gradient, d->value, &d->arena);
    /* A run that ends abruptly in the row space has no later iterate at hand than this one. */
    memcpy(d->result, d->it.w, bytes_of(d));
    status = fg_enter_row_space(&d->form, d->it.w, d->it.velocity, &d->arena);
    return status ? status : evaluate(d, false);
}

static fg_status leave_row_space(descent *d, bool going_on)
{
    fg_status status = fg_leave_row_space(&d->form, d->it.w, d->room);
    if (status)
        return status;
    if (going_on && d->it.velocity)
        status = fg_leave_row_space(&d->form, d->it.velocity, d->room);
    d->form.kind = FG_DIRECT;
    d->form.shape = *d->form.problem;
    return status ? status : evaluate(d, true);
}

/* After how many updates to take the shortcut, or -1. When the run's length is unknown, it goes on directly until
 * it has spent what the shortcut costs, which is never worse than twice the best choice. */
static int64_t plan_shortcut(const fg_problem *problem, const fg_options *options, fg_form_kind *kind)
{
    double cost;
    *kind = fg_shortcut(problem, &cost);
    if (*kind == FG_DIRECT || (*kind == FG_ROW_SPACE && (options->trace_every || options->callback)))
        return -1;
    double saved = *kind == FG_GRAM && options->automatic ? 8 : 0; /* the power iteration's passes */
    int64_t wait = options->tolerance > 0 && cost > 4 + saved ? (int64_t)cost : 0;
    return (double)(options->updates - wait) + (wait ? 0 : saved) > 1.5 * cost ? wait : -1;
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
    d->outcome->converged = distance_from_optimality(d, d->it.w, d->gradient) <= d->goal;
    if (!d->outcome->converged || d->form.kind != FG_ROW_SPACE)
        return FG_OK;
    /* Lengths in the row space have half the digits, so the direct form has the last word. */
    fg_status status = leave_row_space(d, true);
    return status ? status : check_convergence(d);
}

static fg_status descend(descent *d, fg_form_kind shortcut, int64_t switch_at)
{
    const fg_options *options = d->options;
    fg_outcome *outcome = d->outcome;
    fg_status status = evaluate(d, true);
    outcome->first_risk = status ? 0 : risk_of(d);
    if (status || !isfinite(outcome->first_risk + fg_vectors()->sum_abs(d->gradient, fg_size(d->form.problem))))
        return status ? status : FG_BAD_INPUT;
    if (options->tolerance > 0)
        status = set_goal(d);

    double factors[SCHEDULED];
    for (bool stop = false; !status;) {
        int64_t k = outcome->updates;
        bool finite = isfinite(d->value + fg_vectors()->sum_abs(d->gradient, fg_size(&d->form.shape)));
        if (!finite) {
            d->value = INFINITY;
            if (fg_trace_due(options, outcome))
                fg_record(d->form.problem, options, outcome, d->it.w, INFINITY);
            return FG_OK;
        }
        status = watch(d, &stop);
        if (!status && options->tolerance > 0)
            status = check_convergence(d);
        if (!status && k == switch_at && shortcut == FG_GRAM && !outcome->converged)
            status = enter_shortcut(d, shortcut);
        if (!status && k == 0 && options->automatic)
            status = choose_step(d);
        if (status || stop || outcome->converged || k == options->updates)
            break;
        if (k == switch_at && shortcut == FG_ROW_SPACE && (status = enter_shortcut(d, shortcut)))
            break;

        if (k % SCHEDULED == 0)
            fg_schedule(options, k, fg_min(SCHEDULED, options->updates - k), factors);
        outcome->step = d->step;
        outcome->updates++;
        status = update(d, factors[k % SCHEDULED], k + 1 == options->updates || fg_trace_due(options, outcome));
        bool quick = d->form.kind != FG_DIRECT && fg_size(&d->form.shape) < 500;
        if (!status && (!quick || k % 64 == 0) && fg_interrupted())
            status = FG_INTERRUPTED;
    }
    if (!status && d->form.kind == FG_ROW_SPACE)
        status = leave_row_space(d, false);
    return status || d->has_value ? status : evaluate(d, true);
}

fg_status fg_gd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
{
    *outcome = (fg_outcome){.step = options->step};
    descent d = {.options = options, .outcome = outcome, .step = options->step, .result = w};
    fg_form_kind shortcut;
    int64_t switch_at = plan_shortcut(problem, options, &shortcut), size = fg_size(problem);
    int64_t room = shortcut == FG_ROW_SPACE ? fg_max(size, fg_row_space_size(problem)) : size;
    fg_open_direct(&d.form, problem, &d.arena);
    d.it = (fg_iterate){.problem = &d.form.shape, .momentum = options->momentum, .nesterov = options->nesterov};
    double **vectors[] = {&d.it.w, &d.gradient, &d.room, &d.before, &d.gradient_before};
    for (int v = 0; v < 5; v++) /* pages that are never used cost nothing */
        *vectors[v] = fg_take(&d.arena, room, sizeof(double));
    if (options->momentum > 0)
        d.it.velocity = fg_take_zeros(&d.arena, room, sizeof(double));

    fg_status status = FG_NO_MEMORY;
    if (!d.arena.failed) {
        memcpy(d.it.w, w, (size_t)size * sizeof(double));
        status = descend(&d, shortcut, switch_at);
        bool in_row_space = d.form.kind == FG_ROW_SPACE;
        if (!in_row_space)
            memcpy(w, d.it.w, (size_t)size * sizeof(double));
        outcome->risk = status ? 0 : in_row_space ? INFINITY : risk_of(&d);
    }
    fg_release(&d.arena);
    return status;
}
