from .._types import Floats

def summarise(values: Floats) -> tuple[float, float, float, int, int]:
    """The least, the greatest, the sum (NaN unless all are finite), and how many are 0 and not whole."""

def inner(a: Floats, b: Floats) -> float:
    """The sum of the products of all entries."""

def summed_variance(p: Floats, weights: Floats | None) -> float:
    """Σ weights·p·(1 - p) over all rows of `p`."""

def count_below(x: Floats, share: float, bounds: Floats, weights: Floats | None) -> int:
    """How many values, in columns that have weight, are below that share of their bounds by over 1e-150."""

def mix(y: Floats, b: float, a: float, x: Floats) -> None:
    """y = b·y + a·x, in place."""

def penalise_sums(sums: Floats, w: Floats, columns: int, weight: float, l2: float) -> float:
    """Divide `sums` by `weight`, in place, and add l2·w to its first `columns` columns. Return their L1 norm."""

def precondition(r: Floats, means: Floats, inverse: Floats, total: float) -> Floats:
    """`r` times the inverse of a Hessian that is diagonal once its columns are centred on `means`.

    If `r` has a column for the intercept, `total` is the curvature there.
    """
