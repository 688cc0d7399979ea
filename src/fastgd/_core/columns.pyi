from .._types import Array

def convert(lines: Array | list[Array], single: bool, transposed: bool) -> Array:
    """A C-ordered table of float32 or float64 whose rows, or if `transposed` whose columns, are these lines."""
