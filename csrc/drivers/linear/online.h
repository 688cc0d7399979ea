/* Learning from a stream, one row at a time. */
#pragma once

#include "kernels/linear/learner.h"

/* Values of X and y beyond this could overflow the learner's sums. */
#define FG_ONLINE_LARGEST 1e60

/* Writes each row's margins, rows × outputs, and learns the row. X is by rows or sparse. FG_BAD_INPUT means that a
 * value of X is NaN or too large, and then nothing has changed. */
fg_status fg_learn(const fg_problem *batch, const fg_learner_state *state, double *margins);

/* Writes the model, outputs × (columns + 1), with the intercept last. `shape` needs no rows. If the state is not
 * centred, `columns` may list which of its own columns those of `shape` are. */
fg_status fg_learned_model(const fg_problem *shape, const fg_learner_state *state, const int64_t *columns, double *w);
