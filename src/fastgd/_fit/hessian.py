"""The inverse of a Hessian, however ill-conditioned the columns are."""

import numpy as np

from .._core import inner
from .._types import Array, Floats
from .algebra import Cholesky, times_transposed
from .risk import Risk, State


class Inverse:
    """H⁻¹ on the directions in which the risk curves, with `flat` spanning the others, if they were looked for.

    A Gram matrix cannot tell a direction of under 1e-8 times the columns' size from one of none. `resolve` then keeps
    the sound part of the factor, and measures the other directions on the rows themselves.

    Softmax ignores what is added to every class alike, so in each column the class of most curvature is held still. A
    class that loses its curvature there is then merely small, not nearly dependent on the others.
    """

    def __init__(self, risk: Risk, H: Floats, small_first: bool = False) -> None:
        """Large columns first keeps the regressions in `flat` small, and so the least norm well conditioned. With
        `small_first`, a level that is losing its curvature does not drown in the rounding of the others."""
        self.risk, (outputs, width), self.sizes = risk, risk.shape, H.diagonal().copy()
        self.faded = False  # whether the rows that vary in some column have next to no curvature left
        if risk.may_lack_optimum and (centre := risk.passes.centre) and not centre.explicitly:
            # Such a column's slope keeps the rounding of the intercept's, however far its own curvature has faded.
            sizes = self.sizes.reshape(risk.shape)
            np.maximum(sizes[:, :-1], 1e-14 * centre.values**2 * sizes[:, -1:], out=sizes[:, :-1])
            self.faded = bool((self.sizes > H.diagonal()).any())
            np.fill_diagonal(H, self.sizes)
        priority = -self.sizes if small_first else self.sizes.copy()
        if risk.spec.intercept and not small_first:
            priority[width - 1 :: width] = np.inf
        if outputs > 1:
            priority[self.sizes.reshape(risk.shape).argmax(axis=0) * width + np.arange(width)] = -np.inf
            columns = np.arange(risk.columns)
            H.reshape(outputs, width, outputs, width)[:, columns, :, columns] -= risk.spec.l2 / outputs
        self.factor = Cholesky(H, priority=priority)
        self.flat = self.basis = np.empty((0, len(H)))  # H⁻¹ is the factor's inverse plus basisᵀ·basis
        self.deficit = self.factor.size - self.factor.rank

    def _shared_out(self, moves: Floats) -> Floats:
        """Less their mean over the classes, as L2 wants them."""
        if self.risk.spec.outputs == 1 or not self.risk.spec.l2:
            return moves
        by_output = moves.reshape(-1, *self.risk.shape)
        centred: Floats = by_output - by_output.sum(axis=1, keepdims=True) / by_output.shape[1]
        return centred.reshape(moves.shape)

    def _solve_sound(self, g: Floats) -> Floats:
        return self._shared_out(self.factor.solve(self._shared_out(g)))

    def solve(self, g: Floats) -> Floats:
        """H⁻¹·g."""
        move = self._solve_sound(g)
        if len(self.basis):
            move += times_transposed(self.basis.T, times_transposed(self.basis, g.ravel())).reshape(g.shape)
        return move

    def least_squares(self, state: State) -> tuple[Floats, float]:
        """Newton's step and its gain, from slopes measured along the basis. The ordinary gradient's rounding would
        be magnified by the square of the condition number."""
        risk, basis, move = self.risk, self.basis, -self._solve_sound(state.gradient)
        slopes = risk.passes.project(state.point, np.vstack([basis, state.w]), True)[-1, :-1] / risk.totals.weight
        slopes += risk.spec.l2 * times_transposed(basis[:, : risk.columns], state.w[0, : risk.columns])
        return move - times_transposed(basis.T, slopes), (inner(slopes, slopes) - inner(move, state.gradient)) / 2

    def _measure(self, state: State, basis: Floats) -> Floats:
        risk = self.risk
        gram = risk.passes.project(state.point, basis, False) / risk.totals.weight
        if risk.spec.l2:
            coefficients = basis.reshape(len(basis), *risk.shape)[:, :, : risk.columns].reshape(len(basis), -1)
            gram += risk.spec.l2 * times_transposed(coefficients, coefficients)
        return gram

    def shaky(self) -> bool:
        """Whether rounding may have passed for curvature."""
        return self.factor.condition > 1e10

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

    def _noise(self, basis: Floats) -> Floats:
        """The curvature up to which each of these directions counts as flat."""
        risk, sizes = self.risk, np.sqrt(self.sizes).reshape(self.risk.shape)
        # The size below which a column's part in a sum is rounding: ours, or that of its values before centring.
        noise = 5e-14 * sizes
        if risk.passes.centre:
            noise[:, :-1] += 2e-16 * abs(risk.passes.centre.values) * sizes[:, -1:]
        return times_transposed(abs(basis), noise.ravel()) ** 2

    def _cleaned(self, basis: Floats) -> Floats:
        """Rounding in a tiny column's entry would be huge in its own units, and decide the norm."""
        parts = abs(basis) * (sizes := np.sqrt(self.sizes))
        return np.where((parts < 1e-11 * parts.max(axis=1, keepdims=True)) & (sizes > 0), 0, basis)

    def _curved(self, state: State, basis: Floats) -> Array:
        """Along which of these directions some row varies."""
        curved: Array = times_transposed(abs(basis), self.sizes) > 0
        if curved.any():
            curved[curved] = ~(self._measure(state, live := basis[curved]).diagonal() <= self._noise(live))
        return curved

    def lacks_only_flat(self, state: State) -> bool:
        """Whether the factor is sound, and no row varies along the directions that it lacks. They become `flat`."""
        self.flat = self._cleaned(self._shared_out(self.factor.remainders()))
        return not (self.shaky() or self._curved(state, self.flat).any())

    def _set_apart(self, state: State, directions: Floats) -> None:
        """In place, take out what rounding has left in them of the sound directions."""
        for v in directions:
            v -= self._solve_sound(self.risk.multiply(state, v.reshape(self.risk.shape))).ravel()

    def resolve(self, state: State, known: int = 0, most: int | None = None) -> None:
        """Tell the flat directions from the merely small ones, or only the `most` steepest. H must be exact.

        X itself is `known` to lack that many, so any beyond the rest are rounding.
        """
        factor, rank = self.factor, self.factor.rank
        while factor.rank > 1 and self.shaky():
            factor.shorten()
        doubtful, gradient = self._shared_out(factor.remainders()), state.gradient.ravel()
        if most is not None:
            sizes = times_transposed(abs(doubtful), np.sqrt(self.sizes))
            slopes = abs(times_transposed(doubtful, gradient)) / np.where(sizes, sizes, 1)
            doubtful = doubtful[np.argsort(-slopes, kind="stable")[: most + rank - factor.rank]]
        curved = self._curved(state, cleaned := self._cleaned(doubtful))
        basis, flats, doubtful = self.basis, [cleaned[~curved]], doubtful[curved]
        room = max(factor.size - known - factor.rank, 0)
        for _ in range(5):
            if not len(doubtful):
                break
            self._set_apart(state, doubtful)
            basis = np.vstack([basis, doubtful])
            gram = self._measure(state, basis)
            gone = gram.diagonal() <= (noise := self._noise(basis))
            flats.append(basis[gone])
            if gone.all():
                basis = doubtful = basis[:0]
                break
            # The clearest go first, or the rounding of a faint one would pass for a new direction in another.
            again = Cholesky(gram[np.ix_(~gone, ~gone)], 1e-8, (gram.diagonal() / noise)[~gone])
            basis, doubtful = (
                times_transposed(part, basis[~gone].T) for part in (again.whitening(), again.remainders())
            )
            gone = (noise := self._noise(basis)) >= 1
            gone[np.argsort(noise, kind="stable")[room:]] = True
            flats.append(basis[gone])
            basis = basis[~gone]
        self.flat = self._cleaned(np.vstack([*flats, doubtful]))
        if most is not None:  # a slope that is only rounding would send w far along a direction that rows have left
            rounding = 1e-14 * times_transposed(abs(basis), np.sqrt(self.sizes))
            basis = basis[(rounding <= 1e-9) | (rounding < abs(times_transposed(basis, gradient)))]
        self.basis = basis


def least_norm(risk: Risk, w: Floats, flat: Floats) -> Floats:
    """Move `w` along the `flat` directions to where its coefficients are shortest."""
    counted: Floats = flat.reshape(len(flat), *risk.shape).copy()
    counted[:, :, risk.columns :] = 0
    if risk.spec.outputs > 1:  # what all classes share is dropped afterwards
        counted -= counted.mean(axis=1, keepdims=True)
    counted = counted.reshape(flat.shape)
    factor = Cholesky(times_transposed(counted, counted), 1e-14)
    for _ in range(2):  # the second round mends the first's rounding
        w = w - times_transposed(flat.T, factor.solve(times_transposed(counted, w.ravel()))).reshape(w.shape)
    return w
