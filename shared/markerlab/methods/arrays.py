"""Names for the array types that the methods exchange."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Texts = NDArray[np.object_]
# Of either precision, which a function then keeps.
Reals = TypeVar("Reals", Floats, Singles)
