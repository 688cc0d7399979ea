"""Proximal Newton steps for L1: the quadratic model is minimised exactly, on the columns that may be nonzero."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .. import _core
from .._core import inner
from .._types import Array, Floats
from .diagonal import Diagonal
from .relaxation import suits, sweeps_per_step
from .risk import Risk, State
from .sampler import Sampler
from .search import Step

_TIE = 1 + 1e-9  # a pull that exceeds L1 by no more than rounding


class TooMany(Exception):
    """More columns are in play than a Hessian should be held for, if `patience` passes can do without one."""

    def __init__(self, patience: float = math.inf, most: int = 0) -> None:
        self.patience, self.most = patience, most


def _largest(values: Array, count: int) -> Array:
    """Where that many of the largest values are, in order."""
    return np.sort(np.argpartition(-values, count - 1)[:count])


class Pulls:
    """How hard the loss pulls on each column, in units of L1. Those that are nonzero come before all others."""

    def __init__(self, risk: Risk, state: State, offered: float) -> None:
        self.values = abs(state.gradient[:, : risk.columns]).max(axis=0) / risk.spec.l1
        used = state.w[:, : risk.columns].any(axis=0)
        self.values[used] = np.inf
        self.movable, self.used = np.flatnonzero(self.values > _TIE), int(np.count_nonzero(used))
        self.wanted = min(max(2 * self.used, 64), len(self.movable) + self.used // 4 + 16, risk.columns)  # in a step
        self.needed = min(self.wanted, self.used + self.used // 8 + 16) * risk.spec.outputs  # variables, at the least
        nonzeros = int(np.count_nonzero(state.w))
        self.fewest = min(self.needed, nonzeros + nonzeros // 8 + 16)  # if a column need not bring all its classes
        if self.used > 0.9 * offered:  # nearly all that the last step was `offered` were taken
            most = min(len(self.movable) + 16, risk.columns, risk.totals.rows // 4, 4096)
            self.wanted = max(self.wanted, min(4 * self.used, most))

    def favour_sweeps(self, risk: Risk, count: int) -> bool:
        """Whether coordinate descent on that many columns is likely to beat a step with their Hessian."""
        return sweeps_per_step(risk, self.hardest(count)) > 20

    def want_more(self, risk: Risk) -> None:
        """For coordinate descent, whose sweeps of a few thousand short columns cost no more than a step's passes."""
        count = min(len(self.movable) + 16, risk.columns, risk.totals.rows // 4)
        if count > max(self.wanted, 200) and self.favour_sweeps(risk, count):
            self.wanted = count

    def are_all_in(self, columns: Array) -> bool:
        """Whether no other column may move."""
        return int(np.count_nonzero(self.values[columns] > _TIE)) == len(self.movable)

    def hardest(self, count: int) -> Array:
        """That many columns, in order."""
        return _largest(self.values, count)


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

    def ceiling(self, state: State) -> float:
        """A gain that is far more than there is risk."""
        return 3 * self.risk.excess(state) if self.risk.spec.has_tails else math.inf

    def is_needed(self, state: State, gain: float) -> bool:
        """Whether a model promises more than the `ceiling`."""
        return self.risk.spec.has_tails and not abs(gain) <= self.ceiling(state)


class Lasso:
    """For L1, while the variables in play number at most `most`. Once `Proximal` has been `tried`, it makes do with
    only some classes of a column."""

    def __init__(self, risk: Risk, most: int, known: Floats | None = None, tried: bool = False) -> None:
        self.risk, self.most, self.sampler, self.tried = risk, most, Sampler(risk), tried
        self.previous: State | None = None
        self.columns: Array = np.arange(risk.columns if known is not None else 0)
        self.places = risk.variables(self.columns)  # in a flat w, of the variables of H
        self.H, self.exact, self.damping = known, True, Damping(risk)

    @property
    def _lasting(self) -> Floats | None:
        """`H`, if it holds at every point."""
        return self.H if self.risk.spec.loss == "squared" and self.exact else None

    def _choose(self, state: State) -> Array:
        """The nonzero columns and those with the steepest slopes."""
        risk = self.risk
        if risk.size <= 128:
            return np.arange(risk.columns)
        pulls = Pulls(risk, state, len(self.columns))
        if suits(risk) and not self.tried:
            pulls.want_more(risk)
        movable, count, wanted = pulls.movable, pulls.used, pulls.wanted
        if self._lasting is not None and pulls.are_all_in(self.columns):
            return self.columns
        if (pulls.fewest if self.tried else pulls.needed) > self.most:
            raise TooMany(most=self.most)
        many = not self.tried and min(wanted, len(movable)) > 200
        if many and suits(risk) and pulls.favour_sweeps(risk, wanted):
            raise TooMany(most=self.most)
        multiplying = count > 0.75 * len(self.columns) > 0
        if multiplying and not self.tried and risk.columns <= min(risk.totals.rows, self.most // risk.spec.outputs):
            passes = risk.newton_passes(self.sampler.rows_for(len(movable) + 1), len(movable) + 1)
            # Even on independent columns, proximal gradients need about 80 / log(rows / columns) passes.
            square = risk.spec.loss == "squared" and passes * math.log(risk.totals.rows / (len(movable) + 1)) < 60
            if passes > 24 and not square:
                raise TooMany(passes, self.most * suits(risk))
            wanted = risk.columns if passes > 24 and len(movable) > 0.7 * risk.columns else wanted
        if 0.75 * risk.columns < wanted and 2 * risk.columns < risk.totals.rows:  # whole rows are quicker to copy
            wanted = risk.columns
        room = self.most if self.tried else self.most // risk.spec.outputs
        wanted = min(wanted, room)
        chosen = pulls.hardest(wanted)
        # On nearly degenerate problems, columns that were just dropped would come back at every other step.
        both = np.union1d(chosen, self.columns)
        return both if len(both) <= min(3 * wanted, room) else chosen

    def _in_play(self, state: State, columns: Array) -> Array:
        """The places of these columns' variables. Of several classes, few usually come near to using a column."""
        risk, places = self.risk, self.risk.variables(columns)
        room = self.most + risk.spec.outputs
        if len(places) <= (room if risk.spec.outputs <= 3 else 128):
            return places
        kept = (state.w.take(places) != 0) | (places % risk.shape[1] == risk.columns)
        pulls = np.where(kept, np.inf, abs(state.gradient.take(places)) / risk.spec.l1)
        near = (pulls > 0.7) | np.isin(places, self.places)
        if 2 * near.sum() <= len(places):
            places, pulls = places[near], pulls[near]
        return places if len(places) <= room else places[_largest(pulls, room)]

    def _holds_all_that_may_move(self, state: State) -> bool:
        if len(self.places) == self.risk.size:
            return True
        outside = abs(state.gradient)
        outside.put(self.places, 0)
        return bool(outside.max() <= _TIE * self.risk.spec.l1)

    def _hessian(self, state: State, columns: Array) -> Floats:
        """Make `H` that of these columns, in some order."""
        risk, old = self.risk, self._lasting
        if old is not None and np.array_equal(columns, self.columns):
            return old
        if (
            old is not None
            and not risk.totals.sparse
            and self.sampler.rows_for(len(columns)) == risk.totals.rows
            and 3 * (count := len(kept := np.flatnonzero(np.isin(self.columns, columns)))) > len(columns)
        ):
            shared = old[:count, :count] if count == len(self.columns) else old[np.ix_(kept, kept)]
            self.columns = np.append(self.columns[kept], np.setdiff1d(columns, self.columns))
            self.places = risk.variables(self.columns)
            self.H = risk.penalised(risk.passes.hessian(state.point, self.places, known=count), self.places)
            self.H[:count, :count] = shared
        else:
            self.columns, self.places = columns, self._in_play(state, columns)
            self.H, self.exact = self.sampler.draw(state, None if len(self.places) == risk.size else self.places)
        return self.H

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        risk = self.risk
        H = self._hessian(state, self._choose(state))
        places, complete = self.places, self._holds_all_that_may_move(state)
        l1 = np.where(places % risk.shape[1] < risk.columns, risk.spec.l1, 0)
        start, gradient = state.w.ravel()[places], state.gradient.ravel()[places]
        # A step that lacks some columns may be rough. Sweeps alone leave extra nonzeros, so they need rows to spare.
        rough_sweep = 0 if complete or 4 * len(places) > risk.totals.rows else 1e-4
        rough_round = 1e-7 if complete or len(places) <= 256 else 1e-2
        negligible = max(goal * 1e-5, 1e-15 * risk.excess(state))  # or rounds of rounding would never finish
        ceiling = 1.01 * self.damping.ceiling(state)  # so that a solve that it stops is always damped
        for added in self.damping.rising(places):
            x, slopes = start.copy(), gradient.copy()
            damped = H if added is None else H + np.diag(added)
            finished = _core.minimise_lasso(damped, l1, x, slopes, negligible, rough_sweep, rough_round, ceiling)
            gain = -inner(x - start, gradient + slopes) / 2 - inner(l1, abs(x) - abs(start))
            if not self.damping.is_needed(state, gain):
                break
        move, sizes = np.zeros(risk.size), np.zeros(risk.size)
        move[places], sizes[places] = x - start, H.diagonal()
        anchor = (self.previous or state) if complete and finished and added is None else None
        return Step(move.reshape(risk.shape), max(gain, 0), anchor, sizes)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.previous = before
        if length < 1 and not self.exact:
            self.sampler.growth *= 6
