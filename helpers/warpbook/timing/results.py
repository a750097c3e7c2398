"""The numbers behind a timing plot."""

from dataclasses import dataclass, field
from enum import StrEnum

from warpbook.estimating.estimate import Estimate
from warpbook.estimating.limits import Limit
from warpbook.simulator.observers.counts import Counts


@dataclass(frozen=True)
class Point:
    size: int
    bytes: int
    """What the job must move: each input read once, and each output written once."""
    microseconds: float
    """The median round."""
    fastest: float
    slowest: float
    flops: float = 0
    """The arithmetic that the job needs, where its ladder says."""

    @property
    def gbps(self) -> float:
        return self.bytes / self.microseconds / 1000

    @property
    def gflops(self) -> float:
        return self.flops / self.microseconds / 1000


class Role(StrEnum):
    YOURS = "yours"
    SOLUTION = "solution"
    RUNG = "rung"
    """An earlier puzzle's solution."""
    PROBLEM = "problem"
    """A file that is no puzzle's."""
    LIBRARY = "library"
    PREVIOUS = "previous"
    """The user's file before its last edit."""


@dataclass
class Series:
    name: str
    role: Role
    points: list[Point] = field(default_factory=list)
    stale: bool = False
    """Recorded from another version of the source."""
    estimated: bool = False
    limits: dict[int, Limit] = field(default_factory=dict)
    """By size, where the kernel was estimated."""
    calls: dict[int, list[str]] = field(default_factory=dict, repr=False)
    """The launches that the host code made there."""

    @property
    def label(self) -> str:
        words = [self.role] if self.role in (Role.YOURS, Role.SOLUTION, Role.PREVIOUS) else []
        remarks = ", ".join([*words, "estimated"] if self.estimated else words)
        label = f"{self.name} ({remarks})" if remarks else self.name
        return f"{label} [stale]" if self.stale else label

    def note_estimate(self, size: int, estimate: Estimate) -> None:
        self.limits[size] = estimate.limit
        self.calls[size] = [launch.call for launch in estimate.launches]


@dataclass(frozen=True)
class CardFacts:
    name: str
    l2_bytes: int
    copy_gbps: float

    def credit(self, recorded: bool) -> str:
        return f"{'recorded on an' if recorded else 'measured on this'} {self.name}"


@dataclass
class Benchmark:
    title: str
    axis: str
    card: CardFacts
    recorded: bool
    series: list[Series] = field(default_factory=list)
    counts: dict[str, Counts] = field(default_factory=dict)
    """With no GPU: what the learner's kernel and the solution cost in the simulator, by label."""
    counted_on: str = ""
    budgeted: tuple[str, ...] = ()
    """The measures that the counted puzzle's budget limits."""
    changes: list[str] = field(default_factory=list)
    """What the last edit did, and how an estimate compares with the solution's."""
    notes: list[str] = field(default_factory=list)
