"""Preconditioned conjugate gradients for H·x = b (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._core import inner, mix
from .._types import Floats

type Operator = Callable[[Floats], Floats]


class Iterate(NamedTuple):
    """The next iterate overwrites the arrays."""

    x: Floats
    gain: float  # x·b / 2
    residual: Floats
    size: float  # the residual's squared length in the preconditioner's metric
    reach: float  # a part of b with no curvature would be in x this many times; Σ 1/θ over the Ritz values θ


def iterates(multiply: Operator, precondition: Operator, b: Floats) -> Iterator[Iterate]:
    """From x = 0, at one product each, until a direction has no curvature."""
    x, r = np.zeros(b.shape), b.copy()
    direction = precondition(r)
    size, gain, reach, carried = inner(r, direction), 0.0, 0.0, 1.0
    while True:
        yield Iterate(x, gain, r, size, reach)
        product = multiply(direction)
        if not (size > 0 and (bend := inner(direction, product)) > 0):
            return
        length = size / bend
        mix(x, 1, length, direction)
        mix(r, 1, -length, product)
        gain, reach = gain + length * size / 2, reach + length * carried
        v, before = precondition(r), size
        size = inner(r, v)
        mix(direction, size / before, 1, v)
        carried = 1 + carried * size / before
