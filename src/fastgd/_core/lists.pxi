# Lists and tuples of Python's own numbers, read several times as fast as NumPy's general conversion does.
# No Python code runs meanwhile, so they cannot change and their items need no references.

from cpython.object cimport PyObject, PyTypeObject

cdef extern from "Python.h":
    PyTypeObject PyBool_Type, PyFloat_Type, PyList_Type, PyLong_Type, PyTuple_Type
    double PyFloat_AsDouble(PyObject *item)
    long long PyLong_AsLongLongAndOverflow(PyObject *item, int *overflow)
    PyObject *PyList_GetItem(PyObject *items, Py_ssize_t at)
    PyObject *PyTuple_GetItem(PyObject *items, Py_ssize_t at)
    PyObject *Py_True

cdef enum:
    UNREADABLE = -1


cdef inline Py_ssize_t length_of(PyObject *items) noexcept:
    return len(<object>items) if items.ob_type == &PyList_Type or items.ob_type == &PyTuple_Type else UNREADABLE


cdef inline PyObject *item_of(PyObject *items, Py_ssize_t at) noexcept:
    return PyList_GetItem(items, at) if items.ob_type == &PyList_Type else PyTuple_GetItem(items, at)


cdef int read_row(PyObject *items, Py_ssize_t count, int dtype, char *out) noexcept:
    """Return `dtype` if that holds every item exactly, or else the next one to try."""
    cdef PyObject *item
    cdef PyObject *yes = Py_True
    cdef Py_ssize_t i
    cdef int64_t whole
    cdef int overflow = 0
    if length_of(items) != count:
        return UNREADABLE
    for i in range(count):
        item = item_of(items, i)
        if item.ob_type == &PyFloat_Type:
            if dtype != cnp.NPY_FLOAT64:
                return cnp.NPY_FLOAT64
            (<double *>out)[i] = PyFloat_AsDouble(item)
            continue
        if item.ob_type == &PyBool_Type:
            whole = item == yes
        elif item.ob_type != &PyLong_Type:
            return UNREADABLE
        elif dtype == cnp.NPY_BOOL:
            return cnp.NPY_INT64
        else:
            whole = PyLong_AsLongLongAndOverflow(item, &overflow)
        if overflow or (dtype == cnp.NPY_FLOAT64 and not -(1LL << 53) <= whole <= 1LL << 53):
            return UNREADABLE
        if dtype == cnp.NPY_BOOL:
            out[i] = <char>whole
        elif dtype == cnp.NPY_INT64:
            (<int64_t *>out)[i] = whole
        else:
            (<double *>out)[i] = <double>whole
    return dtype


def read_numbers(given):
    cdef PyObject *items = <PyObject *>given
    cdef cnp.npy_intp[2] shape = [length_of(items), 0]
    if shape[0] < 1:
        return None
    shape[1] = length_of(item_of(items, 0))
    if shape[1] == 0:
        return None
    cdef bint flat = shape[1] == UNREADABLE
    cdef int dtype, needed = cnp.NPY_BOOL
    cdef Py_ssize_t row
    cdef cnp.ndarray result
    for row in range(0 if flat else shape[0]):  # before a long first row decides the allocation
        if length_of(item_of(items, row)) != shape[1]:
            return None
    while needed != UNREADABLE:
        dtype = needed
        result = cnp.PyArray_EMPTY(2 - flat, shape, dtype, False)
        if flat:
            needed = read_row(items, shape[0], dtype, cnp.PyArray_BYTES(result))
        elif length_of(items) != shape[0]:  # allocating may have let another thread run
            return None
        for row in range(0 if flat else shape[0]):
            needed = read_row(item_of(items, row), shape[1], dtype, <char *>cnp.PyArray_GETPTR1(result, row))
            if needed != dtype:
                break
        if needed == dtype:
            return result
    return None
