"""How much gain a gradient can hide when no penalty bounds it, found from a few times as many rows as columns.

The other rows only add curvature, so what holds for these holds for the table.
"""

import math
from typing import NamedTuple

from .._types import Floats
from .diagonal import Diagonal
from .krylov import iterates
from .risk import Risk, State
from .search import hopeless

ROWS_PER_COLUMN = 3  # near e, which makes rows × products least


class Proof(NamedTuple):
    """The gain that is left is at most `allowance` times what the diagonal predicts, if that is under `limit`."""

    allowance: float
    limit: float


def prove(risk: Risk, state: State, diagonal: Diagonal, patience: float, *, or_flat: bool) -> Proof | None:
    """For one output. None if some direction has too little curvature for `patience` passes to bound it. With
    `or_flat`, directions along which no row varies are excused.

    Conjugate gradients for H·x = H·v cannot halve a part of v - x whose curvature is below 1 / (2·reach). So once a
    standard normal v has shrunk to 1e-6, there is no such direction, but for a chance of 2e-6.

    Only rows with a curvature h of at least τ are used. Within a Newton decrement ν their margins move by at most
    ν/√τ, so if that is small they keep their curvature, and the optimum exists (Bach, 2010).
    """
    totals = risk.totals
    part = risk.passes.leading(ROWS_PER_COLUMN * risk.size)
    part.centre = risk.passes.centre
    least = 0.0 if risk.spec.loss == "squared" else state.point.curvature_sum / totals.rows / 10
    multiply = part.steady_hessian(state.w, least, 1 / totals.weight)
    limit = least / totals.weight / 50 or math.inf
    v, reach = diagonal.random_move(), 0.0
    for _ in range(1 + or_flat):  # the second round takes what is left of v down to rounding
        first, smallest, products = math.nan, math.inf, min(patience * totals.rows / len(part.y), 1000)
        for made, at in enumerate(iterates(multiply, diagonal.solve, multiply(v))):
            first, smallest = first if made else at.size, min(smallest, at.size)
            if at.size <= 1e-11 * first and diagonal.product(left := v - at.x, left) <= 1e-12:
                return Proof(2 * (reach + at.reach), limit)
            if at.size <= (1e-17 if or_flat else 1e-22) * first:
                break
            if hopeless(made, products - made, smallest / first, 1e-17):
                return None
        v, reach = v - at.x, reach + at.reach
    return Proof(2 * reach, limit) if or_flat and _is_flat(risk, diagonal, v) else None


def _is_flat(risk: Risk, diagonal: Diagonal, v: Floats) -> bool:
    curvature = risk.passes.project(risk.null.point, v.reshape(1, -1), False)[0, 0] / risk.totals.weight
    return bool(curvature <= 1e-27 * diagonal.product(v, v))
