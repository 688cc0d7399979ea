"""Every container gives the same answer, and bad input gets an error that names the cause."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from cases import csr, unsorted
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
from fastgd._inputs import unwrap

torch = pytest.importorskip("torch")

X = np.array([[1, 0, 2], [0, 3, 1], [4, 1, 0], [2, 2, 5], [0, 1, 1]], float)
y = np.array([0, 1, 1, 0, 1])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


ARRAYS = [
    np.ndarray.tolist,
    read_only,
    misaligned,
    np.ma.array,
    lambda a: a.astype(">f8"),
    lambda a: a.astype(object),
    lambda a: a.repeat(2, axis=-1)[..., ::2],
    lambda a: a[::-1].copy()[::-1],
    *[lambda a, code=code: a.astype(code) for code in "bHiqeg"],
    lambda a: torch.tensor(a, dtype=torch.bfloat16),
    lambda a: torch.tensor(a, dtype=torch.float32, requires_grad=True),
]
TABLES = [
    *ARRAYS,
    pd.DataFrame,
    lambda a: pd.DataFrame(a).astype({0: "Int64", 1: "category", 2: "float32[pyarrow]"}),
    pl.DataFrame,
    lambda a: pa.table(list(a.T), names=list("abc")),
    sp.csr_matrix,
    *[lambda a, f=f: sp.csr_array(a.astype(int)).asformat(f) for f in ("csc", "coo", "bsr", "lil", "dok", "dia")],
]
COLUMNS = [
    *ARRAYS,
    lambda a: a[:, None],
    pd.Series,
    pd.DataFrame,
    pd.Categorical,
    lambda a: pd.array(a, "UInt8"),
    lambda a: pd.Series(a, dtype="int64[pyarrow]"),
    pl.Series,
    pa.array,
    lambda a: pa.chunked_array([a[:2], a[2:]]),
]


def descend(method, X, y, **options):
    w = np.full(3, 0.125)
    try:
        method(X, y, w, loss="logistic", step=0.1, max_iter=9, **options)
    except Exception:
        assert_array_equal(w, 0.125)
        raise
    return w


ON_TABLES = {
    "risk": lambda X, y, **o: fastgd.risk(X, y, [1, 2, 3], **o),
    "gradient": lambda X, y, **o: fastgd.gradient(X, y, [1, 2, 3], **o),
    "gd": lambda X, y, **o: descend(fastgd.gd, X, y, tol=0, **o),
    "sgd": lambda X, y, **o: descend(fastgd.sgd, X, y, **o),
    "fit": lambda X, y, **o: fastgd.fit(X, y, l2=1, **o).predict(X),
    "fit classes": lambda X, y, **o: fastgd.fit(X, y, loss="logistic", l2=1, **o).coef,
    "Online": lambda X, y, **o: fastgd.Online(3).update(X, y, **o),
    "auc_columns": lambda X, y, **o: fastgd.auc_columns(y, X, **o),
}
ON_SCORES = {
    "auc": fastgd.auc,
    "roc_curve": fastgd.roc_curve,
    "average_precision": fastgd.average_precision,
    "best_threshold": fastgd.best_threshold,
    "auc_ci": fastgd.auc_ci,
    "auc_test": lambda y, s, **o: fastgd.auc_test(y, s, X[:, 1], **o),
    "auc_by_group": lambda y, s, **o: fastgd.auc_by_group(y, s, np.zeros(len(y)), **o).auc,
}
on_tables = pytest.mark.parametrize("call", ON_TABLES.values(), ids=ON_TABLES)
on_scores = pytest.mark.parametrize("call", ON_SCORES.values(), ids=ON_SCORES)


@on_tables
def test_every_container_of_a_table(call, tmp_path):
    np.save(tmp_path / "X", X)
    for form in [*TABLES, lambda _: np.load(tmp_path / "X.npy", "r")]:
        assert_allclose(call(form(X), y), call(X, y), atol=1e-12)
    for form in COLUMNS:
        assert_allclose(call(X, form(y), sample_weight=form(y + 1)), call(X, y, sample_weight=y + 1), atol=1e-12)


@on_scores
def test_every_container_of_scores(call):
    scores = X[:, 0].astype(int)
    for form in COLUMNS:
        found = call(form(y), form(scores), sample_weight=form(y + 1))
        assert_allclose(np.array(found, float), call(y, scores, sample_weight=y + 1))


def with_gap(form):
    return lambda values: form([None if row == 3 else value for row, value in enumerate(values.tolist())])


GAPS = [
    lambda a: np.where(np.arange(5) == 3, np.nan, a),
    lambda a: np.ma.array(a, mask=np.arange(5) == 3),
    *map(with_gap, [list, pd.Series, pd.Categorical, pl.Series, pa.array, lambda a: pd.array(a, "Int64")]),
]


@on_tables
def test_missing_values_in_a_table_are_refused_by_row(call):
    for gap in GAPS:
        with pytest.raises(ValueError, match=r"y\w* has a missing value .*row 3"):
            call(X, gap(y))
        with pytest.raises(ValueError, match=r"sample_weight has a missing value .*row 3"):
            call(X, y, sample_weight=gap(y + 1))
    bad = np.where(X == 5, np.nan, X)
    nulls = pl.DataFrame(bad).fill_nan(None)
    for table in (bad, bad.T.copy().T, sp.csc_array(bad), np.ma.masked_invalid(bad), nulls, nulls.to_arrow()):
        with pytest.raises(ValueError, match=r"(?=.*X has a missing value .*row 3)(?=.*column.*2)"):
            call(table, y)


@on_scores
def test_missing_scores_are_refused_or_omitted(call):
    scores = X[:, 0].astype(int)
    for gap in GAPS:
        with pytest.raises(ValueError, match=r"score\w* has a missing value .*row 3"):
            call(y, gap(scores))
        found = call(y, gap(scores), sample_weight=[2] * 5, nan_policy="omit")
        assert_allclose(np.array(found, float), call(y, scores, sample_weight=[2, 2, 2, 0, 2]))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("stored", [0, 1, 200_000])
@pytest.mark.parametrize("rising", [None, 0, 1])
def test_coordinates_in_any_order_and_repeated(stored, index, rising, rng, on_each_thread_count):
    places = tuple(rng.integers(0, size, stored, index) for size in (3000, 90))
    if rising is not None:
        places[rising].sort()
        places[rising][places[rising] < 2] = 2  # the first lines are empty
    table, labels = sp.coo_array((rng.integers(1, 9, stored) * 1.0, places), (3000, 90)), np.arange(3000) % 2
    for call in (lambda X: fastgd.gradient(X, labels, np.ones(90)), lambda X: fastgd.auc_columns(labels, X)):
        for found in on_each_thread_count(lambda call=call: call(table)):
            assert_allclose(found, call(table.toarray()), rtol=1e-12)


@pytest.mark.parametrize("call", [fastgd.risk, fastgd.gradient])
@pytest.mark.parametrize("w", [0.0, 1.0])
def test_the_first_bad_row_of_coordinates_is_named(call, w):
    table = sp.coo_array(([1, np.inf, np.nan], ([0, 4, 2], [0, 1, 2])), (5, 3))
    with pytest.raises(ValueError, match="row 2, column 2"):
        call(table, y, np.full(3, w))


def broken(layout, **changes):
    matrix = sp.csr_array(X).asformat(layout)
    for name, (place, value) in changes.items():
        getattr(matrix, name)[place] = value
    return matrix


@on_tables
@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (X[:4], {}, "lengths differ"),
        (X[:0], {}, "empty"),
        (X[:, 0], {}, "two-dimensional"),
        (X * 1j, {}, "complex"),
        (X.astype(str), {}, "text"),
        (pd.DataFrame(X).assign(city="x"), {}, "text"),
        ([[1, 2, 3]] * 4 + [[1]], {}, "rows differ"),
        (None, {}, "must be an array"),
        (torch.ones(5, 3, device="meta"), {}, "meta device"),
        (broken("csr", indices=(4, 3)), {}, "malformed .* row 2"),
        (broken("csr", indices=(0, -1)), {}, "malformed .* row 0"),
        (broken("csr", indptr=(2, 99)), {}, "malformed"),
        (broken("csc", indices=(4, 10**9)), {}, "malformed .* column 1"),
        (broken("coo", row=(4, 10**9)), {}, "malformed"),
        (broken("coo", row=(0, -1)), {}, "malformed"),
        (broken("coo", col=(4, 3)), {}, "malformed"),
        (broken("coo", col=(0, -1)), {}, "malformed"),
        (broken("bsr", indices=(0, 10**9)), {}, "malformed"),
        (X, {"sample_weight": [1, 1, -1, 1, 1]}, "negative .* row 2"),
        (X, {"sample_weight": [1, np.inf, 1, 1, 1]}, "infinite .* row 1"),
        (pd.DataFrame(X), {"sample_weight": pd.Series(y + 1, index=[4, 3, 2, 1, 0])}, "indexes"),
    ],
)
def test_refusals(call, table, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(table, y, **options)


@pytest.mark.parametrize("name", sorted(set(ON_TABLES) - {"Online", "auc_columns"}))
def test_infinities_and_weightless_tables_are_refused(name):
    with pytest.raises(ValueError, match="X has an infinite value in row 3, column 2"):
        ON_TABLES[name](np.where(X == 5, -np.inf, X), y)
    with pytest.raises(ValueError, match="y has an infinite value"):
        ON_TABLES[name](X, [0, 1, 0, 1, np.inf])
    with pytest.raises(ValueError, match="all zero"):
        ON_TABLES[name](X, y, sample_weight=np.zeros(5))


@pytest.mark.parametrize("method", [fastgd.gd, fastgd.sgd])
def test_what_w_may_be(method):
    options = {"step": 0.01, "max_iter": 5, "callback": lambda *_: False} | ({"tol": 0} if method is fastgd.gd else {})
    expected = np.zeros(3)
    method(X, y, expected, **options)
    layer = torch.nn.Linear(3, 1, bias=False)
    torch.nn.init.zeros_(layer.weight)
    for w in (np.zeros(6)[::-2], np.zeros(3, ">f8"), misaligned(np.zeros(3)), layer.weight):
        method(X, y, w, **options)
        assert_allclose(np.ravel(w.tolist()), expected, rtol=1e-6)
    table = X.copy()
    for w, message in [
        ([0.0] * 3, "in place"),
        (pd.Series(expected), "in place"),
        (np.zeros(3, int), "float32 or float64"),
        (torch.zeros(3, dtype=torch.bfloat16), "float32 or float64"),
        (read_only(expected), "read-only"),
        (torch.zeros(1).expand(3), "share memory"),
        (table[0], "shares memory with X"),
        (np.zeros(4), r"shape \(3,\)"),
        (np.zeros((2, 3)), "shape"),
        (np.array([0, np.nan, 0]), "w has a missing value"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            method(table, y, w, **options)


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "log"},
        {"l2": -1},
        {"l1": np.nan},
        {"delta": 0},
        {"step": 0},
        {"step": "fast"},
        {"step": [0.1, -1]},
        {"decay": "1"},
        {"momentum": 1},
        {"nesterov": True},
        {"batch_size": 0},
        {"epochs": 1.5},
        {"max_iter": -1},
        {"sampling": "random"},
        {"seed": -1},
        {"trace": -2},
        {"callback": 3},
        {"offset": [1, 2]},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        fastgd.sgd(X, y, np.zeros(3), **option)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, csr, lambda a: csr(a, np.int64), unsorted])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_table_is_neither_copied_nor_changed(form, dtype, rng):
    dense = rng.normal(size=(20_000, 150)).astype(dtype)
    table, labels = form(dense), rng.random(20_000) < 0.5
    before = table.copy()
    tracemalloc.start()
    fastgd.gd(table, labels, np.zeros(150), max_iter=2, tol=0)
    fastgd.fit(table, labels, loss="logistic").predict(table)
    if form is not np.asfortranarray:
        fastgd.sgd(table, labels, np.zeros(150), epochs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 4
    for name in ("data", "indices") if sp.issparse(table) else ("real",):
        assert_array_equal(getattr(table, name), getattr(before, name))


def test_options_may_be_numpy_scalars():
    options = {"loss": np.str_("logistic"), "l2": np.float32(0.5), "intercept": np.True_}
    plain = {name: value.item() for name, value in options.items()}
    assert_array_equal(fastgd.fit(X, y, **options).coef, fastgd.fit(X, y, **plain).coef)
    assert_array_equal(fastgd.Online(np.int8(3), **options).update(X, y), fastgd.Online(3, **plain).update(X, y))
    plan = {"sampling": np.str_("cyclic"), "epochs": np.uint8(2), "trace": np.False_}
    assert fastgd.sgd(X, y, np.zeros(4), **options, **plan).n_iter == 10


LABEL_FORMS = {
    "list": list,
    "text": np.array,
    "objects": lambda a: np.array(a, object),
    "StringDType": lambda a: np.array(a, np.dtypes.StringDType()),
    "StringDType with nulls": lambda a: np.array(a, np.dtypes.StringDType(na_object=None)),
    "pandas": pd.Series,
    "Polars": pl.Series,
    "Polars categories": lambda a: pl.Series(a, dtype=pl.Categorical),
}


@pytest.mark.parametrize("n", [20, 5000])
@pytest.mark.parametrize("form", LABEL_FORMS)
def test_a_label_that_turns_up_only_in_the_last_row(form, n, rng):
    labels, scores, make = ["spam", "ham"] * (n // 2), rng.random(n), LABEL_FORMS[form]
    assert fastgd.auc(make(labels), scores, pos_label="ham") == fastgd.auc(np.arange(n) % 2, scores)
    assert list(fastgd.fit(scores[:, None], make(labels), loss="logistic").classes) == ["ham", "spam"]
    assert fastgd.auc(make(["b"] * (n - 1) + ["a"]), np.arange(n), pos_label="a") == 1
    with pytest.raises(ValueError, match="'eggs', 'ham', 'spam'"):
        fastgd.auc(make([*labels[:-1], "eggs"]), scores, pos_label="ham")
    if form not in ("text", "StringDType"):
        with pytest.raises(ValueError, match=f"missing value .* row {n - 1}"):
            fastgd.auc(make(["ham"] * (n - 1) + [None]), scores, pos_label="ham")


@pytest.mark.parametrize("shape", [(40_000, 9), (30_000, 700), (300, 5000)])
@pytest.mark.parametrize("in_order", [True, False])
def test_csc_becomes_the_same_csr_on_any_threads(shape, in_order, on_each_thread_count, rng):
    X = sp.random_array(shape, density=2e5 / np.prod(shape), format="csr", random_state=rng)
    csc, y = X.tocsc(), rng.random(shape[0])
    if not in_order:
        csc = sp.csc_array(X[::-1])
        csc = sp.csc_array((csc.data, shape[0] - 1 - csc.indices, csc.indptr), shape)

    def run(table):
        fastgd.sgd(table, y, w := np.zeros(shape[1]), epochs=1)
        return w

    for found in on_each_thread_count(lambda: run(csc)):
        assert_array_equal(found, run(X))


def test_lists_keep_every_value_and_take_numpys_dtype(rng):
    pool = [True, False, 0, -3, 2**53, 2**53 + 1, -(2**63), 2**63, 2**70, 0.5, -0.0, 1e300, np.inf, np.float32(2)]
    for _ in range(2000):
        kinds, form = rng.choice(len(pool), 2), [list, tuple][rng.integers(2)]
        rows = form(form(pool[k] for k in rng.choice(kinds, 3)) for _ in range(2))
        for given in (rows, rows[0]):
            array, missing = unwrap(given, "X")
            assert missing is None and array.tolist() == np.array(given, object).tolist()
            assert array.dtype == np.asarray(given).dtype or abs(np.array(given, object)).max() >= 2**53


@pytest.mark.parametrize("rows", [[[1.0, 2.0], [3.0]], [[1.0], [2.0, 3.0]], [[1.0], 2.0], [1.0, [2.0]], [[], [1.0]]])
def test_ragged_lists_are_refused(rows):
    with pytest.raises(ValueError, match="X is not a regular array"):
        fastgd.fit(rows, [0, 1])


def test_a_long_first_row_is_not_taken_for_the_size_of_a_ragged_list():
    with pytest.raises(ValueError, match="X is not a regular array"):
        fastgd.fit([[1.0] * 10**6] + [[1.0]] * 10**6, [0, 1])


@pytest.mark.parametrize("dtype", ["U", ">U9", "T", object])
@pytest.mark.parametrize("size", [6, 3000])
def test_either_of_two_labels_can_be_positive(dtype, size, rng):
    truth, scores = np.arange(size) % 3 == 1, rng.random(size)
    labels = np.where(truth, "spam", "spa").repeat(2).astype(dtype)[::2]
    assert fastgd.auc(labels, scores, pos_label="spam") == fastgd.auc(truth, scores)
    assert fastgd.auc(labels, scores, pos_label="spa") == fastgd.auc(~truth, scores)
    with pytest.raises(ValueError, match="not among the labels"):
        fastgd.auc(labels, scores, pos_label="spams")
    labels[-1] = "ham"
    with pytest.raises(ValueError, match="must hold two classes"):
        fastgd.auc(labels, scores, pos_label="spam")
