"""Labels and keys of any type, as integer codes."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Data, Mask
from .vectors import column


class Encoded(NamedTuple):
    """`classes[codes]` is the input. `classes` is sorted and holds only values that occur.

    `missing` marks nulls and NaN, if there are any; their codes mean nothing.
    """

    classes: Array
    codes: Array
    missing: Mask | None


def encode(value: Data, name: str) -> Encoded:
    """Number the distinct values of a column in sorted order."""
    array, missing = column(value, name)
    if array.dtype.kind == "f" and (nan := np.isnan(array)).any():
        missing = nan if missing is None else nan | missing
    present = slice(None) if missing is None else ~missing
    codes = np.zeros(len(array), np.intp)
    classes, codes[present] = np.unique(array[present], return_inverse=True)
    return Encoded(classes, codes, missing)
