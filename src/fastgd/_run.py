"""What `gd` and `sgd` share: step options, traces, callbacks, and the verdict on how a run ended."""

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core, _inputs
from ._inputs import Sparse
from ._inputs.packing import packed
from ._inputs.vectors import check_finite
from ._objective import Objective, refuse_overflow
from ._types import Array, Data, Floats

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class Run(NamedTuple):
    """The result of `gd` or `sgd`.

    Attributes
    ----------
    n_iter : int
        The updates made.
    converged : bool
        Whether `gd` met its `tol`. `sgd` has no such test, so there it is False.
    risk : float
        The risk at the final `w`.
    step : float
        The step before any decay or annealing, or the first of a sequence.
    risks, path, updates : ndarray or None
        With `trace`: the risk, `w` and the number of updates made, at each record.

    Examples
    --------
    >>> fastgd.gd([[1.0], [1.0]], [2, 4], np.zeros(1), step=1.0)
    Run(n_iter=1, converged=True, risk=0.5, step=1)
    """

    n_iter: int
    converged: bool
    risk: float
    step: float
    risks: Floats | None = None
    path: Floats | None = None
    updates: Array | None = None

    def __repr__(self) -> str:
        trace = "" if self.risks is None else f", trace of {len(self.risks)} records"
        return (
            f"Run(n_iter={self.n_iter}, converged={self.converged}, risk={self.risk:.6g}, step={self.step:.6g}{trace})"
        )


class DivergenceError(ArithmeticError):
    """A run blew up, and `w` was left as it was passed.

    Attributes
    ----------
    run : Run
        The run so far, with its trace if there is one.

    Examples
    --------
    >>> try:
    ...     fastgd.gd([[1.0]], [1.0], np.zeros(1), step=3.0, max_iter=10)
    ... except fastgd.DivergenceError as error:
    ...     print(error.run.n_iter)
    10
    """

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.run)


class Steps:
    """The checked step options. `size` is NaN while it is still to be chosen."""

    def __init__(self, step: Data, decay: float, momentum: float, nesterov: bool) -> None:
        self.decay = _inputs.number(decay, "decay")
        self.momentum, self.nesterov = _inputs.number(momentum, "momentum", high=1), bool(nesterov)
        if nesterov and not self.momentum:
            raise ValueError("nesterov=True needs a momentum above 0")
        self.automatic = isinstance(step, str)
        self.sequence: Floats | None = None
        if self.automatic:
            if step != "auto":
                raise ValueError(f"step must be 'auto', a positive number or a sequence of steps, not {step!r}")
            self.size = math.nan
        elif type(step) is not float and (
            isinstance(step, list | tuple | range) or getattr(step, "shape", None) or hasattr(step, "to_pylist")
        ):
            self.size, self.sequence = 1.0, _inputs.finite(step, "step").copy()
            if self.sequence.min() < 0:
                raise ValueError(f"step is negative at update {(self.sequence < 0).argmax()}")
        else:
            self.size = _inputs.number(step, "step", ends="()")

    def count(self, asked: int | None, default: int) -> int:
        """How many updates to make. Unless a number was `asked` for, a sequence of steps sets it."""
        if self.sequence is None:
            return default if asked is None else asked
        if asked is not None and asked > len(self.sequence):
            raise ValueError(f"step has {len(self.sequence)} entries, but the run makes {asked} updates")
        self.first = float(self.sequence[0])
        self.sequence = self.sequence[:asked]
        return len(self.sequence)


def _trace_room(trace: bool | int, updates: int, size: int) -> tuple[int, Floats | None, Floats | None]:
    every = int(trace) if isinstance(trace, bool | np.bool_) else _inputs.integer(trace, "trace")
    if not every:
        return 0, None, None
    records = 1 + updates // every
    if (needed := 8 * records * (size + 2)) > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        raise MemoryError(
            f"a trace of {records:,} records needs {needed / 2**30:,.0f} GiB, more than this machine has. "
            "Pass trace=m to record every m-th update"
        )
    return every, np.empty(records), np.empty(records * size)


def _relay(callback: Callable[[int, Any], object], given: Data, objective: Objective) -> Callable[[int], object]:
    """Show the iterate to `callback` in the caller's own buffer, and take over what it changes there."""
    if not callable(callback):
        raise TypeError(f"callback must be callable, not {type(callback).__name__}")
    w, iterate = objective.w, objective.flat.reshape(objective.w.shape)

    def call(updates: int) -> object:
        with np.errstate(over="ignore"):
            w[...] = shown = iterate.astype(w.dtype)
        stop = callback(updates, given)
        if (edited := (w != shown) & (shown == shown)).any():
            iterate[edited] = w[edited]
            check_finite(iterate, "w, as the callback left it,")
        return stop

    return call


def _on_used_columns(
    objective: Objective, steps: Steps, on: Callable[[_core.Problem, Floats], _core.Outcome]
) -> _core.Outcome:
    """Run `on` the columns that `packed` keeps. However that ends, `objective.flat` gets its iterate."""
    w = objective.flat.reshape(objective.outputs, -1)
    if not (used := packed(objective.X, objective.intercept, w)):
        return on(objective.problem, objective.flat)
    if math.isnan(steps.size):  # its estimate depends on the columns' numbers
        steps.size = objective.safe_step()
    iterate = w.take(used.places, axis=1).ravel()
    try:
        return on(objective.to_core(used.X), iterate)
    finally:
        for row, values in zip(w, iterate.reshape(len(w), -1), strict=True):
            row[used.places] = values


def descend(
    objective: Objective,
    given: Data,
    steps: Steps,
    updates: int,
    anneal: bool,
    trace: bool | int,
    callback: Callable[[int, Any], object] | None,
    method: Callable[[_core.Descent], _core.Outcome],
    may_pack: bool,
    batch: int | None = None,
) -> Run:
    """Run `method` from the caller's `w`, and write the result there unless the run fails.

    `may_pack` allows it to leave out sparse columns that will stay 0. `batch` is None for `gd`.
    """
    w, flat = objective.w, objective.flat
    every, risks, path = (0, None, None) if trace is False else _trace_room(trace, updates, len(flat))
    relay = None if callback is None else _relay(callback, given, objective)
    start = w if callback is None else w.copy()

    def on(problem: _core.Problem, iterate: Floats) -> _core.Outcome:
        return method(
            _core.Descent(
                problem, iterate, updates, steps.size, steps.sequence, steps.automatic, anneal,
                steps.decay, steps.momentum, steps.nesterov, every, risks, path, relay,
            )
        )  # fmt: skip

    packs = isinstance(objective.X, Sparse) and updates > 4 and may_pack
    try:
        outcome = (
            _on_used_columns(objective, steps, on) if packs and not (every or relay) else on(objective.problem, flat)
        )
        n_iter, converged, risk, step, records, first_risk = outcome
        run = Run(n_iter, converged, risk, step if steps.sequence is None else steps.first)
        if risks is not None and path is not None:
            copy = 2 * records < len(risks) or None  # so that a short trace lets go of the room for a long one
            run = run._replace(
                risks=np.array(risks[:records], copy=copy),
                path=np.array(path[: records * len(flat)].reshape(records, *w.shape), copy=copy),
                updates=np.arange(records) * every,
            )
        if w.itemsize == 4 and not max(map(abs, _core.summarise(flat)[:2])) < _LARGEST_FLOAT32:
            run = run._replace(risk=math.inf)
        if not run.risk <= first_risk:
            _judge(objective, run, start, first_risk, steps, batch)
    except KeyboardInterrupt:
        with np.errstate(over="ignore"):
            w[...] = flat.reshape(w.shape)
        raise
    except BaseException as error:
        w[...] = start
        if isinstance(error, _core.BadInput):
            refuse_overflow(objective.X, "the risk or its curvature")
        raise
    w[...] = flat.reshape(w.shape)
    return run


def _judge(objective: Objective, run: Run, start: Array, first_risk: float, steps: Steps, batch: int | None) -> None:
    """Raise if the run ended more than ten times as high as it started.

    From a start near the optimum, rounding, or SGD's noise, can multiply a tiny risk. So the start counts as at
    least a share of the risk at zero.
    """
    at_zero = objective.problem.risk_at_zero()
    floor = abs(at_zero) * (0.1 if batch else 1e-8 if objective.narrow else 1e-16)
    if math.isnan(first_risk):
        if run.risk <= 9 * floor and objective.loss != "poisson":
            return
        first_risk = (
            objective.problem.risk(start.astype(float).ravel())
            if start.any() or not math.isfinite(run.risk)
            else at_zero
        )
    if run.risk - first_risk <= 9 * max(abs(first_risk), floor):
        return
    if not math.isfinite(first_risk):
        raise _core.BadInput
    stable = objective.safe_step(batch) * (1 - steps.momentum)
    raise DivergenceError(
        f"the risk went from {first_risk:.3g} to {run.risk if run.risk == run.risk else math.inf:.3g} in "
        f"{run.n_iter} updates with step {run.step:.3g}, so w is left as it was. "
        f"A stable step is {stable:.3g}; step='auto' chooses one",
        run,
    )
