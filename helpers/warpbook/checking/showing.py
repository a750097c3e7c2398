"""Chooses the run that a picture or a replay shows. It never hides what a check found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from warpbook.checking.check import latest_report
from warpbook.checking.judging import Failure, judge
from warpbook.checking.report import Status
from warpbook.checking.simulated import Simulation
from warpbook.compiler.build import Build
from warpbook.findings import Kind
from warpbook.problem.cases import Case, Depth
from warpbook.problem.problem import Problem
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES, Schedule
from warpbook.simulator.search import Search

_STEADY_SEED = 0  # so that the numbers stay the same from edit to edit
_FEW_ELEMENTS, _MOST_TRIES = 64, 12
_MOST_TO_TRY, _MOST_ELEMENTS = 20_000, 150_000
_STEPS_OF_AN_ENDLESS_RUN = 400_000


@dataclass(frozen=True)
class Showing:
    case: Case
    seed: int = _STEADY_SEED
    schedule: Schedule = LOCKSTEP
    failure: Failure | None = None
    """The check's. Its case is `case` or fails in the same way, unless it is too large to show."""
    over_budget: Case | None = None
    """Where the answers are right, the case on which they cost too much."""


def case_to_show(problem: Problem, builds: Sequence[Build], view: str = "threads") -> Showing:
    """The picture's own case, unless that hides how the check fails."""
    report, seed = latest_report(problem), int(builds[0].source.digest, 16)
    failure = report.failure
    if failure is None or report.status is Status.NOT_CHECKED:
        return Showing(_usual_case(problem, view))
    kind = failure.findings[0].kind
    if kind == Kind.BUDGET:  # the picture's case was chosen to show what the first budget limits
        is_first = failure.case is problem.budgets[0].case
        is_drawn = not is_first and _can_be_shown(failure)
        case = failure.case if is_drawn else _usual_case(problem, view)
        return Showing(case, over_budget=failure.case)
    untried = problem.cases[report.simulated_cases :]
    for showing in _candidates(problem, failure, untried, seed):
        is_known = showing.case is failure.case and kind == Kind.ENDLESS  # and slow to find again
        if is_known or _fails_alike(problem, builds, showing, failure):
            return showing
    if _can_be_shown(failure):
        return Showing(failure.case, seed, failure=failure)
    return Showing(_usual_case(problem, view), failure=failure)


def _can_be_shown(failure: Failure) -> bool:
    is_endless = failure.findings[0].kind == Kind.ENDLESS
    most = _MOST_TO_TRY if is_endless else _MOST_ELEMENTS
    return failure.case.depth is not Depth.CARD and failure.case.elements <= most


def _usual_case(problem: Problem, view: str) -> Case:
    """A picture case is too small to have bank conflicts, unless it was chosen for them."""
    wants_more = view == "banks" and problem.view != "banks" and problem.budgets
    return problem.budgets[0].case if wants_more else problem.picture


def _candidates(
    problem: Problem, failure: Failure, untried: Sequence[Case], seed: int
) -> Iterator[Showing]:
    """The easiest to read come first."""
    own, failing = (
        Showing(problem.picture, failure=failure),
        Showing(failure.case, seed, failure=failure),
    )
    is_for_costs = problem.view not in ("threads", "flow")  # and so perhaps too large to follow
    if not is_for_costs or own.case.elements <= max(failure.case.elements, _FEW_ELEMENTS):
        yield own
    if failure.case.elements > _FEW_ELEMENTS:
        most = min(failure.case.elements // 2, _MOST_TO_TRY)
        smaller = [c for c in untried if c.elements <= most and c.depth is Depth.SEARCHED]
        for case in sorted(smaller, key=lambda case: case.elements)[:_MOST_TRIES]:
            yield replace(failing, case=case)
    last = [failing] if _can_be_shown(failure) else []
    yield from last
    for showing in (own, *last):
        for schedule in OTHER_SCHEDULES:
            yield replace(showing, schedule=schedule)


def _fails_alike(
    problem: Problem, builds: Sequence[Build], showing: Showing, failure: Failure
) -> bool:
    case, wanted = showing.case, failure.findings[0]
    simulation = Simulation(problem, builds, search_of(showing))
    outcome = judge(simulation, case, problem.draw(case, showing.seed))
    if not isinstance(outcome, Failure) or outcome.findings[0].kind != wanted.kind:
        return False
    return wanted.kind == Kind.WRONG_ANSWER or outcome.findings[0].lines == wanted.lines


def search_of(showing: Showing) -> Search:
    """A kernel that the check gave up on is not waited for again."""
    kinds = {finding.kind for finding in showing.failure.findings} if showing.failure else set()
    steps = _STEPS_OF_AN_ENDLESS_RUN if Kind.ENDLESS in kinds else None
    return Search(schedules=(showing.schedule,), step_limit=steps)
