"""Fast in-place gradient descent for linear models, and the exact, tie-aware AUC."""

from . import _threadpoolctl  # noqa: F401
from ._descent import gd, gradient, risk, sgd
from ._errors import ConvergenceWarning, FastgdWarning, UndefinedMetricWarning
from ._fit.api import fit
from ._load import load
from ._metrics.accumulator import AUCAccumulator
from ._metrics.auc import auc
from ._metrics.columns import MannWhitneyResult, auc_columns, mannwhitneyu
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
