"""Runs one case of a problem, and keeps the trace that its pictures replay."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from warpbook.checking.judging import Failure, judge
from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.outcome import HostArray, KeptSimulation
from warpbook.checking.showing import Showing, case_to_show, search_of
from warpbook.compiler.build import Build
from warpbook.findings import Finding
from warpbook.problem.cases import Case
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.events import Timeline
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.flow import ValueFlow
from warpbook.simulator.observers.recorder import Recorder
from warpbook.simulator.schedule import LOCKSTEP
from warpbook.simulator.trace import Trace

_THREADS, _FLOW_THREADS = 4096, 256


@dataclass(frozen=True)
class Recording:
    title: str
    trace: Trace
    """Its timeline is of the code as written."""
    optimized: Timeline
    """The same launches in the build that a card runs, whose requests are the ones that cost."""
    arrays: Sequence[HostArray]
    unseen: Failure | None
    """How the check fails, where this run does not show it."""
    over_budget: Case | None

    @property
    def timeline(self) -> Timeline:
        return self.trace.timeline

    @property
    def findings(self) -> list[Finding]:
        return self.trace.findings


def record(problem: Problem, view: str) -> Recording:
    builds = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    return _record(problem, builds, case_to_show(problem, builds, view), view)


def _record(
    problem: Problem,
    builds: Sequence[Build],
    showing: Showing,
    view: str,
    blocks: Collection[int] = (),
) -> Recording:
    written = Recorder(threads=_FLOW_THREADS if view == "flow" else _THREADS, blocks=blocks)
    optimized = Recorder(threads=_THREADS)
    observers: list[Observer] = [written]
    if view == "flow":
        observers.append(ValueFlow(written))
    search = replace(search_of(showing), observers=[optimized], written_observers=observers)
    simulation, case = KeptSimulation(problem, builds, search), showing.case
    outcome = judge(simulation, case, problem.draw(case, showing.seed))
    findings, unseen = _as_checked(
        outcome.findings if isinstance(outcome, Failure) else [], showing
    )
    # A launch that never ends is not run a second time.
    is_complete = len(written.timeline.launches) == len(optimized.timeline.launches)
    timeline = written.timeline if is_complete else optimized.timeline
    faulty = {finding.location.block for finding in findings if finding.location}
    if is_complete and not blocks and faulty and not faulty <= {*timeline.launches[-1].blocks}:
        return _record(problem, builds, showing, view, faulty)
    findings = [timeline.pointing(finding) for finding in findings]
    trace = replace(simulation.trace, findings=findings, timeline=timeline)
    title = f"{problem.name} on {problem.label(case)}"
    if showing.schedule is not LOCKSTEP:
        title += f", {showing.schedule.label}"
    return Recording(
        title, trace, optimized.timeline, simulation.arrays(), unseen, showing.over_budget
    )


def _as_checked(seen: list[Finding], showing: Showing) -> tuple[list[Finding], Failure | None]:
    """The findings to mark, and the check's failure if they are not it."""
    failure = showing.failure
    if failure is None or (seen and seen[0].kind == failure.findings[0].kind):
        return seen, None
    if showing.case is failure.case and failure.findings[0].location:
        return failure.findings, None  # found in another order, at a place that this run has too
    return seen, failure
