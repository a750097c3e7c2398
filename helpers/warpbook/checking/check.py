"""A check: compile, simulate, run on the GPU if there is one, and hold to the budget."""

from collections.abc import Sequence
from pathlib import Path

from warpbook.checking import on_gpu
from warpbook.checking.report import Cost, Report
from warpbook.checking.simulated import simulate_case
from warpbook.checking.trial import Trial
from warpbook.compiler.build import Build, Target, build
from warpbook.compiler.source import Source, read_source
from warpbook.course.budget import Budget, measure
from warpbook.course.catalog import find
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import ArgumentError, CompileError
from warpbook.findings import Finding, Kind
from warpbook.gpu import probe
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.observers.counts import Counts
from warpbook.workspace.folder import Workspace, WorkspaceError
from warpbook.workspace.puzzles import open_puzzle


def check(
    name: str,
    solution: bool = False,
    launch: Launcher | None = None,
    workspace: Workspace | None = None,
) -> Report:
    """Check the learner's file and record the result, or check the solution."""
    if solution:
        return check_file(find(name), find(name).solution_path, launch)[0]
    file = open_puzzle(name, workspace)
    report, source = check_file(file.puzzle, file.path, launch)
    if source is None:
        report.notes.append(f"`warpbook reset {file.name}` puts the starter back.")
    elif launch is None or (report.passed and file.puzzle.host_is_puzzle):
        try:
            if file.note_check(source.digest, report.passed) and report.status == "failed":
                report.notes.append("The file has not changed since the last check. Is it saved?")
        except (OSError, WorkspaceError) as error:
            report.notes.append(f"This result was not recorded. {error}")
    return report


def check_file(
    puzzle: Puzzle, path: Path, launch: Launcher | None = None
) -> tuple[Report, Source | None]:
    if launch is not None and not callable(launch):
        raise ArgumentError(
            f"launch takes a function, such as launch=my_launch. It got {launch!r}."
        )
    report, source = Report(puzzle.name, path), None
    card = usable_card(puzzle, report.notes)
    try:
        source = read_source(path)
        report.text, report.is_starter = source.text, source.text == puzzle.starter_text
        targets = [*SIMULATED_TARGETS, *([Target(card.arch)] if card else [])]
        builds = build(source, puzzle.kernels, *targets)
    except CompileError as error:
        report.findings = list(error.findings)
        return report, source
    if not report.is_starter:
        report.warnings = [each for each in builds[0].warnings if each.kind == "warning"]
    if puzzle.host_is_puzzle and launch is None:
        report.notes.append("The course's host code was used. Pass launch= to check your own.")
    seed = int(source.digest, 16)  # the same file meets the same data, and no file can know it
    budgets = (puzzle.budget, *puzzle.more_budgets)
    counts = _simulate(report, puzzle, launch, seed, builds[:2], budgets)
    if card and report.status in ("passed", "not checked"):
        report.card, report.gpu_build = card.card or "", builds[2]
        _run_on_gpu(report, puzzle, launch, seed, builds[2])
    for budget, counted in zip(budgets, counts, strict=False):
        if report.passed:
            report.counts = counts[0]
            _hold_to_budget(report, budget, counted, shown=budget is puzzle.budget)
    return report, source


def usable_card(puzzle: Puzzle, notes: list[str]) -> probe.Driver | None:
    status = probe.status()
    if status.problem:
        notes.append(f"The GPU was not used. {status.problem}")
    if not status.usable or status.driver is None:
        return None
    if status.driver.arch < puzzle.arch:
        card = f"your {status.driver.card} is sm_{status.driver.arch}"
        notes.append(f"This puzzle needs sm_{puzzle.arch} and {card}, so it was only simulated.")
        return None
    return status.driver


def _simulate(
    report: Report,
    puzzle: Puzzle,
    launch: Launcher | None,
    seed: int,
    builds: Sequence[Build],
    budgets: Sequence[Budget],
) -> list[Counts]:
    """Returns the counts of each budget's case, if every case is clean."""
    counts = []
    for case in (*puzzle.cases, *(budget.case for budget in budgets)):
        trace = simulate_case(Trial(puzzle, launch or puzzle.launch, case, seed), builds)
        if trace.findings or not report.simulated_cases:
            report.output = trace.output
        if trace.findings:
            report.findings, report.case = trace.findings, case.label
            return []
        report.simulated_cases += 1
        counts.append(trace.counts)
    return counts[-len(budgets) :]


def _run_on_gpu(
    report: Report, puzzle: Puzzle, launch: Launcher | None, seed: int, gpu_build: Build
) -> None:
    for finding in report.findings:
        report.notes.append(
            f"Races and the budget were not checked{finding.where}. {finding.message}"
        )
    report.findings, report.case = [], ""
    for index, case in enumerate((*puzzle.cases, *puzzle.large_cases)):
        if findings := on_gpu.run_case(puzzle, launch, index, seed, gpu_build):
            report.findings, report.case = findings, f"{case.label}, on the GPU"
            return
        report.gpu_cases += 1


def _hold_to_budget(report: Report, budget: Budget, counts: Counts, shown: bool) -> None:
    for limit in budget.limits:
        used = measure(limit.measure, counts)
        report.costs += [Cost(limit.label, used, limit.most)] * shown
        if used > limit.most and report.passed:  # one mistake often breaks several limits
            by_line = {line: measure(limit.measure, each) for line, each in counts.by_line.items()}
            lines = [
                line for line, cost in by_line.items() if cost and cost == max(by_line.values())
            ]
            message = (
                f"The answers are right, but it takes {used:,} {limit.label}, and the budget is "
                f"{limit.most:,}. {limit.advice}"
            )
            report.findings.append(Finding(Kind.BUDGET, message, tuple(lines[:3])))
            report.case = budget.case.label
