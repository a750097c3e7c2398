"""A load, store or atomic, as observers see it."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto

import numpy as np

from warpbook.simulator.group import Group
from warpbook.simulator.memory import Region
from warpbook.simulator.ptx import Instruction


class AccessKind(StrEnum):
    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()


class Scope(IntEnum):
    """The threads that an atomic or a fence holds for. In one launch, .gpu and .sys are alike."""

    BLOCK = 0
    CLUSTER = 1
    GRID = 2

    @classmethod
    def of(cls, instruction: Instruction) -> "Scope":
        if "cta" in instruction.modifiers:
            return cls.BLOCK
        return cls.CLUSTER if "cluster" in instruction.modifiers else cls.GRID


@dataclass(frozen=True)
class Fence:
    scope: Scope
    acquires: bool
    releases: bool


_VERBS = {
    AccessKind.LOAD: "reads",
    AccessKind.STORE: "writes",
    AccessKind.ATOMIC: "atomically updates",
}


@dataclass(frozen=True)
class AccessMode:
    """What a memory instruction does, whichever addresses it is given."""

    kind: AccessKind
    size: int
    count: int = 1
    """Words of `size` bytes in one vector access."""
    strong: bool = False
    """An atomic, or a load or store that is volatile or has a memory order."""
    volatile: bool = False
    scope: Scope = Scope.GRID
    acquires: bool = False
    releases: bool = False
    operation: str = ""
    is_read: bool = False
    """A strong load or an atomic whose result something uses. `dataflow` defines the next three."""
    is_looked_at: bool = False
    is_waited_for: bool = False
    only_steers: bool = False

    @property
    def width(self) -> int:
        return self.size * self.count

    @property
    def verb(self) -> str:
        return _VERBS[self.kind]


@dataclass
class Access:
    """One instruction's visit to one region."""

    mode: AccessMode
    group: Group
    chosen: np.ndarray | None
    """Which of the group's threads take part, for an atomic in their order; None for all."""
    region: Region
    index: np.ndarray
    """Each thread's first word, in units of `mode.size`. One entry may stand for all."""
    remote: bool = False
    """Whether it names the shared memory of a block by its rank in the cluster."""
    values: list[np.ndarray] = field(default_factory=list)
    """For a store, each word's new bits."""
    tags: list[np.ndarray | None] = field(default_factory=list)
    """For each word, the tag going in; the tagger replaces it with the tag coming out."""

    @property
    def threads(self) -> np.ndarray:
        return self.pick(self.group.threads)

    @property
    def indexes(self) -> np.ndarray:
        return self.each(self.index)

    def pick(self, value: np.ndarray) -> np.ndarray:
        return value if self.chosen is None or value.size == 1 else value[self.chosen]

    def each(self, value: np.ndarray) -> np.ndarray:
        count = self.group.threads.size if self.chosen is None else self.chosen.size
        return value if value.size == count else value.repeat(count)
