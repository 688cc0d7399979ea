"""L-BFGS around the Hessian's diagonal. On nearly independent columns each of its passes gains about a digit."""

import numpy as np

from .._core import gram, inner
from .diagonal import Diagonal
from .pairs import Pairs
from .proof import ROWS_PER_COLUMN, prove
from .risk import Risk, State
from .search import Step, TooSlow


def suits(risk: Risk, passes: float) -> bool:
    """Whether a `Secant` is likely to beat Hessians that cost this many passes."""
    spec, totals = risk.spec, risk.totals
    if spec.loss not in ("logistic", "poisson") or totals.sparse or totals.rows < ROWS_PER_COLUMN * risk.size:
        return False
    return passes > 12 + (0 if spec.l2 else 100 * risk.size / totals.rows) and _entanglement(risk) < 2


def _entanglement(risk: Risk) -> float:
    """The mean square of the correlation matrix's eigenvalues, from a few rows (Srivastava, 2005). It is 1 for
    independent columns."""
    some = np.array(risk.passes.sample(48).X, float)
    some -= some.mean(axis=0) * risk.spec.intercept
    sizes = np.sqrt(np.einsum("ij,ij->j", some, some))
    some /= np.where(sizes > 0, sizes, 1)
    products, columns = gram(some.T), int(np.count_nonzero(sizes)) or 1
    return inner(products, products) / columns - columns / max(len(some) - risk.spec.intercept, 1)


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
            return Step(np.zeros(gradient.shape), 0, state, diagonal.flat_sizes(), proven=True)
        pace = min(sizes[-1] / sizes[-5], 1) ** 0.25 if len(sizes) > 4 else 0
        if self.patience < 1 or not sizes[-1] > 0 or not left * pace**self.patience <= goal:
            raise TooSlow
        scale = diagonal.total * self.risk.totals.weight / max(state.point.curvature_sum, 1e-300)
        move = self.pairs.move(gradient, lambda r: scale * diagonal.solve(r))
        return Step(move, -inner(gradient, move) / 2, None, diagonal.flat_sizes(), proven=False)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.pairs.add(before, after)
        self.patience -= 1 if length == 1 else 2
