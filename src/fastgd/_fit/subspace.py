"""For wide dense tables with L2: the optimum in a growing part of the rows' span.

A direction is a combination of the rows, and costs one product with XXᵀ. Its margins are kept, so the risk among the
directions needs no pass, and nothing is lost when the curvature changes. Each row's share in a new direction is divided
by that row's own curvature, which no scaling of the columns could do.
"""

import math

import numpy as np

from .._core import Problem, gram, inner, moments
from .._inputs import Sparse
from .._types import Array, Floats
from .algebra import Cholesky, times_transposed
from .diagonal import Diagonal
from .risk import Risk, State
from .rows import Rows
from .search import Step, TooSlow, hopeless


class Subspace:
    """For one output and a loss without kinks, from the null model. It ends only on L2's proof, and gives up once that
    is not in sight within `patience` products."""

    def __init__(self, risk: Risk, rows: Rows, diagonal: Diagonal, patience: float) -> None:
        assert not isinstance(rows.X, Sparse)
        self.risk, self.diagonal, self.made, count = risk, diagonal, 0, len(rows.y)
        self.X: Array = rows.X
        self.patience = int(min(patience, 100))
        identity = Sparse(np.ones(count), np.arange(count), np.arange(count + 1), (count, count))
        self.loss = Rows(
            rows.spec._replace(intercept=False), identity, rows.y, rows.weights, rows.offsets
        )  # of margins
        # Direction 0 is the intercept's. The others are Xᵀ·shares, and are orthonormal.
        self.shares, self.margins = np.zeros((2, self.patience + 2, count))
        self.margins[0] = risk.spec.intercept
        means = risk.spec.intercept * (diagonal.means + (risk.passes.centre.values if risk.passes.centre else 0))
        moments(self.X.T, None, None, np.empty(count), squares := np.empty(count))
        self.squares = abs(squares - 2 * times_transposed(self.X, means) + inner(means, means))  # of the centred rows
        self.u = risk.null.w[0, -1:] * risk.spec.intercept
        self.value, self.slopes, self.h = self._at(self.u)
        self.first = self.guess = math.inf  # of the gain that is left

    def _at(self, u: Floats) -> tuple[float, Floats, Floats]:
        """The risk at these coordinates, and its slope and curvature in each margin."""
        point = self.loss.evaluate(times_transposed(self.margins[: len(u)].T, u)[None], self.risk.damping)
        weight, h = self.risk.totals.weight, self.loss.shared(point)
        h = np.ones(len(point.w[0])) if h is None else h
        return point.value / weight + self.risk.spec.l2 / 2 * inner(u[1:], u[1:]), point.sums[0] / weight, h / weight

    def _grow(self) -> None:
        """Add a direction, and guess from its length what was left to gain."""
        k, l2, intercept = len(self.u), self.risk.spec.l2, self.risk.spec.intercept
        pulls = self.slopes + l2 * times_transposed(self.shares[:k].T, self.u)  # the gradient is Xᵀ·pulls
        shares, margins = pulls / (self.h * self.squares + l2), self.margins[k]
        shares -= shares.mean() * intercept
        Problem(self.X.T).evaluate(shares, margins, None, False)
        whole = inner(shares, margins)
        self.guess = whole * inner(pulls, pulls) / (inner(shares, shares) or 1) / l2 / 2
        self.first = self.guess if k == 1 else self.first
        overlaps = times_transposed(self.shares[:k], margins)
        shares -= times_transposed(self.shares[:k].T, overlaps)
        margins -= times_transposed(self.margins[:k].T, overlaps)
        if not 1e-6 * whole < (square := inner(shares, margins)) < math.inf:
            raise TooSlow
        self.shares[k], self.margins[k] = shares * square**-0.5, margins * square**-0.5
        self.u = np.append(self.u, 0)

    def _descend(self) -> float:
        """Take one Newton step among the directions, and return the gain that it promised."""
        margins, penalties = self.margins[: len(self.u)], self.risk.spec.l2 * np.arange(len(self.u)).clip(max=1)
        gradient = times_transposed(margins, self.slopes) + penalties * self.u
        move = Cholesky(gram(margins.T, self.h) + np.diag(penalties)).solve(-gradient)
        for length in 0.25 ** np.arange(8):
            if (found := self._at(u := self.u + length * move))[0] <= self.value + 1e-14 * abs(self.value):
                self.u, (self.value, self.slopes, self.h) = u, found
                return -inner(gradient, move) / 2
        raise TooSlow

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        risk, diagonal, gradient = self.risk, self.diagonal, state.gradient
        if (left := diagonal.bound(gradient, inner(gradient, diagonal.solve(gradient)))) <= goal:
            return Step(np.zeros(risk.shape), 0, state, diagonal.flat_sizes(), final=True)
        if self.made >= self.patience:
            raise TooSlow
        share = goal / risk.excess(state) * min(1, self.guess / left)
        while True:
            self._grow()
            for _ in range(4):
                if self._descend() <= 1e-3 * (excess := risk.excess(state._replace(risk=self.value))):
                    break
            self.made += 1
            if self.guess <= share * excess:
                break
            if hopeless(
                self.made, self.patience - self.made, min(self.guess / self.first, 1), share * excess / self.first
            ):
                raise TooSlow
        w = np.zeros(risk.shape)
        w[0, : risk.columns] = times_transposed(self.X.T, times_transposed(self.shares[: len(self.u)].T, self.u))
        if risk.spec.intercept:
            w[0, -1] = self.u[0]
        return Step(
            risk.moved(w, 1) - state.w, max(state.risk - self.value, 0), None, diagonal.flat_sizes(), final=False
        )

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.patience -= 1


def if_balanced(risk: Risk, rows: Rows, patience: float) -> Subspace | None:
    """The method, unless one column, one row or the columns' levels would drown the rest in XXᵀ."""
    if risk.null.risk == math.inf:
        return None
    diagonal, centre = Diagonal(risk, risk.null), risk.passes.centre
    trace, level = diagonal.sizes.sum(), diagonal.total * inner(centre.values, centre.values) if centre else 0
    if not (diagonal.sizes.max() < 20 * trace / len(rows.y) and level < 1e6 * trace):
        return None
    method = Subspace(risk, rows, diagonal, patience)
    return method if method.squares.max() < 0.9 * method.squares.sum() else None
