from collections.abc import Callable

from .._types import Floats
from .linear import Problem

# Updates made, converged, final risk, step, records in the trace, first risk (gd only).
type Outcome = tuple[int, bool, float, float, int, float]

class Descent:
    """`fg_options`. `w` holds the iterate while `callback(updates)` runs, and at the end."""

    def __init__(
        self,
        problem: Problem,
        w: Floats,
        updates: int,
        step: float,
        steps: Floats | None,
        automatic: bool,
        anneal: bool,
        decay: float,
        momentum: float,
        nesterov: bool,
        trace_every: int,
        risks: Floats | None,
        path: Floats | None,
        callback: Callable[[int], object] | None,
    ) -> None: ...
    def gd(self, tolerance: float, curvature: float) -> Outcome: ...
    def sgd(self, batch: int, sampling: str, seed: int, average: bool) -> Outcome: ...

def top_eigenvalue(problem: Problem, enough: int) -> float: ...
def top_batch(problem: Problem, batch: int) -> float: ...
