"""Model: prediction, names, and files."""

import copy
import datetime
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.special
from cases import LAYOUTS, problem
from numpy.testing import assert_allclose, assert_array_equal

import fastgd

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("classes", [2, 3, 30])
@pytest.mark.parametrize("d", [2, 13])
def test_predictions(isa, classes, d):
    X, y, _, options = problem("softmax", 1003, d, extras=True, classes=classes)
    model = fastgd.fit(X, [f"class {c:02}" for c in y], loss="logistic", l2=0.01)
    offset = options["offset"] if classes > 2 else options["offset"][:, 0]
    margins = X @ model.coef.T + model.intercept + offset
    expected = scipy.special.softmax(margins if classes > 2 else np.c_[0 * margins, margins], axis=1)
    for layout in LAYOUTS.values():
        for table in (layout(X), layout(X.astype(np.float32))):
            assert_allclose(model.decision_function(table, offset), margins, atol=1e-13)
            assert_allclose(model.predict_proba(table, offset=offset), expected, rtol=1e-12)
            assert_array_equal(model.predict(table, offset), model.classes[expected.argmax(axis=1)])
    assert_allclose(model.predict_proba(X[:1] * 1e100).sum(), 1)


def test_bad_tables_are_refused():
    model = fastgd.fit(np.eye(3), [1, 2, 3], l1=9)  # every coefficient is 0
    with pytest.raises(ValueError, match="row 1, column 2"):
        model.predict([[0, 0, 0], [0, 0, np.inf]])
    with pytest.raises(ValueError, match="2 columns, but the model was fitted on 3"):
        model.predict([[0, 0]])
    with pytest.raises(ValueError, match="only loss='logistic'"):
        model.predict_proba(np.eye(3))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(frame):
    model = fastgd.fit(frame({"a": [0, 1, 0], "b": [0, 0, 1]}), [0, 1, 10])
    assert model.feature_names == ("a", "b")
    assert_allclose(model.predict(frame({"note": ["x"], "b": [1], "a": [2]})), [12])
    with pytest.raises(ValueError, match=r"lacks .* 'b'"):
        model.predict(frame({"a": [1], "B": [2]}))


def test_a_model_is_immutable():
    model = fastgd.fit([[0], [1]], [1, 3])
    with pytest.raises(AttributeError):
        model.intercept = 0
    with pytest.raises(ValueError, match="read-only"):
        model.coef[0] = 0


@pytest.mark.parametrize(
    "y",
    [
        [1.5, 2, 7],
        [True, False, True],
        ["é", "b", "c"],
        np.array(["x", "y", "x"]),
        np.array([1, 2, 1], "M8[D]"),
    ],
)
def test_saving_and_pickling_keep_everything(y, tmp_path):
    loss = "squared" if isinstance(y[0], float) else "logistic"
    model = fastgd.fit(pd.DataFrame({"a": [1, 2, 4], 7: [0, 1, 1]}), y, loss=loss, l2=0.1)
    model.save(tmp_path / "model")
    for restored in (
        fastgd.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    ):
        assert repr(restored) == repr(model)
        for name in ("coef", "intercept", "classes", "feature_names", "risk"):
            assert_array_equal(getattr(restored, name), getattr(model, name), strict=True)


def test_files_of_format_1_still_open():
    model = fastgd.load(SAVED / "model-1.fastgd")
    assert (model.loss, model.feature_names, list(model.classes)) == ("logistic", ("x", "y"), ["a", "b", "c"])
    assert_allclose(
        model.predict_proba([[1, 2]]),
        [[0.37941056304365595, 0.3499593263925665, 0.2706301105637778]],
        rtol=1e-12,
    )
    for name, width, expected in [
        ("online-1", 2, [0.06958392212244405, 0.3603020208098055]),
        ("online-wide-1", 513, [0.15717134572403613, 1.9432958744704394]),
    ]:
        learner = fastgd.load(SAVED / f"{name}.fastgd")
        assert_allclose(learner.update(np.ones((2, width)), [1, 0]), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "width", "expected"),
    [
        ("online-classes-1", 2, [-0.884046620500739, -1.1348807417024518, -1.4690278973209208]),
        ("online-wide-classes-1", 513, [-1.686981503391582, -1.3206692652897136, -1.3634595965229186]),
    ],
)
def test_learners_of_several_classes_resume_from_format_1(isa, name, width, expected):
    X = np.tile(np.arange(width) < 2, (2, 1))
    assert_allclose(fastgd.load(SAVED / f"{name}.fastgd").update(X, [1, 0])[1, :3], expected, rtol=1e-12)


@pytest.mark.parametrize("name", ["model-1", "online-1"])
def test_any_damage_is_refused(name, tmp_path):
    whole, path = (SAVED / f"{name}.fastgd").read_bytes(), tmp_path / "damaged"
    for at in range(len(whole)):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(content)
            with pytest.raises(ValueError, match=r"damaged|newer"):
                fastgd.load(path)
    path.write_bytes(whole.replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(ValueError, match="newer"):
        fastgd.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    fastgd.fit([[0], [1]], [1, 3]).save(path)
    before = path.read_bytes()
    dated = fastgd.fit([[0], [1]], [datetime.date(2000, 1, 1), datetime.date(2001, 1, 1)], loss="logistic", l2=1)
    with pytest.raises(TypeError, match="pickle"):
        dated.save(path)
    monkeypatch.setattr(os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fastgd.Online(3).save(path)
    assert path.read_bytes() == before and os.listdir(tmp_path) == ["model"]
