"""How the time falls with the number of threads."""

import functools

import numpy as np
import pytest
from conftest import show_time
from workloads import embeddings, scores, table

import fastgd

THREADS = [count for count in (1, 2, 4, 8, 16, 32) if count <= fastgd.get_num_threads()]


def descent(method, *shape, **options):
    X, y = table(*shape)
    return lambda: method(X, y, np.zeros(X.shape[1]), **{"loss": "logistic", "step": 1e-5} | options)


gd = functools.partial(descent, fastgd.gd, tol=0, max_iter=20)
sgd = functools.partial(descent, fastgd.sgd, epochs=2)


def fit(*shape, **options):
    return functools.partial(fastgd.fit, *table(*shape), l2=1e-4, **options)


def softmax():
    return functools.partial(fastgd.fit, *embeddings(500_000, 20, 10, "f8"), loss="logistic", l2=1e-6)


def columns():
    X, y = table(2000, 5000)
    return functools.partial(fastgd.auc_columns, y, X)


CALLS = {
    "`auc`, 10⁵": lambda: functools.partial(fastgd.auc, *scores(10**5)),
    "`auc`, 10⁶": lambda: functools.partial(fastgd.auc, *scores(10**6)),
    "`auc`, 10⁷": lambda: functools.partial(fastgd.auc, *scores(10**7)),
    "`roc_curve`, 10⁷": lambda: functools.partial(fastgd.roc_curve, *scores(10**7)),
    "`auc_by_group`, 10⁶ rows, 3,000 groups": lambda: functools.partial(
        fastgd.auc_by_group, *scores(10**6), np.random.default_rng(0).integers(3000, size=10**6)
    ),
    "`auc_columns`, 2,000 × 5,000": columns,
    "`gd`, logistic, 600 × 2": lambda: gd(600, 2),
    "`gd`, logistic, 10⁴ × 100": lambda: gd(10_000, 100),
    "`gd`, logistic, 500,000 × 100": lambda: gd(500_000, 100),
    "`gd`, logistic, 500,000 × 100 Fortran": lambda: gd(500_000, 100, "f8", "F"),
    "`gd`, logistic, 1,000 × 20,000": lambda: gd(1000, 20_000),
    "`gd`, logistic, 200,000 × 131,072 sparse": lambda: gd(200_000, 2**17, "f8", "sparse"),
    "`gd`, squared, 200,000 × 50, 100 steps": lambda: gd(200_000, 50, loss="squared", max_iter=100),
    "`gd`, squared, 500 × 20,000, 100 steps": lambda: gd(500, 20_000, loss="squared", max_iter=100),
    "`sgd`, batch 1, 500,000 × 100": lambda: sgd(500_000, 100),
    "`sgd`, batch 1, 10⁶ × 10": lambda: sgd(10**6, 10),
    "`sgd`, batch 32, 300,000 × 100": lambda: sgd(300_000, 100, batch_size=32),
    "`sgd`, batch 256, 300,000 × 100": lambda: sgd(300_000, 100, batch_size=256),
    "`fit`, logistic, 10⁶ × 50": lambda: fit(10**6, 50, loss="logistic"),
    "`fit`, logistic, 200,000 × 131,072 sparse": lambda: fit(200_000, 2**17, "f8", "sparse", loss="logistic"),
    "`fit`, softmax, 10 classes, 500,000 × 20": softmax,
    "`fit`, ridge, 3,000 × 1,500": lambda: fit(3000, 1500),
    "`fit`, ridge, 500 × 20,000": lambda: fit(500, 20_000),
}


@pytest.mark.parametrize("name", CALLS)
def test_threads(best_time, report, request, name):
    request.addfinalizer(functools.partial(fastgd.set_num_threads, fastgd.get_num_threads()))
    call, times = CALLS[name](), []
    for threads in THREADS:
        fastgd.set_num_threads(threads)
        times.append(best_time(f"{threads} threads", call)[0])
    report(
        " | ".join(["Call", "One thread", *(f"{threads} threads" for threads in THREADS[1:])]),
        " | ".join([name, show_time(times[0]), *(f"{times[0] / time:.1f}×" for time in times[1:])]),
    )
