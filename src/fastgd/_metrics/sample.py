"""The checked arguments that all ranking metrics share: labels, scores, weights and what to do about NaN."""

import operator
import warnings
from collections.abc import Collection
from types import TracebackType
from typing import Any, Self

import numpy as np

from .. import _core, _inputs
from .._errors import UndefinedMetricWarning
from .._inputs.labels import describe, two_labels
from .._inputs.vectors import READABLE
from .._types import Array, Data, Floats, Mask

ONE_CLASS = "y_true has only one class"
_SMALL = 1000


def omits(nan_policy: str) -> bool:
    """Whether `nan_policy` asks for rows with missing values to be left out."""
    _inputs.choice(nan_policy, "nan_policy", ("raise", "omit"))
    return nan_policy == "omit"


def comparable(scores: Array, name: str) -> tuple[Array, Array | None]:
    """Scores in a dtype that the core reads, in exactly the same order.

    Where no such dtype holds them they become ranks, and the second result gives the score of each rank.
    """
    if scores.dtype.char in READABLE:
        return scores, None
    if _inputs.numeric(scores, name).dtype == np.float16:
        return scores.astype(np.float32), None
    known = scores == scores
    ranks = np.full(scores.shape, np.nan)
    levels, ranks[known] = np.unique(scores[known], return_inverse=True)
    return ranks, levels


def positive_label(found: Collection[Any], pos_label: Any, name: str = "y_true") -> Any:
    """Which of the labels `found` is the positive one. With a single label, it may be none of them."""
    if len(found) > 2:
        raise ValueError(f"{name} must hold two classes, but it has the labels {describe(found)}")
    if pos_label is None:
        if not ({*found} <= {0, 1} or {*found} <= {-1, 1}):
            raise ValueError(f"{name} has the labels {describe(found)}: pass pos_label to say which is positive")
        return 1
    if np.ndim(pos_label):
        raise TypeError(f"pos_label must be a single label, not {pos_label!r}")
    if len(found) == 2 and pos_label not in list(found):
        raise ValueError(f"pos_label={pos_label!r} is not among the labels of {name}: {describe(found)}")
    return pos_label


def warn_undefined(reason: str = ONE_CLASS, stacklevel: int = 3) -> None:
    """Tell the caller of a public function why its result is NaN."""
    warnings.warn(f"{reason}, so the result is undefined (NaN)", UndefinedMetricWarning, stacklevel=stacklevel)


class Rows:
    """Collects the columns of one call, and the rows in which any of them is missing."""

    def __init__(self, nan_policy: str, **given: Data) -> None:
        _inputs.check_indexes(**given)
        self.omit = omits(nan_policy)
        self.dropped: Mask | None = None
        self._first: tuple[str, int] | None = None

    def add(self, name: str, array: Array, missing: Mask | None) -> Array:
        """Check the length of one more argument. When omitting, NaN counts as missing."""
        self._first = self._first or (name, len(array))
        _inputs.check_lengths(*self._first, **{name: array})
        if not self.omit:
            _inputs.refuse_missing(missing, name)
        elif (missing := _inputs.missing_or_nan(array, missing)) is not None:
            self.drop(missing if missing.ndim == 1 else np.asarray(missing.any(axis=1)))
        return array

    def drop(self, rows: Mask) -> None:
        """Leave out these rows as well."""
        self.dropped = rows if self.dropped is None else self.dropped | rows

    def weights(self, sample_weight: Data) -> Floats | None:
        """Add the checked weights, if there are any."""
        if sample_weight is None:
            return None
        array, missing = _inputs.column(sample_weight, "sample_weight")
        self.add("sample_weight", _inputs.numeric(array, "sample_weight"), missing)
        if self.dropped is not None:
            array = np.where(self.dropped, 0, array)
        return _inputs.weights(array, may_be_zero=True)

    def kept(self, array: Array) -> Array:
        """The rows of `array` that are not left out."""
        return array if self.dropped is None else array[~self.dropped]

    def refuse_nothing_left(self, weights: Floats | None) -> None:
        """Raise if no row counts."""
        if self.dropped is not None and self.dropped.all():
            raise ValueError("every row has a missing value or no weight, which leaves the input empty")
        if weights is not None and not weights[0] and not weights.any():
            raise ValueError("sample_weight is all zero, which leaves no rows")


class Binary:
    """Two classes and their scores, ready for the core. Call the core inside ``with sample:``.

    Numeric labels and NaN scores are not checked here. The core meets them on its one pass, and the ``with`` block
    then finds the cause.

    Attributes
    ----------
    labels : 1 for the positive class
    scores : one array per keyword of `scores`, from `comparable`, and `levels` likewise
    found : the labels that occur, if `checked`
    """

    def __init__(self, labels: Array, scores: dict[str, Array], weights: Floats | None) -> None:
        self.labels, self.names, self.scores, self.weights = labels, list(scores), list(scores.values()), weights
        self.levels: list[Array | None] = [None] * len(scores)
        self.dtype = self.scores[0].dtype if scores else None  # that of the scores as they were given
        self.found: list[Any] = []

    @classmethod
    def of(
        cls,
        rows: Rows,
        y_true: Data,
        scores: dict[str, Data],
        sample_weight: Data,
        pos_label: Any,
        *,
        checked: bool = False,
        may_be_empty: bool = False,
    ) -> Self:
        """From the caller's arguments."""
        labels, classes = _labels(rows, y_true, checked or pos_label is not None)
        arrays, levels, dtype = {}, [], None
        for name, value in scores.items():
            array, missing = _inputs.column(value, name)
            dtype, (array, ranked) = array.dtype, comparable(array, name)
            arrays[name] = rows.add(name, array, missing)
            levels.append(ranked)
        weights = rows.weights(sample_weight)
        weights = None if weights is None else rows.kept(weights)
        if not may_be_empty:
            rows.refuse_nothing_left(weights)
        sample = cls(rows.kept(labels), {name: rows.kept(array) for name, array in arrays.items()}, weights)
        sample.levels, sample.dtype = levels, dtype
        if classes is not None:
            sample.found = (classes if rows.dropped is None else classes[np.unique(sample.labels)]).tolist()
            positive, every = positive_label(sample.found, pos_label), classes.tolist()
            sample.labels = sample.labels == (every.index(positive) if positive in every else -1)
        return sample

    def drop_weightless(self) -> Self:
        """Weight 0 is no row, so its score must not become a threshold."""
        if self.weights is not None and len(self.weights) and _core.summarise(self.weights)[3]:
            self.explain()
            kept = self.weights > 0
            self.labels, self.weights, *self.scores = (a[kept] for a in [self.labels, self.weights, *self.scores])
        return self

    def relative_weights(self) -> Floats | None:
        """The weights in a unit that cannot overflow, for metrics that only their ratios decide."""
        return None if self.weights is None else _inputs.relative(self.weights)

    def explain(self) -> None:
        """Raise for a NaN or a wrong label, if there is one."""
        for name, array in zip(["y_true", *self.names], [self.labels, *self.scores], strict=True):
            _inputs.refuse_missing(_inputs.missing_or_nan(array, None), name)
        if self.labels.dtype != bool and len(self.labels):
            positive_label(_inputs.encode(self.labels, "y_true").classes.tolist(), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if kind is _core.BadInput:
            try:
                self.explain()
            except ValueError as cause:
                raise cause from None


def _labels(rows: Rows, y_true: Data, encoded: bool) -> tuple[Array, Array | None]:
    """Labels that the core can check, or else codes and their classes."""
    if not encoded:
        array, missing = _inputs.column(y_true, "y_true")
        if array.dtype.char in READABLE:
            return rows.add("y_true", array, missing), None
    classes, codes, missing = _inputs.encode(y_true, "y_true")
    return rows.add("y_true", codes, missing), classes


def small_binary(y_true: Data, y_score: Data, sample_weight: Data, pos_label: Any) -> Binary | None:
    """`Binary` in a few microseconds, for a small sample with nothing missing or unusual. Otherwise None."""
    if not 0 < operator.length_hint(y_score) <= _SMALL >= operator.length_hint(y_true):
        return None
    if not (type(y_true) is type(y_score) is np.ndarray):
        _inputs.check_indexes(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
        (y_score, missing), (y_true, unlabelled) = _inputs.unwrap(y_score, "y_score"), _inputs.unwrap(y_true, "y_true")
        if not (missing is unlabelled is None):
            return None
    if y_score.shape[1:] == (1,):
        y_true, y_score = y_true[:, 0] if y_true.shape[1:] == (1,) else y_true, y_score[:, 0]
    if pos_label is not None:
        if type(pos_label) not in (str, int) or not (two := two_labels(y_true)) or len(two[0]) < 2:
            return None
        if y_true.item(two[0][1]) == pos_label:
            y_true = two[1]
        elif y_true.item(0) == pos_label:
            y_true = ~two[1]
        else:
            return None
    if not _core.is_plain_sample(y_true, y_score):
        return None
    weights = None if sample_weight is None else _inputs.weights(sample_weight)
    return Binary(y_true, {"y_score": y_score}, weights) if weights is None or len(weights) == len(y_true) else None


def binary(
    y_true: Data, y_score: Data, sample_weight: Data, pos_label: Any, nan_policy: str, **options: bool
) -> Binary:
    """`Binary` for the usual call, with one column of scores."""
    if nan_policy == "raise" and not options and (sample := small_binary(y_true, y_score, sample_weight, pos_label)):
        return sample
    rows = Rows(nan_policy, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    return Binary.of(rows, y_true, {"y_score": y_score}, sample_weight, pos_label, **options)
