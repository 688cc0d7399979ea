"""The ranking metrics beside their fastest peers."""

import anndata
import illico
import MLstatkit
import numba
import numba_mwu
import numpy as np
import polars as pl
import polars_ds
import pytest
import rapidstats
import reference
import scipy.sparse as sp
import scipy.stats
import scors
from numpy.testing import assert_allclose
from sklearn import metrics
from workloads import scores, shape, size

import fastgd

KINDS = ["rare positives", "few distinct", "sorted", "constant", "heavy tails", "subnormal", "float32"]


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize(
    ("n", "kind"),
    [(10**p, "balanced") for p in range(1, 9)] + [(n, k) for n in (10**5, 3 * 10**6) for k in KINDS],
)
def test_auc(race, n, kind):
    y, s = scores(n, kind)
    peers = {"scors": lambda: scors.roc_auc(y, s), "rapidstats": lambda: rapidstats.metrics.roc_auc(y, s)}
    race(
        "auc",
        f"{size(n)} scores, {kind}",
        lambda: fastgd.auc(y, s),
        peers,
        agree=lambda a, b: assert_allclose(a, b, rtol=1e-4 if kind == "float32" else 1e-9),
        floor=None if n < 100 else 2 if n < 10**5 else 5,
        reference=(lambda: reference.auc(y.tolist(), s.tolist())) if n <= 1000 else None,
        limit=("np.sort", lambda: np.sort(s)),
    )


def test_weighted_auc(race):
    y, s = scores(10**6)
    w = np.random.default_rng(1).random(10**6)
    peers = {
        "scors": lambda: scors.roc_auc(y, s, weights=w),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(y, s, w),
    }
    race("auc", "10⁶, weighted", lambda: fastgd.auc(y, s, sample_weight=w), peers, agree=close, floor=2.5)


def test_multiclass_auc(race):
    rng = np.random.default_rng(0)
    y, s = rng.integers(0, 10, 10**5), rng.dirichlet(np.ones(10), 10**5)
    for kind in ("ovr", "ovo"):
        peers = {"scikit-learn": lambda kind=kind: metrics.roc_auc_score(y, s, multi_class=kind)}
        ours = lambda kind=kind: fastgd.auc(y, s, multi_class=kind)
        race("auc", f"10⁵ × 10 classes, {kind}", ours, peers, agree=close, floor=10)


def test_curves(race):
    y, s = scores(10**6)
    peers = {"scors": lambda: scors.average_precision(y, s)}
    race("average_precision", "10⁶", lambda: fastgd.average_precision(y, s), peers, agree=close, floor=4)
    peers = {"scikit-learn": lambda: metrics.roc_curve(y, s)}
    race("roc_curve", "10⁶", lambda: fastgd.roc_curve(y, s), peers, agree=close, floor=8)
    peers = {"scikit-learn": lambda: metrics.precision_recall_curve(y, s)[:2]}
    race("precision_recall_curve", "10⁶", lambda: fastgd.precision_recall_curve(y, s)[:2], peers, agree=close)

    def youden():
        fpr, tpr, thresholds = metrics.roc_curve(y, s)
        return thresholds[np.argmax(tpr - fpr)]

    race("best_threshold", "10⁶", lambda: fastgd.best_threshold(y, s)[0], {"scikit-learn": youden}, agree=close)


@pytest.mark.parametrize("count", [10, 3000, 10**5])
def test_groups(race, count):
    y, s = scores(10**6)
    groups = np.random.default_rng(1).integers(0, count, 10**6)
    table = pl.DataFrame({"y": y.astype(np.uint32), "s": s, "g": groups})

    def agree(ours, theirs):
        defined = ~np.isnan(ours.auc)
        close(ours.auc[defined], theirs.sort("g")["auc"].to_numpy()[defined])

    race(
        "auc_by_group",
        f"10⁶ rows, {size(count)} groups",
        lambda: fastgd.auc_by_group(y, s, groups),
        {"polars-ds": lambda: table.group_by("g").agg(auc=polars_ds.query_roc_auc("y", "s"))},
        agree=agree,
        floor=40 if count > 1000 else None,
        limit=("auc", lambda: fastgd.auc(y, s)),
    )


@pytest.mark.parametrize("n", [10**5, 10**6])
def test_delong(race, n):
    y, a = scores(n)
    b = a + np.random.default_rng(1).normal(size=n) / 100
    peers = {"MLstatkit": lambda: MLstatkit.Delong_test(y.astype(int), a, b)[1]}
    race("auc_test", size(n), lambda: fastgd.auc_test(y, a, b).pvalue, peers, agree=close, floor=25)


@pytest.mark.parametrize(("n", "resamples"), [(10**5, 100), (10**6, 30)])
def test_bootstrap(race, n, resamples):
    y, s = scores(n)
    race(
        "auc_ci",
        f"{size(n)}, {resamples} resamples",
        lambda: fastgd.auc_ci(y, s, method="bootstrap", n_resamples=resamples),
        {"rapidstats": lambda: rapidstats.Bootstrap(resamples, sampling_method="poisson", seed=0).roc_auc(y, s)},
        agree=lambda a, b: assert_allclose([a.low, a.high], b[::2], atol=2 * a.se),
        floor=5,
    )


@pytest.mark.parametrize("kind", ["continuous", "counts", "sparse"])
def test_columns(race, kind):
    rng = np.random.default_rng(0)
    if kind == "sparse":
        X = sp.random_array((20_000, 5000), density=0.05, format="csr", rng=rng)
        X = sp.csr_matrix((np.ceil(-3 * np.log(X.data)), X.indices, X.indptr))
    else:
        X = rng.normal(size=(2000, 5000)) if kind == "continuous" else rng.poisson(3.0, (2000, 5000)) * 1.0
    labels = np.arange(X.shape[0]) < 0.4 * X.shape[0]
    x, y = X[labels], X[~labels]
    cells = anndata.AnnData(X)
    cells.obs["group"] = np.where(labels, "x", "y")
    by_numba = numba_mwu.mannwhitneyu_sparse if kind == "sparse" else numba_mwu.mannwhitneyu_columns

    def by_illico():
        return (
            illico.asymptotic_wilcoxon(cells, False, "group", "y", numba.get_num_threads())
            .loc["x"]
            .statistic.to_numpy()
        )

    peers = {"numba-mwu": lambda: by_numba(x, y).statistic, "illico": by_illico}
    for peer in peers.values():  # compile
        peer()
    if kind != "sparse":
        peers["SciPy"] = lambda: scipy.stats.mannwhitneyu(x, y).statistic
    name, floor, pairs = (
        shape(X) + f", {kind}" * (kind != "sparse"),
        2 if kind == "sparse" else 4,
        x.shape[0] * y.shape[0],
    )

    def agree(ours, theirs):  # libraries differ in which sample's U they give
        close(abs(ours - pairs / 2), abs(theirs - pairs / 2))

    race("mannwhitneyu", name, lambda: fastgd.mannwhitneyu(x, y).statistic, peers, agree=agree, floor=floor)
    race(
        "auc_columns",
        name,
        lambda: fastgd.auc_columns(labels, X) * pairs,
        peers,
        agree=lambda a, b: agree(a.round(1), b),
        floor=floor,
    )
