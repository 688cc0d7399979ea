from .._types import Array

def inspect_sparse(indices: Array, indptr: Array, width: int) -> tuple[int, bool, bool]: ...
def transpose_sparse(
    data: Array, indices: Array, indptr: Array, width: int, rising: bool, coordinates: bool = False
) -> tuple[Array, Array, Array]:
    """Group the entries by their index. With `coordinates`, `indptr` holds the line of each entry, as in COO."""

def select_sparse(data: Array, indices: Array, indptr: Array, places: Array, count: int) -> tuple[Array, Array, Array]:
    """The `count` entries whose index has a place of 0 or more, with that for their index."""
