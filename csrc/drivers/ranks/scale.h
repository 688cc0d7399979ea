/* Fitting a scale of cells to some keys. */
#pragma once

#include "kernels/ranks/keys.h"

/* Spreads all but the extremes of the keys over `cells` cells, an even number. `room` holds `count` words. */
fg_scale fg_fit_scale(const void *keys, int64_t count, size_t size, int64_t cells, uint64_t *room);
