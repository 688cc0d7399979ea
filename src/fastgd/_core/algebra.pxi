# BLAS, and the dense algebra whose results must not depend on the number of BLAS threads.

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

cdef extern from "fastgd.h" nogil:
    void fg_set_blas(void *dgemm, void *dgemv, c_bool wide)
    fg_status fg_cholesky(double *A, int64_t size, int64_t stride, double tolerance, const double *priority,
                          int64_t *order, int64_t *rank)
    fg_status fg_solve_triangular(const double *U, int64_t size, int64_t stride, c_bool transposed, double *B,
                                  int64_t count)
    fg_status fg_solve_factored(const double *U, int64_t size, int64_t stride, double *vectors, int64_t count)
    fg_status fg_reflect(double *A, int64_t rows, int64_t columns, int64_t *order, double *diagonal)

    ctypedef struct fg_lasso:
        const double *H
        const double *l1
        int64_t size
        double *x
        double *slopes
        double negligible, rough_sweep, rough_round, ceiling
        c_bool finished

    fg_status fg_minimise_lasso(fg_lasso *problem)

    ctypedef struct fg_relaxation:
        fg_pattern pattern
        const double *values
        const double *means
        const double *sizes
        const double *l2
        double total, l1
        double *x
        double *slopes
        double *image
        double *last_x
        double *last_image
        double gain

    double fg_relax(fg_relaxation *problem)

cdef bint blas_loaded = False


cdef int load_blas() except -1:
    """Hand SciPy's BLAS to the core. A capsule's name is its C signature, which gives the integers' width."""
    global blas_loaded
    if not blas_loaded:
        from scipy.linalg.cython_blas import __pyx_capi__ as routines
        gemm, gemv = routines["dgemm"], routines["dgemv"]
        integer = (<bytes>PyCapsule_GetName(gemv)).split(b",")[1].strip()
        if integer not in (b"int *", b"int64_t *"):
            raise ImportError(f"SciPy's BLAS takes an unknown integer type: {integer.decode()}")
        fg_set_blas(
            PyCapsule_GetPointer(gemm, PyCapsule_GetName(gemm)),
            PyCapsule_GetPointer(gemv, PyCapsule_GetName(gemv)),
            integer != b"int *",
        )
        blas_loaded = True
    return 0


def cholesky(double[:, ::1] A not None, double tolerance, const double[::1] priority=None):
    cdef int64_t size = A.shape[0], rank
    cdef const double *priorities = optional(priority, size)
    cdef fg_status status
    require_length(A.shape[1], size)
    load_blas()
    order = np.empty(size, np.int64)
    cdef int64_t[::1] places = order
    with nogil:
        status = fg_cholesky(&A[0, 0], size, size, tolerance, priorities, &places[0], &rank)
    check(status)
    return order, rank


def solve_triangular(const double[:, ::1] U not None, double[:, ::1] B not None, bint transposed):
    cdef fg_status status
    require_length(min(U.shape[0], U.shape[1], B.shape[0]), B.shape[0])
    load_blas()
    with nogil:
        status = fg_solve_triangular(&U[0, 0], B.shape[0], U.shape[1], transposed, &B[0, 0], B.shape[1])
    check(status)


def solve_factored(const double[:, ::1] U not None, const int64_t[::1] kept not None, g, int64_t count=1):
    cdef int64_t i, v, rank = kept.shape[0]
    cdef cnp.ndarray given = doubles(g), result = np.zeros(g.shape), room = np.empty(count * rank)
    cdef int64_t size = cnp.PyArray_SIZE(given) // max(count, 1)
    cdef double *part = data_of(room)
    cdef fg_status status
    require_length(min(U.shape[0], U.shape[1], rank), rank)
    for i in range(rank):
        if not 0 <= kept[i] < size:
            raise IndexError(f"there is no variable {kept[i]}")
        for v in range(count):
            part[v * rank + i] = data_of(given)[v * size + kept[i]]
    with nogil:
        status = fg_solve_factored(&U[0, 0], rank, U.shape[1], part, count)
    check(status)
    for v in range(count):
        for i in range(rank):
            data_of(result)[v * size + kept[i]] = part[v * rank + i]
    return result


def reflect(double[:, ::1] A not None):
    cdef fg_status status
    require_length(min(A.shape[0], A.shape[1]), A.shape[0])
    order, diagonal = np.empty(A.shape[0], np.int64), np.empty(A.shape[0])
    cdef int64_t[::1] places = order
    cdef double[::1] lengths = diagonal
    with nogil:
        status = fg_reflect(&A[0, 0], A.shape[0], A.shape[1], &places[0], &lengths[0])
    check(status)
    return order, diagonal


def minimise_lasso(const double[:, ::1] H not None, const double[::1] l1 not None, double[::1] x not None,
                   double[::1] slopes not None, double negligible, double rough_sweep, double rough_round,
                   double ceiling):
    cdef fg_status status
    cdef fg_lasso problem = fg_lasso(
        H=&H[0, 0], l1=&l1[0], size=x.shape[0], x=&x[0], slopes=&slopes[0], negligible=negligible,
        rough_sweep=rough_sweep, rough_round=rough_round, ceiling=ceiling, finished=False,
    )
    for length in (H.shape[0], H.shape[1], l1.shape[0], slopes.shape[0]):
        require_length(length, problem.size)
    load_blas()
    with nogil:
        status = fg_minimise_lasso(&problem)
    check(status)
    return problem.finished


cdef class Relaxation:
    cdef fg_relaxation problem
    cdef tuple arrays

    def __init__(self, A, means not None, sizes not None, double total, l2 not None, double l1,
                 double[::1] x not None, double[::1] slopes not None, double[::1] image not None):
        cdef fg_relaxation *p = &self.problem
        last_x, last_image = np.array(x), np.array(image)
        self.arrays = A, means, sizes, l2, x, slopes, image, last_x, last_image
        view_pattern(&p.pattern, A.indices, A.indptr, A.shape[0])
        p.values = optional(A.data, p.pattern.stored)
        p.means, p.sizes = optional(means, p.pattern.lines), optional(sizes, p.pattern.lines)
        p.x, p.slopes = <double *>optional(x, p.pattern.lines), <double *>optional(slopes, p.pattern.lines)
        p.image, p.l2 = <double *>optional(image, p.pattern.width), optional(l2, p.pattern.lines)
        p.total, p.l1, p.last_x, p.last_image = total, l1, data_of(last_x), data_of(last_image)

    def sweep(self):
        cdef double left
        with nogil:
            left = fg_relax(&self.problem)
        return left, self.problem.gain
