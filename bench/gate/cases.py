"""What the gate times: each kernel, and the overhead of tiny calls."""

import functools
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

rng = np.random.default_rng(0)
X = rng.normal(size=(6000, 40))
y = (X[:, 0] + rng.logistic(size=6000) > 0) * 1.0
WIDE, COUNTS = X.reshape(300, 800), rng.poisson(3, X.shape)
FORMS = {"singles": X.astype(np.float32), "columns": np.asfortranarray(X), "sparse": sp.csr_array(X * (abs(X) > 1))}
COORDINATES, SCATTERED = FORMS["sparse"].tocoo(), sp.csr_array((X * (X > 2)).reshape(400, 600))
scores, labels = rng.normal(size=60_000), rng.random(60_000) < 0.5
weights, rounded, groups, classes = (
    rng.random(60_000),
    scores.round(1),
    rng.integers(0, 999, 60_000),
    np.arange(6000) % 3,
)


def descend(method, table, **options):
    return method(table, y, np.zeros(40, table.dtype), **{"loss": "logistic", "step": 0.01} | options)


CASES = {
    "gd": lambda lib: descend(lib.gd, X, max_iter=5, tol=0),
    **{f"gd, {name}": lambda lib, t=table: descend(lib.gd, t, max_iter=5, tol=0) for name, table in FORMS.items()},
    "gd, Gram form": lambda lib: descend(lib.gd, X, loss="squared", max_iter=100, tol=0),
    "gd, Krylov form": lambda lib: lib.gd(WIDE, y[:300], np.zeros(800), step=0.1, max_iter=50, tol=0),
    "gd, carried form": lambda lib: lib.gd(
        WIDE.T, y[:800], np.zeros(300), loss="logistic", step=0.1, max_iter=9, tol=0
    ),
    "conversion": lambda lib: lib.risk(COUNTS, y, X[0]),
    "COO": lambda lib: lib.gradient(COORDINATES, y, X[0]),
    "softmax": lambda lib: lib.gradient(X, classes, X[:3], loss="logistic"),
    "sgd": lambda lib: descend(lib.sgd, X, epochs=2),
    "sgd, batches": lambda lib: descend(lib.sgd, X, epochs=2, batch_size=32, momentum=0.5),
    "sgd, sparse": lambda lib: descend(lib.sgd, FORMS["sparse"], epochs=1, l1=1e-4),
    "fit": lambda lib: lib.fit(X, y, loss="logistic"),
    "fit, many columns": lambda lib: lib.fit(X.reshape(1000, 240), y[:1000], loss="logistic", l2=0.01),
    "fit, L1": lambda lib: lib.fit(X, y, l1=1e-3),
    "Online": lambda lib: lib.Online(40).update(X[:2000], y[:2000]),
    "Online, many classes": lambda lib: lib.Online(600, classes=range(8)).update(SCATTERED, np.arange(400) % 8),
    "auc": lambda lib: lib.auc(labels, scores),
    "auc, few distinct": lambda lib: lib.auc(labels, rounded),
    "auc, weighted": lambda lib: lib.auc(labels, scores, sample_weight=weights),
    "roc_curve": lambda lib: lib.roc_curve(labels[:8000], scores[:8000]),
    "auc_by_group": lambda lib: lib.auc_by_group(labels, scores, groups),
    "auc_columns": lambda lib: lib.auc_columns(y, X[:, :16]),
    "auc_columns, counts": lambda lib: lib.auc_columns(y, COUNTS),
    "bootstrap": lambda lib: lib.auc_ci(y, X[:, 0], method="bootstrap", n_resamples=50),
    "tiny auc": lambda lib: lib.auc(labels[:20], scores[:20]),
    "tiny gradient": lambda lib: lib.gradient(X[:4], y[:4], X[9]),
    "tiny gd": lambda lib: lib.gd(X[:4], y[:4], np.zeros(40), step=0.01, max_iter=1, tol=0),
}


@functools.cache
def build(side, turn, scratch):
    """One of the two builds, imported under its own name. One thread gives the steadiest times.

    Each turn has its own copy: where a file's pages lie in physical memory can slow one of its loops by a third, in
    every process that maps them.
    """
    name = f"fastgd_{side}_{turn}"
    copy = shutil.copytree(Path(os.environ["FASTGD_GATE_BUILDS"], side, "fastgd"), scratch / name)
    spec = importlib.util.spec_from_file_location(name, copy / "__init__.py")
    sys.modules[name] = library = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(library)
    library.set_num_threads(1)
    return library


@pytest.mark.parametrize("side", ["baseline", "candidate"])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("turn", range(7))
def test_time(benchmark, tmp_path_factory, turn, case, side):
    library = build(side, turn, tmp_path_factory.getbasetemp())
    try:
        CASES[case](library)
    except AttributeError, TypeError:
        if side == "candidate":
            raise
        pytest.skip("the baseline has no such call")
    benchmark.pedantic(CASES[case], (library,), rounds=15, iterations=50 if "tiny" in case else 1)
