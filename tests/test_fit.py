"""fit reaches the optimum, and says so only when it has."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import tables
from cases import LAYOUTS, problem
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model

import fastgd
from fastgd._fit.lasso import Lasso
from fastgd._fit.passes import Spec
from fastgd._fit.proximal import Proximal
from fastgd._fit.risk import Risk
from fastgd._fit.rows import Rows
from fastgd._inputs import matrix

LOSSES = ["squared", "huber", "poisson", "logistic", "softmax", "squared_hinge"]
PENALTIES = [{}, {"l2": 0.01}, {"l1": 0.005}, {"l1": 0.005, "l2": 0.01}]


def flat(model):
    return np.column_stack([np.atleast_2d(model.coef), np.atleast_1d(model.intercept)])


def assert_optimal(model, X, y, tolerance=1e-4, **objective):
    """The conditions for a minimum hold, in each column's own scale."""
    w, l1 = flat(model), objective.get("l1", 0)
    y = y if model.classes is None else np.searchsorted(model.classes, y)
    gradient = fastgd.gradient(X, y, w, intercept=True, **objective)
    gradient[:, :-1] += np.where(w[:, :-1] == 0, -gradient[:, :-1].clip(-l1, l1), l1 * np.sign(w[:, :-1]))
    sizes = np.append(np.sqrt(np.asarray((X * X).mean(axis=0)).ravel() + objective.get("l2", 0)), 1)
    assert model.converged
    assert (abs(gradient) <= tolerance * sizes * np.sqrt(abs(model.risk))).all()
    assert model.risk == pytest.approx(fastgd.risk(X, y, w, intercept=True, **objective), rel=1e-8)


def simulate(loss, z, rng):
    """Targets that follow the margins z, and the name of the loss."""
    noisy = z + rng.logistic(size=len(z))
    y = {"squared": noisy, "huber": noisy, "softmax": np.digitize(noisy, [-1, 1])}.get(loss, noisy > 0)
    return rng.poisson(np.exp(z.clip(-3, 3))) if loss == "poisson" else y, loss.replace("softmax", "logistic")


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_objective_in_every_layout(isa, loss, penalty):
    X, y, _, options = problem(loss, 300, 7, extras=True)
    options = {name: options[name] for name in ("loss", "sample_weight", "offset")} | penalty
    models = [fastgd.fit(layout(X.astype(t)), y, **options) for layout in LAYOUTS.values() for t in "df"]
    assert_optimal(models[0], X, y, 1e-7, **options)
    for model in models:
        assert_allclose(flat(model), flat(models[0]), atol=1e-7)
        assert_array_equal(model.coef == 0, models[0].coef == 0)


@pytest.mark.parametrize("penalty", PENALTIES[1:])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", ["tall", "wide", "sparse", "square", "sparse, many in play"])
def test_every_method(loss, penalty, shape, rng):
    if shape.startswith("sparse"):
        X = sp.random_array((3000, 6100), density=0.003, format="csr", random_state=rng) * 9
        penalty = {name: value / (8 if "many" in shape else 0.5) for name, value in penalty.items()}
    else:
        size = {"tall": (120_000, 25), "wide": (60, 900), "square": (800, 780)}[shape]
        X = (rng.normal(size=size) + rng.normal(size=(size[0], 1))) * rng.uniform(0.3, 2, size[1])
    y, name = simulate(loss, X @ rng.normal(size=X.shape[1]) / (20 if sp.issparse(X) else X.shape[1] ** 0.5), rng)
    assert_optimal(fastgd.fit(X, y, loss=name, **penalty), X, y, 3e-4, loss=name, **penalty)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("correlated", [False, True])  # conjugate gradients finish, or give way to a matrix
@pytest.mark.parametrize(("n", "d", "l2"), [(1400, 700, 1e-3), (400, 900, 1e-3), (6000, 720, 0)])
def test_hundreds_of_columns(loss, correlated, n, d, l2, rng):
    X = rng.normal(size=(n, d))
    X = (X.cumsum(axis=1) if correlated else X) * rng.lognormal(0, 0.3, d) + 3
    y, seen = simulate(loss, X[:, 0] - 3, rng)[0], []
    model = fastgd.fit(X, y, loss=loss, l2=l2, callback=lambda n_iter, w: seen.append(n_iter))
    assert_optimal(model, X, y, loss=loss, l2=l2)
    assert seen == list(range(1, model.n_iter + 1))
    assert model.risk == pytest.approx(fastgd.fit(X, y, loss=loss, l2=l2, tol=1e-14).risk, rel=1e-8)


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
@pytest.mark.parametrize("columns", ["independent", "correlated", "nearly twins"])
def test_a_weak_l1_on_hundreds_of_columns(loss, columns, rng, monkeypatch):
    X = rng.normal(size=(3000, 500))
    y = simulate(loss, X[:, 0], rng)[0]
    X = X.cumsum(axis=1) if columns == "correlated" else X
    X[:, 1] = X[:, 0] * (1 + 1e-5) if columns == "nearly twins" else X[:, 1]
    model = fastgd.fit(X, y, loss=loss, l1=1e-3)
    assert_optimal(model, X, y, loss=loss, l1=1e-3)
    monkeypatch.setattr("fastgd._fit.risk.Risk.newton_passes", lambda *_: 0)  # so that only Hessians are used
    assert model.risk == pytest.approx(fastgd.fit(X, y, loss=loss, l1=1e-3, tol=1e-12).risk, rel=1e-8)


@pytest.mark.parametrize("loss", ["squared", "softmax"])
@pytest.mark.parametrize("form", ["copied", "a distant column", "too much to copy", "dense"])
def test_proximal_steps_on_some_of_the_columns(loss, form, rng, monkeypatch):
    X = rng.random((500, 2000)) * (rng.random((500, 2000)) < 0.01)
    X[:, :60] = rng.normal(size=(500, 60)) if form == "too much to copy" else X[:, :60]
    y, name = simulate(loss, 3 * X[:, :200].sum(axis=1) - 3, rng)
    X[:, 7] = 1e6 + y + rng.normal(size=500) if form == "a distant column" else X[:, 7]
    table = X if form == "dense" else sp.csr_array(X)
    exact = fastgd.fit(table, y, loss=name, l1=2e-3)
    monkeypatch.setattr("fastgd._fit.choice._lasso", lambda risk, failed: Proximal(risk, np.inf))
    model = fastgd.fit(table, y, loss=name, l1=2e-3)
    assert model.converged and 0 < exact.coef.reshape(-1, 2000).any(axis=0).sum() < 500
    assert model.risk == pytest.approx(exact.risk, rel=1e-8)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("loss", ["squared", "huber", "poisson", "logistic", "squared_hinge"])
def test_coordinate_descent_reaches_the_exact_solver(loss, intercept, rng, monkeypatch):
    X = rng.random((400, 300)) * (rng.random((400, 300)) < 0.03)
    X[:, 0], X[:, 1] = 1 + rng.random(400), 0
    y, table = (
        simulate(loss, 2 * X[:, :100].sum(axis=1) - 6, rng)[0],
        sp.csr_array(X.astype("f4" if intercept else "f8")),
    )
    table.indices, table.indptr = (a.astype("i4" if intercept else "i8") for a in (table.indices, table.indptr))
    objective = {
        "loss": loss,
        "l1": 1e-3,
        "l2": 1e-4,
        "intercept": intercept,
        "sample_weight": rng.integers(3, size=400),
    }
    exact = fastgd.fit(table, y, **objective)
    monkeypatch.setattr("fastgd._fit.choice._lasso", lambda risk, failed: Proximal(risk, np.inf))
    monkeypatch.delattr(Proximal, "_accelerated")
    model = fastgd.fit(table, y, **objective)
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-8)
    assert_allclose(model.coef, exact.coef, atol=1e-3)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("twins", [False, True])  # which coordinate descent cannot tell apart in time
def test_hundreds_of_sparse_columns_in_play(loss, twins, rng, monkeypatch):
    X = rng.random((3000, 900)) * (rng.random((3000, 900)) < 0.01)
    X[:, 450:] = X[:, :450] * (1 + 1e-3 * rng.random((3000, 450))) if twins else X[:, 450:]
    y, table = simulate(loss, X @ rng.normal(size=900), rng)[0], sp.csr_array(X)
    model = fastgd.fit(table, y, loss=loss, l1=1e-4)
    assert_optimal(model, table, y, loss=loss, l1=1e-4)
    monkeypatch.setattr("fastgd._fit.choice._lasso", lambda risk, failed: Lasso(risk, 1024, tried=True))
    assert model.risk == pytest.approx(fastgd.fit(table, y, loss=loss, l1=1e-4, tol=1e-12).risk, rel=1e-8)


@pytest.mark.parametrize(("most", "largest"), [(0, 0), (100, 0), (10, 100)])  # sides of a matrix: usual, and at need
def test_coordinate_descent_gives_way_when_it_crawls(most, largest, rng, monkeypatch):
    X = rng.normal(size=(60, 1)) + rng.normal(size=(60, 30)) / 60
    y, table = X[:, :10].sum(axis=1) - X[:, 10:20].sum(axis=1) + rng.normal(size=60) / 100, sp.csr_array(X)
    exact, methods = fastgd.fit(table, y, l1=1e-6), []

    def choose(risk, failed):
        methods.append(Lasso(risk, failed.most) if failed else Proximal(risk, np.inf, most))
        return methods[-1]

    monkeypatch.setattr("fastgd._fit.proximal._LARGEST", largest)
    monkeypatch.setattr("fastgd._fit.choice._lasso", choose)
    model = fastgd.fit(table, y, l1=1e-6, init=np.zeros(30))
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-8)
    assert isinstance(methods[-1], Lasso) if most else not methods[-1].sweeps


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("flaw", ["twins", "a signal in the difference of two large columns"])
def test_small_proximal_steps_are_not_taken_for_convergence(flaw, form, rng, monkeypatch):
    X, noise = rng.random((300, 60)) * (rng.random((300, 60)) < 0.05), rng.normal(size=300)
    y, large = 2 * X @ rng.normal(size=60) + noise, rng.normal(0, 1e5, 300)
    X = np.c_[X, X * rng.normal(1, 3e-7, X.shape)] if flaw == "twins" else np.c_[X, large, large + noise / 10]
    exact = fastgd.fit(X, y, l1=3e-3)
    monkeypatch.setattr(
        "fastgd._fit.choice._lasso", lambda risk, failed: Lasso(risk, 999) if failed else Proximal(risk, np.inf)
    )
    model = fastgd.fit(form(X), y, l1=3e-3, init=np.zeros(X.shape[1]))
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-8)


def test_twins_in_their_last_digits_do_not_hold_up_a_fit_too_large_for_a_matrix(rng, monkeypatch):
    X = rng.random((2000, 100)) * (rng.random((2000, 100)) < 0.1)
    y, X = X @ rng.normal(size=100) + rng.normal(size=2000), np.c_[X, X * rng.normal(1, 1e-7, X.shape)]
    exact, method = fastgd.fit(X, y, l1=1e-3), []
    monkeypatch.setattr("fastgd._fit.proximal._LARGEST", 0)
    monkeypatch.setattr("fastgd._fit.choice._lasso", lambda risk, _: method.append(Proximal(risk, np.inf)) or method[0])
    model = fastgd.fit(sp.csr_array(X), y, l1=1e-3)
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-7) and method[0].made < 500


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
@pytest.mark.parametrize("case", ["plain", "Fortran float32", "no intercept", "weights and offsets", "low rank"])
def test_a_wide_table_is_solved_in_part_of_its_rows_span(case, loss, rng, monkeypatch):
    X = rng.normal(size=(400, 1500)) * rng.uniform(0.5, 2, (400, 1))
    X = X[:, :150] @ rng.normal(size=(150, 1500)) if case == "low rank" else X + 3
    X = np.asfortranarray(X, "f4") if case == "Fortran float32" else X
    y = simulate(loss, (X - X.mean(axis=0)) @ rng.normal(size=1500) / 30, rng)[0]
    options = {"loss": loss, "l2": 0.01, "intercept": case != "no intercept"}
    if case == "weights and offsets":
        options |= {"sample_weight": rng.integers(3, size=400), "offset": rng.normal(size=400)}
    with monkeypatch.context() as patch:
        patch.setattr("fastgd._fit.wide._first_try", lambda rows, init: None)
        exact = fastgd.fit(X, y, tol=1e-12, **options)
    if case != "low rank":  # which may give way to a whole basis
        monkeypatch.delattr("fastgd._fit.conjugate.Conjugate.propose")
        monkeypatch.delattr("fastgd._fit.wide._solve_in_span")
    model = fastgd.fit(X, y, **options)
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-8)
    assert_allclose(flat(model), flat(exact), atol=1e-3 * abs(flat(exact)).max())


def test_a_large_wide_ridge_by_columns_is_solved_in_part_of_its_rows_span(rng, monkeypatch):
    X, weights = np.asfortranarray(rng.random((600, 5000))), rng.uniform(0.5, 2, 600)
    monkeypatch.delattr("fastgd._fit.conjugate.Conjugate.propose")
    monkeypatch.delattr("fastgd._fit.wide._solve_in_span")
    y, objective = X[:, :50].sum(axis=1), {"l2": 0.01, "sample_weight": weights}
    assert_optimal(fastgd.fit(X, y, **objective), X, y, **objective)


@pytest.mark.parametrize("classes", [3, 6])
def test_the_exact_solver_makes_do_with_room_for_little_more_than_the_nonzeros(classes, rng, monkeypatch):
    X = rng.normal(size=(300, 150)).cumsum(axis=1) / 10
    y = (X @ rng.normal(size=(150, classes)) / 5 + rng.gumbel(size=(300, classes))).argmax(axis=1)
    exact = fastgd.fit(X, y, loss="logistic", l1=1e-3)
    most = np.count_nonzero(exact.coef) * 3 // 2 + 16
    assert most < classes * exact.coef.any(axis=0).sum() * 1.2
    monkeypatch.setattr("fastgd._fit.choice._lasso", lambda risk, failed: Lasso(risk, most, tried=True))
    monkeypatch.delattr(Proximal, "propose")
    model = fastgd.fit(X, y, loss="logistic", l1=1e-3)
    assert model.converged and model.risk == pytest.approx(exact.risk, rel=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_proximal_step_stays_in_reach_where_a_wrong_row_has_no_curvature(form, rng):
    X, y = rng.normal(size=(200, 5)), np.arange(200.0) % 2
    X[:, 0] = np.arange(200) == 0
    risk = Risk(Rows(Spec("logistic", 1, False, 0, 1e-4, 1), matrix(form(X)), y, None, None))
    state = risk.at(np.array([[30.0, 0, 0, 0, 0]]))
    step = Proximal(risk, np.inf).propose(state, 1e-8)
    assert 0 < step.gain < 3 * state.risk and -1000 < step.move[0, 0] < -1


@pytest.mark.parametrize("seed", [49, 78, 119, 129, 161, 210])
def test_l1_brings_back_light_rows_that_a_step_threw_far_to_the_wrong_side(seed):
    rng = np.random.default_rng(seed)
    X, y = (rng.random((30, 100)) < 0.1)[rng.integers(15, size=30)] * 1.0, np.arange(30) % 3
    objective = {"loss": "logistic", "l1": 1e-6, "sample_weight": rng.choice([0.01, 1, 100], 30)}
    assert_optimal(fastgd.fit(X, y, **objective), X, y, **objective)


def unscaled_sparse(rows, columns, rng):
    X = sp.random_array((rows, columns), density=12 / columns, rng=rng, data_sampler=rng.standard_normal)
    return sp.csr_array(X * np.logspace(-2, 4, columns))


@pytest.mark.parametrize(("columns", "penalty"), [(400, {"l1": 1e-6}), (240, {"l2": 1e-8}), (150, {})])
def test_a_squared_hinge_on_barely_separable_rows_takes_few_iterations(columns, penalty, rng):
    X, y = unscaled_sparse(300, columns, rng), rng.random(300) < 0.5
    model = fastgd.fit(X, y, loss="squared_hinge", max_iter=40, **penalty)
    assert_optimal(model, X, y, loss="squared_hinge", **penalty)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("used", "empty"), [(600, 0), (1500, 0), (1500, 3500)])
def test_a_wide_unscaled_sparse_table_is_solved_in_the_span_of_its_rows(loss, used, empty, rng, monkeypatch):
    X = sp.hstack([unscaled_sparse(120, used, rng), sp.csr_array((120, empty))], "csr")
    y, name = simulate(loss, rng.normal(size=120), rng)
    dense = fastgd.fit(X.toarray(), y, loss=name, l2=1e-5, tol=1e-12)
    monkeypatch.setattr("fastgd._fit.conjugate.hopeless", lambda *_: True)
    model = fastgd.fit(X, y, loss=name, l2=1e-5, tol=1e-12)
    assert model.converged and model.risk == pytest.approx(dense.risk, rel=1e-7)
    assert_allclose(model.decision_function(X), dense.decision_function(X), atol=1e-3)


def test_huber_converges_when_its_zone_is_a_billionth_of_the_residuals(rng):
    for _ in range(25):
        X = rng.normal(size=(60, 25))
        y = 1e9 * (X.sum(axis=1) + rng.standard_t(3, 60))
        model = fastgd.fit(X, y, loss="huber")
        ones = np.vstack([X.T, np.ones(60)])
        least = -scipy.optimize.linprog(-y / 1e9, A_eq=ones, b_eq=np.zeros(26), bounds=(-1, 1)).fun  # Σ|r|, by its dual
        assert model.converged and model.risk == pytest.approx(1.35e9 * least / 60, rel=2e-8)


def test_a_squared_hinge_of_zero_but_for_rounding_is_converged(rng):
    for _ in range(150):
        X, y = rng.normal(size=(18, 30)), np.arange(18) % 2
        X[0, 0] = 10 ** rng.uniform(6, 9)
        X[:, 1] = 2 * X[:, 0] + X[:, 2]
        model = fastgd.fit(X, y, loss="squared_hinge")
        assert model.converged and model.risk < 1e-9


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[-1, -1, 2], [-2, 1, -2], [0, -2, 1], [-2, -2, 2], [1, -1, -1], [0, 0, -2]], [1, 0, 0, 0, 1, 1]),
        (
            [
                [2, -1, 1, 0],
                [-1, 0, 2, 1],
                [-2, 1, -2, 2],
                [1, 2, -2, 0],
                [-2, 1, 0, -1],
                [2, -1, -2, 1],
                [-2, 0, -2, 2],
            ],
            [1, 1, 1, 0, 0, 0, 0],
        ),
    ],
)
def test_the_squared_hinge_reaches_zero_with_fewer_rows_in_its_zone_than_columns(X, y):
    model = fastgd.fit(X, y, loss="squared_hinge")
    assert model.converged and model.risk < 1e-12


@pytest.mark.parametrize(
    ("X", "y", "intercept"),
    [
        ([[0], [2], [-2]], [3, 1, 2], False),
        ([[1, 0, 1, 1], [0, 1, 0, 1], [0, 1, 0, 1], [1, 0, 1, 1]], [5, 3, 3, 2], True),
    ],
)
def test_the_last_step_does_not_cross_hubers_kink_unseen(X, y, intercept):
    objective = {"loss": "huber", "l2": 1e-9, "intercept": intercept}
    model = fastgd.fit(X, y, **objective)
    w = flat(model)[0, : None if intercept else -1]
    assert fastgd.risk(X, y, w, **objective) == pytest.approx(model.risk, rel=1e-8)


@pytest.mark.filterwarnings("ignore::fastgd.ConvergenceWarning")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("loss", "least"), [("squared_hinge", 1), ("logistic", np.log(2))])
def test_equal_rows_of_a_wide_table_are_not_told_apart_by_rounding(loss, least, intercept, rng):
    for n in [2, 3, 5, 8, 20] * 4:
        X, y = rng.integers(1, 4, (n, 3 * n + 9)).astype(float), np.arange(n + 1) % 2
        X, y[-1] = np.vstack([X, X[-1]]), 1 - y[-2]  # only this pair cannot be fitted
        model = fastgd.fit(X, y, loss=loss, intercept=intercept)
        risk = fastgd.risk(X, y, flat(model)[0], loss=loss, intercept=True)
        assert_allclose([risk, model.risk], 2 * least / (n + 1), rtol=1e-6)


@pytest.mark.parametrize(("n", "d", "density"), [(200, 150, 1), (500, 2500, 1), (2000, 7000, 0.004)])
def test_the_squared_hinge_on_separable_rows_takes_few_iterations(n, d, density, rng):
    X = rng.normal(size=(n, d)) if density == 1 else sp.random_array((n, d), density=density, random_state=rng).tocsr()
    y = rng.random(n) < 0.5
    model = fastgd.fit(X, y, loss="squared_hinge", l2=1e-6, max_iter=20)
    assert_optimal(model, X, y, loss="squared_hinge", l2=1e-6)


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
@pytest.mark.parametrize("size", [1e-4, 1e-7, 1e-10])
def test_a_signal_in_a_late_digit_of_one_among_hundreds_of_columns(loss, size, rng):
    X = rng.normal(size=(6000, 600))
    y = simulate(loss, X[:, 0], rng)[0]
    expected = fastgd.fit(X, y, loss=loss)
    X[:, 0] = X[:, 1] + size * X[:, 0]
    assert fastgd.fit(X, y, loss=loss).risk == pytest.approx(expected.risk, rel=1e-5)


@pytest.mark.filterwarnings("ignore::fastgd.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
@pytest.mark.parametrize("tol", [1e-4, 1e-8])
@pytest.mark.parametrize("flaw", ["none", "dependent", "dependent at first", "outlier", "level with one outcome"])
def test_hundreds_of_independent_columns_end_as_they_would_by_hessians(loss, tol, flaw, rng, monkeypatch):
    X = rng.normal(size=(5000, 300))
    y = simulate(loss, X[:, 0] / 2, rng)[0]
    if flaw.startswith("dependent"):
        rows = slice(None if flaw == "dependent" else 4990)
        X[rows, 1] = X[rows, 2] + X[rows, 3]
    elif flaw == "outlier":
        X[0, 0], y[0] = -1e9, 0
    elif flaw != "none":
        X[:, 1], y[:5] = np.arange(5000) < 5, 0
    model = fastgd.fit(X, y, loss=loss, tol=tol)
    monkeypatch.setattr("fastgd._fit.risk.Risk.newton_passes", lambda *_: 0)
    expected = fastgd.fit(X, y, loss=loss, tol=1e-10)
    assert model.risk == pytest.approx(expected.risk, rel=tol)
    assert model.converged == expected.converged == (flaw != "level with one outcome")


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("n", "d"), [(500, 1200), (900, 800)])
def test_many_columns_that_share_a_distant_level_and_no_intercept(loss, n, d, rng):
    X = rng.normal(size=(n, d))
    y, X = simulate(loss, X[:, 0], rng)[0], X + 1e6
    mirror = np.full(d, d**-0.5) - np.eye(d)[0]
    turned = X - np.outer(X @ mirror, 2 * mirror / (mirror @ mirror))  # the level is now in one column alone
    model, expected = (fastgd.fit(table, y, loss=loss, l2=0.1, intercept=False) for table in (X, turned))
    assert model.converged
    assert model.risk == pytest.approx(expected.risk, rel=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES[1:])
@pytest.mark.parametrize("loss", ["squared", "softmax"])
def test_empty_columns_change_nothing(loss, penalty, rng):
    X, y, _, options = problem(loss, 200, 30, density=0.2)
    places, shapes = np.sort(rng.choice(50_000, 30, replace=False)), set()
    spread = sp.csr_array(X)
    spread = sp.csr_array((spread.data, places[spread.indices], spread.indptr), (200, 50_000))
    expected = fastgd.fit(X, y, **options, **penalty)
    model = fastgd.fit(spread, y, **options, **penalty, callback=lambda _, w: shapes.add(w.shape[-1]))
    assert_allclose(flat(model)[:, [*places, -1]], flat(expected), atol=1e-7)
    assert (np.count_nonzero(model.coef), shapes) == (np.count_nonzero(expected.coef), {50_001})
    assert fastgd.fit(spread, y, **options, **penalty, init=model).n_iter <= 1
    spread.data[0] = np.inf
    with pytest.raises(ValueError, match=f"column {spread.indices[0]}"):
        fastgd.fit(spread, y, **options, **penalty)


def _rare(X, rng):
    X[:, 0] = np.arange(len(X)) % (len(X) // 24) == 0


def _collinear(X, rng):
    X[:, 1:4] = X[:, :1] + X[:, 1:4] * [1e-3, 1e-6, 1e-8]


def _heavy(X, rng):
    X[:, :3] = rng.standard_cauchy((len(X), 3))


# Each keeps the span of the columns and the intercept, or else changes the table that the optimum is taken from.
CHANGES = {
    "scales": lambda X: X * 2.0 ** np.linspace(-55, 55, X.shape[1]).round(),
    "offsets": lambda X: X + 2.0**30,
    "constant and repeated": lambda X: np.c_[X, np.full(len(X), 7.1), X[:, :2] * 1e9, X[:, 0] + X[:, 1]],
}


@pytest.mark.parametrize("n", [600, 150_000])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("change", CHANGES)
def test_the_optimum_does_not_depend_on_how_the_columns_are_written(loss, n, change, rng):
    X = np.round(rng.normal(size=(n, 6)) * 1024) / 1024
    y, name = simulate(loss, X @ rng.normal(size=6) / 2, rng)
    expected = fastgd.fit(X, y, loss=name, tol=1e-14)
    for form in (np.asarray, sp.csr_array):
        model = fastgd.fit(form(CHANGES[change](X)), y, loss=name)
        assert model.converged and model.risk == pytest.approx(expected.risk, rel=1e-7)
        assert_allclose(model.decision_function(CHANGES[change](X)), expected.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("n", [2400, 150_000])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("harden", [_rare, _collinear, _heavy])
def test_hard_columns_reach_the_optimum_of_an_orthogonal_basis(loss, n, harden, rng):
    X = rng.normal(size=(n, 12))
    z = X @ rng.normal(size=12) / 4
    harden(X, rng)
    y, name = simulate(loss, z - 2 * (n > 5000) * (X[:, 0] != 1), rng)
    basis = np.linalg.qr(X - X.mean(axis=0))[0] * n**0.5
    best = fastgd.fit(basis, y, loss=name, tol=1e-14)
    assert_optimal(best, basis, y, 1e-6, loss=name)
    model = fastgd.fit(X, y, loss=name)
    assert model.converged and model.risk == pytest.approx(best.risk, rel=1e-7)


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
@pytest.mark.parametrize("size", [1e6, 1e12])
def test_a_far_outlier_on_the_right_side_hides_nothing(loss, size, rng):
    X = rng.normal(size=(30_000, 2))
    y = X[:, 0] + rng.logistic(size=30_000) > 0
    expected = fastgd.fit(X[1:], y[1:], loss=loss)
    X[0, 0], y[0] = size, True
    model = fastgd.fit(X, y, loss=loss)
    assert model.converged
    assert_allclose(model.coef, expected.coef, atol=1e-3)


@pytest.mark.parametrize("size", [1e6, 1e8, 1e10])
def test_far_outliers_hide_nothing_from_l1(size, rng):
    X = rng.normal(size=(1000, 20))
    y = X[:, :3].sum(axis=1) + rng.logistic(size=1000) > 0
    expected = fastgd.fit(X[2:], y[2:], loss="logistic", l1=1 / 998)
    X[0, 0], X[1, 1], y[:2] = size, size / 10, True
    assert fastgd.fit(X, y, loss="logistic", l1=1e-3).risk == pytest.approx(expected.risk * 0.998, rel=1e-7)


@pytest.mark.parametrize("l2", [0, 1e-3])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("classes", "size"), [(2, 1e13), (2, 1e20), (2, 1e37), (3, 1e9), (5, 1e11)])
def test_a_far_outlier_of_any_class_is_neither_separable_nor_in_the_way(classes, size, form, l2, rng):
    X = rng.normal(size=(500, 3))
    y = (X @ rng.normal(size=(3, classes)) + rng.gumbel(size=(500, classes))).argmax(axis=1)
    for y[0] in range(classes):
        X[0, 0] = 1e6  # from here on the optimum hardly changes
        expected = fastgd.fit(X, y, loss="logistic", l2=l2)
        X[0, 0] = size
        model = fastgd.fit(form(X), y, loss="logistic", l2=l2)
        assert model.converged
        assert model.risk == pytest.approx(expected.risk, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_squared_hinge_finds_the_wall_that_a_far_outlier_raises(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8000, 12))
    y = X @ rng.normal(size=12) / 12**0.5 + rng.logistic(size=8000) > 0
    X[(row := rng.integers(7995)), 0] = 1e6
    expected = fastgd.fit(X, y, loss="squared_hinge")
    X[row, 0] = 1e12
    assert fastgd.fit(X, y, loss="squared_hinge").risk == pytest.approx(expected.risk, rel=1e-5)


@pytest.mark.parametrize("loss", ["squared", "huber", "poisson", "logistic", "softmax", "squared_hinge"])
@pytest.mark.parametrize(
    ("n", "d", "form", "l1", "filled"),
    [(300, 5, np.asarray, 0, 200), (300, 5, sp.csr_array, 1e-3, 2), (30, 70, np.float32, 0, 2)],
)
def test_rows_of_fill_values_are_refused_unless_they_weigh_nothing(loss, n, d, form, l1, filled, rng):
    X = rng.normal(size=(n, d))
    y, name = simulate(loss, X[:, 1], rng)
    options = {"loss": name, "l2": 1e-2, "l1": l1}
    expected = fastgd.fit(form(X[filled:]), y[filled:], **options)
    X[:filled, 1 : 2 if loss in ("softmax", "squared_hinge") else 3] = 1e20
    with pytest.raises(ValueError, match=r"such as 1e\+20, too far beyond the rest"):
        fastgd.fit(form(X), y, **options)
    model = fastgd.fit(form(X), y, sample_weight=np.arange(n) >= filled, **options)
    assert model.risk == pytest.approx(expected.risk, rel=1e-6)


def test_columns_of_a_wide_range_are_not_taken_for_fill_values(rng):
    k = np.arange(400)
    times = np.where(k % 3 == 0, 1.7e18 * rng.uniform(0.9, 1, (2, 400)), -1).T
    waves = 1e6 * np.sin(np.pi * k[:, None] * [0.5, 0.25])  # with zeros that are only nearly so
    for X in (times, waves, rng.lognormal(0, 2, (400, 1)) ** [6, 7]):
        coef = [2, 3] / abs(X).max(axis=0)
        assert_allclose(fastgd.fit(X, X @ coef).coef, coef, rtol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson", "squared_hinge"])
@pytest.mark.parametrize("l1", [0, 1e-9])
def test_the_last_step_does_not_throw_a_far_outlier_across(loss, l1, rng):
    for _ in range(8):
        X = rng.normal(size=(8000, 4))
        y, name = simulate(loss, X[:, 1], rng)
        start = flat(fastgd.fit(X, y, loss=name))
        X[0, 0], y[0], start[:, 0] = 1e7, 0, [1e-4, 0, 0] if loss == "softmax" else -1e-4
        model, objective = fastgd.fit(X, y, loss=name, l1=l1, tol=1e-4, init=start), {"loss": name, "l1": l1}
        assert fastgd.risk(X, y, flat(model), intercept=True, **objective) == pytest.approx(model.risk, rel=1e-4)


def test_a_polynomial_too_ill_conditioned_for_the_normal_equations():
    x = np.arange(-36, -11) / 4
    X, coef = x[:, None] ** np.arange(1, 10), np.array([9, -8, 7, -6, 5, 4, 3, 2, 1]) / 64
    assert_allclose(fastgd.fit(X, X @ coef + 3).coef, coef, rtol=1e-3)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("n", "d", "rank"), [(1, 5, 1), (12, 40, 12), (30, 90, 9), (200, 12, 7), (40, 41, 40), (50, 6500, 50)]
)
def test_least_norm(n, d, rank, form, intercept, rng):
    X = rng.integers(-4, 5, (n, rank)) @ rng.integers(-4, 5, (rank, d)) * 2.0 ** rng.integers(-3, 4, d)
    y, weights = rng.normal(size=n), rng.uniform(1, 2, n)
    centre = np.average(X, 0, weights) * intercept
    expected = np.linalg.pinv((X - centre) * weights[:, None] ** 0.5, 1e-11) @ (y * weights**0.5) * (n > intercept)
    for init in (None, np.ones(d)):
        model = fastgd.fit(form(X), y, intercept=intercept, sample_weight=weights, init=init)
        assert model.converged
        assert_allclose(model.coef, expected, atol=1e-7 * abs(expected).max() + 1e-15)


@pytest.mark.parametrize("flaw", ["none", "huge", "tiny", "near twins", "twins"])
@pytest.mark.parametrize(("n", "loss"), [(2500, "squared"), (2500, "softmax"), (2500, "logistic"), (9000, "logistic")])
def test_hessians_in_float32_lose_nothing(n, loss, flaw, rng):
    X = rng.normal(size=(n, 141)) + 2 * rng.normal(size=(n, 1))
    y, name = simulate(loss, X[:, 0] - X[:, 1], rng)
    basis = np.linalg.qr(X - X.mean(axis=0))[0] * n**0.5
    X[:, 0] *= {"huge": 1e25, "tiny": 1e-25, "near twins": 1e-5}.get(flaw, 1)
    X[:, 0] += (flaw == "near twins") * X[:, 2]
    model = fastgd.fit(np.c_[X, X[:, 0]] if flaw == "twins" else X, y, loss=name)
    assert model.converged
    assert model.risk == pytest.approx(fastgd.fit(basis, y, loss=name, tol=1e-14).risk, rel=2e-8)
    if flaw == "twins":
        assert_allclose(model.coef[..., 0], model.coef[..., -1], atol=1e-9)


@pytest.mark.parametrize("flaw", ["none", "huge", "distant", "twins", "rare"])
@pytest.mark.parametrize("l2", [1e-3, 1e-8])
def test_many_classes_on_float32_columns_end_as_in_float64(flaw, l2, rng, monkeypatch):
    X = (rng.normal(size=(6000, 150)) + rng.normal(size=(6000, 1))).astype(np.float32)
    y = (X @ rng.normal(size=(150, 6)) / 12 + rng.gumbel(size=(6000, 6))).argmax(axis=1)
    rare = np.arange(6000) < 6
    X[:, 0] = {"huge": 1e25 * X[:, 0], "distant": X[:, 0] + 200, "twins": X[:, 1], "rare": rare}.get(flaw, X[:, 0])
    y[rare] = range(6)
    model = fastgd.fit(X, y, loss="logistic", l2=l2)
    assert model.converged
    monkeypatch.setattr("fastgd._fit.risk.FEW_MB", 1000)  # so that whole Hessians are used
    monkeypatch.setattr("fastgd._fit.choice.trial", lambda *_: None)
    assert model.risk == pytest.approx(fastgd.fit(X, y, loss="logistic", l2=l2, tol=1e-13).risk, rel=2e-8)


@pytest.mark.parametrize(
    ("loss", "flaw"),
    [
        ("squared", "none"),
        ("squared", "distant"),
        ("squared", "no intercept"),
        ("logistic", "outlier"),
        ("logistic", "weights"),
        ("softmax", "none"),
    ],
)
def test_a_sketch_of_the_rows_saves_passes_and_changes_no_optimum(loss, flaw, rng, monkeypatch):
    X = rng.normal(size=(2500, 300)) / np.sqrt(np.arange(1, 301)) @ rng.normal(size=(300, 1400)) / 100
    y, name = simulate(loss, 40 * X[:, 0], rng)
    X[0] *= 1e4 if flaw == "outlier" else 1
    X += 1e6 * (flaw == "distant")
    weights = rng.poisson(1, 2500) if flaw == "weights" else None
    options = {"loss": name, "l2": 4e-4, "intercept": flaw != "no intercept", "sample_weight": weights}
    products, multiply = [], Rows.multiply
    monkeypatch.setattr(Rows, "multiply", lambda *arguments: products.append(1) or multiply(*arguments))
    model, made = fastgd.fit(X, y, **options), len(products)
    monkeypatch.setattr("fastgd._fit.conjugate.sketch_rows", lambda _: 0)
    assert model.converged
    assert model.risk == pytest.approx(fastgd.fit(X, y, **options).risk, rel=2e-8)
    assert flaw == "outlier" or made < len(products) - made


def test_a_drift_that_all_classes_share_is_undone(rng, monkeypatch):
    X = 1e4 * rng.normal(size=(1000, 60))
    y = simulate("softmax", X[:, 0] / 1e4, rng)[0]
    expected = fastgd.fit(X, y, loss="logistic", l2=0.01)
    monkeypatch.setattr("fastgd._fit.solver._start", lambda risk, *_: risk.at(risk.null.w + 0.003))
    model = fastgd.fit(X, y, loss="logistic", l2=0.01)
    assert model.risk == pytest.approx(expected.risk, rel=2e-8)
    assert_allclose(model.coef, expected.coef, atol=1e-7)


@pytest.mark.parametrize("l2", [1e-2, 1e-7])
def test_ridge_on_over_a_thousand_correlated_columns(isa, l2, rng):
    X, y = rng.normal(size=(1200, 1101)).cumsum(axis=1) / 30, rng.normal(size=1200)
    expected = np.linalg.solve(X.T @ X / 1200 + l2 * np.eye(1101), X.T @ y / 1200)
    model = fastgd.fit(X, y, l2=l2, intercept=False)
    assert model.converged
    assert model.risk == pytest.approx(fastgd.risk(X, y, expected, loss="squared", l2=l2), rel=2e-8)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("exceptions", [0, 2])
def test_dependence_in_a_draw_of_rows_is_checked_on_them_all(loss, exceptions, rng):
    X = rng.normal(size=(40_000, 120)).cumsum(axis=1) / 10
    y = simulate(loss, X[:, 5], rng)[0] * 1.0
    X[:, 0] = X[:, 1] + 2 * X[:, 2]
    X[1 : 1 + exceptions, 0] += 1
    y[1:3] = (0, 1) if loss == "logistic" else 100
    plain = np.column_stack([X[:, 1:], np.isin(np.arange(len(X)), [1, 2])]) if exceptions else X[:, 1:]
    model = fastgd.fit(X, y, loss=loss)
    assert model.converged
    assert model.risk == pytest.approx(fastgd.fit(plain, y, loss=loss, tol=1e-12).risk, rel=1e-8)
    assert exceptions or model.coef[:3] @ [1, -1, -2] == pytest.approx(0, abs=1e-9)


def test_least_norm_with_scales_far_apart(rng):
    a, b, c = rng.normal(size=(3, 50))
    model = fastgd.fit(np.c_[a * 2.0**50, a * 2.0**51, b * 2.0**-50, c, -c], a + b + c)
    assert_allclose(model.coef, [2.0**-50 / 5, 2.0**-50 * 2 / 5, 2.0**50, 0.5, -0.5], rtol=1e-9)
    X, y = rng.normal(size=(10, 40)) * 10.0 ** np.linspace(-15, 15, 40), rng.normal(size=10)
    assert_allclose(fastgd.fit(X, y).predict(X), y, atol=1e-9)


def test_least_norm_of_a_large_one_hot_table():
    X, y = tables.load("InstEval")
    coef = fastgd.fit(X, y).coef
    for block in np.split(coef, np.cumsum(tables.frame("lme4", "InstEval").drop(columns="y").nunique())[:-1]):
        assert abs(block.sum()) < 1e-6  # each factor's dummies add up to the intercept's column


@pytest.mark.parametrize(
    "name",
    [
        "lending_club",
        "credit_data",
        "CreditCard",
        "Caravan",
        "hpc_data",
        "pd_speech",
        "NCI60",
        "tissue_gene_expression",
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::scipy.linalg.LinAlgWarning")
def test_raw_tables_are_classified_at_least_as_well_as_by_newton(name):
    X, y = tables.load(name)
    solver = "newton-cholesky" if X.shape[1] < 500 else "newton-cg"
    peer = linear_model.LogisticRegression(solver=solver, tol=1e-10, max_iter=60).fit(X, y)
    objective = {"loss": "logistic", "l2": 1 / len(y)}
    best = fastgd.risk(
        X, np.searchsorted(peer.classes_, y), np.c_[peer.coef_, peer.intercept_], intercept=True, **objective
    )
    model = fastgd.fit(X, y, **objective)
    assert model.converged and model.risk <= best * (1 + 1e-7)


@pytest.mark.parametrize("name", ["meats", "ames", "permeability_qsar", "diamonds"])
def test_raw_tables_are_regressed(name):
    X, y = tables.load(name)
    Z = np.c_[(X - X.mean(axis=0)) / (X.std(axis=0) + (X.std(axis=0) == 0)), np.ones(len(y))]
    best = np.mean((y - Z @ np.linalg.lstsq(Z, y, 1e-12)[0]) ** 2) / 2
    assert np.mean((y - fastgd.fit(X, y).predict(X)) ** 2) / 2 == pytest.approx(best, rel=1e-8)
    for objective in [{"loss": "huber", "l2": 1e-3}, {"loss": "poisson", "l2": 1e-3}, {"l1": 0.01 * y.std()}]:
        assert_optimal(fastgd.fit(X, y, **objective), X, y, **objective)


def test_counts_with_exposure_match_a_general_optimiser():
    X, y, offset = tables.load("Insurance")
    objective = {"loss": "poisson", "offset": offset, "intercept": True}
    functions = [lambda w, f=f: f(X, y, w, **objective) for f in (fastgd.risk, fastgd.gradient)]
    best = scipy.optimize.minimize(functions[0], np.zeros(10), jac=functions[1], tol=1e-12)
    assert_allclose(flat(fastgd.fit(X, y, **objective))[0], best.x, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes(classes, rng):
    X = rng.normal(size=(500, 4))
    y = np.digitize(X[:, 0] + X[:, 1], [0, 1][: classes - 1])
    with pytest.warns(fastgd.ConvergenceWarning, match="classes are separable"):
        model = fastgd.fit(X, y, loss="logistic")
    assert not model.converged and np.isfinite(model.coef).all()
    assert_array_equal(model.predict(X), y)
    assert fastgd.fit(X, y, loss="logistic", l2=1e-9).converged


@pytest.mark.parametrize("n", [200, 20_000, 100_000])
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
@pytest.mark.parametrize("level", [0, 1])  # the rare level is the baseline, or has the dummy
def test_a_level_with_one_outcome_has_no_optimum(n, loss, level, rng):
    for rare in (1, 4, 7):
        X = np.c_[rng.normal(size=n), (np.arange(n) < rare) == level]
        y = (rng.random(n) < 0.4) & (np.arange(n) >= rare)
        with pytest.warns(fastgd.ConvergenceWarning, match="some rows are separable"):
            model = fastgd.fit(X, y, loss=loss)
        rest = fastgd.fit(X[rare:, :1], y[rare:], loss=loss)
        assert not model.converged and model.risk == pytest.approx(rest.risk * (n - rare) / n, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_weights_are_repetition(loss, rng):
    X, y, _, options = problem(loss, 80, 4)
    counts = rng.integers(0, 4, 80)
    repeated = fastgd.fit(X.repeat(counts, axis=0), y.repeat(counts), **options)
    X[counts == 0] *= 1e6
    assert_allclose(flat(fastgd.fit(X, y, sample_weight=counts, **options)), flat(repeated), atol=1e-9)


def test_class_weights(rng):
    X, y = rng.normal(size=(200, 3)), rng.choice(["a", "b", "c"], 200, p=[0.7, 0.2, 0.1])
    for class_weight, weights in [
        ("balanced", 1 / (y == y[:, None]).sum(axis=1)),
        ({"b": 3}, 1 + 2 * (y == "b")),
    ]:
        models = [
            fastgd.fit(X, y, loss="logistic", l2=0.1, **o)
            for o in ({"class_weight": class_weight}, {"sample_weight": weights})
        ]
        assert_allclose(*map(flat, models), atol=1e-9)
    assert list(fastgd.fit(X, y, loss="logistic", class_weight={"a": 0}).classes) == ["b", "c"]
    with pytest.raises(ValueError, match="'B'"):
        fastgd.fit(X, y, loss="logistic", class_weight={"B": 3})


@pytest.mark.parametrize("loss", LOSSES)
def test_warm_starts(loss):
    X, y, _, options = problem(loss, 9000, 5)
    cold = fastgd.fit(X, y, **options, l2=1e-3)
    assert fastgd.fit(X, y, **options, l2=1e-3, init=cold).n_iter <= min(cold.n_iter, 2)
    assert fastgd.fit(X, y, **options, l2=1e-3, init=flat(cold) + 1e4).risk == pytest.approx(cold.risk, rel=1e-8)


@pytest.mark.parametrize("d", [5, 300])
def test_callback_progress_and_running_out(d, capsys, monkeypatch):
    X, y, _, options = problem("logistic", 100, d)
    options |= {"l2": 1e-4}
    seen = []
    model = fastgd.fit(X, y, **options, callback=lambda n_iter, w: seen.append(w) or n_iter == 2)
    assert (model.n_iter, model.converged) == (2, False)
    assert_allclose(seen[-1], flat(model)[0])
    with pytest.warns(fastgd.ConvergenceWarning, match="max_iter"):
        assert not fastgd.fit(X, y, **options, max_iter=1).converged
    clock = iter(range(10**6))
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    fastgd.fit(X, y, **options, progress=True)
    assert "risk=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 1], {"loss": "hinge"}, "sgd"),
        ([1, 1, 1], {"loss": "logistic"}, "only one class"),
        ([0.5, 1.5, 2.5], {"loss": "logistic"}, "continuous"),
        ([0, 1, 2], {"loss": "squared_hinge"}, "3 classes"),
        ([0, -1, 2], {"loss": "poisson"}, "row 1"),
        ([0, 1, 2], {"class_weight": "balanced"}, "classifier"),
        ([0, 1, 2], {"init": [1, 2, 3]}, "init"),
        ([0, 1e200, 2], {}, "overflows"),
        ([0, 1e-200, 0], {}, "too small"),
    ],
)
def test_refusals(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastgd.fit([[1], [2], [4]], y, **options)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("stored", [0, 0.02])
def test_l1_with_many_classes_on_empty_columns(stored, intercept, rng):
    X, y = sp.random_array((200, 300), density=stored, format="csr", rng=rng), np.arange(200) % 6
    sparse, dense = (fastgd.fit(t, y, loss="logistic", l1=3e-3, intercept=intercept) for t in (X, X.toarray()))
    assert sparse.converged and sparse.risk == pytest.approx(dense.risk, rel=1e-8)
    assert sparse.coef.any() == bool(stored)


@pytest.mark.parametrize("order", "CF")
def test_a_lasso_whose_hessian_grows(order, on_each_thread_count, rng):
    X = np.asarray(rng.normal(size=(300, 1500)) + 2, order=order)
    y = X[:, :100].sum(axis=1) + rng.normal(size=300)
    first, *others = on_each_thread_count(lambda: fastgd.fit(X, y, l1=0.02, l2=1e-3))
    assert_optimal(first, X, y, l1=0.02, l2=1e-3)
    for model in others:
        assert_array_equal(model.coef, first.coef)
