"""What the page is given. Its scripts read these fields by the same names.

Threads are numbered as in `Geometry`. A cell is one number of an array: an element, or a field of
one. Steps, arrays, variables and the like refer to each other by index.
"""

from dataclasses import dataclass, field

import numpy as np

from warpbook.backend import Dim3
from warpbook.simulator.access import AccessKind


@dataclass
class File:
    name: str
    lines: list[str]


@dataclass
class Block:
    number: int
    index: tuple[int, ...]


@dataclass
class Launch:
    kernel: str
    grid: Dim3
    block: Dim3
    blocks: list[Block]
    """The recorded ones."""
    leaving: np.ndarray
    """The threads that are gone after their last step."""


@dataclass
class Variable:
    name: str
    is_parameter: bool
    fixed: str | None
    """A constant's value, or "?" for a variable that cannot be followed."""
    is_in_memory: bool
    """Then an array holds it."""


@dataclass
class Call:
    function: str
    variables: list[int]


@dataclass
class Array:
    """In one launch."""

    launch: int
    name: str
    space: str
    element: str
    shape: tuple[int, ...]
    fields: list[str]
    is_argument: bool
    variable: int | None = None
    earlier: int | None = None
    """The same memory in an earlier launch."""
    first_cells: np.ndarray | None = None
    first_values: np.ndarray | None = None
    """How those cells began. Without them, all began unset."""
    foreign: np.ndarray | None = None
    """Those of them that a block which is not recorded writes."""


@dataclass
class Touch:
    """One access to an array. The last four have an entry for each cell of each thread."""

    array: int
    kind: AccessKind
    is_dropped: bool
    threads: np.ndarray
    owners: np.ndarray
    cells: np.ndarray
    values: np.ndarray | None
    """What a write left."""


@dataclass
class Change:
    variable: int
    threads: np.ndarray
    values: np.ndarray


@dataclass
class Step:
    """Some threads run one line."""

    launch: int
    file: int
    line: int
    threads: np.ndarray
    stack: int
    touches: list[Touch] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    barrier: str = ""
    """The kind that they pass."""
    collective: str = ""


@dataclass
class Mark:
    """A place to go to."""

    step: int
    thread: int
    array: int | None = None
    cell: int | None = None


@dataclass
class Fault:
    text: str
    mark: Mark | None = None
    other: Mark | None = None
    """A race's earlier access."""
    remark: str = ""


@dataclass
class Replay:
    title: str
    files: list[File]
    launches: list[Launch]
    steps: list[Step]
    stacks: list[list[Call]]
    variables: list[Variable]
    arrays: list[Array]
    faults: list[Fault]
    opening: Mark
    notes: list[str]
    """What the record leaves out."""
    order: str
    is_cut_short: bool
    printed: str
