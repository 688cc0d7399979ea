# The structure of CSR and CSC matrices.

from libc.stdint cimport int32_t

import numpy as np

cdef extern from "fastgd.h" nogil:
    ctypedef bint c_bool "bool"

    ctypedef struct fg_pattern:
        const void *indices
        const void *indptr
        c_bool wide
        int64_t lines, width, stored

    ctypedef struct fg_transposition:
        const char *values
        int64_t size
        void *indices
        void *indptr
        char *moved
        const void *others

    ctypedef struct fg_selection:
        const char *values
        c_bool single
        const int64_t *places
        void *indices
        void *indptr
        char *taken
        int64_t room

    fg_status fg_select(const fg_pattern *pattern, const fg_selection *arrays)
    fg_status fg_transpose(const fg_pattern *pattern, c_bool rising, const fg_transposition *arrays)
    fg_status fg_inspect_pattern(const fg_pattern *pattern, int64_t *bad_line, c_bool *rising, c_bool *duplicates)


cdef int view_pattern(fg_pattern *pattern, indices, indptr, int64_t width) except -1:
    """Point `pattern` at the arrays, which the caller keeps alive."""
    cdef const int32_t[::1] indices32, indptr32
    cdef const int64_t[::1] indices64, indptr64
    pattern.wide = indices.itemsize == 8
    if pattern.wide:
        indices64, indptr64 = indices, indptr
        pattern.indices, pattern.indptr = &indices64[0], &indptr64[0]
    else:
        indices32, indptr32 = indices, indptr
        pattern.indices, pattern.indptr = &indices32[0], &indptr32[0]
    pattern.lines, pattern.width, pattern.stored = len(indptr) - 1, width, len(indices)
    return 0


def inspect_sparse(indices, indptr, int64_t width):
    cdef fg_pattern pattern
    cdef int64_t bad_line
    cdef c_bool rising, duplicates
    cdef fg_status status
    view_pattern(&pattern, indices, indptr, width)
    with nogil:
        status = fg_inspect_pattern(&pattern, &bad_line, &rising, &duplicates)
    check(status)
    return bad_line, rising, duplicates


def transpose_sparse(data, indices, indptr, int64_t width, bint rising, bint coordinates=False):
    cdef fg_pattern pattern, result
    cdef fg_status status
    moved, new_indices, new_indptr = np.empty_like(data), np.empty_like(indices), np.empty(width + 1, indptr.dtype)
    cdef const unsigned char[::1] source = data.view(np.uint8)
    cdef unsigned char[::1] target = moved.view(np.uint8)
    require_length(len(data), len(indices))
    view_pattern(&pattern, indices, indptr, width)
    view_pattern(&result, new_indices, new_indptr, pattern.lines)
    cdef const void *others = pattern.indptr if coordinates else NULL
    if coordinates:
        require_length(len(indptr), len(indices))
        pattern.lines, pattern.indptr, rising = pattern.stored, NULL, False
    cdef fg_transposition arrays = fg_transposition(
        values=<const char *>&source[0], size=data.itemsize, indices=<void *>result.indices,
        indptr=<void *>result.indptr, moved=<char *>&target[0], others=others,
    )
    with nogil:
        status = fg_transpose(&pattern, rising, &arrays)
    check(status)
    return moved, new_indices, new_indptr


def select_sparse(data, indices, indptr, const int64_t[::1] places not None, int64_t count):
    cdef fg_pattern pattern, result
    cdef fg_status status
    taken, new_indices = np.empty(count + 1, data.dtype), np.empty(count + 1, indices.dtype)
    new_indptr = np.empty_like(indptr)
    cdef const unsigned char[::1] source = data.view(np.uint8)
    cdef unsigned char[::1] target = taken.view(np.uint8)
    require_length(len(data), len(indices))
    view_pattern(&pattern, indices, indptr, places.shape[0])
    view_pattern(&result, new_indices, new_indptr, pattern.width)
    cdef fg_selection arrays = fg_selection(
        values=<const char *>&source[0], single=data.itemsize == 4, places=&places[0], indices=<void *>result.indices,
        indptr=<void *>result.indptr, taken=<char *>&target[0], room=count,
    )
    with nogil:
        status = fg_select(&pattern, &arrays)
    check(status)
    return taken[:new_indptr[pattern.lines]], new_indices[:new_indptr[pattern.lines]], new_indptr
