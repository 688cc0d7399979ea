"""One AUC per group of rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._types import Array, Data, Floats
from .sample import Binary, Rows


class GroupAUC(NamedTuple):
    """The result of `auc_by_group`.

    Attributes
    ----------
    groups : ndarray
        The keys, sorted.
    auc : ndarray
        NaN for a group with one class.
    n_pos, n_neg : ndarray
        Each group's rows of each class, or their weight.
    mean : float
        The mean of the AUCs that are defined, weighted by group size.

    Examples
    --------
    >>> fastgd.auc_by_group([0, 1, 1], [0.2, 0.7, 0.1], [5, 5, 8]).n_pos
    array([1, 1])
    """

    groups: Array
    auc: Floats
    n_pos: Array
    n_neg: Array
    mean: float


def _numbered(groups: Data, rows: Rows) -> tuple[Array, Array, int]:
    """Candidate keys, and codes that start from the third result. Integers close together are their own codes."""
    dtype = getattr(groups, "dtype", None)
    if getattr(dtype, "kind", "") == "i" or str(dtype).lower().startswith(("int", "torch.int", "uint32")):
        array, missing = _inputs.column(groups, "groups")
        if (high := int(array.max())) - (low := int(array.min())) < len(array):
            rows.add("groups", array, missing)
            return (
                (low + np.arange(high - low + 1)).astype(array.dtype),
                np.ascontiguousarray(array, np.int64),
                low,
            )
    keys, codes, missing = _inputs.encode(groups, "groups")
    return keys, rows.add("groups", codes.astype(np.int64, copy=False), missing), 0


def auc_by_group(
    y_true: Data,
    y_score: Data,
    groups: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    ties: float = 0.5,
    nan_policy: str = "raise",
) -> GroupAUC:
    """Return the AUC within each group of rows.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, ties, nan_policy
        As in `auc`, for two classes.
    groups : array of shape (n,)
        Keys that can be sorted: integers, strings, categories, dates.

    Examples
    --------
    >>> result = fastgd.auc_by_group([0, 1, 0, 1, 1], [1, 2, 4, 3, 9], ["a", "a", "b", "b", "c"])
    >>> result.auc, result.mean
    (array([ 1.,  0., nan]), 0.5)
    """
    ties = _inputs.number(ties, "ties", high=1, ends="[]")
    rows = Rows(nan_policy, y_true=y_true, y_score=y_score, groups=groups, sample_weight=sample_weight)
    keys, codes, lowest = _numbered(groups, rows)
    with Binary.of(rows, y_true, {"y_score": y_score}, sample_weight, pos_label) as sample:
        weights = sample.relative_weights()
        table = _core.rank_groups(sample.labels, sample.scores[0], weights, rows.kept(codes), lowest, len(keys), ties)
    sizes = table[1] + table[2]
    if not sizes.all():
        keys, table, sizes = keys[sizes > 0], table[:, sizes > 0], sizes[sizes > 0]
    auc, counts = table[0], table[1:]
    sizes[np.isnan(auc)] = 0
    mean = _core.inner(sizes, np.fmax(auc, 0)) / float(sizes.sum()) if sizes.any() else math.nan
    if weights is None or sample.weights is None:
        counts = counts.astype(np.int64)
    else:
        counts = np.ldexp(counts, np.frexp(sample.weights.max())[1] - np.frexp(weights.max())[1])
    return GroupAUC(keys, auc, counts[0], counts[1], mean)
