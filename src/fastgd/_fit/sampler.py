"""Hessians from as few rows as will do."""

import math
from functools import partial

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .diagonal import Diagonal
from .risk import Risk, State

AMPLE = 30.0  # rows per column, for an estimate that needs no mending
# For products in float32: the least mean square of a column, and the share of the curvature below which a row would
# bring slow subnormal numbers.
LEAST_SQUARE, FAINT = 1e-20, 1e-30
_FEWEST = 2000  # rows in a draw


class Sampler:
    """Draws rows in proportion to their curvature, and more of them whenever a draw proves too small."""

    def __init__(self, risk: Risk) -> None:
        self.risk, self.growth, self.draws = risk, 1.0, 0
        self.scales: Floats | None = None  # for the rows' importance, once curvature alone will not do

    def rows_for(self, width: int) -> float:
        """About what a part of a pass pays for, but enough to estimate `width` columns; or all of them.

        Where L-BFGS can mend a rough estimate, the dearer a row is beside a pass, the fewer are enough. With classes
        this many are drawn for each pair, and a class learns from its pairs with all the others.
        """
        risk, rows, spec = self.risk, self.risk.totals.rows, self.risk.spec
        others = max(1, spec.outputs - 1)
        if rows * others < 1.5 * _FEWEST:
            return rows
        affordable, each = risk.pass_cost() / risk.gram_cost(width), AMPLE
        if spec.outputs == 1 and not (spec.l1 or spec.kinked):
            each = min(max((10 if spec.loss == "squared" else 5) * math.sqrt(affordable / width), 3), each)
        wanted = self.growth * max((each * width + _FEWEST) / others, affordable / (2 if others == 1 else 8))
        if risk.mostly_zeros:  # whose whole Hessian is cheap, and whose rare dummies a plain draw would miss
            return wanted if 6 * wanted < rows and not spec.kinked and self._worth_weighing(width) else rows
        return wanted if (1.5 + each / AMPLE / 2) * wanted <= rows else rows

    def _worth_weighing(self, width: int) -> bool:
        """Whether the rows' importance, which takes two passes to find, may spare more."""
        risk = self.risk
        whole = risk.totals.rows * risk.gram_cost(width) / risk.pass_cost()
        return 4 * width > risk.columns and whole > (7 if risk.spec.loss == "squared" else 3)

    def _weigh(self, state: State) -> None:
        """Give each column an equal share of the draw, and a fifth of it to the rows alike."""
        diagonal = Diagonal(self.risk, state)
        sizes = diagonal.squares + self.risk.spec.l2
        inverse = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-280)
        count = inner(inverse, diagonal.squares) + 1
        self.scales = np.append(diagonal.total * inverse, count / 4) / (1.25 * count)

    def _agree(self, first: Floats, second: Floats, places: Array | None) -> bool:
        """Heavy tails and rare values show as two diagonals that disagree. Among weighed rows no column is missed,
        but each may rest on a few dozen, and one of its classes on none, which would pass for flat."""
        if self.scales is None:
            return bool((abs(first - second) < 0.4 * first).all())
        sizes = (first + second) / 2 + self.risk.spec.l2 * self.risk.totals.weight
        missed = np.flatnonzero(sizes == 0) if places is None else places[sizes == 0]
        return bool((abs(first - second) <= sizes).all() and not self.scales[missed % self.risk.shape[1]].any())

    def draw(self, state: State, places: Array | None = None) -> tuple[Floats, bool]:
        """The risk's Hessian at these places of w, and whether it is exact."""
        risk = self.risk
        H, whole = self._summed(state, places)
        least = H.diagonal().min() / risk.totals.weight + risk.spec.l2
        if risk.narrow and not (H.trace() < math.inf and least > LEAST_SQUARE):
            risk.narrow = False  # the squares are beyond float32's range
            return self.draw(state, places)
        return risk.penalised(H, places), whole and not risk.narrow

    def _summed(self, state: State, places: Array | None) -> tuple[Floats, bool]:
        risk, point = self.risk, state.point
        hessian = partial(risk.passes.hessian, point, places, narrow=risk.narrow)
        width = risk.columns if places is None else len(set((places % risk.shape[1]).tolist()))
        while (rows := self.rows_for(width)) < risk.totals.rows:
            if risk.mostly_zeros and self.scales is None:
                self._weigh(state)
            threshold = 2 * point.curvature_sum / rows / max(1, risk.spec.outputs - 1)
            self.draws += 2
            first, second = (hessian(self.scales, threshold=threshold, seed=self.draws + h) for h in (0, 1))
            if self._agree(first.diagonal(), second.diagonal(), places):
                first += second
                first /= 2
                return first, False
            if self.scales is None and self._worth_weighing(width):
                self._weigh(state)
            else:
                self.growth *= 3
        return hessian(threshold=risk.narrow * FAINT * point.curvature_sum), True
