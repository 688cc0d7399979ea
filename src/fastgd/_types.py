"""Type aliases shared by the package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

# Any container that `fastgd._inputs` converts. Naming them would mean importing their libraries.
type Data = Any
