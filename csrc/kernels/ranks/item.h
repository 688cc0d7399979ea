/* The item of one build of a ranking kernel. Meson sets both types. */
#pragma once

#include <string.h>

#include "kernels/ranks/sample.h"

typedef FG_ITEM item;
typedef FG_SIGNED_ITEM signed_item;
typedef signed_item vitem __attribute__((vector_size(FG_VECTOR_BYTES)));

enum { BITS = 8 * sizeof(item), LANES = FG_VECTOR_BYTES / sizeof(item) };

#define TOP ((item)1 << (BITS - 1))

FG_INLINE bool tied(item a, item b) { return (a ^ b) < 2; }

enum { BLOCK = 512 };
