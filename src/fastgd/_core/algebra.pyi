from .._inputs import Sparse
from .._types import Array, Floats

def cholesky(A: Floats, tolerance: float, priority: Floats | None = None) -> tuple[Array, int]:
    """Factor A in place, as `fg_cholesky` describes, and return the order of the variables and the rank."""

def solve_triangular(U: Floats, B: Floats, transposed: bool) -> None:
    """Solve in place with the upper triangle of U's leading len(B) rows and columns."""

def solve_factored(U: Floats, kept: Array, g: Floats, count: int = 1) -> Floats:
    """(UᵀU)⁻¹·g in the `kept` variables, and 0 in the others, where a flat `g` holds `count` vectors."""

def reflect(A: Floats) -> tuple[Array, Floats]:
    """`fg_reflect`, in place. Returns the order of the rows, and the diagonal."""

def minimise_lasso(
    H: Floats,
    l1: Floats,
    x: Floats,
    slopes: Floats,
    negligible: float,
    rough_sweep: float,
    rough_round: float,
    ceiling: float,
) -> bool:
    """`fg_minimise_lasso`, in place. Tells whether it finished."""

class Relaxation:
    """`fg_relaxation` for a float64 CSC table. It works in `x`, `slopes` and `image`."""

    def __init__(
        self,
        A: Sparse,
        means: Floats,
        sizes: Floats,
        total: float,
        l2: Floats,
        l1: float,
        x: Floats,
        slopes: Floats,
        image: Floats,
    ) -> None: ...
    def sweep(self) -> tuple[float, float]:
        """What `fg_relax` returns, and the gain so far."""
