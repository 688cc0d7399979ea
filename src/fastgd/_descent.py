"""The risk, its gradient, and descent on it in place."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _inputs
from ._errors import ConvergenceWarning
from ._inputs import Sparse
from ._objective import Objective, refuse_overflow
from ._run import Run, Steps, descend
from ._types import Data

_NUMBERS = {int, float}


def risk(
    X: Data,
    y: Data,
    w: Data,
    *,
    loss: str = "squared",
    l2: float = 0.0,
    l1: float = 0.0,
    intercept: bool = False,
    sample_weight: Data = None,
    offset: Data = None,
    delta: float = 1.35,
) -> float:
    """Return ``Σ sᵢ·loss(yᵢ, xᵢ·w + b + offsetᵢ) / Σ sᵢ + l2/2·‖w‖₂² + l1·‖w‖₁``.

    Parameters
    ----------
    X : array, data frame, tensor or sparse matrix of shape (n, d)
    y : array of shape (n,)
        Real targets, or classes: booleans, {0, 1} or {-1, 1} for two, and 0 to k - 1 for more.
    w : array of shape (d,), or (k, d) for k >= 3 classes
        With `intercept`, each row has one more entry, its last, which is b.
    loss : {"squared", "huber", "poisson", "logistic", "hinge", "squared_hinge"}
        "squared" is ½(y - z)². "logistic" is softmax cross-entropy for three or more classes.
    l2, l1 : float
        The penalties. They leave out the intercept.
    intercept : bool
    sample_weight : array of shape (n,), optional
        Repetition: weight 2 is the row twice, and weight 0 is no row.
    offset : array of shape (n,), or (n, k) for k >= 3 classes, optional
    delta : float
        Where the Huber loss turns from quadratic to linear.

    Examples
    --------
    >>> fastgd.risk([[1.0], [2.0]], [1, 4], [1.0])
    1.0
    """
    objective = Objective(X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta)
    value = objective.problem.risk(objective.flat)
    if value != value:
        refuse_overflow(objective.X, "the risk")
    return value


def gradient(
    X: Data,
    y: Data,
    w: Data,
    *,
    loss: str = "squared",
    l2: float = 0.0,
    l1: float = 0.0,
    intercept: bool = False,
    sample_weight: Data = None,
    offset: Data = None,
    delta: float = 1.35,
    out: Data = None,
) -> Any:
    """Return the gradient of `risk` without its `l1` term, shaped like `w`.

    Parameters
    ----------
    X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta
        As in `risk`.
    out : float32 or float64 array or tensor, optional
        Where to write the result, which is then returned. By default it is a new array, float32 if `w` is.

    Examples
    --------
    >>> fastgd.gradient([[1.0], [2.0]], [1, 4], [1.0])
    array([-2.])
    """
    objective = Objective(X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta)
    shape = objective.w.shape
    room = None if out is None else _inputs.writable(out, "out", objective.inputs() | {"w": objective.w})
    if room is not None and room.shape != shape:
        raise ValueError(f"out must have the shape of w, {shape}, not {room.shape}")
    if (result := objective.problem.gradient(objective.flat)) is None:
        refuse_overflow(objective.X, "the gradient")
    result = result.reshape(shape)
    if room is None:
        return result.astype(np.float32) if objective.w.dtype.char == "f" else result
    room[...] = result
    return out


def _suits_lazy_updates(objective: Objective) -> bool:
    """Whether SGD's updates, which touch only nonzeros, cost less than sweeps over `w`."""
    X, depth = objective.X, 4 if objective.flat.size > 2**19 else 1  # a longer w leaves the cache
    return isinstance(X, Sparse) and not (X.by_columns or objective.l1) and len(X.data) < depth * X.shape[1]


def gd(
    X: Data,
    y: Data,
    w: Data,
    *,
    loss: str = "squared",
    l2: float = 0.0,
    l1: float = 0.0,
    intercept: bool = False,
    sample_weight: Data = None,
    offset: Data = None,
    delta: float = 1.35,
    step: Data = "auto",
    decay: float = 0.0,
    momentum: float = 0.0,
    nesterov: bool = False,
    max_iter: int | None = None,
    tol: float | None = None,
    trace: bool | int = False,
    callback: Callable[[int, Any], object] | None = None,
) -> Run:
    """Minimise `risk` by gradient descent, updating `w` in place.

    Parameters
    ----------
    X, y, loss, l2, l1, intercept, sample_weight, offset, delta
        As in `risk`. `l1` is a proximal step, and gives exact zeros.
    w : float32 or float64 array or CPU tensor
        The start, and afterwards the result. After an error it is as it was passed.
    step : "auto", float or sequence of float
        "auto" is 1 over the risk's largest curvature, shortened if an update proves it too long.
    decay : float
        Update k, from 0, takes ``step * (k + 1)**-decay``.
    momentum : float
    nesterov : bool
        As in ``torch.optim.SGD``.
    max_iter : int, optional
        The most updates: by default 1000, or the length of a sequence of steps.
    tol : float, optional
        Stop when the gradient is this small beside the gradient at w = 0: by default 1e-8, or 1e-5 when both
        `X` and `w` are float32. With 0, make exactly `max_iter` updates.
    trace : bool or int
        Record the risk and `w` at the start and after every update, or every `trace`-th.
    callback : callable, optional
        Called as ``callback(n_iter, w)`` after each update. It may edit `w`; a true result stops the run.

    Returns
    -------
    Run

    Raises
    ------
    DivergenceError
        If the risk stops being finite, or ends over ten times its start.

    Warns
    -----
    ConvergenceWarning
        If `tol` is positive and the updates run out.

    Examples
    --------
    >>> w = np.zeros(2)
    >>> fastgd.gd([[0.0], [1.0], [2.0]], [1, 3, 5], w, intercept=True).converged
    True
    >>> w.round(4)
    array([2., 1.])
    """
    if (
        sample_weight is offset is callback is None
        and trace is nesterov is False
        and {type(decay), type(momentum), type(tol)} <= _NUMBERS
        and decay == momentum == tol == 0
        and (result := _core.plain_steps(X, y, w, loss, l2, l1, intercept, delta, step, max_iter))
    ):
        return Run(*result)
    objective = Objective(X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta, in_place=True)
    steps = Steps(step, decay, momentum, nesterov)
    updates = steps.count(None if max_iter is None else _inputs.integer(max_iter, "max_iter"), 1000)
    tolerance = (1e-5 if objective.narrow else 1e-8) if tol is None else _inputs.number(tol, "tol")
    curvature = objective.curvature() if steps.automatic else 0.0
    anneal = steps.automatic and loss == "hinge"  # a fixed step would hop around the kinks for ever
    plain = not (tolerance or steps.automatic or steps.momentum) and trace is False and callback is None
    lazy = plain and _suits_lazy_updates(objective)
    run = descend(
        objective, w, steps, updates, anneal, trace, callback,
        lambda d: d.sgd(objective.rows, "cyclic", 0, False) if lazy else d.gd(tolerance, curvature),
        may_pack=not lazy or objective.outputs == 1,  # several outputs of a column fill their cache lines anyway
    )  # fmt: skip
    if tolerance and not run.converged and run.n_iter == updates:
        warnings.warn(
            f"gd made all its {updates} updates without meeting tol={tolerance:g}. Allow more with max_iter, "
            "add momentum, or use fastgd.fit, which does not depend on the columns' scales",
            ConvergenceWarning,
            stacklevel=2,
        )
    return run


def sgd(
    X: Data,
    y: Data,
    w: Data,
    *,
    loss: str = "squared",
    l2: float = 0.0,
    l1: float = 0.0,
    intercept: bool = False,
    sample_weight: Data = None,
    offset: Data = None,
    delta: float = 1.35,
    step: Data = "auto",
    decay: float = 0.0,
    momentum: float = 0.0,
    nesterov: bool = False,
    batch_size: int = 1,
    epochs: int | None = None,
    max_iter: int | None = None,
    sampling: str = "shuffle",
    seed: int = 0,
    average: bool = False,
    trace: bool | int = False,
    callback: Callable[[int, Any], object] | None = None,
) -> Run:
    """Minimise `risk` by stochastic gradient descent, updating `w` in place.

    Parameters
    ----------
    X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta, decay, momentum, nesterov, trace
        As in `gd`.
    step : "auto", float or sequence of float
        "auto" starts at 1 over a batch's largest curvature and anneals to 0 over the run.
    batch_size : int
        Rows per update, at most n. An epoch's last batch may be shorter.
    epochs : int, optional
        By default 5, or as many as a sequence of steps lasts.
    max_iter : int, optional
        The number of updates, in place of `epochs`.
    sampling : {"shuffle", "replace", "cyclic"}
        A new permutation each epoch, independent uniform draws, or the rows in order.
    seed : int
    average : bool
        Give the mean of the iterates after each update, in `w` and in the trace.
    callback : callable, optional
        Called as ``callback(n_iter, w)`` after each epoch. It may edit `w`; a true result stops the run.

    Returns
    -------
    Run

    Raises
    ------
    DivergenceError
        As in `gd`.

    Examples
    --------
    >>> w = np.zeros(2)
    >>> fastgd.sgd([[0.0], [1.0], [2.0]], [1, 3, 5], w, intercept=True, epochs=300).n_iter
    900
    >>> w.round(4)
    array([2., 1.])
    """
    objective = Objective(X, y, w, loss, l2, l1, intercept, sample_weight, offset, delta, in_place=True, by_rows=True)
    steps = Steps(step, decay, momentum, nesterov)
    batch = min(_inputs.integer(batch_size, "batch_size", 1), objective.rows)
    per_epoch = -(-objective.rows // batch)
    asked = None if epochs is None else _inputs.integer(epochs, "epochs", 0, 2**62 // per_epoch) * per_epoch
    updates = steps.count(asked if max_iter is None else _inputs.integer(max_iter, "max_iter"), 5 * per_epoch)
    _inputs.choice(sampling, "sampling", ("shuffle", "replace", "cyclic"))
    seed = _inputs.integer(seed, "seed", 0, 2**64 - 1)
    if steps.automatic:
        # Drawn with replacement, even a batch of n rows may repeat the longest.
        like = batch - (sampling == "replace" and batch == objective.rows > 1)
        steps.size = objective.safe_step(like, sampling == "cyclic") * (1 - steps.momentum)
        if loss == "poisson":  # a mean far above every y would otherwise outgrow any step
            objective.delta = objective.curvature()
            objective.problem = objective.to_core(objective.X)
    return descend(
        objective, w, steps, updates, steps.automatic, trace, callback,
        lambda d: d.sgd(batch, sampling, seed, bool(average)), may_pack=steps.momentum > 0, batch=batch,
    )  # fmt: skip
