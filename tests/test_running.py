"""Threads, forks, Ctrl-C, imports and settings."""

import concurrent.futures
import os
import pickle
import sys
import threading

import numpy as np
import pytest
import scipy.sparse as sp
import threadpoolctl
from cases import problem, scored
from processes import python

import fastgd
from fastgd import _core, _runtime


@pytest.fixture(scope="module")
def work():
    """Calls that are each large enough to use the pool, as one function that returns their results' bytes."""
    X, y, _, options = problem("logistic", 60_000, 40, extras=True)
    sparse, wide, square = sp.csr_array(X), X.reshape(200, -1), X[:20_000].reshape(2000, -1)
    labels, scores = scored("crowded", 200_000)

    def descend(method, table, targets, **options):
        w = np.zeros(table.shape[1] + options.get("intercept", 0), table.dtype)
        return method(table, targets, w, **options), w

    calls = [
        *[
            lambda t=t: descend(fastgd.gd, t, y, **options, max_iter=3, tol=0)
            for t in (X.astype("f"), X.T.copy().T, sparse)
        ],
        *[lambda t=t: descend(fastgd.gd, t, y[: len(t)], max_iter=200, tol=0) for t in (X, wide, square)],
        *[
            lambda t=t, b=b: descend(fastgd.sgd, t, y, **options | {"l1": 0}, epochs=2, batch_size=b, average=True)
            for t in (X, sparse)
            for b in (1, 16, 4000)
        ],
        *[lambda t=t: fastgd.fit(t, y[: t.shape[0]], loss="logistic", l2=0.01) for t in (X, sparse, wide, square)],
        lambda: fastgd.fit(square, y[:2000], l1=1e-4),
        lambda: fastgd.roc_curve(labels, scores, sample_weight=np.sqrt(np.arange(200_000))),
        lambda: fastgd.auc_test(labels, scores, np.sin(scores)),
        lambda: fastgd.auc_ci(labels, scores, method="bootstrap", n_resamples=9),
        lambda: fastgd.auc_by_group(labels, scores, np.arange(200_000) % 999),
        lambda: fastgd.mannwhitneyu(square[:900], square[900:]),
    ]
    return lambda: [pickle.dumps(call()) for call in calls]


def test_results_are_identical_for_every_thread_count(work, on_each_thread_count):
    one, two, five = on_each_thread_count(work)
    with threadpoolctl.threadpool_limits(1):
        assert one == two == five == work()


def test_many_threads_may_call_at_once(work):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: work(), range(4))) == [work()] * 4


def test_the_gil_is_released():
    X, y, w, options = problem("logistic", 20_000, 50)
    done, turns, interval = threading.Event(), [0], sys.getswitchinterval()

    def count():
        while not done.wait(1e-4):
            turns[0] += 1

    sys.setswitchinterval(100)  # so that only a release lets the counter run
    try:
        (counter := threading.Thread(target=count)).start()
        fastgd.gd(X, y, w, **options, max_iter=1000, tol=0)
        done.set()
        counter.join()
    finally:
        sys.setswitchinterval(interval)
    assert turns[0] > 20


@pytest.mark.parametrize("first", ["pass", "import torch, sklearn.linear_model; torch.ones(10**6).sum()"])
def test_children_work_and_exit_is_clean_with_the_pool_running(first, tmp_path):
    if "torch" in first:
        pytest.importorskip("torch")
    (tmp_path / "job.py").write_text(
        "import numpy as np, fastgd\n"
        "X = np.random.default_rng(0).normal(size=(50_000, 20))\n"
        "def job(_=None):\n"
        "    model = fastgd.fit(X[:, 1:], X[:, 0] > 0, loss='logistic')\n"
        "    return fastgd.auc(X[:, 0] > 0, model.decision_function(X[:, 1:]))"
    )
    code = f"""
        {first}
        import multiprocessing, threading, joblib, fastgd
        from job import X, job
        expected = job()
        def forever():
            while True:
                fastgd.auc(X[:, 0] > 0, X[:, 1])
        threading.Thread(target=forever, daemon=True).start()
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(2) as pool:
                print(pool.map(job, range(4)) == [expected] * 4)
        print(joblib.Parallel(2)(joblib.delayed(job)() for _ in range(4)) == [expected] * 4)
    """
    path = os.pathsep.join([str(tmp_path), *sys.path])
    # AddressSanitizer does not lock its quarantine across fork, so with one a child could hang in free.
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
    assert python(code, PYTHONPATH=path, FASTGD_NUM_THREADS="3", ASAN_OPTIONS=sanitizer).split() == ["True"] * 3


def test_ctrl_c_stops_every_long_call():
    """Each of these would run for minutes or more, so returning at all shows that it heard."""
    code = """
        import signal, numpy as np, scipy.linalg, scipy.sparse as sp, fastgd
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(2000, 30)), rng.random(2000) < 0.5
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        def interrupted(call):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                call()
            except KeyboardInterrupt:
                return True
        for method, table, options in [
            (fastgd.gd, X, {"tol": 0}), (fastgd.gd, X, {"tol": 0, "loss": "logistic"}), (fastgd.gd, X.T, {"tol": 0}),
            (fastgd.sgd, X, {}), (fastgd.sgd, sp.csr_array(X), {"l1": 1e-9, "batch_size": 50}),
        ]:
            w = np.zeros(table.shape[1])
            assert interrupted(lambda: method(table, y[: table.shape[0]], w, max_iter=10**14, **options))
            assert np.isfinite(w).all() and (w.any() or table is not X)
        assert interrupted(lambda: fastgd.auc_ci(y, X[:, 0], method="bootstrap", n_resamples=10**8))
        assert interrupted(lambda: fastgd.auc_columns(y, np.broadcast_to(X[:, :1], (2000, 10**8))))
        tied = np.tile(X[:600].round(1), 99)
        assert interrupted(lambda: fastgd.mannwhitneyu(tied[:300], tied[300:], method="exact"))
        print(fastgd.auc([0, 1], [0, 1]))
    """
    assert python(code) == "1.0"


def test_import_and_auc_load_numpy_alone():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import fastgd
        fastgd.auc([0, 1], [0, 1])
        loaded = {name.split(".")[0] for name in set(sys.modules) - before if "cython" not in name}
        print(loaded - sys.stdlib_module_names)
    """
    assert python(code) == "{'fastgd'}"


def test_adapters_and_the_version_load_on_request():
    assert (
        python("import fastgd; print(fastgd.sklearn.GDRegressor(), fastgd.__version__[0].isdigit())")
        == "GDRegressor() True"
    )


@pytest.mark.parametrize("imports", ["threadpoolctl, fastgd", "fastgd, threadpoolctl"])
def test_threadpoolctl_sees_and_limits_the_pool(imports):
    code = f"""
        import {imports}
        with threadpoolctl.threadpool_limits(1):
            print(fastgd.get_num_threads())
        print([pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "fastgd"])
    """
    assert python(code, FASTGD_NUM_THREADS="7").split() == ["1", "[7]"]


def test_settings_come_from_the_environment():
    code = "import fastgd; print(fastgd.get_num_threads(), fastgd._core.get_isa())"
    lowest, *_, highest = _core.instruction_sets()[:1] + _core.instruction_sets()
    assert python(code, FASTGD_NUM_THREADS="5", OMP_NUM_THREADS="3", FASTGD_ISA="baseline") == f"5 {lowest}"
    assert python(code, OMP_NUM_THREADS="3,1", FASTGD_ISA="avx512") == f"3 {highest}"
    for name in ("FASTGD_NUM_THREADS", "FASTGD_ISA"):
        with pytest.raises(AssertionError, match=f"{name} must be"):
            python(code, **{name: "many"})
    with pytest.raises(ValueError, match="at least 1"):
        fastgd.set_num_threads(0)


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({"cpu.max": "max 100000"}, np.inf),
        ({"a/cpu.max": "150000 100000", "a/b/cpu.max": "400000 100000"}, 1.5),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
    ],
)
def test_the_cgroup_quota(files, cpus, tmp_path):
    for name, text in (files | {"membership": "0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _runtime._quota_cpus(str(tmp_path), str(tmp_path / "membership")) == cpus
