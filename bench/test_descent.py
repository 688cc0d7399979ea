"""gd and sgd beside the same steps in NumPy, PyTorch and scikit-learn."""

import numpy as np
import pytest
import reference
import torch
from numpy.testing import assert_allclose
from sklearn.linear_model import SGDClassifier
from workloads import shape, table

import fastgd


def same_weights(ours, theirs):
    assert_allclose(ours, np.ravel(theirs), atol=1e-3 * abs(ours).max())


def run(method, X, y, **options):
    w = np.zeros(X.shape[1] + options.get("intercept", False), X.dtype)
    method(X, y, w, **options)
    return w


def numpy_gd(X, y, loss, step, count):
    w = np.zeros(X.shape[1], X.dtype)
    for _ in range(count):
        z = X @ w
        if loss == "logistic":
            np.negative(z, out=z)
            np.exp(z, out=z)
            z += 1
            np.reciprocal(z, out=z)
        z -= y
        w -= step / len(y) * (z @ X)
    return w


def race_gd(race, X, y, loss, step, count, floor):
    ones = np.ones(X.shape[1], X.dtype)
    lists = (X.tolist(), y.tolist(), [[0] * X.shape[1]]) if X.size < 2000 else None
    race(
        "gd",
        f"{loss}, {shape(X)}, {count} steps",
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
    ],
)
def test_logistic_gd(race, n, d, dtype, layout, floor):
    race_gd(race, *table(n, d, dtype, layout), "logistic", 0.5, 100 if n <= 10_000 else 20, floor)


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


def similar_risk(X, y, **objective):
    """The shuffles differ, so the weights agree only as far as their risks do."""

    def agree(ours, theirs):
        risks = [fastgd.risk(X, y, w, loss="logistic", **objective) for w in (ours, theirs)]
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


def test_tiny_call(race):
    X, y = table(10, 3)
    w = np.ones(3)
    peers = {"NumPy": lambda: (1 / (1 + np.exp(-(X @ w))) - y) @ X / len(y)}
    race(
        "gradient",
        "logistic, 10 × 3",
        lambda: fastgd.gradient(X, y, w, loss="logistic"),
        peers,
        agree=same_weights,
    )
