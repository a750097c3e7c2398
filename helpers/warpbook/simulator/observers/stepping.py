"""A recorder that also keeps what a replay needs: variables, exits, and how memory began."""

import copy
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from warpbook.compiler.scopes import SourceVariable
from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.assignments import FunctionCall, Source, VariableMap
from warpbook.simulator.blocks import BasicBlock
from warpbook.simulator.events import Event, LineRun
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import U64, UNSET_BITS, as_type, tag_of
from warpbook.simulator.locate import array_near
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import SHARED_SHIFT, Region, host_address
from warpbook.simulator.observers.recorder import Recorder
from warpbook.simulator.program import Action, Frame
from warpbook.simulator.ptx import Instruction, Register

MAX_EVENTS, MAX_THREAD_EVENTS, MAX_LAUNCHES = 8_000, 1_200_000, 16
_JUMP = re.compile(r"\s*(return|break|continue|goto)\b")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScopedLineRun(LineRun):
    calls: tuple[FunctionCall, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Assignment(Event):
    """A variable that is not in memory gets a value."""

    variable: SourceVariable
    bits: np.ndarray | None
    """For each thread. None where the compiler does not say what the value is."""
    unset: np.ndarray


@dataclass
class Snapshot:
    """A global or constant array, as a launch found it."""

    array: ArrayInfo
    identity: int
    data: np.ndarray
    unset: np.ndarray
    foreign: np.ndarray
    """For each byte, the last block to write it of those that are not recorded, or -1."""


@dataclass
class LaunchState:
    kernel: str
    snapshots: dict[int, Snapshot] = field(default_factory=dict)
    """By address, as the next two."""
    in_memory: dict[int, SourceVariable] = field(default_factory=dict)
    pointed_to: dict[int, ArrayInfo] = field(default_factory=dict)
    leaving: set[int] = field(default_factory=set)
    """The threads that have nothing to do after their last event."""
    faulty_blocks: set[int] = field(default_factory=set)
    """The first of those that were running when the first fault was reported."""


class _WatchedActions(dict[Instruction, Action]):
    """Stands in for a program's actions, so that no other run pays for a look at each one."""

    def __init__(self, watched: Callable[[Instruction, Action], Action]) -> None:
        self._watched = watched

    def __setitem__(self, instruction: Instruction, action: Action) -> None:
        super().__setitem__(instruction, self._watched(instruction, action))


class StepRecorder(Recorder):
    """For a -G build."""

    def __init__(self, *, threads: int, blocks: Collection[int] = ()) -> None:
        super().__init__(threads=threads, blocks=blocks)
        self.states: list[LaunchState] = []
        """One for each of the timeline's launches."""
        self._maps: dict[str, VariableMap] = {}
        self._group: Group | None = None
        self._unlisted: list[Instruction] = []
        self._increment: BasicBlock | None = None

    def begin_batch(self, machine: Machine) -> None:
        is_new_launch = machine is not self._machine
        super().begin_batch(machine)
        if is_new_launch:
            self._begin_launch(machine)

    def _begin_launch(self, machine: Machine) -> None:
        module, function = machine.program.module, machine.kernel_frame.graph.function
        if module.text not in self._maps:
            self._maps[module.text] = VariableMap(machine.program)
            self._lines = {file.path: file.text.split("\n") for file in module.files}
        self._map = self._maps[module.text]
        self.states.append(LaunchState(self._map.enter(function), in_memory=self._map.in_memory))
        self.timeline.is_cut_short |= len(self.states) > MAX_LAUNCHES
        self._last_run = self._group = None
        machine.program = copy.copy(machine.program)
        machine.program.actions = _WatchedActions(self._watched)
        for region in machine.storage.regions.values():
            if region.array.is_argument:
                self._snapshot(region)

    def basic_block(self, group: Group) -> None:
        self._note_fault()
        self._group = group
        self._map.enter(group.frame.graph.function)
        super().basic_block(group)
        block = group.block
        self._unlisted = block.body if self._is_hidden_increment(block) else []
        if _ends_thread(block, group.frame) or (
            _only_jumps(block) and block.next and _only_leaves(block.next, group.frame)
        ):
            self._note_leaving(group.threads)

    def end_launch(self, machine: Machine) -> None:
        super().end_launch(machine)
        self._note_fault()

    def diverge(self, group: Group, holds: np.ndarray) -> None:
        """Threads that branch to the end stand there until the others come, but have finished."""
        block = group.block
        assert block.taken and block.ending and block.ending.guard
        if _only_leaves(block.taken, group.frame):
            self._note_leaving(group.threads[holds != block.ending.guard.negated])

    def access(self, access: Access) -> None:
        region, mode = access.region, access.mode
        if (snapshot := self._snapshot(region)) and mode.kind != AccessKind.LOAD:
            others = ~self._is_chosen[access.threads]
            offsets = region.byte(access.indexes[others, None] * mode.size) + np.arange(mode.width)
            snapshot.foreign[offsets] = self._blocks_of(access.threads[others, None])
        super().access(access)

    def private_access(self, access: Access) -> None:
        region = access.region
        is_constant = region.space == "const" and region.array.is_typed
        if is_constant or region.start in self._map.in_memory:
            self.access(access)

    def dropped(self, access: Access) -> None:
        self._snapshot(access.region)
        super().dropped(access)

    def _snapshot(self, region: Region) -> Snapshot | None:
        snapshots = self.states[-1].snapshots
        if region.stride or not region.is_drawn or self.timeline.is_cut_short:
            return snapshots.get(region.start)
        if region.start not in snapshots:
            snapshots[region.start] = Snapshot(
                region.array,
                host_address(region.source),
                region.source.copy(),
                np.zeros(region.size, bool) if region.garbage is None else region.garbage.copy(),
                foreign=np.full(region.size, -1, np.int32),
            )
        return snapshots[region.start]

    def _watched(self, instruction: Instruction, action: Action) -> Action:
        assignments = self._map.after.get(instruction)
        if not assignments:
            return action

        def run(group: Group) -> None:
            action(group)
            if group is not self._group:  # a fault's explanation is working a value out again
                return
            self._catch_up(instruction)
            for variable, source in assignments:
                self._assign(group, variable, source)

        return run

    def _assign(self, group: Group, variable: SourceVariable, source: Source) -> None:
        chosen = self.chosen(group.threads)
        if not chosen.size:
            return
        bits, unset = None, np.zeros(chosen.size, bool)
        if isinstance(source, Register):
            bits = group.each(as_type(group.registers[source.name], U64))[chosen]
            unset = group.each(tag_of(group, source))[chosen] & UNSET_BITS != 0
        elif source is not None:
            bits = np.full(chosen.size, source % 2**64, U64)
        if bits is not None and variable.type.is_pointer:
            self._note_arrays(group, bits[~unset])
        where = self._where(group.threads[chosen], self.machine.instruction, group.frame)
        self._add(Assignment(**where, variable=variable, bits=bits, unset=unset))

    def _note_arrays(self, group: Group, addresses: np.ndarray) -> None:
        for address in addresses[np.unique(addresses >> SHARED_SHIFT, return_index=True)[1]]:
            region, start = array_near(group, int(address))
            if region:
                self.states[-1].pointed_to[start] = region.array

    def _note_fault(self) -> None:
        blocks = self.states[-1].faulty_blocks
        if self.machine.findings and self._group and not blocks:
            blocks.update(self._blocks_of(self._group.threads[:1]).tolist())

    def _note_leaving(self, slots: np.ndarray) -> None:
        threads = slots[self.chosen(slots)] + self.machine.first_thread
        self.states[-1].leaving.update(threads.tolist())

    def _begins_trip(self, block: BasicBlock) -> bool:
        """Before the `i++`, so that a loop on one line shows the `i` that its body used. Moves
        that the compiler put before that go with it."""
        if block is self._increment:
            self._increment = None
            return False
        only_moves = block.body and all(each.opcode == "mov" for each in block.body)
        if only_moves and _only_jumps(block) and block.next and _closes_trip(block.next):
            self._increment = block.next
            return True
        return _closes_trip(block)

    def _is_hidden_increment(self, block: BasicBlock) -> bool:
        """That of `for (float v : values)`, to which the compiler gives the line above it."""
        computing = [each for each in block.body if each.opcode != "mov"]
        return (
            _closes_trip(block)
            and all(each.name == "add.s64" and each not in self._map.after for each in computing)
            and len(computing) == 1
        )

    def _begins_line(self, instruction: Instruction) -> bool:
        """A jump does where its line is that and nothing else, and a closing brace does not."""
        if instruction in self._unlisted:
            return False
        if instruction.opcode not in ("bra", "ret") or instruction.guard:
            return super()._begins_line(instruction)
        place = instruction.place
        if not (place and instruction.own) or instruction.is_glue:
            return False
        return any(map(_JUMP.match, self._lines[place.file][place.line - 1 : place.line]))

    def _line_run(self, slots: np.ndarray, instruction: Instruction, frame: Frame) -> LineRun:
        calls = self._map.calls_at(instruction, frame)
        return ScopedLineRun(**self._where(slots, instruction, frame), calls=calls)

    def _is_full(self) -> bool:
        return len(self.timeline.events) >= MAX_EVENTS or self._thread_events >= MAX_THREAD_EVENTS


def _closes_trip(block: BasicBlock) -> bool:
    return any(each.ends_loop for each in block.successors)


def _only_leaves(block: BasicBlock, frame: Frame) -> bool:
    while not block.body and not _ends_thread(block, frame):
        if not (_only_jumps(block) and block.next) or block.ends_loop:
            return False
        block = block.next
    return not block.body


def _ends_thread(block: BasicBlock, frame: Frame) -> bool:
    opcode = block.ending.opcode if block.ending else ""
    return opcode == "exit" or (opcode == "ret" and frame.caller is None)


def _only_jumps(block: BasicBlock) -> bool:
    """Whether it ends without a branch, a call or a wait."""
    return block.taken is None and (block.ending is None or block.ending.opcode == "bra")
