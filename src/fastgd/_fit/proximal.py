"""Proximal Newton steps for L1 with too many columns in play to hold a Hessian.

The quadratic model is minimised by accelerated proximal gradients with restarts (Beck and Teboulle, 2009;
O'Donoghue and Candès, 2015), in the metric of the Hessian's diagonal, on the columns in play if those are well
under all. Where a sparse copy of those columns is small, coordinate descent goes first.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .diagonal import Diagonal
from .krylov import Operator
from .lasso import Damping, Pulls
from .relaxation import MOST_SWEEPS, Progress, relaxed, suits, sweeps_per_step
from .risk import Risk, State
from .rows import Rows
from .search import Step, TooSlow, hopeless

_LARGEST = 4096  # the side of the largest matrix to give way to

type Solver = Callable[[Diagonal, Floats, Floats], Iterator[Progress]]  # from a start and the gradient there


class Proximal:
    """With finite `patience` it is on trial, and gives up after that many passes. Coordinate descent is on trial for
    each step that `Lasso` could take instead.

    It also gives up after a long solve, if the variables in play are back within the `most` that `Lasso` holds. A solve
    that costs more than a step of `Lasso` would is cut short, and raises that number.
    """

    def __init__(self, risk: Risk, patience: float, most: int = 0) -> None:
        self.risk, self.patience, self.most, self.damping = risk, patience, most, Damping(risk)
        self.bound = 1.0  # on the Hessian's eigenvalues in that metric
        self.made = 0  # iterates in the last solve
        self.longest = 1  # the most that it could have made
        self.sweeps = suits(risk)  # whether coordinate descent may serve, as it does until it crawls
        self.offered = math.inf  # the columns that it last had
        self.last_resort = False  # whether too many variables are in play for any matrix
        self.previous: State | None = None
        self.columns: Array = np.arange(0)  # in play
        self.part: Rows | None = None  # a copy of them

    @property
    def on_trial(self) -> bool:
        """Whether another method waits to take over."""
        return self.patience < math.inf

    def _advance(self, diagonal: Diagonal, w: Floats, slopes: Floats) -> Floats:
        """One proximal step from `w`."""
        columns, rates = diagonal.columns, diagonal.inverse / self.bound
        result = w.copy()
        coefficients, thresholds = result[:, :columns], self.risk.spec.l1 * rates
        coefficients -= diagonal.centred(slopes) * rates
        coefficients -= np.clip(coefficients, -thresholds, thresholds)
        coefficients *= rates > 0
        for row, old, slope in zip(result, w, slopes, strict=True) if self.risk.spec.intercept else ():
            row[-1] -= slope[-1] / diagonal.total / self.bound + inner(row[:-1] - old[:-1], diagonal.means)
        return result

    def _settled(self, coefficients: Floats, slopes: Floats, share: float, excess: float) -> bool:
        """Whether the least subgradient leaves no more than this `share` of the `excess` to gain.

        L2 bounds that gain, and so does the duality gap of the slopes shrunk to within l1. Except on trial, an estimate
        will do too: each coefficient is taken to move by at most its own size or a usual one, if no slope is near l1.
        """
        l1, l2, sizes = self.risk.spec.l1, self.risk.spec.l2, abs(coefficients)
        least = np.where(sizes == 0, abs(slopes) - l1, abs(slopes + np.copysign(l1, coefficients))).clip(0)
        steepest, norm = float(least.max()), float(sizes.sum())
        gap = steepest * norm + inner(least, sizes) + min(steepest / l1, 1) ** 2 * excess
        if gap <= share * excess or inner(least, least) <= 2 * l2 * share * excess:
            return True
        if self.on_trial or steepest > 1e-2 * l1:
            return False
        return inner(least, sizes.clip(norm / max(int(np.count_nonzero(sizes)), 1))) <= max(share, 1e-10) * excess

    def _accelerated(
        self, state: State, multiply: Operator, diagonal: Diagonal, start: Floats, gradient: Floats
    ) -> Iterator[Progress]:
        risk, columns = self.risk, diagonal.columns
        excess, norm, pace = risk.excess(state), risk.l1_norm(state.w), 1.0
        w, slopes = ahead, slopes_ahead = start, gradient
        while True:
            new = self._advance(diagonal, ahead, slopes_ahead)
            new_slopes, moved = gradient + multiply(way := new - start), new - ahead
            if diagonal.added is not None:
                new_slopes[:, :columns] += diagonal.added * way[:, :columns]
            length = self.bound * diagonal.product(moved, moved)
            if (bend := inner(moved, new_slopes - slopes_ahead)) > length > 1e-28 * excess:
                self.bound *= min(1.2 * bend / length, 10)
                continue
            gain = -inner(way, gradient + new_slopes) / 2
            gain += norm - risk.spec.l1 * float(abs(new[:, :columns]).sum())
            yield Progress(new, gain, self.bound * length, partial(diagonal.centred, new_slopes))
            if diagonal.product(moved, new - w) < 0:
                pace = 1.0  # the momentum points uphill
            pace, carried = (following := (1 + math.sqrt(1 + 4 * pace**2)) / 2), (pace - 1) / following
            ahead, slopes_ahead = new + carried * (new - w), new_slopes + carried * (new_slopes - slopes)
            w, slopes = new, new_slopes

    def _choose(self, pulls: Pulls, some: bool) -> None:
        """Put columns in play, with a copy of them if that pays. The last ones are kept while they will do."""
        risk, count = self.risk, pulls.wanted if some else self.risk.columns
        if self.part and len(self.columns) <= 1.5 * count and pulls.are_all_in(self.columns):
            return
        self.part, self.columns = None, pulls.hardest(count) if some else np.arange(count)
        if self.sweeps:  # by length, so that loops are predicted
            by_length = self.columns[np.argsort(-risk.passes.stored_in(self.columns), kind="stable")]
            if part := risk.passes.narrowed(by_length):
                self.part, self.columns = part, by_length
        elif some:
            self.part = risk.passes.narrowed(self.columns)

    def _solver(self, state: State) -> Solver:
        """A way to minimise the model on the columns in play."""
        if self.sweeps and self.part:
            self.offered = len(self.columns)
            return partial(relaxed, self.part.hessian_root(state.point), self.risk.spec.l1)
        return partial(self._accelerated, state, self.risk.hessian_in(state, self.columns, self.part))

    def _follow(
        self, series: Iterator[Progress], diagonal: Diagonal, state: State, goal: float, rough: bool
    ) -> tuple[Progress, bool]:
        """The last iterate that is worth making, and whether it is close enough to the model's minimum."""
        excess, first, least = self.risk.excess(state), math.nan, math.inf
        rounding = 1e-27 * excess
        checked = since = math.inf  # the size when the slopes were last checked, and the iterate when they first were
        for made, at in enumerate(itertools.islice(series, self.longest + 1)):
            self.made, (w, gain, size, slopes) = made, at
            self.patience -= 1
            first, least = first if made else size, min(least, size)
            if gain > goal and rough and size <= first * min(0.02, gain / excess):
                finished = True  # the step will be followed by others
            elif size > max(goal * 1e-5, rounding):
                finished = False
            elif not size or (not self.on_trial and (gain > goal or size <= rounding)):
                finished = True
            else:  # nearly equal columns hide their gain from small steps, but not from the slopes
                finished, since = False, min(since, made)
                if size <= checked / 2 or made % 32 == 0:
                    # Without a matrix to give way to, such columns would take minutes to trade their last digits.
                    share = max(goal / excess, 1e-5 if self.last_resort and made > 3 * since + 100 else 0)
                    finished, checked = self._settled(w[:, : diagonal.columns], slopes(), share, excess), size
            if not finished and (not size or hopeless(made, self.patience, least / first, 1e-18)):
                self.patience = -1
            if finished or self.patience < 0 or self.damping.is_needed(state, gain):
                break
        return at, finished

    def _give_way_if_slow(self, pulls: Pulls) -> None:
        if cut_short := self.made >= self.longest and pulls.fewest <= _LARGEST:
            self.most = max(self.most, min(2 * pulls.fewest, _LARGEST))
        if cut_short or self.patience < 0 or (pulls.needed <= self.most and self.made > 200):
            raise TooSlow

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        risk, pulls = self.risk, Pulls(self.risk, state, self.offered)
        self._give_way_if_slow(pulls)
        self.last_resort = pulls.fewest > max(_LARGEST, self.most)
        affordable = 4 * risk.factor_cost(pulls.fewest) / risk.pass_cost() if pulls.fewest <= _LARGEST else math.inf
        self.longest = int(min(max(affordable, 1000), 20_000))
        if self.sweeps:
            pulls.want_more(risk)
        at_once = self.on_trial and not self.sweeps  # a trial has too few passes to add columns by degrees
        some = (1.2 if self.sweeps else 2) * max(pulls.wanted, len(pulls.movable) * at_once) < risk.columns
        self.sweeps &= self.made < MOST_SWEEPS - 1
        self._choose(pulls, some)
        if self.sweeps and self.part:
            self.patience = 1.5 * sweeps_per_step(risk, self.columns) if pulls.needed <= self.most else math.inf
        columns, solver = self.columns, self._solver(state)
        plain = Diagonal(risk, state, self.part) if self.part else Diagonal(risk, state).within(columns, None)
        places, rough = risk.variables(columns), some or risk.spec.loss != "squared"
        start, gradient = (array.take(places).reshape(len(array), -1) for array in (state.w, state.gradient))
        for added in self.damping.rising(columns):
            diagonal = plain if added is None else plain.within(slice(None), added)
            at, finished = self._follow(solver(diagonal, start, gradient), diagonal, state, goal, rough)
            if not self.damping.is_needed(state, at.gain):
                break
        move, sizes = np.zeros(risk.shape), np.zeros(risk.size)
        move.put(places, at.w - start)
        sizes[places] = plain.flat_sizes()
        trusted = finished and added is None and pulls.are_all_in(columns)
        return Step(move, max(at.gain, 0), (self.previous or state) if trusted else None, sizes)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.previous = before
