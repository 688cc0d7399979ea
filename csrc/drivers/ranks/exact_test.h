/* The exact distribution of the Mann-Whitney U when every choice of m of the pooled values is equally likely. */
#pragma once

#include "base/common.h"

/* An upper bound on the multiplications that fg_exact_tails makes. */
double fg_exact_cost(const int64_t *ties, int64_t count, int64_t m, int64_t n);

/* tails = {Pr[U <= u], Pr[U >= u]}, for the sample of size m. `ties` holds the sizes of the `count` runs of equal
 * pooled values, from the lowest. */
fg_status fg_exact_tails(const int64_t *ties, int64_t count, int64_t m, int64_t n, int64_t twice_u, double tails[2]);
