"""Follows values through the blocks that a recorder has chosen: which values fed which.

Every stored or shuffled value becomes a node. A value's tag has a bit for each node that it was
computed from. The lowest bits still mark unset values, so that the same run can find faults.
"""

from collections import defaultdict

import numpy as np

from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.events import Node
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import UNSET_BITS
from warpbook.simulator.instructions.warp import Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region, host_address
from warpbook.simulator.observers.recorder import Recorder
from warpbook.simulator.observers.unset import UnsetValues

MAX_NODES = 20_000
_FIRST_NODE_BIT = UNSET_BITS.bit_length()


def _members(tag: int) -> tuple[int, ...]:
    members, bits = [], tag >> _FIRST_NODE_BIT
    while bits:
        members.append(bits.bit_length() - 1)
        bits ^= 1 << members[-1]
    return tuple(members)


def _lowest_bits(tag: np.ndarray) -> np.ndarray:
    return np.asarray(tag & UNSET_BITS).astype(np.uint32)


class ValueFlow(UnsetValues):
    """Among the observers it comes after its recorder."""

    dtype = np.dtype(object)

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder, self._timeline = recorder, recorder.timeline
        self._memory: dict[tuple[Region | None, int], int] = {}

    def begin_batch(self, machine: Machine) -> None:
        super().begin_batch(machine)
        self._made: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """For each thread, the tags of the nodes that it made, and those nodes."""

    def unset(self, what: str) -> np.ndarray:
        return super().unset(what).astype(object)

    def consume(self, group: Group, tag: np.ndarray, use: str) -> None:
        super().consume(group, _lowest_bits(tag), use)
        self._timeline.steering.update(_members(np.bitwise_or.reduce(tag)))

    def send(self, call: Call, tag: np.ndarray | None) -> np.ndarray | None:
        if tag is None:
            return None
        sent, size = tag.copy(), self._machine.geometry.block_slots
        for at in self._recorder.chosen(call.threads).tolist():
            slot = int(call.threads[at])
            sent[at] = tag[at] & UNSET_BITS | self._computed(slot, slot % size, tag[at])
        return sent

    def carry(self, access: Access) -> None:
        incoming = list(access.tags)
        access.tags = [None if tag is None else _lowest_bits(tag) for tag in incoming]
        super().carry(access)
        chosen = self._recorder.chosen(access.threads).tolist()
        for word, tag in enumerate(incoming):
            unset = access.tags[word]
            held = np.zeros(access.threads.size, object)
            if unset is not None:
                held[:] = unset.astype(object)
            given = access.each(self._machine.no_tag if tag is None else tag)
            slots, offsets = access.threads, (access.indexes + word) * access.mode.size
            for at in chosen:
                held[at] |= self._exchange(access, int(slots[at]), int(offsets[at]), given[at])
            access.tags[word] = held if held.any() else None

    def _exchange(self, access: Access, slot: int, offset: int, tag: int) -> int:
        """Put a thread's tag into the cells of one word, and return what they held."""
        region, mode = access.region, access.mode
        is_global = region.space == "global"
        is_drawn = region.space in ("global", "shared") and region.is_drawn
        # Global memory goes by host address, which stays the same from one launch to the next.
        owner, base = (None, host_address(region.source)) if is_global else (region, 0)
        cell_size = self._recorder.array_of(region).cell_size if is_drawn else 1
        first, result = region.byte(offset), 0
        for cell in range(first // cell_size, (first + mode.size - 1) // cell_size + 1):
            key = (owner, base + offset - region.lead - first + cell * cell_size)
            if mode.kind == AccessKind.LOAD and is_global and is_drawn and key not in self._memory:
                self._memory[key] = self._node(slot, cell, (), is_input=True)
            held = self._memory.get(key, 0)
            result |= held
            if mode.kind != AccessKind.LOAD:
                new = self._computed(slot, cell, tag) if is_drawn else tag & ~UNSET_BITS
                self._memory[key] = new | held if mode.kind == AccessKind.ATOMIC else new
        return result

    def _computed(self, slot: int, place: int, tag: int) -> int:
        # A register keeps its old tag after it is stored or sent. Name that value by its node.
        sources = tag = tag & ~UNSET_BITS
        event = len(self._timeline.events) - 1
        for made_from, node in reversed(self._made[slot]):
            is_earlier = self._timeline.nodes[node.bit_length() - 1 - _FIRST_NODE_BIT].event < event
            if made_from and made_from & sources == made_from and is_earlier:
                sources = sources & ~made_from | node
        node = self._node(slot, place, _members(sources))
        self._made[slot].append((tag, node))
        return node

    def _node(self, slot: int, place: int, parents: tuple[int, ...], is_input: bool = False) -> int:
        timeline, thread = self._timeline, self._machine.first_thread + slot
        timeline.nodes.append(Node(len(timeline.events) - 1, thread, place, parents, is_input))
        if len(timeline.nodes) >= MAX_NODES:
            timeline.is_cut_short = True
        return 1 << _FIRST_NODE_BIT + len(timeline.nodes) - 1
