"""The arrays of an estimate: stand-ins that cost no memory, and a log that undoes every write."""

import math
import mmap
from typing import Any

import numpy as np

from warpbook.backend import Shape
from warpbook.simulator.access import Access
from warpbook.simulator.memory import host_address

_FILLED_AT_ONCE = 1 << 16


class _LazyNoise(mmap.mmap):
    """Memory whose floats are written only when a kernel is about to read them."""

    dtype: np.dtype


def zeros(shape: Shape, dtype: Any = np.float32) -> np.ndarray:
    """It takes memory only for the small pages that are touched; `np.zeros` takes huge ones."""
    return _mapped(mmap.mmap, shape, dtype)


def noise(shape: Shape, dtype: Any = np.float32) -> np.ndarray:
    """Numbers between -4 and 4 to a kernel. If it is large, host code sees zeros in it."""
    size = math.prod(np.ravel(shape).tolist())
    if size <= _FILLED_AT_ONCE:
        return _noise_at(np.arange(size)).astype(dtype).reshape(shape)
    array = _mapped(_LazyNoise, shape, dtype)
    _owner(array).dtype = array.dtype
    return array


def _mapped(kind: type[mmap.mmap], shape: Shape, dtype: Any) -> np.ndarray:
    size = math.prod(np.ravel(shape).tolist())
    pages = kind(-1, max(size * np.dtype(dtype).itemsize, 1), access=mmap.ACCESS_COPY)
    return np.ndarray(size, dtype, pages).reshape(shape)


def _owner(array: Any) -> Any:
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def _noise_at(index: np.ndarray) -> np.ndarray:
    bits = (index.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((bits >> np.uint64(40)) * 2.0**-21 - 4, np.float32)


def fill_if_lazy(access: Access) -> None:
    region, pages = access.region, _owner(access.region.data)
    if not isinstance(pages, _LazyNoise):
        return
    whole, size = np.frombuffer(pages, pages.dtype), pages.dtype.itemsize
    start = host_address(region.data) - host_address(whole) - region.lead
    first = (access.index * access.mode.size + start) // size
    index = (first[:, None] + np.arange(max(access.mode.width // size, 1))).ravel()
    index = index[whole[index] == 0]
    whole[index] = _noise_at(index)


class UndoLog:
    def __init__(self) -> None:
        self._entries: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def before_write(self, access: Access) -> None:
        size, region = access.mode.size, access.region
        index = region.word_index(access.index, size)
        for word in range(access.mode.count):
            words = region.words(size)[word:]
            self._entries.append((words, index, words[index]))

    def undo(self, down_to: int = 0) -> None:
        while len(self._entries) > down_to:
            words, index, old = self._entries.pop()
            words[index] = old
