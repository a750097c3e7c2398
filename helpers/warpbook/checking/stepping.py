"""Runs one case of a problem as it is written, and keeps what the stepper replays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from warpbook.checking.judging import Failure, judge
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.outcome import HostArray, KeptSimulation
from warpbook.checking.showing import Showing, case_to_show, search_of
from warpbook.compiler.build import Build
from warpbook.compiler.source import Source
from warpbook.findings import Finding, Kind
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.observers.stepping import StepRecorder
from warpbook.simulator.observers.unset import UnsetValues
from warpbook.simulator.schedule import OTHER_SCHEDULES, Schedule

_THREADS = 1024


@dataclass(frozen=True)
class WrongElement:
    identity: int
    """Of its array."""
    byte: int


@dataclass(frozen=True)
class SteppedRun:
    title: str
    source: Source
    schedule: Schedule
    recorder: StepRecorder
    findings: list[Finding]
    printed: str
    wrong: WrongElement | None
    """The one that a wrong answer's finding names."""
    is_reproduced: bool = True
    """False if the findings are the check's, and this run does not show them."""


def record_steps(problem: Problem) -> SteppedRun:
    builds = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    showing = case_to_show(problem, builds)
    run = _record(problem, builds, showing)
    if run.findings or showing.failure is None:
        return run
    if showing.case is showing.failure.case:  # the check may have seen it in another order
        for schedule in OTHER_SCHEDULES:
            other = _record(problem, builds, replace(showing, schedule=schedule))
            if other.findings:
                return other
    return replace(run, findings=showing.failure.findings, is_reproduced=False)


def _record(
    problem: Problem, builds: Sequence[Build], showing: Showing, blocks: Collection[int] = ()
) -> SteppedRun:
    recorder, case = StepRecorder(threads=_THREADS, blocks=blocks), showing.case
    # The run that gives the results is the one recorded, since an endless one is not repeated.
    search = replace(search_of(showing), as_written=True, observers=[UnsetValues(), recorder])
    simulation = KeptSimulation(problem, builds, search)
    outcome = judge(simulation, case, problem.draw(case, showing.seed))
    findings = outcome.findings if isinstance(outcome, Failure) else []
    is_wrong_answer = findings and findings[0].kind == Kind.WRONG_ANSWER
    wrong = _first_wrong(simulation.arrays()) if is_wrong_answer else None
    faulty = _faulty_blocks(recorder, findings, wrong)
    if faulty and not blocks and not faulty <= {*recorder.timeline.launches[-1].blocks}:
        return _record(problem, builds, showing, faulty)
    title, printed = f"{problem.name} on {problem.label(case)}", simulation.trace.output
    return SteppedRun(title, builds[1].source, showing.schedule, recorder, findings, printed, wrong)


def _first_wrong(arrays: Sequence[HostArray]) -> WrongElement | None:
    masks = [(each, each.unwritten) for each in arrays] + [(each, each.wrong) for each in arrays]
    for array, mask in masks:
        if mask.any():
            return WrongElement(array.address, int(mask.argmax()) * array.values.itemsize)
    return None


def _faulty_blocks(
    recorder: StepRecorder, findings: Sequence[Finding], wrong: WrongElement | None
) -> set[int]:
    if not recorder.states:
        return set()
    launch, state = recorder.timeline.launches[-1], recorder.states[-1]
    threads = [thread for each in findings if each.location for thread in each.location.threads]
    blocks = {thread // launch.geometry.block_slots for thread in threads} | state.faulty_blocks
    for snapshot in state.snapshots.values():
        if wrong and snapshot.identity == wrong.identity and snapshot.foreign[wrong.byte] >= 0:
            blocks.add(int(snapshot.foreign[wrong.byte]))
    return blocks
