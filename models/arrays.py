"""Names for the arrays that pass between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""uint8 pixels, (height, width, 3), in BGR order. A batch has one more axis in front."""

Array: TypeAlias = NDArray[Any]
"""Any other array; each use states its shape."""
