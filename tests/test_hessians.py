"""The Hessians that steer fit: whole, at some places, and from draws of rows."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastgd import _core
from fastgd._fit.passes import Spec
from fastgd._fit.risk import Risk
from fastgd._fit.rows import Rows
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
