"""Fast in-place gradient descent for linear models, and the exact, tie-aware AUC."""

from . import _threadpoolctl  # noqa: F401
from ._errors import ConvergenceWarning, FastgdWarning, UndefinedMetricWarning
from ._runtime import get_num_threads, set_num_threads, show_config
from .metrics import *  # noqa: F403

__all__ = [
    "ConvergenceWarning",
    "FastgdWarning",
    "UndefinedMetricWarning",
    "get_num_threads",
    "set_num_threads",
    "show_config",
]
