"""What each warp's share of one memory instruction costs. Warps come in ascending order."""

import numpy as np

SECTOR_SHIFT, LINE_SHIFT = 5, 7
_BANKS, _WORD_BYTES = 32, 4
_WARP_SHIFT = 40
_PLACE = (1 << _WARP_SHIFT) - 1


def starts(sorted_keys: np.ndarray) -> np.ndarray:
    """True where a run of equal keys begins."""
    flags = np.ones(sorted_keys.size, bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=flags[1:])
    return flags


def _sorted_keys(warps: np.ndarray, places: np.ndarray) -> np.ndarray:
    keys: np.ndarray = warps << _WARP_SHIFT | places
    return keys if (keys[1:] >= keys[:-1]).all() else np.sort(keys)


def distinct(warps: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a warp and a place, once and in order."""
    keys = _sorted_keys(warps, places)
    keys = keys[starts(keys)]
    return keys >> _WARP_SHIFT, keys & _PLACE


def fullest_bank(warps: np.ndarray, units: np.ndarray, width: int, warp_count: int) -> np.ndarray:
    """For each warp, the most of these `units` of `width` bytes that lie in one bank."""
    columns = _BANKS * _WORD_BYTES // max(width, _WORD_BYTES)
    filled = np.bincount(warps * columns + (units & columns - 1), minlength=warp_count * columns)
    return np.asarray(filled.reshape(warp_count, columns).max(axis=1))


def bank_passes(warps: np.ndarray, offsets: np.ndarray, width: int, warp_count: int) -> np.ndarray:
    """A pass takes one word from each bank, and hands a thread 8 bytes at most."""
    units = offsets // max(width, _WORD_BYTES)
    passes = fullest_bank(*distinct(warps, units), width, warp_count)
    return np.where(passes, np.maximum(passes, width // 8), 0) if width > 8 else passes


def turns(
    warps: np.ndarray, offsets: np.ndarray, shift: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each warp, each place (an offset >> shift), and the most lanes on one address there."""
    keys = _sorted_keys(warps, offsets)
    firsts = np.flatnonzero(starts(keys))
    lanes, keys = np.diff(firsts, append=keys.size), keys[firsts]
    firsts = np.flatnonzero(starts(keys >> shift))
    keys = keys[firsts]
    return keys >> _WARP_SHIFT, (keys & _PLACE) >> shift, np.maximum.reduceat(lanes, firsts)
