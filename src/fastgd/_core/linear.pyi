from .._inputs import Sparse
from .._types import Array, Floats

class Problem:
    """`fg_problem`. Coefficients, gradients, offsets and curvatures are flat."""

    def __init__(
        self,
        X: Array | Sparse,
        y: Floats | None = None,
        weights: Floats | None = None,
        offsets: Floats | None = None,
        loss: str = "squared",
        outputs: int = 1,
        intercept: bool = False,
        total_weight: float = 1,
        l2: float = 0,
        l1: float = 0,
        delta: float = 0,
        narrow: bool = False,
        shift: Floats | None = None,
        damping: float = 0,
    ) -> None: ...
    def risk(self, w: Floats) -> float:
        """NaN if a margin is not finite."""

    def risk_at_zero(self) -> float:
        """The risk with every coefficient 0, for which X is not read."""
    def gradient(self, w: Floats) -> Floats | None:
        """Of the risk but for L1, or None if it is not finite."""

    def evaluate(
        self,
        w: Floats,
        gradient: Floats | None = None,
        curvature: Floats | None = None,
        want_value: bool = True,
    ) -> float:
        """One pass: the summed loss, or NaN if a margin is not finite."""

    def scores(self, w: Floats, out: Floats, probabilities: bool = False) -> bool:
        """Write the margins or the probabilities, and tell whether every margin was finite."""
