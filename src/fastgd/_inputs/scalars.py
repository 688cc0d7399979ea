"""Checks of scalar options."""

import math
import operator
from collections.abc import Collection
from typing import Any


def number(value: Any, name: str, low: float = 0.0, high: float = math.inf, *, ends: str = "[)") -> float:
    """`value` as a float between `low` and `high`. `ends` tells, as in mathematics, which belong."""
    if type(value) is not float:
        try:
            if isinstance(value, (str, bytes)):
                raise TypeError
            value = float(value)
        except TypeError, ValueError, OverflowError:
            raise TypeError(f"{name} must be a real number, not {value!r}") from None
    if low < value < high or (value == low and ends[0] == "[") or (value == high and ends[1] == "]"):
        return value  # type: ignore[no-any-return]
    raise ValueError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}")


def integer(value: Any, name: str, low: int = 0, high: int = 2**62) -> int:
    """`value` as an int from `low` to `high`."""
    try:
        result = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if result < low:
        raise ValueError(f"{name} must be at least {low}, not {result}")
    if result > high:
        raise ValueError(f"{name} must be at most {high}, not {result}")
    return result


def choice(value: Any, name: str, options: Collection[str | None]) -> None:
    """Refuse a `value` that is not one of `options`."""
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
