"""Runs one build of a kernel over a whole grid, batch by batch."""

from collections.abc import Sequence

import numpy as np

from warpbook.backend import Launch
from warpbook.compiler.build import Build
from warpbook.compiler.signature import Signature
from warpbook.errors import ArgumentError, TooLargeError
from warpbook.simulator import memory
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.machine import Machine, StopError
from warpbook.simulator.memory import Region
from warpbook.simulator.observers.base import Observer, Tagger
from warpbook.simulator.program import Program, load_program
from warpbook.simulator.ptx import Register, UnsupportedError
from warpbook.simulator.scheduler import Budget, Scheduler

MAX_THREADS = 1 << 25
MAX_ARRAY_BYTES = 256 << 20
_BATCH_THREADS = 1 << 16  # NumPy's fixed cost has faded, and the registers still fit the cache
_BATCH_BYTES = 16 << 20


class LoadedBuild:
    """A build, with the __device__ variables that its launches share."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._variables: dict[int, Region] = {}
        self._program: Program | None = None

    def prepare(self, signature: Signature, launch: Launch) -> Machine:
        _refuse_if_too_large(launch)
        if self._program is None:
            own_files = tuple(file.alias for file in self._build.source.files)
            self._program = load_program(self._build.ptx, own_files)
        geometry = _geometry(self._program, signature, launch)
        machine = Machine(
            self._program,
            signature.symbol,
            geometry,
            launch.shared_mem,
            launch.cooperative,
            self._variables,
        )
        _pass_arguments(machine, signature, launch)
        return machine


def run(machine: Machine, observers: Sequence[Observer]) -> None:
    machine.observers = list(observers)
    machine.tagger = next((each for each in observers if isinstance(each, Tagger)), Tagger())
    elements = sum(region.size // region.element_size for region in machine.arguments.values())
    blocks, batch = machine.geometry.blocks, _blocks_per_batch(machine)
    try:
        with np.errstate(all="ignore"):
            for first in range(0, blocks, batch):
                machine.begin_batch(first, min(batch, blocks - first))
                Scheduler(machine, Budget.for_launch(elements)).run()
    except UnsupportedError as error:
        machine.report(
            "unsupported",
            f"the simulator does not model {error}. That is a limit of the simulator, "
            "and no sign of a fault in the kernel.",
        )
    except StopError:
        pass
    for observer in observers:
        observer.end_launch(machine)


def _refuse_if_too_large(launch: Launch) -> None:
    geometry = Geometry(launch.grid, launch.block)
    threads = geometry.blocks * geometry.block_slots
    size = sum(
        {
            memory.host_address(a): a.nbytes for a in launch.args if isinstance(a, np.ndarray)
        }.values()
    )
    if threads > MAX_THREADS:
        raise TooLargeError(
            f"This launch has {threads:,} threads, counted in whole warps. "
            f"The simulator's limit is {MAX_THREADS:,}."
        )
    if size > MAX_ARRAY_BYTES:
        raise TooLargeError(
            f"This launch's arrays hold {size:,} bytes. The simulator's limit is "
            f"{MAX_ARRAY_BYTES:,}."
        )


def _geometry(program: Program, signature: Signature, launch: Launch) -> Geometry:
    x, y, z = (*program.module.directive(signature.symbol, "reqnctapercluster"), 1, 1, 1)[:3]
    geometry = Geometry(launch.grid, launch.block, (x, y, z))
    if any(blocks % size for blocks, size in zip(launch.grid, geometry.cluster, strict=True)):
        raise ArgumentError(
            f"The grid {launch.grid} is not a whole number of {signature.name}'s clusters, "
            f"which are {geometry.cluster} blocks."
        )
    bounds = program.module.directive(signature.symbol, "maxntid")
    if bounds and geometry.block_threads > np.prod(bounds):
        raise ArgumentError(
            f"The block has {geometry.block_threads} threads, and {signature.name}'s "
            f"__launch_bounds__ allow {np.prod(bounds)}."
        )
    return geometry


def _pass_arguments(machine: Machine, signature: Signature, launch: Launch) -> None:
    pairs = list(zip(signature.parameters, launch.args, strict=True))
    arrays = {p.name: value for p, value in pairs if p.is_pointer and isinstance(value, np.ndarray)}
    machine.arguments, addresses = memory.argument_regions(arrays)
    start, data = memory.region_start(memory.GRID_WORKSPACE), np.zeros(64, np.uint8)
    workspace = Region("the grid's barrier", "global", start, 64, 4, data, is_internal=True)
    machine.arguments[memory.GRID_WORKSPACE] = workspace
    declared = machine.kernel_frame.graph.function.parameters
    for place, (parameter, value) in zip(declared, pairs, strict=True):
        value = np.uint64(addresses[parameter.name]) if parameter.name in addresses else value
        data = np.frombuffer(value.tobytes(), np.uint8)
        if isinstance(place, Register):
            machine.parameters[place.name] = data.view(f"u{data.size}")
        else:
            start = machine.program.addresses.address(place)
            region = Region(parameter.name, "const", start, data.size, 1, data)
            machine.arguments[start >> memory.REGION_SHIFT] = region


def _blocks_per_batch(machine: Machine) -> int:
    geometry, program = machine.geometry, machine.program
    if machine.cooperative:
        return geometry.blocks
    block_bytes = program.shared_bytes + machine.shared_mem
    block_bytes += program.local_bytes * geometry.block_slots
    blocks = min(_BATCH_THREADS // geometry.block_slots, _BATCH_BYTES // max(block_bytes, 1))
    return max(blocks // geometry.cluster_blocks, 1) * geometry.cluster_blocks
