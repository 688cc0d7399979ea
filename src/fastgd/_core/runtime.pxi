# Threads, instruction sets, Ctrl-C and the status of a call.

from cpython.exc cimport PyErr_Occurred
from libc.stdint cimport int64_t, uintptr_t

import threading

cdef extern from "Python.h":
    int run_signal_handlers "PyErr_CheckSignals"()

cdef extern from "fastgd.h" nogil:
    ctypedef enum fg_status:
        FG_OK, FG_NO_MEMORY, FG_INTERRUPTED, FG_BAD_INPUT

    int fastgd_get_num_threads()
    void fastgd_set_num_threads(int threads)
    void fg_set_interrupt_poll(int (*poll)() noexcept nogil, uintptr_t main_thread)
    int fg_isa_count()
    const char *fg_isa_name(int isa)
    int fg_get_isa()
    void fg_set_isa(int isa)


class BadInput(ValueError):
    """The core met a value that it cannot use. The caller finds out which, and raises a clearer error."""


cdef int poll_signals() noexcept nogil:
    # A handler's exception stays pending on this thread until `check` meets FG_INTERRUPTED.
    with gil:
        return PyErr_Occurred() != NULL or run_signal_handlers() != 0


cdef int check(fg_status status) except -1:
    if PyErr_Occurred() != NULL:
        return -1
    if status == FG_NO_MEMORY:
        raise MemoryError("fastgd could not allocate its working memory")
    if status != FG_OK:
        raise BadInput("an input holds a value that cannot be used, or changed during the call")
    return 0


cdef int require_length(int64_t length, int64_t expected) except -1:
    if length != expected:
        raise ValueError(f"expected an array of length {expected}, not {length}")
    return 0


def get_num_threads():
    return fastgd_get_num_threads()


def set_num_threads(int threads):
    fastgd_set_num_threads(threads)


def instruction_sets():
    return [fg_isa_name(isa).decode() for isa in range(fg_isa_count())]


def get_isa():
    return fg_isa_name(fg_get_isa()).decode()


def set_isa(str name):
    fg_set_isa(instruction_sets().index(name))


fg_set_interrupt_poll(poll_signals, threading.main_thread().ident)
