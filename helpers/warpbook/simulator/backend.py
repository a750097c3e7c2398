"""The simulator as a back end. Each launch runs twice: optimized for its results and costs, and
unoptimized for the faults that the optimizer would have deleted."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Card, Kernel, Launch, limit_printed
from warpbook.compiler.build import Build, Target
from warpbook.compiler.signature import Signature
from warpbook.findings import Finding
from warpbook.simulator import launch as launcher
from warpbook.simulator import memory
from warpbook.simulator.launch import LoadedBuild
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.counts import Counting, Counts
from warpbook.simulator.observers.poison import Poison
from warpbook.simulator.observers.races import Races

# Few multiprocessors, so that grid-stride loops make several trips even on small inputs.
SIMULATED_CARD = Card("the simulator", 90, 2, l2_bytes=1 << 20, max_shared_bytes=227 << 10)
SIMULATED_TARGETS = (Target(SIMULATED_CARD.arch), Target(SIMULATED_CARD.arch, debug=True))
_MAX_COOPERATIVE_THREADS = 132 * 2048  # an H100's


@dataclass
class Trace:
    """What one launch, or several in a row, did."""

    findings: list[Finding] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    output: str = ""
    """What the kernel printed."""
    launches: int = 0

    def add(self, other: "Trace") -> None:
        known = {(finding.kind, finding.lines) for finding in self.findings}
        self.findings += [each for each in other.findings if (each.kind, each.lines) not in known]
        self.counts.add(other.counts)
        self.output = limit_printed(self.output + other.output)
        self.launches += other.launches


class Simulator(Backend):
    xp = np

    def __init__(
        self,
        on_launch: Callable[[Trace], None],
        card: Card = SIMULATED_CARD,
        find_faults: bool = True,
        observers: Sequence[Observer] = (),
        debug_only: bool = False,
    ) -> None:
        """Without `find_faults`, one build runs: the optimized one, unless `debug_only`."""
        self.card = card
        self.on_launch = on_launch
        self.find_faults = find_faults
        self.observers = observers
        self.debug_only = debug_only

    @property
    def targets(self) -> tuple[Target, ...]:
        return Target(self.card.arch), Target(self.card.arch, debug=True)

    def kernels(self, builds: Sequence[Build]) -> dict[str, Kernel]:
        optimized, debug = map(LoadedBuild, builds)
        proven = [warning for warning in builds[0].warnings if warning.kind != "warning"]
        return {
            name: SimulatedKernel(
                self, signature, debug if self.debug_only else optimized, debug, proven
            )
            for name, signature in builds[0].signatures.items()
        }

    def to_host(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def layout_key(self, array: Array) -> Any:
        return array.shape, array.strides, array.dtype, self.address(array) & 15

    def address(self, array: Array) -> int:
        return memory.offset_in_allocation(array)

    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        return buffer[offset:].reshape(shape)

    def stream_key(self) -> Any:
        return threading.get_ident()


class SimulatedKernel(Kernel):
    backend: Simulator

    def __init__(
        self,
        backend: Simulator,
        signature: Signature,
        optimized: LoadedBuild,
        debug: LoadedBuild,
        proven_faults: list[Finding],
    ) -> None:
        super().__init__(backend, signature)
        self._optimized, self._debug, self._proven_faults = optimized, debug, proven_faults

    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        return lambda args: self(blocks, threads, [memory.with_gaps(each) for each in args])

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        return self.backend.card.multiprocessors * max(1024 // block_threads, 1)

    def run(self, launch: Launch) -> None:
        backend, counting = self.backend, Counting()
        if launch.cooperative:
            self.require_resident(
                launch, _MAX_COOPERATIVE_THREADS // max(math.prod(launch.block), 64)
            )
        machine = self._optimized.prepare(self.signature, launch)
        for region in machine.arguments.values():
            region.keep_original = backend.find_faults
        launcher.run(machine, [counting, *backend.observers])
        findings = list(machine.findings.values())
        if backend.find_faults and findings and findings[-1].kind == "endless":
            findings = [*self._proven_faults, *findings]  # no need to wait for it twice
        elif backend.find_faults:
            # Barriers and masks are judged as written, not as the optimizer rearranged them.
            findings = [each for each in findings if each.kind not in ("barrier", "warp-mask")]
            written = self._find_faults(launch, machine)
            if any(each.kind != "unsupported" for each in written):
                findings = []
            findings = [*self._proven_faults, *written, *(f for f in findings if f not in written)]
        output = limit_printed("".join(machine.printed))
        backend.on_launch(Trace(findings, counting.total(), output, launches=1))

    def _find_faults(self, launch: Launch, optimized: Machine) -> list[Finding]:
        machine = self._debug.prepare(self.signature, launch)
        for number, region in machine.arguments.items():
            twin = optimized.arguments.get(number)
            if twin and region.space == "global":
                # Start from what the arrays held before, and leave the caller's as they are now.
                region.watch_reads = twin.written
                region.copy_on_write = not twin.written
                region.data = region.data if twin.original is None else twin.original
        launcher.run(machine, [Races(), Poison()])
        return list(machine.findings.values())
