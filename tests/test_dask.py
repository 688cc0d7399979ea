"""fastgd.dask, on the local schedulers and on worker processes."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cases import SCORES, problem, scored
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
import fastgd.dask


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("kind", SCORES)
def test_auc_is_exact(kind, rng):
    y, scores = scored(kind, 30_000)
    order = np.argsort(y)  # most chunks then hold one class
    y, scores, weights = y[order], scores[order], rng.lognormal(size=30_000) * (np.arange(30_000) > 5000)
    lazy = da.from_array(y, 7001), da.from_array(scores, ((1, 0, 4999, 20_000, 0, 5000),))
    assert fastgd.dask.auc(*lazy) == fastgd.auc(y, scores)
    options = {"ties": 0.2, "sample_weight": weights}
    assert fastgd.dask.auc(*lazy, **options) == fastgd.auc(y, scores, **options)


def test_data_frames_of_unknown_length(rng):
    frame = pd.DataFrame(
        {"a": rng.normal(size=900), "b": rng.integers(0, 9, 900) + 2**60, "keep": np.arange(900) > 350}
    )
    frame["y"], frame["c"] = np.where(frame.a + rng.normal(size=900) > 0, "yes", "no"), frame.b % 9
    lazy, frame = dd.from_pandas(frame, npartitions=4), frame[frame.keep]
    lazy = lazy[lazy.keep]
    assert fastgd.dask.auc(lazy.y, lazy.b, pos_label="yes") == fastgd.auc(frame.y, frame.b, pos_label="yes")
    expected = fastgd.fit(frame[["a", "c"]], frame.y, loss="logistic", class_weight="balanced")
    for y in (lazy.y, lazy.y.repartition(npartitions=3), frame.y.to_numpy()):
        model = fastgd.dask.fit(lazy[["a", "c"]], y, loss="logistic", class_weight="balanced")
        assert_allclose(model.coef, expected.coef, rtol=1e-7)
        assert (model.feature_names, list(model.classes)) == (("a", "c"), ["no", "yes"])


@pytest.mark.parametrize("loss", ["squared", "huber", "poisson", "logistic", "softmax", "squared_hinge"])
@pytest.mark.parametrize("penalty", [{}, {"l1": 0.01, "l2": 0.01}])
def test_fit_equals_fit_on_one_machine(loss, penalty):
    X, y, _, options = problem(loss, 500, 4, extras=True)
    order = np.argsort(y)
    X, y = np.c_[X, X[:, 0]][order] * [1, 1e6, 1, 1e-6, 1] + [0, 0, 1e5, 0, 0], y[order]
    options["sample_weight"][:99] = 0
    arrays = {name: options[name] for name in ("sample_weight", "offset")}
    penalty = penalty | {"loss": options["loss"]}
    expected = fastgd.fit(X, y, **arrays, **penalty)
    lazy = {name: da.from_array(array, 333) for name, array in arrays.items()}
    model = fastgd.dask.fit(da.from_array(X, ((99, 0, 1, 400), 2)), da.from_array(y, 170), **lazy, **penalty)
    assert model.converged and model.risk == pytest.approx(expected.risk, rel=1e-9)
    assert_allclose(model.coef, expected.coef, rtol=1e-4, atol=1e-12)


def test_sparse_chunks_with_many_columns(rng):
    X, y = sp.random_array((400, 6500), density=0.003, format="csr", random_state=rng), rng.random(400) < 0.5
    lazy = da.from_array(X.toarray(), (150, -1)).map_blocks(sp.csr_array)
    model, expected = (
        fastgd.dask.fit(lazy, y, loss="logistic", l2=0.01),
        fastgd.fit(X, y, loss="logistic", l2=0.01),
    )
    assert_allclose(model.coef, expected.coef, atol=1e-6)


def test_bad_input_in_any_chunk_is_named():
    X, y = np.arange(600.0).reshape(300, 2) % 7, np.arange(300) % 2
    X[257, 1] = np.nan
    lazy_X, lazy_y = da.from_array(X, (100, 2)), da.from_array(y, 100)
    with pytest.raises(ValueError, match=r"chunk 2: X .* row 57, column 1"):
        fastgd.dask.fit(lazy_X, lazy_y, loss="logistic")
    with pytest.raises(ValueError, match=r"chunk 2: X has values such as 1e\+20"):
        fastgd.dask.fit(da.where(da.isnan(lazy_X[:, 1:]), 1e20, lazy_X), lazy_y, loss="logistic")
    with pytest.raises(ValueError, match=r"chunk 2: y_score .* row 57"):
        fastgd.dask.auc(lazy_y, lazy_X[:, 1])
    assert fastgd.dask.auc(lazy_y, lazy_X[:, 1], nan_policy="omit") == fastgd.auc(y, X[:, 1], nan_policy="omit")
    with pytest.raises(ValueError, match="labels"):
        fastgd.dask.auc(da.arange(3, chunks=1), da.arange(3, chunks=1))
    with pytest.raises(ValueError, match="lengths differ"):
        fastgd.dask.fit(lazy_X, lazy_y[1:])
    with pytest.raises(TypeError, match="Dask array"):
        fastgd.dask.fit(X, y)
    with pytest.warns(fastgd.UndefinedMetricWarning):
        assert np.isnan(fastgd.dask.auc(da.ones(4, chunks=2), da.arange(4, chunks=2)))


def test_a_worker_killed_during_a_run_changes_nothing(tmp_path):
    X, y, _, _ = problem("logistic", 40_000, 5)

    def fragile(name):
        """X, whose last chunk kills the worker that reads it for the second time."""

        def read(block, block_id=None):
            if block_id[0] == 7:
                with open(tmp_path / name, "ab") as reads:
                    reads.write(b".")
                    if reads.tell() == 2:
                        reads.flush()
                        os.kill(os.getpid(), signal.SIGKILL)
            return block

        return da.from_array(X, (5000, 5)).map_blocks(read, meta=X[:0])

    expected = fastgd.dask.fit(da.from_array(X, (5000, 5)), y, loss="logistic")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, local_directory=str(tmp_path)) as cluster, Client(cluster) as client:
        model = fastgd.dask.fit(fragile("fit"), y, loss="logistic")
        client.wait_for_workers(2)
        auc = fastgd.dask.auc(y, fragile("auc")[:, 0])
        threads = client.run(lambda: __import__("fastgd").get_num_threads())
    assert all(len((tmp_path / name).read_bytes()) > 2 for name in ("fit", "auc"))
    assert_array_equal(model.coef, expected.coef)
    assert auc == fastgd.auc(y, X[:, 0]) and 1 in threads.values()


@pytest.mark.parametrize("l2", [0, 1e-3])
def test_hundreds_of_independent_columns(l2, rng):
    X = rng.normal(size=(5000, 300))
    y = X[:, 0] + rng.logistic(size=5000) > 0
    spread = fastgd.dask.fit(da.from_array(X, (2000, 300)), da.from_array(y, 2000), loss="logistic", l2=l2)
    assert spread.converged
    assert spread.risk == pytest.approx(fastgd.fit(X, y, loss="logistic", l2=l2, tol=1e-12).risk, rel=1e-8)
