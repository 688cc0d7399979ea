"""Steps from a factored Hessian, corrected by L-BFGS while that is cheaper than taking a new one."""

import math

from .._core import inner
from .._types import Floats
from .hessian import Inverse
from .pairs import Pairs
from .risk import Risk, State
from .sampler import AMPLE, Sampler
from .search import Step


class Newton:
    """For smooth problems whose Hessian is small enough to hold."""

    def __init__(self, risk: Risk, known: tuple[State, Floats] | None = None) -> None:
        self.risk, self.sampler = risk, Sampler(risk)
        self.anchor: State | None = None
        self.pairs = Pairs()
        self.age, self.gain, self.exact = 0, math.inf, True
        self.flat: Floats | None = None  # the directions that X itself lacks, once a Hessian has lacked any
        self.ill_conditioned = False  # whether X itself needs `resolve`
        self.lost = False  # whether every row that varies along some other direction has lost its curvature
        self.collapsed: Floats | None = None  # the last such direction
        self.thorough = True  # whether to `resolve` even then, as it does until such a step leads nowhere
        if known:
            self._factor(*known, exact=True)

    def _factor(self, state: State, H: Floats, exact: bool) -> bool:
        risk = self.risk
        self.inverse = inverse = Inverse(risk, H, risk.may_lack_optimum and self.flat is not None)
        self.exact, self.lost = exact, inverse.faded
        if risk.narrow and not exact and not inverse.factor.survives_float32():
            return False
        doubtful = inverse.deficit > len(self.flat) if self.flat is not None else inverse.deficit or inverse.shaky()
        if not exact and doubtful and self.flat is None and inverse.lacks_only_flat(risk.null):
            self.flat, doubtful = inverse.flat, False
        if not exact and (doubtful or self.ill_conditioned or inverse.faded):
            return False
        if doubtful and self.flat is None and risk.spec.loss != "squared" and state.w[:, : risk.columns].any():
            plain = Inverse(risk, risk.penalised(risk.passes.hessian(risk.null.point, None)))
            plain.resolve(risk.null)
            self.flat, self.ill_conditioned = plain.flat, len(plain.basis) > 0
            doubtful = inverse.deficit > len(self.flat)
        if risk.may_lack_optimum and state.w[:, : risk.columns].any() and (doubtful or inverse.factor.condition > 1e7):
            self.collapsed = inverse.collapsed(state, self.collapsed)
            self.lost |= self.collapsed is not None
        if (doubtful or self.ill_conditioned) and (not self.lost or (self.thorough and inverse.factor.rank)):
            known = 0 if self.flat is None else len(self.flat)
            inverse.resolve(state, known, 2 * risk.spec.outputs if self.lost else None)
            if self.flat is None:
                self.flat, self.ill_conditioned = inverse.flat, len(inverse.basis) > 0
        self.anchor, self.pairs, self.age = state, Pairs(), 0
        return True

    @property
    def blind(self) -> bool:
        """Whether a direction that X has is lost in the rounding of a far outlier's part."""
        if self.flat is None or not self.risk.spec.has_tails:
            return False
        return len(self.inverse.flat) > len(self.flat)

    def _renew(self, state: State) -> None:
        while not self._factor(state, *self.sampler.draw(state)):
            if not self.risk.narrow:
                self.sampler.growth = math.inf  # the draw may have missed a direction
            self.risk.narrow = False

    def exact_at(self, state: State) -> bool:
        """Whether no better Hessian could be had at `state`."""
        fragile = self.lost and len(self.inverse.basis) > 0
        return self.exact and not fragile and (self.anchor is state or self.risk.spec.loss == "squared")

    def forget(self) -> None:
        """Take the next Hessian afresh, and exactly if this one was fresh."""
        if not self.age:
            self.thorough &= not self.lost
            self.sampler.growth, self.risk.narrow = math.inf, False
        self.anchor = None

    def _renewal_pays(self, gain: float, goal: float) -> bool:
        risk, width = self.risk, self.risk.shape[1]
        cost = (
            self.sampler.rows_for(risk.columns) * risk.gram_cost(width) + risk.factor_cost(risk.size)
        ) / risk.pass_cost()
        rate = gain / self.gain if self.gain > 0 else math.inf
        if risk.spec.loss == "squared":
            return not self.exact and self.age > 2 + cost and rate > 0.3 and gain > goal
        if risk.spec.kinked or self.age > 2 + 2 * cost:
            return gain > goal
        left = math.log(goal / gain) / math.log(rate) if 0 < rate < 1 and gain > goal > 0 else math.inf * (gain > goal)
        return left > 2 + cost and self.age >= cost / 3

    def propose(self, state: State, goal: float) -> Step:
        """See `Method`."""
        if self.anchor is None:
            self._renew(state)
        if self.risk.spec.loss == "squared" and len(self.inverse.basis) > 0:
            return Step(*self.inverse.least_squares(state), self.anchor, self.inverse.sizes)
        move = self.pairs.move(state.gradient, self.inverse.solve)
        gain = -inner(state.gradient, move) / 2
        if self.pairs.kept and gain <= goal:  # old pairs must not hide what the factor alone still sees
            gain = max(gain, inner(state.gradient, self.inverse.solve(state.gradient)) / 2)
        if self.age and self._renewal_pays(gain, goal):
            if self.risk.spec.loss == "squared":
                self.sampler.growth *= 6
            self.anchor = None
            return self.propose(state, goal)
        self.gain = gain
        close = not self.exact and goal / 4 < gain <= goal  # a draw of a few rows per column can be that far out
        doubtful = close and self.sampler.rows_for(self.risk.columns) < AMPLE * self.risk.columns
        return Step(move, gain, self.anchor, self.inverse.sizes, False if doubtful else None)

    def learn(self, before: State, after: State, length: float) -> None:
        """See `Method`."""
        if not self.exact and not self.age and length < 0.2 and not self.risk.spec.kinked:
            self.sampler.growth *= 6
        # In passes, of which a long search takes several. A step that is far too long shows that more such will follow.
        self.age += 1 if length > 0.1 else 5 if length > 0.02 else 35
        if not (self.exact and self.risk.spec.loss == "squared"):
            self.pairs.add(before, after)
