# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
# cython: auto_pickle=False
"""Thin wrappers of the C core. They trust `fastgd._inputs` for everything but memory safety."""

include "_core/runtime.pxi"
include "_core/sparse.pxi"
include "_core/vectors.pxi"
include "_core/algebra.pxi"
include "_core/linear.pxi"
include "_core/gram.pxi"
include "_core/descent.pxi"
include "_core/plain.pxi"
include "_core/online.pxi"
include "_core/columns.pxi"
include "_core/lists.pxi"
include "_core/ranks.pxi"
include "_core/labels.pxi"
include "_core/tally.pxi"
include "_core/batches.pxi"
