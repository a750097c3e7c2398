"""What a launch does, counted on a sample and scaled to the whole grid. No time is in it."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from warpbook.compiler.resources import Resources
from warpbook.estimating.frequencies import Frequencies
from warpbook.estimating.machine_code import MachineCode
from warpbook.occupancy import Occupancy
from warpbook.simulator.access import AccessKind

DISTANCES = 128 * (2 ** (np.arange(128) / 4) - 1)
"""The bins of a Reuse, in bytes."""


class Space(StrEnum):
    GLOBAL = "global"
    SHARED = "shared"
    LOCAL = "local"
    CONSTANT = "const"


@dataclass
class Reuse:
    """Touches, by how many bytes the block has touched since it last touched the same place."""

    again: np.ndarray = field(default_factory=lambda: np.zeros(DISTANCES.size))
    first: float = 0.0


@dataclass
class Footprint:
    """How a launch covers an array, with its loads or with its stores."""

    span: float = 0.0
    """Bytes from the lowest address to the highest."""
    touched: float = 0.0
    """Each block's distinct bytes, in whole sectors or pairs of them, added up."""
    unshared: float = 0.0
    """The same, with what neighbouring blocks share counted once."""
    bytes_a_visit: float = 256.0
    """How much of each aligned 256 bytes it takes. DRAM is slow to serve scattered pieces."""


@dataclass(eq=False)
class ArrayUse:
    size: int
    read: Footprint = field(default_factory=Footprint)
    written: Footprint = field(default_factory=Footprint)
    bytes_since_use: float = float("inf")
    """What launches have touched since the last one that used it began."""

    @property
    def span(self) -> float:
        return max(self.read.span, self.written.span)


@dataclass(eq=False)
class Site:
    """One memory instruction on one array. A request is one warp's share of one run of it."""

    ptx_line: int
    space: Space
    kind: AccessKind
    array: ArrayUse | None = None
    skips_l1: bool = False
    requests: float = 0.0
    bytes: float = 0.0
    passes: float = 0.0
    """Through the banks; for constants, one for each distinct address."""
    retries: float = 0.0
    """Rounds of a shared atomic that the card does as a compare-and-swap loop."""
    lines: float = 0.0
    sectors: float = 0.0
    sector_reuse: Reuse = field(default_factory=Reuse)
    pair_reuse: Reuse = field(default_factory=Reuse)
    """Of aligned pairs of sectors, which the L2 fetches together."""
    request_sector_reuse: Reuse = field(default_factory=Reuse)
    """For each request, its stalest sector, which is the one that it waits for."""
    request_pair_reuse: Reuse = field(default_factory=Reuse)


@dataclass(frozen=True)
class HotSpots:
    """Turns of global atomics that must follow each other."""

    slice_turns: float = 0.0
    """On the busiest 512 bytes."""
    float_turns: float = 0.0
    """Those that add floats, on the busiest sector."""


@dataclass(frozen=True)
class Work:
    kernel: str
    blocks: int
    block_threads: int
    resources: Resources
    shared_bytes: int
    """Static and dynamic, for each block."""
    occupancy: Occupancy
    code: MachineCode
    source_lines: dict[int, int]
    """By PTX line."""
    issued: Frequencies
    """By all the warps of the grid."""
    typical_path: Frequencies
    """By the slowest warp of an average block."""
    longest_path: Frequencies
    """By the slowest warp of the busiest block."""
    busiest_block: float
    """Its share of all the instructions."""
    active_threads: float
    """In a warp, averaged over the instructions."""
    flops: dict[int, float]
    """By the size of the float in bytes."""
    sites: list[Site]
    hot_spots: HotSpots
