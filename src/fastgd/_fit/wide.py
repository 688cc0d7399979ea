"""More columns than rows: the optimum lies in the span of the rows, so the fit is made in a basis of that span.

An orthonormal basis keeps the L2 penalty and the least norm as they are.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import inner
from .._inputs import Sparse
from .._types import Array, Floats
from .algebra import Cholesky, times_transposed
from .choice import LARGEST_SIDE, trial
from .conjugate import Conjugate
from .diagonal import Diagonal, check_all_sizes
from .newton import Newton
from .risk import FEW_MB, LARGEST, Risk
from .rows import Rows
from .search import Method, TooSlow
from .solver import Solution, Watcher, relayed, solve
from .subspace import if_balanced


class Basis(NamedTuple):
    """The rows' coordinates, the way back to coefficients, and how much rounding each coordinate may hold."""

    coordinates: Floats
    restore: Callable[[Floats], Floats]
    errors: Floats


def suits(rows: Rows) -> bool:
    """Whether the problem is wide and without L1. If sparse, it must be too wide for a cheap Hessian, and as a dense
    table no larger than the largest."""
    count, columns = len(rows.y), rows.columns
    cheap = rows.spec.outputs * columns <= min(FEW_MB, 100 + 2 * rows.spec.outputs * count)
    if rows.totals.sparse and (cheap or count * columns > LARGEST_SIDE**2):
        return False
    return not rows.spec.l1 and count < min((0.6 if rows.totals.sparse else 0.8) * columns, 4096)


def _by_products(X: Array, origin: Floats | None, penalty: float) -> Basis | None:
    """From the Cholesky factor of XXᵀ, unless that has lost digits that the `penalty` leaves relevant."""
    products = _core.gram(X.T, row_shift=origin)
    sizes = products.diagonal().copy()
    if not np.isfinite(sizes).all() or not sizes.min(where=sizes > 0, initial=1) > 1e-280:
        return None
    factor = Cholesky(products, 1e-13)
    reach = sizes.max() + (0 if origin is None else inner(origin, origin))  # the rows' size before centring
    least = np.min(factor.upper.diagonal()[: factor.rank] ** 2, initial=reach)
    sound = factor.rank == np.count_nonzero(sizes) and factor.condition < 1e6 and reach < 1e7 * least
    if not factor.rank or not (sound or reach < 1e5 * penalty):
        return None
    coordinates = np.empty((len(X), factor.rank))
    coordinates[factor.order] = np.triu(factor.upper[: factor.rank]).T

    def restore(u: Floats) -> Floats:
        part, shares = u.T.copy(), np.zeros((len(u), len(X)))
        _core.solve_triangular(factor.upper, part, False)
        shares[:, factor.kept] = part.T
        shares[:, 0] -= shares.sum(axis=1) * (origin is not None)
        return times_transposed(X.T, shares).T

    return Basis(coordinates, restore, np.zeros(factor.rank))  # of full rank, or penalised: they cannot be exploited


def _by_reflections(X: Array, origin: Floats | None) -> Basis:
    """From a pivoted QR factorisation of a copy of Xᵀ. With the largest columns first, its errors in each column
    are small beside that column, whatever their scales (Cox and Higham, 1998)."""
    centre = np.zeros(X.shape[1]) if origin is None else origin
    sizes = np.maximum(X.max(axis=0) - centre, centre - X.min(axis=0))
    order, factor = np.argsort(-sizes, kind="stable"), np.empty(X.shape)
    for row, values in zip(factor, X, strict=True):
        (values - centre).take(order, out=row, mode="clip")
    rows, diagonal = _core.reflect(factor)
    noise = (1e-14 * sizes + 2e-16 * abs(centre) * (sizes > 0))[order]
    tails = np.hypot.accumulate(noise[::-1])[::-1][: len(X)] * np.sqrt(len(X))
    rank = max(1, int(np.append(abs(diagonal) > tails, False).argmin()))
    coordinates = np.empty((len(X), rank))
    coordinates[rows] = np.tril(factor[:, :rank], -1)
    coordinates[rows[:rank], np.arange(rank)] = diagonal[:rank]
    errors = tails[:rank] / 100
    coordinates[abs(coordinates) <= errors] = 0  # or a fit would tell equal rows apart by their rounding

    def restore(u: Floats) -> Floats:
        coefficients = np.zeros((len(u), X.shape[1]))
        coefficients[:, :rank] = u
        for k, row in itertools.product(reversed(range(rank)), coefficients):
            row[k:] -= inner(factor[k, k:], row[k:]) * factor[k, k:]
        return coefficients[:, np.argsort(order)]

    return Basis(coordinates, restore, errors)


def _first_try(rows: Rows, init: Floats | None) -> Callable[[Risk], Method] | None:
    """A method without a matrix, for about as long as a basis would take."""
    count, spec = len(rows.y), rows.spec
    if isinstance(rows.X, Sparse):
        if not spec.l2 and spec.outputs * rows.columns <= FEW_MB:  # a basis is cheap, and tells dependence better
            return None
        cost = 0.2 * count**2 * rows.columns + 10 * Risk.factor_cost(count)
        return lambda risk: Conjugate(risk, cost / risk.pass_cost())
    passes = count / 12 / spec.outputs + (1 if spec.loss == "squared" else 3) * count**2 / rows.columns / 4
    # With classes, a basis costs less than the whitener of a few columns, or the passes over very many coefficients.
    if not spec.l2 or (spec.outputs > 1 and (rows.columns < FEW_MB or spec.outputs * rows.columns > 40 * count)):
        return None
    conjugate = trial(spec, passes)
    # A product with XXᵀ reads a table once if it is stored by columns, and else twice. One with XᵀX does the reverse.
    # Below these sizes, the work between products costs more than they save.
    least = {"logistic": 5e5, "poisson": 5e5, "squared": 3e6 if rows.X.flags.f_contiguous else np.inf}
    if not conjugate or init is not None or rows.totals.stored < least.get(spec.loss, np.inf):
        return conjugate
    return lambda risk: if_balanced(risk, rows, passes) or conjugate(risk)


def solve_wide(rows: Rows, init: Floats | None, tol: float, max_iter: int, watch: Watcher | None) -> Solution:
    """Like `solve`, for a problem that `suits`."""
    made, only = 0, None
    if method := _first_try(rows, init):
        try:
            return solve(rows, init, tol, max_iter, watch, method)
        except TooSlow as error:
            made, only = error.n_iter, Newton if rows.spec.loss == "squared" else None
    solution = _solve_in_span(rows, tol, max_iter - made, relayed(watch, np.asarray, made), only)
    return solution._replace(n_iter=made + solution.n_iter)


def _solve_in_span(rows: Rows, tol: float, max_iter: int, watch: Watcher | None, only: type[Newton] | None) -> Solution:
    spec, X = rows.spec, rows.X
    if isinstance(X, Sparse):
        import scipy.sparse

        dense = scipy.sparse.csr_array((X.data, X.indices, X.indptr), X.shape).toarray()
        return _solve_in_span(Rows(spec, dense, rows.y, rows.weights, rows.offsets), tol, max_iter, watch, only)
    if rows.weights is not None and not rows.weights.all():
        rows.refuse_nonfinite()
        return _solve_in_span(rows.sample(len(X)), tol, max_iter, watch, only)
    # Any row can be the origin, since the intercept takes up the difference.
    origin = X[0].astype(float) if spec.intercept else None
    basis = _by_products(X, origin, spec.l2 * len(X))
    if doubtful := basis is None:
        rows.refuse_nonfinite()
        check_all_sizes(risk := Risk(rows))
    coordinates, restore, errors = basis or _by_reflections(X, origin)

    def raw(u: Floats) -> Floats:
        if origin is None:
            return np.ascontiguousarray(restore(u))
        coefficients = np.ascontiguousarray(restore(u[:, :-1]))
        return np.column_stack([coefficients, u[:, -1] - times_transposed(coefficients, origin)])

    if not abs(coordinates).max() < LARGEST:
        Risk(rows).refuse_overflow()
    solution = solve(
        Rows(spec, coordinates, rows.y, rows.weights, rows.offsets), None, tol, max_iter, relayed(watch, raw), only
    )
    if spec.loss != "squared" and (abs(solution.w[:, : len(errors)]) * errors).max() > 0.01:  # it rests on rounding
        return solve(rows, None, tol, max_iter, watch)
    solution = solution._replace(w=raw(solution.w))
    if not doubtful or solution.ending != "converged":
        return solution
    # Huge columns that repeat each other can drown the rest in rounding. Then a single column still has a gain.
    state = risk.at(risk.moved(solution.w, 1))
    diagonal = Diagonal(risk, state)
    gain = (diagonal.centred(state.gradient) ** 2 * diagonal.inverse).max()
    if gain <= 1e3 * tol * risk.excess(state) + 1e-20 * risk.excess(risk.null):
        return solution._replace(risk=state.risk)
    return solve(rows, solution.w, tol, max_iter, watch)
