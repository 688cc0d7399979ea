"""The Hessians that steer fit: whole, in part, from draws of rows, and where rare levels leave little curvature."""

import numpy as np
import pytest
import scipy.sparse as sp
import tables
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
from fastgd import _core
from fastgd._fit.hessian import Inverse
from fastgd._fit.passes import Spec
from fastgd._fit.risk import Risk
from fastgd._fit.rows import Rows
from fastgd._fit.sampler import Sampler
from fastgd._inputs import matrix


def by_definition(X, p, weights):
    curvatures = np.einsum("ai,ab->iab", p, np.eye(len(p))) - np.einsum("ai,bi->iab", p, p)
    return np.einsum("i,iab,ij,ik->ajbk", weights, curvatures, X, X, optimize=True).reshape(len(p) * X.shape[1], -1)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("classes", [3, 4, 7])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array])
def test_softmax_hessian_whole_and_at_some_places(form, intercept, classes, rng):
    X, y = rng.normal(size=(203, 9)) * (rng.random((203, 9)) < 0.3), np.arange(203.0) % classes
    weights = rng.random(203) * (rng.random(203) < 0.9)
    risk = Risk(Rows(Spec("softmax", classes, intercept, 0, 0.1, 1), matrix(form(X)), y, weights, None))
    assert risk.passes.centre is None
    point = risk.at(rng.normal(size=risk.shape)).point
    whole = by_definition(np.column_stack([X, np.ones(203)]) if intercept else X, point.curvature, weights)
    assert_allclose(risk.passes.hessian(point, None), whole, atol=1e-12)
    for share in (0.05, 0.3, 0.9):
        wanted = rng.random(risk.shape) < share
        wanted[:, 9:], wanted[0, 0] = True, True
        places = np.flatnonzero(wanted)
        assert_allclose(risk.passes.hessian(point, places), whole[np.ix_(places, places)], atol=1e-12)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("threshold", [0.05, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_draws_are_unbiased_on_periodic_rows_and_a_rare_class(weighted, threshold, rng):
    X = np.column_stack([np.arange(30_000) % period == 0 for period in (1, 2, 8, 13, 64)]).astype(float)
    p = rng.dirichlet([2, 2, 1, 0.02], 30_000).T.copy()
    weights = rng.random(30_000) * 2 if weighted else None
    draws = np.array([_core.gram(X, weights, probabilities=p, threshold=threshold, seed=seed) for seed in range(100)])
    whole = by_definition(X, p, weights if weighted else np.ones(30_000))
    assert (abs(draws.mean(axis=0) - whole) <= 0.5 * draws.std(axis=0)).all()
    errors = draws.std(axis=0).diagonal()[::5] / whole.diagonal()[::5]
    assert errors[3] < 3 * errors[0] < 0.3


def test_a_draw_of_weighted_rows_is_unbiased(isa, rng):
    X, h = rng.normal(size=(5003, 3)), rng.random(5003) ** 4
    draws = np.array([_core.gram(X, h, threshold=0.5, seed=seed) for seed in range(100)])
    assert (abs(draws.mean(axis=0) - X.T * h @ X) <= 0.5 * draws.std(axis=0)).all()


def test_a_drawn_softmax_hessian_is_the_same_on_any_threads(on_each_thread_count, rng):
    X, p = rng.normal(size=(20_000, 12)), rng.dirichlet(np.ones(7), 20_000).T.copy()
    first, *others = on_each_thread_count(lambda: _core.gram(X, probabilities=p, threshold=0.1, ones=True))
    assert_array_equal(others, [first, first])


def rare_levels(seed, rows, classes):
    """Skewed numbers, two factors with many rare levels, and classes that depend on them all."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 21) ** 2.5
    numbers = rng.normal(size=(rows, 3))
    dummies = np.hstack([np.eye(20)[rng.choice(20, rows, p=chances / chances.sum())] for _ in range(2)])
    z = np.hstack([numbers, dummies]) @ rng.normal(size=(43, classes))
    y = (z + rng.gumbel(size=z.shape)).argmax(axis=1)
    return np.hstack([np.exp(1.5 * numbers), dummies]), y, rng


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array])
def test_weighed_draws_end_where_whole_hessians_do(form, classes, monkeypatch):
    X, y, _ = rare_levels(0, 40_000, classes)
    monkeypatch.setattr(Sampler, "_worth_weighing", lambda *_: True)
    monkeypatch.setattr("fastgd._fit.choice.trial", lambda *_: None)
    sampler = Sampler(
        risk := Risk(Rows(Spec("logistic", 1, True, 0, 0, 1), matrix(form(X)), 1.0 * (y > 0), None, None))
    )
    drawn, exact = sampler.draw(risk.null)
    assert not exact
    assert_allclose(drawn.diagonal(), risk.passes.hessian(risk.null.point, None).diagonal() / len(y), rtol=0.5)
    model = fastgd.fit(form(X), y, loss="logistic", l2=1e-5)
    monkeypatch.setattr(Sampler, "rows_for", lambda *_: len(y))
    assert model.risk == pytest.approx(fastgd.fit(X, y, loss="logistic", l2=1e-5, tol=1e-12).risk, rel=1e-8)


@pytest.mark.filterwarnings("ignore:some rows are separable")
@pytest.mark.parametrize("seed", [1, 2, 7])
def test_separable_levels_do_not_stop_softmax_early(seed):
    X, y, rng = rare_levels(seed, 1500, 5)
    options = {"loss": "logistic", "sample_weight": np.exp(2.5 * rng.normal(size=1500))}
    near = fastgd.fit(X, y, l2=1e-11, **options)
    limit = fastgd.risk(X, y, np.column_stack([near.coef, near.intercept]), intercept=True, **options)
    assert fastgd.fit(X, y, **options).risk < limit * (1 + 1e-6)


@pytest.mark.filterwarnings("ignore:some rows are separable")
@pytest.mark.parametrize("classes", [2, 5])
def test_separable_levels_do_not_hide_the_difference_of_two_columns(classes):
    X, y, rng = rare_levels(3, 1500, classes)
    twin = X[:, 0] * (1 + 1e-6 * rng.normal(size=1500))
    together, apart = (fastgd.fit(np.column_stack([X, last]), y, loss="logistic") for last in (twin, twin - X[:, 0]))
    assert together.risk == pytest.approx(apart.risk, rel=1e-6)


@pytest.mark.filterwarnings("ignore::fastgd.ConvergenceWarning")
def test_a_start_that_leaves_no_curvature():
    y = np.arange(12) % 3
    X = np.eye(3)[y] * (np.arange(12) >= 6)[:, None]
    model = fastgd.fit(X, y, loss="logistic", intercept=False, init=1e5 * np.eye(3))
    assert model.risk == pytest.approx(np.log(3) / 2)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_class_that_a_draw_misses_in_a_column_is_not_flat_there(form):
    X, y = tables.encoded(tables.frame("mediation", "student"), "smorale")
    near = fastgd.fit(X, y, loss="logistic", l2=1e-12)
    with pytest.warns(fastgd.ConvergenceWarning, match="some rows are separable"):
        assert fastgd.fit(form(X), y, loss="logistic").risk == pytest.approx(near.risk, rel=1e-7)


@pytest.mark.parametrize("places", [None, np.array([1, 2, 4, 5, 8])])
def test_two_draws_that_miss_the_same_variable_do_not_agree(places):
    X, y = np.column_stack([np.zeros(6), np.arange(6.0)]), np.arange(6.0) % 3
    sampler = Sampler(risk := Risk(Rows(Spec("softmax", 3, True, 0, 0, 1), X, y, None, None)))
    sampler._weigh(risk.null)
    sizes = risk.passes.hessian(risk.null.point, places).diagonal().copy()
    assert sampler._agree(sizes, sizes, places)  # although one column is empty
    sizes[4 if places is None else 2] = 0
    assert not sampler._agree(sizes, sizes, places)


def test_the_rounding_of_a_slope_is_not_divided_by_a_faded_curvature(rng):
    usual = rng.random(20_000) < 0.8
    X, y = np.column_stack([rng.normal(size=20_000), 0.3 * usual]), 1.0 * (usual & (rng.random(20_000) < 0.4))
    risk = Risk(Rows(Spec("logistic", 1, True, 0, 0, 1), X, y, None, None))
    state = risk.at(np.array([[0.1, 1000, 0]]))  # which leaves the other rows a curvature of 1e-130
    inverse = Inverse(risk, risk.penalised(risk.passes.hessian(state.point, None)))
    assert inverse.faded and abs(inverse.solve(state.gradient)).max() < 100


@pytest.mark.parametrize("l2", [0, 0.1])
def test_holding_one_class_still_in_each_column_keeps_newtons_step(l2, rng):
    X, y = rng.normal(size=(50, 3)), np.arange(50.0) % 4
    risk, w = Risk(Rows(Spec("softmax", 4, True, l2, 0, 1), X, y, None, None)), rng.normal(size=(4, 4))
    state = risk.at(w - w.mean(axis=0))
    H = risk.penalised(risk.passes.hessian(state.point, None))
    expected = np.linalg.lstsq(H, state.gradient.ravel(), rcond=1e-12)[0].reshape(4, 4)
    inverse = Inverse(risk, H)
    move = inverse.solve(state.gradient)
    assert (inverse.factor.rank, inverse.deficit) == (12, 0)
    assert_allclose(move if l2 else move - move.mean(axis=0), expected, atol=1e-10)


@pytest.mark.parametrize("loss", ["squared", "huber", "poisson"])
def test_only_the_doubtful_directions_are_measured_on_the_rows(loss, rng, monkeypatch):
    X, change = rng.normal(size=(1000, 60)), rng.normal(size=1000)
    y, measured, project = rng.poisson(np.exp(X[:, 0] / 2 + change / 2)), [], Rows.project
    twin = X[:, 1] + 1e-7 * change
    apart = fastgd.fit(np.column_stack([X, twin - X[:, 1]]), y, loss=loss)
    monkeypatch.setattr(Rows, "project", lambda *arguments: measured.append(len(arguments[2])) or project(*arguments))
    model = fastgd.fit(np.column_stack([X, twin, X[:, 2] + X[:, 3]]), y, loss=loss)
    assert model.converged and model.risk == pytest.approx(apart.risk, rel=1e-8)
    assert 0 < max(measured) <= 3


@pytest.mark.parametrize("seed", [0, 233])
def test_rounding_does_not_revive_a_direction_that_the_columns_lack(seed):
    rng = np.random.default_rng(seed)
    t, levels = rng.uniform(1, 3, 600), np.eye(4)[rng.integers(4, size=600)]
    powers = t[:, None] ** np.arange(1, 10)
    y = (np.outer(np.sin(5 * t), [1, 0, -1]) + levels[:, :3] + rng.gumbel(size=(600, 3))).argmax(axis=1)
    plain = fastgd.fit(np.column_stack([powers, levels[:, 1:]]), y, loss="logistic")
    model = fastgd.fit(np.column_stack([powers, powers @ rng.integers(-2, 3, (9, 2)), levels]), y, loss="logistic")
    assert model.converged and model.risk == pytest.approx(plain.risk, rel=1e-7)
    assert abs(model.coef).max() < 10 * abs(plain.coef).max()


@pytest.mark.parametrize("seed", [0, 860])  # in the second, one class of the outlier cuts a step short
def test_a_far_outlier_hides_no_gain_behind_any_of_its_classes(seed):
    rng = np.random.default_rng(seed)
    n, d = int(10 ** rng.uniform(2, 3.3)), rng.integers(2, 10)
    X, k = rng.normal(size=(n, d)), rng.choice([3, 4, 6])
    y = (X @ rng.normal(size=(d, k)) / d**0.5 * rng.choice([1, 3]) + rng.gumbel(size=(n, k))).argmax(axis=1)
    X[0, 0] = 10 ** rng.uniform(3, 9, 2)[1]
    model, closer = (fastgd.fit(X, y, loss="logistic", tol=tol) for tol in (1e-8, 1e-14))
    assert model.converged and model.risk == pytest.approx(closer.risk, rel=1e-8)
