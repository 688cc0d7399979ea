# One sample of labels and scores.

from libc.stdint cimport uint8_t

cdef extern from *:
    """
    static void *numpy_sort(int type)
    {
        PyArray_Descr *descriptor = PyArray_DescrFromType(type);
        void *sort = (void *)PyDataType_GetArrFuncs(descriptor)->sort[NPY_QUICKSORT];
        Py_DECREF(descriptor);
        return sort;
    }
    """
    void *numpy_sort(int type)

cdef extern from "fastgd.h" nogil:
    enum:
        FG_MERGE_NEGATIVES, FG_MERGE_POSITIVES

    ctypedef struct fg_sample:
        int64_t count, positive
        fg_column scores, labels
        c_bool any_labels, keep_rows, pairs_only
        const double *weights
        unsigned merges

    ctypedef struct fg_precise:
        double high, low

    ctypedef struct fg_pairs:
        fg_precise positives, negatives, wins, draws
        int64_t distinct

    ctypedef struct fg_arena:
        pass

    ctypedef struct fg_ranking:
        fg_pairs pairs
        fg_arena arena

    void fg_set_sorts(void *of_uint32, void *of_uint64)
    void fg_release(fg_arena *arena)
    fg_status fg_rank(fg_ranking *ranking, const fg_sample *sample)
    double fg_auc(const fg_pairs *pairs, double ties)
    fg_status fg_average_precision(const fg_ranking *ranking, double *result)
    fg_status fg_write_placements(const fg_ranking *ranking, double *out)

cnp.import_array()
if numpy_sort(cnp.NPY_UINT32) == NULL or numpy_sort(cnp.NPY_UINT64) == NULL:
    raise ImportError(f"NumPy {np.__version__} does not expose its sort, which fastgd needs")
fg_set_sorts(numpy_sort(cnp.NPY_UINT32), numpy_sort(cnp.NPY_UINT64))


cdef bint view_plain_sample(fg_sample *sample, object labels, object scores) noexcept:
    memset(sample, 0, sizeof(fg_sample))
    if not (view_column(&sample.labels, labels, 1) and view_column(&sample.scores, scores, 1)):
        return False
    sample.count = cnp.PyArray_DIM(<cnp.ndarray>labels, 0)
    return 0 < sample.count == cnp.PyArray_DIM(<cnp.ndarray>scores, 0)


cdef int view_sample(fg_sample *sample, labels, scores, weights) except -1:
    if not view_plain_sample(sample, labels, scores):
        raise TypeError("labels and scores must be plain, equally long columns")
    if weights is not None:
        sample.weights = optional(weights, sample.count)
    return 0


cdef fg_status auc_of(fg_sample *sample, double ties, double *result) noexcept:
    cdef fg_ranking ranking
    cdef fg_status status
    sample.pairs_only, sample.merges = True, FG_MERGE_NEGATIVES | FG_MERGE_POSITIVES
    with nogil:
        status = fg_rank(&ranking, sample)
        result[0] = fg_auc(&ranking.pairs, ties)
        fg_release(&ranking.arena)
    return status


def is_plain_sample(labels, scores):
    cdef fg_sample sample
    return view_plain_sample(&sample, labels, scores)


def plain_auc(labels, scores, weights=None):
    cdef fg_sample sample
    cdef fg_summary found
    cdef double result
    if not view_plain_sample(&sample, labels, scores):
        return None
    if weights is not None:
        if not (is_plain(weights, 1) and len(weights) == sample.count <= 1 << 14):
            return None
        weights = doubles(weights)
        found, sample.weights = summary_of(weights), data_of(weights)
        if not (found.low >= 0 and 1e-10 < found.high < 1e10 and found.sum == found.sum):
            return None
    cdef fg_status status = auc_of(&sample, 0.5, &result)
    if status == FG_BAD_INPUT:
        return None
    check(status)
    return result if result == result else None


def auc(labels, scores, weights, double ties, positive=None):
    cdef fg_sample sample
    cdef double result
    view_sample(&sample, labels, scores, weights)
    if positive is not None:
        sample.any_labels, sample.positive = True, positive
    check(auc_of(&sample, ties, &result))
    return result


def average_precision(labels, scores, weights):
    cdef fg_sample sample
    cdef fg_ranking ranking
    cdef fg_status status
    cdef double result
    view_sample(&sample, labels, scores, weights)
    sample.merges = FG_MERGE_NEGATIVES
    with nogil:
        status = fg_rank(&ranking, &sample)
        result = fg_auc(&ranking.pairs, 0.5)
        if status == FG_OK and result == result:
            status = fg_average_precision(&ranking, &result)
        fg_release(&ranking.arena)
    check(status)
    return result


def placements(labels, scores, weights):
    cdef fg_sample sample
    cdef fg_ranking ranking
    cdef fg_status status
    view_sample(&sample, labels, scores, weights)
    sample.keep_rows = True
    result = np.empty(sample.count)
    cdef double[::1] out = result
    with nogil:
        status = fg_rank(&ranking, &sample)
        if status == FG_OK:
            status = fg_write_placements(&ranking, &out[0])
        fg_release(&ranking.arena)
    check(status)
    return fg_auc(&ranking.pairs, 0.5), result
