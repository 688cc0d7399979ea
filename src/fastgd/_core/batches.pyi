from .._inputs import Sparse
from .._types import Array, Floats

BOOTSTRAP_BLOCK: int

def rank_groups(
    labels: Array, scores: Array, weights: Floats | None, codes: Array, lowest: int, count: int, ties: float
) -> Floats:
    """Three rows, with a column per group: the AUC, and the weight of the positives and of the negatives."""

def rank_columns(
    top: Array | Sparse,
    bottom: Array | Sparse | None,
    labels: Array,
    weights: Floats | None,
    omit_nan: bool,
    ties: float,
    exact_budget: float | None = None,
    tabulated: int = 0,
) -> tuple[Floats, Floats]:
    """The AUCs, and with a budget a row per column: U, m, n, Σ(t³ - t) and the two exact tails."""

def bootstrap(
    lower: Array, reached: Array, negatives: int, positive_draws: Array, negative_draws: Array, seed: int
) -> Floats: ...
