"""Runs one case of a problem, and keeps the trace that its pictures replay."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from warpbook.checking.judging import Failure, judge
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.simulated import SimulatedCheck, Simulation
from warpbook.compiler.build import Build
from warpbook.findings import Finding
from warpbook.problem.cases import Case, Depth
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.events import Timeline
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.flow import ValueFlow
from warpbook.simulator.observers.recorder import Recorder
from warpbook.simulator.schedule import LOCKSTEP
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

_SEED = 0
_MOST_ELEMENTS_TO_DRAW = 4096
_THREADS, _FLOW_THREADS = 4096, 256


@dataclass(frozen=True)
class Recording:
    title: str
    trace: Trace
    """Its timeline is of the code as written."""
    optimized: Timeline
    """The same launches in the build that a card runs, whose requests are the ones that cost."""

    @property
    def timeline(self) -> Timeline:
        return self.trace.timeline

    @property
    def findings(self) -> list[Finding]:
        return self.trace.findings


def record(problem: Problem, view: str) -> Recording:
    """Of the picture's own case, unless that one hides a mistake which a small case shows."""
    builds = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    # A picture case is too small to have bank conflicts, unless it was chosen for them.
    wants_more = view == "banks" and problem.view != "banks" and problem.budgets
    case = problem.budgets[0].case if wants_more else problem.picture
    recording = _record(problem, builds, case, view)
    if recording.findings or view not in ("threads", "flow"):
        return recording
    failure = _smallest_failure(problem, builds, case)
    if failure is None:
        return recording
    failing = _record(problem, builds, failure.case, view)
    if failing.findings:
        return failing
    # It fails only in another order, or after other launches.
    return replace(failing, trace=replace(failing.trace, findings=failure.findings))


def _smallest_failure(problem: Problem, builds: Sequence[Build], passed: Case) -> Failure | None:
    check = SimulatedCheck(problem, builds, _SEED, explain=True)
    for case in sorted(problem.cases, key=lambda case: case.elements):
        is_small = case.depth is Depth.SEARCHED and case.elements <= _MOST_ELEMENTS_TO_DRAW
        if is_small and case is not passed and (failure := check.run(case)):
            return failure
    return None


def _record(
    problem: Problem, builds: Sequence[Build], case: Case, view: str, blocks: Collection[int] = ()
) -> Recording:
    written = Recorder(threads=_FLOW_THREADS if view == "flow" else _THREADS, blocks=blocks)
    optimized = Recorder(threads=_THREADS)
    observers: list[Observer] = [written]
    if view == "flow":
        observers.append(ValueFlow(written))
    search = Search(observers=[optimized], written_observers=observers, schedules=(LOCKSTEP,))
    simulation = Simulation(problem, builds, search)
    outcome = judge(simulation, case, problem.draw(case, _SEED))
    findings = outcome.findings if isinstance(outcome, Failure) else []
    # A launch that never ends is not run a second time.
    is_complete = len(written.timeline.launches) == len(optimized.timeline.launches)
    timeline = written.timeline if is_complete else optimized.timeline
    faulty = {finding.location.block for finding in findings if finding.location}
    if is_complete and not blocks and faulty and not faulty <= {*timeline.launches[-1].blocks}:
        return _record(problem, builds, case, view, faulty)
    findings = [timeline.pointing(finding) for finding in findings]
    trace = replace(simulation.trace, findings=findings, timeline=timeline)
    return Recording(f"{problem.name} on {problem.label(case)}", trace, optimized.timeline)
