"""The address space. Every array has a region of its own, far from all others, so a stray index
is caught and named instead of landing in a neighbour.

A 64-bit address is its region's number << 40, plus an offset from the region's middle. Shared
addresses fit 32 bits: a block's rank in its cluster << 27, the variable's number << 20, an offset.
"""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.ptx import BITS, UnsupportedError, Variable

REGION_SHIFT, SHARED_SHIFT, RANK_SHIFT = 40, 20, 27
SHARED_REGION = 1 << 20
SHARED_WINDOW = SHARED_REGION << REGION_SHIFT | 1 << (REGION_SHIFT - 1)
"""Added to a shared address, this makes it a generic one."""
GRID_WORKSPACE = 1
FIRST_ARGUMENT = 2
_FIRST_VARIABLE, _FIRST_FILE_VARIABLE = 1 << 12, 1 << 18
DYNAMIC_SHARED = Variable("dynamic shared memory", "shared", None, 4)
RESERVED_SHARED = Variable("reserved shared memory", "shared", 1024, 4)


def region_start(number: int) -> int:
    return number << REGION_SHIFT | 1 << (REGION_SHIFT - 1)


def round_up(size: int) -> int:
    return -(-size // 16) * 16


class UnsetBytes:
    """The bytes of a region that nothing has written, addressed by word as accesses are."""

    def __init__(self, flags: np.ndarray, lead: int) -> None:
        self._padded = np.zeros(round_up(lead + flags.size), bool)
        self.flags = self._padded[lead : lead + flags.size]
        self.flags[:] = flags

    def at(self, index: np.ndarray, size: int) -> np.ndarray:
        # A word goes by its first byte, because a struct's padding comes after its fields.
        return self._padded[::size].take(index)

    def clear(self, index: np.ndarray, size: int, count: int = 1) -> None:
        for word in range(count):
            self._padded.view(BITS[size])[word:][index] = 0


@dataclass(eq=False)
class Region:
    array: ArrayInfo
    start: int
    """The address of its first byte."""
    size: int
    data: np.ndarray
    stride: int = 0
    """Bytes from one owner's copy to the next: a block owns shared memory, a thread local."""
    starts_unset: bool = False
    is_dynamic: bool = False
    is_internal: bool = False
    """The driver's memory, not the kernel's: neither counted nor drawn."""
    is_literal: bool = False
    """The compiler's constants: counted, and not drawn."""
    in_place: bool = False
    """Whether writes go straight to the caller's memory."""
    written: bool = False
    garbage: np.ndarray | None = None
    """In global or constant memory: a flag for each byte that was unset when the launch began."""
    unset: UnsetBytes | None = None
    """Those of them that this run has not written."""
    source: np.ndarray = field(init=False)
    """The caller's memory. In global memory, `data` becomes a copy of it at the first write."""
    _views: dict[int, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.source = self.data
        self.name, self.space = self.array.name, self.array.space
        self.element_size = self.array.dtype.itemsize

    @property
    def is_drawn(self) -> bool:
        return not (self.is_internal or self.is_literal)

    @property
    def lead(self) -> int:
        """Offsets count from the 16-byte boundary this far before the first byte."""
        return self.start % 16

    def words(self, size: int) -> np.ndarray:
        """The data as unsigned words, from the first aligned one."""
        if size not in self._views:
            aligned = self.data[-self.lead % size :]
            self._views[size] = aligned[: aligned.size // size * size].view(BITS[size])
        return self._views[size]

    def word_index(self, index: np.ndarray, size: int) -> np.ndarray:
        return index + -self.lead // size if self.lead else index

    def start_with_garbage(self, flags: np.ndarray | None) -> None:
        if flags is not None and flags.any():
            self.garbage, self.unset = flags, UnsetBytes(flags, self.lead)

    def prepare_to_write(self) -> None:
        if not self.written:
            self.written = True
            if self.space == "global" and not self.in_place:
                self.data, self._views = self.data.copy(), {}

    def commit(self) -> None:
        if self.data is not self.source:
            self.source[:] = self.data

    def byte(self, offset: Any) -> Any:
        """An offset into `data`, as a byte of the array that its owner sees."""
        return (offset - self.lead) % self.stride if self.stride else offset - self.lead

    def describe(self, byte: int) -> str:
        return self.array.describe(byte)


class AddressMap:
    """The addresses of a program's variables, handed out as the code mentions them."""

    def __init__(self) -> None:
        self._addresses: dict[Variable, int] = {}
        self.variables: dict[int, Variable] = {}
        """By region number; for shared variables, by minus their number."""
        self.functions: list[str] = []
        self._shared_count = 0

    def function_address(self, name: str) -> int:
        if name not in self.functions:
            self.functions.append(name)
        return self.functions.index(name) + 1

    def address(self, variable: Variable) -> int:
        if variable.size is None and variable is not DYNAMIC_SHARED:
            return self.address(DYNAMIC_SHARED)
        if variable not in self._addresses:
            if variable.space == "shared":
                self._shared_count += 1
                number = -self._shared_count
                address = self._shared_count << SHARED_SHIFT | 1 << (SHARED_SHIFT - 1)
                if address >> RANK_SHIFT:
                    raise UnsupportedError("more than 127 shared variables")
            else:
                number = self._region_number(variable)
                address = region_start(number) + variable.offset % 256
            self._addresses[variable], self.variables[number] = address, variable
        return self._addresses[variable]

    def _region_number(self, variable: Variable) -> int:
        if variable.space not in ("global", "const"):
            return _FIRST_VARIABLE + len(self.variables)
        # A pointer to it may be kept in memory that both builds read, so they must agree.
        number = _FIRST_FILE_VARIABLE + zlib.crc32(variable.name.encode()) % (1 << 19)
        while number in self.variables:
            number += 1
        return number


def host_address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])


def offset_in_allocation(array: np.ndarray) -> int:
    """On a GPU an allocation is aligned, and a view is as far off as it starts inside it.

    Memory that NumPy does not own, such as a tensor's, is taken to come in blocks of 64 bytes.
    """
    root: Any = array
    while getattr(root, "base", None) is not None:
        root = root.base
    if isinstance(root, np.ndarray):
        return host_address(array) - host_address(root)
    return 0 if isinstance(root, bytes | bytearray | memoryview) else host_address(array) % 64


def with_gaps(value: Any) -> Any:
    """A strided array as all the memory from its first element to its last."""
    if not isinstance(value, np.ndarray) or value.flags.c_contiguous:
        return value
    low, high = np.lib.array_utils.byte_bounds(value)
    length = (high - low) // value.itemsize
    return np.lib.stride_tricks.as_strided(value, (length,), (value.itemsize,))
