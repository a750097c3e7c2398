"""Threads that are at the same place in the program, and their registers.

A value is an array with one entry for each thread of the group, or a single entry that holds
for all of them. Values are never changed in place, so they can be shared freely.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from warpbook.simulator.blocks import BasicBlock
    from warpbook.simulator.machine import Machine
    from warpbook.simulator.program import Frame

TAG = "?"
"""Appended to a register's name, this names the tag that travels with its value."""
Position = tuple[int, ...]
"""A place in the program: the rank of each call that led there, and then the basic block's."""


class Registers(dict[str, np.ndarray]):
    """What a group has written. Anything else is gathered from the batch's register file."""

    def __init__(self, machine: "Machine", threads: np.ndarray) -> None:
        self._machine = machine
        self._threads = threads
        self._gathered: dict[str, np.ndarray] = {}

    def __missing__(self, name: str) -> np.ndarray:
        value = self._gathered.get(name)
        if value is None:
            value = self._machine.stored_register(name)
            if value.size > self._threads.size:
                value = value[self._threads]
            self._gathered[name] = value
        return value

    def save(self) -> None:
        """Scatter into the register file, before the group splits or merges."""
        machine, threads = self._machine, self._threads
        alone = threads.size == machine.running.size
        for name, value in self.items():
            old = machine.register_file.get(name)
            if value is old or (old is None and value is machine.no_tag):
                continue
            if not (threads.size == machine.slots or (alone and value.size == 1)):
                whole = np.zeros(machine.slots, value.dtype)
                if old is not None and not alone:
                    whole[:] = old if old.dtype == value.dtype else old.view(value.dtype)
                whole[threads] = value
                value = whole
            machine.register_file[name] = value
        self.clear()
        self._gathered.clear()


class Group:
    def __init__(
        self, machine: "Machine", threads: np.ndarray, frame: "Frame", block: "BasicBlock"
    ) -> None:
        self.machine = machine
        self.threads = threads
        """Slots in the batch, ascending."""
        self.frame = frame
        self.block = block
        self.registers = Registers(machine, threads)

    @property
    def position(self) -> Position:
        return (*self.frame.position, self.block.rank)

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each thread's block, counted from the start of the batch."""
        return np.asarray(self.threads // self.machine.geometry.block_slots)

    @cached_property
    def warps(self) -> np.ndarray:
        return np.asarray(self.threads >> 5)

    def each(self, value: np.ndarray) -> np.ndarray:
        """The value with one entry for each thread."""
        return value if value.size == self.threads.size else value.repeat(self.threads.size)

    def select(self, chosen: np.ndarray) -> "Group":
        self.registers.save()
        return Group(self.machine, self.threads[chosen], self.frame, self.block)

    def merge(self, other: "Group") -> "Group":
        self.registers.save()
        other.registers.save()
        threads = self.machine.running
        if self.threads.size + other.threads.size < threads.size:
            threads = np.sort(np.concatenate((self.threads, other.threads)), kind="stable")
        return Group(self.machine, threads, self.frame, self.block)


def gather(groups: dict[Position, Group], group: Group) -> None:
    """Add a group, as one with any that is at the same place."""
    position = group.position
    there = groups.get(position)
    groups[position] = group.merge(there) if there else group
