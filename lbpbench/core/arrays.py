"""The name that annotations give to any NumPy array."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
