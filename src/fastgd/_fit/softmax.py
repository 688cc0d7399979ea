"""Softmax's Hessian, as a sum over pairs of classes, in which nothing cancels."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from .._types import Array, Floats

if TYPE_CHECKING:
    from .rows import Rows


def softmax_hessian(rows: Rows, p: Floats, places: Array | None, options: dict[str, Any]) -> Floats:
    """`Passes.hessian` at the probabilities `p`."""
    outputs, width = len(p), rows.columns + rows.spec.intercept
    own = np.arange(width) if places is None else np.unique(places % width)
    columns = own[own < rows.columns]
    if places is not None and outputs > 3 and (part := rows.narrowed(columns)):
        rows, columns = part, np.arange(len(columns))
    pairs = (
        (a, b, p[a] * p[b] if rows.weights is None else p[a] * p[b] * rows.weights)
        for a, b in itertools.combinations(range(outputs), 2)
    )
    if places is None or len(places) == outputs * len(own):
        blocks = np.zeros((outputs, len(own), outputs, len(own)))
        for a, b, h in pairs:
            pair = rows.gram(h, columns=None if len(columns) == rows.columns else columns, **options)
            blocks[a, :, b] = blocks[b, :, a] = -pair
            blocks[a, :, a] += pair
            blocks[b, :, b] += pair
        return blocks.reshape(outputs * len(own), -1)
    # A pair then reads only the columns that one of its classes has.
    has = np.isin(width * np.arange(outputs)[:, None] + own, places)
    spans = list(itertools.starmap(slice, itertools.pairwise(places.searchsorted(width * np.arange(outputs + 1)))))
    H = np.zeros((len(places), len(places)))
    for a, b, h in pairs:
        either = has[a] | has[b]
        pair = rows.gram(h, columns=columns.compress(either[: len(columns)]), **options)
        left, right = has[a][either].nonzero()[0], has[b][either].nonzero()[0]
        H[spans[a], spans[a]] += (top := pair.take(left, 0)).take(left, 1)
        H[spans[b], spans[b]] += pair.take(right, 0).take(right, 1)
        H[spans[a], spans[b]] = (across := -top.take(right, 1))
        H[spans[b], spans[a]] = across.T
    return H
