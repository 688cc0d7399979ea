# A table, an objective on it, and passes over its rows.

cdef extern from "fastgd.h" nogil:
    ctypedef enum fg_layout:
        FG_BY_ROWS, FG_BY_COLUMNS, FG_SPARSE, FG_SPARSE_COLUMNS, FG_COORDINATES

    ctypedef enum fg_loss_kind:
        FG_SQUARED, FG_HUBER, FG_POISSON, FG_LOGISTIC, FG_HINGE, FG_SQUARED_HINGE, FG_SOFTMAX
        FG_SOFTMAX_HESSIAN

    ctypedef struct fg_matrix:
        fg_layout layout
        c_bool single
        int64_t rows, columns, stride
        const void *values
        fg_pattern pattern
        const double *shift
        const double *row_shift

    ctypedef struct fg_loss:
        fg_loss_kind kind
        double delta, damping

    ctypedef struct fg_problem:
        fg_matrix X
        const double *y
        const double *weights
        const double *offsets
        double total_weight, l2, l1
        fg_loss loss
        int64_t outputs
        c_bool intercept, narrow

    ctypedef struct fg_request:
        const double *w
        double *gradient
        double *curvature
        double *scores
        c_bool want_value, probabilities

    int64_t fg_size(const fg_problem *problem)
    double fg_penalty(const fg_problem *problem, const double *w)
    fg_status fg_one_pass(const fg_problem *problem, const fg_request *request, double *value)

cdef extern from "string.h" nogil:
    void *memset(void *to, int byte, size_t count)

cdef dict LOSS_KINDS = {
    "squared": FG_SQUARED,
    "huber": FG_HUBER,
    "poisson": FG_POISSON,
    "logistic": FG_LOGISTIC,
    "hinge": FG_HINGE,
    "squared_hinge": FG_SQUARED_HINGE,
    "softmax": FG_SOFTMAX,
    "softmax_hessian": FG_SOFTMAX_HESSIAN,
}


cdef int view_dense(fg_matrix *matrix, X) except -1:
    cdef const double[:, :] doubles
    cdef const float[:, :] singles
    cdef int64_t down, across, size = X.itemsize
    matrix.single = size == 4
    if matrix.single:
        singles = X
        matrix.values, matrix.rows, matrix.columns = &singles[0, 0], singles.shape[0], singles.shape[1]
        down, across = singles.strides[0], singles.strides[1]
    else:
        doubles = X
        matrix.values, matrix.rows, matrix.columns = &doubles[0, 0], doubles.shape[0], doubles.shape[1]
        down, across = doubles.strides[0], doubles.strides[1]
    if across == size or matrix.columns == 1:
        matrix.layout, matrix.stride = FG_BY_ROWS, down // size
    elif down == size or matrix.rows == 1:
        matrix.layout, matrix.stride = FG_BY_COLUMNS, across // size
    else:
        raise ValueError("X must have unit stride along its rows or its columns")
    return 0


cdef int view_matrix(fg_matrix *matrix, X) except -1:
    """Point `matrix` at an array or an `_inputs.Sparse`, which the caller keeps alive."""
    memset(matrix, 0, sizeof(fg_matrix))
    if isinstance(X, tuple):
        require_length(len(X.data), len(X.indices))
        view_dense(matrix, X.data.reshape(1, -1))
        view_pattern(&matrix.pattern, X.indices, X.indptr, X.shape[not X.by_columns])
        require_length(len(X.indptr), len(X.data) if X.coordinates else X.shape[X.by_columns] + 1)
        matrix.layout = FG_COORDINATES if X.coordinates else FG_SPARSE_COLUMNS if X.by_columns else FG_SPARSE
        matrix.rows, matrix.columns = X.shape
    else:
        view_dense(matrix, X)
    if matrix.rows < 1 or matrix.columns < 1:
        raise ValueError("X is empty")
    return 0


cdef int require_rows(const fg_matrix *X, bint or_dense=False) except -1:
    if X.layout >= FG_SPARSE_COLUMNS or (X.layout == FG_BY_COLUMNS and not or_dense):
        raise ValueError("X must be stored by rows")
    return 0


cdef class Problem:
    cdef fg_problem problem
    cdef tuple arrays

    def __init__(self, X, y=None, weights=None, offsets=None, loss="squared", int64_t outputs=1,
                 bint intercept=False, double total_weight=1, double l2=0, double l1=0, double delta=0,
                 bint narrow=False, shift=None, double damping=0):
        cdef fg_problem *p = &self.problem
        self.arrays = X, y, weights, offsets, shift
        view_matrix(&p.X, X)
        if y is not None:
            p.y = optional(y, p.X.rows)
        if weights is not None:
            p.weights = optional(weights, p.X.rows)
        if offsets is not None:
            p.offsets = optional(offsets, p.X.rows * outputs)
        if shift is not None:
            require_rows(&p.X, True)
            p.X.shift = optional(shift, p.X.columns)
        p.loss = fg_loss(kind=LOSS_KINDS[loss], delta=delta, damping=damping)
        p.outputs, p.intercept, p.total_weight, p.narrow = outputs, intercept, total_weight, narrow
        p.l2, p.l1 = l2, l1

    cdef double run(self, fg_request *request) except? -1:
        cdef double value
        cdef fg_status status
        with nogil:
            status = fg_one_pass(&self.problem, request, &value)
        check(status)
        return value

    def risk(self, w):
        cdef fg_request request
        cdef cnp.ndarray at = doubles(w, fg_size(&self.problem))
        memset(&request, 0, sizeof(request))
        request.w, request.want_value = data_of(at), True
        cdef double value = self.run(&request) / self.problem.total_weight
        return value + fg_penalty(&self.problem, request.w) if self.problem.l1 or self.problem.l2 else value

    def risk_at_zero(self):
        cdef fg_problem blank = self.problem
        cdef fg_request request
        cdef fg_status status
        cdef double value
        cdef const double[::1] zeros = np.zeros(blank.outputs)
        memset(&blank.X, 0, sizeof(fg_matrix))
        blank.X.rows, blank.X.columns, blank.X.values, blank.intercept = self.problem.X.rows, 1, &zeros[0], False
        memset(&request, 0, sizeof(request))
        request.w, request.want_value = &zeros[0], True
        with nogil:
            status = fg_one_pass(&blank, &request, &value)
        check(status)
        return value / blank.total_weight

    def gradient(self, w):
        cdef fg_request request
        cdef fg_problem *p = &self.problem
        cdef int64_t size = fg_size(p), width = p.X.columns + p.intercept
        cdef cnp.ndarray at = doubles(w, size), result = np.empty(size)
        memset(&request, 0, sizeof(request))
        request.w, request.gradient = data_of(at), data_of(result)
        cdef double poison = self.run(&request)
        poison += 0 * penalise(request.gradient, request.w, p.outputs, width, p.X.columns, p.total_weight, p.l2)
        return result if poison == 0 else None

    def evaluate(self, const double[::1] w not None, double[::1] gradient=None, double[::1] curvature=None,
                 bint want_value=True):
        cdef fg_request request
        memset(&request, 0, sizeof(request))
        request.w = optional(w, fg_size(&self.problem))
        request.gradient = <double *>optional(gradient, fg_size(&self.problem))
        request.curvature = <double *>optional(curvature, self.problem.outputs * self.problem.X.rows)
        request.want_value = want_value
        return self.run(&request)

    def scores(self, const double[::1] w not None, double[:, ::1] out not None, bint probabilities=False):
        cdef fg_request request
        require_length(out.shape[0], self.problem.X.rows)
        require_length(out.shape[1], max(self.problem.outputs, 2 if probabilities else 1))
        memset(&request, 0, sizeof(request))
        request.w = optional(w, fg_size(&self.problem))
        request.scores, request.probabilities = &out[0, 0], probabilities
        return self.run(&request) == 0
