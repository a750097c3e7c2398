"""The observer that counts what the sampled blocks do."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from warpbook.estimating import arrays, requests
from warpbook.estimating.choice import Choice
from warpbook.estimating.loops import LoopRun, LoopSampler
from warpbook.estimating.machine_code import MachineCode, Operation
from warpbook.estimating.requests import LINE_SHIFT, SECTOR_SHIFT
from warpbook.estimating.reuse import Touch
from warpbook.estimating.work import ArrayUse, Site, Space
from warpbook.simulator.access import Access, AccessKind
from warpbook.simulator.blocks import BasicBlock
from warpbook.simulator.group import Group
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.program import Frame

MAX_EFFORT = 1_500_000
"""In instructions run for a few threads, each some microseconds: about ten seconds in all."""
_THREADS_AN_EFFORT, _ACCESS_EFFORT = 4096, 16


class TooLongError(Exception):
    """The sample has run for too long, in a loop whose trips could not be skipped."""


@dataclass(frozen=True)
class AtomicTurns:
    array: ArrayUse
    is_float: bool
    blocks: np.ndarray
    sectors: np.ndarray
    turns: np.ndarray


class Meter(Observer):
    def __init__(
        self, code: MachineCode, choice: Choice, undo: arrays.UndoLog, *, may_jump: bool
    ) -> None:
        self.warp_runs: dict[tuple[Frame, BasicBlock], np.ndarray] = {}
        """How often each warp of the sample ran each basic block."""
        self.thread_runs: dict[BasicBlock, float] = defaultdict(float)
        """The same for all the threads of the grid together."""
        self.sites: dict[tuple[int, Region | Space], Site] = {}
        self.arrays: dict[Region, ArrayUse] = {}
        self.touches: list[Touch] = []
        self.atomics: list[AtomicTurns] = []
        self.effort = 0.0
        self._code, self._choice, self._undo, self._may_jump = code, choice, undo, may_jump
        self._runs: list[LoopRun] = []
        self._visits = 0

    def begin_batch(self, machine: Machine) -> None:
        assert machine.blocks == self._choice.blocks.size
        self.block_warps = machine.geometry.block_slots >> 5
        self._warp_count = machine.slots >> 5
        self._grid_weights = self._choice.weights.repeat(self.block_warps)
        self._clock = np.zeros(machine.blocks)
        self.loops = LoopSampler(
            machine.slots, machine.geometry.block_slots, self._clock, may_jump=self._may_jump
        )

    def basic_block(self, group: Group) -> None:
        self._spend(len(group.block.body) + 4, group.threads.size)
        self._visits += 1
        self.loops.begin(group)
        self._runs = self.loops.runs(group)
        self._trips = self.loops.weights(self._runs)
        if group.block.ends_loop:
            self.loops.end_trip(self._runs[-1], group, self.effort)
        self._weights = self._trips * self._grid_weights
        lanes, key = self._per_warp(group.warps), (group.frame, group.block)
        self.warp_runs[key] = self.warp_runs.get(key, 0) + self._trips * (lanes > 0)
        self.thread_runs[group.block] += float(self._weights @ lanes)

    def access(self, access: Access) -> None:
        region, kind = access.region, access.mode.kind
        self._spend(_ACCESS_EFFORT, access.threads.size)
        if region.is_internal:
            self._stand_in_for_absent_blocks(access)
        space, instruction = Space(region.space), access.group.machine.instruction
        if space == Space.GLOBAL and kind != AccessKind.STORE:
            arrays.fill_if_lazy(access)
        if space == Space.GLOBAL and kind != AccessKind.LOAD:
            self._undo.before_write(access)
        key = (instruction.ptx_line, region if space == Space.GLOBAL else space)
        if key not in self.sites:
            array = None
            if space == Space.GLOBAL:
                array = self.arrays.setdefault(region, ArrayUse(region.size))
            self.sites[key] = Site(instruction.ptx_line, space, kind, array, _skips_l1(access))
        site, warps = self.sites[key], access.pick(access.group.warps)
        offsets = access.indexes * access.mode.size
        operations = self._code.by_ptx_line.get(instruction.ptx_line, [])
        if kind == AccessKind.ATOMIC and any(each.opcode == "VOTEU" for each in operations):
            leaders = requests.starts(warps)  # the compiler has one lane act for the warp
            warps, offsets = warps[leaders], offsets[leaders]
        lanes = self._per_warp(warps)
        site.requests += self._total(lanes > 0)
        site.bytes += self._total(lanes) * access.mode.width
        match space:
            case Space.GLOBAL:
                self._global(site, access, warps, offsets + (region.start - region.lead) % 256)
            case Space.SHARED:
                self._shared(site, operations, warps, offsets)
            case Space.LOCAL:
                self._local(site, access, warps, offsets % region.stride)
            case Space.CONSTANT:
                site.passes += self._total(self._per_warp(requests.distinct(warps, offsets)[0]))

    private_access = access

    def _global(self, site: Site, access: Access, warps: np.ndarray, offsets: np.ndarray) -> None:
        owners, sectors = requests.distinct(warps, offsets >> SECTOR_SHIFT)
        new_line = requests.starts(owners) | requests.starts(sectors >> LINE_SHIFT - SECTOR_SHIFT)
        lines, width = self._per_warp(owners[new_line]), access.mode.width
        site.lines += self._total(lines)
        passes = np.ceil(self._per_warp(warps) * width / (1 << LINE_SHIFT))
        if lines.max() > 1:
            passes = np.maximum(passes, requests.bank_passes(warps, offsets, width, lines.size))
        site.passes += self._total(passes)
        if site.kind == AccessKind.ATOMIC:
            assert site.array
            _, _, turns = requests.turns(warps, offsets, SECTOR_SHIFT)
            is_float = "f" in access.group.machine.instruction.types[-1]
            blocks, turns = owners // self.block_warps, turns * self._trips[owners]
            self.atomics.append(AtomicTurns(site.array, is_float, blocks, sectors, turns))
            site.sectors += float(turns @ self._grid_weights[owners])
        else:
            site.sectors += self._total(self._per_warp(owners))
        self._clock += lines.reshape(-1, self.block_warps).sum(axis=1) << LINE_SHIFT
        loop = self._runs[-1] if self._runs else None
        clock = self._clock.copy()
        self.touches.append(Touch(site, owners, sectors, self._trips, clock, loop, self._visits))
        self._spend(0, 0, extra=sectors.size / 32)

    def _shared(
        self, site: Site, operations: list[Operation], warps: np.ndarray, offsets: np.ndarray
    ) -> None:
        own = [each for each in operations if each.opcode in ("LDS", "STS", "ATOMS", "LD", "ST")]
        if not own:  # the assembler has merged it into a wider one
            return
        width, modifiers = own[0].width, {word for each in own for word in each.modifiers}
        if site.kind != AccessKind.ATOMIC or "POPC" in modifiers:
            passes = requests.bank_passes(warps, offsets, width, self._warp_count)
        else:
            passes = requests.fullest_bank(warps, offsets // width, width, self._warp_count)
        site.passes += self._total(passes)
        if "SPIN" in modifiers:
            owners, _, turns = requests.turns(warps, offsets, 32)
            site.retries += float(turns @ self._weights[owners])

    def _local(self, site: Site, access: Access, warps: np.ndarray, offsets: np.ndarray) -> None:
        """The card interleaves the threads' stacks: one word of all 32 lanes fills a line."""
        words, count = offsets >> 2, max(access.mode.width // 4, 1)
        quarters = access.threads >> 3 & 3
        site.lines += count * self._total(self._per_warp(requests.distinct(warps, words)[0]))
        owners, _ = requests.distinct(warps, words << 2 | quarters)
        site.sectors += count * self._total(self._per_warp(owners))

    def _stand_in_for_absent_blocks(self, access: Access) -> None:
        """A grid's barrier counts blocks, so the first block also arrives for those left out."""
        is_arrival = access.mode.kind == AccessKind.ATOMIC and access.region.space == "global"
        if is_arrival and access.threads[0] < self.block_warps << 5:
            absent = round(self._choice.weights.sum()) - self._choice.blocks.size
            access.region.words(access.mode.size)[access.index[:1]] += absent

    def _per_warp(self, warps: np.ndarray) -> np.ndarray:
        return np.bincount(warps, minlength=self._warp_count)

    def _total(self, per_warp: np.ndarray) -> float:
        return float(self._weights @ per_warp)

    def _spend(self, instructions: int, threads: int, extra: float = 0.0) -> None:
        self.effort += instructions * (1 + threads / _THREADS_AN_EFFORT) + extra
        if self.effort > MAX_EFFORT:
            raise TooLongError


def _skips_l1(access: Access) -> bool:
    mode, instruction = access.mode, access.group.machine.instruction
    return (
        mode.kind != AccessKind.LOAD
        or mode.strong
        or mode.volatile
        or bool(instruction.choice("cg", "cv"))
    )
