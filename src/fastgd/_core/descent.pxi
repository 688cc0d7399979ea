# Runs of gradient descent and SGD.

cdef extern from "fastgd.h" nogil:
    ctypedef enum fg_sampling:
        FG_SHUFFLE, FG_REPLACE, FG_CYCLIC

    ctypedef struct fg_options:
        const double *steps
        double step, decay, curvature, momentum, tolerance
        c_bool anneal, automatic, nesterov, average
        int64_t updates, batch, trace_every
        fg_sampling sampling
        uint64_t seed
        double *risks
        double *path
        int (*callback)(void *context, int64_t updates, double *w) noexcept nogil
        void *context

    ctypedef struct fg_outcome:
        int64_t updates, records
        c_bool converged
        double first_risk, risk, step

    bint fg_gd_may_use_blas(const fg_problem *problem)
    fg_status fg_gd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
    fg_status fg_sgd(const fg_problem *problem, const fg_options *options, double *w, fg_outcome *outcome)
    fg_status fg_top_eigenvalue(const fg_problem *problem, const double *gram, int64_t enough, double *top)
    fg_status fg_top_batch(const fg_problem *problem, int64_t batch, double *top)

cdef extern from "string.h" nogil:
    void *memmove(void *to, const void *source, size_t count)

cdef dict SAMPLINGS = {"shuffle": FG_SHUFFLE, "replace": FG_REPLACE, "cyclic": FG_CYCLIC}


cdef class Descent:
    cdef fg_options options
    cdef Problem problem
    cdef double[::1] w
    cdef object callback, error
    cdef tuple arrays

    def __cinit__(self, Problem problem not None, double[::1] w not None, int64_t updates, double step, steps,
                  bint automatic, bint anneal, double decay, double momentum, bint nesterov,
                  int64_t trace_every, risks, path, callback):
        cdef fg_options *o = &self.options
        cdef int64_t size = fg_size(&problem.problem)
        require_length(w.shape[0], size)
        self.problem, self.w, self.callback, self.arrays = problem, w, callback, (steps, risks, path)
        o.updates, o.step, o.automatic, o.anneal, o.decay = updates, step, automatic, anneal, decay
        o.momentum, o.nesterov = momentum, nesterov
        if steps is not None:
            o.steps = optional(steps, updates)
        if trace_every > 0:
            o.trace_every = trace_every
            o.risks = <double *>optional(risks, 1 + updates // trace_every)
            o.path = <double *>optional(path, (1 + updates // trace_every) * size)
        if callback is not None:
            o.callback, o.context = call_back, <void *>self

    def gd(self, double tolerance, double curvature):
        cdef fg_outcome outcome
        cdef fg_status status
        self.options.tolerance, self.options.curvature = tolerance, curvature
        if fg_gd_may_use_blas(&self.problem.problem):
            load_blas()
        with nogil:
            status = fg_gd(&self.problem.problem, &self.options, &self.w[0], &outcome)
        return self.finish(status, &outcome)

    def sgd(self, int64_t batch, sampling, uint64_t seed, bint average):
        cdef fg_outcome outcome
        cdef fg_status status
        require_rows(&self.problem.problem.X)
        self.options.batch, self.options.sampling = max(batch, 1), SAMPLINGS[sampling]
        self.options.seed, self.options.average = seed, average
        with nogil:
            status = fg_sgd(&self.problem.problem, &self.options, &self.w[0], &outcome)
        return self.finish(status, &outcome)

    cdef tuple finish(self, fg_status status, fg_outcome *outcome):
        if self.error is not None:
            error, self.error = self.error, None
            raise error
        check(status)
        return outcome.updates, outcome.converged, outcome.risk, outcome.step, outcome.records, outcome.first_risk


cdef int call_back(void *context, int64_t updates, double *w) noexcept with gil:
    cdef Descent run = <Descent>context
    cdef size_t size = run.w.shape[0] * sizeof(double)
    try:
        memmove(&run.w[0], w, size)
        stop = bool(run.callback(updates))
        memmove(w, &run.w[0], size)
        return stop
    except BaseException as error:
        run.error = error
        return -1


def top_eigenvalue(Problem problem not None, int64_t enough):
    cdef double top
    cdef fg_status status
    with nogil:
        status = fg_top_eigenvalue(&problem.problem, NULL, enough, &top)
    check(status)
    return top


def top_batch(Problem problem not None, int64_t batch):
    cdef double top
    cdef fg_status status
    require_rows(&problem.problem.X)
    with nogil:
        status = fg_top_batch(&problem.problem, max(batch, 1), &top)
    check(status)
    return top
