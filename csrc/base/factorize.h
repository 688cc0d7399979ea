/* Numbers equal records of bytes in the order in which they first appear. */
#pragma once

#include "base/common.h"

/* codes[i] gets the number of record i, and firsts[code] the first record with that number. */
fg_status fg_factorize(const char *records, int64_t count, int64_t size, int64_t *codes, int64_t *firsts,
                       int64_t *distinct);
