"""One value per row: shapes, dtypes, missing values and weights."""

import math
import numbers
from collections.abc import Sized

import numpy as np

from .. import _core
from .._types import Array, Data, Floats, Mask
from .containers import unwrap

READABLE = "?bBhHiIlLqQfd"  # the dtypes of the core's columns


def column(value: Data, name: str) -> tuple[Array, Mask | None]:
    """`unwrap` for a non-empty input of shape (n,) or (n, 1)."""
    array, missing = unwrap(value, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array, missing = array[:, 0], None if missing is None else missing[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have shape (n,) or (n, 1), not {array.shape}")
    if not len(array):
        raise ValueError(f"{name} is empty")
    return array, missing


def numeric(array: Array, name: str) -> Array:
    """`array` itself if it holds real numbers, which may be Python objects such as huge integers."""
    kind = array.dtype.kind
    if kind in "fiub":
        return array
    if kind != "O":
        what = {"U": "text", "S": "text", "c": "complex numbers"}.get(kind, f"values of type {array.dtype}")
        raise TypeError(f"{name} must hold real numbers, not {what}")
    for place, item in np.ndenumerate(array):
        if not isinstance(item, numbers.Number | np.bool_) or isinstance(item, complex | np.complexfloating):
            what = "text" if isinstance(item, str | bytes) else type(item).__name__
            raise TypeError(f"{name} must hold real numbers, not {what}: {item!r} {_at(place)}")
    return array


def missing_or_nan(array: Array, missing: Mask | None) -> Mask | None:
    """`missing`, together with where `array` is NaN; None if that is nowhere."""
    if array.dtype.kind in "fmM" and (nan := np.isnan(array)).any():
        return nan if missing is None else nan | missing
    return missing


def refuse_missing(missing: Mask | None, name: str) -> None:
    """Raise if anything is `missing`, naming the first place."""
    if missing is not None and missing.any():
        place = np.unravel_index(missing.argmax(), missing.shape)
        raise ValueError(f"{name} has a missing value (NaN, null or masked) {_at(place)}")


def refuse_value(value: float, name: str, place: str) -> ValueError:
    """The error for a `value` that is not finite."""
    return ValueError(f"{name} has {'a missing value (NaN)' if value != value else 'an infinite value'} {place}")


def as_float64(array: Array, name: str) -> Floats:
    """Real numbers as contiguous float64. What is too large for that becomes infinite or is refused."""
    if array.dtype.kind in "fiub" and array.itemsize <= 8:
        return np.ascontiguousarray(array, np.float64)
    try:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(numeric(array, name), np.float64)
    except OverflowError:
        raise ValueError(f"{name} has a value too large for float64") from None


def check_finite(array: Array, name: str, first_row: int = 0) -> None:
    """Raise for the first value of a floating-point `array` that is not finite."""
    if not (good := np.isfinite(array)).all():
        place = np.unravel_index(good.argmin(), array.shape)
        raise refuse_value(array[place], name, _at((first_row + place[0], *place[1:]))) from None


def floats(value: Data, name: str) -> Floats:
    """A column with no nulls as contiguous float64. The caller checks that it is finite."""
    array, missing = column(value, name)
    refuse_missing(missing, name)
    return as_float64(array, name)


def finite(value: Data, name: str) -> Floats:
    """A column of finite numbers as contiguous float64."""
    array = floats(value, name)
    check_finite(array, name)
    return array


def weights(value: Data, name: str = "sample_weight", *, may_be_zero: bool = False) -> Floats:
    """A column of finite, non-negative weights, which are not all zero unless they `may_be_zero`."""
    array = floats(value, name)
    low, high, total, *_ = _core.summarise(array)
    if not math.isfinite(total):
        check_finite(array, name)
    if low < 0:
        row = (array < 0).argmax()
        raise ValueError(f"{name} has a negative value, {array[row]}, in row {row}")
    if high == 0 and not may_be_zero:
        raise ValueError(f"{name} is all zero, which leaves no rows")
    return array


def relative(weights: Floats) -> Floats:
    """`weights` in a unit, a power of two, in which their sums and products stay in range."""
    largest = _core.summarise(weights)[1]
    return weights if 1e-10 < largest < 1e10 else np.ldexp(weights, -np.frexp(largest)[1])


def check_lengths(reference: str, rows: int, /, **columns: Sized | None) -> None:
    """Refuse `columns` that do not have as many `rows` as the argument named `reference`."""
    for name, values in columns.items():
        if values is not None and len(values) != rows:
            raise ValueError(f"lengths differ: {reference} has {rows} rows and {name} has {len(values)}")


def _at(place: tuple[object, ...]) -> str:
    return "in " + ", ".join(f"{axis} {index}" for axis, index in zip(("row", "column"), place, strict=False))
