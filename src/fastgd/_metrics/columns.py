"""Ranking every column of a table: one AUC, or one Mann-Whitney test, per column."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._inputs import Sparse
from .._inputs.matrix import compressed, is_sparse
from .._types import Array, Data, Floats, Mask
from .inference import ALTERNATIVES
from .sample import Binary, Rows, comparable, omits, warn_undefined

# In multiplications, for samples of m <= n values: the most that the exact test may take, by m²·n·(m + n), and what
# "auto" will spend on a column with ties.
EXACT_LIMIT = 2e10
_CHEAP = 1e6
# Up to this m, the recurrence of `_lower_tails` keeps its digits.
_TABULATED = 50


class MannWhitneyResult(NamedTuple):
    """The result of `mannwhitneyu`: the `statistic` U of the first sample, and the `pvalue`.

    Examples
    --------
    >>> statistic, pvalue = fastgd.mannwhitneyu([1, 2], [3, 4])
    """

    statistic: Any
    pvalue: Any


def _tables(given: dict[str, Data], omit: bool) -> list[Array | Sparse]:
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


def _refuse_nan(table: Array | Sparse, name: str) -> None:
    if not isinstance(table, Sparse):
        _inputs.refuse_missing(_inputs.missing_or_nan(table, None), name)
    elif (nan := _inputs.missing_or_nan(table.data, None)) is not None:
        entry = nan.argmax()
        column = np.searchsorted(table.indptr, entry, side="right") - 1
        raise ValueError(f"{name} has a missing value (NaN) in row {table.indices[entry]}, column {column}") from None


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
    (table,) = _tables({"X": X}, rows.omit)
    _inputs.matrix_shape(table.shape, "X")
    rows.add("X", np.broadcast_to(0, table.shape[0]), None)
    sample = Binary(rows, y_true, {}, sample_weight, pos_label, checked=True)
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
        _refuse_nan(table, "X")
        raise
    if np.isnan(result).any():
        warn_undefined("y_true has only one class" + " in the rows that some column has" * rows.omit)
    return result


def _lower_tails(m: int, n: int) -> Floats:
    """Pr[U <= u] without ties, for u up to m·n/2. The counts are the coefficients of Π (1 - q^(n+i)) / (1 - q^i)."""
    size = m * n // 2 + 1
    ways = np.zeros(size + m)
    ways[0] = 1
    for i in range(1, m + 1):
        rows = ways[: -(-size // i) * i].reshape(-1, i)
        np.cumsum(rows, axis=0, out=rows)
        ways[n + i : size] -= ways[: max(size - n - i, 0)]
    return np.cumsum(ways[:size]) / float(math.comb(m + n, m))


_remembered_tails = functools.lru_cache(32)(_lower_tails)


def _fill_untied(tests: Floats, budget: float) -> None:
    """Fill in the exact tails of the columns without ties, from one table for each pair of sizes."""
    u, m, n, cubes, lower, upper = tests.T
    small, large = np.minimum(m, n), np.maximum(m, n)
    wanted = (cubes == 0) & (small > 0) & (small <= _TABULATED) & (small * m * n <= budget)
    while wanted.any():
        a, b = int(small[wanted.argmax()]), int(large[wanted.argmax()])
        same = wanted & (small == a) & (large == b)
        half = (_remembered_tails if a * b < 10**5 else _lower_tails)(a, b)
        for tail, at in [(lower, u[same].astype(np.intp)), (upper, a * b - u[same].astype(np.intp))]:
            mirrored = np.where(at < a * b, half.take(a * b - at - 1, mode="clip"), 0)
            tail[same] = np.where(at < len(half), half.take(at, mode="clip"), 1 - mirrored)
        wanted &= ~same


def _fill_normal(tests: Floats, continuity: bool) -> None:
    """Fill in the tails that are still missing from the normal approximation, corrected for ties."""
    rest = np.isnan(tests[:, 4]) & (tests[:, 1] * tests[:, 2] > 0)
    if rest.any():
        u, m, n, cubes = tests[rest, :4].T
        total = m + n
        spread = np.sqrt(m * n / 6 * np.maximum((total - 1) * total * (total + 1) - cubes, 0) / (total * (total - 1)))
        for place, sign in [(4, -1), (5, 1)]:
            z = np.divide(
                sign * (u - m * n / 2) - continuity / 2,
                spread,
                out=np.full(len(u), -np.inf),
                where=spread > 0,
            )
            tests[rest, place] = np.fromiter(map(math.erfc, z.tolist()), float, len(z)) / 2


def _along(x: Array, y: Array, axis: int | None) -> tuple[Array, Array, tuple[int, ...]]:
    """Both samples as tables with one test per column, and the shape of the results."""
    if axis is None:
        x, y, axis = x.ravel(), y.ravel(), 0
    dimensions = max(x.ndim, y.ndim, 1)
    axis = _inputs.integer(axis, "axis", -dimensions, dimensions - 1)
    if x.ndim == y.ndim == 1:
        return x[:, None], y[:, None], ()
    x, y = (np.moveaxis(a.reshape((1,) * (dimensions - a.ndim) + a.shape), axis, 0) for a in (x, y))
    try:
        shape = np.broadcast_shapes(x.shape[1:], y.shape[1:])
    except ValueError:
        raise ValueError(f"apart from `axis`, the shapes of x and y differ: {x.shape[1:]} and {y.shape[1:]}") from None
    x, y = (np.broadcast_to(a, (len(a), *shape)).reshape(len(a), math.prod(shape)) for a in (x, y))
    return x, y, shape


def mannwhitneyu(
    x: Data,
    y: Data,
    *,
    alternative: str = "two-sided",
    method: str = "auto",
    use_continuity: bool = True,
    axis: int | None = 0,
    nan_policy: str = "raise",
) -> MannWhitneyResult:
    """Test whether two independent samples come from one distribution, by the Mann-Whitney U test.

    Parameters
    ----------
    x, y : arrays, data frames or sparse matrices
        The samples lie along `axis`, and the other axes are broadcast.
    alternative : {"two-sided", "less", "greater"}
        "greater" is that `x` tends to be the larger. The two-sided p-value is twice the smaller tail.
    method : {"auto", "exact", "asymptotic"}
        "exact" is right under ties too. For samples of m <= n values it is refused when m²·n·(m + n) is over
        2e10. "auto" is exact in each column where that is cheap.
    use_continuity : bool
        Whether the asymptotic p-value has the continuity correction. It always has the one for ties.
    axis : int or None
    nan_policy : {"raise", "omit"}

    Examples
    --------
    >>> result = fastgd.mannwhitneyu([1, 1, 2], [2, 2, 3, 4], alternative="less")
    >>> result.statistic, round(result.pvalue * 35, 9)
    (1.0, 3.0)
    """
    _inputs.choice(alternative, "alternative", ALTERNATIVES)
    _inputs.choice(method, "method", ("auto", "exact", "asymptotic"))
    omit = omits(nan_policy)
    if sparse := is_sparse(x) or is_sparse(y):
        from scipy.sparse import csc_array

        axis = _inputs.integer(axis, "axis", -2, 1)
        x, y = (a if is_sparse(a) else csc_array(_tables({name: a}, omit)[0]) for name, a in [("x", x), ("y", y)])
        x, y = (x.T, y.T) if axis % 2 else (x, y)
    first, second = top, bottom = _tables({"x": x, "y": y}, omit)
    shape: tuple[int, ...] = top.shape[1:]
    if not isinstance(top, Sparse) and not isinstance(bottom, Sparse):
        top, bottom, shape = _along(top, bottom, axis)
    if sparse and top.shape[1] != bottom.shape[1]:
        raise ValueError(f"apart from `axis`, the shapes of x and y differ: {top.shape[1]} and {bottom.shape[1]}")
    _inputs.matrix_shape(top.shape, "x")
    _inputs.matrix_shape(bottom.shape, "y")

    m, n = top.shape[0], bottom.shape[0]
    within_limit = min(m, n) * m * n * (m + n) <= EXACT_LIMIT
    if method == "exact" and not within_limit:
        raise ValueError(
            f"samples of {m} and {n} values are beyond the exact method's limit, m²·n·(m + n) <= {EXACT_LIMIT:g} "
            "for m <= n. Use method='asymptotic'"
        )
    budget = {"exact": EXACT_LIMIT, "auto": _CHEAP, "asymptotic": 0}[method]
    labels = np.zeros(m + n, np.uint8)
    labels[:m] = 1
    try:
        most = min(budget, min(m, n) * m * n * (m + n))
        tests = _core.rank_columns(top, bottom, labels, None, omit, 0.5, most, _TABULATED)[1]
    except _core.BadInput:
        _refuse_nan(first, "x")
        _refuse_nan(second, "y")
        raise
    if budget and (omit or min(m, n) <= _TABULATED):
        _fill_untied(tests, 4 * budget)
    _fill_normal(tests, bool(use_continuity))
    u, lower, upper = tests[:, 0].copy(), tests[:, 4], tests[:, 5]
    pvalue = np.minimum({"less": lower, "greater": upper}.get(alternative, 2 * np.minimum(lower, upper)), 1)
    if omit and (empty := np.isnan(pvalue)).any():
        u[empty] = np.nan
        warn_undefined("a sample has only missing values")
    if not shape:
        return MannWhitneyResult(u.item(), pvalue.item())
    return MannWhitneyResult(u.reshape(shape), pvalue.reshape(shape))
