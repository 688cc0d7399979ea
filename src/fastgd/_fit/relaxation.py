"""Coordinate descent on an L1 model of the risk, for one output and a copy of some sparse columns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._core import Problem, Relaxation, inner
from .._inputs import Sparse
from .._types import Array, Floats
from .diagonal import Diagonal
from .risk import Risk

MOST_SWEEPS = 3000  # strongly correlated columns defeat its momentum, but not that of proximal gradients


class Progress(NamedTuple):
    """An iterate toward the model's minimum."""

    w: Floats
    gain: float
    size: float  # about the squared gradient that is left, in the metric of the diagonal
    slopes: Callable[[], Floats]  # of the model's smooth part, centred as by `Diagonal.centred`


def suits(risk: Risk) -> bool:
    """Whether the problem is of the kind that coordinate descent takes."""
    return risk.totals.sparse and risk.spec.outputs == 1 and risk.passes.most_copied > 0


def sweeps_per_step(risk: Risk, columns: Array) -> float:
    """How many sweeps of these columns cost as much as a step with their Hessian; or 0 if they cannot be copied."""
    entries, width = risk.passes.stored_in(columns).sum(), len(columns)
    step = risk.totals.rows * risk.gram_cost(width) + 2 * risk.factor_cost(width)
    return step / (15_000 + 10 * width + 2 * entries) if entries <= risk.passes.most_copied else 0


def relaxed(root: Sparse, l1: float, diagonal: Diagonal, start: Floats, gradient: Floats) -> Iterator[Progress]:
    """One iterate for each sweep, all in the same array. `root` is that of the loss's Hessian, by columns.

    The columns are centred on their means, which takes the intercept out of the problem.
    """
    w, columns, intercept = start.copy(), diagonal.columns, diagonal.intercept
    sizes = np.where(diagonal.inverse > 0, np.maximum(diagonal.sizes, 1e-13 * diagonal.squares), 0)
    means, x, slopes = diagonal.means * intercept, w[0, :columns], diagonal.centred(gradient)[0].copy()
    l2 = diagonal.l2 + (np.zeros(columns) if diagonal.added is None else diagonal.added)
    core = Relaxation(root, means, sizes, diagonal.total, l2, l1, x, slopes, image := np.zeros(root.shape[0]))
    lift = -gradient[0, -1] / diagonal.total * intercept

    def all_slopes() -> Floats:
        Problem(Sparse(*root[:3], root.shape[::-1])).scores(image, pulls := np.empty((columns, 1)))
        result: Floats = pulls.T + slopes - diagonal.total * inner(x - start[0, :columns], means) * means
        return result

    for _ in range(MOST_SWEEPS):
        size, gain = core.sweep()
        if intercept:
            w[0, -1] = start[0, -1] + lift - inner(x - start[0, :-1], means)
        yield Progress(w, gain - lift * gradient[0, -1] / 2, size, all_slopes)
