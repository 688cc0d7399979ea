# Sums and updates of float64 arrays of any shape. A solver calls these so often, on so few values, that taking a
# memoryview would cost more than the work.

cimport numpy as cnp

cdef extern from "fastgd.h" nogil:
    ctypedef struct fg_summary:
        double low, high, sum
        int64_t zeros, fractions

    ctypedef struct fg_vector_kernels:
        double (*dot)(const double *a, const double *b, int64_t count) noexcept nogil
        double (*sum_abs)(const double *x, int64_t count) noexcept nogil
        void (*mix)(double *y, double b, double a, const double *x, int64_t count) noexcept nogil
        double (*centre_and_scale)(double *out, const double *r, double a, const double *means,
                                   const double *factors, int64_t count) noexcept nogil
        fg_summary (*summarise)(const double *x, int64_t count) noexcept nogil
        double (*variance)(const double *weights, const double *p, int64_t count) noexcept nogil
        int64_t (*count_below)(const double *x, double share, const double *bounds, const double *weights,
                               int64_t count) noexcept nogil

    const fg_vector_kernels *fg_vectors()


cdef const double *optional(const double[::1] array, int64_t length) except? NULL:
    """The address of an array that may be None. The caller keeps it alive."""
    if array is None:
        return NULL
    require_length(array.shape[0], length)
    return &array[0]


cdef cnp.ndarray doubles(array, int64_t size=-1):
    """A contiguous float64 form of `array`, which is a copy only if it must be."""
    cdef cnp.ndarray result = cnp.PyArray_FROM_OTF(array, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
    if size >= 0:
        require_length(cnp.PyArray_SIZE(result), size)
    return result


cdef inline double *data_of(cnp.ndarray array) noexcept:
    return <double *>cnp.PyArray_DATA(array)


cdef double *to_write(cnp.ndarray array) except NULL:
    if cnp.PyArray_TYPE(array) != cnp.NPY_FLOAT64 or not cnp.PyArray_ISCARRAY(array):
        raise ValueError("expected a writable, contiguous float64 array")
    return data_of(array)


def summarise(values):
    cdef cnp.ndarray array = doubles(values)
    cdef const double *x = data_of(array)
    cdef int64_t count = cnp.PyArray_SIZE(array)
    cdef fg_summary summary
    if not count:
        raise ValueError("there are no values to summarise")
    with nogil:
        summary = fg_vectors().summarise(x, count)
    return summary.low, summary.high, summary.sum, summary.zeros, summary.fractions


def inner(a, b):
    cdef cnp.ndarray left = doubles(a), right = doubles(b, cnp.PyArray_SIZE(left))
    return fg_vectors().dot(data_of(left), data_of(right), cnp.PyArray_SIZE(left))


def summed_variance(const double[:, ::1] p not None, weights):
    cdef const double *w = optional(weights, p.shape[1])
    cdef double total = 0
    cdef int64_t c
    with nogil:
        for c in range(p.shape[0]):
            total += fg_vectors().variance(w, &p[c, 0], p.shape[1])
    return total


def count_below(const double[:, ::1] x not None, double share, const double[:, ::1] bounds not None, weights):
    cdef const double *w = optional(weights, x.shape[1])
    cdef int64_t c, total = 0
    require_length(bounds.shape[0], x.shape[0])
    require_length(bounds.shape[1], x.shape[1])
    with nogil:
        for c in range(x.shape[0]):
            total += fg_vectors().count_below(&x[c, 0], share, &bounds[c, 0], w, x.shape[1])
    return total


def mix(cnp.ndarray y not None, double b, double a, x):
    cdef cnp.ndarray other = doubles(x, cnp.PyArray_SIZE(y))
    fg_vectors().mix(to_write(y), b, a, data_of(other), cnp.PyArray_SIZE(y))


cdef double penalise(double *sums, const double *w, int64_t outputs, int64_t width, int64_t columns, double weight,
                     double l2) noexcept nogil:
    """Turn the loss's sums into the risk's gradient, and return its L1 norm."""
    cdef int64_t c, first, count
    cdef double *some
    cdef double size = 0
    for c in range(outputs):
        for first in range(0, columns, 2048):  # so that the norm finds them in cache
            some, count = sums + c * width + first, min(2048, columns - first)
            fg_vectors().mix(some, 1 / weight, l2, w + c * width + first if l2 else some, count)
            size += fg_vectors().sum_abs(some, count)
        if width > columns:
            sums[c * width + columns] /= weight
            size += abs(sums[c * width + columns])
    return size


def penalise_sums(cnp.ndarray sums not None, w, int64_t columns, double weight, double l2):
    cdef cnp.ndarray at = doubles(w, cnp.PyArray_SIZE(sums))
    cdef int64_t outputs = len(sums), width = cnp.PyArray_SIZE(sums) // max(outputs, 1)
    require_length(columns + (width > columns), width)
    return penalise(to_write(sums), data_of(at), outputs, width, columns, weight, l2)


def precondition(r, means, inverse, double total):
    cdef cnp.ndarray given = doubles(r), centre = doubles(means), factors = doubles(inverse, cnp.PyArray_SIZE(centre))
    cdef cnp.ndarray result = np.empty_like(given)
    cdef int64_t c, columns = cnp.PyArray_SIZE(centre), width = cnp.PyArray_SIZE(given) // max(len(given), 1)
    cdef double last, shift
    require_length(columns + (width > columns), width)
    for c in range(len(given)):
        last = data_of(given)[c * width + columns] if width > columns else 0
        shift = fg_vectors().centre_and_scale(
            data_of(result) + c * width, data_of(given) + c * width, last, data_of(centre), data_of(factors), columns
        )
        if width > columns:
            data_of(result)[c * width + columns] = last / total - shift
    return result
