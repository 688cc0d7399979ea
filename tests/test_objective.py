"""risk and gradient."""

import functools
import itertools

import numpy as np
import pytest
import reference
from cases import LAYOUTS, LOSSES, plain, problem
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
from fastgd import _core

# The dtypes of X and w, and the tolerance for their arithmetic.
TYPES = [(np.float64, np.float64, 1e-12), (np.float32, np.float64, 1e-12), (np.float32, np.float32, 1e-5)]
problems = st.tuples(st.sampled_from(LOSSES), st.integers(1, 40), st.integers(1, 12), st.integers(0, 999))


def check_against_reference(X, y, w, options):
    *lists, keywords = plain(X, y, w, options)
    risk, gradient = reference.risk_and_gradient(*lists, **keywords)
    for name, layout in LAYOUTS.items():
        for x_type, w_type, tolerance in TYPES:
            arguments = layout(X.astype(x_type)), y, w.astype(w_type)
            assert fastgd.risk(*arguments, **options) == pytest.approx(risk, rel=tolerance), name
            found = fastgd.gradient(*arguments, **options)
            assert found.dtype == w_type
            assert_allclose(found, np.reshape(gradient, w.shape), tolerance, tolerance / 10, err_msg=name)


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_at_row_counts_around_vectors_and_blocks(isa, loss, extras):
    for n in (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 127, 128, 129, 257, 2047, 2049):
        check_against_reference(*problem(loss, n, 3, extras=extras))


def test_every_width_around_vectors_and_tiles(isa):
    for d in [*range(1, 52), 63, 64, 65, 95, 96, 97, 127, 129, 143, 145, 191, 193, 1537]:
        check_against_reference(*problem("logistic", 11, d, extras=True))


@pytest.mark.parametrize(("n", "d", "classes"), [(70, 5, 4), (70, 21, 5), (131, 67, 70), (300, 133, 7), (9000, 4, 3)])
def test_many_classes_and_many_chunks(isa, n, d, classes):
    check_against_reference(*problem("softmax", n, d, extras=True, classes=classes))


@pytest.mark.parametrize(("n", "classes"), [(3, 5), (4000, 3), (4000, 8), (4000, 25)])
def test_many_classes_on_many_sparse_columns(isa, n, classes, on_each_thread_count):
    X, y, w, options = problem("softmax", n, 1500, extras=True, density=0.02, classes=classes)
    table = LAYOUTS["csr"](X)
    first, *others = on_each_thread_count(lambda: fastgd.gradient(table, y, w, **options))
    assert_allclose(first, fastgd.gradient(X, y, w, **options), 1e-11, 1e-14)
    assert_array_equal(others, [first, first])


@pytest.mark.parametrize(("n", "d"), [(600_000, 6), (40_001, 131), (2051, 1031)])
def test_long_columns(n, d, on_each_thread_count):
    X, y, w, options = problem("logistic", n, d, extras=True, density=0.3)
    expected = fastgd.gradient(X, y, w, **options)
    for name in ("F", "csc"):
        for x_type, w_type, tolerance in TYPES:
            call = functools.partial(fastgd.gradient, LAYOUTS[name](X.astype(x_type)), y, w.astype(w_type), **options)
            first, *others = on_each_thread_count(call)
            assert_allclose(first, expected, tolerance, tolerance / 10)
            assert_array_equal(others, [first, first])


@pytest.mark.parametrize("outputs", [1, 5])
@pytest.mark.parametrize(("n", "d"), [(3, 1), (1003, 7), (9001, 21), (2051, 133), (701, 1031), (14, 300)])
def test_shifted_columns_lose_no_digits(isa, n, d, outputs, rng):
    X, y, w = rng.integers(-8, 8, (n, d)) / 8, rng.integers(2, size=n) * 1.0, rng.normal(size=outputs * (d + 1)) / d
    shift = rng.integers(-(2**19), 2**19, d) * 1.0

    def evaluated(table, **options):
        sums, loss = np.empty_like(w), "softmax" if outputs > 1 else "logistic"
        return [_core.Problem(table, y, loss=loss, outputs=outputs, intercept=True, **options).evaluate(w, sums), *sums]

    for dtype, order in itertools.product("df", "CF"):
        assert_allclose(evaluated(np.asarray(X + shift, dtype, order), shift=shift), evaluated(X), 1e-12, 1e-12)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_exp_and_log1p_are_accurate_over_their_whole_range(isa, loss):
    for z in [0, *np.geomspace(1e-20, 700, 150), *-np.geomspace(1e-20, 700, 150), *np.linspace(-4, 4, 161)]:
        value, slope = reference.pointwise(loss, 0, [z])
        assert_allclose(fastgd.risk([[1]], [0], [z], loss=loss), value, rtol=1e-15)
        assert_allclose(fastgd.gradient([[1]], [0], [z], loss=loss), slope, rtol=1e-15)


def test_margins_beyond_the_range_of_exp(isa):
    assert fastgd.risk([[1], [-1]], [1, 1], [1e6], loss="logistic") == 5e5
    assert fastgd.risk([[1]], [0], [[1e6], [-1e6], [3e6]], loss="logistic") == 2e6
    assert fastgd.risk([[1]], [0], [[50], [0], [0]], loss="logistic") == pytest.approx(2 * np.exp(-50), abs=0)
    assert fastgd.risk([[1]], [0], [710], loss="poisson") == np.inf


def test_a_row_of_weight_zero_may_overflow():
    assert fastgd.risk([[0], [1e3]], [1, 1], [1.0], loss="poisson", sample_weight=[1, 0]) == 1


@pytest.mark.parametrize("unit", [1e-320, 1e308])
def test_weights_in_any_unit(unit):
    assert fastgd.risk([[1], [1]], [1, 3], [0.0], sample_weight=[unit, unit]) == 2.5


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_float32_products_out_of_range_are_taken_in_float64(unit):
    X, out = np.full((9, 2), unit, np.float32), np.empty(2)
    fastgd.gradient(X, X[:, 0], np.zeros(2, np.float32), out=out)
    assert_allclose(out, -(unit**2), rtol=1e-6)


def test_long_float32_sums_keep_their_digits():
    X = np.full((3_000_000, 1), 0.1, np.float32)
    assert_allclose(fastgd.gradient(X, np.ones(len(X)), np.zeros(1, np.float32)), -0.1, rtol=1e-6)


def test_both_codings_of_two_classes_agree():
    X, y, w, options = problem("logistic", 30, 3)
    assert len({fastgd.risk(X, labels, w, **options) for labels in (y, y == 1, 2 * y - 1)}) == 1


def test_out_is_filled_and_returned():
    X, y, w, _ = problem("squared", 9, 3)
    out = np.empty(6)[::2]
    assert fastgd.gradient(X, y, w, out=out) is out
    assert_array_equal(out, fastgd.gradient(X, y, w))
    with pytest.raises(ValueError, match="out must have the shape"):
        fastgd.gradient(X, y, w, out=np.empty(4))
    with pytest.raises(ValueError, match="out shares memory with w"):
        fastgd.gradient(X, y, w, out=w)


@given(problems)
def test_gradient_matches_finite_differences(case):
    X, y, w, options = problem(*case[:3], extras=True, seed=case[3])
    options["l1"] = 0
    move = np.random.default_rng(0).normal(size=w.shape) * 1e-7
    rise = fastgd.risk(X, y, w + move, **options) - fastgd.risk(X, y, w - move, **options)
    assert np.sum(fastgd.gradient(X, y, w, **options) * move) == pytest.approx(rise / 2, rel=1e-5, abs=1e-14)


@given(problems)
def test_weights_are_repetition(case):
    X, y, w, options = problem(*case[:3], extras=True, seed=case[3])
    rows = np.repeat(np.arange(len(X)), (2 * options["sample_weight"]).astype(int))
    repeated = options | {"sample_weight": None, "offset": options["offset"][rows]}
    for function in (fastgd.risk, fastgd.gradient):
        assert_allclose(function(X, y, w, **options), function(X[rows], y[rows], w, **repeated), atol=1e-13)
