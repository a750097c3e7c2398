"""What each word remembers of its accesses. docs/races.md has the invariants, and an example."""

from collections import defaultdict
from typing import Any

import numpy as np

from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.clocks import Clocks
from warpbook.simulator.observers.shadow import Shadow


def stamp(time: int, threads: np.ndarray) -> np.ndarray:
    return threads + (time << 32)


def time_of(stamps: Any) -> Any:
    return stamps >> 32


def thread_of(stamps: Any) -> Any:
    return stamps & 0xFFFFFFFF


class History:
    """One role's accesses to one region: each word's latest, and one that it did not follow."""

    def __init__(self, region: Region, size: int) -> None:
        self._region = region
        self._latest = Shadow(region, size, np.int64)
        self._other: Shadow | None = None
        self.newest = 0

    def columns(self, size: int) -> list[np.ndarray]:
        """Each has a stamp for every word of this size."""
        shadows = filter(None, (self._latest, self._other))
        return [column for shadow in shadows for column in shadow.notes(size).T]

    def record(
        self, size: int, index: np.ndarray, stamps: np.ndarray, clocks: Clocks, floor: int
    ) -> np.ndarray:
        """Returns each word's new latest stamp: where several threads meet, the last one's."""
        notes = self._latest.notes(size)
        displaced = notes[index] if self.newest > floor else None
        notes[index] = stamps[:, None]
        self.newest = int(time_of(stamps[0]))
        winners: np.ndarray = notes[:, 0][index]
        grain = size // notes.shape[1]
        for part in range(notes.shape[1]):
            fine = index if grain == size else index * notes.shape[1] + part
            if displaced is not None:
                self._keep(grain, fine, displaced[:, part], winners, clocks)
            if (winners != stamps).any():
                self._keep(grain, fine, stamps, winners, clocks)
        return winners

    def _keep(
        self, size: int, index: np.ndarray, stamps: np.ndarray, latest: np.ndarray, clocks: Clocks
    ) -> None:
        """Of the other accesses to a word, keep the one that is hardest to get in order with."""
        foreign = np.flatnonzero((thread_of(stamps ^ latest) != 0) & (stamps != 0))
        if not foreign.size:
            return
        index, stamps, threads = index[foreign], stamps[foreign], thread_of(latest[foreign])
        distance = _distance(stamps, threads, clocks)
        if not distance.any():
            return
        self._other = self._other or Shadow(self._region, size, np.int64)
        notes = self._other.notes(size)
        needed = np.maximum(_distance(notes[:, 0][index], threads, clocks), 1)
        better = np.flatnonzero(distance >= needed)[::-1]
        better = better[np.argsort(distance[better].astype(np.uint8), kind="stable")]
        notes[index[better]] = stamps[better][:, None]  # the last one stays


def _distance(stamps: np.ndarray, threads: np.ndarray, clocks: Clocks) -> Any:
    """0 for an access that is over; else 1 in the warp, 2 the block, 3 the cluster, 4 beyond."""
    earlier = thread_of(stamps)
    distance = 1 + (earlier >> 5 != threads >> 5) + clocks.geometry.apart(earlier, threads)
    return np.where((stamps == 0) | clocks.orders(earlier, time_of(stamps), threads), 0, distance)


class Looks:
    """The word that each thread last read strongly, at each line, and when.

    A strong write that a thread has read is over for that thread, even with no fence.
    """

    def __init__(self, slots: int) -> None:
        self._looks: dict[Region, dict[int, np.ndarray]] = defaultdict(dict)
        self._slots = slots

    def record(self, access: Access, line: int, time: int, is_last: np.ndarray) -> None:
        """Of the threads at one atomic, only the last at each word has seen all the others."""
        by_line = self._looks[access.region]
        if line not in by_line:
            by_line[line] = np.zeros((2, self._slots), np.int64)
        offsets, times = by_line[line]
        offsets[access.threads] = access.indexes * access.mode.size
        times[access.threads] = time - (~is_last & (access.mode.kind == AccessKind.ATOMIC))

    def have_seen(
        self, region: Region, offset: np.ndarray, time: np.ndarray, slot: np.ndarray, clocks: Clocks
    ) -> np.ndarray:
        """Whether each thread, or one of its block before a barrier, has read a write this old."""
        seen, size = np.zeros(slot.size, bool), clocks.geometry.block_slots
        for offsets, times in self._looks[region].values():
            seen |= (offsets[slot] == offset) & (times[slot] >= time)
            passed = np.flatnonzero((times > 0) & (times <= clocks.blocks.repeat(size)))
            if passed.size and not seen.all():
                keys = passed // size << 32 | offsets[passed]
                order = np.lexsort((times[passed], keys))
                wanted = slot // size << 32 | offset
                last = order[np.searchsorted(keys[order], wanted, side="right") - 1]
                seen |= (keys[last] == wanted) & (times[passed[last]] >= time)
        return seen
