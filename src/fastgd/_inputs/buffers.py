"""Arrays that belong to the caller and are written in place."""

import numpy as np

from .._types import Array, Data
from .containers import is_a, unwrap


def writable(value: Data, name: str, inputs: dict[str, Array]) -> Array:
    """A float32 or float64 array on `value`'s own memory, which none of `inputs` may share."""
    if type(value) is np.ndarray:
        array = value
    elif isinstance(value, np.ndarray) and not is_a(value, "numpy.ma", "MaskedArray"):
        array = np.asarray(value)
    elif is_a(value, "torch", "Tensor"):
        array = unwrap(value, name)[0]
        if array.size and array.ctypes.data != value.data_ptr():
            raise TypeError(f"{name} must be a plain float32 or float64 tensor, not {value.dtype}")
    else:
        raise TypeError(
            f"{name} is written in place, so it must be a NumPy array or a CPU tensor, not {type(value).__name__}"
        )
    if array.dtype.char not in "df":
        raise TypeError(f"{name} is written in place, so it must be float32 or float64, not {array.dtype}")
    flags = array.flags
    if not flags.forc and _overlaps_itself(array):
        raise ValueError(f"{name} cannot be written in place: its entries share memory")
    if not flags.writeable:
        raise ValueError(f"{name} cannot be written in place: it is read-only")
    for other, values in inputs.items():
        if np.may_share_memory(array, values) and np.shares_memory(array, values):
            raise ValueError(f"{name} shares memory with {other}, which writing to it would change")
    return array


def _overlaps_itself(array: Array) -> bool:
    reach = array.itemsize
    for stride, length in sorted((abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1):
        if stride < reach:
            return True
        reach += stride * (length - 1)
    return False
