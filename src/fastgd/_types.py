"""Type aliases shared by the package."""

from typing import Any

import numpy as np

type Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
type Floats = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
type Mask = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]

# Any container that `fastgd._inputs` converts. Naming them would mean importing their libraries.
type Data = Any
