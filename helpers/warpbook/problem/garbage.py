"""What outputs, padding and guard zones hold before a launch."""

import math
from typing import Any

import numpy as np

from warpbook.problem.cases import Size, as_shape

# As a float32 this is a signalling NaN, which no arithmetic produces or passes on unchanged.
_PATTERN = np.array([0xA5, 0x7F], np.uint8)


def garbage(size: Size, dtype: Any) -> np.ndarray:
    element = np.resize(_PATTERN, np.dtype(dtype).itemsize)
    shape = as_shape(size)
    values: np.ndarray = np.tile(element, math.prod(shape)).view(dtype)
    return values.reshape(shape)


def is_garbage(array: np.ndarray) -> np.ndarray:
    bits = f"u{array.itemsize}" if array.itemsize in (1, 2, 4, 8) else f"V{array.itemsize}"
    return np.asarray(array.view(bits) == garbage(1, array.dtype).view(bits))
