"""fit and prediction beside the best of several solvers.

fastgd runs with its default tolerance. Each peer gets the loosest of its own tolerances that brings it within 1e-6 of
the optimum. One that is already several times slower than the best so far without getting there is left out.
"""

import math
import time

import glum
import numpy as np
import pytest
import scipy.sparse as sp
import tables
from numpy.testing import assert_allclose
from scipy.optimize import fmin_l_bfgs_b
from sklearn import linear_model as sk
from sklearn.svm import LinearSVC
from workloads import documents, embeddings, shape, table

import fastgd
from fastgd.sklearn import GDClassifier

intel = pytest.importorskip("sklearnex.linear_model")
intel_path = pytest.importorskip("daal4py.sklearn.linear_model.logistic_path")
# These two peers call scikit-learn 1.10 and SciPy 1.18 with arguments that those no longer take.
intel_path._check_solver = lambda solver, *_: solver
glum._solvers.fmin_l_bfgs_b = lambda *arguments, iprint, **options: fmin_l_bfgs_b(*arguments, **options)
pytestmark = pytest.mark.filterwarnings("ignore")
GAP = 1e-6
WIDE_L1_SOLVERS = ["liblinear", "newton-cd", "saga"]
L1_SOLVERS = ["newton-cd-gram", *WIDE_L1_SOLVERS]


class IntelLogistic:
    """The solver of scikit-learn-intelex's LogisticRegression, an estimator that scikit-learn 1.10 cannot construct."""

    def __init__(self, **options):
        self.options = options

    def fit(self, X, y):
        path, _, self.n_iter_ = intel_path.logistic_regression_path_d4p(X, y, np.unique(y), **self.options)
        self.coef_, self.intercept_ = path[0][..., :-1], path[0][..., -1]
        return self


def logistic_peers(X, l2):
    n, d = X.shape
    solvers = ["newton-cholesky"] * (d < 1000) + ["lbfgs", "newton-cg", "liblinear"]
    peers = {
        f"scikit-learn {s}": lambda tol, most, s=s: sk.LogisticRegression(
            alpha=l2 * n, solver=s, tol=tol, max_iter=most, intercept_scaling=100
        )
        for s in solvers
    }
    if not sp.issparse(X):  # which it leaves to scikit-learn
        peers["intelex"] = lambda tol, most: IntelLogistic(Cs=[1 / (l2 * n)], tol=tol, max_iter=most)
    peers["glum"] = lambda tol, most: glum.GeneralizedLinearRegressor(
        family="binomial", alpha=l2, l1_ratio=0, gradient_tol=tol, max_iter=most, solver="auto" if d < 1000 else "lbfgs"
    )
    return peers


def ridge_peers(X, l2):
    n, d = X.shape
    solvers = ["cholesky"] * (not sp.issparse(X)) + ["lsqr", "sparse_cg"]
    peers = {
        f"scikit-learn {s}": lambda tol, most, s=s: sk.Ridge(l2 * n, solver=s, tol=tol, max_iter=most) for s in solvers
    }
    if d < 1000:
        peers["intelex"] = lambda tol, most: intel.Ridge(l2 * n)
        peers["glum"] = lambda tol, most: glum.GeneralizedLinearRegressor(alpha=l2, l1_ratio=0, gradient_tol=tol)
    return peers


def seeded(estimator, seed):
    """Some solvers shuffle, and must reach the same point in every repeat."""
    if hasattr(estimator, "random_state"):
        estimator.random_state = seed
    return estimator


def race_fit(race, name, X, y, objective, candidates, floor):
    numbers = np.unique(y, return_inverse=True)[1] if objective["loss"] in ("logistic", "squared_hinge") else y

    def risk(coef, intercept):
        w = np.column_stack([np.atleast_2d(coef), np.ravel(intercept)]).astype(float)
        return fastgd.risk(X, numbers, w, intercept=True, **objective) if np.isfinite(w).all() else math.inf

    ours = fastgd.fit(X, y, **objective)
    optimum, peers, fastest = risk(ours.coef, ours.intercept), {}, math.inf
    for peer, make in candidates.items():
        tol, most = 1e-2, 20
        while tol > 1e-13 and most < 10**5:
            for seed in range(5):  # after a near miss, another order of the rows may get there
                refit = lambda m=make, tol=tol, most=most, seed=seed: seeded(m(tol, most), seed).fit(X, y)
                start = time.perf_counter()
                fitted, seconds = refit(), time.perf_counter() - start
                gap = (risk(fitted.coef_, fitted.intercept_) - optimum) / abs(optimum)
                if not (GAP < gap < 10 * GAP and seconds < 1):
                    break
            assert gap > -GAP, f"{peer} found a lower risk"
            if gap <= GAP:
                peers[peer] = seconds, refit
                fastest = min(fastest, seconds)
            if gap <= GAP or seconds > min(1.5 * fastest, 10):
                break
            ran_out = np.max(getattr(fitted, "n_iter_", None) or 0) >= most
            tol, most = (tol, 4 * most) if ran_out else (tol / 10, most)
    race(
        "fit",
        f"{name}, {shape(X)}",
        lambda: fastgd.fit(X, y, **objective),
        {peer: fit for peer, (seconds, fit) in peers.items() if seconds < 2 * fastest},
        agree=lambda a, b: assert_allclose(a.risk, risk(b.coef_, b.intercept_), rtol=2 * GAP),
        floor=floor,
    )


def data(name):
    if name in ("independent", "correlated"):
        X, y = table(200_000, 100 if name == "correlated" else 50)
        if name == "correlated":
            X = X @ (0.9 ** abs(np.subtract.outer(np.arange(100), np.arange(100))))
        return X, y, y + X[:, 0]
    X, y = tables.load(name)
    if name == "InstEval":
        X = sp.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)))
    labels = y == "bad" if name == "lending_club" else y > {"flights": 15, "InstEval": 3}[name]
    return X, labels * 1.0, labels * 1.0 if name == "lending_club" else y * 1.0


@pytest.mark.parametrize("name", ["independent", "correlated", "lending_club", "flights", "InstEval"])
@pytest.mark.parametrize("kind", ["logistic", "ridge"])
def test_logistic_and_ridge(race, kind, name):
    X, labels, values = data(name)
    l2 = 1 / X.shape[0]
    if kind == "logistic":
        race_fit(race, f"logistic, {name}", X, labels, {"loss": "logistic", "l2": l2}, logistic_peers(X, l2), 2)
    else:
        race_fit(race, f"ridge, {name}", X, values, {"loss": "squared", "l2": l2}, ridge_peers(X, l2), 2)


def solvers(estimator, names, **options):
    return {
        f"scikit-learn {s}": lambda tol, most, s=s: estimator(solver=s, tol=tol, max_iter=most, **options)
        for s in names
    }


def test_other_objectives(race):
    X, y = tables.load("diamonds")
    peers = solvers(sk.PoissonRegressor, ["newton-cholesky", "lbfgs"], alpha=1e-4)
    race_fit(race, "Poisson, diamonds", X, y, {"loss": "poisson", "l2": 1e-4}, peers, 1)
    peers = {
        f"scikit-learn Lasso{' (Gram)' * gram}": lambda tol, most, g=gram: sk.Lasso(
            1, precompute=g, tol=tol, max_iter=most
        )
        for gram in (True, False)
    }
    race_fit(race, "lasso, diamonds", X, y, {"loss": "squared", "l1": 1}, peers, 1)
    X, y = tables.load("hpc_data")
    peers = solvers(sk.LogisticRegression, ["newton-cholesky", "newton-cg"])
    race_fit(race, "softmax, hpc_data", X, y, {"loss": "logistic", "l2": 1 / len(y)}, peers, 1)
    X, y = table(100_000, 50)
    peers = {"scikit-learn LinearSVC": lambda tol, most: LinearSVC(C=0.5, tol=tol, max_iter=most, intercept_scaling=10)}
    race_fit(race, "squared hinge", X, y, {"loss": "squared_hinge", "l2": 2 / len(y)}, peers, 1)
    peers = solvers(sk.LogisticRegression, L1_SOLVERS, l1_ratio=1, alpha=500, intercept_scaling=1000)
    race_fit(race, "L1 logistic", X, y, {"loss": "logistic", "l1": 0.005}, peers, 1)


def svm_peers(l2, n):
    return {
        f"scikit-learn LinearSVC{' (dual)' * dual}": lambda tol, most, dual=dual: LinearSVC(
            C=1 / (l2 * n), dual=dual, tol=tol, max_iter=most, intercept_scaling=10
        )
        for dual in (True, False)
    }


@pytest.mark.parametrize("kind", ["logistic", "ridge", "squared hinge", "L1 logistic", "lasso", "softmax", "Poisson"])
def test_text(race, kind):
    n = 20_000
    X, y = documents(n, 100_000, 20 if kind == "softmax" else 2)
    objective, peers = {
        "logistic": ({"loss": "logistic", "l2": 1 / n}, logistic_peers(X, 1 / n)),
        "ridge": ({"loss": "squared", "l2": 1 / n}, ridge_peers(X, 1 / n)),
        "squared hinge": ({"loss": "squared_hinge", "l2": 1 / n}, svm_peers(1 / n, n)),
        "L1 logistic": (
            {"loss": "logistic", "l1": 1 / n},
            solvers(sk.LogisticRegression, WIDE_L1_SOLVERS, l1_ratio=1, intercept_scaling=100),
        ),
        "lasso": (
            {"loss": "squared", "l1": 0.5 / n},
            {"scikit-learn Lasso": lambda tol, most: sk.Lasso(0.5 / n, tol=tol, max_iter=most)},
        ),
        "softmax": ({"loss": "logistic", "l2": 1 / n}, solvers(sk.LogisticRegression, ["newton-cg", "lbfgs", "saga"])),
        "Poisson": ({"loss": "poisson", "l2": 1 / n}, solvers(sk.PoissonRegressor, ["lbfgs"], alpha=1 / n)),
    }[kind]
    race_fit(race, f"{kind}, text", X, y * 1.0, objective, peers, 1)


@pytest.mark.parametrize(("n", "d", "layout"), [(1000, 5000, "C"), (10_000, 1000, "C"), (20_000, 2**17, "sparse")])
def test_squared_hinge(race, n, d, layout):
    X, y = table(n, d, layout=layout)
    race_fit(race, "squared hinge", X, y, {"loss": "squared_hinge", "l2": 1 / n}, svm_peers(1 / n, n), 1)


@pytest.mark.parametrize(("n", "d"), [(1000, 900), (500, 5000), (20_000, 500)])
@pytest.mark.parametrize("kind", ["lasso", "elastic net", "L1 logistic"])
def test_weak_l1(race, kind, n, d):
    (X, y), l1 = table(n, d), 1 / n
    objective = {"loss": "logistic" if "logistic" in kind else "squared", "l1": l1, "l2": l1 * (kind == "elastic net")}
    peers = {
        f"scikit-learn ElasticNet{' (Gram)' * gram}": lambda tol, most, gram=gram: sk.ElasticNet(
            l1 + objective["l2"], l1_ratio=l1 / (l1 + objective["l2"]), precompute=gram, tol=tol, max_iter=most
        )
        for gram in (d < n, False)
    }
    if kind == "L1 logistic":
        peers = solvers(
            sk.LogisticRegression, L1_SOLVERS if d < n else WIDE_L1_SOLVERS, l1_ratio=1, intercept_scaling=100
        )
    race_fit(race, f"{kind}, weak penalty", X, y, objective, peers, 1)


def test_weak_l1_on_many_sparse_columns(race):
    X, y = table(10_000, 2**16, layout="sparse")
    peers = solvers(sk.LogisticRegression, WIDE_L1_SOLVERS, l1_ratio=1, alpha=0.1, intercept_scaling=100)
    race_fit(race, "L1 logistic, weak penalty", X, y, {"loss": "logistic", "l1": 1e-5}, peers, 1)


def test_l1_on_short_sparse_rows(race):
    rng = np.random.default_rng(0)
    X = sp.random_array((20_000, 17_000), density=6 / 17_000, format="csr", rng=rng)
    y = 1.0 * (X @ rng.normal(size=17_000) + rng.logistic(size=20_000) > 0)
    peers = solvers(sk.LogisticRegression, WIDE_L1_SOLVERS, l1_ratio=1, alpha=0.4, intercept_scaling=100)
    race_fit(race, "L1 logistic, 6 values a row", X, y, {"loss": "logistic", "l1": 2e-5}, peers, 1)


def test_lasso_on_a_small_sparse_table(race):
    X, y = table(4000, 3000, layout="sparse")
    peers = {"scikit-learn Lasso": lambda tol, most: sk.Lasso(5e-4, tol=tol, max_iter=most)}
    race_fit(race, "lasso", X, y, {"loss": "squared", "l1": 5e-4}, peers, 1)


def test_wide_sparse_columns_of_many_scales(race):
    X, y = table(300, 3000, layout="sparse")
    X = sp.csr_array(X * np.logspace(-1, 3, 3000))
    race_fit(race, "logistic, scales spanning 10⁴", X, y, {"loss": "logistic", "l2": 1e-3}, logistic_peers(X, 1e-3), 1)


def test_l1_with_many_classes(race):
    X, y = documents(5000, 2000, 10)
    peers = solvers(sk.LogisticRegression, ["newton-cd", "saga"], l1_ratio=1, alpha=2)
    race_fit(race, "L1 softmax, 10 classes, text", X, y, {"loss": "logistic", "l1": 4e-4}, peers, 1)


@pytest.mark.parametrize(("n", "d", "layout"), [(200_000, 50, "C"), (1000, 5000, "F")])
def test_a_constant_column(race, n, d, layout):
    X, y = table(n, d, layout=layout)
    X[:, 0] = 1
    objective = {"loss": "logistic", "l2": 1 / n}
    race_fit(race, "logistic, one constant column", X, y, objective, logistic_peers(X, 1 / n), 2 if n > d else 1)


@pytest.mark.parametrize(("n", "d"), [(100_000, 50), (10_000, 700)])
def test_no_penalty(race, n, d):
    X, y = table(n, d)
    peers = solvers(sk.LogisticRegression, ["lbfgs", "newton-cg", "newton-cholesky"], alpha=0)
    race_fit(race, "logistic, no penalty", X, y, {"loss": "logistic"}, peers, 2)


@pytest.mark.parametrize(
    ("kind", "n", "d", "dtype"),
    [
        ("logistic", 2000, 768, "f4"),
        ("logistic", 20_000, 768, "f8"),
        ("logistic", 10_000, 1536, "f4"),
        ("logistic", 1000, 3072, "f4"),
        ("ridge", 2000, 768, "f4"),
        ("ridge", 20_000, 768, "f4"),
        ("ridge", 10_000, 1536, "f4"),
        ("softmax, 10 classes", 20_000, 768, "f4"),
        ("softmax, 77 classes", 5000, 384, "f4"),
    ],
)
def test_embeddings(race, kind, n, d, dtype):
    many = kind.startswith("softmax")
    X, y = embeddings(n, d, int(kind.split()[1]) if many else 2, dtype)
    peers = (ridge_peers if kind == "ridge" else logistic_peers)(X, 1 / n)
    peers = solvers(sk.LogisticRegression, ["lbfgs", "newton-cg"]) if many else peers
    objective = {"loss": "squared" if kind == "ridge" else "logistic", "l2": 1 / n}
    race_fit(race, f"{kind}, embeddings", X, y, objective, peers, 1 if many or n < d else 2)


def test_wide(race):
    X, y = tables.load("NCI60")
    peers = solvers(sk.LogisticRegression, ["lbfgs", "newton-cg"])
    race_fit(race, "logistic, NCI60", X, y, {"loss": "logistic", "l2": 1 / len(y)}, peers, 1)
    X, y = table(500, 20_000)
    race_fit(
        race, "ridge, wide", X, y, {"loss": "squared", "l2": 1}, solvers(sk.Ridge, ["cholesky", "lsqr"], alpha=500), 1
    )
    peers = {"scikit-learn Lasso": lambda tol, most: sk.Lasso(0.04, tol=tol, max_iter=most)}
    race_fit(race, "lasso, wide", X, y, {"loss": "squared", "l1": 0.04}, peers, 1)


@pytest.mark.parametrize(
    ("n", "d", "layout", "floor"),
    [
        (10, 1, "C", None),
        (1000, 30, "C", 2),
        (3_000_000, 1, "C", 2),
        (20_000, 1000, "C", 2),
        (1000, 5000, "C", 1),
        (200, 100_000, "C", 1),
        (20_000, 2**17, "sparse", 1),
        (2000, 2**20, "sparse", 1),
    ],
)
def test_shapes(race, n, d, layout, floor):
    X, y = table(n, d, layout=layout)
    X, l2 = sp.csr_matrix(X) if layout == "sparse" else X, 1 / n
    race_fit(race, "logistic", X, y, {"loss": "logistic", "l2": l2}, logistic_peers(X, l2), floor)
    race_fit(race, "ridge", X, y, {"loss": "squared", "l2": l2}, ridge_peers(X, l2), floor)


def test_softmax_on_a_raw_table(race):
    X, delay = (np.ascontiguousarray(array[::5]) for array in tables.load("flights"))
    y = np.digitize(delay, [-15, 0, 15, 60])
    peers = solvers(sk.LogisticRegression, ["newton-cholesky", "newton-cg", "lbfgs"], alpha=1)
    race_fit(race, "softmax, 5 classes, flights", X, y, {"loss": "logistic", "l2": 1 / len(y)}, peers, 1)


def test_no_penalty_on_raw_tables(race):
    X, y = tables.load("hotel_rates")
    peers = {"scikit-learn LinearRegression": lambda tol, most: sk.LinearRegression(tol=tol)}
    race_fit(race, "least squares, hotel_rates", X, y, {"loss": "squared"}, peers, 1)
    X, y = tables.load("ResumeNames")
    peers = solvers(sk.LogisticRegression, ["newton-cholesky", "newton-cg", "lbfgs"], alpha=0)
    race_fit(race, "softmax, no penalty, ResumeNames", X, y, {"loss": "logistic"}, peers, 1)


@pytest.mark.parametrize(("n", "d", "classes"), [(100_000, 20, 10), (5000, 784, 50)])
def test_softmax(race, n, d, classes):
    X, rng = table(n, d)[0], np.random.default_rng(1)
    y = (X @ rng.normal(size=(d, classes)) / d**0.5 + rng.gumbel(size=(n, classes))).argmax(axis=1)
    peers = solvers(sk.LogisticRegression, ["lbfgs", "newton-cg"], alpha=n / 100)
    race_fit(race, f"softmax, {classes} classes", X, y, {"loss": "logistic", "l2": 0.01}, peers, 1)


@pytest.mark.parametrize(("n", "floor"), [(1, 10), (10**6, 2)])
def test_prediction(race, n, floor):
    X, y = table(10**6, 20)
    theirs, ours, X = sk.LogisticRegression(tol=1e-9).fit(X[:999], y[:999]), GDClassifier().fit(X[:999], y[:999]), X[:n]
    for call, model, bar in [("Model", ours.model_, floor), ("GDClassifier", ours, None)]:
        race(
            f"{call}.predict_proba",
            shape(X),
            lambda model=model: model.predict_proba(X),
            {"scikit-learn": lambda: theirs.predict_proba(X)},
            agree=lambda a, b: assert_allclose(a, b, atol=1e-4),
            floor=bar,
        )
