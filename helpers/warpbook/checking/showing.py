"""Chooses the run that a picture or a replay shows. It never hides what a check found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warpbook.checking.judging import Failure, judge
from warpbook.checking.simulated import SimulatedCheck, Simulation
from warpbook.compiler.build import Build
from warpbook.findings import Kind
from warpbook.problem.cases import Case, Depth
from warpbook.problem.problem import Problem
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES, Schedule
from warpbook.simulator.search import Search

_STEADY_SEED = 0  # so that the numbers stay the same from edit to edit
_FEW_ELEMENTS, _MOST_TRIES = 64, 12
MOST_ELEMENTS = 20_000
_STEPS_OF_AN_ENDLESS_RUN = 400_000


@dataclass(frozen=True)
class Showing:
    case: Case
    seed: int = _STEADY_SEED
    schedule: Schedule = LOCKSTEP
    failure: Failure | None = None
    """The check's. Its case is `case` or fails in the same way, unless it is too large to show."""


def case_to_show(problem: Problem, builds: Sequence[Build], view: str = "threads") -> Showing:
    """The picture's own case, unless that hides how the check fails."""
    seed = int(builds[0].source.digest, 16)
    failure = _first_failure(problem, builds, seed)
    if failure is None:
        return Showing(_usual_case(problem, view))
    is_wrong_answer = failure.findings[0].kind == Kind.WRONG_ANSWER
    for schedule in (LOCKSTEP, *OTHER_SCHEDULES) if is_wrong_answer else (LOCKSTEP,):
        for case, its_seed in _candidates(problem, failure.case, seed):
            showing = Showing(case, its_seed, schedule, failure)
            is_known = case is failure.case and not is_wrong_answer
            if is_known or _fails_alike(problem, builds, showing, failure):
                return showing
    if failure.case.elements <= MOST_ELEMENTS:
        return Showing(failure.case, seed, failure=failure)
    return Showing(_usual_case(problem, view), failure=failure)


def _first_failure(problem: Problem, builds: Sequence[Build], seed: int) -> Failure | None:
    check = SimulatedCheck(problem, builds, seed, explain=True)
    small = (case for case in problem.cases if case.elements <= MOST_ELEMENTS)
    return next(filter(None, map(check.run, filter(check.takes, small))), None)


def _usual_case(problem: Problem, view: str) -> Case:
    """A picture case is too small to have bank conflicts, unless it was chosen for them."""
    wants_more = view == "banks" and problem.view != "banks" and problem.budgets
    return problem.budgets[0].case if wants_more else problem.picture


def _candidates(problem: Problem, failing: Case, seed: int) -> Iterator[tuple[Case, int]]:
    yield problem.picture, _STEADY_SEED
    if failing.elements > _FEW_ELEMENTS:
        # The check has passed those before the failing one.
        later = problem.cases[problem.cases.index(failing) :] if failing in problem.cases else []
        most = min(failing.elements // 2, MOST_ELEMENTS)
        smaller = [c for c in later if c.elements <= most and c.depth is Depth.SEARCHED]
        for case in sorted(smaller, key=lambda case: case.elements)[:_MOST_TRIES]:
            yield case, seed
    if failing.elements <= MOST_ELEMENTS:
        yield failing, seed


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
