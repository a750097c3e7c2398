"""Writes a timeline of the chosen blocks, for pictures to replay."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypedDict

import numpy as np

from warpbook.compiler.variables import ArrayType
from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.blocks import BasicBlock
from warpbook.simulator.events import (
    ArrayUse,
    Collective,
    Event,
    LaunchRecord,
    LineRun,
    MemoryAccess,
    Timeline,
    Wait,
    WaitKind,
)
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import U32, UNSET_BITS
from warpbook.simulator.instructions.warp import Call
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region, host_address
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.program import Frame
from warpbook.simulator.ptx import Instruction, SourceLine
from warpbook.simulator.replay import type_of_value

MAX_EVENTS, MAX_THREAD_EVENTS = 20_000, 4_000_000
_FIRST_BYTES = 1024
_COLLECTIVES = ("shfl", "vote", "match", "redux")


class _Where(TypedDict):
    launch: int
    threads: np.ndarray
    place: SourceLine
    line: int
    in_header: bool


class Recorder(Observer):
    def __init__(self, *, threads: int = 4096, blocks: Collection[int] = ()) -> None:
        """Each launch is recorded whole if it has at most `threads`. Otherwise its first blocks
        are, up to that many threads, and its last one, and `blocks`."""
        self.timeline = Timeline()
        self._most_threads, self._extra_blocks = threads, blocks
        self._machine: Machine | None = None
        self._thread_events = 0
        self._sources: list[np.ndarray] = []
        """Kept alive, so that no later array takes an earlier one's identity."""
        self._arrays: dict[ArrayInfo, ArrayInfo] = {}
        self._unfinished: tuple[int, Access, np.ndarray, list[np.ndarray | None]] | None = None
        """An access is announced before it happens, so its values are read at the next event."""
        self._unrun: list[Instruction] = []
        """The rest of the basic block that is running, last instruction first."""
        self._last_run: LineRun | None = None

    @property
    def machine(self) -> Machine:
        assert self._machine
        return self._machine

    def chosen(self, slots: np.ndarray) -> np.ndarray:
        """The positions of the slots that are being recorded."""
        return np.flatnonzero(self._is_chosen[slots] & (not self.timeline.is_cut_short))

    def begin_batch(self, machine: Machine) -> None:
        geometry = machine.geometry
        if machine is not self._machine:
            self._machine = machine
            self.timeline.launches.append(LaunchRecord(geometry, self._choose(geometry)))
        blocks = np.arange(machine.first_block, machine.first_block + machine.blocks)
        is_chosen = np.isin(blocks, self.timeline.launches[-1].blocks)
        self._is_chosen = is_chosen.repeat(geometry.block_slots)

    def end_batch(self, machine: Machine) -> None:
        self._catch_up(None)

    def end_launch(self, machine: Machine) -> None:
        self._catch_up(machine.instruction)
        self._unrun = []

    def basic_block(self, group: Group) -> None:
        self._catch_up(None)
        block = group.block
        if self._begins_trip(block):
            self._last_run = None
        self._running = group.threads[self.chosen(group.threads)], group.frame
        self._unrun = block.instructions[::-1] if self._running[0].size else []
        if self._unrun and block.ending and block.ending.opcode in _COLLECTIVES:
            self._note_lanes_left_out(group, block.ending)

    def block_barrier(self, machine: Machine, threads: np.ndarray) -> None:
        self._wait(WaitKind.BLOCK, threads)

    def cluster_wait(self, machine: Machine, threads: np.ndarray) -> None:
        self._wait(WaitKind.CLUSTER, threads)

    def warp_collective(self, call: Call, is_barrier: bool) -> None:
        if is_barrier:
            self._wait(WaitKind.WARP, call.threads)
        else:
            self._catch_up(None)
            self._collective(call, self.machine.instruction)

    def access(self, access: Access) -> None:
        region, mode = access.region, access.mode
        self._catch_up(self.machine.instruction)
        if not region.is_drawn:
            return
        offsets = region.byte(access.indexes * mode.size)
        if region.space == "global":
            self._count(region, mode.kind, offsets, mode.width)
        chosen = self.chosen(access.threads)
        if chosen.size:
            self._add_access(access, chosen, offsets)
            self._unfinished = (len(self.timeline.events) - 1, access, chosen, list(access.tags))

    def private_access(self, access: Access) -> None:
        """Not the compiler's temporaries, nor a library's own variables."""
        array = access.region.array
        if array.is_typed and (array.shape or self.machine.instruction.own):
            self.access(access)

    def dropped(self, access: Access) -> None:
        self._catch_up(self.machine.instruction)
        chosen = self.chosen(access.threads)
        if chosen.size:
            self._add_access(access, chosen, access.indexes)

    def array_of(self, region: Region) -> ArrayInfo:
        """Bytes that the kernel carves into wider numbers go by the first type that it uses."""
        array = region.array
        if array not in self._arrays:
            types = self.machine.instruction.types
            self._arrays[array] = array
            if region.element_size == 1 and (region.is_dynamic or not array.is_typed) and types:
                dtype = self.machine.instruction.dtype
                carved = ArrayType(dtype.name, dtype, (region.size // dtype.itemsize,))
                self._arrays[array] = replace(array, type=carved)
        return self._arrays[array]

    def _choose(self, geometry: Geometry) -> tuple[int, ...]:
        count = max(self._most_threads // geometry.block_slots, 2)
        extra = (block for block in self._extra_blocks if block < geometry.blocks)
        return tuple(sorted({*range(min(count - 1, geometry.blocks)), geometry.blocks - 1, *extra}))

    def _count(self, region: Region, kind: AccessKind, offsets: np.ndarray, width: int) -> None:
        uses, array = self.timeline.launches[-1].uses, self.array_of(region)
        if array not in uses:
            self._sources.append(region.source)
            first_bytes = region.source[:_FIRST_BYTES].copy()
            uses[array] = ArrayUse(array, host_address(region.source), first_bytes)
        use = uses[array]
        use.moved[kind] += offsets.size * width
        if kind not in use.touched:
            use.touched[kind] = np.zeros(-(-region.size // use.array.cell_size), bool)
        use.touched[kind][use.array.cells_at(offsets, width)] = True

    def _add_access(self, access: Access, chosen: np.ndarray, offsets: np.ndarray) -> None:
        region, mode = access.region, access.mode
        event = MemoryAccess(
            **self._where(access.threads[chosen], self.machine.instruction, self.machine.frame),
            kind=mode.kind,
            array=self.array_of(region),
            offsets=offsets[chosen],
            width=mode.width,
            address=region.start,
            owners=self._owners(access)[chosen],
        )
        self._add(event)

    def _owners(self, access: Access) -> np.ndarray:
        machine, region = self.machine, access.region
        if region.space == "local":
            return np.asarray(access.threads + machine.first_thread)
        if region.space != "shared":
            return np.zeros_like(access.threads)
        if access.remote:
            blocks = access.indexes * access.mode.size // region.stride
            return np.asarray(blocks + machine.first_block)
        return self._blocks_of(access.threads)

    def _blocks_of(self, slots: np.ndarray) -> np.ndarray:
        return np.asarray(slots // self.machine.geometry.block_slots + self.machine.first_block)

    def _finish_access(self) -> None:
        if self._unfinished is None:
            return
        (number, access, chosen, incoming), self._unfinished = self._unfinished, None
        event, region, mode = self.timeline.events[number], access.region, access.mode
        assert isinstance(event, MemoryAccess)
        first = access.indexes[chosen] * mode.size - region.lead
        data = region.data[first[:, None] + np.arange(mode.width)]
        unset = np.zeros((chosen.size, mode.count), bool)
        overwrites = mode.kind == AccessKind.STORE or mode.operation == "exch"
        for tags in [incoming] if overwrites else [incoming, access.tags]:
            for word, tag in enumerate(tags):
                if tag is not None:
                    unset[:, word] |= access.each(tag)[chosen] & UNSET_BITS != 0
        self.timeline.events[number] = replace(event, data=data, unset=unset.repeat(mode.size, 1))

    def _wait(self, kind: WaitKind, slots: np.ndarray) -> None:
        self._catch_up(None)
        slots, machine = slots[self.chosen(slots)], self.machine
        if slots.size:
            self._add(Wait(**self._where(slots, machine.instruction, machine.frame), kind=kind))

    def _note_lanes_left_out(self, group: Group, instruction: Instruction) -> None:
        call = Call([group])
        if _left_out(call).any():
            self._catch_up(None)
            self._collective(call, instruction)

    def _collective(self, call: Call, instruction: Instruction) -> None:
        chosen, frame = self.chosen(call.threads), call.groups[0].frame
        if not chosen.size:
            return
        tag = call.tag()
        unset = np.zeros(chosen.size, bool) if tag is None else tag[chosen] & UNSET_BITS != 0
        names = (each for each in instruction.modifiers if each not in ("sync", *instruction.types))
        event = Collective(
            **self._where(call.threads[chosen], instruction, frame),
            operation=".".join((instruction.opcode, *names)),
            sent=call.each(call.operand(0, U32))[chosen],
            dtype=type_of_value(instruction.inputs[0], frame),
            unset=unset,
            left_out=_left_out(call)[chosen],
        )
        self._add(event)

    def _catch_up(self, current: Instruction | None) -> None:
        """Note the lines that have been begun, up to this instruction or to the block's end."""
        self._finish_access()
        while self._unrun and not self.timeline.is_cut_short:
            instruction = self._unrun[-1]
            if self._begins_line(instruction):
                slots, frame = self._running
                self._begin_line(self._line_run(slots, instruction, frame))
            if instruction is current:  # it stays, because it may make a further access
                break
            self._unrun.pop()
        if not self.timeline.is_cut_short:
            for key in self.machine.findings:
                self.timeline.launches[-1].noticed.setdefault(key, len(self.timeline.events))

    def _begins_trip(self, block: BasicBlock) -> bool:
        """From here on, a loop's line counts as run anew."""
        return block.ends_loop

    def _begins_line(self, instruction: Instruction) -> bool:
        is_jump = instruction.opcode == "bra" and not instruction.guard
        return bool(instruction.own and instruction.place and not (is_jump or instruction.is_glue))

    def _line_run(self, slots: np.ndarray, instruction: Instruction, frame: Frame) -> LineRun:
        return LineRun(**self._where(slots, instruction, frame))

    def _begin_line(self, run: LineRun) -> None:
        last = self._last_run
        if not (last and last.place == run.place and np.array_equal(last.threads, run.threads)):
            self._last_run = run
            self._add(run)

    def _where(self, slots: np.ndarray, instruction: Instruction, frame: Frame) -> _Where:
        machine, line = self.machine, instruction.line or frame.line
        calls = (each.call.ending for each in reversed(frame.chain()) if each.call)
        places = (each.place for each in (instruction, *calls) if each and each.place)
        main = machine.program.module.main_path
        place = next(places, SourceLine(main, line))
        return _Where(
            launch=len(self.timeline.launches) - 1,
            threads=slots + machine.first_thread,
            place=place,
            line=line,
            in_header=place.file != main,
        )

    def _add(self, event: Event) -> None:
        self.timeline.events.append(event)
        self._thread_events += event.threads.size
        if self._is_full():
            self.timeline.is_cut_short = True

    def _is_full(self) -> bool:
        return len(self.timeline.events) >= MAX_EVENTS or self._thread_events >= MAX_THREAD_EVENTS


def _left_out(call: Call) -> np.ndarray:
    return np.asarray(call.each(call.masks) >> (call.threads & 31).astype(U32) & 1 == 0)
