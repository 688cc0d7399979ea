"""Sparse tables whose columns are mostly empty, as hashed features are: the fit is made on the rest."""

import numpy as np

from .._inputs import Sparse
from .._types import Array, Floats
from .rows import Rows
from .solver import Solution, Watcher, relayed, solve


def used_columns(rows: Rows) -> Array | None:
    """The columns that store a value, if leaving out the others pays."""
    if not isinstance(rows.X, Sparse) or rows.columns < max(2048, len(rows.X.indices) // 2):
        return None
    used = np.zeros(rows.columns, bool)
    used[rows.X.indices] = True
    return np.flatnonzero(used) if 0 < np.count_nonzero(used) < 0.7 * rows.columns else None


def solve_packed(
    rows: Rows, used: Array, init: Floats | None, tol: float, max_iter: int, watch: Watcher | None
) -> Solution:
    """Like `solve`. The other columns get the coefficient 0."""
    X, spec = rows.X, rows.spec
    assert isinstance(X, Sparse)
    numbers = np.zeros(rows.columns, X.indices.dtype)
    numbers[used] = np.arange(len(used))
    table = X._replace(indices=numbers.take(X.indices), shape=(X.shape[0], len(used)))
    places = np.append(used, rows.columns) if spec.intercept else used

    def raw(u: Floats) -> Floats:
        w = np.zeros((len(u), rows.columns + spec.intercept))
        w[:, places] = u
        return w

    if not np.isfinite(X.data).all():  # while the columns still have their numbers
        rows.refuse_nonfinite()
    packed = Rows(spec, table, rows.y, rows.weights, rows.offsets)
    solution = solve(packed, None if init is None else init[:, places], tol, max_iter, relayed(watch, raw))
    return solution._replace(w=raw(solution.w))
