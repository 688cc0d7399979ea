"""scikit-learn estimators over `fit`, with ``partial_fit`` over `Online`. They need the ``sklearn`` extra."""

import contextlib
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _core, _inputs
from ._fit.api import fit
from ._fit.classes import class_factors
from ._inputs.containers import column_names
from ._inputs.matrix import is_sparse
from ._losses import LOSSES
from ._model import Model
from ._online import Online
from ._types import Array, Data, Floats

__all__ = ["GDClassifier", "GDRegressor"]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    loss: str
    l1: float
    fit_intercept: bool
    tol: float
    max_iter: int
    warm_start: bool

    def _table(self, X: Data, *, reset: bool, by_rows: bool = False) -> Data:
        """X after scikit-learn's checks. A plain table skips the slow ones: fastgd makes the same on its one pass."""
        if (numbers := _core.read_numbers(X)) is not None:
            X = numbers
        plain = (type(X) is np.ndarray or is_sparse(X)) and X.ndim == 2 and X.dtype.kind in "fiub" and min(X.shape)
        if plain and not reset and X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_"):
            return X
        if is_sparse(X) and plain:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if (names := column_names(X)) is not None:
            with contextlib.suppress(TypeError, ValueError):  # the full checks convert more, and have their own words
                table = _inputs.matrix(X, by_rows=by_rows)
                if reset or list(getattr(self, "feature_names_in_", ())) != names:
                    validate_data(self, X, reset=reset, skip_check_array=True)
                return table
        dtypes = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse=True, dtype=dtypes, ensure_all_finite=False)

    def _column(self, y: Data) -> Data:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        classifies = isinstance(self, ClassifierMixin)
        if isinstance(self.loss, str) and self.loss in LOSSES and LOSSES[self.loss].classifies != classifies:
            raise ValueError(f"loss={self.loss!r} is not a loss for {type(self).__name__}")
        return y if getattr(y, "ndim", 0) == 1 and getattr(y.dtype, "kind", "") != "c" else column_or_1d(y, warn=True)

    def _fit(self, X: Data, y: Data, **options: Any) -> Self:
        init = self._model if self.warm_start and hasattr(self, "_model") else None
        self._model: Model | None = fit(
            X, y, loss=self.loss, l1=self.l1, intercept=self.fit_intercept, tol=self.tol, max_iter=self.max_iter,
            init=init, **options,
        )  # fmt: skip
        self._learner: Online | None = None
        return self

    def _learn(self, X: Data, y: Data, sample_weight: Data, **options: Any) -> Self:
        learner = getattr(self, "_learner", None)
        X = self._table(X, reset=not self.__sklearn_is_fitted__(), by_rows=True)
        if learner is None:
            learner = Online(X.shape[1], self.loss, l1=self.l1, intercept=self.fit_intercept, **options)
        learner.update(X, y, sample_weight)
        self._learner, self._model = learner, None
        return self

    @property
    def model_(self) -> Model:
        """The fitted `fastgd.Model`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self._model is None:
            assert self._learner is not None
            return self._learner.model
        return self._model

    @property
    def n_iter_(self) -> int:
        """The iterations of ``fit``, or the rows of ``partial_fit``."""
        return max(self.model_.n_iter, 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _model_for(self, X: Data) -> tuple[Model, Data]:
        learner: Online | None = getattr(self, "_learner", None)
        if learner is not None:
            return learner._model_for(self._table(X, reset=False))
        return self.model_, self._table(X, reset=False)

    def predict(self, X: Data) -> Array:
        """See `fastgd.Model.predict`."""
        return Model.predict(*self._model_for(X))


class GDRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A linear regression that reaches its optimum on raw data.

    Parameters
    ----------
    loss : {"squared", "huber", "poisson"}
    l2, l1, delta, tol, max_iter
        As in `fastgd.fit`. Ridge's ``alpha`` is ``l2 * n``.
    fit_intercept : bool
    warm_start : bool
        Start from the last fit.

    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    model_ : fastgd.Model

    Examples
    --------
    >>> from fastgd.sklearn import GDRegressor
    >>> GDRegressor().fit([[1000], [2000]], [1, 3]).predict([[3000]]).round(9)
    array([5.])
    """

    def __init__(
        self,
        loss: str = "squared",
        *,
        l2: float = 0.0,
        l1: float = 0.0,
        delta: float = 1.35,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.loss, self.l2, self.l1, self.delta = loss, l2, l1, delta
        self.fit_intercept, self.tol, self.max_iter, self.warm_start = fit_intercept, tol, max_iter, warm_start

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit by `fastgd.fit`."""
        y = self._column(y)
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight)
        return self._fit(self._table(X, reset=True), y, sample_weight=sample_weight, l2=self.l2, delta=self.delta)

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn one batch by `fastgd.Online`. The first call, and the first after `fit`, starts a new learner."""
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight)
        return self._learn(X, self._column(y), sample_weight, l2=self.l2, delta=self.delta)

    @property
    def coef_(self) -> Floats:
        """Of shape (d,)."""
        return self.model_.coef

    @property
    def intercept_(self) -> float:
        """The intercept."""
        return float(self.model_.intercept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


def _is_logistic(estimator: GDClassifier) -> bool:
    return estimator.loss == "logistic"


class GDClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A linear classifier that reaches its optimum on raw data. By default that is ``LogisticRegression``'s.

    Parameters
    ----------
    loss : {"logistic", "squared_hinge"}
        ``partial_fit`` also takes "hinge".
    C : float
        1 over ``LogisticRegression``'s ``alpha``: it sets ``l2 = 1 / (C * total weight)``. A stream's total is unknown,
        so ``partial_fit`` ignores it.
    l2 : float, optional
        The penalty itself, in place of `C`.
    l1, class_weight, tol, max_iter
        As in `fastgd.fit`.
    fit_intercept : bool
    warm_start : bool
        Start from the last fit.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    model_ : fastgd.Model

    Examples
    --------
    >>> from fastgd.sklearn import GDClassifier
    >>> GDClassifier().fit([[10], [20], [30], [40]], ["no", "no", "yes", "yes"]).predict([[35]])
    array(['yes'], dtype='<U3')
    """

    def __init__(
        self,
        loss: str = "logistic",
        *,
        C: float = 1.0,
        l2: float | None = None,
        l1: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-8,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.loss, self.C, self.l2, self.l1, self.class_weight = loss, C, l2, l1, class_weight
        self.fit_intercept, self.tol, self.max_iter, self.warm_start = fit_intercept, tol, max_iter, warm_start

    def _weights(self, y: Data, sample_weight: Data) -> Floats | None:
        weights = None if sample_weight is None else _inputs.weights(sample_weight, may_be_zero=True)
        _inputs.check_lengths("y", len(y), sample_weight=weights)
        if self.class_weight is None:
            return weights
        classes, codes, _ = _inputs.encode(y, "y")
        factors: Floats = class_factors(self.class_weight, classes, np.bincount(codes, weights).astype(float))[codes]
        return factors if weights is None else factors * weights

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit by `fastgd.fit`."""
        y = self._column(y)
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight)
        X = self._table(X, reset=True)
        if getattr(y.dtype, "kind", "") == "f":
            check_classification_targets(y)
        weights, l2 = self._weights(y, sample_weight), self.l2
        if l2 is None:
            total = len(y) if weights is None else weights.sum()
            l2 = 1 / _inputs.number(self.C, "C", ends="(]") / (total or 1)
        return self._fit(X, y, sample_weight=weights, l2=l2)

    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """Learn one batch by `fastgd.Online`. The first call, and the first after `fit`, starts a new learner.

        An estimator that has not been fitted needs `classes`, every label of the stream.
        """
        if isinstance(self.class_weight, str):
            raise ValueError("class_weight='balanced' needs the whole of y; give partial_fit a dict of weights")
        known = getattr(self, "_classes", None) if getattr(self, "_learner", None) else getattr(self, "classes_", None)
        if classes is None and known is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        if classes is not None and known is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes={classes!r} is not the same as on the last call, {known!r}")
        y, classes = self._column(y), np.unique(classes) if known is None else known
        _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight)
        self._learn(X, y, self._weights(y, sample_weight), l2=self.l2 or 0.0, classes=classes)
        self._classes = classes
        return self

    @property
    def classes_(self) -> Array:
        """The sorted labels."""
        classes = self.model_.classes
        assert classes is not None
        return classes

    @property
    def coef_(self) -> Floats:
        """Of shape (1, d), or (k, d) for k >= 3 classes."""
        return np.atleast_2d(self.model_.coef)

    @property
    def intercept_(self) -> Floats:
        """Of shape (1,) or (k,)."""
        return np.atleast_1d(np.asarray(self.model_.intercept))

    def decision_function(self, X: Data) -> Floats:
        """See `fastgd.Model.decision_function`."""
        return Model.decision_function(*self._model_for(X))

    @available_if(_is_logistic)  # type: ignore[untyped-decorator, misc, unused-ignore]
    def predict_proba(self, X: Data) -> Floats:
        """See `fastgd.Model.predict_proba`."""
        return Model.predict_proba(*self._model_for(X))

    @available_if(_is_logistic)  # type: ignore[untyped-decorator, misc, unused-ignore]
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss == "logistic"
        return tags
