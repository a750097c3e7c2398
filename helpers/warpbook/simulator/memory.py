"""The address space. Every array has a region of its own, far from all others, so a stray index
is caught and named instead of landing in a neighbour.

A 64-bit address is its region's number << 40, plus an offset from the region's middle. Shared
addresses fit 32 bits: a block's rank in its cluster << 27, the variable's number << 20, an offset.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook.simulator.ptx import BITS, UnsupportedError, Variable

REGION_SHIFT, SHARED_SHIFT, RANK_SHIFT = 40, 20, 27
SHARED_REGION = 1 << 20
SHARED_WINDOW = SHARED_REGION << REGION_SHIFT | 1 << (REGION_SHIFT - 1)
"""Added to a shared address, this makes it a generic one."""
GRID_WORKSPACE = 1
FIRST_ARGUMENT = 2
_FIRST_VARIABLE = 1 << 12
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
    name: str
    space: str
    start: int
    """The address of its first byte."""
    size: int
    element_size: int
    data: np.ndarray
    stride: int = 0
    """Bytes from one owner's copy to the next: a block owns shared memory, a thread local."""
    starts_unset: bool = False
    is_dynamic: bool = False
    is_internal: bool = False
    """The driver's memory, not the kernel's: neither counted nor drawn."""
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

    def start_with_garbage(self, flags: np.ndarray) -> None:
        if flags.any():
            self.garbage, self.unset = flags, UnsetBytes(flags, self.lead)

    def prepare_to_write(self) -> None:
        if not self.written:
            self.written = True
            if self.space == "global":
                self.data, self._views = self.data.copy(), {}

    def commit(self) -> None:
        if self.data is not self.source:
            self.source[:] = self.data

    def byte(self, offset: Any) -> Any:
        """An offset into `data`, as a byte of the array that its owner sees."""
        return offset % self.stride if self.stride else offset - self.lead

    def describe(self, byte: int) -> str:
        if self.space == "local":
            return f"byte {byte} of its local arrays"
        if self.space == "shared" and self.size == self.element_size and byte == 0:
            return self.name
        return f"{self.name}[{byte // self.element_size}]"


class AddressMap:
    """The addresses of a program's variables, handed out as the code mentions them."""

    def __init__(self) -> None:
        self._addresses: dict[Variable, int] = {}
        self.variables: dict[int, Variable] = {}
        """By region number; for shared variables, by minus their number."""
        self.dynamic_name = DYNAMIC_SHARED.name
        self.functions: list[str] = []
        self._shared_count = 0

    def function_address(self, name: str) -> int:
        if name not in self.functions:
            self.functions.append(name)
        return self.functions.index(name) + 1

    def address(self, variable: Variable) -> int:
        if variable.size is None and variable is not DYNAMIC_SHARED:
            self.dynamic_name = source_name(variable.name)
            return self.address(DYNAMIC_SHARED)
        if variable not in self._addresses:
            if variable.space == "shared":
                self._shared_count += 1
                number = -self._shared_count
                address = self._shared_count << SHARED_SHIFT | 1 << (SHARED_SHIFT - 1)
                if address >> RANK_SHIFT:
                    raise UnsupportedError("more than 127 shared variables")
            else:
                number = _FIRST_VARIABLE + len(self.variables)
                address = region_start(number)
            self._addresses[variable], self.variables[number] = address, variable
        return self._addresses[variable]


def source_name(symbol: str) -> str:
    """`slots` from _ZZ6kernelE5slots: a mangled name ends in a length and that many letters."""
    if symbol.startswith("_Z"):
        for ending in (symbol, re.sub(r"(_\d+|E)$", "", symbol)):
            for length in range(1, len(ending)):
                if ending[:-length].endswith(str(length)) and not ending[-length].isdigit():
                    return ending[-length:]
    return symbol


def host_address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])


def offset_in_allocation(array: np.ndarray) -> int:
    """On a GPU an allocation is aligned, and a view is as far off as it starts inside it."""
    root: Any = array
    while getattr(root, "base", None) is not None:
        root = root.base
    return host_address(array) - host_address(root) if isinstance(root, np.ndarray) else 0


def with_gaps(value: Any) -> Any:
    """A strided array as all the memory from its first element to its last."""
    if not isinstance(value, np.ndarray) or value.flags.c_contiguous:
        return value
    low, high = np.lib.array_utils.byte_bounds(value)
    length = (high - low) // value.itemsize
    return np.lib.stride_tricks.as_strided(value, (length,), (value.itemsize,))


def raw_bytes(array: np.ndarray, size: int) -> np.ndarray:
    first = array.reshape(-1).view(np.uint8)
    return first if size == first.size else np.lib.stride_tricks.as_strided(first, (size,), (1,))


def argument_regions(arrays: dict[str, np.ndarray]) -> tuple[dict[int, Region], dict[str, int]]:
    """Regions by number, and each argument's address. Arrays that overlap share a region."""
    regions: dict[int, Region] = {}
    addresses: dict[str, int] = {}
    first, end, number = np.empty(0), 0, FIRST_ARGUMENT - 1
    for name, array in sorted(arrays.items(), key=lambda item: host_address(item[1])):
        if host_address(array) >= end or not array.size:
            first, end, number = array, 0, number + 1
            start = region_start(number) + offset_in_allocation(array) % 256
            data = raw_bytes(array, array.nbytes)
            regions[number] = Region(name, "global", start, 0, array.itemsize, data)
        region, distance = regions[number], host_address(array) - host_address(first)
        end = max(end, host_address(array) + array.nbytes)
        region.size = end - host_address(first)
        region.data = region.source = raw_bytes(first, region.size)
        addresses[name] = region.start + distance
    return regions, addresses
