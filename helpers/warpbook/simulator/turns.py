"""Holds threads back at atomic and volatile accesses, until the schedule gives them their turn."""

from collections import Counter

import numpy as np

from warpbook.simulator.group import Group, Position, gather
from warpbook.simulator.machine import Machine
from warpbook.simulator.schedule import Order

_TURNS_AT_ONE_PLACE = 48
"""After this many, an access is made in step again, so that a long loop does not run many times."""


class Turns:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._turn = machine.schedule.turns(
            machine.blocks, machine.geometry.block_slots, machine.rng
        )
        self.held: dict[Position, Group] = {}
        self._called: set[Group] = set()
        self._taken: Counter[Position] = Counter()

    def holds(self, group: Group) -> bool:
        """Keeps a group that has come to such an access, unless it is its turn."""
        if group in self._called:
            self._called.remove(group)
            return False
        if self._taken[group.position] >= _TURNS_AT_ONE_PLACE:
            return False
        gather(self.held, group)
        return True

    def call_next(self) -> list[Group]:
        """The threads whose turn it is, once nobody else can move."""
        if not self.held:
            return []
        turns = {position: self._turn[group.threads] for position, group in self.held.items()}
        waiting = np.unique(np.concatenate(list(turns.values())))
        is_seeded = self._machine.schedule.order == Order.SEEDED
        now = self._machine.rng.choice(waiting) if is_seeded else waiting[0]
        called = []
        for position, turn in turns.items():
            chosen = turn == now
            if not chosen.any():
                continue
            group = self.held.pop(position)
            self._taken[position] += 1
            if not chosen.all() and self._taken[position] < _TURNS_AT_ONE_PLACE:
                self.held[position] = group.select(~chosen)
                group = group.select(chosen)
            called.append(group)
        self._called = set(called)
        return called
