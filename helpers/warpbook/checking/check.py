"""A check: compile, simulate, run on the GPU if there is one, and hold to the budget."""

from collections.abc import Sequence
from dataclasses import replace

from warpbook.checking import budgets, on_gpu
from warpbook.checking.judging import Failure
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.on_gpu import Device
from warpbook.checking.report import Report, Status
from warpbook.checking.simulated import SimulatedCheck
from warpbook.compiler.build import Build
from warpbook.compiler.source import Source
from warpbook.errors import CompileError, KernelError, TooLargeError
from warpbook.findings import Kind
from warpbook.problem.cases import Case, Depth
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS

_LONG_CASE = 60_000  # elements
_last_check: list[tuple[Problem, Report]] = []


def check(problem: Problem) -> Report:
    """In the simulator, and on this machine's card if it has one."""
    notes: list[str] = []
    report = check_on(problem, on_gpu.usable_device(problem.arch, notes))
    report.notes[:0] = notes
    _last_check[:] = [(problem, report)]
    return report


def latest_report(problem: Problem) -> Report:
    """That of the last check, if it was of this problem and this text. Else a simulated one."""
    for checked, report in _last_check:
        ours, theirs = (vars(each) | {"cases": None} for each in (problem, checked))
        if ours == theirs and report.source and report.source.digest == problem.read().digest:
            return report
    return check_on(problem, None)


def check_on(
    problem: Problem, device: Device | None, *, seed: int | None = None, explain: bool = True
) -> Report:
    """Without a `seed`, the same file always meets the same data, and no file can know it.

    Without `explain`, a failure is not rerun to find its cause.
    """
    report = Report(problem.name, problem.path)
    try:
        source = report.source = problem.read()
        optimized, as_written, *report.device_builds = _compile(report, problem, source, device)
    except CompileError as error:
        report.findings = list(error.findings)
        return report
    report.warnings = [each for each in optimized.warnings if each.kind == Kind.WARNING]
    seed = int(source.digest, 16) if seed is None else seed
    _simulate(
        report, problem, SimulatedCheck(problem, [optimized, as_written], seed, explain=explain)
    )
    if device and report.device_builds and report.status in (Status.PASSED, Status.NOT_CHECKED):
        _run_on_device(report, problem, device, seed)
    return report


def _compile(
    report: Report, problem: Problem, source: Source, device: Device | None
) -> list[Build]:
    """For the simulator, and for the device too if the file can be compiled for it."""
    if device is None:
        return compile_problem(problem, source, *SIMULATED_TARGETS)
    try:
        return compile_problem(problem, source, *SIMULATED_TARGETS, *device.targets)
    except CompileError as error:
        builds = compile_problem(problem, source, *SIMULATED_TARGETS)
        report.notes.append(
            f"The file was only simulated. It compiles for an H100, and not for your "
            f"{device.name}: {error.findings[0].message}"
        )
        return builds


def _simulate(report: Report, problem: Problem, simulated: SimulatedCheck) -> None:
    """The budgets come before the long cases, which the wrong technique may never finish."""
    short = [case for case in problem.cases if case.elements <= _LONG_CASE]
    long = [case for case in problem.cases if case.elements > _LONG_CASE]
    if _are_right(report, problem, simulated, short):
        if _keeps_budgets(report, problem, simulated) and not _are_right(
            report, problem, simulated, long
        ):
            report.costs, report.counts = [], None
    elif report.findings[0].kind == Kind.ENDLESS and report.simulated_cases:
        # It ended on smaller inputs, so it may be no more than very wasteful.
        wasteful = replace(report, findings=[])
        _keeps_budgets(wasteful, problem, simulated)
        if any(finding.kind == Kind.BUDGET for finding in wasteful.findings):
            vars(report).update(vars(wasteful))


def _keeps_budgets(report: Report, problem: Problem, simulated: SimulatedCheck) -> bool:
    for budget in problem.budgets:
        if not _are_right(report, problem, simulated, [replace(budget.case, depth=Depth.ANSWER)]):
            return False
        counts, finding = simulated.trace.counts, budgets.overrun(budget, simulated.trace)
        report.counts = report.counts or counts
        if finding or not report.costs:
            report.costs = budgets.costs(budget, counts)
        if finding:
            _record(report, problem, Failure(budget.case, [finding], is_explained=False))
            return False
    return True


def _are_right(
    report: Report, problem: Problem, simulated: SimulatedCheck, cases: Sequence[Case]
) -> bool:
    for case in filter(simulated.takes, cases):
        failure = simulated.run(case)
        if problem.repeatable and not failure and case.depth is Depth.SEARCHED:
            failure = simulated.run_for_the_same_bits(case)
        if failure or not report.simulated_cases:
            report.output = simulated.trace.output
        if failure:
            _record(report, problem, failure)
            step = problem.first_step
            if step and not step.includes(case):
                report.step_done = step.title
            return False
        report.simulated_cases += 1
    return True


def _run_on_device(report: Report, problem: Problem, device: Device, seed: int) -> None:
    try:
        on_gpu.start(device.open)
    except (KernelError, TooLargeError) as error:  # before any kernel of the user's has run
        report.notes.append(f"The {device.name} could not be used, whatever the file. {error}")
        report.device_builds = []
        return
    for finding in report.findings:
        report.notes.append(
            f"Races and the budget were not checked{finding.where}. {finding.message}"
        )
    report.findings, report.failure, report.case, report.card = [], None, "", device.name
    if failure := on_gpu.run_cases(device, problem, report.device_builds, seed):
        _record(report, problem, failure)
        report.case += ", on the GPU"
    else:
        report.gpu_cases = len(problem.cases)


def _record(report: Report, problem: Problem, failure: Failure) -> None:
    report.findings, report.is_explained = failure.findings, failure.is_explained
    report.failure, report.case = failure, problem.label(failure.case)
