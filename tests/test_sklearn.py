"""The scikit-learn estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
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
    same = dict(("alpha", 1 / value) if name == "C" else (name, value) for name, value in options.items())
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-11, **same).fit(X, y, weights)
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


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, sp.coo_array])
def test_few_sparse_rows_between_partial_fits_get_the_whole_models_predictions(classes, form, rng):
    X = rng.normal(size=(300, 3000)) * (rng.random((300, 3000)) < 0.01)
    X[:, 7], X[0], y = rng.normal(size=300), 0, rng.integers(0, classes, 300)
    estimator, learner = GDClassifier(l2=0.01, l1=1e-4), fastgd.Online(3000, l2=0.01, l1=1e-4, classes=range(classes))
    for count in (1, 2, 20, 300):
        estimator.partial_fit(form(X), y, range(classes))
        learner.update(X, y)
        for method in ("decision_function", "predict_proba", "predict"):
            expected = getattr(learner.model, method)(X[:count])
            assert_allclose(getattr(estimator, method)(form(X[:count])), expected, rtol=1e-12, atol=1e-14)
    estimator.partial_fit(form(X), y)
    X[1, 2999] = np.nan
    with pytest.raises(ValueError, match="row 1, column 2999"):
        estimator.predict(form(X[:2]))


def test_a_loss_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="not a loss for GDRegressor"):
        GDRegressor("logistic").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_give_what_arrays_do_and_must_keep_their_columns(form, rng):
    X, y = rng.integers(9, size=(60, 3)) * 1.0, np.arange(60) % 2
    frame = pd.DataFrame(X, columns=list("abc"))
    for method, options in [("fit", ()), ("partial_fit", ([0, 1],))]:
        plain, named = (getattr(GDClassifier(), method)(table, y, *options) for table in (X, form(frame)))
        assert list(named.feature_names_in_) == list("abc")
        for same in (frame, frame.astype({"a": "int8", "b": "float32"})):
            assert_allclose(named.predict_proba(form(same)), plain.predict_proba(X))
        with pytest.raises(ValueError, match="feature names should match"):
            named.predict(form(frame[list("bac")]))
        with pytest.raises(ValueError, match=r"NaN|missing"):
            named.predict(form(frame.mask(frame > 7)))
