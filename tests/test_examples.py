"""Each example runs from an empty folder, and finds what it says."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("scratch_folder")


def run(name, *figures):
    found = SimpleNamespace(**runpy.run_path(f"{Path(__file__).parents[1]}/examples/{name}.py"))
    assert sorted(path.stem for path in Path().glob("*.png")) == sorted(figures)
    return found


def test_demo():
    aucs = run("demo").aucs
    assert aucs["fastgd.fit"] == pytest.approx(aucs["scikit-learn, newton-cholesky"], abs=1e-3)
    assert aucs["fastgd.fit"] > 0.67


def test_step_and_batch_size():
    found = run("step_and_batch_size", "gd_steps", "sgd_batches")
    assert found.distances["good"] < 1e-12 and 0.01 < found.distances["too small"] < 1 < found.distances["too large"]
    assert found.noise[0.2, 1] > found.noise[0.2, 10] > found.noise[0.2, 100] > found.noise[0.02, 100]
    assert_allclose(found.every_row, found.full)
    assert_allclose(found.draws.mean(axis=0), found.full, atol=0.03)
    assert_allclose(found.model.coef * found.raw.std()[:2] / found.raw.fy_gpa.std(), found.best)


def test_same_in_pytorch():
    pytest.importorskip("torch")
    found = run("same_in_pytorch", "pytorch_risks")
    assert found.difference < 1e-14
    assert_allclose(found.layer.weight.detach().numpy()[0], np.linalg.lstsq(found.X, found.y)[0], rtol=1e-6)


def test_more_parameters_than_rows():
    found = run("more_parameters_than_rows", "least_norm")
    assert abs(found.others @ found.X.T - found.y).max() < 1e-12
    assert np.linalg.norm(found.others, axis=1).min() > 2 * np.linalg.norm(found.shortest)
    assert found.strayed < 1e-13 and found.distance < 1e-10
    assert_allclose(found.fitted, found.shortest, atol=1e-13)


def test_auc_is_a_probability():
    fine, coarse = (list(values.values()) for values in run("auc_is_a_probability", "auc_and_ties").found.values())
    for auc, area, count, sampled, strict, lenient in (fine, coarse):
        assert_allclose([area, count, (strict + lenient) / 2], auc)
        assert sampled == pytest.approx(auc, abs=0.002)
    assert coarse[0] < fine[0] and coarse[5] - coarse[4] > 10 * (fine[5] - fine[4])


def test_credit_scoring():
    found = run("credit_scoring", "credit_scoring")
    assert found.intervals["all columns"].low > 0.65 and found.test.diff > 0 and found.test.pvalue < 0.001
    assert len(found.segments.groups) == 3 and found.cut.tpr > 2 * found.cut.fpr
    assert_array_equal(found.restored.predict_proba(found.X[~found.train])[:, 1], found.chance)


def test_flight_stream():
    found = run("flight_stream", "flight_stream")
    assert found.resumed == found.history[found.half :]
    assert found.history[-1] > found.hindsight - 0.005
