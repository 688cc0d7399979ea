"""auc."""

import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import reference
import scipy.stats
from cases import SCORES, scored
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import fastgd

rows = st.lists(st.tuples(st.booleans(), st.floats(allow_nan=False) | st.integers(-2, 2).map(float)), max_size=60)
samples = rows.map(lambda drawn: tuple(map(np.array, zip(*drawn, (True, 0.0), (False, 1.0), strict=True))))


def by_ranks(y, scores, weights=None):
    """The exact AUC of a large sample, from integer sums over its distinct scores."""
    codes = np.unique(scores, return_inverse=True)[1]
    weights = np.ones(len(y)) if weights is None else weights
    positives, negatives = (np.bincount(codes, weights * (y == c)).astype(np.int64) for c in (1, 0))
    twice_wins = int((positives * (2 * np.cumsum(negatives) - negatives)).sum())
    return float(Fraction(twice_wins, 2 * int(positives.sum()) * int(negatives.sum())))


@pytest.mark.parametrize("kind", SCORES)
def test_every_small_size_matches_all_pairs(isa, kind):
    for n in [*range(2, 70), 511, 512, 513]:
        y, scores = scored(kind, n)
        assert fastgd.auc(y, scores) == reference.auc(y.tolist(), scores.tolist()), n
    weights = np.random.default_rng(0).lognormal(0, 8, 90)
    y, scores = scored(kind, 90)
    for ties in (0, 0.3, 1):
        assert fastgd.auc(y, scores, ties=ties) == reference.auc(y.tolist(), scores.tolist(), ties=ties)
    assert fastgd.auc(y, scores, sample_weight=weights) == reference.auc(y.tolist(), scores.tolist(), weights)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("n", [12_000, 12_001, 70_001, 300_000])
def test_large_samples_take_every_route_exactly(isa, kind, n):
    y, scores = scored(kind, n)
    weights = np.random.default_rng(1).integers(0, 5, n)
    assert fastgd.auc(y, scores) == by_ranks(y, scores)
    assert fastgd.auc(y, scores, sample_weight=weights) == by_ranks(y, scores, weights)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("n", "rare"), [(12_001, 1), (20_000, 620), (20_000, 630), (400_003, 8000)])
def test_a_rare_class(isa, kind, n, rare, rng):
    scores = scored(kind, n)[1]
    for rows in (rng.choice(n, rare, replace=False), np.arange(n - rare, n), np.argsort(scores)[:rare]):
        y = np.isin(np.arange(n), rows)
        for labels in (y, ~y):
            assert fastgd.auc(labels, scores) == by_ranks(labels, scores)
            precision, recall, _ = fastgd.precision_recall_curve(labels, scores)
            assert_allclose(fastgd.average_precision(labels, scores), -np.diff(recall) @ precision[:-1], rtol=1e-11)


@pytest.mark.parametrize("code", "iIqQ")
def test_a_rare_class_at_the_ends_of_the_integers(isa, code, rng):
    info, y = np.iinfo(code), np.arange(30_000) % 100 == 0
    scores, ends = rng.integers(info.min, info.max, 30_000, code), [info.min, info.min + 1, info.max - 1, info.max]
    for rare, common in itertools.product(ends, ends):
        scores[:2] = rare, common
        assert fastgd.auc(y, scores) == by_ranks(y, scores)


def test_bad_values_are_found_beside_a_rare_class(rng):
    y, scores = 1 * (np.arange(30_000) % 100 == 0), rng.normal(size=30_000)
    for row in (29_900, 29_901):
        with pytest.raises(ValueError, match=f"y_score has a missing value .* in row {row}"):
            fastgd.auc(y, np.where(np.arange(30_000) == row, np.nan, scores))
        with pytest.raises(ValueError, match="labels -1, 0, 1"):
            fastgd.average_precision(np.where(np.arange(30_000) == row, -1, y), scores)


@pytest.mark.parametrize("n", [300, 5000, 100_000])
@pytest.mark.parametrize("share", [0.002, 0.02, 0.3])
def test_scores_that_differ_only_in_their_last_bits(isa, n, share, rng):
    y, scores = rng.random(n) < 0.5, rng.normal(size=n) * rng.lognormal(0, 30, n)
    twins = rng.choice(n, (2, max(int(share * n), 1)))
    scores[twins[0]] = scores[twins[1]] * (1 + rng.integers(-2, 3, twins.shape[1]) * 2.0**-52)
    for values in (
        scores,
        scores.view(np.int64),
        np.frexp(scores)[0].astype(np.float32).astype(float),
        np.sort(scores)[::-1],
    ):
        assert fastgd.auc(y, values) == by_ranks(y, values)
    assert fastgd.auc(y, scores, ties=1) == fastgd.auc(y, scores, ties=1, sample_weight=np.ones(n))
    assert_allclose(fastgd.mannwhitneyu(scores[y], scores[~y]), scipy.stats.mannwhitneyu(scores[y], scores[~y]), 1e-12)


@pytest.mark.parametrize("n", [50, 30_000])
def test_every_dtype_and_stride(isa, n, rng):
    y = rng.random(n) < 0.4
    for code in "bBhHiIqQ":
        info = np.iinfo(code)
        scores = rng.integers(info.min, info.max, n, code, endpoint=True)
        scores[:2] = info.min, info.max
        for values in (scores, np.where(rng.random(n) < 0.5, scores[0], scores[1])):
            assert fastgd.auc(y.astype(code), values) == by_ranks(y, values), code
    for code in "?efdg":
        scores = np.round(rng.normal(size=(n, 2)), 1).astype(code)[::-1, 0]
        assert fastgd.auc(y.astype(code)[::-1], scores) == by_ranks(y[::-1], scores), code
    assert fastgd.auc(np.where(y, 1, -1), scores) == fastgd.auc(y.astype(">i4"), scores.astype(">f8"))


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (2**53, 2**53 + 1),
        (float(2**53), 2**53 + 1),
        (2**64 - 2, 2**64 - 1),
        (10**30, 10**30 + 1),
        (Fraction(1, 3) - Fraction(1, 10**30), Fraction(1, 3)),
        (Decimal("0.1"), Decimal("0.10000000000000000000001")),
        (np.longdouble(1), 1 + np.finfo(np.longdouble).eps),
        (0.0, 5e-324),
        (-math.inf, -1.7e308),
    ],
)
def test_scores_are_never_narrowed(low, high):
    assert fastgd.auc([0, 1], [low, high]) == 1
    assert fastgd.roc_curve([0, 1], [low, high]).thresholds.tolist() == [math.inf, high, low]


def test_pair_counts_beyond_53_bits_are_rounded_once():
    weights, y, scores = [2**40 + 1, 3**25, 5**17, 7**14], [0, 1, 0, 1], [1, 2, 3, 3]
    assert fastgd.auc(y, scores, sample_weight=weights) == reference.auc(y, scores, weights)


@pytest.mark.parametrize("unit", [1e-320, 1e-200, 1e307])
def test_weights_in_any_unit(unit):
    assert fastgd.auc([0, 1, 0, 1], [1, 2, 3, 4], sample_weight=[unit] * 4) == 0.75


@given(samples, st.randoms())
def test_only_the_order_of_the_scores_matters(sample, random):
    y, scores = sample
    order = random.sample(range(len(y)), len(y))
    assert fastgd.auc(y[order], scipy.stats.rankdata(scores)[order] ** 3 - 99) == fastgd.auc(y, scores)


@given(samples)
def test_flipping_the_labels_gives_the_complement(sample):
    y, scores = sample
    assert fastgd.auc(~y, scores) == pytest.approx(1 - fastgd.auc(y, scores), abs=2e-16)
    assert fastgd.auc(y, scores, pos_label=False) == fastgd.auc(~y, scores)


@pytest.mark.parametrize("n", [6, 60_000])
@pytest.mark.parametrize("kind", ["normal", "few", "sorted"])
def test_bad_values_are_found_on_every_route(n, kind):
    y, scores = scored(kind, n)
    with pytest.raises(ValueError, match=f"y_score has a missing value .* in row {n - 2}"):
        fastgd.auc(y, np.where(np.arange(n) == n - 2, np.nan, scores))
    for label, message in [
        (2, "labels 0, 1, 2"),
        (-1, "labels -1, 0, 1"),
        (np.nan, f"y_true .* row {n - 1}"),
    ]:
        with pytest.raises(ValueError, match=message):
            fastgd.auc(np.r_[y[:-1], label], scores)


def test_labels():
    for y in (["no", "yes", "no"], [7, 3, 7], np.array([b"n", b"y", b"n"])):
        with pytest.raises(ValueError, match="pass pos_label"):
            fastgd.auc(y, [1, 3, 2])
        assert fastgd.auc(y, [1, 3, 2], pos_label=y[1]) == 1
        with pytest.raises(ValueError, match="not among the labels"):
            fastgd.auc(y, [1, 3, 2], pos_label="maybe")
    for y, options in [([0, 0], {}), (["a", "a"], {"pos_label": "b"}), ([0, 1], {"sample_weight": [1, 0]})]:
        with pytest.warns(fastgd.UndefinedMetricWarning):
            assert math.isnan(fastgd.auc(y, [1, 2], **options))


def test_omit_drops_a_row_for_any_missing_value():
    y, scores, weights = ["a", "b", None, "b", "b"], [1, 2, 0, np.nan, 0], [1, 1, 1, 1, None]
    assert fastgd.auc(y, scores, sample_weight=weights, pos_label="b", nan_policy="omit") == 1
    with pytest.raises(ValueError, match="every row"):
        fastgd.auc([0, 1], [np.nan, np.nan], nan_policy="omit")


@pytest.mark.parametrize("max_fpr", [1e-9, 0.05, 0.5, 0.999, 1])
@pytest.mark.parametrize("kind", ["normal", "few"])
def test_partial_auc_matches_scikit_learn(max_fpr, kind, rng):
    y, scores = scored(kind, 400)
    for weights in (None, rng.random(400)):
        options = {"max_fpr": max_fpr, "sample_weight": weights}
        assert fastgd.auc(y, scores, **options) == pytest.approx(roc_auc_score(y, scores, **options), rel=1e-12)


def test_multiclass_and_multilabel_match_scikit_learn(rng):
    scores = rng.multinomial(20, [0.25] * 4, 300) / 20
    y = np.array(list("dcba"))[(scores + rng.random((300, 4))).argmax(axis=1)]
    table = np.c_[rng.random((300, 2)) < 0.3, y == "a", y != "a"]
    for weights, average in itertools.product([None, rng.random(300)], ["macro", "weighted", "micro", None, "samples"]):
        options = {"average": average, "sample_weight": weights}
        assert_allclose(fastgd.auc(table, scores, **options), roc_auc_score(table, scores, **options))
        if average != "samples":
            assert_allclose(fastgd.auc(y, scores, **options), roc_auc_score(y, scores, multi_class="ovr", **options))
    counts = rng.integers(0, 3, 300)
    for average in ("macro", "weighted"):
        options = {"average": average, "multi_class": "ovo"}
        expected = roc_auc_score(y.repeat(counts), scores.repeat(counts, axis=0), **options)
        assert fastgd.auc(
            y, 9 * scores[:, ::-1], sample_weight=counts, labels=list("dcba"), **options
        ) == pytest.approx(expected)


def test_a_class_that_never_occurs():
    y, scores = [0, 1, 1], [[3, 0, 1], [1, 2, 1], [1, 2, 1]]
    with pytest.raises(ValueError, match="3 columns"):
        fastgd.auc(y, scores)
    with pytest.warns(fastgd.UndefinedMetricWarning):
        assert_allclose(fastgd.auc(y, scores, labels=[0, 1, 2], average=None), [1, 1, np.nan])
    assert fastgd.auc(y, scores, labels=[0, 1, 2], average="weighted") == 1
    with pytest.raises(ValueError, match=r"y_score\[:, 1\]"):
        fastgd.auc(y, np.ones((3, 2)))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "negative"),
        ([1, np.nan, 1], "missing"),
        ([1, np.inf, 1], "infinite"),
        ([0, 0, 0], "all zero"),
        ([1, 1], "lengths"),
    ],
)
def test_bad_weights_beside_plain_arrays(weights, message):
    with pytest.raises(ValueError, match=message):
        fastgd.auc(np.array([0, 1, 1]), np.arange(3.0), sample_weight=np.array(weights, float))
