/* The squared loss on a tall X: the gradient at an anchor, plus XᵀSX·(w - anchor). */
#include "drivers/linear/gram.h"

#include <math.h>
#include <string.h>

#include "drivers/linear/forms/form.h"
#include "kernels/linear/vectors.h"

typedef struct {
    fg_position anchor;
    double *move;
    int64_t age, refreshes;
} state;

static void set_anchor(const fg_form *form, const fg_position *at)
{
    state *own = form->state;
    size_t bytes = (size_t)fg_width(form->problem) * sizeof(double);
    memcpy(own->anchor.w, at->w, bytes);
    memcpy(own->anchor.gradient, at->gradient, bytes);
    own->anchor.value = at->value;
    own->age = 0;
}

static fg_status enter(fg_form *form, const fg_position *at, fg_arena *arena)
{
    const fg_problem *problem = form->problem;
    int64_t width = fg_width(problem);
    state *own = form->state = fg_take(arena, 1, sizeof(state));
    form->products = fg_take(arena, (width + 3) * width, sizeof(double));
    if (arena->failed)
        return FG_NO_MEMORY;
    double *vectors = form->products + width * width;
    *own = (state){{.w = vectors, .gradient = vectors + width}, .move = vectors + 2 * width};
    set_anchor(form, at);
    fg_gram_request request = {.X = problem->X,
                               .view = {.count = problem->X.columns},
                               .draw = {.weights = problem->weights},
                               .ones = problem->intercept};
    fg_status status = fg_gram(&request, form->products, width);
    if (!status && isfinite(fg_vectors()->sum_abs(form->products, width * width)))
        form->method = &fg_gram_form;
    return status;
}

static fg_status evaluate(fg_form *form, fg_position *at, bool want_value)
{
    const fg_vector_kernels *vectors = fg_vectors();
    state *own = form->state;
    int64_t width = fg_width(form->problem);
    for (int64_t j = 0; j < width; j++) {
        own->move[j] = at->w[j] - own->anchor.w[j];
        at->gradient[j] = own->anchor.gradient[j];
    }
    fg_status status = fg_add_product(form, width, own->move, at->gradient);
    at->value = 0;
    if (want_value)
        at->value =
            own->anchor.value +
            (vectors->dot(own->move, own->anchor.gradient, width) + vectors->dot(own->move, at->gradient, width)) / 2;
    /* Rounding in XᵀSX counts in proportion to the distance from the anchor. So the anchor moves up when the
     * value has lost four digits to cancellation, and whenever a pass is cheap beside the steps since the last. */
    bool cancelled = want_value && at->value < 1e-4 * own->anchor.value && own->refreshes++ < 16;
    if (!status && (cancelled || ++own->age > 1000 + 8 * form->problem->X.rows / width)) {
        status = fg_direct_form.evaluate(form, at, true);
        set_anchor(form, at);
    }
    at->value = at->value < 0 ? 0 : at->value;
    return status;
}

const fg_method fg_gram_form = {enter, evaluate, NULL, NULL};
