"""The fit of a table in memory, in the fewest variables: without a sparse table's empty columns if those are most, as
with hashed features, and in the span of the rows if it is wide."""

import numpy as np

from .._inputs.packing import packed
from .._types import Floats
from . import wide
from .rows import Rows
from .solver import Solution, Watcher, relayed, solve


def _solve(rows: Rows, init: Floats | None, tol: float, max_iter: int, watch: Watcher | None) -> Solution:
    return (wide.solve_wide if wide.suits(rows) else solve)(rows, init, tol, max_iter, watch)


def solve_rows(rows: Rows, init: Floats | None, tol: float, max_iter: int, watch: Watcher | None) -> Solution:
    """Like `solve`, for a table in memory. Columns that are left out get the coefficient 0."""
    if not (used := packed(rows.X, rows.spec.intercept)):
        return _solve(rows, init, tol, max_iter, watch)
    (table, places), spec = used, rows.spec

    def raw(u: Floats) -> Floats:
        w = np.zeros((len(u), rows.columns + spec.intercept))
        w[:, places] = u
        return w

    rows.refuse_nonfinite()  # while the columns still have their numbers
    fewer = Rows(spec, table, rows.y, rows.weights, rows.offsets)
    solution = _solve(fewer, None if init is None else init[:, places], tol, max_iter, relayed(watch, raw))
    return solution._replace(w=raw(solution.w))
