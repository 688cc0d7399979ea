"""The checked arguments of the objective that `risk`, `gradient`, `gd` and `sgd` share."""

import math
from typing import NoReturn

import numpy as np

from . import _core, _inputs
from ._inputs import Sparse
from ._inputs.vectors import as_float64, check_finite
from ._losses import LOSSES, SOFTMAX_CURVATURE, check_loss, kernel_name, targets
from ._types import Array, Data, Floats


def offsets_of(value: Data, outputs: int) -> Floats:
    """Offsets of shape (n,), or (n, outputs) for several outputs."""
    if outputs == 1:
        return _inputs.finite(value, "offset")
    array, missing = _inputs.unwrap(value, "offset")
    if array.ndim != 2 or array.shape[1] != outputs:
        raise ValueError(f"offset must have one column for each of the {outputs} classes, not shape {array.shape}")
    _inputs.refuse_missing(missing, "offset")
    array = as_float64(array, "offset")
    check_finite(array, "offset")
    return array


def refuse_overflow(X: Array | Sparse, what: str) -> NoReturn:
    """Name the cause of a result that is not finite: a bad value in X, or else an overflow."""
    _inputs.refuse_nonfinite(X)
    raise ValueError(f"{what} overflows float64: the values of X, y or the coefficients are too large") from None


class Objective:
    """The data, the penalty and the caller's coefficients `w`, as float64 in `flat`, which `in_place` copies."""

    def __init__(
        self,
        X: Data,
        y: Data,
        w: Data,
        loss: str,
        l2: float,
        l1: float,
        intercept: bool,
        sample_weight: Data,
        offset: Data,
        delta: float,
        *,
        in_place: bool = False,
        by_rows: bool = False,
    ) -> None:
        self.loss, self.intercept, self.given, self.delta = loss, bool(intercept), (y, sample_weight, offset), delta
        self.X: Array | Sparse
        self.weights: Floats | None
        self.offsets: Floats | None
        if sample_weight is offset is None and (
            plain := _core.plain_problem(X, y, w, loss, l2, l1, intercept, delta, in_place)
        ):
            self.problem, self.y, self.flat = plain
            self.X, self.w, self.l2, self.l1, self.rows, self.outputs = X, w, l2, l1, len(X), 1
            self.weights, self.offsets, self.narrow = None, None, w.itemsize == 4 == X.itemsize
            return
        self.delta = check_loss(loss, delta)
        self.l2, self.l1 = _inputs.number(l2, "l2"), _inputs.number(l1, "l1")
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight, offset=offset)
        self.X = _inputs.matrix(X, by_rows=by_rows, csc=not by_rows, coo=not in_place)
        self.rows = self.X.shape[0]
        inputs = self.inputs()
        if in_place:
            self.w = _inputs.writable(w, "w", inputs)
        else:
            self.w, missing = _inputs.unwrap(w, "w")
            _inputs.refuse_missing(missing, "w")
        self.outputs = self._count_outputs(self.X.shape[1])
        self.flat = as_float64(self.w, "w").ravel()
        if in_place and np.may_share_memory(self.flat, self.w):
            self.flat = self.flat.copy()
        if not math.isfinite(_core.inner(self.flat, self.flat)):
            check_finite(self.flat.reshape(self.w.shape), "w")
        kernel_name(loss, self.outputs)  # refuses a wrong loss before y is judged by it
        self.narrow = self.w.itemsize == 4 == inputs["X"].itemsize

        self.y = targets(y, loss, self.outputs)
        self.weights = None if sample_weight is None else _inputs.relative(_inputs.weights(sample_weight))
        self.offsets = None if offset is None else offsets_of(offset, self.outputs)
        _inputs.check_lengths("X", self.rows, y=self.y, sample_weight=self.weights, offset=self.offsets)
        self.problem = self.to_core(self.X)

    def inputs(self) -> dict[str, Array]:
        """The caller's arrays that the core may read in place."""
        given = zip(("y", "sample_weight", "offset"), self.given, strict=True)
        values = self.X.data if isinstance(self.X, Sparse) else self.X
        return {"X": values} | {name: array for name, array in given if type(array) is np.ndarray}

    def _count_outputs(self, columns: int) -> int:
        shape, width = self.w.shape, columns + self.intercept
        if shape in ((width,), (1, width)):
            return 1
        if len(shape) == 2 and shape[1] == width and shape[0] > 2:
            return len(self.w)
        parts = f"{columns} columns of X" + " and the intercept" * self.intercept
        raise ValueError(
            f"w must have shape ({width},), for the {parts}, or (k, {width}) for k >= 3 classes, not {shape}"
        )

    def to_core(self, X: Array | Sparse) -> _core.Problem:
        """The objective as the core sees it, with X as its table."""
        offsets = None if self.offsets is None else self.offsets.ravel()
        total = self.rows if self.weights is None else float(self.weights.sum())
        return _core.Problem(
            X, self.y, self.weights, offsets, kernel_name(self.loss, self.outputs), self.outputs, self.intercept,
            total, self.l2, self.l1, self.delta, self.narrow,
        )  # fmt: skip

    def curvature(self) -> float:
        """The largest second derivative of the loss. Poisson's is its mean, which ends near y."""
        if self.loss == "poisson":
            counted = self.y if self.weights is None else self.y[self.weights > 0]
            return max(float(counted.max()), 1.0)
        return SOFTMAX_CURVATURE if self.outputs > 1 else LOSSES[self.loss].curvature

    def safe_step(self, batch: int | None = None, cyclic: bool = False) -> float:
        """1 over the curvature of the risk, or over what a `batch` of rows may be expected to have."""
        if batch is None or batch == self.rows > 1:
            top = _core.top_eigenvalue(self.problem, self.rows)
        elif batch == 1 or cyclic:
            top = _core.top_batch(self.problem, batch)
        else:
            # One row in the batch may be the longest, and the rest act like the whole table.
            whole = _core.top_eigenvalue(self.problem, max(2048, 4 * batch))
            top = (_core.top_batch(self.problem, 1) + (batch - 1) * whole) / batch
        bound = self.curvature() * top + self.l2
        if not math.isfinite(bound):
            refuse_overflow(self.X, "the curvature of the risk")
        return min(1 / bound, 1e300) if bound else 1.0
