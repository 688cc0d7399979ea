"""The exact AUC of scores that arrive in batches."""

from fractions import Fraction
from typing import Any, Self

import numpy as np

from .. import _inputs
from .._core import Tally
from .._types import Data
from .sample import omits, positive_label
from .tallies import STORED, batch_of, credit, merged, pushed, recoded, share, totals, unmixable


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
        self._dtype: np.dtype[Any] = STORED[0]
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
        if batch := batch_of(y, scores, sample_weight, self._pos_label, self._nan_policy):
            self._add([batch.tally], batch.dtype, batch.labels)

    def merge(self, other: AUCAccumulator) -> Self:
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
            won = credit(new, new, ties) + sum(credit(new, old, ties) + credit(old, new, ties) for old in self._counted)
            positives, negatives = totals(new)
            counted = pushed(self._counted, new)
            sums = self._won + won, self._positives + positives, self._negatives + negatives
            self._counted, self._fresh, (self._won, self._positives, self._negatives) = counted, [], sums
        return share(self._won, self._positives, self._negatives)

    def _add(self, tallies: list[Tally], dtype: np.dtype[Any], labels: list[Any]) -> None:
        labels = list(dict.fromkeys(self._labels + labels))
        positive_label(labels, self._pos_label, "y, over all batches,")
        mine = self._counted + self._fresh
        for common in (self._dtype if mine else dtype, *STORED):
            attempts = [recoded(t, self._dtype, common) for t in mine] + [recoded(t, dtype, common) for t in tallies]
            if len(done := [tally for tally in attempts if tally is not None]) == len(attempts):
                break
        else:
            raise unmixable()
        counted, fresh = done[: len(self._counted)], done[len(self._counted) : len(mine)]
        for tally in done[len(mine) :]:
            fresh = pushed(fresh, tally)
        self._counted, self._fresh, self._dtype, self._labels = counted, fresh, common, labels

    def __repr__(self) -> str:
        positives, negatives = (
            float(sum(side)) for side in zip((self._positives, self._negatives), *map(totals, self._fresh), strict=True)
        )
        return f"AUCAccumulator(positives={positives:.15g}, negatives={negatives:.15g})"
