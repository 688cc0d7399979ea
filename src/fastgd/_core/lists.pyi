from .._types import Array

def read_numbers(given: object) -> Array | None:
    """A list of numbers, or of equal rows of them, as bool, int64 or float64. None if that would change a value."""
