/* The first half of ranking a large sample: dealing its rows into buckets that can be sorted apart. */
#pragma once

#include "drivers/ranks/ranking.h"

/* Fills ranking->buckets from ranking->sample. It may first replace the sample by a smaller weighted one that is
 * equivalent, and leaves them NULL if that is small. */
fg_status fg_deal(fg_ranking *ranking);
