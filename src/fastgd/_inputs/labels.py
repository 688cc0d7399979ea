"""Labels and keys of any type, as integer codes."""

import sys
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._types import Array, Data, Mask
from .containers import is_a, unwrap
from .vectors import column, missing_or_nan


class Encoded(NamedTuple):
    """`classes[codes]` is the input. `classes` is sorted and holds only values that occur.

    `missing` marks nulls and NaN, if there are any; their codes are 0.
    """

    classes: Array
    codes: Array
    missing: Mask | None


def encode(value: Data, name: str) -> Encoded:
    """Number the distinct values of a column in sorted order.

    Only the first stage, which may give one value several numbers, touches every row.
    """
    values, codes = _dictionary_of(value, name) or _factorize(value, name)
    values, null = unwrap(values, name)
    null = missing_or_nan(values, null)
    kept = slice(None) if null is None else ~null
    numbers = np.full(len(values) + 1, -1)  # the last is for code -1, a null
    classes, numbers[:-1][kept] = _sorted_distinct(values[kept], name)
    codes = numbers.take(codes, mode="wrap")
    if codes.min() >= 0:
        return Encoded(classes, codes, None)
    return Encoded(classes, np.maximum(codes, 0), codes < 0)


def describe(labels: Collection[Any]) -> str:
    """A short listing for an error message."""
    shown = [repr(label) for label, _ in zip(labels, range(8), strict=False)]
    return ", ".join(shown) + (f", ... ({len(labels)} in all)" if len(labels) > len(shown) else "")


def _factorize(value: Data, name: str) -> tuple[Array, Array]:
    plain = type(value) is np.ndarray and value.ndim == 1 and len(value) and value.dtype.kind == "O"
    array, missing = (value, None) if plain else column(value, name)
    codes, firsts = _core.factorize(np.ascontiguousarray(array))
    if missing is not None:
        codes[missing] = -1
        return _drop_unused(array[firsts], codes)
    return array[firsts], codes


def _dictionary_of(value: Data, name: str) -> tuple[Data, Array] | None:
    """The distinct values and the codes, where a container finds them without making a Python object per row."""
    if not hasattr(value, "__len__") or type(value) is np.ndarray or getattr(value, "shape", None) == ():
        return None
    if not len(value):
        raise ValueError(f"{name} is empty")
    if is_a(value, "pandas", "Series", "Index") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
        if value.dtype.kind == "O":
            codes, values = value.factorize()
            return np.asarray(values), codes
    elif is_a(value, "polars", "Series"):
        polars = sys.modules["polars"]
        if value.dtype in (polars.String, polars.Categorical, polars.Enum):
            values = value.unique().drop_nulls().cast(polars.String)
            codes = value.cast(polars.Enum(values)).to_physical().cast(polars.Int64).fill_null(-1)
            return values, codes.to_numpy()
    elif is_a(value, "pyarrow", "Array", "ChunkedArray") and str(value.type).startswith(("string", "large_s", "dict")):
        encoded = (value.combine_chunks() if hasattr(value, "chunks") else value).dictionary_encode()
        codes = np.asarray(encoded.indices.cast("int64").fill_null(-1))
        return _drop_unused(np.asarray(encoded.dictionary), codes)
    return None


def _drop_unused(values: Array, codes: Array) -> tuple[Array, Array]:
    used = np.zeros(len(values) + 1, bool)
    used[codes] = True
    return values[used[:-1]], np.append(np.cumsum(used[:-1]) - 1, -1)[codes]


def _sorted_distinct(values: Array, name: str) -> tuple[Array, Array]:
    if values.dtype.kind != "O":
        return np.unique(values, return_inverse=True)
    items = values.tolist()
    try:
        numbers = {item: number for number, item in enumerate(sorted(set(items)))}
    except TypeError:
        kinds = describe(sorted({type(item).__name__ for item in items}))
        raise TypeError(f"{name} holds values that cannot be put in order; their types are {kinds}") from None
    return np.fromiter(numbers, object, len(numbers)), np.fromiter(map(numbers.get, items), np.int64, len(items))
