"""What each word remembers of its accesses. docs/races.md has the invariants, and an example."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.clocks import Clocks
from warpbook.simulator.observers.shadow import Shadow

_LOGGED = 2048


def stamp(time: int, threads: np.ndarray) -> np.ndarray:
    return np.asarray(threads + (time << 32))


def time_of(stamps: Any) -> Any:
    return stamps >> 32


def thread_of(stamps: Any) -> Any:
    return stamps & 0xFFFFFFFF


class History:
    """One role's accesses to one region: each word's latest, and one that it did not follow."""

    def __init__(self, region: Region, size: int, *, keeps_log: bool) -> None:
        self._log = np.zeros((2, 0), np.int64) if keeps_log else None
        """The byte offsets and the stamps of the last accesses, whether a word kept them or not."""
        self._region = region
        self._latest = Shadow(region, size, np.int64)
        self._other: Shadow | None = None
        self.newest = 0

    def columns(self, size: int) -> list[np.ndarray]:
        """Each has a stamp for every word of this size."""
        shadows = filter(None, (self._latest, self._other))
        return [column for shadow in shadows for column in shadow.notes(size).T]

    def logged(self, size: int, index: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The logged stamps of these words, paired with the first place in `index` that names
        the word, and then with the last."""
        if self._log is None:
            return
        words, stamps = self._log[0] // size, self._log[1]
        order = np.argsort(index, kind="stable")
        first, end = (np.searchsorted(index[order], words, side) for side in ("left", "right"))
        named = end > first
        yield order[first[named]], stamps[named]
        shared = end > first + 1
        yield order[end[shared] - 1], stamps[shared]

    def record(
        self, size: int, index: np.ndarray, stamps: np.ndarray, clocks: Clocks, floor: int
    ) -> np.ndarray:
        """Returns each word's new latest stamp: where several threads meet, the last one's."""
        if self._log is not None:
            new = np.stack((index[-_LOGGED:] * size, stamps[-_LOGGED:]))
            self._log = np.concatenate((self._log, new), axis=1)[:, -_LOGGED:]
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
    """Who has read a word strongly, and when: the last to do so, and each thread's last at a line.

    A strong write that a thread has read is over for that thread, even with no fence.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._by_line: dict[Region, dict[int, np.ndarray]] = defaultdict(dict)
        self._by_word: dict[Region, Shadow] = {}

    def record(self, access: Access, stamps: np.ndarray, winners: np.ndarray) -> None:
        machine, region, size = self._machine, access.region, access.mode.size
        by_line = self._by_line[region]
        if machine.line not in by_line:
            by_line[machine.line] = np.zeros((2, machine.slots), np.int64)
        offsets, times = by_line[machine.line]
        offsets[access.threads] = access.indexes * size
        # Of the threads at one atomic, only the last at each word has seen all the others.
        is_early = (stamps != winners) & (access.mode.kind == AccessKind.ATOMIC)
        times[access.threads] = time_of(stamps) - is_early
        if region not in self._by_word:
            self._by_word[region] = Shadow(region, size, np.int64)
        self._by_word[region].notes(size)[access.indexes] = winners[:, None]

    def have_seen(
        self,
        access: Access,
        index: np.ndarray,
        time: np.ndarray,
        thread: np.ndarray,
        clocks: Clocks,
    ) -> Any:
        """Whether each thread, or another before a barrier, has read its word since `time`."""
        if access.region not in self._by_word:
            return np.zeros(thread.size, bool)
        last = self._by_word[access.region].notes(access.mode.size)[:, 0][index]
        seen = (time_of(last) >= time) & clocks.orders(thread_of(last), time_of(last), thread)
        slot, offset = thread - clocks.first_thread, index * access.mode.size
        teams = ((clocks.blocks, clocks.geometry.block_slots), (clocks.warps, 32))
        for offsets, times in self._by_line[access.region].values():
            seen |= (offsets[slot] == offset) & (times[slot] >= time)
            for met, size in teams:
                if met is not None and not seen.all():
                    passed = np.flatnonzero((times > 0) & (times <= met.repeat(size)))
                    keys = passed // size << 32 | offsets[passed]
                    seen |= _latest(keys, times[passed], slot // size << 32 | offset) >= time
        return seen


def _latest(keys: np.ndarray, times: np.ndarray, wanted: np.ndarray) -> Any:
    """For each wanted key, the latest of its times; 0 if it has none."""
    if not keys.size:
        return 0
    order = np.lexsort((times, keys))
    last = order[np.searchsorted(keys[order], wanted, side="right") - 1]
    return np.where(keys[last] == wanted, times[last], 0)
