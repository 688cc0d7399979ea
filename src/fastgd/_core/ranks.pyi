from .._types import Array, Floats

def is_plain_sample(labels: object, scores: object) -> bool:
    """Whether these are equally long NumPy columns that the core reads as they are."""

def plain_auc(labels: object, scores: object, weights: object = None) -> float | None:
    """The AUC of two NumPy columns that need no conversion, no warning and no error; else None."""

def auc(labels: Array, scores: Array, weights: Floats | None, ties: float, positive: int | None = None) -> float: ...
def average_precision(labels: Array, scores: Array, weights: Floats | None) -> float:
    """NaN if a class is missing."""

def placements(labels: Array, scores: Array, weights: Floats | None) -> tuple[float, Floats]:
    """The AUC, and `fg_write_placements`."""
