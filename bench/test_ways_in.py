"""The same calls through other containers, on tiny inputs, and on one thread."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import scipy.stats
import scors
import torch
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, SGDClassifier
from workloads import numpy_gd, run, scores, shape, size, table

import fastgd
from fastgd.sklearn import GDClassifier

COLUMNS = {
    "lists": np.ndarray.tolist,
    "pandas": pd.Series,
    "Polars": pl.Series,
    "Arrow": pa.array,
    "tensors": torch.from_numpy,
    "strided": lambda a: np.c_[a, a][:, 1],
    "integers": lambda a: (a * 1e9).astype(int) if a.dtype == float else a.astype(int),
}
TEXT = {"NumPy": np.asarray, "objects": lambda a: a.astype(object), "pandas": pd.Series, "Polars": pl.Series}
TABLES = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "float32": np.float32,
    "int64": lambda X: X.astype(np.int64),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "Arrow": lambda X: pa.table(pd.DataFrame(X).rename(columns=str)),
    "tensor": torch.from_numpy,
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
    "COO": sp.coo_array,
}


@pytest.mark.parametrize("n", [100, 10**6])
@pytest.mark.parametrize("name", COLUMNS)
def test_auc(race, name, n):
    y, s = map(COLUMNS[name], scores(n))
    peers = {"scors": lambda: scors.roc_auc(np.asarray(y), np.asarray(s, float))}
    race("auc", f"{size(n)} scores, {name}", lambda: fastgd.auc(y, s), peers, agree=assert_allclose)


@pytest.mark.parametrize("n", [100, 10**6])
@pytest.mark.parametrize("name", TEXT)
def test_string_labels(race, name, n):
    y, s = scores(n)
    y = TEXT[name](np.where(y, "spam", "ham"))
    peers = {"scors": lambda: scors.roc_auc(np.asarray(y == "spam"), s)}
    ours = lambda: fastgd.auc(y, s, pos_label="spam")
    race("auc", f"{size(n)} scores, string labels in {name}", ours, peers, agree=assert_allclose)


@pytest.mark.parametrize("n", [10, 10**4])
def test_options_on_few_scores(race, n):
    (y, s), w = scores(n), np.random.default_rng(1).random(n)
    for call, option, ours, peer in [
        ("auc", "weighted", lambda: fastgd.auc(y, s, sample_weight=w), lambda: scors.roc_auc(y, s, weights=w)),
        ("auc", "max_fpr", lambda: fastgd.auc(y, s, max_fpr=0.3), lambda: scors.roc_auc(y, s, max_fpr=0.3)),
        (
            "average_precision",
            "balanced",
            lambda: fastgd.average_precision(y, s),
            lambda: scors.average_precision(y, s),
        ),
    ]:
        race(call, f"{size(n)} scores, {option}", ours, {"scors": peer}, agree=assert_allclose)


@pytest.mark.parametrize("name", TABLES)
def test_tables(race, name):
    plain, y = table(100_000, 37)
    plain = np.round(plain * 0.7)
    X, workload = TABLES[name](plain), f"10⁵ × 37, {name}"
    ours, theirs = GDClassifier().fit(X, y), LogisticRegression().fit(X, y)
    close = lambda a, b: assert_allclose(a, b, atol=5e-3)
    peers = {"scikit-learn lbfgs": lambda: LogisticRegression().fit(X, y).coef_}
    race("GDClassifier.fit", workload, lambda: GDClassifier().fit(X, y).coef_, peers, agree=close)
    peers = {"scikit-learn": lambda: theirs.predict_proba(X)}
    race("GDClassifier.predict_proba", workload, lambda: ours.predict_proba(X), peers, agree=close)

    dtype = np.float32 if name == "float32" else np.float64
    targets = y.astype(dtype)
    peers = {"NumPy": lambda: numpy_gd(X if sp.issparse(X) else np.asarray(X, dtype), targets, "logistic", 0.5, 10)}
    ours = lambda: run(fastgd.gd, X, targets, loss="logistic", step=0.5, max_iter=10, tol=0)
    race("gd", f"{workload}, 10 steps", ours, peers, agree=close)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, np.ndarray.tolist], ids=["pandas", "Polars", "lists"])
def test_one_row(race, request, form):
    X, y = table(1000, 37)
    ours, theirs, row = GDClassifier().fit(form(X), y), LogisticRegression(tol=1e-9).fit(form(X), y), form(X[:1])
    race(
        "GDClassifier.predict_proba",
        f"1 × 37, {request.node.callspec.id}",
        lambda: ours.predict_proba(row),
        {"scikit-learn": lambda: theirs.predict_proba(row)},
        agree=lambda a, b: assert_allclose(a, b, atol=1e-4),
    )


@pytest.mark.parametrize("name", ["float32", "pandas", "CSR"])
def test_partial_fit(race, name):
    X, y = table(20_000, 37)
    X = TABLES[name](np.round(X * 0.7))
    ours, theirs = GDClassifier(), SGDClassifier("log_loss")

    def agree(a, b):  # the methods differ, so ours need only be as good
        assert a.score(X, y) > b.score(X, y) - 0.01

    peers = {"scikit-learn": lambda: theirs.partial_fit(X, y, [0, 1])}
    race("GDClassifier.partial_fit", f"20,000 × 37, {name}", lambda: ours.partial_fit(X, y, [0, 1]), peers, agree=agree)


def test_tiny_descent(race):
    X, y = table(10, 3)
    w = np.ones(3)
    peers = {"NumPy": lambda: (1 / (1 + np.exp(-(X @ w))) - y) @ X / len(y)}
    race(
        "gradient", "logistic, 10 × 3", lambda: fastgd.gradient(X, y, w, loss="logistic"), peers, agree=assert_allclose
    )
    for count in (1, 10):
        ours = lambda count=count: run(fastgd.gd, X, y, loss="logistic", step=0.5, max_iter=count, tol=0)
        peers = {"NumPy": lambda count=count: numpy_gd(X, y, "logistic", 0.5, count)}
        race("gd", f"logistic, 10 × 3, {count} step" + "s" * (count > 1), ours, peers, agree=assert_allclose)


@pytest.mark.parametrize(
    ("n", "d", "form", "note"),
    [
        (1000, 2**20, "csr", ""),
        (10**5, 2**14, "csr", ""),
        (10**5, 2**14, "coo", ""),
        (10**5, 2**14, "coo", ", shuffled"),
    ],
)
def test_one_sparse_pass(race, n, d, form, note):
    X, y = table(n, d, layout="sparse")
    X, w = X.asformat(form), np.full(d, 0.01)
    if note:
        order = np.random.default_rng(0).permutation(X.nnz)
        X = sp.coo_array((X.data[order], (X.row[order], X.col[order])), X.shape)
    for ours, theirs in [
        (fastgd.risk, lambda: np.mean(np.logaddexp(0, z := X @ w) - y * z)),
        (fastgd.gradient, lambda: (1 / (1 + np.exp(-(X @ w))) - y) / n @ X),
    ]:
        race(
            ours.__name__,
            f"logistic, {shape(X)}{note}",
            lambda ours=ours: ours(X, y, w, loss="logistic"),
            {"NumPy": theirs},
            agree=lambda a, b: assert_allclose(a, b, atol=1e-12),
        )


def test_small_test(race):
    x, y = np.split(scores(30)[1], [8])
    peers = {"SciPy": lambda: scipy.stats.mannwhitneyu(x, y)}
    race("mannwhitneyu", "8 and 22 values, exact", lambda: fastgd.mannwhitneyu(x, y), peers, agree=assert_allclose)


def test_one_thread(race, request):
    threads = fastgd.get_num_threads()
    request.addfinalizer(lambda: fastgd.set_num_threads(threads))
    fastgd.set_num_threads(1)
    y, s = scores(10**6)
    peers = {"scors": lambda: scors.roc_auc(y, s)}
    race("auc", "10⁶ scores, fastgd on one thread", lambda: fastgd.auc(y, s), peers, agree=assert_allclose)
    X, y = table(200_000, 50)
    name, close = f"{shape(X)}, fastgd on one thread", lambda a, b: assert_allclose(a, b, atol=2e-3)
    peers = {"scikit-learn lbfgs": lambda: LogisticRegression().fit(X, y).coef_}
    race("GDClassifier.fit", name, lambda: GDClassifier().fit(X, y).coef_, peers, agree=close)
    peers = {"NumPy": lambda: numpy_gd(X, y, "logistic", 0.5, 10)}
    race("gd", name, lambda: run(fastgd.gd, X, y, loss="logistic", step=0.5, max_iter=10, tol=0), peers, agree=close)
