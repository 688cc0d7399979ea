/* A copy of some columns of a CSR matrix. */
#pragma once

#include "base/sparse.h"

typedef struct {
    const char *values;
    bool single;
    const int64_t *places;  /* each column's number in the result, or -1 */
    void *indices, *indptr; /* the result, with the integers of the input */
    char *taken;
    int64_t room; /* the result's arrays hold one entry more than this, and any beyond it are lost */
} fg_selection;

fg_status fg_select(const fg_pattern *pattern, const fg_selection *arrays);
