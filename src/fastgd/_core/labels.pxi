# Numbering the distinct values of a column in the order in which they first appear.

from cpython.exc cimport PyErr_CheckSignals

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


def positive_rows(labels not None, positive):
    if labels.ndim != 1 or not (type(positive) is str or type(positive) is int):
        return None
    cdef list values = labels.tolist()
    cdef cnp.npy_intp row, count = len(values), found = 0
    cdef cnp.ndarray result = cnp.PyArray_ZEROS(1, &count, cnp.NPY_BOOL, False)
    negative = None
    for row in range(count):
        item = values[row]
        if type(item) is not type(positive):
            return None
        if item == positive:
            cnp.PyArray_BYTES(result)[row] = 1
            found += 1
        elif negative is None:
            negative = item
        elif item != negative:
            return None
    return result if 0 < found < count else None
