"""Ranking every column of a table."""

import math
from typing import Any

import numpy as np

from .. import _core, _inputs
from .._inputs import Sparse
from .._inputs.matrix import compressed, is_sparse
from .._inputs.vectors import refuse_value
from .._types import Array, Data, Floats, Mask
from .sample import Binary, Rows, comparable, warn_undefined


def tables(given: dict[str, Data], omit: bool) -> list[Array | Sparse]:
    """The inputs in one dtype that the core reads, all dense or all CSC, with NaN for what is omitted."""
    sparse = [compressed(value, name, "csc") for name, value in given.items() if is_sparse(value)]
    parts: list[tuple[Array, Mask | None]] = [(table.data, None) for table in sparse]
    parts = parts or [_inputs.unwrap(v, name) for name, v in given.items()]
    for name, (array, missing) in zip(given, parts, strict=True):
        _inputs.numeric(array, name)
        _inputs.refuse_missing(None if omit else missing, name)
    # The core needs room for NaN, and a sparse table's zeros in the middle of a signed type.
    needs = [np.empty(0, np.float32) for _, missing in parts if missing is not None] + [np.empty(0, np.int8)] * len(
        sparse
    )
    dtype = _inputs.common_type([array for array, _ in parts] + needs)
    arrays = [array.astype(dtype, copy=False) for array, _ in parts]
    if dtype.kind == "O" or dtype.itemsize > 8:
        ranks = comparable(np.concatenate([*(array.ravel() for array in arrays), np.zeros(1, dtype)]), "X")[0]
        pieces = np.split(ranks - ranks[-1], np.cumsum([array.size for array in arrays]))
        arrays = [piece.reshape(array.shape) for piece, array in zip(pieces, arrays, strict=False)]
    arrays = [comparable(array, "X")[0] for array in arrays]
    if sparse:
        return [table._replace(data=array) for table, array in zip(sparse, arrays, strict=True)]
    return [a if gone is None else np.where(gone, np.nan, a) for a, (_, gone) in zip(arrays, parts, strict=True)]


def refuse_nan(table: Array | Sparse, name: str) -> None:
    """Raise for the first NaN of one of `tables`."""
    if not isinstance(table, Sparse):
        _inputs.refuse_missing(_inputs.missing_or_nan(table, None), name)
    elif (nan := _inputs.missing_or_nan(table.data, None)) is not None:
        raise refuse_value(math.nan, name, table.place(int(nan.argmax()))) from None


def auc_columns(
    y_true: Data,
    X: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    ties: float = 0.5,
    nan_policy: str = "raise",
) -> Floats:
    """Return the AUC of each column of `X` as a score for `y_true`. Sparse input stays sparse.

    Parameters
    ----------
    y_true, sample_weight, pos_label, ties
        As in `auc`, for two classes.
    X : array, data frame or sparse matrix of shape (n, d)
    nan_policy : {"raise", "omit"}
        With "omit", a missing value leaves its row out of that column alone.

    Examples
    --------
    >>> fastgd.auc_columns([0, 0, 1], [[1, 5], [2, 4], [3, 4]])
    array([1.  , 0.25])
    """
    ties = _inputs.number(ties, "ties", high=1, ends="[]")
    rows = Rows(nan_policy, y_true=y_true, X=X, sample_weight=sample_weight)
    (table,) = tables({"X": X}, rows.omit)
    _inputs.matrix_shape(table.shape, "X")
    rows.add("X", np.broadcast_to(0, table.shape[0]), None)
    sample = Binary.of(rows, y_true, {}, sample_weight, pos_label, checked=True)
    labels, weights = sample.labels, sample.relative_weights()
    if rows.dropped is not None:  # weight 0 leaves a row out without a copy of X
        kept, labels, weights = ~rows.dropped, np.zeros(table.shape[0], bool), np.zeros(table.shape[0])
        labels[kept], weights[kept] = (
            sample.labels,
            1 if sample.weights is None else sample.relative_weights(),
        )
    try:
        result = _core.rank_columns(table, None, labels.view(np.uint8), weights, rows.omit, ties)[0]
    except _core.BadInput:
        refuse_nan(table, "X")
        raise
    if np.isnan(result).any():
        warn_undefined("y_true has only one class" + " in the rows that some column has" * rows.omit)
    return result
