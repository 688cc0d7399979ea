"""gd and sgd beside the same steps in NumPy, PyTorch and scikit-learn."""

import numpy as np
import pytest
import reference
import torch
from numpy.testing import assert_allclose
from sklearn.linear_model import SGDClassifier
from workloads import documents, numpy_gd, run, shape, table

import fastgd


def same_weights(ours, theirs):
    assert_allclose(ours, np.ravel(theirs), atol=1e-3 * abs(ours).max())


def race_gd(race, X, y, loss, step, count, floor, note=""):
    ones = np.ones(X.shape[1], X.dtype)
    lists = (X.tolist(), y.tolist(), [[0] * X.shape[1]]) if X.size < 2000 else None
    race(
        "gd",
        f"{loss}, {shape(X)}{note}, {count} steps",
        lambda: run(fastgd.gd, X, y, loss=loss, step=step, max_iter=count, tol=0),
        {"NumPy": lambda: numpy_gd(X, y, loss, step, count)},
        agree=same_weights,
        floor=floor,
        reference=lists and (lambda: reference.descend(*lists, [None] * count, loss=loss, step=step)[-1]),
        limit=("a read per step", lambda: [X @ ones for _ in range(count)]) if loss == "logistic" else None,
    )


@pytest.mark.parametrize(
    ("n", "d", "dtype", "layout", "floor"),
    [
        (600, 2, "f8", "C", 2),
        (10_000, 100, "f8", "C", 1.5),
        (1_000_000, 20, "f8", "C", 3),
        (2_000_000, 21, "f4", "C", 3),
        (500_000, 100, "f8", "C", 2),
        (1_000_000, 97, "f4", "C", 2),
        (50_000, 1000, "f8", "C", 1.5),
        (500_000, 100, "f8", "F", 2),
        (200_000, 2**17, "f8", "sparse", None),
        (10_000, 2**20, "f8", "sparse", None),
        (10_000_000, 1, "f8", "C", None),
        (4_000_000, 100, "f8", "C", 2),
        (20_000, 1000, "f8", "F", 1.5),
        (1000, 20_000, "f8", "C", None),
        (1000, 20_000, "f4", "F", None),
        (200, 100_000, "f8", "C", None),
    ],
)
def test_logistic_gd(race, n, d, dtype, layout, floor):
    race_gd(race, *table(n, d, dtype, layout), "logistic", 0.5, 100 if n * d <= 10**6 else 20, floor)


@pytest.mark.parametrize(
    ("n", "d", "dtype"),
    [
        (600, 2, "f8"),
        (10_000, 100, "f8"),
        (200_000, 50, "f8"),
        (100, 50_000, "f8"),
        (500, 20_000, "f8"),
        (500, 20_000, "f4"),
    ],
)
def test_squared_gd(race, n, d, dtype):
    race_gd(race, *table(n, d, dtype), "squared", 0.3 / (1 + d / n), 100, 10)


def test_squared_gd_on_correlated_columns(race):
    X, y = table(500, 20_000)
    X = np.cumsum(X, axis=1) / 100
    race_gd(race, X, y, "squared", 500 / np.linalg.norm(X @ X.T, 2), 100, 10, " correlated")


def test_subnormal_values(race):
    X, y = table(100_000, 30)
    X[::2] *= 1e-310
    race_gd(race, X, y, "logistic", 0.5, 20, None, " half subnormal")


@pytest.mark.parametrize(
    ("n", "d", "dtype", "layout", "classes"),
    [
        (100_000, 20, "f8", "C", 3),
        (20_000, 200, "f8", "C", 10),
        (5000, 784, "f4", "C", 50),
        (1000, 2**15, "f4", "sparse", 26),
    ],
)
def test_softmax_gd(race, n, d, dtype, layout, classes):
    X, rows = table(n, d, dtype, layout)[0], np.arange(n)
    y = rows % classes

    def ours():
        fastgd.gd(X, y, w := np.zeros((classes, d), dtype), loss="logistic", step=0.5, max_iter=10, tol=0)
        return w.ravel()

    def by_numpy():
        w = np.zeros((classes, d), dtype, "F" if layout == "sparse" else "C")  # as each product wants it
        for _ in range(10):
            z = w @ X.T
            np.exp(z - z.max(axis=0), out=z)
            z /= z.sum(axis=0)
            z[y, rows] -= 1
            w -= 0.5 / n * (z @ X)
        return w

    race("gd", f"softmax, {classes} classes, {shape(X)}, 10 steps", ours, {"NumPy": by_numpy}, agree=same_weights)


def similar_risk(X, y, **objective):
    """The shuffles differ, so the weights agree only as far as their risks do."""

    def agree(ours, theirs):
        risks = [fastgd.risk(X, y, w, **{"loss": "logistic"} | objective) for w in (ours, theirs)]
        assert_allclose(*risks, rtol=0.02)

    return agree


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("n", "d", "dtype", "layout", "floor"),
    [
        (10_000, 30, "f8", "C", 5),
        (1_000_000, 10, "f8", "C", 5),
        (500_000, 100, "f8", "C", 5),
        (500_000, 100, "f4", "C", 5),
        (30_000, 1000, "f8", "C", 2),
        (200_000, 2**20, "f8", "sparse", 2),
    ],
)
def test_sgd_by_rows(race, n, d, dtype, layout, floor):
    X, y = table(n, d, dtype, layout)
    step, objective = 0.02 / min(d, 1000), {"l2": 1e-4, "intercept": True}

    def by_scikit_learn():
        model = SGDClassifier("log_loss", alpha=1e-4, learning_rate="constant", eta0=step, max_iter=5, tol=None)
        return np.append(model.fit(X, y).coef_, model.intercept_)

    race(
        "sgd",
        f"batch 1, {shape(X)}, 5 epochs",
        lambda: run(fastgd.sgd, X, y, loss="logistic", step=step, **objective),
        {"scikit-learn": by_scikit_learn},
        agree=similar_risk(X, y, **objective),
        floor=floor,
    )


OPTIONS = {
    "hinge": ({"loss": "hinge"}, {"loss": "hinge"}),
    "L1": ({"l1": 1e-6}, {"penalty": "elasticnet", "alpha": 1.01e-4, "l1_ratio": 1 / 101}),
    "averaged": ({"average": True}, {"average": True}),
    "L1, averaged": (
        {"l1": 1e-6, "average": True},
        {"penalty": "elasticnet", "alpha": 1.01e-4, "l1_ratio": 1 / 101, "average": True},
    ),
    "cyclic": ({"sampling": "cyclic"}, {"shuffle": False}),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize(("d", "layout"), [(30, "C"), (2**20, "sparse")])
def test_sgd_options(race, d, layout, name):
    (X, y), (options, theirs) = table(100_000, d, layout=layout), OPTIONS[name]
    objective = {"loss": "logistic", "l2": 1e-4, "intercept": True} | options

    def by_scikit_learn():
        plan = {"loss": "log_loss", "learning_rate": "constant", "eta0": 1e-3, "max_iter": 2, "tol": None}
        model = SGDClassifier(**plan | theirs).fit(X, y)
        return np.append(model.coef_, model.intercept_)

    race(
        "sgd",
        f"batch 1, {name}, {shape(X)}, 2 epochs",
        lambda: run(fastgd.sgd, X, y, step=1e-3, epochs=2, **objective),
        {"scikit-learn": by_scikit_learn},
        agree=similar_risk(X, y, loss=objective["loss"], intercept=True),
    )


def test_sgd_on_text_of_many_classes(race):
    X, y = documents(20_000, 100_000, 20)

    def ours():
        w = np.zeros((20, X.shape[1]))
        fastgd.sgd(X, y, w, loss="logistic", step=0.5, epochs=2, l2=1e-5)
        return w

    def agree(w, model):  # it fits one class against the rest, so softmax need only be as good
        assert np.mean((X @ w.T).argmax(axis=1) == y) > model.score(X, y) - 0.01

    plan = {"alpha": 1e-5, "learning_rate": "constant", "eta0": 0.5, "max_iter": 2, "tol": None, "fit_intercept": False}
    peers = {
        f"scikit-learn{', in jobs' * (jobs < 0)}": lambda jobs=jobs: SGDClassifier("log_loss", n_jobs=jobs, **plan).fit(
            X, y
        )
        for jobs in (-1, 1)
    }
    race("sgd", f"batch 1, 20 classes, text, {shape(X)}, 2 epochs", ours, peers, agree=agree)


@pytest.mark.parametrize("batch", [32, 256])
@pytest.mark.parametrize("d", [20, 100])
def test_sgd_by_batches(race, d, batch):
    X, y = table(300_000, d)

    def loop(library, X, y, w, order):
        for _ in range(2):
            rows = order(len(y))
            for first in range(0, len(y), batch):
                some = rows[first : first + batch]
                A = X.take(some, axis=0) if library is np else X.index_select(0, some)
                w -= 0.02 / len(some) * ((1 / (1 + library.exp(-(A @ w))) - y[some]) @ A)
        return np.asarray(w)

    tensors = torch.from_numpy(X), torch.from_numpy(y)
    race(
        "sgd",
        f"batch {batch}, {shape(X)}, 2 epochs",
        lambda: run(fastgd.sgd, X, y, loss="logistic", step=0.02, batch_size=batch, epochs=2),
        {
            "NumPy": lambda: loop(np, X, y, np.zeros(d), np.random.default_rng(0).permutation),
            "PyTorch": lambda: loop(torch, *tensors, torch.zeros(d, dtype=torch.float64), torch.randperm),
        },
        agree=similar_risk(X, y),
        floor=4,
    )
