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

    The codes of two classes may be bytes. `missing` marks nulls and NaN, if there are any; their codes are 0.
    """

    classes: Array
    codes: Array
    missing: Mask | None


def encode(value: Data, name: str) -> Encoded:
    """Number the distinct values of a column in sorted order.

    Only the first stage, which may give one value several numbers, touches every row.
    """
    if two := two_labels(value):
        rows, second = two
        classes = unwrap(value[rows], name)[0]
        flipped = len(rows) == 2 and classes[1] < classes[0]
        return Encoded(classes[::-1] if flipped else classes, (~second if flipped else second).view(np.uint8), None)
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


def two_labels(value: Data) -> tuple[list[int], Mask] | None:
    """Where a column of one or two labels first has each, and which rows have the second. None for anything else.

    That takes two comparisons, which is several times quicker than hashing the rows.
    """
    if type(value) is np.ndarray:
        if value.dtype.kind in ("O" if value.size > 1000 else "OUSiu"):
            return _core.split_labels(value)
        if value.ndim != 1 or value.dtype.kind not in "biufT" or hasattr(value.dtype, "na_object") or not len(value):
            return None
    elif not (is_a(value, "polars", "Series") and _is_text(value) and len(value) and not value.null_count()):
        return None
    if len(value) > 4096 and not two_labels(value[:256]):
        return None
    second = np.asarray(value != value[0])
    row = int(second.argmax())
    if not row:
        return None if second[0] else ([0], second)
    return ([0, row], second) if np.count_nonzero(np.asarray(value == value[row])) == np.count_nonzero(second) else None


def describe(labels: Collection[Any]) -> str:
    """A short listing for an error message."""
    shown = [repr(label) for label, _ in zip(labels, range(8), strict=False)]
    return ", ".join(shown) + (f", ... ({len(labels)} in all)" if len(labels) > len(shown) else "")


def _is_text(series: Data) -> bool:
    return type(series.dtype).__name__ in ("String", "Categorical", "Enum")


def _factorize(value: Data, name: str) -> tuple[Array, Array]:
    plain = type(value) is np.ndarray and value.ndim == 1 and len(value) and value.dtype.kind in "OT"
    array, missing = (value.astype(object, copy=False), None) if plain else column(value, name)
    codes, firsts = (_core.factorize_objects if array.dtype.kind == "O" else _core.factorize)(
        np.ascontiguousarray(array)
    )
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
        if _is_text(value):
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
