"""From other libraries' containers to NumPy, without importing those libraries or narrowing a value."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._types import Array, Data, Mask


def is_a(value: Data, library: str, *classes: str) -> bool:
    """Whether `value` is one of `library`'s `classes`. If it is not imported, it cannot be."""
    kind: Any = type(value)
    return _is_subclass(kind, library, classes)


@functools.lru_cache(1024)
def _is_subclass(kind: type, library: str, classes: tuple[str, ...]) -> bool:
    module = sys.modules.get(library)
    return module is not None and any(issubclass(kind, getattr(module, name, ())) for name in classes)


def frame_columns(value: Data) -> tuple[list[Any], list[Data]] | None:
    """The names and the columns of a data frame, or None for anything else."""
    if is_a(value, "pandas", "DataFrame"):
        return list(value.columns), [series for _, series in value.items()]
    if is_a(value, "polars", "DataFrame"):
        return value.columns, value.get_columns()
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return value.column_names, value.columns
    return None


def column_names(value: Data) -> list[Any] | None:
    """The names of a data frame's columns, without touching the columns; None for anything else."""
    if is_a(value, "pandas", "DataFrame"):
        return value.columns.tolist()  # type: ignore[no-any-return]
    if is_a(value, "polars", "DataFrame"):
        return list(value.columns)
    return value.column_names if is_a(value, "pyarrow", "Table", "RecordBatch") else None


def select_columns(frame: Data, names: list[Any]) -> Data:
    """A data frame of these columns, in this order."""
    return frame.select(names) if is_a(frame, "pyarrow", "Table", "RecordBatch") else frame[names]


def unwrap(value: Data, name: str) -> tuple[Array, Mask | None]:
    """`value` as an aligned array in native byte order, and where it is null or masked, if anywhere.

    Null places hold an arbitrary value of the dtype. A floating-point NaN stays in the array.
    """
    kind: Any = type(value)
    array, missing = (value, None) if kind is np.ndarray else _reader(kind)(value, name)
    if array.dtype.kind in "OT":
        array, missing = _from_objects(array.astype(object, copy=False), missing)
    elif not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    return array, missing


def check_indexes(**values: Data) -> None:
    """Refuse pandas objects whose rows are labelled differently: pairing them would be a guess."""
    if "pandas" not in sys.modules:
        return
    first = None
    for name, value in values.items():
        if value is None or type(value) is np.ndarray or not is_a(value, "pandas", "Series", "DataFrame"):
            continue
        if first is None:
            first = name
        elif not value.index.equals(values[first].index) and len(value) == len(values[first]):
            raise ValueError(
                f"{first} and {name} have different pandas indexes. "
                "Align them, or pass .to_numpy() to pair the rows by position"
            )


def common_type(arrays: list[Array]) -> np.dtype[Any]:
    """A dtype that holds every value of `arrays` exactly, which as a last resort is object."""
    if all(array.dtype.kind in "fiub" for array in arrays):
        dtype = np.result_type(*{array.dtype for array in arrays})
        wide = [array for array in arrays if array.dtype.kind in "iu" and array.itemsize == 8 and array.size]
        if dtype.kind != "f" or all(array.min() >= -(2**53) and array.max() <= 2**53 for array in wide):
            return dtype
    return np.dtype(object)


@functools.lru_cache(256)
def _reader(kind: type) -> Callable[[Data, str], tuple[Array, Mask | None]]:
    for library, classes, reader in [
        ("builtins", ("list", "tuple", "range"), _from_sequence),
        ("numpy.ma", ("MaskedArray",), _from_masked),
        ("pandas", ("Series", "Index"), _from_pandas),
        ("pandas.api.extensions", ("ExtensionArray",), _from_extension),
        ("polars", ("Series",), _from_polars),
        ("pyarrow", ("Array", "ChunkedArray"), _from_arrow),
        ("torch", ("Tensor",), _from_tensor),
    ]:
        if _is_subclass(kind, library, classes):
            return reader
    return _from_other


def _from_masked(value: Data, name: str) -> tuple[Array, Mask | None]:
    missing = np.ma.getmaskarray(value)
    return np.asarray(value.data), missing if missing.any() else None


def _from_pandas(value: Data, name: str) -> tuple[Array, Mask | None]:
    return (value.values, None) if isinstance(value.dtype, np.dtype) else _from_extension(value.array, name)


def _from_extension(value: Data, name: str) -> tuple[Array, Mask | None]:
    if not np.count_nonzero(missing := np.asarray(value.isna())):
        return np.asarray(value), None
    return _spread(np.asarray(value[~missing]), missing)


def _from_polars(value: Data, name: str) -> tuple[Array, Mask | None]:
    if not value.null_count():
        return value.to_numpy(), None
    return _spread(value.drop_nulls().to_numpy(), value.is_null().to_numpy())


def _from_arrow(value: Data, name: str) -> tuple[Array, Mask | None]:
    if not value.null_count:
        return value.to_numpy(zero_copy_only=False), None
    return _spread(np.asarray(value.drop_null()), np.asarray(value.is_null()))


def _from_other(value: Data, name: str) -> tuple[Array, Mask | None]:
    if is_a(value, "pandas", "DataFrame") and [isinstance(t, np.dtype) for t in set(value.dtypes)] == [True]:
        return value.to_numpy(), None
    if frame := frame_columns(value):
        return _from_columns(frame[1], len(value), name)
    if hasattr(value, "__cuda_array_interface__"):
        raise TypeError(f"{name} is on a GPU; move it to the CPU first")
    if is_a(value, "scipy.sparse", "sparray", "spmatrix"):
        raise TypeError(f"{name} must be dense, not a sparse matrix")
    array = np.asarray(value)
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    return array, None


def _from_sequence(value: Data, name: str) -> tuple[Array, None]:
    if (array := _core.read_numbers(value)) is not None:
        return array, None
    if value and type(value[0]) is str:
        return np.fromiter(value, object, len(value)), None
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: its rows differ in length") from error
    # NumPy would turn a NaN among strings into "nan", and round huge integers that stand among floats.
    if array.dtype.kind in "US" or (array.dtype.kind == "f" and np.count_nonzero(abs(array) >= np.float64(2**53))):
        return np.array(value, dtype=object), None
    return array, None


def _from_tensor(tensor: Data, name: str) -> tuple[Array, None]:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise TypeError(f"{name} is a tensor on the {tensor.device.type} device; move it with .cpu() first")
    if tensor.layout != torch.strided:
        raise TypeError(f"{name} is a sparse tensor; pass a dense tensor or a SciPy sparse array")
    if (dtype := tensor.dtype).is_floating_point and dtype.itemsize < 4:
        tensor = tensor.float()
    return tensor.numpy(force=tensor.requires_grad or tensor.is_neg() or dtype.is_complex), None


def _from_columns(columns: list[Data], rows: int, name: str) -> tuple[Array, Mask | None]:
    parts = [unwrap(column, name) for column in columns]
    if not parts:
        return np.empty((rows, 0)), None
    arrays = [values for values, _ in parts]
    array = np.array(arrays, common_type(arrays)).T
    if all(missing is None for _, missing in parts):
        return array, None
    return array, np.array([np.zeros(rows, bool) if missing is None else missing for _, missing in parts]).T


def _spread(present: Array, missing: Mask) -> tuple[Array, Mask]:
    """Put `present` back in the rows that are not `missing`."""
    if not len(present):
        return np.zeros(missing.shape), missing
    array = np.empty(missing.shape, present.dtype)
    array[missing] = present[:1]
    array[~missing] = present
    return array, missing


def _from_objects(array: Array, missing: Mask | None) -> tuple[Array, Mask | None]:
    """Find the nulls among Python objects, and give the rest a numeric dtype if that changes no value."""
    items = array.ravel().tolist()
    if set(map(type, items)) <= {str}:
        return array, missing
    null = np.array([_is_null(item) for item in items], bool).reshape(array.shape)
    if missing is not None:
        null |= missing
    present = array[~null]
    items = [item.item() if isinstance(item, np.generic) else item for item in present]
    if all(isinstance(item, int | float) for item in items) and (typed := np.array(items)).tolist() == items:
        present = typed
    return _spread(present, null) if null.any() else (present.reshape(array.shape), None)


def _is_null(item: Any) -> bool:
    if item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(item, float | np.floating) and bool(item != item)
