"""Fast in-place gradient descent for linear models, and the exact, tie-aware AUC."""

import importlib
from typing import Any

from . import _threadpoolctl  # noqa: F401
from ._descent import gd, gradient, risk, sgd
from ._errors import ConvergenceWarning, FastgdWarning, UndefinedMetricWarning
from ._fit.api import fit
from ._load import load
from ._metrics.accumulator import AUCAccumulator
from ._metrics.auc import auc
from ._metrics.columns import auc_columns
from ._metrics.curves import (
    PrecisionRecallCurve,
    ROCCurve,
    Threshold,
    average_precision,
    best_threshold,
    precision_recall_curve,
    roc_curve,
)
from ._metrics.groups import GroupAUC, auc_by_group
from ._metrics.inference import AUCInterval, AUCTest, auc_ci, auc_test
from ._metrics.mannwhitney import MannWhitneyResult, mannwhitneyu
from ._model import Model
from ._online import Online
from ._run import DivergenceError, Run
from ._runtime import get_num_threads, set_num_threads, show_config

__all__ = [
    "AUCAccumulator",
    "AUCInterval",
    "AUCTest",
    "ConvergenceWarning",
    "DivergenceError",
    "FastgdWarning",
    "GroupAUC",
    "MannWhitneyResult",
    "Model",
    "Online",
    "PrecisionRecallCurve",
    "ROCCurve",
    "Run",
    "Threshold",
    "UndefinedMetricWarning",
    "auc",
    "auc_by_group",
    "auc_ci",
    "auc_columns",
    "auc_test",
    "average_precision",
    "best_threshold",
    "fit",
    "gd",
    "get_num_threads",
    "gradient",
    "load",
    "mannwhitneyu",
    "precision_recall_curve",
    "risk",
    "roc_curve",
    "set_num_threads",
    "sgd",
    "show_config",
]


def __getattr__(name: str) -> Any:
    """The adapters and the version cost an import each, so they wait until they are asked for."""
    if name in ("dask", "plot", "sklearn"):
        return importlib.import_module(f".{name}", __name__)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fastgd")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
