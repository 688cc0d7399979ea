"""Proximal Newton steps for L1: the quadratic model is minimised exactly, on the columns that may be nonzero."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .. import _core
from .._core import inner
from .._types import Array, Floats
from .diagonal import Diagonal
from .hessian import Sampler
from .risk import Risk, State
from .search import Step


class TooMany(Exception):
    """More columns are in play than a Hessian should be held for, if `patience` passes can do without one."""

    def __init__(self, patience: float = math.inf) -> None:
        self.patience = patience


class Pulls:
    """How hard the loss pulls on each column, in units of L1. Those that are nonzero come before all others."""

    def __init__(self, risk: Risk, state: State) -> None:
        self.values = abs(state.gradient[:, : risk.columns]).max(axis=0) / risk.spec.l1
        used = state.w[:, : risk.columns].any(axis=0)
        self.values[used] = np.inf
        self.movable, self.used = np.flatnonzero(self.values > 1 + 1e-9), int(np.count_nonzero(used))
        self.wanted = min(max(2 * self.used, 64), len(self.movable) + self.used // 4 + 16, risk.columns)  # in a step

    def hardest(self, count: int) -> Array:
        """That many columns, in order."""
        return np.sort(np.argpartition(-self.values, count - 1)[:count])


class Damping:
    """A row far on its wrong side has slope but no curvature, so a model may have no minimum until it is damped."""

    def __init__(self, risk: Risk) -> None:
        self.risk = risk

    @cached_property
    def _first_sizes(self) -> Floats:
        """The Hessian's diagonal without coefficients, where every row has curvature."""
        return Diagonal(self.risk, self.risk.null).flat_sizes()

    def rising(self, places: Array) -> Iterator[Floats | None]:
        """Ever larger additions to the Hessian's diagonal at these places, starting with none."""
        yield None
        for share in (1e-7, 1e-5, 1e-3, 1e-1):
            yield share * self._first_sizes[places]

    def is_needed(self, state: State, gain: float) -> bool:
        """Whether a model promises far more gain than there is risk."""
        return self.risk.spec.has_tails and not abs(gain) <= 3 * self.risk.excess(state)


class Lasso:
    """For L1, while the columns in play number at most `most`."""

    def __init__(self, risk: Risk, most: int, known: Floats | None = None, tried: bool = False) -> None:
        self.risk, self.most, self.sampler, self.tried = risk, most, Sampler(risk), tried
        self.previous: State | None = None
        self.columns: Array = np.arange(risk.columns if known is not None else 0)
        self.H, self.exact, self.damping = known, True, Damping(risk)

    def _choose(self, state: State) -> tuple[Array, bool]:
        """The nonzero columns and those with the steepest slopes, and whether that is all that could move."""
        risk = self.risk
        if risk.size <= 128:
            return np.arange(risk.columns), True
        pulls = Pulls(risk, state)
        movable, count, wanted = pulls.movable, pulls.used, pulls.wanted
        if risk.spec.loss == "squared" and self.exact and np.isin(movable, self.columns).all() and self.H is not None:
            return self.columns, True
        if min(wanted, count + count // 8 + 16) * risk.spec.outputs > self.most:
            raise TooMany
        multiplying = count > 0.75 * len(self.columns) > 0
        if multiplying and not self.tried and risk.columns <= min(risk.totals.rows, self.most // risk.spec.outputs):
            passes = risk.newton_passes(self.sampler.rows_for(len(movable) + 1), len(movable) + 1)
            # Even on independent columns, proximal gradients need about 80 / log(rows / columns) passes.
            square = risk.spec.loss == "squared" and passes * math.log(risk.totals.rows / (len(movable) + 1)) < 60
            if passes > 24 and not square:
                raise TooMany(passes)
            wanted = risk.columns if passes > 24 and len(movable) > 0.7 * risk.columns else wanted
        if count > 0.9 * len(self.columns) > 0:  # nearly all that were offered were taken
            wanted = max(wanted, min(4 * count, len(movable) + 16, risk.columns, risk.totals.rows // 4))
        if 0.75 * risk.columns < wanted and 2 * risk.columns < risk.totals.rows:  # whole rows are quicker to copy
            wanted = risk.columns
        wanted = min(wanted, self.most // risk.spec.outputs)
        chosen = pulls.hardest(wanted)
        # On nearly degenerate problems, columns that were just dropped would come back at every other step.
        if len(both := np.union1d(chosen, self.columns)) <= min(3 * wanted, self.most // risk.spec.outputs):
            chosen = both
        return chosen, len(movable) <= wanted

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        risk = self.risk
        columns, complete = self._choose(state)
        if self.H is None or not (risk.spec.loss == "squared" and self.exact and np.array_equal(columns, self.columns)):
            self.columns = columns
            self.H, self.exact = self.sampler.draw(state, None if len(columns) == risk.columns else columns)
        places = risk.variables(columns)
        l1 = np.where(places % risk.shape[1] < risk.columns, risk.spec.l1, 0)
        start, gradient = state.w.ravel()[places], state.gradient.ravel()[places]
        for added in self.damping.rising(places):
            x, slopes = start.copy(), gradient.copy()
            H = self.H if added is None else self.H + np.diag(added)
            finished = _core.minimise_lasso(H, l1, x, slopes, goal * 1e-5, 0 if complete else 1e-4) and added is None
            gain = -inner(x - start, gradient + slopes) / 2 - inner(l1, abs(x) - abs(start))
            if not self.damping.is_needed(state, gain):
                break
        move, sizes = np.zeros(risk.size), np.zeros(risk.size)
        move[places], sizes[places] = x - start, self.H.diagonal()
        anchor = (self.previous or state) if complete and finished else None
        return Step(move.reshape(risk.shape), max(gain, 0), anchor, sizes)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.previous = before
        if length < 1 and not self.exact:
            self.sampler.growth *= 6
