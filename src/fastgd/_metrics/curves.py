"""ROC and precision-recall curves, and what is read from them. A threshold t calls ``score >= t`` positive."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._types import Array, Data, Floats
from .sample import Binary, binary, warn_undefined


class ROCCurve(NamedTuple):
    """The result of `roc_curve`: rising `fpr` and `tpr`, at falling `thresholds` that start from infinity.

    Examples
    --------
    >>> fpr, tpr, thresholds = fastgd.roc_curve([0, 1], [0.2, 0.7])
    """

    fpr: Floats
    tpr: Floats
    thresholds: Array


class PrecisionRecallCurve(NamedTuple):
    """The result of `precision_recall_curve`. The last point, precision 1 at recall 0, has no threshold.

    Examples
    --------
    >>> precision, recall, thresholds = fastgd.precision_recall_curve([0, 1], [0.2, 0.7])
    """

    precision: Floats
    recall: Floats
    thresholds: Array


class Threshold(NamedTuple):
    """The result of `best_threshold`: the `threshold`, and the true and false positive rates there.

    Examples
    --------
    >>> fastgd.best_threshold([0, 1], [0.2, 0.7])
    Threshold(threshold=0.7, tpr=1.0, fpr=0.0)
    """

    threshold: float
    tpr: float
    fpr: float


def _tally(sample: Binary) -> tuple[_core.Tally, bool]:
    """The tally, and whether it has both classes."""
    with sample.drop_weightless():
        tally, auc = _core.tally(sample.labels, sample.scores[0], sample.relative_weights())
    return tally, auc == auc


def _scores_of(keys: Floats, sample: Binary) -> Array:
    """Turn a tally's keys, in place, into the scores that they stand for."""
    dtype, levels = sample.scores[0].dtype, sample.levels[0]
    _core.decode_keys(keys, dtype)
    if levels is not None:
        return levels[keys.astype(np.intp)]
    return keys.view({"f": np.float64, "i": np.int64}.get(dtype.kind, np.uint64))


def _shares(counts: Floats, total: float) -> Floats:
    return counts / total if total else np.full(len(counts), np.nan)


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    drop_intermediate: bool = True,
    nan_policy: str = "raise",
) -> ROCCurve:
    """Return the false and true positive rates at each threshold. The area under them is `auc`.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, nan_policy
        As in `auc`, for two classes. If one is missing, its rate is NaN, with a warning.
    drop_intermediate : bool
        Leave out the points that scikit-learn does: those midway along a straight stretch.

    Examples
    --------
    >>> fastgd.roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).tpr
    array([0. , 0.5, 0.5, 1. , 1. ])
    """
    sample = binary(y_true, y_score, sample_weight, pos_label, nan_policy)
    tally, defined = _tally(sample)
    keys, positives, negatives = tally.keep_corners() if drop_intermediate else tally.table
    if not defined:
        warn_undefined()
    scores, top = _scores_of(keys[1:], sample), np.array([np.inf])
    thresholds = np.concatenate([top, scores], dtype=_inputs.common_type([top, scores]))
    return ROCCurve(_shares(negatives, negatives[-1]), _shares(positives, positives[-1]), thresholds)


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    drop_intermediate: bool = False,
    nan_policy: str = "raise",
) -> PrecisionRecallCurve:
    """Return the precision and the recall at each threshold, from the lowest threshold up.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, nan_policy
        As in `auc`, for two classes. With no positives, the recall is NaN, with a warning.
    drop_intermediate : bool
        Leave out the points between two others of the same recall.

    Examples
    --------
    >>> fastgd.precision_recall_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).recall
    array([1. , 1. , 0.5, 0.5, 0. ])
    """
    sample = binary(y_true, y_score, sample_weight, pos_label, nan_policy)
    table = _tally(sample)[0].table
    if drop_intermediate and table.shape[1] > 3:
        table = table.compress(np.r_[True, True, table[1, 3:] != table[1, 1:-2], True], axis=1)
    keys, positives, negatives = table
    if not positives[-1]:
        warn_undefined("y_true has no positives")
    precision = np.ones(len(keys))
    negatives += positives
    np.divide(positives[:0:-1], negatives[:0:-1], out=precision[:-1])
    thresholds = _scores_of(keys[1:], sample)[::-1].astype(sample.dtype)
    return PrecisionRecallCurve(precision, _shares(positives[::-1], positives[-1]), thresholds)


def average_precision(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> float:
    """Return the sum over thresholds of the precision times the rise in recall, without interpolation.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, nan_policy
        As in `auc`, for two classes. With only one, the result is NaN, with a warning.

    Examples
    --------
    >>> round(fastgd.average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 4)
    0.8333
    """
    with (sample := binary(y_true, y_score, sample_weight, pos_label, nan_policy)).drop_weightless():
        result = _core.average_precision(sample.labels, sample.scores[0], sample.relative_weights())
    if math.isnan(result):
        warn_undefined()
    return result


def best_threshold(
    y_true: Data,
    y_score: Data,
    *,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    max_fpr: float | None = None,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> Threshold:
    """Return the best threshold t for the rule ``score >= t``; of equally good ones, the highest.

    By default it maximises Youden's J, ``tpr - fpr``. If the best rule calls nothing positive, t is infinity, or
    NaN when a score is infinite too.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, nan_policy
        As in `auc`, for two classes.
    cost_fp, cost_fn : float, optional
        Minimise the total cost of the false positives and false negatives. If only one is given, the other is 1.
    max_fpr : float, optional
        Allow only false positive rates up to this one. Without costs, maximise the true positive rate there.

    Examples
    --------
    >>> fastgd.best_threshold([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], cost_fn=5)
    Threshold(threshold=0.35, tpr=1.0, fpr=0.5)
    """
    costs = [_inputs.number(1 if c is None else c, name) for name, c in [("cost_fp", cost_fp), ("cost_fn", cost_fn)]]
    if not any(costs):
        raise ValueError("cost_fp and cost_fn cannot both be 0")
    cap = None if max_fpr is None else _inputs.number(max_fpr, "max_fpr", high=1, ends="[]")
    sample = binary(y_true, y_score, sample_weight, pos_label, nan_policy)
    tally, defined = _tally(sample)
    if not defined:
        warn_undefined()
        return Threshold(math.nan, math.nan, math.nan)
    keys, positives, negatives = tally.table
    if cost_fp is None and cost_fn is None:
        costs = [positives[-1], negatives[-1]] if cap is None else [0, 1]
    per_false, per_true = _inputs.relative(np.array(costs, float))
    end = len(keys) if cap is None else np.searchsorted(negatives / negatives[-1], cap, side="right")
    gains = per_true * positives[:end]
    gains -= per_false * negatives[:end]
    best = int(gains.argmax())
    threshold = _scores_of(keys[max(best, 1) :][:1], sample).item()
    if not best:
        threshold = math.nan if threshold == math.inf else math.inf
    return Threshold(threshold, float(positives[best] / positives[-1]), float(negatives[best] / negatives[-1]))
