"""Fast in-place gradient descent for linear models, and the exact, tie-aware AUC."""

from . import _threadpoolctl  # noqa: F401
from ._descent import gd, gradient, risk, sgd
from ._errors import ConvergenceWarning, FastgdWarning, UndefinedMetricWarning
from ._run import DivergenceError, Run
from ._runtime import get_num_threads, set_num_threads, show_config
from .metrics import *  # noqa: F403

__all__ = [
    "ConvergenceWarning",
    "DivergenceError",
    "FastgdWarning",
    "Run",
    "UndefinedMetricWarning",
    "gd",
    "get_num_threads",
    "gradient",
    "risk",
    "set_num_threads",
    "sgd",
    "show_config",
]
