"""gd and sgd."""

import pickle
import re

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from cases import LAYOUTS, LOSSES, plain, problem
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastgd

RULES = [
    {"step": 0.1},
    {"step": 0.2, "decay": 0.6},
    {"step": 0.05, "momentum": 0.8},
    {"step": [0.1 * (k % 3) for k in range(400)], "momentum": 0.5, "nesterov": True},
]
both = pytest.mark.parametrize(
    "descend", [lambda *a, **k: fastgd.gd(*a, **{"tol": 0} | k), fastgd.sgd], ids=["gd", "sgd"]
)


def expected_path(X, y, w, options, batches, **rule):
    *lists, keywords = plain(X, y, w, options)
    return np.reshape(reference.descend(*lists, batches, **rule, **keywords), (-1, *w.shape))


def check_run(descend, X, y, w, path, options, layouts=LAYOUTS):
    for name in layouts:
        for x_type, w_type, tolerance in [("d", "d", 1e-11), ("f", "d", 1e-11), ("f", "f", 1e-5)]:
            found = w.astype(w_type)
            run = descend(LAYOUTS[name](X.astype(x_type)), y, found, **options)
            assert run.n_iter == len(path) - 1
            assert_allclose(found, path[-1], rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("loss", LOSSES)
def test_gd_makes_the_textbook_iterates(isa, loss, rule):
    for extras in (False, True):
        X, y, w, options = problem(loss, 19, 11, extras=extras)
        path = expected_path(X, y, w, options, [None] * 70, **rule)
        check_run(fastgd.gd, X, y, w, path, options | rule | {"max_iter": 70, "tol": 0})


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("batch_size", [1, 5, 19])
@pytest.mark.parametrize("loss", LOSSES)
def test_sgd_makes_the_textbook_iterates(isa, loss, batch_size, average):
    for rule, sampling in zip(RULES, ["shuffle", "replace", "cyclic", "shuffle"], strict=True):
        for extras in (False, True):
            X, y, w, options = problem(loss, 19, 11, extras=extras, density=0.3)
            batches = reference.batches(19, batch_size, sampling, 7, 3)
            path = expected_path(X, y, w, options, batches, average=average, **rule)
            plan = {
                "batch_size": batch_size,
                "sampling": sampling,
                "seed": 7,
                "epochs": 3,
                "average": average,
            }
            check_run(fastgd.sgd, X, y, w, path, options | rule | plan, ["F", "padded", "csr64", "unsorted"])


@pytest.mark.parametrize("batch_size", [1, 6])
def test_sgd_at_every_width(isa, batch_size):
    for d in [*range(1, 42), 63, 64, 65, 129]:
        X, y, w, options = problem("logistic", 9, d)
        path = expected_path(X, y, w, options, reference.batches(9, batch_size, "shuffle", 0, 2), step=0.3)
        plan = {"step": 0.3, "epochs": 2, "batch_size": batch_size}
        check_run(fastgd.sgd, X, y, w, path, options | plan, ["padded", "duplicated"])


@pytest.mark.parametrize("l2", [0, 0.01, 5, 10, 15])  # with step 0.1 the last two shrink w to 0 and past it
@pytest.mark.parametrize("l1", [0, 0.003])
@pytest.mark.parametrize("plan", [{}, {"average": True}, {"average": True, "batch_size": 300}])
def test_lazy_sparse_updates_equal_dense_ones_over_a_long_run(l2, l1, plan):
    X, y, w, _ = problem("squared", 1500, 60, density=0.03)
    dense, sparse = w.copy(), w.copy()
    runs = [
        fastgd.sgd(table, y, start, step=0.1, l2=l2, l1=l1, trace=7, **plan)
        for table, start in [(X, dense), (sp.csr_array(X), sparse)]
    ]
    assert_allclose(runs[1].path, runs[0].path, rtol=1e-9, atol=1e-11)
    assert_allclose(sparse, dense, rtol=1e-9, atol=1e-11)
    assert plan or np.array_equal(sparse == 0, dense == 0)


@pytest.mark.parametrize("classes", [3, 4, 9, 25])
@pytest.mark.parametrize("batch_size", [1, 7])
@pytest.mark.parametrize("plan", [{}, {"average": True}, {"l1": 1e-3}, {"l1": 1e-3, "average": True}, {"l2": 9}])
def test_sparse_softmax_equals_dense_softmax_even_if_a_callback_edits_w(isa, classes, batch_size, plan):
    X, y, w, options = problem("softmax", 150, 600, classes=classes, density=0.02, extras=True)
    options |= {"step": 0.1, "l1": 0, "epochs": 3, "batch_size": batch_size} | plan
    dense, sparse = w.copy(), w.copy()
    for table, start in [(X, dense), (sp.csr_array(X), sparse)]:
        fastgd.sgd(table, y, start, callback=lambda _, w: w.clip(-0.3, None, w) is None, **options)
    assert_allclose(sparse, dense, rtol=1e-9, atol=1e-11)
    assert not np.allclose(sparse, w.clip(-0.3))


@both
@pytest.mark.parametrize("loss", ["squared", "poisson", "softmax"])
@pytest.mark.parametrize("rule", [{}, {"momentum": 0.5}, {"step": 0.1, "momentum": 0.8, "nesterov": True}])
def test_mostly_empty_columns_give_the_iterates_of_the_dense_table(descend, loss, rule):
    X, y, w, options = problem(loss, 40, 3000, density=0.003, extras=True)
    w[..., 50:-1] = 0  # some empty columns start away from 0, and must shrink
    options |= rule | {"max_iter": 30, "l1": 1e-4}
    dense, sparse = w.copy(), w.copy()
    runs = [descend(table, y, start, **options) for table, start in [(X, dense), (sp.csr_array(X), sparse)]]
    assert_allclose(sparse, dense, rtol=1e-9, atol=1e-12)
    assert_allclose([runs[1].risk, runs[1].step], [runs[0].risk, runs[0].step], rtol=1e-9)
    X[3, 2999] = np.nan
    with pytest.raises(ValueError, match="row 3, column 2999"):
        descend(sp.csr_array(X), y, w, **options)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("rule", [{"step": 0.1, "decay": 0.3}, {"step": [0.3, 0, 0.1] * 4, "l2": 10.0}])
def test_gd_on_fewer_nonzeros_than_columns_makes_the_textbook_iterates(loss, rule):
    X, y, w, options = problem(loss, 19, 200, density=0.03, extras=True)
    options |= rule | {"l1": 0.0, "max_iter": 12, "tol": 0}
    dense, sparse = w.copy(), w.copy()
    runs = [fastgd.gd(table, y, start, **options) for table, start in [(X, dense), (sp.csr_array(X), sparse)]]
    assert_allclose(sparse, dense, rtol=1e-10, atol=1e-12)
    assert runs[1]._replace(risk=pytest.approx(runs[1].risk, rel=1e-10)) == runs[0]


def test_gd_on_fewer_nonzeros_than_columns_names_what_went_wrong():
    X, y, w = sp.eye_array(3, 50, format="csr"), [1.0, 2.0, 3.0], np.zeros(50)
    with pytest.raises(fastgd.DivergenceError, match=r"from 2\.33 to .* A stable step is (3|2\.\d+);"):
        fastgd.gd(X, y, w, step=9.0, max_iter=20, tol=0)
    X.data[2] = np.nan
    with pytest.raises(ValueError, match="row 2, column 2"):
        fastgd.gd(X, y, w, step=1.0, max_iter=20, tol=0)
    assert not w.any()


def by_gradients(X, y, w, options, step, momentum, count):
    w, velocity = w.copy(), 0
    for _ in range(count):
        velocity = momentum * velocity + fastgd.gradient(X, y, w, **options)
        w -= step * velocity
    return w


@pytest.mark.parametrize(
    ("loss", "n", "d"),
    [("squared", *shape) for shape in [(700, 1), (900, 37), (1500, 131), (400, 190), (9, 70), (131, 900), (300, 310)]]
    + [(loss, *shape) for loss in ("logistic", "poisson", "huber") for shape in [(9, 70), (150, 140)]],
)
@pytest.mark.parametrize("tol", [0, 1e-30])  # the second changes its form part of the way through
def test_long_runs_equal_plain_descent(isa, loss, n, d, tol, recwarn):
    X, y, w, options = problem(loss, n, d, extras=True, density=0.1 if d == 190 else 0.7)
    options["l1"] = 0
    expected = by_gradients(X, y, w, options, 0.02, 0.5, 120)
    plan = {"step": 0.02, "momentum": 0.5, "max_iter": 120, "tol": tol}
    check_run(fastgd.gd, X, y, w, [expected] * 121, options | plan)


@pytest.mark.parametrize("momentum", [0, 0.9])
@pytest.mark.parametrize(("n", "d"), [(300, 310), (3000, 300), (280, 3000)])
def test_a_spectrum_that_outlasts_the_krylov_basis(n, d, momentum, rng):
    X, y = rng.normal(size=(n, d)) * np.geomspace(1, 1e-3, d), rng.normal(size=n)
    step = 1.5 * n / np.linalg.norm(X, 2) ** 2
    expected = by_gradients(X, y, np.zeros(d), {}, step, momentum, 900)
    for layout in (X, np.asfortranarray(X), sp.csc_array(X)):
        fastgd.gd(layout, y, w := np.zeros(d), step=step, momentum=momentum, max_iter=900, tol=0)
        assert_allclose(w, expected, rtol=1e-10, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize("momentum", [0, 0.3])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_a_distant_start_leaves_no_trace_in_float32(loss, layout, momentum):
    X, y, w, options = problem(loss, 1000, 600)
    options |= {"l2": 0.01}
    expected = by_gradients(X, y, w := 1e8 * w, options, 30, momentum, 150)
    X, w = LAYOUTS[layout](X.astype(np.float32)), w.astype(np.float32)
    fastgd.gd(X, y, w, step=30, momentum=momentum, max_iter=150, tol=0, **options)
    assert_allclose(w, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("n", "d"), [(20, 400), (300, 310)])
@pytest.mark.parametrize("layout", ["C", "F", "csc"])
def test_every_form_stops_where_plain_descent_does(loss, n, d, layout):
    X, y, w, options = problem(loss, n, d)
    X[1::2], y[1::2] = X[::2], 1 - y[::2]  # so that the slopes never vanish
    options |= {"l2": 0.01 * (d == 310), "intercept": True, "max_iter": 20_000, "tol": 1e-11}
    found, expected = np.append(w, 0), np.append(w, 0)
    run = fastgd.gd(LAYOUTS[layout](X), y, found, **options)
    watched = fastgd.gd(X, y, expected, callback=lambda *_: False, **options)
    assert (run.converged, run.n_iter) == (True, pytest.approx(watched.n_iter, rel=0.01))
    assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_few_steps_on_a_tiny_table_are_those_of_any_other_way_in(loss, intercept, rng):
    X, y, start = rng.normal(size=(9, 3)), 1.0 * (rng.random(9) < 0.5), rng.normal(size=3 + intercept)
    options = {"loss": loss, "l2": 0.1, "l1": 0.01, "intercept": intercept, "tol": 0, "max_iter": 12}
    w, expected = start.copy(), start.copy()
    assert fastgd.gd(X, y, w, step=0.1, **options) == fastgd.gd(X.tolist(), y, expected, step=0.1, **options)
    assert_array_equal(w, expected)
    with pytest.raises(fastgd.DivergenceError):
        fastgd.gd(X, y, w, step=1e3, **options)
    with pytest.raises(ValueError, match="X has a missing value"):
        fastgd.gd(X * np.nan, y, w, step=0.1, **options)
    assert_array_equal(w, expected)


def test_the_trace_of_a_long_squared_run_keeps_its_digits_near_zero(rng):
    X = rng.normal(size=(500, 4))
    y = X @ [1, 2, 3, 4]
    run = fastgd.gd(X, y, np.zeros(4), step=0.1, max_iter=200, tol=0, trace=True)
    assert run.risks[-1] < 1e-14
    assert_allclose(run.risks, [fastgd.risk(X, y, w) for w in run.path], rtol=1e-6)


@given(st.sampled_from(LOSSES), st.integers(1, 6), st.integers(1, 6), st.integers(0, 99))
def test_batch_gradients_average_to_the_full_gradient(loss, batch_size, count, seed):
    X, y, w, options = problem(loss, batch_size * count, 3, extras=True, seed=seed)
    options["l1"] = 0
    gradients = []
    for k in range(count):  # only update k of the epoch moves w
        moved = w.copy()
        fastgd.sgd(X, y, moved, step=1e-3 * (np.arange(count) == k), batch_size=batch_size, seed=seed, **options)
        gradients.append((w - moved) / 1e-3)
    assert_allclose(np.mean(gradients, 0), fastgd.gradient(X, y, w, **options), atol=1e-11)


def test_every_permutation_is_equally_likely():
    orders = [
        fastgd.sgd(np.ones((3, 1)), [0, 1, 2], np.zeros(1), step=1.0, epochs=1, seed=seed, trace=True).path[1:3]
        for seed in range(1200)
    ]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6 and abs(counts - 200).max() < 50


@both
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("scale", [1e-60, 1e-3, 1, 1e4, 1e60])
@pytest.mark.parametrize("rule", [{}, {"momentum": 0.9}, {"momentum": 0.9, "nesterov": True}])
def test_the_automatic_step_descends_at_any_scale(descend, loss, scale, rule, rng):
    X = rng.standard_t(2, size=(200, 4))
    z = np.tanh(X[:, 0])
    y = {"squared": z, "huber": z, "poisson": rng.poisson(np.exp(3 * z)), "softmax": np.round(z + 1)}
    y, w = y.get(loss, z > 0), np.zeros((3, 4) if loss == "softmax" else 4)
    options = {"loss": loss.replace("softmax", "logistic")}
    start = fastgd.risk(X * scale, y, w, **options)
    assert descend(X * scale, y, w, **options, **rule).risk < start - 0.01 * abs(start)


def test_the_automatic_step_is_one_over_the_largest_curvature(rng):
    X = rng.normal(size=(300, 40)) * rng.uniform(1, 5, 40)
    step = fastgd.gd(X, X[:, 0], np.zeros(40), max_iter=1, tol=0).step
    assert 1 <= step * np.linalg.eigvalsh(X.T @ X / 300)[-1] < 1.3


@pytest.mark.parametrize("start", [-30.0, 0.0, 30.0])
def test_poisson_converges_from_where_its_curvature_is_very_different(start):
    w = np.array([start])
    assert fastgd.gd(np.ones((2, 1)), [900, 1100], w, loss="poisson").converged
    assert w[0] == pytest.approx(np.log(1000))


@pytest.mark.parametrize("batch_size", [1, 32, 499])
@pytest.mark.parametrize("sampling", ["shuffle", "replace", "cyclic"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_more_epochs_approach_the_optimum(loss, sampling, batch_size):
    X, y, w, options = problem(loss, 500, 5)
    best = fastgd.gd(X, y, w.copy(), **options).risk
    plan = options | {"batch_size": batch_size, "sampling": sampling}
    short, long = (fastgd.sgd(X, y, w.copy(), epochs=epochs, **plan).risk - best for epochs in (2, 600))
    assert -1e-12 < long < min(short, 1e-3)


@both
def test_dense_and_sparse_choose_the_same_step(descend):
    X, y, w, options = problem("logistic", 90, 14, extras=True)
    steps = [descend(layout(X), y, w.copy(), max_iter=3, **options).step for layout in LAYOUTS.values()]
    assert_allclose(steps, steps[0], rtol=1e-12)


def test_descent_from_zero_ends_at_the_least_norm(rng):
    X, y, w = rng.normal(size=(15, 90)) * rng.uniform(0.2, 4, 90), rng.normal(size=15), np.zeros(90)
    assert fastgd.gd(X, y, w, tol=1e-12).converged
    assert_allclose(w, np.linalg.pinv(X) @ y, atol=1e-11)


def test_l1_gives_exact_zeros_and_converges():
    X, y, w, _ = problem("squared", 200, 20)
    assert fastgd.gd(X, y, w, l1=0.02).converged
    slopes = fastgd.gradient(X, y, w)
    assert 0 < np.count_nonzero(w) < 20 and abs(slopes[w == 0]).max() <= 0.02
    assert_allclose(slopes[w != 0], -0.02 * np.sign(w[w != 0]), rtol=1e-6)


def test_running_out_warns_and_a_warm_start_at_the_optimum_does_not():
    X, y, w, _ = problem("squared", 50, 4)
    with pytest.warns(fastgd.ConvergenceWarning, match="2 updates"):
        assert not fastgd.gd(X, y, w, max_iter=2).converged
    fastgd.gd(X, y, w)
    assert fastgd.gd(X, y, w)[:2] == (0, True)


@both
def test_traces(descend):
    X, y, w, options = problem("softmax", 20, 3, extras=True)
    found, untraced = w.copy(), w.copy()
    run = descend(X, y, found, step=0.1, max_iter=10, trace=True, **options)
    assert_array_equal(run.path[[0, -1]], [w, found])
    assert_allclose(run.risks, [fastgd.risk(X, y, v, **options) for v in run.path], rtol=1e-13)
    assert run.risk == run.risks[-1] and "11 records" in repr(run)
    sparse = descend(X, y, w.copy(), step=0.1, max_iter=10, trace=4, **options)
    assert_array_equal(sparse.path, run.path[sparse.updates])
    assert list(sparse.updates) == [0, 4, 8] and sparse.risk == run.risk
    assert descend(X, y, untraced, step=0.1, max_iter=10, **options).path is None
    assert_allclose(untraced, found, rtol=1e-14)
    with pytest.raises(MemoryError, match="trace=m"):
        descend(X, y, w, max_iter=10**14, trace=True, **options)


@pytest.mark.parametrize(("descend", "expected"), [(fastgd.gd, [1, 2, 3]), (fastgd.sgd, [20, 40, 60])])
def test_a_callback_sees_w_and_can_stop_the_run(descend, expected):
    X, y, w, _ = problem("squared", 20, 3)
    seen = {}

    def watch(n_iter, current):
        assert current is w
        seen[n_iter] = w.copy()
        return len(seen) == 3

    run = descend(X, y, w, step=0.1, callback=watch, trace=True)
    assert list(seen) == expected and run.n_iter == expected[-1]
    assert_array_equal(list(seen.values()), run.path[expected])


@both
def test_a_callback_can_project_w(descend):
    w = np.zeros(2)
    descend(
        sp.eye(2).tocsr(),
        [-1, 1],
        w,
        step=0.5,
        max_iter=200,
        callback=lambda _, w: w.clip(0, None, w) is None,
    )
    assert_allclose(w, [0, 1])


@both
def test_an_error_in_the_callback_restores_w(descend):
    X, y, w, _ = problem("squared", 20, 3)
    before = w.copy()
    with pytest.raises(ZeroDivisionError):
        descend(X, y, w, callback=lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="callback left it"):
        descend(X, y, w, callback=lambda _, w: w.fill(np.nan))
    assert_array_equal(w, before)


@both
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("max_iter", [30, 30_000])
@pytest.mark.parametrize(("n", "d", "trace"), [(40, 3, True), (6, 50, False)])
def test_divergence_is_explained_and_w_is_kept(descend, dtype, max_iter, n, d, trace):
    X, y, w, _ = problem("squared", n, d)
    X, w = X.astype(dtype), w.astype(dtype)
    before = w.copy()
    with pytest.raises(fastgd.DivergenceError) as caught:
        descend(X, y, w, step=60.0, max_iter=max_iter, trace=trace)
    assert_array_equal(w, before)
    error = pickle.loads(pickle.dumps(caught.value))
    assert not trace or error.run.risks[-1] > error.run.risks[0]
    stable = float(re.search(r"stable step is (\S+);", str(error))[1])
    assert descend(X, y, w, step=stable, max_iter=1000).risk < 2 * fastgd.risk(X, y, before)


@both
def test_a_sequence_sets_the_number_of_updates(descend):
    X, y, w, _ = problem("squared", 20, 3)
    assert descend(X, y, w, step=np.full(7, 0.1)).n_iter == 7
    assert descend(X, y, w, max_iter=0).n_iter == 0
    with pytest.raises(ValueError, match="7 entries"):
        descend(X, y, w, step=np.full(7, 0.1), max_iter=8)
