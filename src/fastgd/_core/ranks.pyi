from .._types import Array, Floats

def plain_auc(labels: object, scores: object) -> float | None:
    """The AUC of two NumPy columns that need no conversion, no warning and no error; else None."""

def auc(labels: Array, scores: Array, weights: Floats | None, ties: float, positive: int | None = None) -> float: ...
def placements(labels: Array, scores: Array, weights: Floats | None) -> tuple[float, Floats]:
    """The AUC, and `fg_write_placements`."""

def factorize(records: Array) -> tuple[Array, Array]:
    """The code of each record, by its bytes, and the first row of each code."""
