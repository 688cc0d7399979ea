"""A proposed step, the methods that propose them, and the line search along one."""

import math
from typing import NamedTuple, Protocol

from .._types import Floats
from .risk import Risk, State


class Step(NamedTuple):
    """A move of w, and the fall in risk that the method's model of the risk expects from it."""

    move: Floats
    gain: float
    # Where the model's curvature was taken, if its gain is to be believed as long as that still holds.
    anchor: State | None
    sizes: Floats  # the diagonal of the Hessian, or about that
    final: bool | None = None  # whether the fit ends here, if the method knows better than the gain shows


class TooSlow(Exception):
    """Factoring the Hessian would by now have been quicker."""

    n_iter = 0  # that the fit had made


def hopeless(made: int, patience: float, progress: float, needed: float) -> bool:
    """Whether an iteration that has shrunk its squared residual to the share `progress` would, at half as much again
    as that pace, still not reach the share `needed` in `patience` more products."""
    return patience < 0 or (made >= 5 + patience / 10 and progress ** (1.5 * patience / made + 1) > needed)


class Method(Protocol):
    """A way to propose steps."""

    def propose(self, state: State, goal: float) -> Step:
        """A step from `state`. Gains below `goal` do not matter."""

    def learn(self, before: State, after: State, length: float) -> None:
        """Hear how the last step went: `length` times it was taken."""


class _Probe(NamedTuple):
    length: float
    risk: float
    slope: float


def _foot_of_wall(risk: Risk, low: _Probe, high: _Probe) -> float:
    """Where the slope would vanish if its steep rise were one far outlier's loss; or NaN.

    A log loss is straight beyond the row's boundary, which the two tangents then meet at, and exponential before it.
    """
    if risk.spec.loss not in ("logistic", "softmax", "squared_hinge") or not -100 * low.slope < high.slope < math.inf:
        return math.nan
    rise, steepness = high.risk - low.risk - (high.length - low.length) * low.slope, high.slope - low.slope
    if risk.spec.loss == "squared_hinge":
        return high.length - 2 * rise / steepness * high.slope / steepness
    e_folds = 1 if rise * risk.totals.rows > 1 else math.log(steepness / -low.slope)
    return high.length - e_folds * rise / steepness


def search(risk: Risk, start: State, step: Step, noise: float) -> tuple[State, float] | None:
    """A better point along `step` and how far along it is, or None if there is none.

    The risk is convex, so its slope brackets the minimum, and keeps doing so when differences of the risk itself
    are lost in `noise`.
    """
    if step.gain < noise and risk.spec.loss == "squared":
        return None
    first = -risk.slope(start, -step.move)
    low, high = _Probe(0, start.risk, first), _Probe(math.inf, math.inf, math.inf)
    length, best = 1.0, None
    for trial in range(60 if first < 0 else 0):
        state = risk.at(start.w + length * step.move)
        slope = risk.slope(state, step.move) if state.risk < math.inf else math.inf
        falls = state.risk <= start.risk - 1e-4 * length * step.gain + noise
        if falls and (best is None or slope <= 0 or state.risk < best[0].risk):
            best = state, length
        if falls and slope < 0:
            low = _Probe(length, state.risk, slope)
        else:
            high = _Probe(length, state.risk, slope)
        bracketed = high.length < math.inf
        if best and (trial >= 14 or (falls and _settled(risk, length, slope / first, bracketed))):
            break
        if not bracketed:
            length *= 4 if risk.spec.kinked else 2
        elif low.length < (length := _foot_of_wall(risk, low, high)) < high.length:
            continue
        elif low.length and high.length > 8 * low.length:
            length = math.sqrt(low.length * high.length)
        else:  # where the slope would vanish if it were linear, kept away from the ends
            share = low.slope / (low.slope - high.slope) if high.slope > low.slope else 0.5
            share = min(max(share, 0.1 if low.length or trial < 2 else 0.01), 0.9 if trial < 2 else 0.5)
            length = low.length + (high.length - low.length) * share
        # At a kink even a step that gains nothing is worth taking: it brings the row in the way into its zone.
        if bracketed and length * -first < noise * 1e-3 and not risk.spec.kinked:
            break
    return best


def _settled(risk: Risk, length: float, left: float, bracketed: bool) -> bool:
    """Whether a point that lowers the risk is good enough, with this share of the first slope `left` there."""
    if risk.spec.l1 and length == 1:  # the whole step is the one that lands on exact zeros
        return True
    if risk.spec.kinked:  # near the minimum, so that the rows in the way have entered their zone
        return abs(left) <= 0.1
    if bracketed:
        return abs(left) <= 0.5 or length > 1
    # An exponential tail leaves 1/e of the slope after a Newton step, and is worth following further.
    least, longest = (1e-4, 16) if risk.may_lack_optimum else (0.02, 8)
    return left <= (0.25 if length == 1 else least) or length >= longest
