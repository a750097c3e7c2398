"""Which earlier accesses are certain to be over when a thread makes its own (happens-before).

Time is a count of accesses. Barriers order everything before them among their threads. Beyond
that, a fence followed by an atomic *releases* the thread's past at the atomic's address, and a
thread that sees that address afterwards *acquires* it. Threads are named by their number in the
whole launch, so the answers hold across batches.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from warpbook.simulator.access import Access
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.warp import FULL_MASK, Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer


@dataclass(frozen=True)
class Clocks:
    """The time of the last barrier of each kind. Never changed, so a fence can keep one."""

    geometry: Geometry
    first_thread: int
    blocks: np.ndarray
    warps: np.ndarray | None = None
    lanes: np.ndarray | None = None
    """For each slot and lane, when they last met in a __syncwarp of part of their warp."""
    clusters: np.ndarray | None = None
    """For each slot, when it came to the last cluster barrier that was completed."""

    def orders(self, earlier: np.ndarray, time: np.ndarray, later: Any) -> Any:
        """Whether what `earlier` did at `time` is over for `later`, a thread of this batch."""
        size = self.geometry.block_slots
        slot, earlier_slot = later - self.first_thread, earlier - self.first_thread
        block = slot // size
        over = (earlier == later) | ((earlier_slot // size == block) & (time <= self.blocks[block]))
        if self.warps is not None:
            over |= (earlier >> 5 == later >> 5) & (time <= self.warps[slot >> 5])
        if self.lanes is not None:
            over |= (earlier >> 5 == later >> 5) & (time <= self.lanes[slot, earlier & 31])
        if self.clusters is not None:
            size = self.geometry.cluster_slots
            arrived = self.clusters.take(earlier_slot, mode="clip")
            over |= (earlier_slot // size == slot // size) & (time <= arrived)
        return over


@dataclass(frozen=True)
class Fence:
    time: int
    clocks: Clocks
    block_scope: bool


@dataclass(frozen=True)
class Release:
    number: int
    thread: int
    fence: Fence | None
    published: np.ndarray | None
    """For each slot, its last fence that a barrier has since passed on to its block."""
    first_thread: int

    def covers(self, earlier: np.ndarray, time: np.ndarray, later: np.ndarray, size: int) -> Any:
        covered = np.zeros(earlier.size, bool)
        if self.fence:
            covered = self.fence.clocks.orders(earlier, time, self.thread) & (
                time <= self.fence.time
            )
            if self.fence.block_scope:
                covered &= later // size == self.thread // size
        if self.published is not None:
            fenced = self.published.take(earlier - self.first_thread, mode="clip")
            covered |= (earlier // size == self.thread // size) & (time <= fenced)
        return covered


@dataclass(eq=False)
class Channel:
    """One address that releases have gone through."""

    releases: dict[int, list[Release]] = field(default_factory=dict)
    """By the releasing thread's cluster."""
    count: int = 0
    knowledge: int = 0


class Knowledge:
    """Numbers the distinct states of knowledge: how many of each channel's releases are seen."""

    def __init__(self) -> None:
        self.states: list[dict[Channel, int]] = [{}]
        self._numbers: dict[frozenset[tuple[Channel, int]], int] = {frozenset(): 0}

    def number(self, state: dict[Channel, int]) -> int:
        number = self._numbers.setdefault(frozenset(state.items()), len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number

    def join(self, first: int, second: int) -> int:
        if first == second or not first or not second:
            return first or second
        state = dict(self.states[first])
        for channel, count in self.states[second].items():
            state[channel] = max(count, state.get(channel, 0))
        return self.number(state)


class Ordering(Observer):
    def __init__(self) -> None:
        self.time = 0
        self._knowledge = Knowledge()
        self._channels: dict[Region, dict[int, Channel]] = {}

    def begin_batch(self, machine: Machine) -> None:
        self._machine = machine
        blocks = np.zeros(machine.blocks, np.int64)
        self.clocks = Clocks(machine.geometry, machine.first_thread, blocks)
        self.settled = 0
        """Every block of the batch has passed a barrier since this time."""
        self._arrived = np.zeros(machine.slots, np.int64)
        self._known: np.ndarray | None = None
        self._fences: list[Fence | None] = [None]
        self._last_fence = np.zeros(machine.slots, np.int32)
        self._published: np.ndarray | None = None
        self._channels = {r: each for r, each in self._channels.items() if r.space == "global"}

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        size, blocks = machine.geometry.block_slots, self.clocks.blocks.copy()
        blocks[slice(None) if threads.size == machine.running.size else threads // size] = self.time
        self.clocks, self.settled = replace(self.clocks, blocks=blocks), int(blocks.min())
        if self._known is not None or len(self._fences) > 1:
            self._share(threads, threads // size)

    def cluster_arrive(self, machine: Machine, threads: np.ndarray, releases: bool) -> None:
        if releases:
            # It also passes on whatever the block had done by its last barrier.
            size, blocks = (
                machine.geometry.block_slots,
                np.unique(threads // machine.geometry.block_slots),
            )
            by_block = self._arrived.reshape(-1, size)
            by_block[blocks] = np.maximum(by_block[blocks], self.clocks.blocks[blocks, None])
            self._arrived[threads] = self.time

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        teams = threads // machine.geometry.cluster_slots
        members = np.isin(np.arange(machine.slots) // machine.geometry.cluster_slots, teams)
        before = 0 if self.clocks.clusters is None else self.clocks.clusters
        arrived = np.where(machine.alive, self._arrived, self.time)
        self.clocks = replace(self.clocks, clusters=np.where(members, arrived, before))
        self._share(threads, teams)

    def warp_collective(self, call: Call, is_barrier: bool) -> None:
        threads, clocks, slots = call.threads, self.clocks, self._machine.slots
        if is_barrier and (call.masks == FULL_MASK).all():
            warps = np.zeros(slots // 32, np.int64) if clocks.warps is None else clocks.warps.copy()
            warps[threads >> 5] = self.time
            self.clocks = replace(clocks, warps=warps)
        elif is_barrier:
            lanes = (
                np.zeros((slots, 32), np.uint32) if clocks.lanes is None else clocks.lanes.copy()
            )
            lanes[threads, threads & 31] = self.time
            pooled = np.zeros((call.teams.max() + 1, 32), np.uint32)
            np.maximum.at(pooled, call.teams, lanes[threads])
            lanes[threads] = pooled[call.teams]
            self.clocks = replace(clocks, lanes=lanes)
        if is_barrier or self._known is not None:
            self._share(threads, call.teams)

    def fence(self, group: Group, block_scope: bool) -> None:
        self._last_fence[group.threads] = len(self._fences)
        self._fences.append(Fence(self.time, self.clocks, block_scope))

    def synchronize(self, access: Access) -> None:
        """Acquire and release through the addresses of an atomic, ordered or volatile access."""
        mode, region, machine = access.mode, access.region, self._machine
        may_release = mode.releases or (mode.kind != "load" and len(self._fences) > 1)
        if not may_release and not (mode.acquires and region in self._channels):
            return
        channels = self._channels.setdefault(region, {})
        if self._known is None:
            self._known = np.zeros(machine.slots, np.int64)
        own_fence = Fence(self.time, self.clocks, mode.block_scope) if mode.releases else None
        offsets = (access.indexes * mode.size).tolist()
        for slot, offset in zip(access.threads.tolist(), offsets, strict=True):
            if mode.acquires and offset in channels:
                known = int(self._known[slot])
                self._known[slot] = self._knowledge.join(known, channels[offset].knowledge)
            fence = own_fence or self._fences[self._last_fence[slot]]
            if may_release and (fence or self._published is not None):
                channel = channels.get(offset) or channels.setdefault(offset, Channel())
                self._release(channel, slot, fence, int(self._known[slot]))

    def unordered(self, earlier: np.ndarray, time: np.ndarray, later: np.ndarray) -> Any:
        """Of these pairs of accesses, the ones with nothing to order them."""
        open_pairs = ~self.clocks.orders(earlier, time, later)
        if self._known is None or not open_pairs.any():
            return open_pairs
        geometry, pairs = self._machine.geometry, np.flatnonzero(open_pairs)
        known = self._known[later[pairs] - self._machine.first_thread]
        keys = known << 32 | earlier[pairs] // geometry.cluster_slots
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, part in zip(distinct.tolist(), np.split(pairs[order], starts[1:]), strict=True):
            for channel, count in self._knowledge.states[key >> 32].items():
                for release in reversed(channel.releases.get(key & 0xFFFFFFFF, [])):
                    if release.number < count and part.size:
                        covered = release.covers(
                            earlier[part], time[part], later[part], geometry.block_slots
                        )
                        open_pairs[part[covered]] = False
                        part = part[~covered]
            if part.size:  # one race is enough to report
                return np.isin(np.arange(open_pairs.size), part)
        return open_pairs

    def _release(self, channel: Channel, slot: int, fence: Fence | None, known: int) -> None:
        machine, knowledge = self._machine, self._knowledge
        thread = machine.first_thread + slot
        release = Release(channel.count, thread, fence, self._published, machine.first_thread)
        channel.releases.setdefault(thread // machine.geometry.cluster_slots, []).append(release)
        channel.count += 1
        inherited = knowledge.states[knowledge.join(channel.knowledge, known)]
        channel.knowledge = knowledge.number({**inherited, channel: channel.count})

    def _share(self, threads: np.ndarray, teams: np.ndarray) -> None:
        """A barrier passes each member's fences and acquired knowledge on to its team."""
        if len(self._fences) > 1:
            times = np.array([0 if not f or f.block_scope else f.time for f in self._fences])
            before = self._published
            self._published = (
                np.zeros(self._machine.slots, np.uint32) if before is None else before.copy()
            )
            self._published[threads] = np.maximum(
                self._published[threads], times[self._last_fence[threads]]
            )
        if self._known is not None:
            known = self._known[threads]
            pooled = [0] * (int(teams.max()) + 1)
            for pair in np.unique((teams << 32 | known)[known > 0]).tolist():
                pooled[pair >> 32] = self._knowledge.join(pooled[pair >> 32], pair & 0xFFFFFFFF)
            self._known[threads] = np.array(pooled)[teams]
