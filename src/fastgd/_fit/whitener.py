"""The preconditioner for many classes on columns few enough for a matrix."""

from .._types import Floats
from .algebra import Cholesky
from .diagonal import Diagonal
from .risk import Risk, State
from .sampler import FAINT, LEAST_SQUARE


class Whitener:
    """The inverse of one Gram matrix, which all the classes share."""

    def __init__(self, risk: Risk) -> None:
        self.risk = risk
        # L2 bounds the error whatever the preconditioner, so there a matrix from a draw of rows will do.
        self.rough = risk.spec.l2 > 0 and risk.narrow

    def _factor(self, state: State, threshold: float) -> Cholesky:
        H = self.risk.passes.shared_gram(state.point, threshold, self.rough)
        return Cholesky(self.risk.penalised(H), 1e-13)

    def renew(self, state: State, diagonal: Diagonal) -> None:
        """Take the matrix at `state`."""
        risk, total, width = self.risk, state.point.curvature_sum, self.risk.shape[1]
        sizes = diagonal.squares + risk.spec.l2
        self.rough = self.rough and sizes.min() > LEAST_SQUARE and sizes.max() < 1 / LEAST_SQUARE
        if self.rough:
            rows = max(10 * width, risk.pass_cost() / risk.gram_cost(width, 1))
            self.factor = factor = self._factor(state, total / rows if rows < risk.totals.rows else FAINT * total)
            fair = (abs(factor.diagonal[: risk.columns] - sizes) < sizes / 2).all()
            self.rough = fair and factor.survives_float32()
        if not self.rough:
            self.factor = self._factor(state, 0)

    def apply(self, r: Floats) -> Floats:
        """To a gradient."""
        return self.factor.solve_rows(r - r.mean(axis=0))
