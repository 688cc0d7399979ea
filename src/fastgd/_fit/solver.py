"""The outer loop: propose a step, search along it, and decide honestly when the optimum has been reached."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from .._core import inner
from .._types import Floats
from .choice import choose, suits_normal_equations
from .conjugate import Conjugate
from .diagonal import check_all_sizes
from .hessian import least_norm
from .hinge import leap, smooth
from .lasso import Lasso, TooMany
from .newton import Newton
from .passes import Passes, Point
from .proximal import Proximal
from .risk import Risk, State
from .search import Method, Step, TooSlow, search
from .secant import Secant
from .subspace import Subspace

type Ending = Literal["converged", "separable", "unbounded", "stuck", "out of iterations", "stopped"]
# Called with the iterations made, a function that gives w in raw units, and the risk. A true result stops the fit.
type Watcher = Callable[[int, Callable[[], Floats], float], object]

_VANISHED = 1e-16  # a gain, as a share of the risk


class Solution(NamedTuple):
    """`w` is in the columns' own units."""

    w: Floats
    risk: float
    n_iter: int
    ending: Ending


def relayed(watch: Watcher | None, raw: Callable[[Floats], Floats], before: int = 0) -> Watcher | None:
    """`watch`, for a solve in other coordinates that `raw` undoes, which starts `before` iterations into the fit."""
    return watch and (lambda n_iter, u, risk: watch(before + n_iter, lambda: raw(u()), risk))


def _start_by_normal_equations(risk: Risk) -> tuple[State, Method]:
    """For the squared loss, one pass gives the risk, the gradient and the Hessian."""
    w = risk.null_model()
    gram = risk.passes.normal_equations(w[0, -1])
    state = risk.state(Point(w, 0, gram[-1, -1] / 2, -gram[-1:, :-1], risk.totals.weight, None))
    H = risk.penalised(gram[:-1, :-1].copy())
    if state.risk == math.inf:
        risk.refuse_overflow()
    return state, Lasso(risk, risk.size, H) if risk.spec.l1 else Newton(risk, (state, H))


def _start(risk: Risk, init: Floats | None, method: Method) -> State:
    """The caller's start, or the optimum of a twentieth of the rows, unless no coefficients at all do better."""
    totals, spec, rows = risk.totals, risk.spec, min(risk.totals.rows // 20, 2**25 // risk.shape[1])
    if spec.loss == "squared" and not (spec.l1 or spec.l2):
        init = None if isinstance(method, Conjugate) else init  # conjugate gradients find the least norm only from 0
    elif init is None and rows >= 40 * risk.size and risk.pass_cost() > 600_000 and spec.loss != "huber":
        some = risk.passes.sample(rows)
        if spec.loss in ("squared", "poisson") or some.totals.targets.min() * rows > 5 * risk.size * some.totals.weight:
            rough = solve(some, None, risk.size / rows / 10, 12, None)
            init = rough.w if rough.ending == "converged" else None
            if init is not None and (state := risk.at(risk.moved(init, 1))).risk < rough.risk + abs(rough.risk) / 10:
                return state
            init = None
    null = risk.null
    if null.risk == math.inf and totals.has_offsets:
        null = risk.at(np.zeros(risk.shape))
    if null.risk == math.inf:
        risk.refuse_overflow()
    if init is None:
        return null
    given = risk.moved(init - init.mean(axis=0) if spec.outputs > 1 and not spec.l1 else init, 1)
    return min(null, risk.at(given), key=lambda state: state.risk)


class _Descent:
    def __init__(self, risk: Risk, state: State, method: Method, tol: float, gives_up: bool = False) -> None:
        self.risk, self.state, self.method, self.tol = risk, state, method, tol
        self.gives_up = gives_up
        self.n_iter, self.first_excess = 0, risk.excess(state)
        self.plateau: State | None = None  # where the gains became small without being trusted
        self.steps_on_plateau = self.polished = 0
        self.length = 1.0  # of the last step
        hinge = risk.spec.loss == "squared_hinge"
        self.next_leap = 0 if hinge and risk.spec.l2 and not risk.spec.l1 else math.inf
        self.next_smoothing = 25 if hinge else math.inf

    def propose(self, goal: float, state: State | None = None) -> Step:
        try:
            step = self.method.propose(state or self.state, goal)
            self.risk.check_sizes(step.sizes)
            return step
        except TooSlow as error:
            if self.gives_up:
                error.n_iter = self.n_iter
                raise
            self.method = choose(self.risk, self.method)
        except TooMany as error:
            self.method = Proximal(self.risk, error.patience, error.most)
        return self.propose(goal, state)

    def rounding(self, step: Step) -> float:
        """The gain that the rounding of the margins alone would show."""
        w, centre = self.state.w, self.risk.passes.centre
        squares = inner(w * w, step.sizes)
        if centre and not centre.explicitly:
            for c in range(len(w)):
                squares += inner(abs(w[c, :-1]), abs(centre.values)) ** 2 * float(step.sizes[-1])
        return 1e-30 * squares

    def trusted(self, step: Step) -> bool:
        """Whether a small gain means that little is left to gain.

        It does if the curvature has survived a step. In the exponential tail of a loss it does not: there a
        Newton step shrinks some row's curvature by e, and that row, which may be separable or a far outlier, can
        hide any amount of gain behind it.
        """
        risk, anchor = self.risk, step.anchor
        if anchor is None or risk.spec.loss == "squared":
            return anchor is not None
        if risk.damped(anchor):
            return False
        share = 0.6 ** min(max(self.length, 0.02), 1) if risk.spec.has_tails else 0.6  # a short step shrinks it less
        if anchor is self.state or risk.passes.flattened(anchor.point, self.state.point, share):
            return False
        # A row that has entered the hinge's zone may pull where a singular Hessian sees nothing.
        singular = risk.spec.loss == "squared_hinge" and isinstance(self.method, Newton) and self.method.inverse.deficit
        return not (singular and risk.passes.flattened(self.state.point, anchor.point, share))

    def finish(self, step: Step) -> Ending:
        """Take the last step, unseen if it moves no margin by over 3.

        Its small gain shows that of most rows. One with next to no curvature, such as a far outlier, could move any
        distance, and to the wrong side. Near a kink even a short move can cost more than the gain.
        """
        risk, state = self.risk, self.state
        w, least = state.w + step.move, 2 * step.gain * risk.totals.weight / 9
        safe = risk.spec.loss == "squared" or least < state.point.least_curvature
        if not risk.spec.kinked and (safe or not risk.passes.may_leap(state.point, risk.moved(step.move, -1), least)):
            lowest = risk.totals.saturated / risk.totals.weight
            self.state = State(Point(w, 0, 0, w, 0, None), max(state.risk - step.gain, lowest), state.gradient)
        elif step.move.any() and (seen := risk.at(w)).risk <= state.risk + 1e-14 * abs(state.risk):
            self.state = seen
        return "converged"

    def separated(self) -> bool:
        risk, totals = self.risk, self.risk.totals
        if risk.spec.loss == "poisson" or totals.has_offsets:
            zeros = risk.spec.loss != "poisson" or not totals.targets[0]
            return zeros and risk.excess(self.state) < 1e-12 * self.first_excess
        # A row on the wrong side, or on the boundary, costs at least log 2.
        return self.state.point.value < 0.5 * totals.lightest

    def margins_met(self) -> bool:
        """Whether an unpenalised squared hinge is 0 but for rounding, of which no share is worth gaining."""
        spec, lightest = self.risk.spec, self.risk.totals.lightest
        return spec.loss == "squared_hinge" and not (spec.l1 or spec.l2) and self.state.point.value < 1e-12 * lightest

    def stale(self) -> bool:
        """Whether a better model of the risk can be had without moving. If so, the next step will use it."""
        if self.risk.damped(self.state):
            self.set_damping(self.risk.least_damping)
        elif isinstance(self.method, Secant | Subspace):
            self.method.patience = -1
        elif isinstance(self.method, Proximal):
            return self.method.patience < 0
        elif not isinstance(self.method, Newton) or self.method.exact_at(self.state):
            return False
        if isinstance(self.method, Newton):
            self.method.forget()
        return True

    def held_by_outliers(self) -> bool:
        """Whether the steps on the plateau have moved no usual row. What lost curvature was then a far outlier, and
        its tail must be followed to the end, unless L2 bounds the gain that it could hide."""
        risk, gradient = self.risk, self.state.gradient
        if self.plateau is None or not risk.spec.has_tails:
            return False
        if inner(gradient, gradient) < 10 * risk.spec.l2 * self.tol * risk.excess(self.state):
            return False
        drift = risk.usual_curvature(self.state.w - self.plateau.w)[0]
        return bool(drift < 1e-4 * risk.null.point.curvature_sum / risk.totals.weight)

    def end_on_plateau(self) -> Ending:
        """The gains have vanished, although some rows keep losing curvature."""
        if self.plateau is None or self.steps_on_plateau <= 1:
            return "converged"
        if self.held_by_outliers():
            return "stuck"
        if not self.risk.may_lack_optimum:
            return "converged"
        self.state = self.plateau  # as good, with smaller coefficients
        return "unbounded"

    def run(self, max_iter: int, watch: Watcher | None) -> Ending:
        risk = self.risk
        while True:
            if (
                self.risk.may_lack_optimum or (risk.spec.loss == "poisson" and risk.spec.intercept)
            ) and self.separated():
                return "unbounded" if risk.spec.loss == "poisson" else "separable"
            if self.margins_met():
                return "converged"
            before, excess = self.state, risk.excess(self.state)
            goal = excess * (max(self.tol**2, 1e-20) if risk.small else self.tol)
            if self.plateau is not None and self.plateau.risk - before.risk > 10 * self.tol * excess:
                self.plateau, self.steps_on_plateau = None, 0
            step = self.propose(goal)
            if step.final:
                return self.finish(step)
            rounding = self.rounding(step)
            noise = 4e-16 * abs(before.risk) + 2 * math.sqrt(rounding * excess) + rounding
            small = step.final is None and step.gain <= max(self.tol * excess, rounding)
            if small and risk.spec.has_tails and risk.damped(before):
                self.set_damping(risk.least_damping)
                continue
            # Far enough along a tail the gradient is only rounding, and so would be any sign of settling.
            vanished = step.gain <= max(_VANISHED * excess, rounding)
            in_tail = risk.may_lack_optimum and vanished and self.steps_on_plateau > 2
            if small and not (in_tail and not self.held_by_outliers()) and self.trusted(step):
                self.plateau, self.steps_on_plateau = None, 0
                self.polished += 1
                if step.gain <= max(goal, rounding) or self.polished > 4:
                    return self.finish(step)
            elif small:
                self.plateau = self.plateau or before
                if isinstance(self.method, Newton) and step.anchor is not before:
                    self.method.anchor = None
                    continue
                over = step.anchor and ((vanished and self.steps_on_plateau) or self.steps_on_plateau > 20)
                if over and (self.steps_on_plateau > 100 or not self.held_by_outliers()):
                    if risk.damped(before) and self.stale():
                        continue
                    return self.end_on_plateau()
            if self.n_iter >= max_iter:
                return "out of iterations"

            found = search(risk, before, step, noise)
            if found is None or (found[0].risk >= before.risk and not small and step.gain < 100 * noise):
                if self.stale():
                    continue
                if step.anchor is None or step.gain > max(10 * self.tol * excess, 100 * noise):
                    return "unbounded" if self.end_on_plateau() == "unbounded" else "stuck"
                self.finish(step)
                return self.end_on_plateau()
            self.state, length = found
            self.length = length
            if length < 0.5 and self.n_iter >= min(self.next_leap, self.next_smoothing):
                self.pass_kinks(before.w + step.move, goal)
            self.method.learn(before, self.state, length)
            self.n_iter += 1
            self.steps_on_plateau += (self.plateau is not None) * (1 + (length > 8))
            self.adapt_damping(length, small)
            if watch and watch(self.n_iter, lambda: risk.moved(self.state.w, -1), self.state.risk):
                return "stopped"

    def pass_kinks(self, w: Floats, goal: float) -> None:
        """After a search has cut short the step to `w`."""

        def propose(state: State) -> Step:
            self.drop_hessian()
            return self.propose(goal, state)

        before = self.state
        if self.n_iter >= self.next_smoothing:
            self.state, self.next_smoothing = smooth(self.risk, before, propose), math.inf
        else:
            self.state = leap(self.risk, before, w, propose)
            self.next_leap = 2 * self.n_iter + 4 if self.state is before else self.next_leap
        self.drop_hessian()

    def drop_hessian(self) -> None:
        if isinstance(self.method, Newton):
            self.method.anchor = None

    def set_damping(self, damping: float) -> None:
        """For the very next step."""
        self.risk.damping = damping
        if self.state.point.damping != damping:
            self.state = self.risk.at(self.state.w)
        self.drop_hessian()

    def adapt_damping(self, length: float, nearly_done: bool) -> None:
        """Outside its zone Huber's loss is straight, as is a log loss far on the wrong side, and Newton's step does not
        see where those rows will bend. Damping lends them some curvature. It rises when steps fall short, and sinks
        when they succeed."""
        risk = self.risk
        if risk.spec.loss == "huber":
            factor = 1e-3 if nearly_done else 0.1 if length > 1 else 0.3 if length > 0.5 else 1 if length > 0.1 else 3
            risk.damping = min(max(risk.damping * factor, risk.least_damping), 1)
        elif risk.spec.has_tails and length >= 1:
            risk.damping = max(risk.damping / 10, risk.least_damping)
        elif risk.spec.has_tails and not nearly_done:
            if risk.damping < 1e-3:
                self.set_damping(0.03)
            risk.damping = 0.03


def solve(
    passes: Passes,
    init: Floats | None,
    tol: float,
    max_iter: int,
    watch: Watcher | None,
    only: Callable[[Risk], Method] | None = None,
) -> Solution:
    """Minimise the risk of `passes`, from `init` if that is given.

    With `only`, that makes the method, and no other takes over if it raises `TooSlow`.
    """
    risk = Risk(passes)
    spec, method = risk.spec, (only or choose)(risk)
    if init is None and suits_normal_equations(risk, method):
        descent = _Descent(risk, *_start_by_normal_equations(risk), tol)
        ending = _solve_at_once(descent) if max_iter and not watch else None
    else:
        descent, ending = _Descent(risk, _start(risk, init, method), method, tol, only is not None), None
    ending = ending or descent.run(max_iter, watch)
    w, value, method = descent.state.w, descent.state.risk, descent.method
    if isinstance(method, Newton) and method.lost and risk.may_lack_optimum and ending in ("converged", "stuck"):
        ending = "unbounded"
    elif isinstance(method, Newton) and method.blind and ending in ("converged", "out of iterations"):
        ending = "stuck"
    if ending == "stuck":
        check_all_sizes(risk)
    if isinstance(method, Newton) and method.flat is not None and len(method.flat):
        shortest = risk.at(least_norm(risk, w, method.flat))
        if shortest.risk <= value + 10 * tol * risk.excess(descent.state) + 1e-14 * descent.first_excess:
            w, value = shortest.w, shortest.risk
            if spec.loss == "squared" and ending == "converged":  # mend what the move's rounding spoiled
                step = method.propose(shortest, math.inf)
                move = step.move if method.exact else least_norm(risk, step.move, method.flat)  # which is then not tiny
                w, value = w + move, max(value - step.gain, 0)
    w = risk.moved(w, -1)
    if spec.outputs > 1:  # the loss ignores what all classes share, and L2 pulls on it too weakly for a solve to see
        shared = w.mean(axis=0, keepdims=True)
        if spec.l1:  # which has its own say in the coefficients
            shared[:, : risk.columns] = 0
        w, value = w - shared, value - spec.l2 / 2 * spec.outputs * risk.squared_norm(shared)
    return Solution(w, value, descent.n_iter, ending)


def _solve_at_once(descent: _Descent) -> Ending | None:
    """The normal equations need no second pass unless they, or the risk that they predict, lose many digits."""
    method, risk = descent.method, descent.state.risk
    if descent.risk.small or not isinstance(method, Newton):
        return None
    if method.flat is not None or method.inverse.factor.condition > 1e4:
        return None
    step = descent.propose(0)
    if step.gain > (1 - 1e-5) * risk:
        return None
    descent.n_iter = 1
    return descent.finish(step)
