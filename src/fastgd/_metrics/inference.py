"""Confidence intervals for an AUC, and the paired test of two.

Both rest on placements: for each row, the share of the other class that it is on the right side of (DeLong, DeLong
and Clarke-Pearson, 1988). Weights count as repeated rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._types import Data, Floats
from .sample import ONE_CLASS, Binary, Rows, binary, warn_undefined

ALTERNATIVES = ("two-sided", "less", "greater")
_TOO_FEW = "a class has at most one row, or a weight of at most 1 in all, which leaves no variance to estimate"


class AUCInterval(NamedTuple):
    """The result of `auc_ci`: the `auc`, its standard error `se`, and the interval from `low` to `high`.

    Examples
    --------
    >>> fastgd.auc_ci([0, 0, 1, 1], [1, 3, 2, 4]).auc
    0.75
    """

    auc: float
    se: float
    low: float
    high: float


class AUCTest(NamedTuple):
    """The result of `auc_test`: the first AUC minus the second, `diff`, with its standard error `se`, the
    statistic `z`, the `pvalue`, and the two-sided interval from `low` to `high`.

    Examples
    --------
    >>> fastgd.auc_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).diff
    0.25
    """

    diff: float
    se: float
    z: float
    pvalue: float
    low: float
    high: float


def _check_counts(sample: Binary) -> None:
    if sample.weights is not None and not 1e-100 < sample.weights.max() < 1e100:
        raise ValueError("sample_weight counts rows here, so its largest value must be between 1e-100 and 1e100")


def _variance(deviations: Floats, counts: Floats | None, total: float) -> float:
    """Of the mean of `total` values."""
    return _core.inner(deviations, deviations if counts is None else deviations * counts) / total / (total - 1)


def _interval(estimate: float, se: float, level: float, pairs: float, lowest: float) -> tuple[float, float]:
    """The normal interval within [lowest, 1], or where the sample shows no spread a distribution-free one.

    No spread means that `pairs` independent pairs all came out alike, which is plausible only if that outcome has
    a probability of at least `share`.
    """
    from statistics import NormalDist

    if se == 0:
        share = ((1 - level) / 2) ** (1 / pairs)
        return share * estimate + (1 - share) * lowest, 1 - share * (1 - estimate)
    reach = -NormalDist().inv_cdf((1 - level) / 2) * se
    return max(lowest, estimate - reach), min(1.0, estimate + reach)


def _resample(positives: Floats, negatives: Floats, count: int, seed: int) -> Floats:
    """The AUCs of stratified resamples, from each class's weight at each distinct score, lowest first."""
    rng = np.random.default_rng(seed)
    m, n = round(positives.sum()), round(negatives.sum())
    if m + n > 2**53:
        raise ValueError("the bootstrap draws whole rows, so sample_weight must add up to at most 2**53")
    whole = all((counts == np.rint(counts)).all() for counts in (positives, negatives))
    if whole and m + n <= min(32 * len(positives), 2**32 - 1):
        reached = np.cumsum(negatives)
        bounds = [np.repeat(b.astype(np.uint32), positives.astype(np.intp)) for b in (reached - negatives, reached)]
        shares = [np.diff(np.r_[0 : rows : _core.BOOTSTRAP_BLOCK, rows]) / rows for rows in (m, n)]

        def some(size: int) -> Floats:
            draws = rng.multinomial(m, shares[0], size), rng.multinomial(n, shares[1], size)
            return _core.bootstrap(bounds[0], bounds[1], n, *draws, int(rng.integers(2**63)))

    else:  # many rows share each score, so it is quicker to draw how many come up
        places = [np.flatnonzero(counts) for counts in (positives, negatives)]
        shares = [counts[counts > 0] / counts.sum() for counts in (positives, negatives)]
        lower, upper = (np.searchsorted(places[1], places[0], side) for side in ("left", "right"))

        def some(size: int) -> Floats:
            sums = np.zeros((size, len(shares[1]) + 1))
            np.cumsum(rng.multinomial(n, shares[1], size), axis=1, out=sums[:, 1:])
            twice: Floats = (rng.multinomial(m, shares[0], size) * (sums[:, lower] + sums[:, upper])).sum(axis=1)
            return np.asarray(twice / (2.0 * m * n))

    together = 1 + 2**18 // sum(map(len, shares))
    results = np.empty(count)
    for first in range(0, count, together):
        results[first : first + together] = some(min(together, count - first))
    return results


def auc_ci(
    y_true: Data,
    y_score: Data,
    *,
    level: float = 0.95,
    method: str = "delong",
    n_resamples: int = 2000,
    seed: int = 0,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> AUCInterval:
    """Return the AUC with a confidence interval, which stays within [0, 1].

    With one row in a class, `se` is NaN and the interval is [0, 1], with a warning. With perfect separation or
    all scores equal, `se` is 0, and the interval is a distribution-free one that narrows with the smaller class.

    Parameters
    ----------
    y_true, y_score, sample_weight, pos_label, nan_policy
        As in `auc`, for two classes. Weights count rows, so their scale matters.
    level : float
    method : {"delong", "bootstrap"}
        DeLong's normal interval, or the percentiles of a bootstrap within each class.
    n_resamples, seed : int
        For the bootstrap.

    Examples
    --------
    >>> interval = fastgd.auc_ci([0, 1] * 50, np.arange(100) % 14)
    >>> round(interval.low, 3), round(interval.auc, 3), round(interval.high, 3)
    (0.458, 0.572, 0.685)
    """
    level = _inputs.number(level, "level", high=1, ends="()")
    _inputs.choice(method, "method", ("delong", "bootstrap"))
    n_resamples, seed = (
        _inputs.integer(n_resamples, "n_resamples", 2, 10**8),
        _inputs.integer(seed, "seed", 0, 2**64),
    )
    with binary(y_true, y_score, sample_weight, pos_label, nan_policy).drop_weightless() as sample:
        _check_counts(sample)
        tally, auc = _core.tally(sample.labels, sample.scores[0], sample.weights)
    _, positives, negatives = tally.table
    m, n = float(positives[-1]), float(negatives[-1])
    if min(m, n) <= 1:
        warn_undefined(_TOO_FEW if auc == auc else ONE_CLASS)
        return AUCInterval(auc, math.nan, *((0.0, 1.0) if auc == auc else (auc, auc)))
    if auc in (0, 1) or len(tally) == 1:
        return AUCInterval(auc, 0.0, *_interval(auc, 0, level, min(m, n), 0))
    if method == "bootstrap":
        values = _resample(np.diff(positives)[::-1], np.diff(negatives)[::-1], n_resamples, seed)
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
        return AUCInterval(auc, float(values.std(ddof=1)), float(low), float(high))
    variance = 0.0
    for own, other, mean in [(positives, negatives, 1 - auc), (negatives, positives, auc)]:
        deviations = other[1:] + other[:-1]
        deviations *= 0.5 / other[-1]
        deviations -= mean
        variance += _variance(deviations, np.diff(own), own[-1])
    se = math.sqrt(variance)
    return AUCInterval(auc, se, *_interval(auc, se, level, min(m, n), 0))


def auc_test(
    y_true: Data,
    score_a: Data,
    score_b: Data,
    *,
    level: float = 0.95,
    alternative: str = "two-sided",
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> AUCTest:
    """Test whether two scores of the same rows have the same AUC, by DeLong's paired test.

    Scores that place every row alike give `diff` 0 and `pvalue` 1. If every row shows the same nonzero difference,
    `z` is infinite and the p-value is a sign test's, on as many pairs as the smaller class has rows. With one row
    in a class, all but `diff` is undefined, with a warning.

    Parameters
    ----------
    y_true, sample_weight, pos_label, nan_policy, level
        As in `auc_ci`.
    score_a, score_b : arrays of shape (n,)
    alternative : {"two-sided", "less", "greater"}
        "greater" is that `score_a` has the higher AUC.

    Examples
    --------
    >>> y, noise = np.arange(100) % 2, np.arange(100) % 7
    >>> fastgd.auc_test(y, noise + 3 * y, noise + y).pvalue < 0.001
    True
    """
    level = _inputs.number(level, "level", high=1, ends="()")
    _inputs.choice(alternative, "alternative", ALTERNATIVES)
    scores = {"score_a": score_a, "score_b": score_b}
    rows = Rows(nan_policy, y_true=y_true, sample_weight=sample_weight, **scores)
    with Binary.of(rows, y_true, scores, sample_weight, pos_label).drop_weightless() as sample:
        _check_counts(sample)
        weights = sample.weights
        (first, gaps), (second, others) = (_core.placements(sample.labels, s, weights) for s in sample.scores)
    diff, positive = first - second, sample.labels == 1
    shares = positive.astype(float) if weights is None else weights * positive
    rest = 1 - shares if weights is None else weights - shares
    m, n = float(shares.sum()), float(rest.sum())
    if min(m, n) <= 1:
        warn_undefined(_TOO_FEW if diff == diff else ONE_CLASS)
        return AUCTest(diff, math.nan, math.nan, math.nan, *((-1.0, 1.0) if diff == diff else (diff, diff)))
    gaps -= others
    variance = 0.0
    for counts, own, other, sign in [(shares, m, n, 1), (rest, n, m, -1)]:
        np.subtract(gaps, sign * diff * other, out=others)
        variance += _variance(others, counts, own) / other**2
    # What is left below this is the rounding of the two AUCs.
    se = math.sqrt(variance) if variance * min(m, n) > 1e-28 else 0.0
    if se == 0 and abs(diff) < 1e-14:
        return AUCTest(0.0, 0.0, 0.0, 1.0, 0.0, 0.0)
    z = diff / se if se else math.copysign(math.inf, diff)
    tails = [math.erfc(s * z / math.sqrt(2)) / 2 if se else 0.5 ** min(m, n) if s * z > 0 else 1.0 for s in (-1, 1)]
    pvalue = {"less": tails[0], "greater": tails[1], "two-sided": min(1.0, 2 * min(tails))}[alternative]
    return AUCTest(diff, se, z, pvalue, *_interval(diff, se, level, min(m, n), -1))
