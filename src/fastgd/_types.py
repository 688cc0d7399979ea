"""Type aliases shared by the package."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

# Any container that `fastgd._inputs` converts. Naming them would mean importing their libraries.
Data: TypeAlias = Any
