"""The inverse of a Hessian, however ill-conditioned the columns are."""

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .algebra import Cholesky, times_transposed
from .risk import Risk, State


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
