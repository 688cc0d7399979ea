"""The memory of L-BFGS (Nocedal, 1980), which corrects a rough inverse Hessian by what the last steps showed."""

from collections.abc import Callable

import numpy as np

from .._core import inner, mix
from .._types import Floats
from .risk import State


class Pairs:
    """The last moves, each with the change of gradient that it caused and their product."""

    def __init__(self) -> None:
        self.kept: list[tuple[Floats, Floats, float]] = []

    def add(self, before: State, after: State) -> None:
        """Remember a step, if it showed any curvature."""
        moved, changed = after.w - before.w, after.gradient - before.gradient
        if (product := inner(moved, changed)) > 0:
            self.kept = [*self.kept[-15:], (moved, changed, product)]

    def move(self, gradient: Floats, rough: Callable[[Floats], Floats]) -> Floats:
        """The corrected Newton step, where `rough` multiplies by about H⁻¹."""
        v, weights = gradient.copy(), []
        for moved, changed, product in reversed(self.kept):
            weights.append(inner(moved, v) / product)
            mix(v, 1, -weights[-1], changed)
        v = rough(v)
        for moved, changed, product in self.kept:
            mix(v, 1, weights.pop() - inner(changed, v) / product, moved)
        return np.negative(v, out=v)
