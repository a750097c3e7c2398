"""Proves that a loop never ends: whatever steers it has come back to a state that it was in.

A state is kept at trips 32, 64, 128 and so on, and the next few trips are compared with it.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.blocks import BasicBlock
from warpbook.simulator.dataflow import Loop
from warpbook.simulator.group import Group, Position
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer

_FIRST_KEPT_TRIP = 32
_COMPARED_SHARE = 8  # one trip in this many


class Progress(StrEnum):
    UNKNOWN = auto()
    IDLE = auto()
    """It repeats itself, but other threads can still move, and may free it."""
    STUCK = auto()
    """It repeats itself, and only a block that has not started could free it."""
    ENDLESS = auto()


@dataclass
class _State:
    threads: np.ndarray
    registers: dict[str, np.ndarray]

    @classmethod
    def of(cls, group: Group, names: set[str]) -> "_State":
        registers = {name: group.registers[name] for name in names}
        return cls(group.threads, registers)

    def holds_for(self, group: Group) -> bool:
        return np.array_equal(self.threads, group.threads) and all(
            group.each(value).tobytes() == group.each(group.registers[name]).tobytes()
            for name, value in self.registers.items()
        )


class _Period(Observer):
    """Watches memory for one period of a loop whose steering registers repeat."""

    def __init__(self, loop: Loop, group: Group, parked: list[Group]) -> None:
        self._loop, self._parked = loop, parked
        self._state = _State.of(group, loop.carried)
        self._before: dict[Region, np.ndarray] = {}
        self._steered_by: set[Region] = set()
        self.listens = False

    def access(self, access: Access) -> None:
        region, mode = access.region, access.mode
        if mode.kind != AccessKind.LOAD and region not in self._before:
            self._before[region] = region.data.copy()
        if self._loop.calls or access.group.machine.instruction in self._loop.steering:
            self._steered_by.add(region)
            self.listens |= mode.is_read and region.space == "global"

    private_access = access

    def will_repeat(self, group: Group, parked: list[Group]) -> bool:
        if parked != self._parked:
            return False
        if not self._loop.calls and self._steered_by.isdisjoint(self._before):
            return True
        # Any register may reach the branches by way of memory, so everything has to repeat.
        unchanged = all(np.array_equal(each.data, old) for each, old in self._before.items())
        return unchanged and self._state.holds_for(group)


@dataclass
class _Trips:
    count: int = 0
    state: _State | None = None
    compare_until: int = 0
    period: _Period | None = None


@dataclass
class LoopWatch:
    machine: Machine
    _trips: dict[Position, _Trips] = field(default_factory=dict)
    _loops: dict[BasicBlock, Loop] = field(default_factory=dict)

    def end_trip(self, group: Group, parked: list[Group] | None) -> Progress:
        """`parked` are the groups at barriers; None if there are others, which can still move."""
        position = group.position
        # The way back into a loop leads through the latch of an outer one, which comes later.
        for inner in [each for each in self._trips if each < position]:
            self._forget(self._trips.pop(inner))
        trips = self._trips.get(position) or self._trips.setdefault(position, _Trips())
        trips.count += 1
        if trips.count >= _FIRST_KEPT_TRIP and trips.count.bit_count() == 1:
            self._forget(trips)
            trips.state = _State.of(group, self._loop(group).carried_steering)
            trips.compare_until = trips.count + trips.count // _COMPARED_SHARE
        elif trips.state and trips.count > trips.compare_until:
            self._forget(trips)
        elif trips.state and trips.state.holds_for(group):
            return self._judge(group, trips, parked)
        return Progress.UNKNOWN

    def _judge(self, group: Group, trips: _Trips, parked: list[Group] | None) -> Progress:
        machine, loop, period = self.machine, self._loop(group), trips.period
        if loop.may_read_a_clock(machine.program):
            self._forget(trips)
            return Progress.UNKNOWN
        if loop.is_self_contained:
            return Progress.ENDLESS
        if period is None:
            if parked is not None:
                trips.period = _Period(loop, group, parked)
                machine.observers = [*machine.observers, trips.period]
            return Progress.IDLE
        self._forget(trips)
        if parked is None or not period.will_repeat(group, parked):
            return Progress.UNKNOWN
        is_last_batch = machine.first_block + machine.blocks == machine.geometry.blocks
        return Progress.STUCK if period.listens and not is_last_batch else Progress.ENDLESS

    def _forget(self, trips: _Trips) -> None:
        if trips.period:
            self.machine.observers = [o for o in self.machine.observers if o is not trips.period]
        trips.state = trips.period = None

    def _loop(self, group: Group) -> Loop:
        return self._loops.setdefault(group.block, Loop(group.frame.graph, group.block))
