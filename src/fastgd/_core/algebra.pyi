from .._types import Array, Floats

def summarise(values: Floats) -> tuple[float, float, float, int, int]:
    """The least, the greatest, the sum (NaN unless all are finite), and how many are 0 and not whole."""

def dot(a: Floats, b: Floats) -> float: ...
def cholesky(A: Floats, tolerance: float, priority: Floats | None = None) -> tuple[Array, int]:
    """Factor A in place, as `fg_cholesky` describes, and return the order of the variables and the rank."""

def solve_triangular(U: Floats, B: Floats, transposed: bool) -> None:
    """Solve in place with the upper triangle of U's leading len(B) rows and columns."""

def reflect(A: Floats) -> tuple[Array, Floats]:
    """`fg_reflect`, in place. Returns the order of the rows, and the diagonal."""

def minimise_lasso(H: Floats, l1: Floats, x: Floats, slopes: Floats, negligible: float) -> bool:
    """`fg_minimise_lasso`, in place. Tells whether it finished."""
