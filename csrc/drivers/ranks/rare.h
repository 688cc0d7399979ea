/* Where one class is rare, only it need be sorted. The rows of the other are counted by where they fall among it. */
#pragma once

#include "drivers/ranks/ranking.h"

/* If a class that the sample's `merges` allows is rare, replaces ranking->sample by a far smaller weighted one, in
 * which neighbouring rows of the other class are one. The sample has no payload. */
fg_status fg_merge_around_rare_class(fg_ranking *ranking);
