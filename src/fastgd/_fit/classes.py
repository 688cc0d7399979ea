"""A classifier's labels: which are classes, their numbers and their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _inputs
from .._inputs.labels import describe
from .._types import Array, Data, Floats


def class_factors(class_weight: Any, classes: Array, sizes: Floats) -> Floats:
    """What multiplies the weights of each class, given the weight that each has."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.where(sizes > 0, sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, 1), 0)
    if not isinstance(class_weight, Mapping):
        raise TypeError(f"class_weight must be 'balanced' or a dict from class to weight, not {class_weight!r}")
    labels = classes.tolist()
    # A fold may lack a class, so an unknown key is an error only where it looks like a misspelling.
    if (unknown := [key for key in class_weight if key not in labels]) and not {*labels} <= {*class_weight}:
        raise ValueError(f"class_weight has keys that are not classes of y: {describe(unknown)}")
    return np.array([_inputs.number(class_weight.get(label, 1), f"class_weight[{label!r}]") for label in labels])


def check_classes(classes: Array, rows: int) -> None:
    """Refuse a y that is more likely a regression target."""
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y has an infinite value")
    fractional = classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1 != 0).any()
    if fractional or len(classes) > max(1000, rows // 2):
        raise ValueError(f"y must hold class labels, but its values look continuous: {describe(classes.tolist())}")


def weighed_classes(classes: Array, sizes: Floats, class_weight: Any) -> tuple[Array, Array, Floats]:
    """The classes that have weight; and for each of all the classes, its number among those and its factor."""
    factors = np.ones(len(classes)) if class_weight is None else class_factors(class_weight, classes, sizes)
    present = (sizes > 0) & (factors > 0)
    if not present.any():
        raise ValueError("class_weight is all zero, which leaves no rows")
    return classes[present], np.maximum(np.cumsum(present) - 1, 0), factors


def numbered_rows(y: Data, weights: Floats | None, class_weight: Any, rows: int) -> tuple[Array, Floats, Floats | None]:
    """The classes that have weight, the number of each row's class, and the weights with `class_weight`."""
    classes, codes, missing = _inputs.encode(y, "y")
    _inputs.refuse_missing(missing, "y")
    _inputs.check_lengths("X", rows, y=codes)
    check_classes(classes, rows)
    if weights is not None or class_weight is not None:
        classes, numbers, factors = weighed_classes(classes, np.bincount(codes, weights).astype(float), class_weight)
        if class_weight is not None:
            weights = factors[codes] if weights is None else factors[codes] * weights
            weights = _inputs.relative(_inputs.weights(weights, "class_weight"))
        codes = numbers[codes]
    return classes, codes.astype(float), weights
