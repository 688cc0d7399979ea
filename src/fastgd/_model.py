"""A fitted linear model."""

import os
from typing import Any

import numpy as np

from . import _core, _inputs, _storage
from ._inputs.containers import column_names, select_columns
from ._inputs.labels import describe
from ._losses import LOSSES
from ._objective import offsets_of, refuse_overflow
from ._types import Array, Data, Floats


def usable_names(names: list[Any] | None) -> tuple[Any, ...] | None:
    """The column names of a data frame, if they are strings or integers other than the default 0, 1, ..."""
    if names is None or names == list(range(len(names))) or not all(isinstance(name, str | int) for name in names):
        return None
    return tuple(names)


def in_order(X: Data, names: tuple[Any, ...] | None) -> Data:
    """The columns of a data frame that have these `names`, in their order. Anything else is returned as it is."""
    if names is None or type(X) is np.ndarray or (found := column_names(X)) is None or tuple(found) == names:
        return X
    present = set(found)
    if absent := [name for name in names if name not in present]:
        raise ValueError(f"X lacks columns that the model was fitted on: {describe(absent)}")
    if len(present) < len(found) or len({*names}) < len(names):
        raise ValueError("the columns of X cannot be matched by name, because some names repeat")
    return select_columns(X, list(names))


class Model:
    """A linear model, as `fit`, `load` and `Online.model` return it. It is immutable, and it pickles.

    Attributes
    ----------
    loss : str
    coef : ndarray of shape (d,), or (k, d) for k >= 3 classes
    intercept : float, or ndarray of shape (k,)
    classes : ndarray or None
        The sorted labels of a classifier. Of two, a positive margin favours the second.
    feature_names : tuple or None
        The columns of the data frame that it was fitted on. A frame to predict from is matched by these.
    risk : float
    n_iter : int
    converged : bool
        True only if the optimum was reached.

    Examples
    --------
    >>> model = fastgd.fit([[0], [1], [2], [3]], ["no", "yes", "no", "yes"], loss="logistic")
    >>> model
    Model(loss='logistic', features=1, classes=['no', 'yes'], risk=0.586872, n_iter=..., converged=True)
    """

    __slots__ = (
        "_flat",
        "classes",
        "coef",
        "converged",
        "feature_names",
        "intercept",
        "loss",
        "n_iter",
        "risk",
    )
    _flat: Floats
    loss: str
    coef: Floats
    intercept: Any
    classes: Array | None
    feature_names: tuple[Any, ...] | None
    risk: float
    n_iter: int
    converged: bool

    def __init__(
        self,
        loss: str,
        w: Floats,
        classes: Array | None,
        feature_names: tuple[Any, ...] | None,
        risk: float,
        n_iter: int,
        converged: bool,
    ) -> None:
        w = np.require(w, np.float64, [*"CAO"])  # the caller gives it up
        outputs = 1 if classes is None or len(classes) == 2 else len(classes)
        named = feature_names is None or len(feature_names) == w.shape[-1] - 1
        if w.ndim != 2 or len(w) != outputs or not named or LOSSES[loss].classifies == (classes is None):
            raise ValueError("the coefficients do not match the loss, the classes or the names")
        w.flags.writeable = False
        if classes is not None:
            classes = classes.copy()
            classes.flags.writeable = False
        coef, intercept = (w[0, :-1], float(w[0, -1])) if outputs == 1 else (w[:, :-1], w[:, -1])
        values = w.reshape(-1), classes, coef, converged, feature_names, intercept, loss, n_iter, risk
        for name, value in zip(self.__slots__, values, strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Model is immutable")

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f" classes=[{describe(self.classes.tolist())}],"
        return (
            f"Model(loss={self.loss!r}, features={self.coef.shape[-1]},{classes} risk={self.risk:.6g}, "
            f"n_iter={self.n_iter}, converged={self.converged})"
        )

    def _scores(self, X: Data, offset: Data, probabilities: bool) -> Floats:
        table = _inputs.matrix(in_order(X, self.feature_names), csc=True, coo=True)
        rows, columns = table.shape
        if columns != self.coef.shape[-1]:
            raise ValueError(f"X has {columns} columns, but the model was fitted on {self.coef.shape[-1]}")
        outputs = len(self._flat) // (columns + 1)
        if offset is not None:
            _inputs.check_indexes(X=X, offset=offset)
            offset = offsets_of(offset, outputs)
            _inputs.check_lengths("X", rows, offset=offset)
            offset = offset.ravel()
        result = np.empty((rows, 2 if probabilities and outputs == 1 else outputs))
        if not _core.Problem(table, None, None, offset, "squared", outputs, True).scores(
            self._flat, result, probabilities
        ):
            refuse_overflow(table, "a margin")
        return result

    def decision_function(self, X: Data, offset: Data = None) -> Floats:
        """Return the margins ``X·coef + intercept + offset``, of shape (n,), or (n, k) for k >= 3 classes.

        Examples
        --------
        >>> fastgd.fit([[0], [1]], [1, 3]).decision_function([[2]], offset=[10]).round(9)
        array([15.])
        """
        margins = self._scores(X, offset, False)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Data, offset: Data = None) -> Array:
        """Return each row's likeliest class, or its expected y, which for "poisson" is exp of the margin.

        Examples
        --------
        >>> fastgd.fit([[0], [1]], [2, 6], loss="poisson").predict([[2]]).round(6)
        array([18.])
        """
        margins = self.decision_function(X, offset)
        if self.classes is not None:
            return self.classes.take(margins > 0 if margins.ndim == 1 else margins.argmax(axis=1))
        return np.exp(margins, out=margins) if self.loss == "poisson" else margins

    def predict_proba(self, X: Data, offset: Data = None) -> Floats:
        """Return the probabilities of a "logistic" model, of shape (n, k), in the order of `classes`.

        Examples
        --------
        >>> fastgd.fit([[0]] * 4, [0, 1, 1, 1], loss="logistic").predict_proba([[0]]).round(6)
        array([[0.25, 0.75]])
        """
        if self.loss != "logistic":
            raise ValueError(f"only loss='logistic' gives probabilities, not {self.loss!r}; see decision_function")
        return self._scores(X, offset, True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically, for `load` to read.

        Examples
        --------
        >>> fastgd.fit([[0], [1]], [1, 3]).save("line.fastgd")
        """
        _storage.write(path, "model", self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("loss", "classes", "risk", "n_iter", "converged")}
        names = None if self.feature_names is None else list(self.feature_names)
        return fields | {"w": self._flat.reshape(-1, self.coef.shape[-1] + 1), "feature_names": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = state["feature_names"]
        fields: dict[str, Any] = state | {"feature_names": None if names is None else tuple(names)}
        Model.__init__(self, **fields)
