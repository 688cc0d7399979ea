"""Small dense algebra through the core, so that no BLAS thread starts and none can change a result."""

from functools import cached_property

import numpy as np

from .. import _core
from .._types import Floats


def times_transposed(A: Floats, B: Floats) -> Floats:
    """A·Bᵀ, where B may be one vector."""
    out = np.zeros((len(A), 1 if B.ndim == 1 else len(B)))
    if out.size and A.size:
        _core.Problem(A if A.itemsize in A.strides else A.copy(), outputs=out.shape[1]).scores(B.ravel(), out)
    return out[:, 0] if B.ndim == 1 else out


class Cholesky:
    """A factor of the variables of `H` that the others do not explain to within `tolerance`. It overwrites `H`.

    Variables of `priority` -∞ are held at 0, and the rest number `size`.
    """

    def __init__(self, H: Floats, tolerance: float = 1e-11, priority: Floats | None = None) -> None:
        self.diagonal = H.diagonal().copy()
        self.order, self.rank = _core.cholesky(H, tolerance, priority)
        self.kept, self.upper = self.order[: self.rank], H
        self.size = len(H) if priority is None else int(np.count_nonzero(priority > -np.inf))

    def shorten(self) -> None:
        """Once `condition` has proved too high, leave out the variables from about the best explained one on."""
        shares = self.upper.diagonal()[: self.rank] ** 2 / self.diagonal[self.kept]
        self.rank = max(1, int(np.argmax(shares <= 100 * shares.min())))
        self.kept = self.order[: self.rank]
        del self.condition

    def weakest(self) -> Floats:
        """Roughly the direction of least curvature among the kept variables, each scaled to size 1."""
        return self.solve(np.sqrt(self.diagonal) * np.cos(np.arange(len(self.order)) ** 2))

    @cached_property
    def condition(self) -> float:
        """A rough lower bound on their condition number."""
        return float(abs(self.weakest() * np.sqrt(self.diagonal)).max())

    def survives_float32(self) -> bool:
        """Whether the least eigenvalue, on that scale, is ten times what products in float32 may have changed."""
        pull = (weakest := self.weakest()) * self.diagonal
        return self.rank == self.size and _core.inner(weakest, pull) > 3e-5 * _core.inner(self.solve(pull), pull)

    def solve(self, g: Floats) -> Floats:
        """H⁻¹·g, with 0 for the variables left out."""
        return _core.solve_factored(self.upper, self.kept, g)

    def solve_rows(self, G: Floats) -> Floats:
        """`solve` for each row."""
        return _core.solve_factored(self.upper, self.kept, G, len(G))

    def whitening(self) -> Floats:
        """Rows t, one per kept variable, with tᵀHt = 1 for each and 0 between any two."""
        inverse, result = np.eye(self.rank), np.zeros((self.rank, len(self.order)))
        _core.solve_triangular(self.upper, inverse, True)
        result[:, self.kept] = inverse
        return result

    def remainders(self) -> Floats:
        """One row per variable left out: that variable, less its regression on the kept ones."""
        left = self.order[self.rank : self.size]
        slopes, result = self.upper[: self.rank, self.rank : self.size].copy(), np.zeros((len(left), len(self.order)))
        _core.solve_triangular(self.upper, slopes, False)
        result[:, self.kept] = -slopes.T
        result[np.arange(len(left)), left] = 1
        return result
