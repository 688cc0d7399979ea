"""`fit` across workers: the same solver, with each pass run chunk by chunk."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import dask
import numpy as np

from .. import _inputs
from .._fit.api import Settings, fit_passes
from .._fit.classes import check_classes, weighed_classes
from .._fit.passes import Centre, Point, Spec, Totals
from .._fit.rows import Rows, stack_rows
from .._inputs.containers import column_names
from .._losses import targets
from .._model import Model, usable_names
from .._objective import offsets_of
from .._types import Array, Data, Floats
from ._chunks import Chunk, aligned, each, reduced

_LARGEST_SAMPLE = 2**22  # values of X that may travel to the client


class _Survey(NamedTuple):
    """What must be known of all the chunks before any can be read for the solver."""

    columns: int
    names: list[Any] | None
    heaviest: float
    sizes: dict[Any, float]  # the weight of each class
    label_type: np.dtype[Any] | None


class _Reading(NamedTuple):
    """How to turn a chunk into `Rows`."""

    spec: Spec
    loss: str
    classes: dict[Any, tuple[int, float]] | None  # each label's number, and the factor on its weights
    unit: float
    centre: Centre | None = None


def _survey(settings: Settings, X: Data, y: Data, sample_weight: Data = None, offset: Data = None) -> _Survey:
    _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight, offset=offset)
    _inputs.matrix_shape(X.shape, "X")
    weights = None if sample_weight is None else _inputs.weights(sample_weight, may_be_zero=True)
    _inputs.check_lengths("X", X.shape[0], y=y, sample_weight=weights, offset=offset)
    sizes, label_type = {}, None
    if settings.classifies:
        classes, codes, missing = _inputs.encode(y, "y")
        _inputs.refuse_missing(missing, "y")
        check_classes(classes, 2 * len(codes))
        sizes, label_type = (
            dict(zip(classes.tolist(), np.bincount(codes, weights).tolist(), strict=True)),
            classes.dtype,
        )
    return _Survey(X.shape[1], column_names(X), 1.0 if weights is None else weights.max(), sizes, label_type)


def _joined(surveys: list[_Survey]) -> _Survey:
    sizes: dict[Any, float] = {}
    for survey in surveys:
        if survey[:2] != surveys[0][:2]:
            raise ValueError("the chunks of X differ in their columns")
        sizes |= {label: sizes.get(label, 0) + size for label, size in survey.sizes.items()}
    label_type = np.result_type(*(s.label_type for s in surveys if s.label_type is not None)) if sizes else None
    return surveys[0]._replace(heaviest=max(s.heaviest for s in surveys), sizes=sizes, label_type=label_type)


def _answer(
    reading: _Reading,
    question: Callable[[Rows], Any],
    X: Data,
    y: Data,
    sample_weight: Data = None,
    offset: Data = None,
) -> Any:
    weights = None if sample_weight is None else _inputs.floats(sample_weight, "sample_weight") / reading.unit
    if reading.classes is None:
        numbers = targets(y, reading.loss)
    else:
        found, codes, _ = _inputs.encode(y, "y")
        table = np.array([reading.classes[label] for label in found.tolist()], float)
        numbers = table[:, 0].take(codes)
        if any(factor != 1 for _, factor in reading.classes.values()):
            weights = table[:, 1].take(codes) * (1 if weights is None else weights)
    offsets = None if offset is None else offsets_of(offset, reading.spec.outputs)
    rows = Rows(reading.spec, _inputs.matrix(X), numbers, weights, offsets)
    rows.centre = reading.centre
    with np.errstate(all="ignore"):
        return question(rows)


def _added(parts: list[Any]) -> Any:
    return functools.reduce(np.add, parts)


def _added_points(points: list[Point]) -> Point:
    sums = {name: _added([getattr(point, name) for point in points]) for name in ("value", "sums", "curvature_sum")}
    return dataclasses.replace(points[0], **sums, least_curvature=min(point.least_curvature for point in points))


class _Spread:
    """`Passes` over chunks. A chunk keeps nothing between passes, so any worker can take it over."""

    most_copied = 0

    def __init__(self, chunks: list[Chunk], reading: _Reading, columns: int) -> None:
        self.chunks, self.reading, self.spec, self.columns = chunks, reading, reading.spec, columns
        self.centre: Centre | None = None
        parts: list[Totals | None] = dask.compute(*self._ask(lambda rows: rows.totals))
        present = [part for part in parts if part is not None]
        added = {
            name: _added([getattr(p, name) for p in present])
            for name in ("rows", "stored", "weight", "targets", "exposure", "saturated")
        }
        self.totals = present[0]._replace(**added, lightest=min(part.lightest for part in present))

    def _ask(self, question: Callable[[Rows], Any]) -> list[Any]:
        return each(_answer, self.chunks, self.reading._replace(centre=self.centre), question)

    def _sum(self, question: Callable[[Rows], Any]) -> Any:
        return reduced(_added, self._ask(question)).compute()

    def sample(self, count: int) -> Rows:
        rows = self.totals.rows
        share = min(count, max(15, _LARGEST_SAMPLE * rows // self.totals.stored)) / rows
        some: Rows = reduced(
            stack_rows, self._ask(lambda part: part.sample(max(1, round(share * len(part.y)))))
        ).compute()
        return some

    def leading(self, count: int) -> Rows:
        return self.sample(count)

    def narrowed(self, columns: Array) -> None:
        return None

    def stored_in(self, columns: Array) -> Any:
        return self._sum(lambda rows: rows.stored_in(columns))

    def evaluate(self, w: Floats, damping: float) -> Point:
        parts = self._ask(lambda rows: dataclasses.replace(rows.evaluate(w, damping), curvature=None))
        point: Point = reduced(_added_points, parts).compute()
        return point

    def normal_equations(self, intercept: float) -> Any:
        return self._sum(lambda rows: rows.normal_equations(intercept))

    def hessian(self, at: Point, places: Array | None, scales: Floats | None = None, **options: Any) -> Any:
        return self._sum(lambda rows: rows.hessian(at, places, scales, **options))

    def shared_gram(self, at: Point, threshold: float, narrow: bool) -> Any:
        return self._sum(lambda rows: rows.shared_gram(at, threshold, narrow))

    def moments(self, at: Point) -> Any:
        return self._sum(lambda rows: rows.moments(at))

    def multiply(self, at: Point, v: Floats, narrow: bool) -> Any:
        return self._sum(lambda rows: rows.multiply(at, v, narrow))

    def project(self, at: Point, basis: Floats, residuals: bool) -> Any:
        return self._sum(lambda rows: rows.project(at, basis, residuals))

    def flattened(self, before: Point, after: Point, share: float) -> int:
        return int(self._sum(lambda rows: rows.flattened(before, after, share)))

    def may_leap(self, at: Point, move: Floats, least: float) -> bool:
        return True  # to look would cost the pass that it could save

    def refuse_nonfinite(self) -> None:
        dask.compute(*self._ask(Rows.refuse_nonfinite))

    def refuse_fills(self, columns: Array) -> None:
        dask.compute(*self._ask(lambda part: part.refuse_fills(columns)))


def _classes(survey: _Survey, class_weight: Any) -> tuple[Array, dict[Any, tuple[int, float]]]:
    """The classes that have weight, and `_Reading.classes`."""
    every = _inputs.encode(np.array(list(survey.sizes), survey.label_type), "y").classes
    check_classes(every, 2 * len(every))
    sizes = np.array([survey.sizes[label] for label in every.tolist()], float)
    classes, numbers, factors = weighed_classes(every, sizes, class_weight)
    return classes, dict(zip(every.tolist(), zip(numbers.tolist(), factors.tolist(), strict=True), strict=True))


def fit(
    X: Data,
    y: Data,
    *,
    loss: str = "squared",
    l2: float = 0.0,
    l1: float = 0.0,
    intercept: bool = True,
    sample_weight: Data = None,
    offset: Data = None,
    delta: float = 1.35,
    class_weight: Mapping[Any, float] | str | None = None,
    tol: float = 1e-8,
    max_iter: int = 1000,
    init: Data = None,
    progress: bool = False,
    callback: Callable[[int, Floats], object] | None = None,
) -> Model:
    """Return `fastgd.fit` of Dask collections. Only sums and a sample of at most 32 MB leave the workers.

    Every pass computes the inputs again, so persist them if they fit in the cluster's memory.

    Parameters
    ----------
    X : Dask array or data frame
        Its chunks may be sparse.
    y, sample_weight, offset : Dask arrays or series
        They may be chunked differently from `X`.
    loss, l2, l1, intercept, delta, class_weight, tol, max_iter, init, progress, callback
        As in `fastgd.fit`.

    Examples
    --------
    >>> import dask.array as da, fastgd.dask
    >>> X = da.arange(6, chunks=2)[:, None]
    >>> fastgd.dask.fit(X, 2 * X[:, 0] + 1).coef.round(9)
    array([2.])
    """
    settings = Settings(loss, l2, l1, intercept, delta, tol, max_iter, class_weight)
    chunks = aligned(X=X, y=y, sample_weight=sample_weight, offset=offset)
    if (survey := reduced(_joined, each(_survey, chunks, settings)).compute()) is None:
        raise ValueError("X is empty")
    if not survey.heaviest:
        raise ValueError("sample_weight is all zero, which leaves no rows")
    classes, numbers = _classes(survey, class_weight) if settings.classifies else (None, None)
    passes = _Spread(chunks, _Reading(settings.spec(classes), loss, numbers, survey.heaviest), survey.columns)
    return fit_passes(passes, settings, classes, usable_names(survey.names), init, progress, callback)
