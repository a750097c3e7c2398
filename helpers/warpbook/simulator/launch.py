"""Makes a machine ready for one launch of one build, or refuses the launch."""

from dataclasses import dataclass

import numpy as np

from warpbook.backend import Launch
from warpbook.compiler.build import Build
from warpbook.compiler.signature import Signature
from warpbook.errors import ArgumentError, TooLargeError
from warpbook.findings import Finding
from warpbook.simulator import memory
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region
from warpbook.simulator.program import Program, load_program
from warpbook.simulator.ptx import Register
from warpbook.simulator.storage import Storage

MAX_THREADS = 1 << 25
MAX_ARRAY_BYTES = 256 << 20


class LoadedBuild:
    def __init__(self, build: Build, variables: dict[str, np.ndarray], garbage: Garbage) -> None:
        self._build = build
        self._variables = variables
        self._garbage = garbage
        self._program: Program | None = None

    def prepare(self, signature: Signature, launch: Launch) -> Machine:
        _refuse_if_too_large(launch)
        if self._program is None:
            own_files = tuple(file.alias for file in self._build.source.files)
            self._program = load_program(self._build.ptx, own_files)
        geometry = _geometry(self._program, signature, launch)
        storage = Storage(self._program, launch.shared_mem, self._variables, self._garbage)
        machine = Machine(self._program, signature.symbol, geometry, launch.cooperative, storage)
        _pass_arguments(machine, signature, launch)
        return machine


@dataclass(frozen=True)
class LoadedModule:
    """Both builds of a file."""

    optimized: LoadedBuild
    debug: LoadedBuild
    proven_faults: list[Finding]
    """What the compiler's warnings prove, whatever the launch."""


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
    machine.storage.regions, addresses = memory.argument_regions(arrays)
    for region in machine.storage.regions.values():
        region.start_with_garbage(machine.storage.garbage.unset_bytes(region.source))
    start, data = memory.region_start(memory.GRID_WORKSPACE), np.zeros(64, np.uint8)
    workspace = Region("the grid's barrier", "global", start, 64, 4, data, is_internal=True)
    machine.storage.regions[memory.GRID_WORKSPACE] = workspace
    declared = machine.kernel_frame.graph.function.parameters
    for place, (parameter, value) in zip(declared, pairs, strict=True):
        value = np.uint64(addresses[parameter.name]) if parameter.name in addresses else value
        data = np.frombuffer(value.tobytes(), np.uint8)
        if isinstance(place, Register):
            machine.parameters[place.name] = data.view(f"u{data.size}")
        else:
            start = machine.program.addresses.address(place)
            region = Region(parameter.name, "const", start, data.size, 1, data)
            machine.storage.regions[start >> memory.REGION_SHIFT] = region
