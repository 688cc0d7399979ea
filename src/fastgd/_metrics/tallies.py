"""Tallies of batches, which can be merged and counted against each other without sorting again."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import Tally
from .._types import Array, Data
from .sample import binary, warn_undefined

STORED = (np.dtype(np.float64), np.dtype(np.int64), np.dtype(np.uint64))


def _exactly(values: Array, dtype: np.dtype[Any]) -> Array | None:
    """`values` in `dtype`, unless that changes one."""
    with np.errstate(all="ignore"):
        try:
            cast = values.astype(dtype)
        except OverflowError, ValueError:
            return None
        same = cast.astype(object) == values if values.dtype.kind == "O" else cast.astype(values.dtype) == values
    return cast if same.all() and ((cast < 0) == (values < 0)).all() else None


def unmixable() -> ValueError:
    """The error for batches whose scores no one dtype can compare."""
    return ValueError("the scores seen so far must all fit exactly in one of float64, int64 and uint64")


def _stored_scores(scores: Array, levels: Array | None) -> Array:
    """The results of `comparable` in one of the three dtypes whose keys can be merged."""
    if levels is None:
        return scores.astype({"f": np.float64, "u": np.uint64}.get(scores.dtype.kind, np.int64), copy=False)
    for dtype in STORED:
        if (cast := _exactly(levels, dtype)) is not None:
            return cast[scores.astype(np.intp)]
    raise unmixable()


def recoded(tally: Tally, old: np.dtype[Any], new: np.dtype[Any]) -> Tally | None:
    """A tally of `old` scores as one of `new` scores, unless that would change one."""
    if old == new:
        return tally
    keys = tally.table[0, 1:].copy()
    _core.decode_keys(keys, old)
    if _exactly(keys[:9].view(old), new) is None or (scores := _exactly(keys.view(old), new)) is None:
        return None
    table = tally.table.copy()
    _core.encode_keys(scores, table[0, 1:])
    return Tally(table)


def pushed(stack: list[Tally], tally: Tally) -> list[Tally]:
    """`stack` with `tally` on top, each at most half as long as the one below, so a score merges log n times."""
    stack = list(stack)
    while stack and len(stack[-1]) < 2 * len(tally):
        tally = stack.pop().merged(tally)
    return [*stack, tally]


def merged(stack: list[Tally]) -> Tally:
    """One tally of them all."""
    if len(stack) == 1:
        return stack[0]
    return merged(stack[: len(stack) // 2]).merged(merged(stack[len(stack) // 2 :]))


def totals(tally: Tally) -> tuple[Fraction, Fraction]:
    """The weight of the positives and of the negatives."""
    last = [Fraction(value) for value in tally.table[1:, -1].tolist()]
    return sum(last[::2], Fraction()), sum(last[1::2], Fraction())


def credit(positives: Tally, negatives: Tally, ties: float) -> Fraction:
    """The pairs that the positives of one tally win against the negatives of another, with `ties` for a draw."""
    wins, draws = (
        Fraction(high) + Fraction(low) if low else Fraction(high) for high, low in positives.cross(negatives)
    )
    return wins + Fraction(ties) * draws if draws else wins


def share(won: Fraction, positives: Fraction, negatives: Fraction) -> float:
    """The AUC, rounded once, or NaN with a warning."""
    if positives <= 0 or negatives <= 0:
        warn_undefined("both classes have not yet been seen", stacklevel=4)
        return math.nan
    return min(max(float(won / (positives * negatives)), 0.0), 1.0)


class Batch(NamedTuple):
    """The tally of some rows, the dtype that its keys stand for, and the labels that occur."""

    tally: Tally
    dtype: np.dtype[Any]
    labels: list[Any]

    def exact_dtypes(self) -> set[np.dtype[Any]]:
        """Those of `STORED` that hold every score."""
        return {dtype for dtype in STORED if recoded(self.tally, self.dtype, dtype) is not None}


def batch_of(y_true: Data, y_score: Data, sample_weight: Data, pos_label: Any, nan_policy: str) -> Batch | None:
    """Check and tally some rows, which may hold one class. None if no row counts."""
    sample = binary(y_true, y_score, sample_weight, pos_label, nan_policy, checked=True, may_be_empty=True)
    with sample.drop_weightless():
        if not len(sample.labels):
            return None
        # Batches cannot be rescaled one by one, so their weights must leave room for products.
        if sample.weights is not None and not 1e-120 <= sample.weights.max() <= 1e120:
            raise ValueError("the largest sample_weight of a batch must be between 1e-120 and 1e120, or 0")
        if sample.levels[0] is not None:
            sample.explain()
        values = _stored_scores(sample.scores[0], sample.levels[0])
        return Batch(_core.tally(sample.labels, values, sample.weights, True)[0], values.dtype, sample.found)
