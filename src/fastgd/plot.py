"""Pictures of classifiers and of descent. They need the ``plot`` extra."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from . import _inputs
from ._metrics.curves import average_precision, precision_recall_curve, roc_curve
from ._metrics.inference import auc_ci
from ._run import DivergenceError, Run
from ._types import Array, Data, Floats

__all__ = ["precision_recall", "roc", "trace"]

_STRIPS = 2000  # across an axis; finer than a screen or a page shows


def _named(given: Any) -> dict[str, Any]:
    """Each input under the start of its legend entry."""
    if not isinstance(given, Mapping):
        return {"": given}
    if not given:
        raise ValueError("there is nothing to plot")
    return {f"{name}: ": value for name, value in given.items()}


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A curve with x in order from 0 to 1, cut to the first, lowest, highest and last point of each thin strip."""
    if len(x) <= 4 * _STRIPS:
        return x, y
    starts = np.unique(np.searchsorted(x, np.linspace(0, 1, _STRIPS, endpoint=False)).clip(max=len(x) - 1))
    ends = np.append(starts[1:], len(x)) - 1
    heights = [y[starts], np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts), y[ends]]
    return np.column_stack([x[starts], x[starts], x[ends], x[ends]]).ravel(), np.column_stack(heights).ravel()


def _unit_square(ax: Axes, xlabel: str, ylabel: str, legend: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    ax.legend(loc=legend, fontsize="small")
    return ax


def _new_axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def roc(
    y_true: Data, y_score: Data, *, threshold: Any = None, level: float = 0.95, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw ROC curves and the chance line, with each AUC and its DeLong interval in the legend.

    Parameters
    ----------
    y_true : array of shape (n,)
    y_score : array of shape (n,), or a dict from each model's name to one
    threshold : float or Threshold, or a dict from some of the names to one, optional
        Marks the operating point of the rule ``score >= threshold``.
    level : float
    ax : Axes, optional
    **options
        `sample_weight`, `pos_label` and `nan_policy`, as in `fastgd.auc`.

    Examples
    --------
    >>> import fastgd.plot
    >>> fastgd.plot.roc([0, 0, 1, 1], {"a": [1, 3, 2, 4], "b": [1, 2, 3, 4]}, threshold=3).get_xlabel()
    'False positive rate'
    """
    models = _named(y_score)
    marks = _named(threshold) if isinstance(threshold, Mapping) else dict.fromkeys(models, threshold)
    if not marks.keys() <= models.keys():
        raise ValueError("threshold names a model that y_score does not")
    curves = [
        (auc_ci(y_true, s, level=level, **options), roc_curve(y_true, s, drop_intermediate=False, **options))
        for s in models.values()
    ]
    ax = _new_axes(ax)
    for name, (interval, (fpr, tpr, thresholds)) in zip(models, curves, strict=True):
        label = f"{name}AUC {interval.auc:.3f} ({level * 100:g}% CI {interval.low:.3f}–{interval.high:.3f})"
        (line,) = ax.plot(*_thinned(fpr, tpr), label=label)
        if (mark := getattr(marks.get(name), "threshold", marks.get(name))) is not None:
            at = np.count_nonzero(thresholds[1:] >= mark)
            ax.plot(fpr[at], tpr[at], "o", color=line.get_color(), label=f"{name}threshold {mark:.3g}")
    if not any(line.get_label() == "chance" for line in ax.lines):
        ax.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="chance")
    return _unit_square(ax, "False positive rate", "True positive rate", "lower right")


def precision_recall(y_true: Data, y_score: Data, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw precision-recall curves as steps, with each average precision in the legend, and the chance level.

    Parameters
    ----------
    y_true, y_score, ax, **options
        As in `roc`.

    Examples
    --------
    >>> import fastgd.plot
    >>> fastgd.plot.precision_recall([0, 0, 1, 1], [1, 3, 2, 4]).get_ylabel()
    'Precision'
    """
    models = _named(y_score)
    curves = [
        (average_precision(y_true, s, **options), precision_recall_curve(y_true, s, **options)) for s in models.values()
    ]
    ax = _new_axes(ax)
    for name, (average, (precision, recall, _)) in zip(models, curves, strict=True):
        ax.plot(*_thinned(recall[::-1], precision[::-1]), drawstyle="steps-pre", label=f"{name}AP {average:.3f}")
    ax.axhline(precision[0], linestyle="--", color="grey", linewidth=1, label="chance")
    return _unit_square(ax, "Recall", "Precision", "best")


def _heights(run: Run, target: Data) -> Array:
    if run.risks is None or run.path is None:
        raise ValueError("the run has no trace; pass trace=True to gd or sgd")
    if target is None:
        return run.risks
    goal, path = _inputs.unwrap(target, "target")[0].ravel(), run.path.reshape(len(run.path), -1)
    if len(goal) != path.shape[1]:
        raise ValueError(f"target has {len(goal)} entries, and w has {path.shape[1]}")
    with np.errstate(all="ignore"):
        return np.asarray(((path - goal) ** 2).sum(axis=1))


def trace(runs: Any, *, target: Data = None, ax: Axes | None = None) -> Axes:
    """Draw the risk of traced runs, or their squared distance from `target`, against the updates, on a log scale.

    A run that diverged leaves through the top of the picture rather than stretch it.

    Parameters
    ----------
    runs : Run or DivergenceError, or a list of them, or a dict from names to them
    target : array shaped like w, optional
    ax : Axes, optional

    Examples
    --------
    >>> import fastgd.plot
    >>> run = fastgd.gd([[1.0]], [1.0], np.zeros(1), step=0.5, trace=True)
    >>> fastgd.plot.trace(run, target=[1.0]).get_yscale()
    'log'
    """
    if isinstance(runs, Run | DivergenceError):
        runs = [runs]
    pairs = list(runs.items()) if isinstance(runs, Mapping) else [(None, run) for run in runs]
    pairs = [(name, getattr(run, "run", run)) for name, run in pairs]
    if not pairs or not all(isinstance(run, Run) for _, run in pairs):
        raise TypeError("runs must be one or more results of gd or sgd")
    curves = [np.nan_to_num(_heights(run, target), nan=np.inf, posinf=np.inf) for _, run in pairs]
    blown = [not np.isfinite(run.risk) or h[-1] > 10 * abs(h[0]) > 0 for (_, run), h in zip(pairs, curves, strict=True)]
    ceiling = max(abs(heights[0]) * 10 if up else heights.max() for heights, up in zip(curves, blown, strict=True))
    ax = _new_axes(ax)
    for (name, run), heights, up in zip(pairs, curves, blown, strict=True):
        label = (f"step {run.step:.3g}" if name is None else str(name)) + (" (diverged)" if up else "")
        ax.plot(run.updates, np.minimum(heights, 1e6 * ceiling), label=label)
    every = np.concatenate(curves)
    if (every < 0).any() or not every.any():  # Poisson's risk can be negative
        ax.set_yscale("symlog", linthresh=float(abs(every[every != 0]).min(initial=1)))
    else:
        ax.set_yscale("log", nonpositive="mask")
    if any(blown) and ceiling > 0:
        lowest = every[every != 0].min()
        ax.set_ylim(lowest - abs(lowest) / 4, ceiling)
    ax.set(xlabel="Update", ylabel="Risk" if target is None else "‖w − w*‖²")
    ax.legend(fontsize="small")
    return ax
