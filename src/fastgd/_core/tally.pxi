# Tallies: the weight of each class at or above each distinct score.

cdef extern from "fastgd.h" nogil:
    ctypedef struct fg_tally:
        int64_t count
        uint64_t *keys
        double *positives
        double *negatives
        double *positives_low
        double *negatives_low

    fg_status fg_write_tally(const fg_ranking *ranking, const fg_tally *out)
    double fg_partial_auc(const fg_tally *tally, double max_fpr)
    void fg_keep_corners(fg_tally *tally)
    void fg_move_origin(fg_tally *tally)
    void fg_decode_keys(uint64_t *keys, int64_t count, fg_type type)
    void fg_encode_keys(const fg_column *scores, int64_t count, uint64_t *keys)
    void fg_merge_tallies(const fg_tally *a, const fg_tally *b, fg_tally *out)
    void fg_cross_tallies(const fg_tally *a, const fg_tally *b, fg_pairs *pairs)


cdef class Tally:
    cdef fg_tally tally
    cdef readonly object table

    def __cinit__(self, table):
        cdef double[:, ::1] rows = table
        if rows.shape[0] not in (3, 5) or rows.shape[1] < 2:
            raise ValueError("a tally has 3 or 5 rows and at least one entry")
        self.table = table
        self.tally.count, self.tally.keys = rows.shape[1] - 1, <uint64_t *>&rows[0, 1]
        self.tally.positives, self.tally.negatives = &rows[1, 1], &rows[2, 1]
        if rows.shape[0] == 5:
            self.tally.positives_low, self.tally.negatives_low = &rows[3, 1], &rows[4, 1]

    def __len__(self):
        return self.tally.count

    def __reduce__(self):
        return restore_tally, (self.table,)

    def partial_auc(self, double max_fpr):
        cdef double result
        with nogil:
            result = fg_partial_auc(&self.tally, max_fpr)
        return result

    def keep_corners(self):
        with nogil:
            fg_keep_corners(&self.tally)
        return self.table[:, :self.tally.count + 1]

    def from_origin(self):
        with nogil:
            fg_move_origin(&self.tally)
        return self

    def merged(self, Tally other not None):
        cdef bint low = self.tally.positives_low != NULL or other.tally.positives_low != NULL
        cdef Tally result = blank_tally(self.tally.count + other.tally.count, low)
        cdef int64_t room = result.tally.count
        with nogil:
            fg_merge_tallies(&self.tally, &other.tally, &result.tally)
        return result if result.tally.count == room else Tally(result.table[:, :result.tally.count + 1].copy())

    def cross(self, Tally other not None):
        cdef fg_pairs pairs
        memset(&pairs, 0, sizeof(pairs))
        with nogil:
            fg_cross_tallies(&self.tally, &other.tally, &pairs)
        return (pairs.wins.high, pairs.wins.low), (pairs.draws.high, pairs.draws.low)


def restore_tally(table):
    return Tally(np.require(table, np.float64, [*"CAW"]))


cdef Tally blank_tally(int64_t count, bint low):
    cdef Tally result = Tally(np.empty((5 if low else 3, count + 1)))
    result.tally.keys[-1], result.tally.positives[-1], result.tally.negatives[-1] = 0, 0, 0
    if low:
        result.tally.positives_low[-1], result.tally.negatives_low[-1] = 0, 0
    return result


def tally(labels, scores, weights, bint precise=False):
    cdef fg_sample sample
    cdef fg_ranking ranking
    cdef fg_status status
    cdef Tally result
    view_sample(&sample, labels, scores, weights)
    with nogil:
        status = fg_rank(&ranking, &sample)
    try:
        check(status)
        result = blank_tally(ranking.pairs.distinct, precise and weights is not None)
        with nogil:
            status = fg_write_tally(&ranking, &result.tally)
        check(status)
    finally:
        fg_release(&ranking.arena)
    return result, fg_auc(&ranking.pairs, 0.5)


def decode_keys(double[::1] keys not None, dtype):
    cdef fg_column column
    if not view_column(&column, np.empty(0, dtype), 1):
        raise TypeError(f"no keys stand for {dtype}")
    with nogil:
        fg_decode_keys(<uint64_t *>&keys[0], keys.shape[0], column.type)


def encode_keys(scores, double[::1] keys not None):
    cdef fg_column column
    if not view_column(&column, scores, 1) or scores.itemsize != 8:
        raise TypeError("scores must be a plain column of a 64-bit type")
    require_length(len(scores), keys.shape[0])
    fg_encode_keys(&column, keys.shape[0], <uint64_t *>&keys[0])
