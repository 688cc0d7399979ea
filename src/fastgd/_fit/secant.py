"""L-BFGS around the Hessian's diagonal. On nearly independent columns each of its passes gains about a digit."""

import numpy as np

from .._core import inner
from .diagonal import Diagonal
from .pairs import Pairs
from .proof import prove
from .risk import Risk, State
from .search import Step, TooSlow


class Secant:
    """It ends only on a proof, and gives up once that is not in sight within `patience` passes."""

    def __init__(self, risk: Risk, patience: float) -> None:
        self.risk, self.patience, self.pairs = risk, patience, Pairs()
        self.sizes: list[float] = []  # of each gradient, as `Iterate.size`
        self.allowance = 60 * risk.totals.rows / risk.size  # that a proof is expected to give

    def _left(self, state: State, size: float, goal: float) -> float:
        """A limit on the gain that is left. Without L2 it is only a guess while it is over `goal`."""
        if self.risk.spec.l2:
            return self.diagonal.bound(state.gradient, size)
        if self.allowance * size / 2 <= goal:
            if (proof := prove(self.risk, state, self.diagonal, self.patience, or_flat=True)) is None:
                raise TooSlow
            self.allowance = proof.allowance * max(1, goal / proof.limit)
        return self.allowance * size / 2

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        if not self.sizes:  # a proof sees only the columns that have a size here
            self.diagonal = Diagonal(self.risk, state if self.risk.spec.l2 else self.risk.null)
        diagonal, gradient, sizes = self.diagonal, state.gradient, self.sizes
        sizes.append(inner(gradient, diagonal.solve(gradient)))
        if (left := self._left(state, sizes[-1], goal)) <= goal:
            return Step(np.zeros(gradient.shape), 0, state, diagonal.flat_sizes(), final=True)
        pace = min(sizes[-1] / sizes[-5], 1) ** 0.25 if len(sizes) > 4 else 0
        if self.patience < 1 or not sizes[-1] > 0 or not left * pace**self.patience <= goal:
            raise TooSlow
        scale = diagonal.total * self.risk.totals.weight / max(state.point.curvature_sum, 1e-300)
        move = self.pairs.move(gradient, lambda r: scale * diagonal.solve(r))
        return Step(move, -inner(gradient, move) / 2, None, diagonal.flat_sizes(), final=False)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.pairs.add(before, after)
        self.patience -= 1 if length == 1 else 2
