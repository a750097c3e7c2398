"""The numbers behind a timing plot."""

from dataclasses import dataclass, field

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

    @property
    def gbps(self) -> float:
        return self.bytes / self.microseconds / 1000


@dataclass
class Series:
    name: str
    role: str
    """yours, solution, rung (an earlier puzzle's solution) or library."""
    points: list[Point] = field(default_factory=list)
    stale: bool = False
    """Recorded from another version of the source."""

    @property
    def label(self) -> str:
        suffix = {"yours": " (yours)", "solution": " (solution)"}.get(self.role, "")
        return self.name + suffix + " [stale]" * self.stale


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
    notes: list[str] = field(default_factory=list)
