"""No input, race or failed allocation takes the process down."""

import contextlib
import os
import sys
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from cases import problem
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose
from processes import python

import fastgd

pytestmark = pytest.mark.filterwarnings("ignore::fastgd.FastgdWarning")
measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""), reason="needs Linux's own allocator"
)


def descend(method, X, y, **options):
    w = np.zeros(np.shape(X)[-1:])
    return method(X, y, w, max_iter=9, **options).risk, *w


def accumulate(X, y):
    total = fastgd.AUCAccumulator()
    total.update(y, X)
    return total.compute()


CALLS = {
    "risk": lambda X, y: fastgd.risk(X, y, np.ones(np.shape(X)[-1:]), loss="logistic"),
    "gradient": lambda X, y: fastgd.gradient(X, y, np.ones(np.shape(X)[-1:]), loss="huber"),
    "gd": lambda X, y: descend(fastgd.gd, X, y),
    "sgd": lambda X, y: descend(fastgd.sgd, X, y, l1=0.1, average=True),
    "sgd batches": lambda X, y: descend(fastgd.sgd, X, y, loss="poisson", batch_size=2),
    "fit": lambda X, y: fastgd.fit(X, y, l2=1).predict(X),
    "fit classes": lambda X, y: fastgd.fit(X, y, loss="logistic", l1=0.01, l2=1).predict_proba(X),
    "Online": lambda X, y: fastgd.Online(np.shape(X)[-1] if np.shape(X) else 1).update(X, y),
    "auc_columns": lambda X, y: fastgd.auc_columns(y, X),
    "mannwhitneyu": lambda X, y: fastgd.mannwhitneyu(X, X[::-1]),
    "auc_test": lambda X, y: fastgd.auc_test(y, X, y),
    "auc_by_group": lambda X, y: fastgd.auc_by_group(y, X, y).auc,
    "AUCAccumulator": accumulate,
    **{
        name: lambda X, y, name=name: np.hstack([*np.atleast_1d(np.array(getattr(fastgd, name)(y, X), object))])
        for name in ("auc", "auc_ci", "roc_curve", "precision_recall_curve", "average_precision", "best_threshold")
    },
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
DTYPES = st.sampled_from(["<f8", ">f8", "<f4", ">f4", "f2", "i1", ">i2", "<i8", "u8", "?", "U1", "c8", "O"])


@st.composite
def odd_array(draw, shape, values):
    """Small numbers in any dtype, byte order, alignment and strides."""
    plain = draw(arrays.arrays(float, shape, elements=st.sampled_from(values)))
    dtype = np.dtype(draw(DTYPES) if np.isfinite(plain).all() and (plain >= 0).all() else ">f4")
    if dtype.kind == "O" or not plain.size:
        return plain.astype(dtype), plain
    steps = tuple(slice(None, None, draw(st.sampled_from([1, 2, -1]))) for _ in shape)
    room = [length * abs(step.step) for length, step in zip(shape, steps, strict=True)]
    memory = np.zeros(int(np.prod(room)) * dtype.itemsize + 1, np.uint8)
    array = np.ndarray(room, dtype, memory, draw(st.integers(0, 1)), order=draw(st.sampled_from("CF")))[(*steps, ...)]
    array[...] = plain
    return array, plain if dtype.kind in "Uc" else array.astype(float)


@every_call
@settings(max_examples=80)
@given(st.data())
def test_an_odd_array_gets_the_plain_answer_or_a_clear_error(call, data):
    n = data.draw(st.integers(0, 9))
    shape = data.draw(st.sampled_from([(n,), (n, 1), (n, 1), (n, 3), (n, 0), (n, 2, 2), (n + 1, 1), ()]))
    X, plain_X = data.draw(odd_array(shape, [0, 1, 2, 3] * 9 + data.draw(st.sampled_from([[], [np.nan, np.inf, -1]]))))
    y, plain_y = data.draw(odd_array((n,), [0, 1] * 20 + [2, np.nan]))
    try:
        found = call(X, y)
    except IndexError:
        assert not shape  # from the test's own slicing
    except (ValueError, TypeError) as error:
        assert type(error) in (ValueError, TypeError)
        assert any(word in str(error) for word in ("X", "y", "x", "w ", "score", "n_features")), error
    else:
        assert_allclose(np.array(found, float), np.array(call(plain_X, plain_y), float), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", list(CALLS)[:9])
@given(st.sampled_from(["csr", "csc"]), st.sampled_from(["indices", "indptr"]), st.integers(0, 99), st.integers(-2, 30))
def test_a_damaged_sparse_structure_is_refused_or_means_something(name, layout, part, place, value):
    X, y, _, _ = problem("logistic", 7, 4)
    matrix = sp.csr_array(X).asformat(layout)
    getattr(matrix, part)[place % len(getattr(matrix, part))] = value
    try:
        found = CALLS[name](matrix, y)
    except ValueError as error:
        assert "malformed" in str(error)
    else:
        assert_allclose(found, CALLS[name](matrix.toarray(), y), rtol=1e-6, atol=1e-9)


@given(st.sampled_from(["squared", "huber", "poisson", "logistic", "squared_hinge"]), st.data())
@settings(max_examples=300)
def test_fit_ends_on_any_finite_values(loss, data):
    sizes = st.sampled_from([0, 1, -1, 2, 1e-320, 1e-100, 1e-9, 1e9, -1e100, 1e308])
    X = data.draw(arrays.arrays(float, st.tuples(st.integers(2, 7), st.integers(1, 9)), elements=sizes))
    y, penalty = np.arange(len(X)) % 2, data.draw(st.sampled_from([{}, {"l2": 1e-3}, {"l1": 1e-3}]))
    try:
        model = fastgd.fit(X, y, loss=loss, **penalty)
    except ValueError as error:
        causes = ["overflows", "too small"] + ["too far beyond"] * bool(abs(X).max() >= 1e9)
        assert any(cause in str(error) for cause in causes)
    else:
        assert np.isfinite(model.coef).all()
        assert model.risk <= fastgd.fit(0 * X, y, loss=loss).risk * (1 + 1e-6)


def test_a_thread_that_writes_to_the_input_spoils_only_the_result(rng):
    sparse, y = sp.random_array((20_000, 700), density=0.01, format="csr", random_state=rng), rng.integers(0, 2, 20_000)
    scores, groups, done = rng.random(20_000), np.arange(20_000) % 50, threading.Event()
    coo, rare, classes = sparse.tocoo(), 1 * (groups == 0), groups % 5
    arrays = sparse.indices, sparse.indptr, groups, scores, coo.row, coo.col, rare
    targets = [(array, array.copy()) for array in arrays]

    def scribble():
        while not done.is_set():
            for array, original in targets:
                np.multiply(original, -7919, out=array, casting="unsafe")
                np.add(original, 0, out=array)
                done.wait(1e-4)

    (writer := threading.Thread(target=scribble)).start()
    finished = 0
    try:
        for _ in range(30):
            for call in [
                *(lambda name=name: CALLS[name](sparse, y) for name in ("gradient", "sgd", "Online", "auc_columns")),
                lambda: fastgd.roc_curve(y, scores),
                lambda: fastgd.average_precision(rare, scores),
                lambda: fastgd.gradient(coo, y, np.ones(700)),
                lambda: fastgd.gradient(sparse, classes, np.ones((5, 700)), loss="logistic"),
                lambda: fastgd.auc_by_group(y, scores, groups),
            ]:
                with contextlib.suppress(ValueError, ArithmeticError):
                    call()
                    finished += 1
    finally:
        done.set()
        writer.join()
    assert finished


@measures_memory
def test_a_failed_allocation_raises_and_leaves_the_state_whole():
    code = """
        import pickle, resource, numpy as np, fastgd
        n = 2**23
        y, scores, X, w = np.arange(n) % 2.0, np.sin(np.arange(n)), np.ones((2, n)), np.full(n, 1e-9)
        learner, total = fastgd.Online(n), fastgd.AUCAccumulator()
        total.update([0, 1], [0, 1])
        fastgd.fit(np.eye(3), [1, 2, 3]), fastgd.auc(y, scores)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for spare, calls in [
            (2**24, [lambda: fastgd.auc(y, scores), lambda: fastgd.roc_curve(y, scores),
                     lambda: total.update(y, scores), lambda: learner.update(X, [0, 1]),
                     lambda: fastgd.sgd(scores[:, None], y, w[:1])]),
            (2**24 * 10, [lambda: fastgd.gd(X, [0, 1], w), lambda: fastgd.sgd(X, [0, 1], w, momentum=0.5),
                          lambda: fastgd.fit(X, [0, 1], l1=0.1)]),
        ]:
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, -1))
            for call in calls:
                try:
                    call()
                except MemoryError:
                    print("refused")
        print(w.min() == w.max() == 1e-9, total.compute(), "rows=0" in repr(learner))
    """
    assert python(code, MALLOC_ARENA_MAX="1").split() == ["refused"] * 8 + ["True", "1.0", "True"]


@measures_memory
def test_a_million_calls_leak_nothing():
    code = """
        import contextlib, resource, sys, numpy as np, fastgd
        X, y, w = np.arange(18.0).reshape(6, 3) % 5, np.arange(6) % 2, np.zeros(3)
        bad, learner, model = np.where(X == 4, np.nan, X), fastgd.Online(3), fastgd.fit(X, y)
        def refused():
            for call in (lambda: fastgd.sgd(bad, y, w), lambda: fastgd.roc_curve(y, bad[:, 1])):
                with contextlib.suppress(ValueError):
                    call()
        def churn(share):
            for count, call in [
                (800_000, lambda: fastgd.auc(y, X[:, 0])), (70_000, lambda: model.predict(X)),
                (50_000, lambda: learner.update(X, y)), (30_000, lambda: fastgd.gd(X, y, w, max_iter=9, tol=0)),
                (20_000, lambda: fastgd.sgd(X, y, w, callback=lambda *_: 0)),
                (10_000, lambda: fastgd.roc_curve(y, X[:, 0])),
                (10_000, lambda: fastgd.auc_by_group(y, X[:, 0], y)), (5_000, lambda: fastgd.mannwhitneyu(X, X)),
                (2_000, lambda: fastgd.fit(X, y)), (3_000, refused),
            ]:
                for _ in range(count // share):
                    call()
            resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
            return np.array([resident, sys.getrefcount(X) + sys.getrefcount(y) + sys.getrefcount(w)])
        before = churn(10)
        print(*churn(1) - before)
    """
    grown, references = map(int, python(code).split())
    assert grown < 2**19 and references == 0


@pytest.mark.huge
def test_more_than_two_to_the_31_values():
    X, y = np.zeros((2**21 + 1, 2**10), np.float32), np.zeros(2**21 + 1)
    X[-1, -1] = y[-1] = 2
    for table in (X, X.reshape(2**10, -1).T):
        assert_allclose(fastgd.gradient(table, y, np.zeros(2**10))[-2:], [0, -4 / len(y)])
    w = np.zeros(2**10)
    fastgd.sgd(X, y, w, step=0.25, epochs=1)
    assert w[-1] == 1 and fastgd.fit(X, y).coef[-1] == pytest.approx(1)


@pytest.mark.huge
@pytest.mark.parametrize("distinct", [2**8, 2**16])
def test_more_than_two_to_the_31_scores(distinct):
    period = (np.arange(distinct) * 77 % distinct).astype(np.uint16)
    labels, copies = period % 3 == 0, 2**31 // distinct + 1
    assert fastgd.auc(np.tile(labels, copies), np.tile(period, copies)) == fastgd.auc(labels, period)
