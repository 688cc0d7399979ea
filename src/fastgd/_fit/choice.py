"""Which method to try, by what each would cost. They all reach the same optimum."""

import math
from collections.abc import Callable

from .conjugate import Conjugate
from .lasso import Lasso
from .newton import Newton
from .passes import Spec
from .proof import ROWS_PER_COLUMN
from .proximal import Proximal
from .risk import Risk
from .sampler import Sampler
from .search import Method
from .secant import Secant

LARGEST_SIDE = 6000  # of the largest matrix to factor when conjugate gradients prove too slow
_MENDING = 10  # about the passes that a Hessian from a draw of rows adds to a fit


def trial(spec: Spec, passes: float) -> Callable[[Risk], Conjugate] | None:
    """Conjugate gradients, if they may beat a matrix that costs this many passes, as on nearly independent columns.

    They get as many, or half for the squared loss, whose one long solve soon shows its pace. Without L2 only that loss
    gets a trial, and its proof costs passes too.
    """
    if passes < (24 if spec.l2 else 48) or spec.loss == "huber" or not (spec.l2 or spec.loss == "squared"):
        return None
    return lambda risk: Conjugate(risk, passes / 2 if spec.loss == "squared" else passes, on_trial=True)


def _lasso(risk: Risk, failed: Method | None) -> Lasso:
    most = max(1024 if risk.totals.sparse else 2048, risk.side, failed.most if isinstance(failed, Proximal) else 0)
    return Lasso(risk, most, tried=failed is not None)


def choose(risk: Risk, failed: Method | None = None) -> Method:
    """The method to begin with, or to go on with once another has `failed` by being too slow."""
    spec, totals, width = risk.spec, risk.totals, risk.shape[1]
    if spec.l1:
        return _lasso(risk, failed)
    if isinstance(failed, Conjugate):
        return Newton(risk)
    by_matrix = risk.size <= risk.side
    rows = Sampler(risk).rows_for(risk.columns) if by_matrix or spec.outputs == 1 else totals.rows
    passes = risk.newton_passes(rows, width)
    tall = spec.outputs == 1 and not (spec.kinked or totals.sparse) and totals.rows >= ROWS_PER_COLUMN * width
    drawn = rows < totals.rows
    if tall and passes + _MENDING * drawn > 15 + (0 if spec.l2 else 100 * width / totals.rows):
        if not (drawn and risk.mostly_zeros) and (failed or risk.nearly_independent):
            passes += (passes + 2 * _MENDING) * drawn
            if not failed and spec.loss != "squared":
                return Secant(risk, min(2 * passes, 40 if spec.l2 else 100))
        elif by_matrix and drawn:
            return Newton(risk)
    if by_matrix:
        return (trial(spec, passes + _MENDING * (drawn and not tall)) or Newton)(risk)
    return Conjugate(risk, 2 * passes if risk.size <= LARGEST_SIDE else math.inf)


def suits_normal_equations(risk: Risk, method: Method) -> bool:
    """Whether to begin with the one pass that gives the squared loss's value, gradient and whole Hessian."""
    rows, width = risk.totals.rows, risk.shape[1]
    if risk.spec.loss != "squared" or not (isinstance(method, Newton) or (risk.spec.l1 and width <= 128)):
        return False
    spared = (1 + risk.narrow) * rows - Sampler(risk).rows_for(risk.columns)  # a row in float64 costs two in float32
    return spared * risk.gram_cost(width) < 6.5 * risk.pass_cost()
