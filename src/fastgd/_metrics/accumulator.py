"""The exact AUC of scores that arrive in batches."""

import math
from fractions import Fraction
from typing import Any, Self

import numpy as np

from .. import _core, _inputs
from .._core import Tally
from .._types import Array, Data
from .sample import binary, omits, positive_label, warn_undefined

_STORED = (np.dtype(np.float64), np.dtype(np.int64), np.dtype(np.uint64))


def _exactly(values: Array, dtype: np.dtype[Any]) -> Array | None:
    """`values` in `dtype`, unless that changes one."""
    with np.errstate(all="ignore"):
        try:
            cast = values.astype(dtype)
        except (OverflowError, ValueError):
            return None
        same = (
            cast.astype(object) == values if values.dtype.kind == "O" else cast.astype(values.dtype) == values
        )
    return cast if same.all() and ((cast < 0) == (values < 0)).all() else None


def _unmixable() -> ValueError:
    return ValueError("the scores seen so far must all fit exactly in one of float64, int64 and uint64")


def stored_scores(scores: Array, levels: Array | None) -> Array:
    """The results of `comparable` in one of the three dtypes whose keys can be merged."""
    if levels is None:
        return scores.astype({"f": np.float64, "u": np.uint64}.get(scores.dtype.kind, np.int64), copy=False)
    for dtype in _STORED:
        if (cast := _exactly(levels, dtype)) is not None:
            return cast[scores.astype(np.intp)]
    raise _unmixable()


def _recoded(tally: Tally, old: np.dtype[Any], new: np.dtype[Any]) -> Tally | None:
    if old == new:
        return tally
    table = tally.table.copy()
    _core.decode_keys(table[0, 1:], old)
    if (scores := _exactly(table[0, 1:].view(old), new)) is None:
        return None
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


def check_weight_range(weights: Array | None) -> None:
    """Batches cannot be rescaled one by one, so their weights must leave room for products."""
    if weights is not None and len(weights) and not 1e-120 <= weights.max() <= 1e120:
        raise ValueError("the largest sample_weight of a batch must be between 1e-120 and 1e120, or 0")


class AUCAccumulator:
    """The `auc` of everything seen so far, whatever the batches and the order of merging.

    Equal scores collapse, so memory follows the distinct scores. It pickles.

    Parameters
    ----------
    pos_label, ties, nan_policy
        As in `auc`.

    Examples
    --------
    >>> total, other = fastgd.AUCAccumulator(), fastgd.AUCAccumulator()
    >>> total.update([0, 1], [0.1, 0.2])
    >>> other.update([0, 1], [0.8, 0.9])
    >>> total.merge(other).compute()
    0.75
    """

    def __init__(self, pos_label: Any = None, *, ties: float = 0.5, nan_policy: str = "raise") -> None:
        omits(nan_policy)
        self._pos_label, self._nan_policy = pos_label, nan_policy
        self._ties = _inputs.number(ties, "ties", high=1, ends="[]")
        self._labels: list[Any] = []
        self._dtype: np.dtype[Any] = _STORED[0]
        # `_won` covers the pairs within `_counted`, so `compute` has only those with a `_fresh` row left to count.
        self._counted: list[Tally] = []
        self._fresh: list[Tally] = []
        self._won = self._positives = self._negatives = Fraction()

    def update(self, y: Data, scores: Data, sample_weight: Data = None) -> None:
        """Add a batch, which may hold one class or weigh nothing. A refused batch changes nothing.

        Examples
        --------
        >>> fastgd.AUCAccumulator().update([1, 1], [0.3, 0.6], sample_weight=[2, 0])
        """
        sample = binary(
            y, scores, sample_weight, self._pos_label, self._nan_policy, checked=True, may_be_empty=True
        )
        with sample.drop_weightless():
            check_weight_range(sample.weights)
            if not len(sample.labels):
                return
            if sample.levels[0] is not None:
                sample.explain()
            values = stored_scores(sample.scores[0], sample.levels[0])
            tally = _core.tally(sample.labels, values, sample.weights, True)[0]
        self._add([tally], values.dtype, sample.found)

    def merge(self, other: "AUCAccumulator") -> Self:
        """Add all that `other` has seen, leaving it as it is, and return this accumulator.

        Examples
        --------
        >>> fastgd.AUCAccumulator().merge(fastgd.AUCAccumulator())
        AUCAccumulator(positives=0, negatives=0)
        """
        if not isinstance(other, AUCAccumulator):
            raise TypeError(f"other must be an AUCAccumulator, not {type(other).__name__}")
        mine, theirs = (1 if a._pos_label is None else a._pos_label for a in (self, other))
        if mine != theirs:
            raise ValueError(f"the accumulators differ in pos_label: {mine!r} and {theirs!r}")
        if tallies := other._counted + other._fresh:
            self._add(tallies, other._dtype, other._labels)
        return self

    def compute(self) -> float:
        """Return the AUC. It takes time for the rows added since the last call, not for all of them.

        Examples
        --------
        >>> total = fastgd.AUCAccumulator()
        >>> total.update([0, 1, 1], [0.5, 0.5, 0.9])
        >>> total.compute()
        0.75
        """
        if self._fresh:
            new, ties = merged(self._fresh), self._ties
            won = credit(new, new, ties) + sum(
                credit(new, old, ties) + credit(old, new, ties) for old in self._counted
            )
            positives, negatives = totals(new)
            self._counted, self._fresh, self._won, self._positives, self._negatives = (
                pushed(self._counted, new), [], self._won + won, self._positives + positives, self._negatives + negatives
            )  # fmt: skip
        return share(self._won, self._positives, self._negatives)

    def _add(self, tallies: list[Tally], dtype: np.dtype[Any], labels: list[Any]) -> None:
        labels = list(dict.fromkeys(self._labels + labels))
        positive_label(labels, self._pos_label, "y, over all batches,")
        mine = self._counted + self._fresh
        for common in (self._dtype if mine else dtype, *_STORED):
            attempts = [_recoded(t, self._dtype, common) for t in mine] + [
                _recoded(t, dtype, common) for t in tallies
            ]
            if len(recoded := [tally for tally in attempts if tally is not None]) == len(attempts):
                break
        else:
            raise _unmixable()
        counted, fresh = recoded[: len(self._counted)], recoded[len(self._counted) : len(mine)]
        for tally in recoded[len(mine) :]:
            fresh = pushed(fresh, tally)
        self._counted, self._fresh, self._dtype, self._labels = counted, fresh, common, labels

    def __repr__(self) -> str:
        positives, negatives = (
            float(sum(side))
            for side in zip((self._positives, self._negatives), *map(totals, self._fresh), strict=True)
        )
        return f"AUCAccumulator(positives={positives:.15g}, negatives={negatives:.15g})"
