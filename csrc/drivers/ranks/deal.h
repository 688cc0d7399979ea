/* The first half of ranking a large sample: dealing its rows into buckets that can be sorted apart. */
#pragma once

#include "drivers/ranks/ranking.h"

/* Fills ranking->buckets from ranking->sample. If the sample has few distinct scores, it leaves them NULL and
 * replaces the sample by a small weighted one that is equivalent. */
fg_status fg_deal(fg_ranking *ranking);
