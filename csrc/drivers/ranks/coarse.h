/* The pairs of a bucket of 64-bit items from a sort of 32-bit ones, which is over twice as fast. */
#pragma once

#include "kernels/ranks/sample.h"

/* Sets bucket->pairs and leaves the items as they are, or returns false if the sort had better be made in full.
 * `room` holds one 64-bit word per item. The bucket has no payload. */
bool fg_count_coarsely(fg_bucket *bucket, uint64_t *room);
