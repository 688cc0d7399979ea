"""`Passes` over rows in memory: a whole table, a sample of one, or one chunk of many."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core, _inputs
from .._core import inner, mix
from .._inputs import Sparse
from .._types import Array, Floats
from .passes import Centre, Point, Spec, Totals

_FEW_VALUES = 2**18  # of X, which make a few MB


def _run_of_rows(X: Array | Sparse, first: int, end: int) -> Array | Sparse:
    """A view."""
    if not isinstance(X, Sparse):
        return X[first:end]
    indptr = X.indptr[first : end + 1]
    entries = slice(indptr[0], indptr[-1])
    return Sparse(X.data[entries], X.indices[entries], indptr - indptr[0], (len(indptr) - 1, X.shape[1]))


def take_rows(X: Array | Sparse, rows: Array) -> Array | Sparse:
    """A copy of some rows."""
    if not isinstance(X, Sparse):
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    starts = X.indptr[rows]
    lengths = X.indptr[rows + 1] - starts
    indptr = np.append(0, np.cumsum(lengths)).astype(X.indptr.dtype)
    entries = np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])
    return Sparse(X.data[entries], X.indices[entries], indptr, (len(rows), X.shape[1]))


def stack_rows(parts: list[Rows]) -> Rows:
    """The rows of them all."""
    tables = [part.X for part in parts]
    if sparse := [table for table in tables if isinstance(table, Sparse)]:
        indptr = np.cumsum(np.concatenate([[0], *(np.diff(table.indptr) for table in sparse)]))
        data, indices = (
            np.concatenate([t.data for t in sparse]),
            np.concatenate([t.indices for t in sparse], dtype=np.int64),
        )
        X: Array | Sparse = Sparse(data, indices, indptr, (len(indptr) - 1, sparse[0].shape[1]))
    else:
        X = np.concatenate([np.asarray(table) for table in tables])
    y, weights, offsets = (
        None if getattr(parts[0], name) is None else np.concatenate([getattr(part, name) for part in parts])
        for name in ("y", "weights", "offsets")
    )
    assert y is not None
    return Rows(parts[0].spec, X, y, weights, offsets)


class Rows:
    """Checked arrays. Classes in `y` are numbered from 0."""

    def __init__(
        self, spec: Spec, X: Array | Sparse, y: Floats, weights: Floats | None, offsets: Floats | None
    ) -> None:
        self.spec, self.X, self.y, self.weights, self.offsets = spec, X, y, weights, offsets
        self.columns: int = X.shape[1]
        self.centre: Centre | None = None
        self._weighed: tuple[Floats, Floats] | None = None  # the last scales, and the importance that they give

    @cached_property
    def totals(self) -> Totals:
        """See `Totals`."""
        spec, y, weights, offsets = self.spec, self.y, self.weights, self.offsets

        def total(values: Floats) -> float:
            return _core.summarise(values)[2] if weights is None else inner(values, weights)

        weight = exposure = len(y) if weights is None else float(weights.sum())
        saturated = 0.0
        if spec.loss == "softmax":
            targets = np.bincount(y.astype(np.intp), weights, spec.outputs).astype(float)
        elif spec.loss in ("logistic", "squared_hinge"):
            targets = np.array([total(1 - y) if weights is not None else weight - total(y), total(y)])
        elif spec.loss == "poisson":
            targets, saturated = np.array([total(y)]), total(y - y * np.log(np.maximum(y, 1e-300)))
            exposure = weight if offsets is None else total(np.exp(np.clip(offsets, -600, 600)))
        else:
            targets = np.array([total(y if offsets is None else y - offsets)])
        lightest = 1.0 if weights is None else float(weights.min(where=weights > 0, initial=np.inf))
        stored = len(self.X.data) if isinstance(self.X, Sparse) else self.X.size
        sparse = isinstance(self.X, Sparse)
        return Totals(len(y), stored, weight, lightest, targets, exposure, saturated, offsets is not None, sparse)

    def sample(self, count: int) -> Rows:
        """One row from each of `count` equal stretches, at a place that follows no period of the data."""
        counted = None if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)
        available = len(self.y if counted is None else counted)
        stretches = np.arange(min(count, available))
        rows = stretches
        if count < available:
            rows = ((stretches + stretches * stretches * 0.6180339887498949 % 1) * (available / count)).astype(np.intp)
        rows = rows if counted is None else counted[rows]
        return self._part(take_rows(self.X, rows), rows)

    def leading(self, count: int) -> Rows:
        """A view of the first rows, or of them all if they are sparse."""
        rows = slice(None if isinstance(self.X, Sparse) else count)
        return self._part(self.X if isinstance(self.X, Sparse) else self.X[rows], rows)

    def _part(self, X: Array | Sparse, rows: Array | slice) -> Rows:
        weights, offsets = (None if array is None else array[rows] for array in (self.weights, self.offsets))
        return Rows(self.spec, X, self.y[rows], weights, offsets)

    @property
    def most_copied(self) -> float:
        """See `Passes`."""
        return max(self.totals.stored / 3, _FEW_VALUES)

    def narrowed(self, columns: Array) -> Rows | None:
        """See `Passes`."""
        X = self.X
        count = self.stored_in(columns).sum() if isinstance(X, Sparse) else len(X) * len(columns)
        if count > self.most_copied:
            return None
        if isinstance(X, Sparse):
            places = np.full(self.columns, -1)
            places[columns] = np.arange(len(columns))
            X = Sparse(*_core.select_sparse(X.data, X.indices, X.indptr, places, count), (len(self.y), len(columns)))
        else:
            X = X.take(columns, axis=1) if X.flags.c_contiguous else X[:, columns]
        part = Rows(self.spec, X, self.y, self.weights, self.offsets)
        part.centre = self.centre and self.centre._replace(values=self.centre.values[columns])
        return part

    def hessian_root(self, at: Point) -> Sparse:
        """For one output and sparse rows: by columns, the table whose Gram matrix is the mean loss's Hessian."""
        X, h = self._by_columns, self.shared(at)
        if h is None:
            return X._replace(data=X.data * self.totals.weight**-0.5)
        data = np.sqrt(h / self.totals.weight).take(X.indices, mode="clip")
        return X._replace(data=np.multiply(data, X.data, out=data))

    @cached_property
    def _by_columns(self) -> Sparse:
        X = self.X
        assert isinstance(X, Sparse)
        data, rows, starts = _core.transpose_sparse(X.data, X.indices, X.indptr, self.columns, False)
        data = data - self.centre.values.repeat(np.diff(starts)) if self.centre else data.astype(float, copy=False)
        return Sparse(data, rows.astype(np.intp), starts.astype(np.intp), X.shape, by_columns=True)  # as `take` wants

    def stored_in(self, columns: Array) -> Array:
        """See `Passes`."""
        return np.take(self._stored, columns)

    @cached_property
    def _stored(self) -> Array:
        assert isinstance(self.X, Sparse)
        counts, indices = np.zeros(self.columns, np.int64), self.X.indices
        for first in range(0, len(indices), step := max(2**18, self.columns)):
            counts += np.bincount(indices[first : first + step], minlength=self.columns)
        return counts

    def _pass(self, w: Floats, curvature: Floats | None, **problem: object) -> tuple[float, Floats]:
        """One pass of the core, in the solver's centred coordinates."""
        shift, implicit = None, None
        if self.centre is not None:
            shift, implicit = (self.centre.values, None) if self.centre.explicitly else (None, self.centre.values)
        if implicit is not None:
            w = w.copy()
            for c in range(len(w)):
                w[c, -1] -= inner(w[c, :-1], implicit)
        sums = np.empty(w.shape)
        core = _core.Problem(self.X, outputs=len(w), intercept=self.spec.intercept, shift=shift, **problem)  # type: ignore[arg-type]
        value = core.evaluate(w.ravel(), sums.ravel(), None if curvature is None else curvature.ravel(), "y" in problem)
        if implicit is not None:
            for c in range(len(w)):
                mix(sums[c, :-1], 1, -sums[c, -1], implicit)
        return value, sums

    def evaluate(self, w: Floats, damping: float) -> Point:
        """See `Passes`."""
        spec, offsets = self.spec, None if self.offsets is None else self.offsets.ravel()
        curvature = None if spec.loss == "squared" else np.empty((spec.outputs, len(self.y)))
        value, sums = self._pass(
            w,
            curvature,
            y=self.y,
            weights=self.weights,
            offsets=offsets,
            loss=spec.loss,
            delta=spec.delta,
            damping=damping,
        )
        point = Point(w, damping, value, sums, 0.0, curvature)
        if spec.outputs > 1:
            summed = _core.summed_variance(self._curvature(point), self.weights)
            point.curvature_sum = max(summed, 1e-16 * self.totals.weight) / spec.outputs
        elif (h := self.shared(point)) is None:
            point.least_curvature, point.curvature_sum = 1, len(self.y)
        else:
            point.least_curvature, _, point.curvature_sum, *_ = _core.summarise(h)
        return point

    def _curvature(self, at: Point) -> Floats:
        """h, or for softmax the probabilities."""
        curvature = self.evaluate(at.w, at.damping).curvature if at.curvature is None else at.curvature
        assert curvature is not None
        return curvature

    def _weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def shared(self, at: Point) -> Floats | None:
        """Each row's h, averaged over the outputs, or None for ones."""
        if self.spec.loss == "squared":
            return self.weights
        p = self._curvature(at)
        return p[0] if len(p) == 1 else self._weighted(np.maximum(1 - np.einsum("ij,ij->j", p, p), 1e-16) / len(p))

    def gram(self, h: Floats | None, **options: Any) -> Floats:
        """Σ h·xxᵀ for centred rows, each followed by the intercept's 1."""
        shift = None if self.centre is None else self.centre.values
        return _core.gram(self.X, h, shift=shift, ones=self.spec.intercept, **options)

    def normal_equations(self, intercept: float) -> Floats:
        """See `Passes`."""
        targets = self.y if self.offsets is None else self.y - self.offsets
        return self.gram(self.weights, extra=targets, extra_shift=intercept)

    def shared_gram(self, at: Point, threshold: float, narrow: bool) -> Floats:
        """See `Passes`."""
        return self.gram(self.shared(at), threshold=threshold, narrow=narrow)

    def _importance(self, scales: Floats) -> Floats:
        if self._weighed is None or self._weighed[0] is not scales:
            _core.add_lengths(
                self.X, scales[:-1], self.centre and self.centre.values, sums := np.full(len(self.y), scales[-1])
            )
            self._weighed = scales, sums
        return self._weighed[1]

    def hessian(self, at: Point, places: Array | None, scales: Floats | None = None, **options: Any) -> Floats:
        """See `Passes`."""
        options["importance"] = None if scales is None else self._importance(scales)
        if self.spec.outputs == 1:
            return self.gram(
                self.shared(at), columns=None if places is None else places[places < self.columns], **options
            )
        rows = self
        if places is not None:  # every pair of classes will read these columns
            output, column = np.divmod(places, self.columns + self.spec.intercept)
            own, column = np.unique(column, return_inverse=True)
            if self.spec.outputs > 3 and (part := self.narrowed(own[own < self.columns])):
                rows, places = part, output * len(own) + column
        return rows.gram(self.weights, probabilities=self._curvature(at), places=places, **options)

    def moments(self, at: Point) -> Floats:
        """See `Passes`."""
        h = self.shared(at)
        result = np.empty((3, self.columns))
        result[0] = len(self.y) if h is None else h.sum()
        _core.moments(self.X, h, None if self.centre is None else self.centre.values, result[1], result[2])
        return result

    def multiply(self, at: Point, v: Floats, narrow: bool) -> Floats:
        """See `Passes`."""
        if self.spec.outputs == 1:
            return self._pass(v, None, weights=self.shared(at), narrow=narrow)[1]
        return self._pass(v, self._curvature(at), weights=self.weights, loss="softmax_hessian", narrow=narrow)[1]

    def steady_hessian(self, w: Floats, least: float, scale: float) -> Callable[[Floats], Floats]:
        """`scale` times `multiply` at `w`, for one output, without the rows whose h is below `least`."""
        h = self.weights if self.spec.loss == "squared" else self.shared(self.evaluate(w, 0))
        kept = None if h is None else h * (h >= least)
        return lambda v: scale * self._pass(v, None, weights=kept)[1]

    def project(self, at: Point, basis: Floats, residuals: bool) -> Floats:
        """See `Passes`."""
        outputs, count = self.spec.outputs, len(basis)
        h, shift = (
            self.shared(at) if outputs == 1 else self._curvature(at),
            self.centre and self.centre.values,
        )
        result = np.zeros((count, count))
        for first in range(0, len(self.y), step := max(256, 2**19 // (count * outputs))):
            rows, X = slice(first, first + step), _run_of_rows(self.X, first, first + step)
            z = np.empty((X.shape[0], count * outputs))
            _core.Problem(X, outputs=z.shape[1], intercept=self.spec.intercept, shift=shift).scores(basis.ravel(), z)
            if residuals:
                z[:, -1] -= self.y[rows] - (0 if self.offsets is None else self.offsets[rows])
            if outputs == 1 or h is None:
                result += _core.gram(z, None if h is None else h[rows])
                continue
            by_class, p = z.reshape(-1, count, outputs), h[:, rows]
            mean = np.einsum("ijc,ci->ij", by_class, p)
            for c in range(outputs):
                result += _core.gram(
                    by_class[:, :, c] - mean, p[c] * (1 if self.weights is None else self.weights[rows])
                )
        return result

    def flattened(self, before: Point, after: Point, share: float) -> int:
        """See `Passes`. A curvature that is next to underflowing no longer counts."""
        if self.spec.loss == "squared":
            return 0
        return _core.count_below(self._curvature(after), share, self._curvature(before), self.weights)

    def may_leap(self, at: Point, move: Floats, least: float) -> bool:
        """See `Passes`."""
        if self.spec.outputs > 1 or len(rows := np.flatnonzero(self._curvature(at)[0] < least)) > len(self.y) / 16:
            return True
        shifts = np.zeros((len(rows), 1))
        if len(rows):
            _core.Problem(take_rows(self.X, rows), intercept=self.spec.intercept).scores(move.ravel(), shifts)
        return not (abs(shifts) < 3).all()

    def refuse_nonfinite(self) -> None:
        """See `Passes`."""
        _inputs.refuse_nonfinite(self.X)

    def refuse_fills(self, columns: Array) -> None:
        """See `Passes`. Where the rest of a column is one value, rounding has nothing to lose."""
        counted, (alone, paired) = slice(None) if self.weights is None else self.weights > 0, self.spec.fill_limits
        filled, column = np.zeros(len(self.y), bool)[counted], np.empty((len(self.y), 1))
        for j in columns:
            _core.Problem(self.X).scores(np.eye(1, self.columns, j)[0], column)
            values = column[counted, 0]
            far = abs(values) >= paired
            fills, rest = values[far], values[~far]
            if len(fills) and len(rest) and np.ptp(rest):
                height = abs(fills).min() / max(abs(rest).max(), 1)
                if height >= (paired if (far & filled).any() else alone):
                    raise ValueError(
                        f"X has values such as {fills[0]:g}, too far beyond the rest of their columns to fit in "
                        "float64. If they mark missing data, replace them, or drop their rows or give those weight 0"
                    )
                filled |= far & (height >= paired)
