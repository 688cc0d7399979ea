"""The preconditioner for correlated dense columns that are too many for a matrix."""

import numpy as np

from .._core import gram
from .._types import Floats
from .algebra import Cholesky, times_transposed
from .diagonal import Diagonal
from .risk import Risk, State

_REST = 0.4  # D, in units of one row's part in the trace of SᵀS: about the median eigenvalue on embeddings


def sketch_rows(risk: Risk) -> int:
    """How many rows a sketch should have, for the price of a few passes; or 0 if it would not pay."""
    spec, totals = risk.spec, risk.totals
    count = min(int(3.5 * totals.rows**0.5 * spec.outputs**0.125), totals.rows // 16, risk.side)
    suits = spec.l2 and not (spec.kinked or totals.sparse) and count >= 64 and risk.pass_cost() > 700_000
    return count if suits and not risk.nearly_independent else 0


class Sketch:
    """The inverse of SᵀS + D, by Woodbury's identity. The rows of S are a few of X, and hold its strongest
    directions. The diagonal D stands for all the others."""

    def __init__(self, risk: Risk, count: int) -> None:
        self.risk, self.count = risk, count

    def renew(self, state: State, diagonal: Diagonal) -> None:
        """Fit the sketch to this `diagonal`."""
        risk, l2, self.diagonal = self.risk, self.risk.spec.l2, diagonal
        inverse = diagonal.levelled(risk.totals.rows)
        share = float(((diagonal.sizes - l2) * inverse).sum()) / self.count  # one row's, of the trace in that metric
        self.roots = np.sqrt(inverse / (_REST * share + l2 * inverse + 1e-300))  # of D⁻¹
        centre = diagonal.means * risk.spec.intercept + (risk.passes.centre.values if risk.passes.centre else 0)
        S = risk.passes.sample(self.count).X - centre
        # Rows get one length, so that an outlier counts for no more than the others.
        lengths = np.einsum("ij,ij,j->i", S, S, inverse)
        S *= self.roots
        S *= np.sqrt(share / np.where(lengths > 0, lengths, np.inf))[:, None]
        self.S = S.astype(np.float32)
        self.factor = Cholesky(gram(self.S.T) + np.eye(len(S)))

    def apply(self, r: Floats) -> Floats:
        """To a gradient."""
        diagonal, result = self.diagonal, np.empty(r.shape)
        u = diagonal.centred(r) * self.roots
        u -= times_transposed(self.S.T, self.factor.solve_rows(times_transposed(self.S, u).T)).T
        u *= self.roots
        result[:, : diagonal.columns] = u
        if diagonal.intercept:
            result[:, -1] = r[:, -1] / diagonal.total - np.einsum("ij,j->i", u, diagonal.means)
        return result
