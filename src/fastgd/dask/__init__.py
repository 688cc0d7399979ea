"""`auc` and `fit` on Dask arrays and data frames, on any scheduler. They need the ``dask`` extra."""

from ._auc import auc
from ._fit import fit

__all__ = ["auc", "fit"]
