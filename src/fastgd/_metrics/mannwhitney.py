"""The Mann-Whitney U test, exact or asymptotic, on each column."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._inputs import Sparse
from .._inputs.matrix import is_sparse
from .._types import Array, Data, Floats
from .columns import refuse_nan, tables
from .inference import ALTERNATIVES
from .sample import omits, warn_undefined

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
        x, y = (a if is_sparse(a) else csc_array(tables({name: a}, omit)[0]) for name, a in [("x", x), ("y", y)])
        x, y = (x.T, y.T) if axis % 2 else (x, y)
    first, second = top, bottom = tables({"x": x, "y": y}, omit)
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
        refuse_nan(first, "x")
        refuse_nan(second, "y")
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
