"""Which earlier accesses are certain to be over when a thread makes its own (happens-before).

Barriers order everything before them among their threads, and `handovers` adds what fences and
flags order. docs/races.md has the invariants, and an example.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from warpbook.simulator.access import Fence
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.warp import FULL_MASK, Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.clocks import Clocks
from warpbook.simulator.observers.handovers import Handovers
from warpbook.simulator.observers.releases import Moment


class Ordering(Observer):
    def __init__(self) -> None:
        self.time = 0
        self.handovers = Handovers()

    def begin_batch(self, machine: Machine) -> None:
        self._machine = machine
        blocks = np.zeros(machine.blocks, np.int64)
        self.clocks = Clocks(machine.geometry, machine.first_thread, blocks)
        self.settled = 0
        """Every block of the batch has passed a barrier since this time."""
        self._arrived = np.zeros(machine.slots, np.int64)
        self.handovers.begin_batch(machine)

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        size, blocks = machine.geometry.block_slots, self.clocks.blocks.copy()
        blocks[slice(None) if threads.size == machine.running.size else threads // size] = self.time
        self.clocks, self.settled = replace(self.clocks, blocks=blocks), int(blocks.min())
        if self.handovers.is_in_use:
            self.handovers.share(threads, threads // size)

    def cluster_arrive(self, machine: Machine, threads: np.ndarray, releases: bool) -> None:
        if releases:
            # It also passes on whatever the block had done by its last barrier.
            size = machine.geometry.block_slots
            blocks = np.unique(threads // size)
            by_block = self._arrived.reshape(-1, size)
            by_block[blocks] = np.maximum(by_block[blocks], self.clocks.blocks[blocks, None])
            self._arrived[threads] = self.time

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        teams = threads // machine.geometry.cluster_slots
        members = np.isin(np.arange(machine.slots) // machine.geometry.cluster_slots, teams)
        before = 0 if self.clocks.clusters is None else self.clocks.clusters
        arrived = np.where(machine.alive, self._arrived, self.time)
        self.clocks = replace(self.clocks, clusters=np.where(members, arrived, before))
        self.handovers.share(threads, teams)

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
        if self.handovers.is_in_use:
            self.handovers.share(threads, call.teams)

    def fence(self, group: Group, fence: Fence) -> None:
        self.time += 1
        self.handovers.fence(group.threads, fence, Moment(self.time, self.clocks))

    def unordered(
        self, earlier: np.ndarray, time: np.ndarray, later: np.ndarray, *, is_strong: bool
    ) -> Any:
        """The positions of some pairs of accesses that nothing orders; none if all are ordered.

        A strong access bypasses the cache, so it needs no fence after the flag.
        """
        pairs = np.flatnonzero(~self.clocks.orders(earlier, time, later))
        if not pairs.size or not self.handovers.is_in_use:
            return pairs
        machine, handovers = self._machine, self.handovers
        known = handovers.known(later[pairs] - machine.first_thread, without_fence=is_strong)
        size = machine.geometry.cluster_slots
        return pairs[handovers.knowledge.first_uncovered(known, earlier[pairs], time[pairs], size)]
