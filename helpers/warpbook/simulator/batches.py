"""Runs one build of a kernel over a whole grid, batch by batch."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.machine import Machine, StopError
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.ptx import UnsupportedError
from warpbook.simulator.schedule import LOCKSTEP, Schedule
from warpbook.simulator.scheduler import Scheduler, StepLimit

_BATCH_THREADS = 1 << 16  # NumPy's fixed cost has faded, and the registers still fit the cache
_BATCH_BYTES = 16 << 20


def run(
    machine: Machine,
    observers: Sequence[Observer],
    *,
    schedule: Schedule = LOCKSTEP,
    step_limit: int | None = None,
    blocks: Iterable[int] | None = None,
) -> None:
    """With `blocks`, only those run, each with its cluster. They are numbered as in `Geometry`."""
    machine.begin_launch(observers, schedule)
    elements = sum(
        region.size // region.element_size for region in machine.storage.regions.values()
    )
    try:
        with np.errstate(all="ignore"):
            for batch in _batches(machine, blocks):
                machine.begin_batch(batch.start, len(batch))
                Scheduler(machine, StepLimit.for_launch(elements, step_limit)).run()
    except UnsupportedError as error:
        machine.report(
            Kind.UNSUPPORTED,
            f"the simulator does not model {error}. That is a limit of the simulator, "
            "and no sign of a fault in the kernel.",
        )
    except StopError:
        pass
    for observer in observers:
        observer.end_launch(machine)


def _batches(machine: Machine, chosen: Iterable[int] | None) -> Iterator[range]:
    size = _blocks_per_batch(machine)
    for run in [range(machine.geometry.blocks)] if chosen is None else _runs(machine, chosen):
        for first in range(0, len(run), size):
            yield run[first : first + size]


def _runs(machine: Machine, chosen: Iterable[int]) -> list[range]:
    """The chosen blocks' clusters, as runs of neighbours."""
    size = machine.geometry.cluster_blocks
    runs: list[range] = []
    for first in sorted({block - block % size for block in chosen}):
        if not 0 <= first < machine.geometry.blocks:
            raise ValueError(f"The grid has no block {first}.")
        start = runs.pop().start if runs and runs[-1].stop == first else first
        runs.append(range(start, first + size))
    return runs


def _blocks_per_batch(machine: Machine) -> int:
    geometry, program = machine.geometry, machine.program
    if machine.cooperative:
        return geometry.blocks
    block_bytes = program.shared_bytes + machine.storage.shared_mem
    block_bytes += program.local_bytes * geometry.block_slots
    blocks = min(_BATCH_THREADS // geometry.block_slots, _BATCH_BYTES // max(block_bytes, 1))
    return max(blocks // geometry.cluster_blocks, 1) * geometry.cluster_blocks
