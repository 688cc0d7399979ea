"""The table of losses, and the targets that each accepts. Their formulas are in csrc/kernels/linear/losses.c."""

import math
from typing import NamedTuple

import numpy as np

from . import _core
from ._inputs import choice, column, number
from ._inputs.vectors import as_float64, check_finite, refuse_missing
from ._types import Array, Data, Floats


class Loss(NamedTuple):
    """What the Python side needs to know of a loss."""

    classifies: bool
    # The largest second derivative in z. Hinge has none, and gets the value whose step moves a margin by 1.
    curvature: float
    lowest_target: float = -math.inf


LOSSES = {
    "squared": Loss(False, 1.0),
    "huber": Loss(False, 1.0),
    "poisson": Loss(False, math.inf, 0.0),
    "logistic": Loss(True, 0.25),
    "hinge": Loss(True, 1.0),
    "squared_hinge": Loss(True, 2.0),
}
SOFTMAX_CURVATURE = 0.5


def check_loss(loss: str, delta: float) -> float:
    """Refuse an unknown loss, and return the core's `delta` for it."""
    choice(loss, "loss", LOSSES)
    delta = number(delta, "delta", ends="()")
    return delta if loss == "huber" else math.inf


def kernel_name(loss: str, outputs: int) -> str:
    """The core's name for `loss` with this many rows of coefficients."""
    if outputs > 1 and loss != "logistic":
        raise ValueError(f"only loss='logistic' takes {outputs} classes; loss={loss!r} has a single output")
    return "softmax" if outputs > 1 else loss


def targets(value: Data, loss: str, outputs: int = 1, hint: str = "`fit` takes any labels") -> Floats:
    """`y` as the core reads it: real numbers, or classes that are already numbered."""
    array, missing = column(value, "y")
    refuse_missing(missing, "y")
    kind = LOSSES[loss]
    if kind.classifies and array.dtype.kind not in "fiub":
        raise _wrong_labels(array, np.ones(len(array), bool), outputs, hint)
    y = as_float64(array, "y")
    low, high, total, zeros, fractions = _core.summarise(y)
    if not math.isfinite(total):
        check_finite(y, "y")
    if low < kind.lowest_target:
        row = (y < kind.lowest_target).argmax()
        raise ValueError(f"loss={loss!r} needs y >= {kind.lowest_target:g}, but y is {y[row]:g} in row {row}")
    if kind.classifies:
        lowest, highest = -1 if outputs == 1 and not zeros else 0, max(outputs - 1, 1)
        if fractions or low < lowest or high > highest:
            raise _wrong_labels(array, (y < lowest) | (y > highest) | (y % 1 != 0), outputs, hint)
    return y


def _wrong_labels(y: Array, wrong: Array, outputs: int, hint: str) -> ValueError:
    row = wrong.argmax()
    if outputs > 1:
        allowed = f"the classes 0 to {outputs - 1}, one for each row of coefficients"
    else:
        allowed = "booleans, {0, 1} or {-1, 1} when there is one row of coefficients"
    return ValueError(f"y must hold {allowed}, but it is {y.item(row)!r} in row {row}. {hint}")
