"""The same calls through other containers, at small and odd sizes, and on one thread."""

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
from sklearn.linear_model import LogisticRegression, Ridge
from workloads import scores, shape, size, table

import fastgd
from fastgd.sklearn import GDClassifier

COLUMNS = {
    "pandas": pd.Series,
    "Polars": pl.Series,
    "Arrow": pa.array,
    "tensors": torch.from_numpy,
    "strided": lambda a: np.c_[a, a][:, 1],
    "integers": lambda a: (a * 1e9).astype(int) if a.dtype == float else a.astype(int),
}
TABLES = {
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "int8": lambda X: X.astype(np.int8),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "CSC": sp.csc_array,
}


@pytest.mark.parametrize(("name", "n"), [("pandas", 100), *((name, 10**6) for name in COLUMNS)])
def test_auc(race, name, n):
    y, s = map(COLUMNS[name], scores(n))
    peers = {"scors": lambda: scors.roc_auc(np.asarray(y), np.asarray(s, float))}
    race("auc", f"{size(n)} scores, {name}", lambda: fastgd.auc(y, s), peers, agree=assert_allclose)


def same_coefficients(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)


@pytest.mark.parametrize("name", TABLES)
def test_estimator(race, name):
    X, y = table(100_000, 37)
    X = TABLES[name](np.round(X * 0.7))
    peers = {"scikit-learn lbfgs": lambda: LogisticRegression().fit(X, y)}
    race("GDClassifier.fit", f"10⁵ × 37, {name}", lambda: GDClassifier().fit(X, y), peers, agree=same_coefficients)


@pytest.mark.parametrize(("n", "d"), [(10, 1), (300, 7), (3 * 10**6, 1), (3000, 1500)])
def test_odd_shapes(race, n, d):
    X, y = table(n, d)
    peers = {"scikit-learn cholesky": lambda: Ridge(0.01 * n).fit(X, y).coef_}
    agree = lambda a, b: assert_allclose(a, b, atol=1e-4)
    race("fit", f"ridge, {shape(X)}", lambda: fastgd.fit(X, y, l2=0.01).coef, peers, agree=agree)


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
    peers = {"scikit-learn lbfgs": lambda: LogisticRegression().fit(X, y)}
    name = f"{shape(X)}, fastgd on one thread"
    race("GDClassifier.fit", name, lambda: GDClassifier().fit(X, y), peers, agree=same_coefficients)
