"""Runs one build of a kernel over a whole grid, batch by batch."""

from collections.abc import Sequence

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.dataflow import may_wait
from warpbook.simulator.machine import Machine, StopError
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.ptx import UnsupportedError
from warpbook.simulator.schedule import LOCKSTEP, Schedule
from warpbook.simulator.scheduler import Scheduler, StepLimit

_BATCH_THREADS = 1 << 16  # NumPy's fixed cost has faded, and the registers still fit the cache
_BATCH_BYTES = 16 << 20
_RESIDENT_THREADS, _RESIDENT_BYTES = 132 * 2048, 64 << 20  # no less than an H100 holds at once
MAX_STEPS = 10_000_000


def run(
    machine: Machine,
    observers: Sequence[Observer],
    *,
    schedule: Schedule = LOCKSTEP,
    limit: StepLimit | None = None,
    together: bool = False,
) -> None:
    """With `together`, the whole grid is one batch, however large."""
    machine.begin_launch(observers, schedule)
    elements = sum(
        region.size // region.element_size for region in machine.storage.regions.values()
    )
    limit = limit or StepLimit(MAX_STEPS + elements, Kind.UNSUPPORTED)
    blocks = machine.geometry.blocks
    try:
        batch = blocks if together or machine.cooperative else _blocks_per_batch(machine)
        with np.errstate(all="ignore"):
            for first in range(0, blocks, batch):
                machine.begin_batch(first, min(batch, blocks - first))
                Scheduler(machine, limit).run()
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


def _blocks_per_batch(machine: Machine) -> int:
    geometry, program = machine.geometry, machine.program
    block_bytes = program.shared_bytes + machine.storage.shared_mem
    block_bytes += program.local_bytes * geometry.block_slots
    block_bytes = max(block_bytes, 1)
    blocks = min(_BATCH_THREADS // geometry.block_slots, _BATCH_BYTES // block_bytes)
    if blocks < geometry.blocks and may_wait(program, machine.kernel_frame.graph):
        blocks = min(_RESIDENT_THREADS // geometry.block_slots, _RESIDENT_BYTES // block_bytes)
    return max(blocks // geometry.cluster_blocks, 1) * geometry.cluster_blocks
