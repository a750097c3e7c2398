"""Which bytes of the caller's arrays hold garbage. This outlasts a launch."""

import numpy as np
from numpy.lib.array_utils import byte_bounds


def _by_element(flags: np.ndarray, array: np.ndarray) -> np.ndarray:
    """`flags` has an entry for each byte that the array spans. See it as a row for each element."""
    offset = array.__array_interface__["data"][0] - byte_bounds(array)[0]
    shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
    return np.ndarray(shape, bool, flags, offset, strides)


class _MarkedArray:
    def __init__(self, array: np.ndarray) -> None:
        self.low, self.high = byte_bounds(array)
        self.unset = np.zeros(self.high - self.low, bool)
        self._elements = array.view(f"V{array.itemsize}")
        _by_element(self.unset, array)[...] = True
        self.remember_contents()

    def remember_contents(self) -> None:
        self._contents = self._elements.copy()

    def notice_host_writes(self) -> None:
        """NumPy tells nobody of a write, so an element counts as set once its bits change."""
        _by_element(self.unset, self._elements)[self._elements != self._contents] = False


class Garbage:
    def __init__(self) -> None:
        self._marked: list[_MarkedArray] = []

    def mark(self, array: np.ndarray) -> None:
        if array.size:
            self._marked.append(_MarkedArray(array))

    def unset_bytes(self, array: np.ndarray) -> np.ndarray | None:
        """A flag for each byte from the array's first to its last, if any of them is marked."""
        low, high = byte_bounds(array) if array.size else (0, 0)
        overlaps = self._overlaps(low, high)
        if not overlaps:
            return None
        flags = np.zeros(high - low, bool)
        for marked, theirs, ours in overlaps:
            marked.notice_host_writes()
            flags[ours] |= marked.unset[theirs]
        return flags

    def unset_elements(self, array: np.ndarray) -> np.ndarray:
        flags = self.unset_bytes(array)
        if flags is None:
            return np.zeros(array.shape, bool)
        return np.asarray(_by_element(flags, array).all(axis=-1))

    def keep_only(self, array: np.ndarray, still_unset: np.ndarray) -> None:
        """A launch has written to the array. `still_unset` has a flag for each of its bytes."""
        for marked, theirs, ours in self._overlaps(*byte_bounds(array)):
            marked.unset[theirs] &= still_unset[ours]
            marked.remember_contents()
        self._marked = [each for each in self._marked if each.unset.any()]

    def _overlaps(self, low: int, high: int) -> list[tuple[_MarkedArray, slice, slice]]:
        """The marked arrays that meet these addresses, and the common part as each side sees it."""
        overlaps = []
        for marked in self._marked:
            first, end = max(low, marked.low), min(high, marked.high)
            if first < end:
                theirs = slice(first - marked.low, end - marked.low)
                overlaps.append((marked, theirs, slice(first - low, end - low)))
        return overlaps
