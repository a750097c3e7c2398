"""Runs a sample of a launch's blocks in the simulator, and scales what they did to the grid."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from warpbook.backend import Launch
from warpbook.compiler.signature import Signature
from warpbook.errors import KernelError, TooLargeError
from warpbook.estimating.arrays import UndoLog
from warpbook.estimating.choice import Choice, choose
from warpbook.estimating.dependence import picks_blocks
from warpbook.estimating.frequencies import Frequencies, Runs, frequencies
from warpbook.estimating.machine_code import MachineCode, machine_code
from warpbook.estimating.meter import MAX_EFFORT, AtomicTurns, Meter, TooLongError
from warpbook.estimating.reuse import find_reuse
from warpbook.estimating.work import ArrayUse, HotSpots, Work
from warpbook.findings import Kind
from warpbook.occupancy import occupancy
from warpbook.simulator import batches
from warpbook.simulator.blocks import BasicBlock, FlowGraph
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.launch import LoadedBuild
from warpbook.simulator.memory import Region

_SPREAD_THREADS = 1 << 15
_TOLERATED_ERROR = 0.03
_SLICE_SECTORS = 16
_FLOPS = {"add": 1, "sub": 1, "mul": 1, "fma": 2, "mad": 2}


@dataclass(frozen=True)
class _SampledGeometry(Geometry):
    """To the simulator the grid has the chosen blocks alone. To the kernel it is whole."""

    chosen: Any = field(default=None, compare=False)

    @cached_property
    def blocks(self) -> int:
        return len(self.chosen)

    def block_index(self, number: Any) -> tuple[Any, ...]:
        return tuple(each.astype(np.uint32) for each in super().block_index(self.chosen[number]))


class Sampler:
    """For one launch."""

    def __init__(self, loaded: LoadedBuild, signature: Signature, launch: Launch, undo: UndoLog):
        self._loaded, self._signature, self._launch, self._undo = loaded, signature, launch, undo
        self._undo_mark = len(undo)
        self._code = machine_code(loaded.build, signature.symbol)

    def run(self) -> tuple[Work, dict[Region, ArrayUse]]:
        geometry = self._loaded.prepare(self._signature, self._launch, in_place=True).geometry
        choice = choose(geometry)
        meter = self._measure(choice)
        graphs = {frame.graph for frame, _ in meter.warp_runs}
        is_uneven = _sampling_error(meter, choice) > _TOLERATED_ERROR
        if not choice.is_whole and (is_uneven or any(map(picks_blocks, graphs))):
            affordable = choice.blocks.size * geometry.block_slots * MAX_EFFORT / meter.effort / 8
            choice = choose(geometry, int(min(_SPREAD_THREADS, affordable)))
            meter = self._measure(choice)
        find_reuse(meter.touches, choice, meter.block_warps)
        return self._scale(meter, choice, geometry), meter.arrays

    def _measure(self, choice: Choice, *, may_jump: bool = True) -> Meter:
        self._undo.undo(self._undo_mark)
        machine = self._loaded.prepare(self._signature, self._launch, in_place=True)
        whole = machine.geometry
        machine.geometry = _SampledGeometry(whole.grid, whole.block, whole.cluster, choice.blocks)
        meter = Meter(self._code, choice, self._undo, may_jump=may_jump)
        try:
            batches.run(machine, [meter], together=True)
        except TooLongError:
            raise self._too_long(machine.line) from None
        finally:
            meter.loops.close()
        findings = list(machine.findings.values())
        if not choice.is_whole and any(each.kind == Kind.ENDLESS for each in findings):
            raise self._too_long(machine.line)  # it may wait for a block that was left out
        if findings and meter.loops.jumped:  # the skipped trips may have had something to set up
            return self._measure(choice, may_jump=False)
        if findings:
            raise KernelError("\n".join(map(str, findings)), findings)
        return meter

    def _too_long(self, line: int) -> TooLargeError:
        return TooLargeError(
            f"{self._signature.name} runs too long to estimate, at line {line}. Only a loop that "
            "counts evenly up to a bound can be sampled, and a block cannot wait for one that is "
            "not in the sample. Try a smaller input."
        )

    def _scale(self, meter: Meter, choice: Choice, geometry: Geometry) -> Work:
        name, weights = self._signature.name, choice.weights
        resources = self._loaded.build.resources[name]
        shared_bytes = resources.shared_bytes + self._launch.shared_mem
        runs: dict[BasicBlock, np.ndarray] = defaultdict(lambda: np.zeros((weights.size, 1)))
        graphs = list(dict.fromkeys(frame.graph for frame, _ in meter.warp_runs))
        source_lines: dict[int, int] = {}
        for (frame, block), counts in meter.warp_runs.items():
            runs[block] = runs[block] + counts.reshape(weights.size, -1)
            source_lines |= {each.ptx_line: each.line or frame.line for each in block.instructions}
        sizes = _instructions_by_block(meter, choice)
        busiest = int(sizes.argmax())

        def path(counts: dict[BasicBlock, float], entries: float) -> Frequencies:
            return _frequencies(self._code, meter, graphs, counts, entries)

        issued = {block: float(weights @ each.sum(axis=1)) for block, each in runs.items()}
        slowest = {block: each.max(axis=1) for block, each in runs.items()}
        threads = sum(n * len(block.instructions) for block, n in meter.thread_runs.items())
        return Work(
            kernel=name,
            blocks=geometry.blocks,
            block_threads=geometry.block_threads,
            resources=resources,
            shared_bytes=shared_bytes,
            occupancy=occupancy(
                block_threads=geometry.block_threads,
                registers=resources.registers,
                shared_bytes=shared_bytes,
            ),
            code=self._code,
            source_lines=source_lines,
            issued=path(issued, geometry.blocks * meter.block_warps),
            typical_path=path({b: weights @ n / geometry.blocks for b, n in slowest.items()}, 1),
            longest_path=path({b: n[busiest] for b, n in slowest.items()}, 1),
            busiest_block=float(sizes[busiest] / (weights @ sizes)),
            active_threads=threads / float(weights @ sizes),
            flops=_flops(meter.thread_runs),
            sites=list(meter.sites.values()),
            hot_spots=HotSpots(
                _busiest_place(meter.atomics, _SLICE_SECTORS, choice),
                _busiest_place([each for each in meter.atomics if each.is_float], 1, choice),
            ),
        )


def _instructions_by_block(meter: Meter, choice: Choice) -> np.ndarray:
    by_warp = sum(n * len(block.instructions) for (_, block), n in meter.warp_runs.items())
    return np.asarray(np.reshape(by_warp, (choice.blocks.size, -1)).sum(axis=1))


def _sampling_error(meter: Meter, choice: Choice) -> float:
    """The standard error of the blocks' mean work, as a part of it. Neighbours count as one."""
    sizes = _instructions_by_block(meter, choice)
    return float(sizes.std() / sizes.mean() / math.sqrt(len(choice.patches)))


def _frequencies(
    code: MachineCode,
    meter: Meter,
    graphs: list[FlowGraph],
    counts: dict[BasicBlock, float],
    entries: float,
) -> Frequencies:
    ran = {}
    for graph in graphs:
        for block in graph.blocks:
            trips = 1.0
            for loop in meter.loops.loops_around(graph, block)[-1:]:
                starts = counts.get(loop.header, 0.0)
                trips = max(starts / max(starts - counts.get(loop.latch, 0.0), 1e-9), 1.0)
            for each in block.instructions:
                if each.opcode not in ("skip", "unset"):
                    ran[each.ptx_line] = Runs(float(counts.get(block, 0.0)), trips, each)
    return frequencies(code, ran, entries)


def _flops(thread_runs: dict[BasicBlock, float]) -> dict[int, float]:
    flops: dict[int, float] = defaultdict(float)
    for block, count in thread_runs.items():
        for each in block.body:
            if each.opcode in _FLOPS and "f" in (kind := each.types[-1]):
                lanes = 2 if kind.endswith("x2") else 1
                flops[each.dtype.itemsize // lanes] += count * lanes * _FLOPS[each.opcode]
    return dict(flops)


def _busiest_place(atomics: list[AtomicTurns], sectors: int, choice: Choice) -> float:
    """A place counts for the whole grid only as far as both halves of the sample go there."""
    most, weights = 0.0, choice.weights
    is_late = np.arange(weights.size) >= weights.size // 2
    for array in dict.fromkeys(each.array for each in atomics):
        own = [each for each in atomics if each.array is array]
        blocks, turns = (np.concatenate([getattr(e, f) for e in own]) for f in ("blocks", "turns"))
        places = np.concatenate([each.sectors for each in own]) // sectors
        _, places = np.unique(places, return_inverse=True)
        most = max(most, np.bincount(places, turns).max())
        if not choice.is_whole:
            halves = [
                np.bincount(places, turns * (weights * half)[blocks]) / (weights @ half)
                for half in (is_late, ~is_late)
            ]
            most = max(most, np.minimum(*halves).max() * weights.sum())
    return float(most)
