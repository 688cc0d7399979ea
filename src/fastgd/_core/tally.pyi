from numpy.typing import DTypeLike

from .._types import Array, Floats

class Tally:
    """`fg_tally` on a table whose rows are the keys' bits, the positives, the negatives and perhaps their low parts.

    Column 0 is the origin, above every score.
    """

    table: Floats
    def __init__(self, table: Floats) -> None: ...
    def __len__(self) -> int: ...
    def partial_auc(self, max_fpr: float) -> float: ...
    def keep_corners(self) -> Floats: ...
    def from_origin(self) -> Tally:
        """For a table cut from a longer one: subtract column 0 from every column, in place."""

    def merged(self, other: Tally) -> Tally: ...
    def cross(self, other: Tally) -> tuple[tuple[float, float], tuple[float, float]]:
        """The wins and the draws of these positives against the other's negatives, each as two terms."""

def tally(labels: Array, scores: Array, weights: Floats | None, precise: bool = False) -> tuple[Tally, float]:
    """The tally and the AUC."""

def decode_keys(keys: Floats, dtype: DTypeLike) -> None: ...
def encode_keys(scores: Array, keys: Floats) -> None: ...
