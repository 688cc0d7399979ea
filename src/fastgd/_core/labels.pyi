from .._types import Array

def factorize(records: Array) -> tuple[Array, Array]:
    """The code of each record, by its bytes, and the first row of each code."""

def factorize_objects(items: Array) -> tuple[Array, Array]:
    """The same for Python objects: strings and integers by value, and any others by identity."""

def split_labels(labels: Array) -> tuple[list[int], Array] | None:
    """`two_labels` for strings or integers."""
