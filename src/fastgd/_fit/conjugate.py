"""Newton steps by preconditioned conjugate gradients, which need no matrix."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .diagonal import Diagonal
from .krylov import Iterate, Operator, iterates
from .proof import ROWS_PER_COLUMN, prove
from .risk import Risk, State
from .search import Step, TooSlow, hopeless
from .sketch import Sketch, sketch_rows
from .whitener import Whitener

# Where L2 does not bound what an unfinished solve has missed, it goes on until that would take a direction this many
# times flatter than the columns' sizes suggest: the larger figure, as far as rounding leaves room for it.
_ALLOWANCE = 1e8, 1e16


class Conjugate:
    """For many columns or many classes."""

    def __init__(self, risk: Risk, patience: float, on_trial: bool = False) -> None:
        self.risk, self.patience, self.on_trial = risk, patience, on_trial
        self.better: Whitener | Sketch | None = None  # than the diagonal, as a preconditioner
        # On wide sparse rows a matrix would cost more than the passes that it saves, and L2 can do without one.
        wide = risk.totals.sparse and risk.spec.l2 and risk.totals.rows < risk.columns
        if risk.spec.outputs > 1 and risk.shape[1] <= risk.side and not wide:
            self.better = Whitener(risk)
        elif count := sketch_rows(risk):
            self.better = Sketch(risk, count)
        self.basis: Diagonal | None = None  # what that was made with
        self.narrow = False  # whether products may be taken in float32
        self.previous: State | None = None
        self.allowance: float | None = None  # if one has been proven
        self.made = 0  # products in the last solve
        self.curvature_sum = math.nan  # where the preconditioner was made

    def _solve(self, state: State, b: Floats, apply: Operator, done: Callable[[Iterate], bool]) -> tuple[Iterate, bool]:
        """The last iterate toward H⁻¹·b, and whether `done` accepted it."""
        series = iterates(lambda v: self.risk.multiply(state, v, self.narrow), apply, b)
        first, least = math.nan, math.inf
        for made, at in enumerate(itertools.islice(series, min(20_000, 20 * b.size))):
            self.made, first, least = made, first if made else at.size, min(least, at.size)
            if not at.size > 0 or done(at):
                return at, True
            self.patience -= 1
            if hopeless(made, self.patience, least / first, 1e-10):
                raise TooSlow
        return at, False

    def _dependent(self, state: State, diagonal: Diagonal) -> Array:
        """Which columns depend on others, or nearly so: those in a random vector's part that H cannot see."""
        risk, sized = self.risk, diagonal.inverse > 0
        wide = sized.sum() >= risk.totals.rows
        tall = not risk.totals.sparse and risk.totals.rows > 1.5 * ROWS_PER_COLUMN * risk.size
        provable = tall or (self.on_trial and not wide)
        if provable and (proof := prove(risk, state, diagonal, self.patience, or_flat=False)):
            self.allowance = proof.allowance
            return np.zeros_like(sized)
        if self.on_trial:  # a matrix tells the flat directions from the merely small ones
            raise TooSlow
        if wide:
            return sized
        v = diagonal.random_move()
        seen = self._solve(state, risk.multiply(state, v), diagonal.solve, lambda at: at.size <= 1e-22 * at.gain)[0].x
        return sized & ((v - seen)[0, : risk.columns] ** 2 > 1e-14 * diagonal.inverse)

    def _inverse(self, state: State, diagonal: Diagonal) -> Floats:
        """The diagonal's part in the preconditioner."""
        spec = self.risk.spec
        if spec.l2:
            return diagonal.levelled(self.risk.totals.rows)
        if spec.loss != "squared" or not (common := self._dependent(state, diagonal)).any():
            return diagonal.inverse
        # From 0, the solve ends at the minimiser that is shortest in the preconditioner's norm. So the columns that
        # depend on others get one common scale.
        return np.where(common, 1 / diagonal.sizes[common].mean(), diagonal.inverse)

    def _float32_will_do(self, diagonal: Diagonal) -> bool:
        """A product's error, in the Hessian's own norm, is about the rounding unit times √(trace / l2) at most.
        The squared loss's one long solve would be delayed by more than its passes are hastened."""
        if self.risk.spec.loss == "squared":
            return False
        centre = self.risk.passes.centre
        trace = diagonal.squares.sum() + (diagonal.total * inner(centre.values, centre.values) if centre else 0)
        return bool(1e-10 < trace < min(1e7 * self.risk.spec.l2, 1e10))

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        risk, spec, columns = self.risk, self.risk.spec, self.risk.columns
        # L2 bounds the error whatever the diagonal, so there an old one serves while the curvature is about the same
        # and solves are short.
        change = abs(state.point.curvature_sum - self.curvature_sum)
        if not change <= 0.2 * self.curvature_sum or not (spec.loss == "squared" or (spec.l2 and self.made < 10)):
            self.diagonal, self.curvature_sum = Diagonal(risk, state), state.point.curvature_sum
            self.inverse = self._inverse(state, self.diagonal)
            self.narrow = self._float32_will_do(self.diagonal)
            if self.better and not (spec.l2 and self.basis and self.diagonal.resembles(self.basis)):
                self.better.renew(state, self.diagonal)
                self.basis = self.diagonal
        diagonal, inverse, gradient = self.diagonal, self.inverse, state.gradient

        def apply(r: Floats) -> Floats:
            return self.better.apply(r) if self.better else diagonal.apply(r, inverse)

        excess, first = risk.excess(state), inner(gradient, apply(gradient))
        exact_fit = 0.0  # with L2 none is, and the penalty alone may still have a gain
        if spec.loss == "squared" and not spec.l2:
            exact_fit = 1e-26 * (first + inner(state.w[0, :columns] ** 2, diagonal.sizes))
        allowance = self.allowance or min(max(1e24 * goal / (excess or 1), _ALLOWANCE[0]), _ALLOWANCE[1])

        looseness = 1.0  # of the last bound, beside the size then

        def within(r: Floats, size: float, wanted: float) -> bool:
            """Whether a bound on the gain that the residual `r` still holds is no more than `wanted`."""
            nonlocal looseness
            if size * max(1, looseness / 4) > wanted:
                return False
            rough = inverse is not diagonal.inverse or (self.better and spec.l2)
            plain = inner(r, diagonal.solve(r)) if rough else size
            bound = min(diagonal.bound(r, plain), allowance * plain / 2)
            looseness = bound / size
            return bound <= wanted

        def sharp(x: Floats, gain: float, size: float) -> bool:
            """Whether the margins' errors are small beside the hinge's gaps, whose signs decide the next step."""
            if spec.loss != "squared_hinge" or not spec.l2:
                return True
            squared_gaps = state.risk - gain - spec.l2 / 2 * risk.squared_norm(state.w + x)
            return size <= 1e-5 * max(squared_gaps, 1e-14 * state.risk)

        def done(at: Iterate) -> bool:
            x, gain, r, size, _ = at
            if spec.loss == "squared":
                wanted = goal * max(1 - gain / excess, 1e-10) if excess else 0
                return size <= exact_fit or within(r, size, wanted)
            if gain > goal:  # the step will be followed by others, so it need be no better than the model is
                return size <= first * min(0.05, max(gain / excess, 1e-3 * goal / gain)) and sharp(x, gain, size)
            return within(r, size, goal)

        at, finished = self._solve(state, -gradient, apply, done)
        return Step(at.x, at.gain, (self.previous or state) if finished else None, diagonal.flat_sizes())

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.previous = before
        self.patience -= 2
