# Many rankings in one call: groups, columns and resamples.

from libc.stdint cimport uint32_t

cdef extern from "fastgd.h" nogil:
    enum:
        FG_TEST_FIELDS, FG_BOOTSTRAP_BLOCK

    ctypedef struct fg_groups:
        int64_t count, lowest
        const int64_t *codes
        double ties
        double *auc
        double *positives
        double *negatives

    ctypedef struct fg_part:
        int64_t rows, step
        fg_column values
        c_bool sparse
        fg_pattern pattern

    ctypedef struct fg_exactness:
        double budget
        int64_t tabulated

    ctypedef struct fg_columns:
        fg_part parts[2]
        int64_t columns
        const uint8_t *labels
        const double *weights
        c_bool omit_nan
        double ties
        fg_exactness exactness
        double *auc
        double *tests

    ctypedef struct fg_resampling:
        int64_t positives, negatives, resamples
        const uint32_t *lower
        const uint32_t *reached
        const int64_t *positive_draws
        const int64_t *negative_draws
        uint64_t seed
        double *auc

    fg_status fg_rank_groups(const fg_sample *sample, const fg_groups *groups)
    fg_status fg_rank_columns(const fg_columns *table)
    fg_status fg_bootstrap(const fg_resampling *plan)

BOOTSTRAP_BLOCK = FG_BOOTSTRAP_BLOCK


def rank_groups(labels, scores, weights, const int64_t[::1] codes not None, int64_t lowest, int64_t count,
                double ties):
    cdef fg_sample sample
    cdef fg_status status
    view_sample(&sample, labels, scores, weights)
    require_length(codes.shape[0], sample.count)
    result = np.empty((3, max(count, 1)))
    cdef double[:, ::1] out = result
    cdef fg_groups groups = fg_groups(
        count=out.shape[1], lowest=lowest, codes=&codes[0], ties=ties,
        auc=&out[0, 0], positives=&out[1, 0], negatives=&out[2, 0],
    )
    with nogil:
        status = fg_rank_groups(&sample, &groups)
    check(status)
    return result


cdef int view_part(fg_part *part, X) except -1:
    part.rows, part.sparse = X.shape[0], isinstance(X, tuple)
    if not (view_column(&part.values, X.data, 1) if part.sparse else view_column(&part.values, X, 2)):
        raise TypeError("the table must be a plain array")
    if part.sparse:
        view_pattern(&part.pattern, X.indices, X.indptr, part.rows)
        require_length(len(X.data), part.pattern.stored)
        require_length(X.shape[1], part.pattern.lines)
    else:
        part.step = X.strides[1]
    return 0


def rank_columns(top, bottom, const uint8_t[::1] labels not None, weights, bint omit_nan, double ties,
                 exact_budget=None, int64_t tabulated=0):
    cdef fg_columns table
    cdef fg_status status
    memset(&table, 0, sizeof(table))
    view_part(&table.parts[0], top)
    if bottom is not None:
        view_part(&table.parts[1], bottom)
        require_length(bottom.shape[1], top.shape[1])
        if table.parts[0].sparse != table.parts[1].sparse or table.parts[0].values.type != table.parts[1].values.type:
            raise TypeError("both parts must be stored alike")
    require_length(labels.shape[0], table.parts[0].rows + table.parts[1].rows)
    if 0 in top.shape:
        raise ValueError("the table is empty")
    table.columns, table.labels, table.weights = top.shape[1], &labels[0], optional(weights, labels.shape[0])
    table.omit_nan, table.ties = omit_nan, ties
    auc, tests = np.empty(table.columns), np.empty((0 if exact_budget is None else table.columns, FG_TEST_FIELDS))
    table.auc = <double *>optional(auc, table.columns)
    if exact_budget is not None:
        table.exactness = fg_exactness(budget=exact_budget, tabulated=tabulated)
        table.tests = <double *>optional(tests.ravel(), tests.size)
    with nogil:
        status = fg_rank_columns(&table)
    check(status)
    return auc, tests


def bootstrap(const uint32_t[::1] lower not None, const uint32_t[::1] reached not None, int64_t negatives,
              const int64_t[:, ::1] positive_draws not None, const int64_t[:, ::1] negative_draws not None,
              uint64_t seed):
    cdef fg_status status
    cdef int64_t positives = lower.shape[0], resamples = positive_draws.shape[0]
    require_length(reached.shape[0], positives)
    require_length(negative_draws.shape[0], resamples)
    require_length(positive_draws.shape[1], (positives + FG_BOOTSTRAP_BLOCK - 1) // FG_BOOTSTRAP_BLOCK)
    require_length(negative_draws.shape[1], (negatives + FG_BOOTSTRAP_BLOCK - 1) // FG_BOOTSTRAP_BLOCK)
    result = np.empty(resamples)
    cdef fg_resampling plan = fg_resampling(
        positives=positives, negatives=negatives, resamples=resamples, lower=&lower[0], reached=&reached[0],
        positive_draws=&positive_draws[0, 0], negative_draws=&negative_draws[0, 0], seed=seed,
        auc=<double *>optional(result, resamples),
    )
    with nogil:
        status = fg_bootstrap(&plan)
    check(status)
    return result
