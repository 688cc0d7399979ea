"""The one conversion layer: whatever a user passes becomes a NumPy array here, or a clear error."""

from .buffers import writable
from .containers import check_indexes, unwrap
from .labels import encode
from .matrix import Sparse, matrix, refuse_nonfinite
from .scalars import choice, integer, number
from .vectors import check_lengths, column, finite, floats, numeric, refuse_missing, weights

__all__ = [
    "Sparse",
    "check_indexes",
    "check_lengths",
    "choice",
    "column",
    "encode",
    "finite",
    "floats",
    "integer",
    "matrix",
    "number",
    "numeric",
    "refuse_missing",
    "refuse_nonfinite",
    "unwrap",
    "weights",
    "writable",
]
