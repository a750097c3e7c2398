"""The outcome of a check, as data."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from warpbook.checking.budgets import Cost
from warpbook.checking.judging import Failure
from warpbook.compiler.build import Build
from warpbook.compiler.source import Source
from warpbook.findings import Finding, Kind
from warpbook.simulator.observers.counts import Counts


class Status(StrEnum):
    PASSED = "passed"
    NOT_YET = "not yet"
    """The file is still a puzzle's starter."""
    FAILED = "failed"
    NOT_CHECKED = "not checked"


@dataclass
class Report:
    name: str
    path: Path
    findings: list[Finding] = field(default_factory=list)
    """The one to fix next comes first."""
    case: str = ""
    """The case that the findings are about."""
    failure: Failure | None = field(default=None, repr=False, compare=False)
    """The same case and findings, to be run again."""
    is_explained: bool = True
    """False where the findings say what was seen, and nothing has shown why."""
    step_done: str = ""
    """The first step of the work, where that holds and a later one does not."""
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
    source: Source | None = field(default=None, repr=False)
    """The file as it was checked, if it could be read."""
    is_starter: bool = False
    device_builds: list[Build] = field(default_factory=list, repr=False)

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def status(self) -> Status:
        if self.passed:
            return Status.PASSED
        if all(finding.kind == Kind.UNSUPPORTED for finding in self.findings):
            return Status.NOT_CHECKED
        return Status.NOT_YET if self.is_starter else Status.FAILED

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
