# Weighted sums of the rows' products and squares.

from libc.stdint cimport uint64_t

cdef extern from "fastgd.h" nogil:
    ctypedef struct fg_view:
        int64_t count
        const int64_t *columns

    ctypedef struct fg_lottery:
        const double *weights
        const double *importance
        double threshold
        uint64_t seed

    ctypedef struct fg_gram_request:
        fg_matrix X
        fg_view view
        fg_lottery draw
        const double *extra
        c_bool ones, narrow
        double extra_shift
        int64_t known

    int64_t fg_gram_size(const fg_gram_request *request)
    fg_status fg_gram(const fg_gram_request *request, double *G, int64_t stride)
    fg_status fg_softmax_gram(const fg_gram_request *rows, const double *p, int64_t classes, const int64_t *places,
                              int64_t count, double *H)
    fg_status fg_moments(const fg_matrix *X, const double *weights, double *first, double *second)
    fg_status fg_lengths(const fg_matrix *X, const double *scales, double *sums)


def gram(X, weights=None, *, shift=None, row_shift=None, const int64_t[::1] columns=None,
         bint ones=False, extra=None, double extra_shift=0, double threshold=0, uint64_t seed=0, bint narrow=False,
         int64_t known=0, importance=None, const double[:, ::1] probabilities=None, places=None):
    cdef fg_gram_request request
    cdef fg_status status
    cdef int64_t j
    memset(&request, 0, sizeof(request))
    view_matrix(&request.X, X)
    require_rows(&request.X, True)
    request.X.shift = optional(shift, request.X.columns)
    request.X.row_shift = optional(row_shift, request.X.rows)
    request.view.count = request.X.columns
    if columns is not None:
        for j in range(columns.shape[0]):
            if not 0 <= columns[j] < request.X.columns:
                raise IndexError(f"X has no column {columns[j]}")
        request.view.count, request.view.columns = columns.shape[0], &columns[0]
    request.draw.weights, request.extra = optional(weights, request.X.rows), optional(extra, request.X.rows)
    request.ones, request.extra_shift, request.draw.threshold, request.draw.seed = ones, extra_shift, threshold, seed
    request.narrow, request.known = narrow, known
    request.draw.importance = optional(importance, request.X.rows)
    if probabilities is not None:
        return softmax_gram(&request, probabilities, places)
    result = np.empty((fg_gram_size(&request), fg_gram_size(&request)))
    if not result.size:
        return result
    cdef double[:, ::1] G = result
    with nogil:
        status = fg_gram(&request, &G[0, 0], G.shape[1])
    check(status)
    return result


cdef softmax_gram(const fg_gram_request *request, const double[:, ::1] p, places):
    cdef fg_status status
    cdef int64_t i, size = p.shape[0] * fg_gram_size(request)
    cdef const int64_t[::1] listed = np.arange(size) if places is None else places
    cdef int64_t count = listed.shape[0]
    require_length(p.shape[1], request.X.rows)
    require_length(fg_gram_size(request), request.X.columns + request.ones)
    for i in range(count):
        if not (listed[i - 1] if i else -1) < listed[i] < size:
            raise IndexError("places must increase, and lie within w")
    cdef cnp.ndarray result = np.empty((count, count))
    cdef double *H = data_of(result)
    with nogil:
        status = fg_softmax_gram(request, &p[0, 0], p.shape[0], &listed[0], count, H)
    check(status)
    return result


def moments(X, weights, shift, double[::1] first not None, double[::1] second not None):
    cdef fg_matrix matrix
    cdef fg_status status
    view_matrix(&matrix, X)
    require_rows(&matrix, True)
    matrix.shift = optional(shift, matrix.columns)
    cdef const double *h = optional(weights, matrix.rows)
    require_length(first.shape[0], matrix.columns)
    require_length(second.shape[0], matrix.columns)
    with nogil:
        status = fg_moments(&matrix, h, &first[0], &second[0])
    check(status)


def add_lengths(X, scales not None, shift, double[::1] sums not None):
    cdef fg_matrix matrix
    cdef fg_status status
    view_matrix(&matrix, X)
    require_rows(&matrix, True)
    matrix.shift = optional(shift, matrix.columns)
    cdef const double *factors = optional(scales, matrix.columns)
    require_length(sums.shape[0], matrix.rows)
    with nogil:
        status = fg_lengths(&matrix, factors, &sums[0])
    check(status)
