"""What follows the pointer in a PyTorch accessor or TensorInfo, as in stand_ins/tensors.cuh."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warpbook.errors import ArgumentError


@dataclass(frozen=True)
class Layout:
    axes: int
    index_bytes: int
    takes_fewer_axes: bool
    """A TensorInfo does, and ends with their number."""

    def pack(self, shape: Sequence[int], strides: Sequence[int]) -> bytes:
        """Strides are in elements. The errors read on from the name of an argument."""
        unused = self.axes - len(shape)
        if unused < 0 or (unused and not self.takes_fewer_axes):
            most = "at most " if self.takes_fewer_axes else ""
            raise ArgumentError(
                f"needs an array that is {most}{self.axes}D, and got one of shape {tuple(shape)}."
            )
        if max(*shape, *strides, reach(shape, strides)) >= 1 << (8 * self.index_bytes - 1):
            raise ArgumentError(
                f"has {8 * self.index_bytes}-bit indices, too small for an array of shape "
                f"{tuple(shape)}."
            )
        numbers = np.zeros((2, self.axes), f"i{self.index_bytes}")
        numbers[:, : len(shape)] = shape, strides
        if self.takes_fewer_axes:
            return numbers.tobytes() + np.int64(len(shape)).tobytes()  # an int, and its padding
        return numbers.tobytes()

    def type_name(self, element: str) -> str:
        if self.takes_fewer_axes:
            return f"TensorInfo<{element}>"
        return f"PackedTensorAccessor{8 * self.index_bytes}<{element}, {self.axes}>"


def reach(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie from an array's first to its last, gaps included."""
    if 0 in shape:
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
