"""The penalised risk on top of the passes, in the solver's terms."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, NoReturn

import numpy as np

from .._core import gram, inner, penalise_sums
from .._inputs import Sparse
from .._types import Array, Floats
from .algebra import times_transposed
from .passes import Centre, Passes, Point

SMALLEST, LARGEST = 1e-140, 1e140  # magnitudes whose squares can still be summed
FEW_MB = 724  # the side of a 4 MB matrix


class State(NamedTuple):
    """A point with its risk, and the gradient of all of that but the L1 term."""

    point: Point
    risk: float
    gradient: Floats

    @property
    def w(self) -> Floats:
        """The coefficients."""
        return self.point.w


class Risk:
    """Sets the centre of `passes`, and turns their sums into the risk and its derivatives."""

    def __init__(self, passes: Passes) -> None:
        self.passes, self.spec, self.totals = passes, passes.spec, passes.totals
        self.columns = passes.columns
        self.shape = self.spec.outputs, self.columns + self.spec.intercept
        self.size = self.shape[0] * self.shape[1]
        self.least_damping = {"huber": 1e-10, "squared_hinge": 0.0}.get(self.spec.loss, 1e-6)
        self.damping = 1.0 if self.spec.loss == "huber" else self.least_damping
        self.may_lack_optimum = self.spec.has_tails and not (self.spec.l1 or self.spec.l2)
        self.nonzeros = self.totals.stored / self.totals.rows  # in a typical centred row
        self.side = max(FEW_MB, math.isqrt(self.totals.stored // 8))  # of the largest matrix that is small beside X
        self._look()
        # Whether Hessians are taken in float32, as they are until one proves too ill-conditioned for that.
        self.narrow = self.nonzeros > max(128, self.columns / 4) and not (self.spec.l1 or self.spec.kinked)

    def _look(self) -> None:
        """Centre each column on the median of a few rows. That is one of its values, so a constant column becomes
        exactly 0, and a dummy stays mostly 0."""
        some = self.passes.sample(max(15, min(127, 2**13 // int(self.nonzeros + 1))))
        table, columns = some.X, np.arange(self.columns)
        if isinstance(table, Sparse):  # only a column that every row stores can be centred
            rows = table.shape[0]
            columns, counts = np.unique(table.indices, return_counts=True)
            columns = columns[counts == rows]
            full = np.isin(table.indices, columns) if len(columns) else slice(0)
            values = table.data[full][np.argsort(table.indices[full], kind="stable")].reshape(-1, rows).T
        else:
            values = table
        values = values.astype(float, "F")
        values.sort(axis=0)
        middle = values[len(values) // 2] if self.spec.intercept else np.zeros(len(columns))
        spread = np.maximum(values[-1] - middle, middle - values[0])
        if not math.isfinite(spread.sum()):
            self.refuse_overflow()
        tiny = not (self.spec.l2 or self.spec.l1) and np.count_nonzero(spread[spread < SMALLEST])
        if tiny or 0 < abs(some.y).max() < SMALLEST:
            name = "a column of X" if tiny else "y"
            raise ValueError(f"{name} is on a scale below {SMALLEST:g}, too small to square; multiply it up")
        distant = abs(middle) > 300 * spread
        if isinstance(table, Sparse):
            distant[distant] = distant.any() and self.passes.stored_in(columns[distant]) == self.totals.rows
            middle = middle * distant
        else:
            self.nonzeros = np.count_nonzero(values != middle) / len(values)
        self.passes.centre = None
        if np.count_nonzero(middle):
            centre = np.zeros(self.columns)
            centre[columns] = middle
            self.passes.centre = Centre(centre, self.small or bool(np.count_nonzero(distant)))

    def _entries(self, rows: int) -> tuple[Array, Array]:
        """The columns and values that are stored in a sample of rows."""
        table = self.passes.sample(rows).X
        if isinstance(table, Sparse):
            return table.indices, table.data
        return np.tile(np.arange(self.columns), len(table)), table.ravel()

    @cached_property
    def _usual_squares(self) -> Floats:
        """The geometric mean of each column's nonzero squares, which outliers hardly change. It is huge for a column
        that a sample of rows misses."""
        columns, values = self._entries(max(127, 2**20 * self.totals.rows // (self.totals.stored + 1)))
        values = values - (self.passes.centre.values[columns] if self.passes.centre else np.zeros(1))
        columns, logs = columns[values != 0], np.log(abs(values[values != 0]))
        counts, sums = (np.bincount(columns, weights, self.columns) for weights in (None, logs))
        squares = np.where(counts, np.exp(2 * sums / np.maximum(counts, 1)), LARGEST)
        return np.append(squares, [1] * self.spec.intercept)

    def usual_curvature(self, moves: Floats) -> Floats:
        """About what the null model would have along each of these moves of w, if the columns were independent and
        had neither zeros nor outliers."""
        moves = moves.reshape(-1, *self.shape)
        moves = moves - moves.mean(axis=1, keepdims=True) * (self.spec.outputs > 1)
        mean = self.null.point.curvature_sum / self.totals.weight
        return mean * times_transposed((moves * moves).sum(axis=1), self._usual_squares)

    @cached_property
    def nearly_independent(self) -> bool:
        """Whether the correlation matrix's eigenvalues have a mean square under 2, by a few rows (Srivastava, 2005)."""
        some = np.array(self.passes.sample(48).X, float)
        some -= some.mean(axis=0) * self.spec.intercept
        sizes = np.sqrt(np.einsum("ij,ij->j", some, some))
        some /= np.where(sizes > 0, sizes, 1)
        products, columns = gram(some.T), int(np.count_nonzero(sizes))
        return inner(products, products) < columns * (2 + columns / max(len(some) - self.spec.intercept, 1))

    @property
    def mostly_zeros(self) -> bool:
        """Whether the centred rows are, as those of one-hot columns are."""
        return self.nonzeros < self.columns / 6

    @property
    def small(self) -> bool:
        """Whether a pass takes about as long as calling it, so that extra accuracy is free."""
        return self.totals.stored * self.spec.outputs < 20_000

    def refuse_overflow(self) -> NoReturn:
        """Name the cause of a sum that is not finite."""
        self.passes.refuse_nonfinite()
        raise ValueError(
            f"the risk overflows float64: X and y must be within ±{LARGEST:g}, and a Poisson offset below 700"
        )

    @cached_property
    def _unsuspicious(self) -> Floats:
        """For each column, an entry of the Hessian's diagonal up to which it is not searched for fill values."""
        columns, values = self._entries(127)
        least: Floats = np.full(self.columns, np.inf)
        np.minimum.at(least, columns, np.where(values, abs(values), np.inf))
        least[(least < 1) | (least == np.inf)] = 1
        return self.spec.fill_limits[1] * least * least

    def check_sizes(self, sizes: Floats) -> None:
        """Refuse rows of fill values, looking in the few columns that stand out most in a Hessian's diagonal."""
        if sizes.max() > self.spec.fill_limits[1]:
            excess = sizes.reshape(self.shape)[:, : self.columns].max(axis=0) / self._unsuspicious
            if len(suspects := np.flatnonzero(excess > 1)):
                self.passes.refuse_fills(suspects[np.argsort(-excess[suspects])[:8]])
                self._unsuspicious[suspects] = np.inf

    def moved(self, w: Floats, sign: int) -> Floats:
        """`w` for centred columns (+1) from `w` for the raw ones, or the reverse (-1)."""
        w = w.copy()
        for row in w if self.passes.centre else ():
            row[-1] += sign * inner(row[:-1], self.passes.centre.values)  # type: ignore[union-attr]
        return w

    def null_model(self) -> Floats:
        """No coefficients, and about the best intercept."""
        w, loss, targets = np.zeros(self.shape), self.spec.loss, self.totals.targets
        if not self.spec.intercept:
            return w
        if loss in ("logistic", "softmax"):
            logs = np.log(np.maximum(targets, 1e-300))
            w[:, -1] = logs - logs.mean() if loss == "softmax" else logs[1] - logs[0]
        elif loss == "poisson":
            w[0, -1] = math.log(targets[0]) - math.log(self.totals.exposure) if targets[0] else 0
        elif loss == "huber":
            some = self.passes.sample(127)
            w[0, -1] = np.sort(some.y if some.offsets is None else some.y - some.offsets)[len(some.y) // 2]
        elif loss == "squared":
            w[0, -1] = targets[0] / self.totals.weight
        return w

    def l1_norm(self, w: Floats) -> float:
        """The L1 penalty."""
        return self.spec.l1 and self.spec.l1 * float(abs(w[:, : self.columns]).sum())

    def squared_norm(self, w: Floats) -> float:
        """Of the coefficients."""
        total = 0.0
        for c in range(len(w)):
            total += inner(row := w[c, : self.columns], row)
        return total

    def state(self, point: Point) -> State:
        """Add the penalties to a point. The risk is infinite if anything overflowed."""
        gradient = point.sums.copy()
        size = penalise_sums(gradient, point.w, self.columns, self.totals.weight, self.spec.l2)
        risk = point.value / self.totals.weight + self.l1_norm(point.w)
        if self.spec.l2:
            risk += self.spec.l2 / 2 * self.squared_norm(point.w)
        return State(point, risk if math.isfinite(risk + size) else math.inf, gradient)

    def at(self, w: Floats) -> State:
        """One pass."""
        return self.state(self.passes.evaluate(w, self.damping))

    @cached_property
    def null(self) -> State:
        """At the null model, where every row has curvature."""
        return self.at(self.null_model())

    def damped(self, state: State) -> bool:
        """Whether the curvature at `state` is overstated."""
        return self.spec.loss != "squared_hinge" and state.point.damping > self.least_damping

    def slope(self, state: State, move: Floats) -> float:
        """The risk's derivative on arriving at `state` along `move`, L1 included."""
        slope = inner(state.gradient, move)
        if self.spec.l1:
            moving = move != 0
            moving[:, self.columns :] = False
            places = moving.ravel().nonzero()[0]
            w, move = state.w.take(places), move.take(places)
            slope += self.spec.l1 * inner(np.where(w == 0, -np.sign(move), np.sign(w)), move)
        return slope

    def excess(self, state: State) -> float:
        """The risk above that of a perfect fit, which is 0 but for Poisson. Tolerances are relative to this."""
        return max(state.risk - self.totals.saturated / self.totals.weight, 1e-16 * abs(state.risk))

    def penalised(self, H: Floats, places: Array | None = None) -> Floats:
        """Turn a Hessian of the summed loss, at these places of w or its first, into that of the risk, in place."""
        if not math.isfinite(H.trace()):
            self.refuse_overflow()
        H /= self.totals.weight
        if self.spec.l2:
            places = np.arange(len(H)) if places is None else places
            H.reshape(-1)[:: len(H) + 1] += self.spec.l2 * (places % self.shape[1] < self.columns)
        return H

    def multiply(self, state: State, v: Floats, narrow: bool = False) -> Floats:
        """The risk's Hessian times `v`."""
        product = self.passes.multiply(state.point, v, narrow)
        penalise_sums(product, v, self.columns, self.totals.weight, self.spec.l2)
        return product

    def hessian_in(self, state: State, columns: Array, part: Passes | None) -> Callable[[Floats], Floats]:
        """`multiply`, for vectors that hold only these columns and the intercept. `part` is a copy of them."""
        if len(columns) == self.columns and not part:
            return partial(self.multiply, state)
        places, whole = self.variables(columns), np.zeros(self.shape)

        def multiply(v: Floats) -> Floats:
            if part:
                product = part.multiply(state.point, v, False)
            else:
                whole.put(places, v)
                product = self.passes.multiply(state.point, whole, False).take(places).reshape(v.shape)
            penalise_sums(product, v, len(columns), self.totals.weight, self.spec.l2)
            return product

        return multiply

    # Costs are in nanoseconds, roughly. They choose between ways to the same optimum.

    def pass_cost(self) -> float:
        """Of one iteration without a new Hessian."""
        per_value = 0.7 if self.totals.sparse else 0.2
        return 60_000 + self.spec.outputs * (self.totals.stored * per_value + 3 * self.totals.rows)

    def gram_cost(self, width: int, pairs: int = 0) -> float:
        """Of one row's part in a Hessian of `width` columns, or in that of so many `pairs` of classes."""
        listed = self.nonzeros * width / self.columns + 2
        read = 3 * self.totals.stored / self.totals.rows if self.totals.sparse else 0.5 * width
        pairs = pairs or max(1, self.spec.outputs * (self.spec.outputs - 1) // 2)
        return pairs * (6 + read + min((0.007 if self.narrow else 0.013) * width**2, 0.35 * listed**2))

    @staticmethod
    def factor_cost(size: int) -> float:
        """Of a Cholesky factor."""
        return 80_000 + 0.005 * size**3 + 6 * size**2

    def newton_passes(self, rows: float, width: int) -> float:
        """Of a whole fit's Hessians, from this many rows and columns, in passes."""
        drawing = math.comb(self.spec.outputs, 2) * (0.3 * self.totals.rows + 5000)
        one = (drawing + rows * self.gram_cost(width) + self.factor_cost(self.spec.outputs * width)) / self.pass_cost()
        return one if self.spec.loss == "squared" else min(3 * one, 2 * one + 20)  # a dear one is kept for longer

    def variables(self, columns: Array) -> Array:
        """The places in a flat w of these columns and the intercept, output by output."""
        row = np.append(columns, self.columns) if self.spec.intercept else columns
        return np.add.outer(self.shape[1] * np.arange(self.shape[0]), row).ravel()
