"""The table X: dense in either order, or compressed sparse, copied only when it must be."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._types import Array, Data
from .containers import frame_columns, is_a, unwrap
from .vectors import READABLE, as_float64, check_finite, numeric, refuse_missing, refuse_value

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Sparse(NamedTuple):
    """Contiguous CSR or CSC arrays that are well formed and free of duplicates. Indices may be unsorted.

    With `coordinates` they are COO's instead: `indptr` has each entry's row, and entries may repeat.
    """

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]
    by_columns: bool = False
    coordinates: bool = False

    def place(self, entry: int) -> str:
        """Where an entry lies, for an error message."""
        line = self.indptr[entry] if self.coordinates else np.searchsorted(self.indptr, entry, side="right") - 1
        index = self.indices[entry]
        return f"in row {index}, column {line}" if self.by_columns else f"in row {line}, column {index}"


def matrix(
    value: Data, name: str = "X", *, by_rows: bool = False, csc: bool = False, coo: bool = False
) -> Array | Sparse:
    """`value` as float32 or float64, in CSR form or with unit stride along the rows or the columns.

    With `by_rows`, dense rows are contiguous. With `csc` or `coo`, that form is kept too. The values are not read:
    a NaN shows in the result of the first pass, and `refuse_nonfinite` then finds it.
    """
    if type(value) is np.ndarray and value.dtype in _FLOATS and value.ndim == 2 and value.size:
        flags = value.flags
        if flags.c_contiguous and flags.aligned:
            return value
    if is_sparse(value):
        if coo and value.format == "coo" and value.dtype in _FLOATS and value.ndim == 2 and np.size(value.data):
            data, rows, columns = _coordinates(value, name)
            sparse = Sparse(data, columns, rows, value.shape, coordinates=True)
        else:
            sparse = compressed(value, name, "csc" if csc and _runs_down_columns(value) else "csr")
        data = _readable(sparse.data, name)
        return sparse._replace(data=data.astype(_float_type(data.dtype), copy=False))
    if (table := _from_frame(value, name, by_rows)) is not None:
        return table
    array, missing = unwrap(value, name)
    matrix_shape(array.shape, name)
    refuse_missing(missing, name)
    array = _readable(array, name)
    if array.dtype in _FLOATS and (_has_unit_stride(array) or (not by_rows and _has_unit_stride(array.T))):
        return array
    single = _float_type(array.dtype) == np.float32
    if array.flags.c_contiguous:
        return _core.convert(array.reshape(1, -1), single, False).reshape(array.shape)
    if array.shape[1] > 3 and abs(array.strides[1]) < abs(array.strides[0]):
        return _core.convert(array, single, False)
    return _core.convert(array.T, single, True) if by_rows else _core.convert(array.T, single, False).T


def is_sparse(value: Data) -> bool:
    """Whether `value` is a SciPy sparse array or matrix."""
    return is_a(value, "scipy.sparse", "sparray", "spmatrix")


def matrix_shape(shape: tuple[int, ...], name: str) -> None:
    """Refuse the shape of anything but a non-empty table."""
    if len(shape) != 2:
        hint = "; use .reshape(-1, 1) for one column or .reshape(1, -1) for one row" * (len(shape) == 1)
        raise ValueError(f"{name} must be two-dimensional, not of shape {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}")


def compressed(value: Data, name: str, layout: str) -> Sparse:
    """A SciPy sparse input as "csr" or "csc", in its own dtype.

    SciPy's converters trust the structure and would crash on a bad one, so it is checked before they run.
    """
    matrix_shape(value.shape, name)
    numeric(value.data if value.format in ("csr", "csc", "coo") else np.empty(0, value.dtype), name)
    if value.format not in ("csr", "csc"):
        value = _from_coordinates(value if value.format == "coo" else _to_coordinates(value, name), name, layout)
    arrays, rising, duplicates = _checked_arrays(value, name)
    if duplicates:
        value = type(value)(arrays, shape=value.shape, copy=True)
        _checked_arrays(value, name)  # another thread may have written to the original
        value.sum_duplicates()
        arrays, rising, _ = _checked_arrays(value, name)
    if value.format != layout:
        arrays = _core.transpose_sparse(*arrays, value.shape[value.format == "csr"], rising)
    return Sparse(*arrays, value.shape, layout == "csc")


def refuse_nonfinite(table: Array | Sparse, name: str = "X") -> None:
    """Raise for the first value of a `matrix` that is not finite, if there is one."""
    if isinstance(table, Sparse):
        if not (good := np.isfinite(table.data)).all():
            bad = np.flatnonzero(~good)
            lines = table.indptr[bad] if table.coordinates else table.indices[bad] if table.by_columns else bad
            entry = int(bad[lines.argmin()])
            raise refuse_value(table.data[entry], name, table.place(entry)) from None
        return
    rows = max(1, 2**20 // table.shape[1])
    for start in range(0, len(table), rows):
        check_finite(table[start : start + rows], name, first_row=start)


def _runs_down_columns(value: Data) -> bool:
    """Whether a sparse input is CSC, or COO whose entries seem to be in that order."""
    if value.format != "coo" or value.ndim != 2:
        return bool(value.format == "csc")
    some = np.ravel(value.col)[:: 1 + np.size(value.col) // 64]
    return bool((some[:-1] <= some[1:]).all())


def _float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where that holds every value of `dtype`, else float64."""
    return _FLOATS[np.can_cast(dtype, np.float32)]


def _readable(array: Array, name: str) -> Array:
    """Real numbers in a dtype that the core can convert."""
    if array.dtype.char in READABLE:
        return array
    return array.astype(np.float32) if array.dtype == np.float16 else as_float64(array, name)


def _has_unit_stride(array: Array) -> bool:
    across, along = array.strides
    size = array.itemsize
    return array.flags.c_contiguous or (along == size and across >= size * array.shape[1] and across % size == 0)


def _from_frame(value: Data, name: str, by_rows: bool) -> Array | Sparse | None:
    """A data frame as a `matrix`. None for anything else."""
    if is_a(value, "pandas", "DataFrame"):
        dtypes = set(value.dtypes)
        plain = dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
        if plain and (len(dtypes) == 1 or len(value) < 20_000):
            return matrix(value.to_numpy(np.result_type(*dtypes)), name, by_rows=by_rows)
    elif is_a(value, "polars", "DataFrame") and value.width and value.to_series().dtype.is_float():
        with contextlib.suppress(RuntimeError):  # unless the columns lie side by side, as in a frame made from an array
            return matrix(value.to_numpy(allow_copy=False), name, by_rows=by_rows)
    if (frame := frame_columns(value)) is None:
        return None
    matrix_shape((len(value), len(frame[0])), name)
    columns = []
    for label, values in zip(*frame, strict=True):
        title = f"column {label!r} of {name}"
        array, missing = unwrap(values, title)
        refuse_missing(missing, title)
        if array.ndim != 1:
            raise TypeError(f"{title} must hold real numbers, not nested values")
        columns.append(_readable(array, title))
    single = _float_type(np.result_type(*{array.dtype for array in columns})) == np.float32
    return _core.convert(columns, single, True) if by_rows else _core.convert(columns, single, False).T


def _malformed(name: str, cause: object) -> ValueError:
    return ValueError(f"{name} has a malformed sparse structure: {cause}")


def _to_coordinates(value: Data, name: str) -> Data:
    """A COO form of any other sparse format, made through the constructors' own checks."""
    try:
        if value.format == "bsr":
            value = type(value)((value.data, value.indices, value.indptr), shape=value.shape, copy=True)
            value.check_format(full_check=True)
        elif value.format == "dia":
            value = type(value)((value.data, value.offsets), shape=value.shape)
        elif value.format == "lil" and (
            len(value.rows) != value.shape[0] or list(map(len, value.rows)) != list(map(len, value.data))
        ):
            raise ValueError("its rows and data differ in length")
        return value.tocoo()
    except (ValueError, IndexError) as error:
        raise _malformed(name, error) from None


def _coordinates(value: Data, name: str) -> tuple[Array, Array, Array]:
    """The checked values, rows and columns of a COO input."""
    data, *coordinates = (unwrap(array, name)[0] for array in (value.data, value.row, value.col))
    if data.ndim != 1 or any(array.shape != data.shape or array.dtype.kind not in "iu" for array in coordinates):
        raise _malformed(name, "row and col must be integers, and as long as data")
    narrow = coordinates[0].dtype == coordinates[1].dtype == np.int32 and max(*value.shape, len(data)) < 2**31
    rows, columns = (np.ascontiguousarray(array, np.int32 if narrow else np.int64) for array in coordinates)
    for kind, indices, count in zip(("row", "column"), (rows, columns), value.shape, strict=True):
        if indices.view(f"u{indices.itemsize}").max(initial=0) >= count:
            raise _malformed(name, f"a {kind} index is outside 0 to {count - 1}")
    return np.ascontiguousarray(data), rows, columns


def _from_coordinates(value: Data, name: str, layout: str) -> Data:
    """COO as "csr" or "csc"."""
    import scipy.sparse

    data, rows, columns = _coordinates(value, name)
    lines, others, count = (rows, columns, value.shape[0]) if layout == "csr" else (columns, rows, value.shape[1])
    if count < len(lines) and np.less_equal(lines[:-1], lines[1:]).all():
        arrays = data, others, lines.searchsorted(np.arange(count + 1, dtype=lines.dtype)).astype(lines.dtype)
    else:
        arrays = _core.transpose_sparse(data, lines, others, count, False, coordinates=True)
    return getattr(scipy.sparse, f"{layout}_array")(arrays, shape=value.shape)


def _checked_arrays(value: Data, name: str) -> tuple[tuple[Array, Array, Array], bool, bool]:
    """The arrays of a CSR or CSC input, whether its indices are sorted, and whether it has duplicate entries."""
    data, indices, indptr = (unwrap(array, name)[0] for array in (value.data, value.indices, value.indptr))
    lines, width = value.shape if value.format == "csr" else value.shape[::-1]
    line = "row" if value.format == "csr" else "column"
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
        raise _malformed(name, "indices and indptr must be integers")
    if data.ndim != 1 or indices.shape != data.shape or indptr.shape != (lines + 1,):
        raise _malformed(name, f"data and indices must be equally long, and indptr of length {lines + 1}")
    if indptr[0] != 0 or not 0 <= indptr[-1] <= len(data):
        raise _malformed(name, f"indptr must run from 0 to at most {len(data)}")
    index = np.int32 if indices.dtype == indptr.dtype == np.int32 and max(value.shape) < 2**31 else np.int64
    stored = int(indptr[-1])
    indices, indptr = np.ascontiguousarray(indices[:stored], index), np.ascontiguousarray(indptr, index)
    bad_line, rising, duplicates = _core.inspect_sparse(indices, indptr, width)
    if bad_line >= 0:
        raise _malformed(name, f"{line} {bad_line} has an index outside 0 to {width - 1}, or indptr decreases")
    return (np.ascontiguousarray(data[:stored]), indices, indptr), rising, duplicates
