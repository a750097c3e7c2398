"""What the check makes of one text in place of a puzzle's file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from warpbook.checking.check import check_on
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.report import Report, Status
from warpbook.errors import CompileError
from warpbook.findings import Kind
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS

_SOURCE_PLACES = re.compile(r"^\s*(\.loc|\.file|//|\$L__(tmp|func)).*\n", re.MULTILINE)


class Outcome(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    OVER_BUDGET = "is over budget"
    LUCKY = "passes on some data and fails on other data"
    NO_BUILD = "does not compile"
    SAME_CODE = "compiles to the solution's code"
    NOT_CHECKED = "cannot be simulated"
    BROKE = "breaks the check"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""
    """The first finding, or else the first warning."""


def verdict_on(problem: Problem, text: str, seeds: Sequence[int]) -> Verdict:
    """`problem` has the solution's path."""
    with TemporaryDirectory() as folder:
        moved = _with_text(problem, text, Path(folder))
        verdicts = [_verdict(check_on(moved, None, seed=seed)) for seed in seeds]
    return _overall(verdicts)


def verdict_on_mutant(problem: Problem, text: str, seeds: Sequence[int]) -> Verdict:
    """Further seeds are tried only where the data decided that it fails."""
    with TemporaryDirectory() as folder:
        moved = _with_text(problem, text, Path(folder))
        try:
            if _instructions(moved) == _instructions(problem):
                return Verdict(Outcome.SAME_CODE)
        except CompileError:
            return Verdict(Outcome.NO_BUILD)
        reports = [check_on(moved, None, seed=seeds[0], explain=False)]
        if any(finding.kind == Kind.WRONG_ANSWER for finding in reports[0].findings):
            reports += [check_on(moved, None, seed=seed, explain=False) for seed in seeds[1:]]
    return _overall([_verdict(report) for report in reports])


def _with_text(problem: Problem, text: str, folder: Path) -> Problem:
    path = folder / problem.path.name
    path.write_text(text, encoding="utf-8")
    # The headers that the solution finds from where it lies
    nearby = [problem.path.parent, *problem.include, problem.path.parents[2] / "include"]
    return problem.changed(path=path, include=tuple(nearby))


def _instructions(problem: Problem) -> str:
    optimized, _ = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    return _SOURCE_PLACES.sub("", optimized.ptx)


def _verdict(report: Report) -> Verdict:
    if report.passed:
        return Verdict(Outcome.PASSES, str(report.warnings[0]) if report.warnings else "")
    first = report.findings[0]
    detail = f"On {report.case}: {first}" if report.case else str(first)
    if report.status is Status.NOT_CHECKED:
        return Verdict(Outcome.NOT_CHECKED, detail)
    if first.kind in (Kind.COMPILE, Kind.FILE):
        return Verdict(Outcome.NO_BUILD, detail)
    return Verdict(Outcome.OVER_BUDGET if first.kind == Kind.BUDGET else Outcome.FAILS, detail)


def _overall(verdicts: list[Verdict]) -> Verdict:
    failing = [each for each in verdicts if each.outcome is not Outcome.PASSES]
    if failing and len(failing) < len(verdicts):
        return Verdict(Outcome.LUCKY, failing[0].detail)
    return verdicts[0]
