from .._types import Floats
from .linear import Problem

def plain_problem(
    X: object,
    y: object,
    w: object,
    loss: object,
    l2: object,
    l1: object,
    intercept: object,
    delta: object,
    in_place: bool,
) -> tuple[Problem, Floats, Floats] | None:
    """For a small unweighted problem in plain arrays: it, y as float64, and a float64 copy of w. Otherwise None."""

def plain_steps(
    X: object,
    y: object,
    w: object,
    loss: object,
    l2: object,
    l1: object,
    intercept: object,
    delta: object,
    step: object,
    updates: object,
) -> tuple[int, bool, float, float] | None:
    """A few fixed steps of `gd` on a tiny `plain_problem`, as the fields of a `Run`.

    None, with `w` unchanged, for other arguments or if the risk does not fall.
    """
