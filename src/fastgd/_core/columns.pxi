# Columns in ten dtypes and any stride. No one memoryview type covers those, so they are read through NumPy's C
# interface.

cdef extern from "fastgd.h" nogil:
    ctypedef enum fg_type:
        FG_INT8, FG_UINT8, FG_INT16, FG_UINT16, FG_INT32, FG_UINT32, FG_FLOAT32, FG_INT64, FG_UINT64, FG_FLOAT64

    ctypedef struct fg_column:
        const char *values
        int64_t stride
        fg_type type

    ctypedef struct fg_conversion:
        const fg_column *lines
        int64_t count, length, step
        void *out
        c_bool single, transposed

    fg_status fg_convert(const fg_conversion *table)


cdef bint view_column(fg_column *column, object given, int dimensions) noexcept:
    """Point `column` at the first axis of `given`, if that is a plain array that the core can read."""
    if not cnp.PyArray_CheckExact(given):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>given
    cdef int number = cnp.PyArray_TYPE(array), size = cnp.PyArray_ITEMSIZE(array)
    if cnp.PyArray_NDIM(array) != dimensions or not cnp.PyArray_ISBEHAVED_RO(array):
        return False
    if number == cnp.NPY_FLOAT32 or number == cnp.NPY_FLOAT64:
        column.type = FG_FLOAT32 if size == 4 else FG_FLOAT64
    elif cnp.PyTypeNum_ISSIGNED(number):
        column.type = FG_INT8 if size == 1 else FG_INT16 if size == 2 else FG_INT32 if size == 4 else FG_INT64
    elif cnp.PyTypeNum_ISUNSIGNED(number) or number == cnp.NPY_BOOL:
        column.type = FG_UINT8 if size == 1 else FG_UINT16 if size == 2 else FG_UINT32 if size == 4 else FG_UINT64
    else:
        return False
    column.values, column.stride = cnp.PyArray_BYTES(array), cnp.PyArray_STRIDE(array, 0)
    return True


def convert(lines, bint single, bint transposed):
    cdef fg_conversion table
    cdef fg_status status
    cdef bint listed = isinstance(lines, list)
    table.count, table.length, table.step = len(lines), len(lines[0]), 0 if listed else lines.strides[0]
    arrays = lines if listed else [lines[0]] * (1 if table.step else table.count)
    cdef unsigned char[::1] room = np.empty(len(arrays) * sizeof(fg_column), np.uint8)
    cdef fg_column *views = <fg_column *>&room[0]
    for j, array in enumerate(arrays):
        if not view_column(views + <int64_t>j, array, 1):
            raise TypeError("the lines must be plain columns")
        require_length(len(array), table.length)
    shape = (table.length, table.count) if transposed else (table.count, table.length)
    cdef cnp.ndarray result = np.empty(shape, np.float32 if single else np.float64)
    table.lines, table.out, table.single, table.transposed = views, cnp.PyArray_DATA(result), single, transposed
    with nogil:
        status = fg_convert(&table)
    check(status)
    return result
