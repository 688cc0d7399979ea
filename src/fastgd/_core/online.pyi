from .._inputs import Sparse
from .._types import Array, Floats

ONLINE_LARGEST: float

class Learner:
    """`fg_learner_state`, blank or from the arrays of an earlier one."""

    totals: Floats
    def __init__(
        self,
        count: int,
        loss: str,
        outputs: int,
        intercept: bool,
        l2: float,
        l1: float,
        delta: float,
        centred: bool,
        columns: Floats | None = None,
        totals: Floats | None = None,
    ) -> None: ...
    def columns(self) -> Floats:
        """A copy in the order of a saved file, in which each output's fields are together."""

    def learn(self, X: Array | Sparse, y: Floats, weights: Floats | None, offsets: Floats | None) -> Floats:
        """The margins, flat."""

    def model(self, columns: Array | None = None) -> Floats:
        """With the intercept last. A learner that is not centred can give that of some `columns` alone."""
