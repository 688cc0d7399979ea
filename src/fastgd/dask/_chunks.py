"""Dask collections as aligned chunks of rows, and running a function on each."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from .. import _core, _inputs
from .._types import Data

Chunk = dict[str, Any]  # from an argument's name to its part, or to a task that gives that


def _parts(value: Data) -> list[Any]:
    if isinstance(value, da.Array):
        value = value.rechunk(dict.fromkeys(range(1, value.ndim), -1))
        return list(value.to_delayed().ravel())
    return list(value.to_delayed())


def _lengths(value: Data) -> tuple[float, ...]:
    """Of the chunks of rows; NaN where that is not known without computing."""
    if isinstance(value, da.Array):
        return tuple(value.chunks[0])
    return (np.nan,) * value.npartitions if dask.is_dask_collection(value) else (len(value),)


def _measured(value: Data) -> tuple[int, ...]:
    lengths = _lengths(value)
    if np.isnan(lengths).any():
        lengths = dask.compute(*(dask.delayed(_rows_of)(part) for part in _parts(value)))
    return tuple(map(int, lengths))


def _rows_of(part: Data) -> int:
    return int(part.shape[0])


def _cut(parts: list[Any], lengths: Sequence[int], cuts: Sequence[int]) -> list[Any]:
    """The same rows, in chunks of the lengths `cuts`."""
    starts, result = np.cumsum([0, *lengths]), []
    for first, end in _spans(cuts):
        touched = np.flatnonzero((starts[:-1] < end) & (starts[1:] > first)).tolist() or [0]
        spans = [(max(first - starts[i], 0), max(end - starts[i], 0) * (first < end)) for i in touched]
        result.append(dask.delayed(_joined)(spans, *(parts[i] for i in touched)))
    return result


def _joined(spans: list[tuple[int, int]], *parts: Data) -> Data:
    pieces = [getattr(part, "iloc", part)[first:end] for part, (first, end) in zip(parts, spans, strict=True)]
    if len(pieces) == 1:
        return pieces[0]
    if hasattr(pieces[0], "iloc"):
        import pandas

        return pandas.concat(pieces)
    return (np.ma if any(np.ma.isMaskedArray(piece) for piece in pieces) else np).concatenate(pieces)


def aligned(**given: Data) -> list[Chunk]:
    """The arguments that are not None, cut wherever the first of them is."""
    given = {name: value for name, value in given.items() if value is not None}
    leader = next(iter(given))
    if not dask.is_dask_collection(given[leader]):
        raise TypeError(f"{leader} must be a Dask array or data frame, not {type(given[leader]).__name__}")
    if any(getattr(value, "ndim", 1) == 0 for value in given.values()):
        raise ValueError("every argument must have a row for each sample, and one is a scalar")
    columns, cuts = {}, None
    for name, value in given.items():
        lazy = dask.is_dask_collection(value)
        parts = _parts(value) if lazy else [value if hasattr(value, "shape") else _inputs.unwrap(value, name)[0]]
        own, leading = _lengths(value), _lengths(given[leader])
        # Collections of unknown lengths that have equally many chunks come from one frame. The chunks check that.
        if name != leader and not (
            lazy and (own == leading or (len(own) == len(leading) and np.isnan([own, leading]).any(axis=1).all()))
        ):
            cuts, lengths = cuts or _measured(given[leader]), _measured(value)
            _inputs.check_lengths(leader, sum(cuts), **{name: range(sum(lengths))})
            parts = _cut(parts, lengths, cuts) if lazy else [_joined([span], *parts) for span in _spans(cuts)]
        columns[name] = parts
    return [dict(zip(columns, parts, strict=True)) for parts in zip(*columns.values(), strict=True)]


def _spans(cuts: Sequence[int]) -> list[tuple[int, int]]:
    ends = np.cumsum(cuts).tolist()
    return list(zip([0, *ends], ends, strict=False))


class _Task:
    """Runs a function on one chunk. Its errors say which, since their row numbers count from the chunk's start."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.client = function, os.getpid()

    def __call__(self, number: int, chunk: Chunk, *arguments: Any) -> Any:
        if not any(map(_rows_of, chunk.values())):
            return None
        if os.getpid() != self.client:
            # The scheduler already runs a task per core. Within the client's process the one pool sees to that.
            _core.set_num_threads(1)
        try:
            return self.function(*arguments, **chunk)
        except (ValueError, TypeError) as error:
            if type(error) not in (ValueError, TypeError) or not re.search(r"\brows? ", str(error)):
                raise
            raise type(error)(f"in chunk {number}: {error}") from None


def each(function: Callable[..., Any], chunks: list[Chunk], *arguments: Any) -> list[Any]:
    """Lazily, ``function(*arguments, **chunk)`` for each chunk, or None for an empty one."""
    task = dask.delayed(_Task(function), name=f"fastgd-{function.__name__.strip('_')}-{os.urandom(8).hex()}")
    shared = [dask.delayed(argument, traverse=False, pure=False) for argument in arguments]
    return [task(number, chunk, *shared) for number, chunk in enumerate(chunks)]


def _combine(function: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return function(present) if present else None


def reduced(function: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    """Lazily, `function` of the parts that are not None, eight at a time and always in the same order."""
    while True:
        parts = [dask.delayed(_combine)(function, *parts[first : first + 8]) for first in range(0, len(parts), 8)]
        if len(parts) == 1:
            return parts[0]
