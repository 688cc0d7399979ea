# An online learner's state, which lives in two NumPy arrays so that it saves and pickles.

cdef extern from "fastgd.h" nogil:
    enum:
        FG_TOTALS, FG_INTERCEPT_FIELDS, FG_COLUMN_FIELDS

    const double FG_ONLINE_LARGEST

    ctypedef struct fg_learner_state:
        c_bool centred
        double *columns
        double *totals
        int64_t stride

    int64_t fg_learner_fields(int64_t outputs)
    int64_t fg_record_size(int64_t outputs)
    fg_status fg_learn(const fg_problem *batch, const fg_learner_state *state, double *margins)
    fg_status fg_learned_model(const fg_problem *shape, const fg_learner_state *state, const int64_t *columns,
                               double *w)

ONLINE_LARGEST = FG_ONLINE_LARGEST


cdef saved_order(int64_t outputs):
    """Where each field of a saved column lies in memory."""
    own, of_outputs = np.split(np.arange(fg_learner_fields(outputs)), [FG_COLUMN_FIELDS])
    return np.append(own, of_outputs.reshape(-1, outputs).T)


cdef class Learner:
    cdef fg_learner_state state
    cdef fg_problem shape
    cdef object fields
    cdef readonly object totals

    def __cinit__(self, int64_t count, loss, int64_t outputs, bint intercept, double l2, double l1,
                  double delta, bint centred, columns=None, totals=None):
        cdef int64_t stride = (count + 7) // 8 * 8, fields = fg_learner_fields(outputs)
        cdef int64_t padding = 0 if centred else fg_record_size(outputs) - fields, size = (fields + padding) * stride
        cdef int64_t total_count = FG_TOTALS + FG_INTERCEPT_FIELDS * outputs
        room = np.zeros(size + 8)  # vectors that straddle cache lines take twice as long to store
        cdef int64_t skipped = -<uintptr_t>optional(room, size + 8) % 64 // 8
        flat = room[skipped:skipped + size]
        self.fields = flat.reshape(-1, stride) if centred else flat.reshape(stride, -1)[:, padding:]
        if columns is not None:
            require_length(len(columns), fields * stride)
            saved = np.asarray(columns, np.float64).reshape(self.fields.shape)
            saved.take(saved_order(outputs).argsort(), int(not centred), self.fields, "clip")
        self.totals = np.zeros(total_count) if totals is None else np.require(totals, np.float64, [*"CAWO"])
        self.state = fg_learner_state(
            centred=centred, stride=stride, columns=<double *>optional(flat, size) + padding,
            totals=<double *>optional(self.totals, total_count),
        )
        self.shape.X.columns, self.shape.outputs, self.shape.intercept = count, outputs, intercept
        self.shape.l2, self.shape.l1 = l2, l1
        damping = {"logistic": 0.25, "softmax": 0, "squared_hinge": 0}.get(loss, 1)
        self.shape.loss = fg_loss(kind=LOSS_KINDS[loss], delta=delta, damping=damping)

    def columns(self):
        return self.fields.take(saved_order(self.shape.outputs), int(not self.state.centred)).ravel()

    def learn(self, X, y not None, weights, offsets):
        cdef fg_problem batch = self.shape
        cdef fg_status status
        view_matrix(&batch.X, X)
        require_length(batch.X.columns, self.shape.X.columns)
        require_rows(&batch.X)
        batch.y = optional(y, batch.X.rows)
        if weights is not None:
            batch.weights = optional(weights, batch.X.rows)
        if offsets is not None:
            batch.offsets = optional(offsets, batch.X.rows * batch.outputs)
        result = np.empty(batch.X.rows * batch.outputs)
        cdef double[::1] margins = result
        with nogil:
            status = fg_learn(&batch, &self.state, &margins[0])
        check(status)
        return result

    def model(self, columns=None):
        cdef fg_problem shape = self.shape
        cdef fg_status status
        cdef const int64_t[::1] own
        cdef const int64_t *listed = NULL
        if columns is not None:
            own = columns = np.array(columns, np.int64)  # a copy, which no other thread can change
            if self.state.centred or not 0 <= columns.min() <= columns.max() < shape.X.columns:
                raise ValueError("the learner has no model of these columns alone")
            listed, shape.X.columns = &own[0], len(columns)
        result = np.empty((shape.outputs, shape.X.columns + 1))
        cdef double[:, ::1] w = result
        with nogil:
            status = fg_learned_model(&shape, &self.state, listed, &w[0, 0])
        check(status)
        return result
