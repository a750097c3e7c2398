"""Makes a machine ready for one launch of one build, or refuses the launch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from warpbook.backend import Launch
from warpbook.compiler.build import Build
from warpbook.compiler.signature import Signature
from warpbook.compiler.source import Source
from warpbook.compiler.variables import debug_info
from warpbook.errors import ArgumentError, TooLargeError
from warpbook.findings import Finding
from warpbook.simulator.arguments import Span, array_spans, pass_arguments
from warpbook.simulator.file_variables import FileVariables
from warpbook.simulator.garbage import Garbage
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.machine import Machine
from warpbook.simulator.parser import Module
from warpbook.simulator.program import Program
from warpbook.simulator.storage import Storage

MAX_THREADS = 1 << 25
MAX_ARRAY_BYTES = 256 << 20
MAX_CLUSTER_BLOCKS = 16  # an H100's


class LoadedBuild:
    def __init__(self, build: Build, variables: FileVariables, garbage: Garbage) -> None:
        self.build = build
        self._variables = variables
        self._garbage = garbage

    @cached_property
    def program(self) -> Program:
        sections = self._variables.debug_build.debug_sections
        return _load_program(self.build.ptx, self.build.source, sections)

    def prepare(self, signature: Signature, launch: Launch, *, in_place: bool = False) -> Machine:
        """`in_place` is for running a few blocks of a launch of any size. It has no limits, and
        writes straight into the caller's arrays."""
        spans = array_spans(signature, launch)
        if not in_place:
            _refuse_if_too_large(launch, spans)
        geometry = _geometry(self.program, signature, launch)
        storage = Storage(
            self.program,
            signature.symbol,
            launch.shared_mem,
            self._variables,
            self._garbage,
            in_place=in_place,
        )
        machine = Machine(self.program, signature.symbol, geometry, launch.cooperative, storage)
        pass_arguments(machine, signature, launch, spans)
        return machine


@dataclass(frozen=True)
class LoadedModule:
    """Both builds of a file."""

    optimized: LoadedBuild
    debug: LoadedBuild
    proven_faults: list[Finding]
    """What the compiler's warnings prove, whatever the launch."""


@lru_cache(maxsize=16)
def _load_program(ptx: str, source: Source, debug_sections: str) -> Program:
    return Program(Module(ptx, source.files, debug_info(debug_sections)))


def _refuse_if_too_large(launch: Launch, spans: Sequence[Span]) -> None:
    geometry = Geometry(launch.grid, launch.block)
    threads = geometry.blocks * geometry.block_slots
    size = sum(span.size for span in spans)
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
    if geometry.cluster_blocks > MAX_CLUSTER_BLOCKS:
        raise ArgumentError(
            f"{signature.name}'s clusters have {geometry.cluster_blocks} blocks. An H100 allows "
            f"{MAX_CLUSTER_BLOCKS}, and 8 is the most that every card with clusters allows."
        )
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
