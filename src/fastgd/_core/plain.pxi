# The way in for tiny calls, whose time would otherwise go to checks in Python. It only recognises arguments that
# need no conversion and raise no error, and leaves all others to those checks.

cdef bint is_plain(object array, int dimensions) noexcept:
    return (
        cnp.PyArray_CheckExact(array) and cnp.PyArray_NDIM(<cnp.ndarray>array) == dimensions
        and cnp.PyArray_TYPE(<cnp.ndarray>array) in (cnp.NPY_FLOAT64, cnp.NPY_FLOAT32)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    )


cdef bint apart(cnp.ndarray a, cnp.ndarray b) noexcept:
    return (
        cnp.PyArray_BYTES(a) + cnp.PyArray_NBYTES(a) <= cnp.PyArray_BYTES(b)
        or cnp.PyArray_BYTES(b) + cnp.PyArray_NBYTES(b) <= cnp.PyArray_BYTES(a)
    )


cdef fg_summary summary_of(cnp.ndarray values) noexcept:
    return fg_vectors().summarise(data_of(values), cnp.PyArray_DIM(values, 0))


def plain_problem(X, y, w, loss, l2, l1, intercept, delta, bint in_place):
    if not (is_plain(X, 2) and is_plain(y, 1) and is_plain(w, 1) and type(l2) is type(l1) is type(delta) is float):
        return None
    cdef cnp.ndarray table = <cnp.ndarray>X
    cdef int64_t rows = cnp.PyArray_DIM(table, 0), columns = cnp.PyArray_DIM(table, 1)
    if not (type(loss) is str and loss in ("squared", "logistic") and type(intercept) is bool):
        return None
    if not (0 <= <double>l2 < 1e300 and 0 <= <double>l1 < 1e300 and 0 < <double>delta < 1e300):
        return None
    if not (0 < rows == len(y) <= 1 << 14 and 0 < columns == len(w) - <bint>intercept <= 1 << 14):
        return None
    if in_place and not (cnp.PyArray_ISWRITEABLE(<cnp.ndarray>w) and apart(w, table) and apart(w, y)):
        return None
    cdef cnp.ndarray targets = cnp.PyArray_FROM_OT(y, cnp.NPY_FLOAT64)
    cdef cnp.ndarray flat = cnp.PyArray_FROM_OTF(w, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_ENSURECOPY)
    cdef fg_summary found = summary_of(targets)
    if 0 * found.sum * summary_of(flat).sum != 0:
        return None
    if loss == "logistic" and (found.fractions or found.low < 0 or found.high > 1):
        return None
    cdef Problem result = Problem.__new__(Problem)
    cdef fg_problem *p = &result.problem
    result.arrays = X, targets
    p.X.layout, p.X.rows, p.X.columns, p.X.stride = FG_BY_ROWS, rows, columns, columns
    p.X.values, p.X.single = cnp.PyArray_DATA(table), cnp.PyArray_ITEMSIZE(table) == 4
    p.y, p.total_weight, p.outputs, p.intercept = data_of(targets), rows, 1, intercept
    p.loss.kind, p.l2, p.l1 = LOSS_KINDS[loss], l2, l1
    p.narrow = p.X.single and cnp.PyArray_ITEMSIZE(<cnp.ndarray>w) == 4
    return result, targets, flat


def plain_steps(X, y, w, loss, l2, l1, intercept, delta, step, updates):
    if not (type(step) is float and 0 < <double>step < 1e300 and type(updates) is int and 0 <= updates <= 16):
        return None
    if not (is_plain(X, 2) and cnp.PyArray_SIZE(<cnp.ndarray>X) <= 1 << 12):
        return None
    plain = plain_problem(X, y, w, loss, l2, l1, intercept, delta, True)
    if plain is None or cnp.PyArray_ITEMSIZE(<cnp.ndarray>w) != 8:
        return None
    cdef Problem problem = plain[0]
    cdef cnp.ndarray flat = plain[2]
    cdef fg_options options
    cdef fg_outcome outcome
    memset(&options, 0, sizeof(options))
    options.step, options.updates = step, updates
    if fg_gd_may_use_blas(&problem.problem):
        load_blas()
    cdef fg_status status = fg_gd(&problem.problem, &options, data_of(flat), &outcome)
    check(FG_OK if status == FG_BAD_INPUT else status)
    if status or not outcome.risk <= outcome.first_risk:
        return None
    memmove(data_of(w), data_of(flat), cnp.PyArray_NBYTES(flat))
    return outcome.updates, outcome.converged, outcome.risk, outcome.step
