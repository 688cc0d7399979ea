"""Hessians from as few rows as will do, and their inverses however ill-conditioned the columns are."""

import math
from functools import partial

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .algebra import Cholesky, times_transposed
from .diagonal import Diagonal
from .risk import Risk, State

AMPLE = 30.0  # rows per column, for an estimate that needs no mending
# For products in float32: the least mean square of a column, and the share of the curvature below which a row would
# bring slow subnormal numbers.
LEAST_SQUARE, FAINT = 1e-20, 1e-30


class Sampler:
    """Draws rows in proportion to their curvature, and more of them whenever a draw proves too small."""

    def __init__(self, risk: Risk) -> None:
        self.risk, self.growth, self.draws = risk, 1.0, 0
        self.scales: Floats | None = None  # for the rows' importance, once curvature alone will not do

    def rows_for(self, width: int) -> float:
        """About what a part of a pass pays for, but enough to estimate `width` columns; or all of them.

        Where L-BFGS can mend a rough estimate, the dearer a row is beside a pass, the fewer are enough. With classes
        this many are drawn for each pair, and a class learns from its pairs with all the others.
        """
        risk, rows, spec = self.risk, self.risk.totals.rows, self.risk.spec
        affordable, each = risk.pass_cost() / risk.gram_cost(width), AMPLE
        others = max(1, spec.outputs - 1)
        if spec.outputs == 1 and not (spec.l1 or spec.kinked):
            each = min(max((10 if spec.loss == "squared" else 5) * math.sqrt(affordable / width), 3), each)
        wanted = self.growth * max((each * width + 2000) / others, affordable / (2 if others == 1 else 8))
        if risk.mostly_zeros:  # whose whole Hessian is cheap, and whose rare dummies a plain draw would miss
            return wanted if 6 * wanted < rows and not spec.kinked and self._worth_weighing(width) else rows
        return wanted if (1.5 + each / AMPLE / 2) * wanted <= rows else rows

    def _worth_weighing(self, width: int) -> bool:
        """Whether the rows' importance, which takes two passes to find, may spare more."""
        risk = self.risk
        whole = risk.totals.rows * risk.gram_cost(width) / risk.pass_cost()
        return 4 * width > risk.columns and whole > (7 if risk.spec.loss == "squared" else 3)

    def _weigh(self, state: State) -> None:
        """Give each column an equal share of the draw, and a fifth of it to the rows alike."""
        diagonal = Diagonal(self.risk, state)
        sizes = diagonal.squares + self.risk.spec.l2
        inverse = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-280)
        count = inner(inverse, diagonal.squares) + 1
        self.scales = np.append(diagonal.total * inverse, count / 4) / (1.25 * count)

    def _agree(self, first: Floats, second: Floats) -> bool:
        """Heavy tails and rare values show as two diagonals that disagree. Among weighed rows no column is missed,
        but each may rest on a few dozen."""
        if self.scales is None:
            return bool((abs(first - second) < 0.4 * first).all())
        return bool((abs(first - second) <= (first + second) / 2 + self.risk.spec.l2 * self.risk.totals.weight).all())

    def draw(self, state: State, places: Array | None = None) -> tuple[Floats, bool]:
        """The risk's Hessian at these places of w, and whether it is exact."""
        risk = self.risk
        H, whole = self._summed(state, places)
        least = H.diagonal().min() / risk.totals.weight + risk.spec.l2
        if risk.narrow and not (H.trace() < math.inf and least > LEAST_SQUARE):
            risk.narrow = False  # the squares are beyond float32's range
            return self.draw(state, places)
        return risk.penalised(H, places), whole and not risk.narrow

    def _summed(self, state: State, places: Array | None) -> tuple[Floats, bool]:
        risk, point = self.risk, state.point
        hessian = partial(risk.passes.hessian, point, places, narrow=risk.narrow)
        width = risk.columns if places is None else len(set((places % risk.shape[1]).tolist()))
        failed = risk.mostly_zeros
        while (rows := self.rows_for(width)) < risk.totals.rows:
            if failed and self.scales is None:
                self._weigh(state)
            threshold = 2 * point.curvature_sum / rows / max(1, risk.spec.outputs - 1)
            self.draws += 2
            first, second = (hessian(self.scales, threshold=threshold, seed=self.draws + h) for h in (0, 1))
            if self._agree(first.diagonal(), second.diagonal()):
                first += second
                first /= 2
                return first, False
            if not (failed := self.scales is None and self._worth_weighing(width)):
                self.growth *= 3
        return hessian(threshold=risk.narrow * FAINT * point.curvature_sum), True


def gauge_weights(H: Floats, outputs: int) -> Floats:
    """Softmax ignores what is added to every class alike. These curvatures, one per column, pin that down."""
    weights: Floats = H.diagonal().reshape(outputs, -1).mean(axis=0) / outputs
    return weights


class Inverse:
    """H⁻¹ on the directions in which the risk curves, with `flat` spanning the others, if they were looked for.

    A Gram matrix cannot tell a direction of under 1e-8 times the columns' size from one of none. `resolve` then
    measures the doubtful directions on the rows themselves, and factors again in the better basis that results.
    """

    def __init__(self, risk: Risk, H: Floats) -> None:
        self.risk, (outputs, width) = risk, risk.shape
        self.gauge = None
        if outputs > 1:
            self.gauge, places = gauge_weights(H, outputs), np.arange(width)
            H.reshape(outputs, width, outputs, width)[:, places, :, places] += self.gauge[:, None, None]
        # Large columns first keeps the regressions in `flat` small, and so the least norm well conditioned.
        priority = H.diagonal().copy()
        priority[width - 1 :: width] = np.inf if risk.spec.intercept else priority[width - 1 :: width]
        self.factor = Cholesky(H, priority=priority)
        self.basis: Floats | None = None  # if set, it replaces the factor: H⁻¹ = basisᵀ·basis
        self.flat = np.empty((0, len(H)))
        self.deficit = len(H) - self.factor.rank

    def solve(self, g: Floats) -> Floats:
        """H⁻¹·g."""
        if self.basis is None:
            return self.factor.solve(g)
        return times_transposed(self.basis.T, times_transposed(self.basis, g.ravel())).reshape(g.shape)

    def least_squares(self, state: State) -> tuple[Floats, float]:
        """Newton's step and its gain, from slopes measured along the basis. The ordinary gradient's rounding would
        be magnified by the square of the condition number."""
        risk, basis = self.risk, self.basis
        assert basis is not None
        slopes = risk.passes.project(state.point, np.vstack([basis, state.w]), True)[-1, :-1] / risk.totals.weight
        slopes += risk.spec.l2 * times_transposed(basis[:, : risk.columns], state.w[0, : risk.columns])
        return -times_transposed(basis.T, slopes)[None], inner(slopes, slopes) / 2

    def _measure(self, state: State, basis: Floats) -> Floats:
        risk = self.risk
        gram = risk.passes.project(state.point, basis, False) / risk.totals.weight
        by_output = basis.reshape(len(basis), *risk.shape)
        if risk.spec.l2:
            coefficients = by_output[:, :, : risk.columns].reshape(len(basis), -1)
            gram += risk.spec.l2 * times_transposed(coefficients, coefficients)
        if self.gauge is not None:
            shared = by_output.sum(axis=1)
            gram += times_transposed(shared * self.gauge, shared)
        return gram

    def shaky(self) -> bool:
        """Whether rounding may have passed for curvature."""
        return self.factor.condition() > 1e10

    def collapsed(self, state: State, suspect: Floats | None) -> Floats | None:
        """A direction that is flat, or nearly so, but had far more curvature at the null model, and not just from
        outliers; or None. The `suspect` is tried first."""
        directions = np.vstack([self.factor.remainders(), self.factor.weakest()]) if suspect is None else suspect
        now, once = (self._measure(at, directions).diagonal() for at in (state, self.risk.null))
        if (now < 1e-7 * once).any():
            once = np.minimum(once, self.risk.usual_curvature(directions))
        if len(found := np.flatnonzero(now < 1e-7 * once)):
            best = int(found[np.argmin(now[found] / once[found])])
            return np.array(directions[best : best + 1], np.float64)
        return None if suspect is None else self.collapsed(state, None)

    def _is_flat(self, basis: Floats, curvatures: Floats | float) -> Array:
        risk, sizes = self.risk, np.sqrt(self.factor.diagonal).reshape(self.risk.shape)
        # The size below which a column's part in a sum is rounding: ours, or that of its values before centring.
        noise = 5e-14 * sizes
        if risk.passes.centre:
            noise[:, :-1] += 2e-16 * abs(risk.passes.centre.values) * sizes[:, -1:]
        return np.asarray(curvatures <= times_transposed(abs(basis), noise.ravel()) ** 2)

    def _cleaned(self, basis: Floats) -> Floats:
        """Rounding in a tiny column's entry would be huge in its own units, and decide the norm."""
        parts = abs(basis) * (sizes := np.sqrt(self.factor.diagonal))
        return np.where((parts < 1e-11 * parts.max(axis=1, keepdims=True)) & (sizes > 0), 0, basis)

    def lacks_only_flat(self, state: State) -> bool:
        """Whether the factor is sound, and no row varies along the directions that it lacks. They become `flat`."""
        factor = self.factor
        self.flat = self._cleaned(factor.remainders())
        live = self.flat[factor.diagonal[factor.order[factor.rank :]] > 0]
        if self.shaky():
            return False
        return not len(live) or bool(self._is_flat(live, self._measure(state, live).diagonal()).all())

    def _set_aside(self, state: State, basis: Floats, doubtful: Floats) -> tuple[Floats, Floats]:
        """With classes, measuring all of a whitening `basis` would cost dozens of Hessians. So split off the rows that
        rounding cannot have spoiled, and make the rest and the `doubtful` ones, in place, orthogonal to those."""
        if self.gauge is None:
            return basis[:0], basis
        sizes = self.factor.diagonal
        fair = times_transposed(basis * basis, sizes) < 1e7
        fair[0] = False  # so that something is left to measure
        sound, rest = basis[fair], basis[~fair]
        for v in (*rest, *doubtful):
            if inner(v * v, sizes):
                move = v.reshape(self.risk.shape)
                pull = self.risk.multiply(state, move) + self.gauge * move.sum(axis=0)
                v -= times_transposed(sound.T, times_transposed(sound, pull.ravel()))
        return sound, rest

    def resolve(self, state: State, most: int | None = None) -> None:
        """Tell the flat directions from the merely small ones, or only the `most` steepest. H must be exact."""
        factor, doubtful = self.factor, self.factor.remainders()
        if most is not None:
            sizes = times_transposed(abs(doubtful), np.sqrt(factor.diagonal))
            slopes = abs(times_transposed(doubtful, state.gradient.ravel())) / np.where(sizes, sizes, 1)
            doubtful = doubtful[np.argsort(-slopes, kind="stable")[:most]]
        elif self.lacks_only_flat(state):
            return
        (sound, basis), flats = self._set_aside(state, factor.whitening(), doubtful), []
        for _ in range(4):
            priority = np.repeat([1.0, 0.0], [len(basis), len(doubtful)])
            basis = np.vstack([basis, doubtful])
            gram = self._measure(state, basis)
            gone = self._is_flat(basis, gram.diagonal())
            flats.append(basis[gone])
            again = Cholesky(gram[np.ix_(~gone, ~gone)], 1e-8, priority[~gone])
            basis, doubtful = (
                times_transposed(part, basis[~gone].T) for part in (again.whitening(), again.remainders())
            )
            gone = self._is_flat(basis, 1.0)
            flats.append(basis[gone])
            basis = basis[~gone]
            if not len(doubtful):
                break
        self.flat = self._cleaned(np.vstack([*flats, doubtful]))
        if most is not None:  # a slope that is only rounding would send w far along a direction that rows have left
            rounding = 1e-14 * times_transposed(abs(basis), np.sqrt(factor.diagonal))
            basis = basis[(rounding <= 1e-9) | (rounding < abs(times_transposed(basis, state.gradient.ravel())))]
        self.basis = np.vstack([sound, basis])


def least_norm(risk: Risk, w: Floats, flat: Floats) -> Floats:
    """Move `w` along the `flat` directions to where its coefficients are shortest."""
    counted: Floats = flat.reshape(len(flat), *risk.shape).copy()
    counted[:, :, risk.columns :] = 0
    counted = counted.reshape(flat.shape)
    factor = Cholesky(times_transposed(counted, counted), 1e-14)
    for _ in range(2):  # the second round mends the first's rounding
        w = w - times_transposed(flat.T, factor.solve(times_transposed(counted, w.ravel()))).reshape(w.shape)
    return w
