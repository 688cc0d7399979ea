"""The scikit-learn estimators."""

import numpy as np
import pytest
import tables
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastgd
from fastgd.sklearn import GDClassifier, GDRegressor


@parametrize_with_checks([GDRegressor(), GDClassifier(), GDRegressor("huber", l2=0.01)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["credit_data", "hpc_data"])
@pytest.mark.parametrize("options", [{}, {"C": 0.01, "class_weight": "balanced"}, {"fit_intercept": False}])
def test_swapping_the_class_gives_the_same_model(name, options, rng):
    X, y = tables.load(name)
    weights = rng.integers(0, 3, len(y))
    ours = GDClassifier(**options).fit(X, y, weights)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-11, **options).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert (ours.coef_.shape, ours.intercept_.shape) == (theirs.coef_.shape, theirs.intercept_.shape)


def test_grid_search_in_a_pipeline_with_workers():
    X, y = tables.load("meats")
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, n_jobs=jobs).fit(X, y).cv_results_
        for model, grid, jobs in [
            (GDRegressor(), {"gdregressor__l2": [1e-4, 1]}, 2),
            (Ridge(), {"ridge__alpha": [172e-4, 172]}, 1),  # a training fold has 172 rows
        ]
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], rtol=1e-6)


def test_partial_fit_is_the_online_learner():
    X, y = tables.load("hpc_data")
    estimator, learner = GDClassifier(), fastgd.Online(X.shape[1], classes=np.unique(y))
    with pytest.raises(ValueError, match="classes"):
        estimator.partial_fit(X, y)
    estimator.partial_fit(X[:100], y[:100], np.unique(y)).partial_fit(X[100:], y[100:])
    learner.update(X, y)
    assert_array_equal(estimator.predict_proba(X), learner.model.predict_proba(X))


def test_a_loss_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="not a loss for GDRegressor"):
        GDRegressor("logistic").fit([[0], [1]], [0, 1])
