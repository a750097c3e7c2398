"""What a simulation hands back."""

from dataclasses import dataclass, field

from warpbook.backend import limit_printed
from warpbook.findings import Finding
from warpbook.simulator.events import Timeline
from warpbook.simulator.observers.counts import Counts


@dataclass
class Trace:
    """What one launch, or several in a row, did."""

    findings: list[Finding] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    output: str = ""
    """What the kernel printed."""
    launches: int = 0
    communicates: bool = False
    """Whether threads talked through atomics or volatile, so that their order may matter."""
    timeline: Timeline = field(default_factory=Timeline)
    """Empty unless the run was recorded."""

    def add(self, other: "Trace") -> None:
        known = {(finding.kind, finding.lines) for finding in self.findings}
        self.findings += [each for each in other.findings if (each.kind, each.lines) not in known]
        self.counts.add(other.counts)
        self.output = limit_printed(self.output + other.output)
        self.launches += other.launches
        self.communicates |= other.communicates
