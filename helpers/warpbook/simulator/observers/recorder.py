"""Records a small launch for its picture: who touched what, and which values fed which.

Every stored or shuffled value becomes a node. A value's tag has a bit for each node that it was
computed from.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from warpbook.errors import TooLargeError
from warpbook.simulator.access import Access
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.instructions.warp import Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region, host_address
from warpbook.simulator.observers.base import Tagger

MAX_NODES = 60_000


@dataclass(frozen=True)
class Step:
    """One memory instruction, shuffle or barrier, as run by some threads together."""

    kind: str
    """load, store, atomic, shuffle, barrier or warp barrier."""
    line: int
    launch: int
    in_header: bool
    geometry: Geometry
    threads: np.ndarray
    array: str = ""
    space: str = ""
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each thread's first byte in the array."""
    width: int = 0
    element_size: int = 4
    length: int = 0
    """The array's elements."""
    lead: int = 0
    """Bytes from a sector's start to the array's."""
    bits: np.ndarray | None = None
    """Where elements have 32 bits: a row for each thread, of what they hold after the step.
    For a shuffle, what each thread sent."""

    def bits_of(self, node: "Node") -> int | None:
        if self.bits is None:
            return None
        row = int(np.argmax(self.threads == node.thread))
        return int(self.bits[row, node.place - self.offsets[row] // 4 if self.space else 0])

    def bits_by_element(self) -> dict[int, int]:
        if self.bits is None:
            return {}
        elements = self.offsets[:, None] // 4 + np.arange(self.bits.shape[1])
        return dict(zip(elements.ravel().tolist(), self.bits.ravel().tolist(), strict=True))


@dataclass(frozen=True)
class Node:
    step: int
    """An index into the steps. For an input, the load that first read it."""
    thread: int
    place: int
    """The element of the step's array; for a shuffle, the thread's index in its block."""
    parents: tuple[int, ...] = ()
    is_input: bool = False


def _members(bits: int) -> tuple[int, ...]:
    members = []
    while bits:
        members.append(bits.bit_length() - 1)
        bits ^= 1 << members[-1]
    return tuple(members)


class Recorder(Tagger):
    dtype = np.dtype(object)

    def __init__(self, follows_values: bool) -> None:
        self._follows_values = follows_values
        self.steps: list[Step] = []
        self.nodes: list[Node] = []
        self._launch = 0
        self._memory: dict[tuple[Region | None, int], int] = {}
        self._arrays: list[Region] = []
        """Kept alive, so that no later array reuses an address in `_memory`."""
        self._unfinished: Access | None = None
        """The last step's access. Observers hear of one before it happens."""

    def begin_batch(self, machine: Machine) -> None:
        self._machine = machine
        self._arrays += machine.storage.regions.values()
        self._made: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """For each thread, the tags of the nodes that it made, and their numbers."""

    def end_launch(self, machine: Machine) -> None:
        self._finish_step()
        self._launch += 1

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        self._add_step("barrier", threads)

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        self._add_step("barrier", threads)

    def warp_collective(self, call: Call, is_barrier: bool) -> None:
        if is_barrier:
            self._add_step("warp barrier", call.threads)

    def access(self, access: Access) -> None:
        region, mode = access.region, access.mode
        if not region.is_internal:
            offsets = region.byte(access.indexes * mode.size)
            length = region.size // region.element_size
            where = (region.name, region.space, offsets, mode.width, region.element_size, length)
            self._add_step(mode.kind, access.threads, *where, region.start % 32)
            if region.element_size == 4 and mode.size >= 4:
                self._unfinished = access

    def send(self, call: Call, tag: np.ndarray | None) -> np.ndarray | None:
        if tag is None:
            return None
        sent = call.each(call.operand(0, np.dtype(np.uint32)))
        self._add_step("shuffle", call.threads, bits=sent[:, None].copy())
        size = self._machine.geometry.block_slots
        lanes = zip(call.threads.tolist(), tag.tolist(), strict=True)
        return np.array([self._computed(s, s % size, own) for s, own in lanes], object)

    def carry(self, access: Access) -> None:
        if not self._follows_values:
            return
        region, mode = access.region, access.mode
        is_global = region.space == "global"
        drawn = region.space in ("global", "shared") and not region.is_internal
        # Global memory goes by host address, which stays the same from one launch to the next.
        owner, base = (
            (None, host_address(region.source) - region.lead) if is_global else (region, 0)
        )
        for word, incoming in enumerate(access.tags):
            offsets = ((access.indexes + word) * mode.size).tolist()
            tags = access.each(np.zeros(1, object) if incoming is None else incoming).tolist()
            results = []
            for slot, offset, tag in zip(access.threads.tolist(), offsets, tags, strict=True):
                key, place = (owner, base + offset), region.byte(offset) // region.element_size
                if mode.kind == "load" and is_global and drawn and key not in self._memory:
                    self._memory[key] = self._node(slot, place, (), is_input=True)
                results.append(self._memory.get(key, 0))
                if mode.kind != "load":
                    held = results[-1] if mode.kind == "atomic" else 0
                    self._memory[key] = held | (self._computed(slot, place, tag) if drawn else tag)
            access.tags[word] = np.array(results, object) if any(results) else None

    def _finish_step(self) -> None:
        if access := self._unfinished:
            region, size = access.region, access.mode.size
            indexes = access.indexes[:, None] + np.arange(access.mode.count)
            bits = region.words(size)[region.word_index(indexes, size)].view(np.uint32)
            self.steps[-1], self._unfinished = replace(self.steps[-1], bits=bits), None

    def _add_step(self, kind: str, slots: np.ndarray, *where: Any, **more: Any) -> None:
        self._finish_step()
        machine = self._machine
        threads = slots + machine.first_thread
        step = Step(
            kind,
            machine.line,
            self._launch,
            machine.instruction.in_header,
            machine.geometry,
            threads,
            *where,
            **more,
        )
        self.steps.append(step)

    def _computed(self, slot: int, place: int, tag: int) -> int:
        # A register keeps its old tag after it is stored or sent. Name that value by its node.
        sources = tag
        for made_from, node in reversed(self._made[slot]):
            if made_from and made_from & sources == made_from:
                sources = sources & ~made_from | node
        node = self._node(slot, place, _members(sources))
        self._made[slot].append((tag, node))
        return node

    def _node(self, slot: int, place: int, parents: tuple[int, ...], is_input: bool = False) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise TooLargeError(
                f"The kernel moves more than {MAX_NODES:,} values: too many to draw."
            )
        thread = self._machine.first_thread + slot
        self.nodes.append(Node(len(self.steps) - 1, thread, place, parents, is_input))
        return 1 << len(self.nodes) - 1
