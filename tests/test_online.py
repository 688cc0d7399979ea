"""Online."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import tables
from cases import LAYOUTS, LOSSES, problem
from numpy.testing import assert_allclose, assert_array_equal

import fastgd


def learner_for(loss, d, classes=3, **options):
    return fastgd.Online(
        d, loss.replace("softmax", "logistic"), classes=range(classes) if loss == "softmax" else None, **options
    )


def with_stored_zeros(X):
    stored = (X != 0) | (np.arange(X.shape[1]) % 37 == 5)
    return sp.csr_array((X[stored], stored.nonzero()), X.shape)


@pytest.mark.parametrize("d", [5, 600])
@pytest.mark.parametrize("options", [{}, {"l2": 0.01, "l1": 0.001}, {"intercept": False}])
@pytest.mark.parametrize("loss", LOSSES)
def test_batches_storage_and_resuming_change_nothing(isa, loss, options, d, tmp_path):
    X, y, _, extras = problem(loss, 160, d, extras=True, density=3 / d)
    weights, offset = extras["sample_weight"], extras["offset"]
    expected = learner_for(loss, d, **options).update(X, y, weights, offset)
    learner, layouts = (
        learner_for(loss, d, **options),
        [LAYOUTS[name] for name in ("F", "csr", "padded", "duplicated")],
    )
    for number, rows in enumerate(np.split(np.arange(160), [1, 2, 9, 30, 31, 90, 150])):
        table = layouts[number % 4](X[rows].astype("df"[number % 3 == 0]))
        assert_allclose(learner.model.decision_function(table, offset[rows])[0], expected[rows[0]], atol=1e-12)
        assert_array_equal(learner.update(table, y[rows], weights[rows], offset[rows]), expected[rows])
        learner.save(tmp_path / "learner")
        learner = pickle.loads(pickle.dumps(fastgd.load(tmp_path / "learner")))


@pytest.mark.parametrize("d", [9, 520])
@pytest.mark.parametrize("options", [{}, {"l2": 0.01, "l1": 0.001}])
@pytest.mark.parametrize(("loss", "classes"), [("squared", 0), ("softmax", 3), ("softmax", 11)])
def test_a_long_stream_of_full_and_empty_rows_can_be_cut_anywhere(isa, loss, classes, options, d, rng):
    X, y, _, _ = problem(loss, 2000, d, classes=classes)
    X = X * (rng.random(X.shape) < rng.choice([0, 0.02, 0.12, 0.13, 1], (len(X), 1)))
    whole, cut = learner_for(loss, d, classes, **options), learner_for(loss, d, classes, **options)
    expected = whole.update(X, y)
    for number, rows in enumerate(np.split(np.arange(2000), np.unique(rng.integers(1, 2000, 60)))):
        assert_allclose(cut.model.decision_function(X[rows])[0], expected[rows[0]], atol=1e-10)
        form = [np.asarray, sp.csr_array, LAYOUTS["csr64"], with_stored_zeros][number % 4]
        assert_array_equal(cut.update(form(X[rows]), y[rows]), expected[rows])
    assert pickle.dumps(cut) == pickle.dumps(whole)


@pytest.mark.parametrize("options", [{}, {"l2": 0.01, "l1": 0.001}])
@pytest.mark.parametrize("classes", [6, 8, 21])
def test_the_order_of_many_classes_changes_nothing(isa, classes, options, rng):
    X = np.pad(rng.standard_t(3, (2500, 40)) * (rng.random((2500, 40)) < 0.3), [(0, 0), (0, 500)])
    y, order = (X @ rng.normal(size=(540, classes))).argmax(axis=1), rng.permutation(classes)
    first, second = (learner_for("softmax", 540, classes, **options) for _ in range(2))
    assert_allclose(second.update(X, order[y])[:, order], first.update(X, y), atol=1e-10)
    assert_allclose(second.model.coef[order], first.model.coef, atol=1e-10)
    assert first.model.coef.any(axis=1).all()


@pytest.mark.parametrize("d", [3, 600])
@pytest.mark.parametrize("wild", ["x", "y", "a new column"])
def test_one_wild_row_does_not_undo_a_settled_learner(wild, d, rng):
    X = np.zeros((6000, d))
    X[:, :2] = rng.normal(size=(6000, 2))
    if wild == "a new column":
        X[4000:, 2] = rng.normal(size=2000) * 1e6
    y = X[:, :3] @ [1, -1, 1e-6] + rng.normal(size=6000)
    X[4000, 0] += 30 * (wild == "x")
    y[4000] += 300 * (wild == "y")
    errors = fastgd.Online(d, "squared").update(X, y) - y
    assert np.mean(errors[4001:4200] ** 2) < 2.5 and np.mean(errors[5000:] ** 2) < 1.15


@pytest.mark.parametrize("d", [3, 600])
def test_a_settled_learner_learns_a_new_column_from_its_first_row(d, rng):
    X, learner = np.zeros((5001, d)), fastgd.Online(d, "squared")
    X[:, 0], X[-1, 2] = rng.normal(size=5001), 1
    learner.update(X, X[:, 0] + 3 * X[:, 2] + rng.normal(size=5001) * (X[:, 2] == 0))
    assert 0.1 < learner.model.coef[2] < 3


@pytest.mark.parametrize("d", [6, 600])
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.05, "l1": 0.01}])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_long_stream_approaches_the_optimum(loss, penalty, d, rng):
    X = rng.normal(size=(40_000, 6)) + 0.5
    z = X @ [1, -1, 0.5, 0, 0, 0] + 0.3
    noisy = z + rng.logistic(size=len(z))
    y = {
        "squared": noisy,
        "huber": noisy,
        "poisson": rng.poisson(np.exp(z / 2)),
        "softmax": np.digitize(noisy, [-1, 1]),
    }
    y, objective = (
        y.get(loss, noisy > 0),
        {"loss": loss.replace("softmax", "logistic"), "intercept": True} | penalty,
    )
    learner = learner_for(loss, d, **penalty)
    learner.update(sp.hstack([X, sp.csr_array((len(X), d - 6))]), y)
    w = np.column_stack([np.atleast_2d(learner.model.coef)[:, :6], np.atleast_1d(learner.model.intercept)])
    best = fastgd.gd(X, y, w.copy(), **objective, max_iter=300, tol=0).risk
    assert fastgd.risk(X, y, w, **objective) < best + 0.005 * max(best, 0.6)
    assert not penalty or loss == "poisson" or (w[:, 3:6] == 0).any()


@pytest.mark.parametrize("d", [5, 600])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_units_do_not_matter(loss, d, rng):
    X, y, _, _ = problem(loss, 500, d)
    weights, unit = rng.random(500), 2.0**70 if loss == "squared" else 1
    expected = fastgd.Online(d, loss).update(X, y, weights)
    scaled = fastgd.Online(d, loss).update(X * 2.0 ** rng.integers(-80, 80, d), y * unit, weights * 1e-30)
    assert_allclose(scaled / unit, expected, atol=1e-9)
    if d == 5:
        shift = 1e6 * (loss == "squared")
        assert_allclose(fastgd.Online(d, loss).update(X + 1e6, y + shift, weights)[1:] - shift, expected[1:], atol=1e-6)


@pytest.mark.parametrize("d", [5, 600])
def test_tiny_columns_with_huge_targets_do_not_overflow(d):
    X, y, _, _ = problem("squared", 500, d)
    tiny, huge = 2.0**-460, 2.0**190
    expected = fastgd.Online(d, "squared").update(X, y)
    assert_allclose(fastgd.Online(d, "squared").update(X * tiny, y * huge) / huge, expected, atol=1e-9)
    assert np.isfinite(fastgd.Online(d, "huber").update(X * tiny, y * huge)).all()


@pytest.mark.parametrize(("name", "bound"), [("credit_data", 1.1), ("lending_club", 1.11), ("hpc_data", 1.2)])
def test_one_pass_over_a_raw_table_comes_near_the_optimum(name, bound, rng):
    X, y = tables.load(name)
    order = rng.permutation(len(y))
    X, y = X[order], y[order] == min(y)
    progressive = fastgd.risk(fastgd.Online(X.shape[1]).update(X, y)[:, None], y, [1.0], loss="logistic")
    assert progressive < bound * fastgd.fit(X, y, loss="logistic", l2=1 / len(y)).risk


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_refused_and_weightless_batches_change_nothing(form):
    X, y, _, _ = problem("logistic", 50, 3)
    learner = fastgd.Online(3)
    learner.update(X, y)
    before = pickle.dumps(learner)
    for value, message in [(np.nan, "row 49, column 1"), (np.inf, "infinite"), (1e200, "row 49")]:
        with pytest.raises(ValueError, match=message):
            learner.update(form(np.r_[X[:49], [[0, value, 0]]]), y)
    for labels, message in [(2 * y - 1, "earlier batches"), (y + 1, "classes"), (y[1:], "lengths")]:
        with pytest.raises(ValueError, match=message):
            learner.update(form(X), labels)
    with pytest.raises(ValueError, match="n_features"):
        learner.update(form(X[:, :2]), y)
    assert_allclose(learner.update(form(X), y, np.zeros(50)), learner.model.decision_function(X))
    assert pickle.dumps(learner) == before


def test_the_model_follows_each_update():
    learner = fastgd.Online(1, "squared")
    before = learner.model
    learner.update([[0.0]], [4])
    assert (before.intercept, learner.model.intercept, learner.model.n_iter) == (0, 4, 1)


def test_labels_are_kept():
    learner = fastgd.Online(1, classes=["spam", "ham"])
    learner.update([[0], [1]] * 50, ["ham", "spam"] * 50)
    assert list(learner.model.predict([[1], [0]])) == ["spam", "ham"]
    with pytest.raises(ValueError, match="'eggs'"):
        learner.update([[0]], ["eggs"])
    learner = fastgd.Online(1)
    learner.update([[0]], [-1])
    assert list(learner.model.classes) == [-1, 1] and repr(learner) == "Online(n_features=1, loss='logistic', rows=1)"
