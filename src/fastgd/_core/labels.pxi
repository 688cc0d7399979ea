# Numbering the distinct values of a column in the order in which they first appear.

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcmp

cdef extern from "Python.h":
    PyTypeObject PyUnicode_Type
    int PyUnicode_Equal(PyObject *a, PyObject *b)

cdef extern from "fastgd.h" nogil:
    fg_status fg_factorize(const char *records, int64_t count, int64_t size, int64_t *codes, int64_t *firsts,
                           int64_t *distinct)


def factorize(cnp.ndarray records not None):
    if cnp.PyArray_NDIM(records) != 1 or not cnp.PyArray_IS_C_CONTIGUOUS(records):
        raise TypeError("records must be a contiguous column")
    cdef int64_t count = cnp.PyArray_DIM(records, 0), size = cnp.PyArray_ITEMSIZE(records), distinct
    cdef const char *data = cnp.PyArray_BYTES(records)
    cdef fg_status status
    codes, firsts = np.empty(count, np.int64), np.empty(count, np.int64)
    cdef int64_t[::1] code_view = codes, first_view = firsts
    with nogil:
        status = fg_factorize(data, count, size, &code_view[0], &first_view[0], &distinct)
    check(status)
    return codes, firsts[:distinct]


def factorize_objects(items not None):
    cdef list values = items.tolist(), firsts = []
    cdef dict numbers, by_value = {}, by_identity = {}
    cdef int64_t row = 0
    codes = np.empty(len(values), np.int64)
    cdef int64_t[::1] out = codes
    for key in values:
        numbers = by_value
        if type(key) is not str and type(key) is not int:
            numbers = by_identity
            key = id(key)
        number = numbers.get(key)
        if number is None:
            number = numbers[key] = len(firsts)
            firsts.append(row)
        out[row] = number
        row += 1
        if row % 65536 == 0:
            PyErr_CheckSignals()
    return codes, np.array(firsts, np.int64)


cdef inline bint same_label(const char *a, const char *b, Py_ssize_t size, PyTypeObject *kind) except -1:
    """Of two items of an array: by their bytes, or if they are objects by their values of the type `kind`."""
    if not kind:
        return not memcmp(a, b, size)
    cdef PyObject *left = (<PyObject **>a)[0]
    cdef PyObject *right = (<PyObject **>b)[0]
    if left == right:
        return True
    if kind == &PyLong_Type:
        return <object>left == <object>right
    return PyUnicode_Equal(left, right)


def split_labels(cnp.ndarray labels not None):
    cdef cnp.npy_intp row, other = 0, count = cnp.PyArray_SIZE(labels), size = cnp.PyArray_ITEMSIZE(labels)
    cdef PyTypeObject *kind = NULL
    if cnp.PyArray_NDIM(labels) != 1 or not count or not cnp.PyArray_ISALIGNED(labels):
        return None
    if cnp.PyArray_TYPE(labels) == cnp.NPY_OBJECT and type(labels[0]) in (str, int):
        kind = &PyLong_Type if type(labels[0]) is int else &PyUnicode_Type
    elif labels.dtype.kind not in "iuUS":
        return None
    cdef cnp.ndarray second = cnp.PyArray_ZEROS(1, &count, cnp.NPY_BOOL, False)
    cdef const char *first = cnp.PyArray_BYTES(labels)
    cdef const char *item
    cdef cnp.npy_intp stride = cnp.PyArray_STRIDE(labels, 0)
    for row in range(count):
        item = first + row * stride
        if kind and not ((<PyObject **>item)[0] and (<PyObject **>item)[0].ob_type == kind):
            return None
        if not same_label(item, first, size, kind):
            other = other or row
            if not same_label(item, first + other * stride, size, kind):
                return None
            cnp.PyArray_BYTES(second)[row] = 1
    return [0, other] if other else [0], second
