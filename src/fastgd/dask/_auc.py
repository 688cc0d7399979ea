"""The exact AUC across workers.

The scores are cut into ranges at quantiles of a sample. Each chunk tallies its distinct scores, so that even a value
that dominates takes one entry, and sends each range its part. Pairs within a range are counted there, and pairs across
ranges follow from the ranges' totals.
"""

import itertools
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import dask
import numpy as np

from .. import _core, _inputs
from .._metrics.sample import omits, positive_label
from .._metrics.tallies import Batch, batch_of, credit, merged, recoded, share, totals, unmixable
from .._types import Array, Data, Floats
from ._chunks import aligned, each, reduced

_PER_RANGE = 2**21  # distinct scores
_PIECES = 16  # of a range, which are merged one at a time
_PROBES = 2**11  # distinct scores per probe

_Counts = tuple[Fraction, Fraction, Fraction]  # the credit, the positives and the negatives


class _Survey(NamedTuple):
    labels: list[Any]
    dtypes: set[np.dtype[Any]]  # that hold every score exactly
    probes: list[Array]


def _batch(options: dict[str, Any], y_true: Data, y_score: Data, sample_weight: Data = None) -> Batch | None:
    return batch_of(y_true, y_score, sample_weight, **options)


def _survey(options: dict[str, Any], **chunk: Data) -> _Survey | None:
    if (batch := _batch(options, **chunk)) is None:
        return None
    keys = batch.tally.table[0, 1::_PROBES].copy()
    _core.decode_keys(keys, batch.dtype)
    return _Survey(batch.labels, batch.exact_dtypes(), [keys.view(batch.dtype)])


def _joined(surveys: list[_Survey]) -> _Survey:
    labels = list(dict.fromkeys(label for survey in surveys for label in survey.labels))
    return _Survey(labels, set.intersection(*(s.dtypes for s in surveys)), [p for s in surveys for p in s.probes])


def _cut(table: Floats, cuts: Array) -> list[Floats | None]:
    """Views of a tally's table in each range, from the highest. `cuts` holds the lowest key of all but the last."""
    rising = table[0, :0:-1].view(np.uint64)
    ends = [0, *(len(rising) - np.searchsorted(rising, cuts)), len(rising)]
    return [table[:, first : end + 1] if first < end else None for first, end in itertools.pairwise(ends)]


def _split(options: dict[str, Any], dtype: np.dtype[Any], cuts: Array, **chunk: Data) -> list[Floats | None] | None:
    if (batch := _batch(options, **chunk)) is None:
        return None
    tally = recoded(batch.tally, batch.dtype, dtype)
    assert tally is not None
    return [None if part is None else part.copy() for part in _cut(tally.table, cuts)]


def _part(parts: list[Floats | None] | None, number: int) -> Floats | None:
    return parts and parts[number]  # type: ignore[return-value]


def _stacked(ranges: Iterable[_Counts]) -> _Counts:
    """The counts of adjoining ranges together, given from the highest."""
    won = positives = negatives = Fraction()
    for within, more_positives, more_negatives in ranges:
        won += within + positives * more_negatives
        positives, negatives = positives + more_positives, negatives + more_negatives
    return won, positives, negatives


def _count(ties: float, cuts: Array, *tables: Floats | None) -> _Counts:
    """Of one range. A merge takes several copies of what it merges, so this goes from cut to cut."""
    counts = []
    for parts in zip(*(_cut(table, cuts) for table in tables if table is not None), strict=True):
        if tallies := [_core.Tally(np.array(part)).from_origin() for part in parts if part is not None]:
            tally = merged(tallies)
            counts.append((credit(tally, tally, ties), *totals(tally)))
    return _stacked(counts)


def auc(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    ties: float = 0.5,
    nan_policy: str = "raise",
) -> float:
    """Return exactly the binary `fastgd.auc` of Dask collections. No process holds all the scores.

    The inputs are computed twice, so persist them if that is dear.

    Parameters
    ----------
    y_true, y_score, sample_weight : Dask arrays or series
        They may be chunked differently.
    pos_label, ties, nan_policy
        As in `fastgd.auc`.

    Examples
    --------
    >>> import dask.array as da, fastgd.dask
    >>> fastgd.dask.auc(da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.2, 0.8, 0.9], 2))
    0.75
    """
    ties = _inputs.number(ties, "ties", high=1, ends="[]")
    omits(nan_policy)
    options = {"pos_label": pos_label, "nan_policy": nan_policy}
    chunks = aligned(y_score=y_score, y_true=y_true, sample_weight=sample_weight)
    if (survey := reduced(_joined, each(_survey, chunks, options)).compute()) is None:
        raise ValueError("y_score is empty, or every row has a missing value or no weight")
    positive_label(survey.labels, pos_label)
    if not survey.dtypes:
        raise unmixable()
    dtype = survey.probes[0].dtype if survey.probes[0].dtype in survey.dtypes else min(survey.dtypes, key=str)
    probes = np.sort(np.concatenate([some.astype(dtype) for some in survey.probes]))[::-1]
    count = max(min(len(chunks), 8), -(-len(probes) * _PROBES // _PER_RANGE))
    keys = np.empty(count * _PIECES - 1)
    _core.encode_keys(probes[np.arange(1, len(keys) + 1) * len(probes) // (len(keys) + 1)], keys)
    cuts = keys.view(np.uint64)

    splits = each(_split, chunks, options, dtype, cuts[_PIECES - 1 :: _PIECES])
    ranges = [
        dask.delayed(_count)(ties, cuts[r * _PIECES :][: _PIECES - 1], *(dask.delayed(_part)(p, r) for p in splits))
        for r in range(count)
    ]
    return share(*_stacked(dask.compute(*ranges)))
