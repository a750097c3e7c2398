"""Runs one case of a problem as it is written, and keeps what the stepper replays."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warpbook.checking.judging import Failure, judge
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.recording import _SEED, _smallest_failure
from warpbook.checking.simulated import Simulation
from warpbook.checking.trial import Result
from warpbook.compiler.build import Build
from warpbook.compiler.source import Source
from warpbook.findings import Finding, Kind
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.memory import host_address
from warpbook.simulator.observers.stepping import StepRecorder
from warpbook.simulator.observers.unset import UnsetValues
from warpbook.simulator.schedule import LOCKSTEP
from warpbook.simulator.search import Search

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
    recorder: StepRecorder
    findings: list[Finding]
    printed: str
    wrong: WrongElement | None
    """The one that a wrong answer's finding names."""
    is_reproduced: bool = True
    """False if the findings are the check's, and this run does not show them."""


class _KeptSimulation(Simulation):
    result: Result | None = None

    def run(self, inputs: Inputs, shifts: Mapping[str, int]) -> Result:
        self.result = super().run(inputs, shifts)
        return self.result


def record_steps(problem: Problem) -> SteppedRun:
    """Of the picture's own case, unless that one hides a mistake which a small case shows."""
    builds = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    run = _record(problem, builds, problem.picture)
    failure = None if run.findings else _smallest_failure(problem, builds, problem.picture)
    if failure is None:
        return run
    run = _record(problem, builds, failure.case)
    return run if run.findings else replace(run, findings=failure.findings, is_reproduced=False)


def _record(
    problem: Problem, builds: Sequence[Build], case: Case, blocks: Collection[int] = ()
) -> SteppedRun:
    recorder, inputs = StepRecorder(threads=_THREADS, blocks=blocks), problem.draw(case, _SEED)
    # The run that gives the results is the one recorded, since an endless one is not repeated.
    search = Search(as_written=True, observers=[UnsetValues(), recorder], schedules=(LOCKSTEP,))
    simulation = _KeptSimulation(problem, builds, search)
    outcome = judge(simulation, case, inputs)
    findings = outcome.findings if isinstance(outcome, Failure) else []
    wrong = None
    if findings and findings[0].kind == Kind.WRONG_ANSWER and simulation.result:
        wrong = _first_wrong(problem, inputs, simulation.result)
    faulty = _faulty_blocks(recorder, findings, wrong)
    if not blocks and any(not faulty <= {*each.blocks} for each in recorder.timeline.launches[-1:]):
        return _record(problem, builds, case, faulty)
    title = f"{problem.name} on {problem.label(case)}"
    return SteppedRun(title, builds[1].source, recorder, findings, simulation.trace.output, wrong)


def _first_wrong(problem: Problem, inputs: Inputs, result: Result) -> WrongElement | None:
    job, outputs = problem.job, result.outputs
    masks = list(result.unwritten.items())
    with np.errstate(all="ignore"):
        for name, want in job.expected(inputs).items():
            masks.append((name, job.wrong(name, inputs, outputs[name], want)))
    for name, mask in masks:
        if mask.any():
            output = outputs[name]
            return WrongElement(host_address(output), int(mask.argmax()) * output.itemsize)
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
