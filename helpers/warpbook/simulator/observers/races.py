"""Finds two accesses to one place, one of them a write, with nothing to order them.

Running in lockstep gives most racy kernels the right answer, so the answer is no guide. Instead
each word remembers who touched it and when, as a stamp: time << 32 | thread.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.findings import Kind, Location
from warpbook.simulator.access import Access, AccessMode
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.ordering import Ordering
from warpbook.simulator.observers.shadow import Shadow

_THREAD = 0xFFFFFFFF
_CONFLICTS = {
    "read": ("write", "atomic"),
    "write": ("read", "write", "atomic"),
    "atomic": ("read", "write"),
    "atomic read": ("write",),
}


@dataclass(frozen=True)
class Site:
    line: int
    mode: AccessMode


class History:
    """One kind of access to one region: each word's latest, and one that it did not follow."""

    def __init__(self, region: Region, size: int) -> None:
        self.latest = Shadow(region, size, np.int64)
        self.other: Shadow | None = None
        self.newest = 0


class Races(Ordering):
    def __init__(self, written: set[str]) -> None:
        """No read of a global array that is not among `written` can be part of a race."""
        super().__init__()
        self._written = written
        self._sites: list[Site] = []
        """The site of the access at each time, from time 1."""
        self._histories: dict[tuple[Region, str], History] = {}
        self._races: dict[tuple[Site, Site], tuple[str, Location]] = {}
        self._last_read: dict[Region, tuple[Site, np.ndarray]] = {}
        self._seeds: set[Site] = set()
        """Plain loads that only give a compare-and-swap its first guess."""

    def begin_batch(self, machine: Machine) -> None:
        super().begin_batch(machine)
        self._histories = {k: v for k, v in self._histories.items() if k[0].space == "global"}
        self._last_read = {}
        self._remote_time = np.zeros(machine.slots, np.int64)
        """Each thread's last use of another block's shared memory."""
        self._met_cluster = np.zeros(machine.slots, bool)

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        super().cluster_wait(machine, threads)
        self._met_cluster[threads] = True

    def end_batch(self, machine: Machine) -> None:
        synced = 0 if self.clocks.clusters is None else self.clocks.clusters
        late = np.flatnonzero(self._remote_time > synced)
        if late.size:
            machine.report(
                Kind.RACE,
                f"{machine.describe(late)} uses the shared memory of another block, which may "
                "have exited by then. Put another cluster.sync() after it.",
                [self._sites[self._remote_time[late[0]] - 1].line],
            )

    def end_launch(self, machine: Machine) -> None:
        for sites, (message, location) in self._races.items():
            operations = {site.mode.operation for site in sites}
            if not ("cas" in operations and self._seeds.intersection(sites)):
                machine.report(Kind.RACE, message, [site.line for site in sites], location)

    def access(self, access: Access) -> None:
        region, mode = access.region, access.mode
        if mode.kind == "load" and region.space == "global" and region.name not in self._written:
            return
        site = Site(self._machine.line, mode)
        self._sites.append(site)
        self.time += 1
        kind = {"load": "read", "store": "write", "atomic": "atomic"}[mode.kind]
        if mode.strong:
            kind = "atomic read" if kind == "read" else "atomic"
        if access.remote:
            self._note_remote(access)
        if mode.strong or mode.volatile:
            self.synchronize(access)
        if mode.polls:
            return
        self._note_seed(access, site)
        threads = access.threads + self._machine.first_thread
        for word in range(mode.count):
            index = access.indexes + word if word else access.indexes
            for other_kind in _CONFLICTS[kind]:
                self._check(access, word, index, threads, other_kind)
            if kind != "atomic read":
                self._record(access, word, index, threads, kind)

    def _note_remote(self, access: Access) -> None:
        owners = access.indexes * access.mode.size // access.region.stride
        foreign = owners != access.pick(access.group.blocks)
        visitors = access.threads[foreign]
        self._remote_time[visitors] = self.time
        if not self._met_cluster[visitors].all():
            self._machine.report(
                Kind.RACE,
                f"{self._machine.describe(visitors)} uses the shared memory of another block, "
                "which may not have started yet. Put a cluster.sync() before it.",
            )

    def _note_seed(self, access: Access, site: Site) -> None:
        if access.mode.kind == "load":
            self._last_read[access.region] = (site, access.index)
        elif access.mode.operation == "cas" and access.region in self._last_read:
            read_site, read_index = self._last_read[access.region]
            if np.isin(access.index, read_index).all():
                self._seeds.add(read_site)

    def _floor(self, region: Region) -> int:
        """Accesses up to this time are over for everybody who can reach the region."""
        private = region.space == "shared" and self._machine.geometry.cluster_blocks == 1
        return self.settled if private else 0

    def _check(
        self, access: Access, word: int, index: np.ndarray, threads: np.ndarray, kind: str
    ) -> None:
        history, floor = self._histories.get((access.region, kind)), self._floor(access.region)
        if history is None or history.newest <= floor:
            return
        for shadow in filter(None, (history.latest, history.other)):
            for stamps in shadow.notes(access.mode.size).T:
                stamps = stamps[index]
                suspects = np.flatnonzero((stamps >> 32 > floor) & (stamps & _THREAD != threads))
                if suspects.size and kind == "write" and access.mode.kind == "store":
                    suspects = suspects[self._changes(access, word, index)[suspects]]
                if suspects.size and kind == "atomic" and access.mode.kind == "store":
                    suspects = suspects[
                        ~self._drew_last_ticket(history, access, index, threads)[suspects]
                    ]
                if suspects.size:
                    stamps = stamps[suspects]
                    races = self.unordered(stamps & _THREAD, stamps >> 32, threads[suspects])
                    times, firsts = np.unique(stamps[races] >> 32, return_index=True)
                    for first in np.flatnonzero(races)[firsts[: min(times.size, 4)]]:
                        at = suspects[first]
                        self._found(access, int(index[at]), int(stamps[first]), int(threads[at]))

    def _drew_last_ticket(
        self, history: History, access: Access, index: np.ndarray, threads: np.ndarray
    ) -> Any:
        """A counter's latest atomic has seen all the others, so what follows it may reset it."""
        stamps = history.latest.notes(access.mode.size)[:, 0][index]
        times = np.unique(stamps >> 32)
        counting = [time for time in times.tolist() if self._sites[time - 1].mode.counts]
        follows = self.clocks.orders(stamps & _THREAD, stamps >> 32, threads)
        return follows & np.isin(stamps >> 32, counting)

    def _changes(self, access: Access, word: int, index: np.ndarray) -> Any:
        """Stores of one and the same value may race with each other: any order gives that value."""
        region, size = access.region, access.mode.size
        return region.words(size)[region.word_index(index, size)] != access.values[word]

    def _record(
        self, access: Access, word: int, index: np.ndarray, threads: np.ndarray, kind: str
    ) -> None:
        region, size = access.region, access.mode.size
        history = self._histories.get((region, kind))
        if history is None:
            history = self._histories[region, kind] = History(region, size)
        notes, stamps = history.latest.notes(size), threads + (self.time << 32)
        if history.newest > self._floor(region):
            displaced = notes[:, 0][index]
            kept = np.flatnonzero((displaced & _THREAD != threads) & (displaced != 0))
            if kept.size:
                self._keep_other(access, history, index[kept], displaced[kept], threads[kept])
        notes[index] = stamps[:, None]
        history.newest = self.time
        winners = notes[:, 0][index]
        losers = np.flatnonzero(winners != stamps)[::-1]
        if losers.size:
            self._keep_other(
                access, history, index[losers], stamps[losers], winners[losers] & _THREAD
            )
            if kind == "write":
                values = access.each(access.values[word])
                winner_values = values[np.searchsorted(threads, winners[losers] & _THREAD)]
                for loser in losers[values[losers] != winner_values][-1:]:
                    thread = int(winners[loser] & _THREAD)
                    self._found(access, int(index[loser]), int(stamps[loser]), thread)

    def _keep_other(
        self,
        access: Access,
        history: History,
        index: np.ndarray,
        stamps: np.ndarray,
        latest: np.ndarray,
    ) -> None:
        """Of the other accesses to a word, keep the one that is hardest to get in order with."""
        distance = self._distance(stamps, latest)
        if not distance.any():
            return
        if history.other is None:
            history.other = Shadow(access.region, access.mode.size, np.int64)
        notes = history.other.notes(access.mode.size)
        better = (distance > 0) & (distance >= self._distance(notes[:, 0][index], latest))
        notes[index[better]] = stamps[better][:, None]

    def _distance(self, stamps: np.ndarray, threads: np.ndarray) -> Any:
        """0 for an access that is over; else 1 in the same warp, 2 in the block, 3 beyond."""
        earlier, size = stamps & _THREAD, self._machine.geometry.block_slots
        pending = (stamps != 0) & ~self.clocks.orders(earlier, stamps >> 32, threads)
        return pending * (1 + (earlier >> 5 != threads >> 5) + (earlier // size != threads // size))

    def _found(self, access: Access, index: int, stamp: int, thread: int) -> None:
        first, second = self._sites[(stamp >> 32) - 1], self._sites[-1]
        if (first, second) in self._races:
            return
        geometry, region, other = self._machine.geometry, access.region, stamp & _THREAD
        byte = region.byte(index * access.mode.size)
        message = (
            f"{geometry.describe(other)} {first.mode.verb} {region.describe(byte)} (line "
            f"{first.line}) and {geometry.describe(thread)} {second.mode.verb} it (line "
            f"{second.line}), and nothing decides which comes first. "
            + self._advice(region, first, second, other, thread)
        )
        location = Location(region.name, byte, thread // geometry.block_slots, (other, thread))
        self._races[first, second] = (message, location)

    def _advice(self, region: Region, first: Site, second: Site, one: int, other: int) -> str:
        size = self._machine.geometry.block_slots
        if first.mode.kind == second.mode.kind == "store" and first.line == second.line:
            return "Let one thread write each place, or combine their values with an atomic."
        if first.line == second.line and region.space == "global":
            return (
                "If both update a total, use an atomic. Otherwise check the indexes: "
                "no thread may write what another one reads."
            )
        if one // size != other // size and region.space == "shared":
            return (
                "They are in different blocks of a cluster: put a cluster.sync() between the two."
            )
        if one // size != other // size:
            return (
                "They are in different blocks, which __syncthreads() does not order. Use a second "
                "launch or grid.sync(), or hand over with __threadfence() and then an atomic."
            )
        if first.line == second.line and first.mode.kind == "load":
            return (
                "In one step, a thread overwrites a slot that another still needs. Guard the step "
                "so that nobody writes such a slot, or read, pass a barrier, and only then write."
            )
        if one >> 5 == other >> 5:
            volatile = ", volatile or not" * (first.mode.volatile or second.mode.volatile)
            return (
                f"Even the lanes of one warp need not move in step{volatile}. Put a barrier "
                "between "
                "the two: __syncthreads(), or __syncwarp() where only one warp takes part."
            )
        return "Put a __syncthreads() between the two."
