from .._inputs import Sparse
from .._types import Array, Floats

def gram(
    X: Array | Sparse,
    weights: Floats | None = None,
    *,
    shift: Floats | None = None,
    row_shift: Floats | None = None,
    columns: Array | None = None,
    ones: bool = False,
    extra: Floats | None = None,
    extra_shift: float = 0,
    threshold: float = 0,
    seed: int = 0,
    narrow: bool = False,
    known: int = 0,
    importance: Floats | None = None,
    probabilities: Floats | None = None,
    places: Array | None = None,
) -> Floats:
    """As `fg_gram`; or with `probabilities`, as `fg_softmax_gram`."""

def moments(X: Array | Sparse, weights: Floats | None, shift: Floats | None, first: Floats, second: Floats) -> None: ...
def add_lengths(X: Array | Sparse, scales: Floats, shift: Floats | None, sums: Floats) -> None: ...
