/* The C core as Cython sees it. Nothing below this header knows of Python. */
#pragma once

#include "base/blas.h"
#include "base/convert.h"
#include "base/factorize.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/select.h"
#include "base/sort.h"
#include "base/sparse.h"
#include "base/transpose.h"
#include "dispatch.h"
#include "drivers/linear/linear.h"
#include "drivers/ranks/ranks.h"
