"""Type aliases shared by the package."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Floats = np.ndarray[Any, np.dtype[np.float64]]
type Mask = np.ndarray[Any, np.dtype[np.bool_]]

# Any container that `fastgd._inputs` converts. Naming them would mean importing their libraries.
type Data = Any
