"""Sparse tables whose columns are mostly empty, as hashed features are: the fit is made on the rest."""

import numpy as np

from .._inputs.packing import Packed
from .._types import Floats
from . import wide
from .rows import Rows
from .solver import Solution, Watcher, relayed, solve


def solve_packed(
    rows: Rows, packed: Packed, init: Floats | None, tol: float, max_iter: int, watch: Watcher | None
) -> Solution:
    """Like `solve`. The other columns get the coefficient 0."""
    (table, places), spec = packed, rows.spec

    def raw(u: Floats) -> Floats:
        w = np.zeros((len(u), rows.columns + spec.intercept))
        w[:, places] = u
        return w

    rows.refuse_nonfinite()  # while the columns still have their numbers
    fewer = Rows(spec, table, rows.y, rows.weights, rows.offsets)
    solver = wide.solve_wide if wide.suits(fewer) else solve
    solution = solver(fewer, None if init is None else init[:, places], tol, max_iter, relayed(watch, raw))
    return solution._replace(w=raw(solution.w))
