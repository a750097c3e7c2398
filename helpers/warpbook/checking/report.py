"""The outcome of a check, as data."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from warpbook.compiler.build import Build
from warpbook.findings import Finding
from warpbook.simulator.observers.counts import Counts


@dataclass(frozen=True)
class Cost:
    label: str
    used: int
    most: int


@dataclass
class Report:
    name: str
    path: Path
    findings: list[Finding] = field(default_factory=list)
    """The one to fix next comes first."""
    case: str = ""
    """The case that the findings are about."""
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)
    counts: Counts | None = field(default=None, repr=False)
    """What the budget's case cost, once the answers are right."""
    output: str = ""
    """What the kernel printed on the failing case, or else on the first."""
    simulated_cases: int = 0
    gpu_cases: int = 0
    card: str = ""
    text: str = field(default="", repr=False)
    """The file as it was checked."""
    is_starter: bool = False
    gpu_build: Build | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def status(self) -> str:
        if self.passed:
            return "passed"
        if all(finding.kind == "unsupported" for finding in self.findings):
            return "not checked"
        return "not yet" if self.is_starter else "failed"

    def as_json(self) -> dict[str, Any]:
        def plain(findings: list[Finding]) -> list[dict[str, Any]]:
            return [{"kind": f.kind, "lines": f.lines, "message": f.message} for f in findings]

        return {
            "name": self.name,
            "path": str(self.path),
            "status": self.status,
            "passed": self.passed,
            "case": self.case,
            "findings": plain(self.findings),
            "warnings": plain(self.warnings),
            "notes": self.notes,
            "costs": [asdict(cost) for cost in self.costs],
            "card": self.card or None,
        }
