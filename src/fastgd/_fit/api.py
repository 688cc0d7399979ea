"""`fit` itself: from the caller's arguments to the solver, and from its solution to a `Model`."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import _inputs
from .._errors import ConvergenceWarning
from .._inputs.containers import column_names
from .._inputs.labels import describe
from .._inputs.vectors import as_float64, check_finite
from .._losses import LOSSES, check_loss, kernel_name, targets
from .._model import Model, usable_names
from .._objective import offsets_of
from .._types import Array, Data, Floats
from .classes import numbered_rows
from .packed import solve_rows
from .passes import Passes, Spec
from .rows import Rows
from .solver import Watcher, solve

_WARNINGS = {
    "separable": "the classes are separable, so without a penalty the risk has no minimum. These coefficients "
    "separate them, but their size is arbitrary; set l2 > 0 for a unique model",
    "unbounded": "some rows are separable from the rest, such as a level whose rows all have one class or a count "
    "of 0, so without a penalty the risk has no minimum. It is within tol of its lower limit, but some coefficients "
    "are of arbitrary size; set l2 > 0 for a unique model",
    "stuck": "fit stopped short of tol because rounding hides any further gain; the columns are too nearly "
    "collinear, which a small l2 cures, or an outlier is over 1e9 times the other values",
    "out of iterations": "fit made all of its max_iter iterations without reaching the optimum",
}


class Settings:
    """The checked options of `fit` that do not depend on where the data is."""

    def __init__(
        self,
        loss: str,
        l2: float,
        l1: float,
        intercept: bool,
        delta: float,
        tol: float,
        max_iter: int,
        class_weight: Any,
    ) -> None:
        self.delta = check_loss(loss, delta)
        if loss == "hinge":
            raise ValueError("fit needs a smooth loss: use loss='squared_hinge', or fastgd.sgd for the plain hinge")
        self.loss, self.classifies, self.intercept = loss, LOSSES[loss].classifies, bool(intercept)
        if class_weight is not None and not self.classifies:
            raise ValueError(f"class_weight needs a classifier's loss, not {loss!r}")
        self.l2, self.l1 = _inputs.number(l2, "l2"), _inputs.number(l1, "l1")
        self.tol, self.max_iter = (
            max(_inputs.number(tol, "tol", high=1), 1e-18),
            _inputs.integer(max_iter, "max_iter"),
        )

    def spec(self, classes: Array | None) -> Spec:
        """The objective for these classes."""
        if classes is not None and len(classes) < 2:
            raise ValueError(f"y has only one class, {describe(classes.tolist())}, and a classifier needs two")
        outputs = 1 if classes is None or len(classes) == 2 else len(classes)
        return Spec(kernel_name(self.loss, outputs), outputs, self.intercept, self.l2, self.l1, self.delta)


def _start(init: Data, spec: Spec, columns: int, classes: Array | None, names: Any) -> Floats:
    shape = spec.outputs, columns + spec.intercept
    if isinstance(init, Model):
        if classes is not None and init.classes is not None and classes.tolist() != init.classes.tolist():
            raise ValueError(f"init has other classes than y: {describe(init.classes.tolist())}")
        coef = np.atleast_2d(init.coef)
        if names and init.feature_names and names != init.feature_names and {*names} == {*init.feature_names}:
            coef = coef[:, [init.feature_names.index(name) for name in names]]
        init = np.column_stack([coef, np.atleast_1d(init.intercept)]) if spec.intercept else coef
    w, missing = _inputs.unwrap(init, "init")
    _inputs.refuse_missing(missing, "init")
    w = np.atleast_2d(as_float64(w, "init"))
    check_finite(w, "init")
    if w.shape == (spec.outputs, columns) != shape:
        w = np.column_stack([w, np.zeros(len(w))])
    if w.shape != shape:
        raise ValueError(f"init must be a Model of these columns, or coefficients of shape {shape}, not {w.shape}")
    return w


@contextlib.contextmanager
def _watcher(callback: Callable[[int, Floats], object] | None, progress: bool) -> Iterator[Watcher]:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {type(callback).__name__}")
    with contextlib.ExitStack() as stack:
        bar = None
        if progress:
            from tqdm.auto import tqdm

            bar = stack.enter_context(tqdm(desc="fit", delay=0.5))

        def watch(n_iter: int, coefficients: Callable[[], Floats], risk: float) -> object:
            if bar is not None:
                bar.set_postfix_str(f"risk={risk:.9g}", refresh=False)
                bar.update()
            if callback is None:
                return False
            w = coefficients()
            return callback(n_iter, w[0] if len(w) == 1 else w)

        yield watch


def fit_passes(
    passes: Passes,
    settings: Settings,
    classes: Array | None,
    names: tuple[Any, ...] | None,
    init: Data,
    progress: bool,
    callback: Callable[[int, Floats], object] | None,
) -> Model:
    """Solve, warn and build the model. It must be called by the public function itself."""
    spec, columns = passes.spec, passes.columns
    start = None if init is None else _start(init, spec, columns, classes, names)
    watcher = _watcher(callback, progress) if progress or callback is not None else contextlib.nullcontext()
    # Trial steps may overflow. The solver checks its sums, so NumPy's warnings would only be noise.
    with watcher as watch, np.errstate(all="ignore"):
        plan = start, settings.tol, settings.max_iter, watch
        w, risk, n_iter, ending = solve_rows(passes, *plan) if isinstance(passes, Rows) else solve(passes, *plan)
    if ending in _WARNINGS:
        warnings.warn(_WARNINGS[ending], ConvergenceWarning, stacklevel=3)
    w = w if spec.intercept else np.column_stack([w, np.zeros(len(w))])
    return Model(settings.loss, w, classes, names, float(risk), n_iter, ending == "converged")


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
    """Return the model that minimises `risk`, on raw data, with no step size and no scaling.

    Where squared-loss minimisers are many, it is the one whose coefficients have the least norm.

    Parameters
    ----------
    X, l2, l1, intercept, sample_weight, offset, delta
        As in `risk`.
    y : array of shape (n,)
        Real targets, or for a classifier labels of any type.
    loss : {"squared", "huber", "poisson", "logistic", "squared_hinge"}
    class_weight : dict or "balanced", optional
        Multiplies `sample_weight`. "balanced" gives every class the same total.
    tol : float
        How far the risk may be above its minimum, as a share of the risk. For "poisson" that is the risk above a
        perfect fit's.
    max_iter : int
    init : Model or array, optional
        Where to start: an earlier model, or coefficients with the intercept last.
    progress : bool
        Show a bar once the fit has taken half a second. It needs tqdm.
    callback : callable, optional
        Called as ``callback(n_iter, w)`` after each iteration, with the intercept last in `w`. A true result stops
        the fit.

    Warns
    -----
    ConvergenceWarning
        If the optimum was not reached, or none exists, as with separable classes and no penalty.

    Examples
    --------
    >>> model = fastgd.fit([[1000], [2000], [3000]], [2001, 4001, 6001])
    >>> model.coef.round(9), round(model.intercept, 9)
    (array([2.]), 1.0)
    """
    settings = Settings(loss, l2, l1, intercept, delta, tol, max_iter, class_weight)
    _inputs.check_indexes(X=X, y=y, sample_weight=sample_weight, offset=offset)
    table = _inputs.matrix(X)
    rows, classes = table.shape[0], None
    weights = None if sample_weight is None else _inputs.relative(_inputs.weights(sample_weight))
    _inputs.check_lengths("X", rows, sample_weight=weights)
    if settings.classifies:
        classes, numbers, weights = numbered_rows(y, weights, class_weight, rows)
    else:
        numbers = targets(y, loss)
    spec = settings.spec(classes)
    offsets = None if offset is None else offsets_of(offset, spec.outputs)
    _inputs.check_lengths("X", rows, y=numbers, offset=offsets)
    passes = Rows(spec, table, numbers, weights, offsets)
    return fit_passes(passes, settings, classes, usable_names(column_names(X)), init, progress, callback)
