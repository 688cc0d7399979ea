"""Proximal Newton steps for L1 with too many columns in play to hold a Hessian.

The quadratic model is minimised by accelerated proximal gradients with restarts (Beck and Teboulle, 2009;
O'Donoghue and Candès, 2015), in the metric of the Hessian's diagonal, on the columns in play if those are under
half of all.
"""

import math

import numpy as np

from .._core import inner
from .._types import Floats
from .diagonal import Diagonal
from .lasso import Pulls
from .risk import Risk, State
from .search import Step, TooSlow, hopeless


class Proximal:
    """With finite `patience` it is on trial: it must prove its result, and gives up after that many passes."""

    def __init__(self, risk: Risk, patience: float) -> None:
        self.patience = patience
        self.risk, self.bound = risk, 1.0  # on the Hessian's eigenvalues in that metric
        self.previous: State | None = None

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

    def _proven(self, diagonal: Diagonal, w: Floats, slopes: Floats, share: float) -> bool:
        """Whether at most this `share` of the risk is left to gain. The least subgradient times |w|₁ bounds that gain,
        and l1·|w|₁ is less than the risk."""
        l1, coefficients, rest = self.risk.spec.l1, w[:, : diagonal.columns], diagonal.centred(slopes)
        least = np.where(coefficients == 0, abs(rest) - l1, abs(rest + np.copysign(l1, coefficients)))
        return bool(least.max() <= share * l1)

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        if self.patience < 0:
            raise TooSlow
        risk, pulls, whole = self.risk, Pulls(self.risk, state), Diagonal(self.risk, state)
        some = 2 * pulls.wanted < risk.columns
        columns = pulls.hardest(pulls.wanted) if some else np.arange(risk.columns)
        places, diagonal, multiply = risk.variables(columns), whole.within(columns), risk.hessian_in(state, columns)
        start, gradient = (array.take(places).reshape(len(array), -1) for array in (state.w, state.gradient))
        excess, norm, rough = risk.excess(state), risk.l1_norm(state.w), some or risk.spec.loss != "squared"
        w, slopes = ahead, slopes_ahead = start, gradient
        pace, first, least, gain, finished = 1.0, math.nan, math.inf, 0.0, False
        for made in range(20_000):
            self.patience -= 1
            new = self._advance(diagonal, ahead, slopes_ahead)
            new_slopes, moved = gradient + multiply(new - start), new - ahead
            length = self.bound * diagonal.squared_length(moved)
            if (bend := inner(moved, new_slopes - slopes_ahead)) > length > 1e-28 * excess:
                self.bound *= min(1.2 * bend / length, 10)
                continue
            gain = -inner(new - start, gradient + new_slopes) / 2
            gain += norm - risk.spec.l1 * float(abs(new[:, : len(columns)]).sum())
            size = self.bound * length  # about the squared gradient that is left
            first = size if math.isnan(first) else first
            enough = first * min(0.02, gain / excess) if gain > goal and rough else 0
            least = min(least, size)
            finished = size <= max(enough, goal * 1e-5, 1e-27 * excess)
            if finished and size > enough and self.patience < math.inf:
                finished = self._proven(diagonal, new, new_slopes, goal / excess)
            if not finished and (not size or hopeless(made, self.patience, least / first, 1e-18)):
                self.patience = -1
            if finished or self.patience < 0:
                w = new
                break
            if diagonal.squared_length(moved + (new - w)) < diagonal.squared_length(moved - (new - w)):
                pace = 1.0  # the momentum points uphill
            pace, carried = (following := (1 + math.sqrt(1 + 4 * pace**2)) / 2), (pace - 1) / following
            ahead, slopes_ahead = new + carried * (new - w), new_slopes + carried * (new_slopes - slopes)
            w, slopes = new, new_slopes
        move, complete = np.zeros(risk.shape), len(pulls.movable) <= len(columns)
        move.put(places, w - start)
        return Step(move, max(gain, 0), (self.previous or state) if finished and complete else None, whole.flat_sizes())

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        self.previous = before
