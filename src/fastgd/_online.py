"""Learning from batches as they arrive."""

import math
import os
import threading
from typing import Any

import numpy as np

from . import _core, _inputs, _storage
from ._inputs import Sparse
from ._inputs.containers import column_names
from ._inputs.labels import describe
from ._inputs.matrix import is_sparse
from ._losses import LOSSES, check_loss, kernel_name, targets
from ._model import Model, in_order, usable_names
from ._objective import offsets_of
from ._types import Array, Data, Floats

# Centring makes every row cost all its columns, so it is for streams no wider than this.
_CENTRED_UP_TO = 512


class Online:
    """A linear model that learns from one row at a time, with no step size and no scaling.

    Its results do not depend on how the stream is cut into batches, on whether they are dense or sparse, or on a
    save and a load in between. It pickles.

    Parameters
    ----------
    n_features : int
    loss, l2, l1, intercept, delta
        As in `risk`. Every loss is allowed.
    classes : array, optional
        A classifier's labels. Without them, `y` must be booleans, {0, 1} or {-1, 1}. Three or more need "logistic".

    Examples
    --------
    >>> learner = fastgd.Online(1)
    >>> for _ in range(100):
    ...     scores = learner.update([[1200.0], [1900.0]], [0, 1])
    >>> learner.model.predict([[1000.0], [2000.0]])
    array([0, 1])
    """

    def __init__(
        self,
        n_features: int,
        loss: str = "logistic",
        l2: float = 0.0,
        l1: float = 0.0,
        intercept: bool = True,
        *,
        delta: float = 1.35,
        classes: Data = None,
    ) -> None:
        check_loss(loss, delta)
        if classes is not None:
            if not LOSSES[loss].classifies:
                raise ValueError(f"classes needs a classifier's loss, not {loss!r}")
            classes, _, missing = _inputs.encode(classes, "classes")
            _inputs.refuse_missing(missing, "classes")
            if len(classes) < 2:
                raise ValueError("classes must hold at least two labels")
        count = _inputs.integer(n_features, "n_features", 1, 2**40)
        self.__setstate__(
            {
                "n_features": count,
                "loss": loss,
                "l2": _inputs.number(l2, "l2"),
                "l1": _inputs.number(l1, "l1"),
                "intercept": bool(intercept),
                "delta": float(delta),
                "centred": count <= _CENTRED_UP_TO,
                "classes": classes,
                "negative": None,
                "feature_names": None,
                "columns": None,
                "totals": None,
            }
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._settings = {
            name: state[name] for name in ("n_features", "loss", "l2", "l1", "intercept", "delta", "centred")
        }
        self._loss: str = state["loss"]
        self._classes: Array | None = state["classes"]
        self._negative: int | None = state["negative"]  # without `classes`: 0 or -1, once one has been seen
        self._names = None if state["feature_names"] is None else tuple(state["feature_names"])
        self._outputs = 1 if self._classes is None or len(self._classes) == 2 else len(self._classes)
        self._numbers = {} if self._classes is None else {label: i for i, label in enumerate(self._classes.tolist())}
        self._lock = threading.Lock()
        self._model: Model | None = None  # kept until the next update
        self._learner = _core.Learner(
            _inputs.integer(state["n_features"], "n_features", 1, 2**40), kernel_name(self._loss, self._outputs),
            self._outputs, state["intercept"], state["l2"], state["l1"], check_loss(self._loss, state["delta"]),
            state["centred"], state["columns"], state["totals"],
        )  # fmt: skip

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return self._settings | {
                "classes": self._classes,
                "negative": self._negative,
                "feature_names": None if self._names is None else list(self._names),
                "columns": self._learner.columns(),
                "totals": self._learner.totals.copy(),
            }

    def __repr__(self) -> str:
        rows = int(self._learner.totals[0])
        return f"Online(n_features={self._settings['n_features']}, loss={self._loss!r}, rows={rows})"

    def _targets(self, y: Data) -> tuple[Floats, int | None]:
        """`y` for the core, and which negative label the stream then has."""
        if self._classes is not None:
            found, codes, missing = _inputs.encode(y, "y")
            _inputs.refuse_missing(missing, "y")
            if unknown := [label for label in found.tolist() if label not in self._numbers]:
                raise ValueError(f"y has labels that are not among `classes`: {describe(unknown)}")
            return np.array([self._numbers[label] for label in found.tolist()], float)[codes], None
        numbers = targets(y, self._loss, hint="Pass Online `classes` for other labels")
        low, high, *_ = _core.summarise(numbers)
        if max(high, -low) > _core.ONLINE_LARGEST:
            raise ValueError(f"y is beyond ±{_core.ONLINE_LARGEST:g} in row {abs(numbers).argmax()}")
        if low > 0 or not LOSSES[self._loss].classifies:
            return numbers, self._negative
        if self._negative not in (None, low):
            raise ValueError(f"y has the label {low:g}, but earlier batches had {self._negative} and 1")
        return numbers, int(low)

    def update(self, X: Data, y: Data, sample_weight: Data = None, offset: Data = None) -> Floats:
        """Learn the rows in order, and return each row's margin from just before it was learned.

        A batch may hold one class or weigh nothing. A refused batch changes nothing. Only the ratios of the
        weights matter. After Ctrl-C, the rows up to some point have been learned.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for k >= 3 classes

        Examples
        --------
        >>> fastgd.Online(1, "squared").update([[0.0], [0.0], [0.0]], [4, 4, 4])
        array([0., 4., 4.])
        """
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight, offset=offset)
        table = _inputs.matrix(in_order(X, self._names), by_rows=True)
        rows, columns = table.shape
        if columns != self._settings["n_features"]:
            raise ValueError(f"X has {columns} columns, but n_features is {self._settings['n_features']}")
        weights = None if sample_weight is None else _inputs.weights(sample_weight, may_be_zero=True)
        if weights is not None and weights.max() > 1e200:
            raise ValueError(f"sample_weight is beyond 1e200 in row {weights.argmax()}")
        offsets = None if offset is None else offsets_of(offset, self._outputs)
        names = self._names or (None if type(X) is np.ndarray else usable_names(column_names(X)))
        with self._lock:
            numbers, negative = self._targets(y)
            _inputs.check_lengths("X", rows, y=numbers, sample_weight=weights, offset=offsets)
            self._model = None
            try:
                margins = self._learner.learn(table, numbers, weights, None if offsets is None else offsets.ravel())
            except _core.BadInput:
                _refuse_values(table)
                raise
            self._negative, self._names = negative, names
        return margins if self._outputs == 1 else margins.reshape(rows, -1)

    @property
    def model(self) -> Model:
        """A `Model` of what has been learned so far. Its `n_iter` counts rows, and its `risk` is NaN.

        Examples
        --------
        >>> fastgd.Online(3).model.coef
        array([0., 0., 0.])
        """
        with self._lock:
            self._model = self._model or self._snapshot(None, self._names)
            return self._model

    def _snapshot(self, columns: Array | None, names: tuple[Any, ...] | None) -> Model:
        classes = self._classes
        if classes is None and LOSSES[self._loss].classifies:
            classes = np.array([self._negative or 0, 1])
        rows = int(self._learner.totals[0])
        return Model(self._loss, self._learner.model(columns), classes, names, math.nan, rows, False)

    def _model_for(self, X: Data) -> tuple[Model, Data]:
        """A model and a table that predict as `model` does on X.

        The whole model costs every column, so a few sparse rows get one with a column for each of their entries.
        """
        few = is_sparse(X) and X.format in ("csr", "csc", "coo") and 4 * np.size(X.data) <= X.shape[1]
        if not few or self._model or self._settings["centred"]:
            return self.model, X
        import scipy.sparse

        table = _inputs.matrix(X)
        assert isinstance(table, Sparse)
        _inputs.refuse_nonfinite(table)  # while the error can name the true column
        count = len(table.data)
        with self._lock:
            model = self._snapshot(np.concatenate([table.indices, [0]], dtype=np.int64), None)
        return model, scipy.sparse.csr_array((table.data, np.arange(count), table.indptr), (X.shape[0], count + 1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole learner to one file, atomically, for `load` to resume from.

        Examples
        --------
        >>> fastgd.Online(3).save("learner.fastgd")
        """
        _storage.write(path, "online", self.__getstate__())


def _refuse_values(table: Array | Sparse) -> None:
    _inputs.refuse_nonfinite(table)
    if isinstance(table, Sparse):
        row = np.searchsorted(table.indptr, abs(table.data).argmax(), side="right") - 1
    else:
        row = abs(table).max(axis=1).argmax()
    raise ValueError(f"row {row} of X is longer than {_core.ONLINE_LARGEST:g}, which Online cannot scale") from None
