"""An array as its author knows it: by name, type and shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpbook.compiler.variables import ArrayType
from warpbook.words import plural

_BYTE = "byte"


def untyped(size: int) -> ArrayType:
    """For memory whose type the compiler did not record."""
    return ArrayType(_BYTE, np.dtype(np.uint8), (size,))


def field_at(dtype: np.dtype, byte: int) -> tuple[str, np.dtype, int]:
    """The number that lies at this byte of a struct: its path, such as `.b[2]`, type and offset."""
    if dtype.subdtype:
        base, shape = dtype.subdtype
        number, within = divmod(byte, base.itemsize)
        path, found, start = field_at(base, within)
        return _brackets(unravel(number, shape)) + path, found, byte - within + start
    for name, (inner, offset, *_) in (dtype.fields or {}).items():
        if offset <= byte < offset + inner.itemsize:
            path, found, start = field_at(inner, byte - offset)
            return f".{name}{path}", found, offset + start
    return "", dtype, 0


def unravel(number: int, shape: Sequence[int]) -> tuple[int, ...]:
    """An element's indexes. The first takes whatever lies outside the array."""
    indexes = []
    for length in reversed(shape[1:]):
        number, index = divmod(number, max(length, 1))
        indexes.append(index)
    return (number, *reversed(indexes))


def _brackets(indexes: Sequence[int]) -> str:
    return "".join(f"[{index}]" for index in indexes)


@dataclass(frozen=True)
class ArrayInfo:
    name: str
    space: str
    type: ArrayType
    is_argument: bool = False
    """Then its shape is the host's, and the kernel sees a flat pointer."""

    @property
    def dtype(self) -> np.dtype:
        return self.type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.type.shape

    @property
    def length(self) -> int:
        return math.prod(self.shape)

    @property
    def is_typed(self) -> bool:
        return self.type.element != _BYTE

    @cached_property
    def cell_size(self) -> int:
        """A cell is what a picture draws as one: an element, or one number of a struct."""
        first = field_at(self.dtype, 0)[1].itemsize
        return math.gcd(first, self.dtype.itemsize)

    @property
    def cells(self) -> int:
        return self.type.size // self.cell_size

    def cells_at(self, offsets: np.ndarray, width: int) -> np.ndarray:
        """A row for each of these accesses, of the cells that it covers."""
        first_bytes = offsets[:, None] + np.arange(0, width, self.cell_size)
        return np.asarray(first_bytes // self.cell_size)

    def describe(self, byte: int) -> str:
        """The element at this byte, such as `tile[3][32]`, or `x[3, 32]` for a host's array."""
        number, within = divmod(byte, self.dtype.itemsize)
        if not self.is_typed or (number and not self.shape):
            return f"byte {byte} of {self.name}"
        is_inside = 0 <= number < self.length
        if self.is_argument and not (is_inside and self.shape):
            return f"{self.name}[{number}]"
        path = field_at(self.dtype, within)[0] if is_inside else ""
        if self.is_argument:
            return f"{self.name}{list(unravel(number, self.shape))}{path}"
        indexes = unravel(number, self.shape) if self.shape else ()
        return self.subscripted(indexes) + path

    def subscripted(self, indexes: Sequence[int]) -> str:
        return self.name + _brackets(indexes)

    def extent(self) -> str:
        """Such as "tile has 32 x 33 elements of type float"."""
        if not self.is_typed:
            return f"{self.name} has {plural(self.length, 'byte')}"
        if not self.shape:
            return f"{self.name} is one {self.type.element}, of {plural(self.type.size, 'byte')}"
        sizes = " x ".join(f"{length:,}" for length in self.shape)
        count = plural(self.length, "element")
        if len(self.shape) == 1:
            return f"{self.name} has {count} of type {self.type.element}"
        if self.is_argument:
            return f"{self.name} has {count} of type {self.type.element}, as {sizes}"
        return f"{self.name} has {sizes} elements of type {self.type.element}"
