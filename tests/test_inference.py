"""auc_ci and auc_test."""

import math

import numpy as np
import pytest
import scipy.stats
from cases import scored
from numpy.testing import assert_allclose

import fastgd


def delong(y, *scores):
    """The AUCs and their covariance, from the table of all pairs."""
    wins = np.array([(s[y == 1, None] > s[y == 0]) + (s[y == 1, None] == s[y == 0]) / 2 for s in scores])
    return wins.mean(axis=(1, 2)), sum(np.cov(wins.mean(axis=a)) / wins.shape[3 - a] for a in (1, 2))


@pytest.mark.parametrize("kind", ["normal", "few", "mostly zero", "sorted"])
@pytest.mark.parametrize("n", [40, 13_000])
def test_delong_matches_all_pairs(isa, kind, n, rng):
    y, a = scored(kind, n)
    y[300:] = 0
    b = np.round(a + y + rng.normal(size=n), 1).astype(np.float32)
    aucs, covariance = delong(y, a, b)
    se, reach = math.sqrt(covariance[0, 0]), scipy.stats.norm.ppf(0.9)
    assert_allclose(fastgd.auc_ci(y, a, level=0.8), [aucs[0], se, aucs[0] - reach * se, aucs[0] + reach * se])
    diff, se = aucs[0] - aucs[1], math.sqrt([1, -1] @ covariance @ [1, -1])
    lower, upper = scipy.stats.norm.cdf([diff / se, -diff / se])
    for alternative, p in [("less", lower), ("greater", upper), ("two-sided", 2 * min(lower, upper))]:
        expected = [diff, se, diff / se, p, diff - reach * se, diff + reach * se]
        assert_allclose(fastgd.auc_test(y, a, b, level=0.8, alternative=alternative), expected)


@pytest.mark.parametrize("kind", ["normal", "few"])
def test_weights_are_repetition(kind, rng):
    y, a = scored(kind, 400)
    b, counts = a + rng.normal(size=400), rng.integers(0, 4, 400)
    for function, columns, options in [
        (fastgd.auc_ci, (y, a), {}),
        (fastgd.auc_ci, (y, a), {"method": "bootstrap", "n_resamples": 50}),
        (fastgd.auc_test, (y, a, b), {}),
    ]:
        repeated = function(*(column.repeat(counts) for column in columns), **options)
        assert_allclose(function(*columns, sample_weight=counts, **options), repeated)


@pytest.mark.parametrize("options", [{}, {"method": "bootstrap", "n_resamples": 300}])
def test_a_95_percent_interval_covers_95_percent_of_the_time(options, rng):
    y, truth = np.arange(300) < 100, scipy.stats.norm.cdf(1 / math.sqrt(2))
    intervals = [fastgd.auc_ci(y, y + rng.normal(size=300), seed=seed, **options) for seed in range(1500)]
    assert np.mean([i.low <= truth <= i.high for i in intervals]) == pytest.approx(0.95, abs=0.017)


@pytest.mark.parametrize("kind", ["normal", "few", "thousands"])
def test_the_bootstrap_is_seeded_and_agrees_with_delong_on_a_large_sample(kind):
    y, scores = scored(kind, 21_000)
    first, again, other = (fastgd.auc_ci(y, scores + y, method="bootstrap", seed=s) for s in (1, 1, 2))
    expected = fastgd.auc_ci(y, scores + y)
    assert first == again != other
    assert first.se == pytest.approx(expected.se, rel=0.06)
    assert_allclose(first, expected, atol=expected.se / 4)


@pytest.mark.parametrize("method", ["delong", "bootstrap"])
def test_degenerate_intervals_are_honest(method):
    y = np.arange(30) >= 20
    with pytest.warns(fastgd.UndefinedMetricWarning, match="no variance"):
        assert_allclose(fastgd.auc_ci([0, 0, 1], [1, 3, 2], method=method), [0.5, np.nan, 0, 1])
    with pytest.warns(fastgd.UndefinedMetricWarning, match="one class"):
        assert np.isnan(fastgd.auc_ci([0, 0], [1, 3], method=method)).all()
    bound = 0.025 ** (1 / 10)
    assert_allclose(fastgd.auc_ci(y, np.arange(30), method=method), [1, 0, bound, 1])
    assert_allclose(fastgd.auc_ci(y, -np.arange(30), method=method), [0, 0, 0, 1 - bound])
    assert_allclose(fastgd.auc_ci(y, np.ones(30), method=method), [0.5, 0, bound / 2, 1 - bound / 2])
    assert fastgd.auc_ci(y, np.r_[0:19, 20.5, 20:30], method=method).high == 1


def test_degenerate_tests_are_honest():
    y, scores = np.arange(30) >= 20, np.sin(np.arange(30))
    assert fastgd.auc_test(y, scores, 2 * scores) == (0, 0, 0, 1, 0, 0)
    assert fastgd.auc_test(y, y, np.ones(30))[:4] == (0.5, 0, math.inf, 2 * 0.5**10)
    with pytest.warns(fastgd.UndefinedMetricWarning):
        assert math.isnan(fastgd.auc_test([0, 0, 1], [1, 3, 2], [1, 2, 3]).pvalue)
    with pytest.raises(ValueError, match=r"score_b .* row 1"):
        fastgd.auc_test([0, 0, 1], [1, 3, 2], [1, np.nan, 3])
