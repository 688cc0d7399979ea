/* Linear models: passes over the data, descent, and the small dense solvers that `fit` needs. */
#pragma once

#include "drivers/linear/cholesky.h"
#include "drivers/linear/curvature.h"
#include "drivers/linear/gram.h"
#include "drivers/linear/lasso.h"
#include "drivers/linear/moments.h"
#include "drivers/linear/online.h"
#include "drivers/linear/pass.h"
#include "drivers/linear/reflections.h"
#include "drivers/linear/relax.h"
#include "drivers/linear/run.h"
#include "drivers/linear/softmax_gram.h"
#include "drivers/linear/triangular.h"
#include "kernels/linear/vectors.h"
