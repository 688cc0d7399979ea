"""The area under the ROC curve: binary, partial, multiclass and multilabel."""

import itertools
import math
from typing import Any, Literal, overload

import numpy as np

from .. import _core, _inputs
from .._inputs.labels import describe
from .._types import Array, Data, Floats
from .sample import Binary, Rows, comparable, small_binary, warn_undefined

_AVERAGES = ("macro", "weighted", "micro", "samples", None)


@overload
def auc(
    y_true: Data,
    y_score: Data,
    *,
    average: Literal["macro", "weighted", "micro", "samples"] = ...,
    **options: Any,
) -> float: ...
@overload
def auc(y_true: Data, y_score: Data, *, average: str | None, **options: Any) -> float | Floats: ...
def auc(  # type: ignore[misc]
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    ties: float = 0.5,
    max_fpr: float | None = None,
    multi_class: str = "ovr",
    average: str | None = "macro",
    labels: Data = None,
    nan_policy: str = "raise",
) -> float | Floats:
    """Return the share of positive-negative pairs in which the positive scores higher.

    Scores are compared exactly, and the result is the correctly rounded fraction.

    Parameters
    ----------
    y_true : array of shape (n,), or (n, k) of 0 and 1 for multilabel
    y_score : array of shape (n,), or (n, k) for multiclass and multilabel
        Any real numbers. Multiclass rows need not sum to 1.
    sample_weight : array of shape (n,), optional
        Repetition: weight 2 is the row twice, and weight 0 is no row.
    pos_label : label, optional
        The positive class. Booleans, {0, 1} and {-1, 1} need none.
    ties : float
        The credit for a tied pair. With 1 the result is Pr[S⁺ ≥ S⁻].
    max_fpr : float, optional
        Use the curve up to this false positive rate, standardised by McClish's rule so that chance is 0.5.
    multi_class : {"ovr", "ovo"}
        Each class against the rest, or the mean over pairs of classes.
    average : {"macro", "weighted", "micro", "samples", None}
        How classes are combined, as in scikit-learn. None gives an array with one AUC per class.
    labels : array of shape (k,), optional
        The class of each column of `y_score`. By default, the classes of `y_true` in sorted order.
    nan_policy : {"raise", "omit"}
        Whether a row with a NaN, a null or a masked value is refused or left out.

    Warns
    -----
    UndefinedMetricWarning
        If there is only one class. The result is then NaN.

    Examples
    --------
    >>> fastgd.auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    >>> fastgd.auc(["ham", "spam", "ham"], [0.2, 0.7, 0.9], pos_label="spam")
    0.5
    """
    usual = labels is None and (multi_class, average) == ("ovr", "macro") and nan_policy in ("raise", "omit")
    plain = usual and pos_label is max_fpr is None and ties == 0.5
    if plain and (result := _core.plain_auc(y_true, y_score, sample_weight)) is not None:
        return result
    area = _Area(ties, max_fpr)
    if usual and nan_policy == "raise" and (sample := small_binary(y_true, y_score, sample_weight, pos_label)):
        return area.of(sample)
    _inputs.choice(multi_class, "multi_class", ("ovr", "ovo"))
    _inputs.choice(average, "average", _AVERAGES)
    rows = Rows(nan_policy, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    scores, missing = _inputs.unwrap(y_score, "y_score")
    if scores.ndim != 2 or scores.shape[1] == 1:
        column = scores if missing is None else np.ma.array(scores, mask=missing)
        return area.of(Binary.of(rows, y_true, {"y_score": column}, sample_weight, pos_label))

    if pos_label is not None:
        raise ValueError("pos_label needs a single column of scores; `labels` names the columns of a table")
    _inputs.matrix_shape(scores.shape, "y_score")
    scores = comparable(scores, "y_score")[0]
    rows.add("y_score", scores, missing if rows.omit else _inputs.missing_or_nan(scores, missing))
    truth = _truth(rows, y_true, labels, scores.shape[1])
    weights = rows.weights(sample_weight)
    truth, scores = rows.kept(truth), rows.kept(scores)
    weights = None if weights is None else rows.kept(weights)
    rows.refuse_nothing_left(weights)
    weights = None if weights is None else _inputs.relative(weights)
    if truth.ndim == 1 and average not in (
        ("macro", "weighted") if multi_class == "ovo" else {*_AVERAGES} - {"samples"}
    ):
        raise ValueError(f"average={average!r} is not defined for multi_class={multi_class!r}")
    if truth.ndim == 1 and multi_class == "ovo":
        values, sizes = _one_against_one(area, truth, scores, weights)
    else:
        values, sizes = _one_against_rest(area, truth, scores, weights, average)
    combined = values if average is None else _mean(values, None if average == "macro" else sizes)
    if np.isnan(combined).any():
        warn_undefined(
            "a row has only one kind of label" if average == "samples" else "a class has all the rows or none"
        )
    return combined


class _Area:
    """The binary AUC with the caller's options."""

    def __init__(self, ties: float, max_fpr: float | None) -> None:
        self.ties = _inputs.number(ties, "ties", high=1, ends="[]")
        self.max_fpr = 1.0 if max_fpr is None else _inputs.number(max_fpr, "max_fpr", high=1, ends="(]")
        if self.max_fpr < 1 and self.ties != 0.5:
            raise ValueError("max_fpr measures the area under the ROC curve, on which ties is always 0.5")

    def __call__(self, labels: Array, scores: Array, weights: Floats | None, positive: int | None = None) -> float:
        if self.max_fpr == 1:
            return _core.auc(labels, scores, weights, self.ties, positive)
        tally, whole = _core.tally(labels if positive is None else labels == positive, scores, weights)
        return tally.partial_auc(self.max_fpr) if whole == whole else whole

    def of(self, sample: Binary) -> float:
        """For the public function to return."""
        with sample:
            value = self(sample.labels, sample.scores[0], sample.relative_weights())
        if value != value:
            warn_undefined(stacklevel=4)
        return value


def _truth(rows: Rows, y_true: Data, labels: Data, columns: int) -> Array:
    """The column of each row's class, or for multilabel input a table of booleans."""
    if len(shape := np.shape(y_true[:1] if isinstance(y_true, list) else y_true)) == 2 and shape[1] > 1:
        table, missing = _inputs.unwrap(y_true, "y_true")
        if shape[1] != columns:
            raise ValueError(f"y_true has {shape[1]} columns and y_score has {columns}")
        missing = _inputs.missing_or_nan(_inputs.numeric(table, "y_true"), missing)
        rows.add("y_true", table, missing)
        present = table if missing is None else table[~missing]
        if not (((present == 1) | (present == 0)).all() or (abs(present) == 1).all()):
            raise ValueError("a multilabel y_true must hold booleans, {0, 1} or {-1, 1}")
        return np.asarray(table == 1)

    classes, codes, missing = _inputs.encode(y_true, "y_true")
    rows.add("y_true", codes, missing)
    found = classes.tolist()
    if columns == 2 and len(found) <= 2:
        raise ValueError("for two classes y_score must be one column, that of the positive class: y_score[:, 1]")
    named = found if labels is None else _inputs.column(labels, "labels")[0].tolist()
    if len(named) != columns or len({*named}) != columns:
        source = "y_true has the classes" if labels is None else "`labels` is"
        raise ValueError(f"y_score has {columns} columns, but {source} {describe(named)}. `labels` must name each once")
    places = {label: place for place, label in enumerate(named)}
    if unnamed := [label for label in found if label not in places]:
        raise ValueError(f"y_true has classes that are not in `labels`: {describe(unnamed)}")
    return np.array([places[label] for label in found] or [0], np.min_scalar_type(columns))[codes]


def _mean(values: Floats, sizes: Floats | None) -> float:
    """A part of size 0 is left out, even if it is NaN."""
    if sizes is None:
        sizes = np.ones(len(values))
    return float(np.average(values[sizes > 0], weights=sizes[sizes > 0])) if sizes.any() else math.nan


def _one_against_rest(
    area: _Area, truth: Array, scores: Array, weights: Floats | None, average: str | None
) -> tuple[Floats, Floats]:
    count, columns = scores.shape
    if average == "micro":
        flat = (truth if truth.ndim == 2 else truth[:, None] == np.arange(columns)).ravel()
        value = area(flat, scores.ravel(), None if weights is None else np.repeat(weights, columns))
        return np.array([value]), np.ones(1)
    if average == "samples":
        if area.max_fpr < 1:
            values = np.array([area(*row, None) for row in zip(truth, scores, strict=True)])
        else:
            codes = np.repeat(np.arange(count), columns)
            values = _core.rank_groups(truth.ravel(), scores.ravel(), None, codes, 0, count, area.ties)[0]
        return values, np.ones(count) if weights is None else weights
    if truth.ndim == 1:
        values = np.array([area(truth, scores[:, c], weights, c) for c in range(columns)])
        return values, np.bincount(truth, weights, columns).astype(float)
    values = np.array([area(truth[:, c], scores[:, c], weights) for c in range(columns)])
    return values, truth.sum(axis=0, dtype=float) if weights is None else np.einsum("i,ij->j", weights, truth)


def _one_against_one(area: _Area, truth: Array, scores: Array, weights: Floats | None) -> tuple[Floats, Floats]:
    """Hand and Till's measure for each pair of classes that occur, and the pair's size."""
    sizes = np.bincount(truth, weights).astype(float)
    members = np.split(np.argsort(truth, kind="stable"), np.cumsum(np.bincount(truth))[:-1])
    blocks = [scores[rows].T for rows in members]
    values, totals = [], []
    for a, b in itertools.combinations(np.flatnonzero(sizes).tolist(), 2):
        rows = np.concatenate([members[a], members[b]])
        labels, some = truth[rows], None if weights is None else weights[rows]
        values.append(sum(area(labels, np.concatenate([blocks[a][c], blocks[b][c]]), some, c) for c in (a, b)) / 2)
        totals.append(sizes[a] + sizes[b])
    return np.array(values), np.array(totals)
