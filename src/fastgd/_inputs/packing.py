"""Leaving out the empty columns of a sparse table, of which hashed features have many."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats
from .matrix import Sparse


class Packed(NamedTuple):
    """A table of some columns, and their `places` in a row of w, which end with the intercept's if there is one."""

    X: Sparse
    places: Array


def packed(X: Array | Sparse, intercept: bool, w: Floats | None = None) -> Packed | None:
    """The columns of a CSR table that store a value or have a nonzero in `w`, if leaving out the others pays."""
    if not isinstance(X, Sparse) or X.by_columns or (columns := X.shape[1]) < max(2048, len(X.indices) // 2):
        return None
    needed = np.zeros(columns, bool) if w is None else (w[:, :columns] != 0).any(axis=0)
    needed[X.indices] = True
    if not 0 < np.count_nonzero(needed) < 0.7 * columns:
        return None
    used, numbers = np.flatnonzero(needed), np.zeros(columns, X.indices.dtype)
    numbers[used] = np.arange(len(used))
    table = X._replace(indices=numbers.take(X.indices), shape=(X.shape[0], len(used)))
    return Packed(table, np.append(used, columns) if intercept else used)
