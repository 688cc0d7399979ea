"""The one conversion layer: whatever a user passes becomes a NumPy array here, or a clear error."""

from .buffers import writable
from .containers import check_indexes, common_type, unwrap
from .labels import encode
from .matrix import Sparse, matrix, matrix_shape, refuse_nonfinite
from .scalars import choice, integer, number
from .vectors import (
    check_lengths,
    column,
    finite,
    floats,
    missing_or_nan,
    numeric,
    refuse_missing,
    relative,
    weights,
)

__all__ = [
    "Sparse",
    "check_indexes",
    "check_lengths",
    "choice",
    "column",
    "common_type",
    "encode",
    "finite",
    "floats",
    "integer",
    "matrix",
    "matrix_shape",
    "missing_or_nan",
    "number",
    "numeric",
    "refuse_missing",
    "refuse_nonfinite",
    "relative",
    "unwrap",
    "weights",
    "writable",
]
