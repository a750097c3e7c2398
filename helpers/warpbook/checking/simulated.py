"""The part of a check that every machine runs: the cases, in the simulator."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpbook.checking.judging import Failure, judge
from warpbook.checking.trial import Result, Trial, fail
from warpbook.compiler.build import Build
from warpbook.errors import KernelError
from warpbook.findings import Finding, Kind
from warpbook.problem.cases import Case, Depth, Inputs
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import Simulator
from warpbook.simulator.group import Group
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.counts import Counts
from warpbook.simulator.observers.nan import NanOrigin
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES, Schedule
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

MAX_LAUNCHES = 200

_QUICK = Search(find_faults=False, schedules=(LOCKSTEP,))
_MOST_ELEMENTS_TO_SEARCH = 20_000
_STEPS_FOR_A_SHORT_CASE = 400_000
_SOME_LENGTH = 1000
_WAYS = (
    *("load_requests", "store_requests", "shared_load_requests", "shared_store_requests"),
    *("atomics", "shared_atomics", "barriers", "shuffles"),
)
_NARROW_INTEGER = re.compile(r"cvt\.(\w+\.)*[su](32|64)\.[su](8|16)\b|ld\.\w+\.s(8|16)\b")
_LARGE_ARRAY = re.compile(r"\.local .*\[\d{4,}\]|\.shared .*\[\d{5,}\]")  # in bytes
_VARIABLE = re.compile(r"^(\.\w+ )*\.global ", re.MULTILINE)


class Simulation(Trial):
    """Adds up the launches of each run, and stops the host code at the first with a finding."""

    def __init__(self, problem: Problem, builds: Sequence[Build], search: Search = _QUICK) -> None:
        self.simulator = Simulator(self._add, search=search)
        self.trace = Trace()
        super().__init__(problem, self.simulator, builds)

    def run(self, inputs: Inputs, shifts: Mapping[str, int]) -> Result:
        self.trace = Trace()
        result = super().run(inputs, shifts)
        if not self.trace.launches:
            message = "The host code launched no kernel. Call one, as in cu.kernel(name)(...)."
            raise fail(Kind.LAUNCH, message)
        return result

    def _add(self, trace: Trace) -> None:
        self.trace.add(trace)
        if trace.findings:
            raise KernelError("The simulator found a fault.", trace.findings)
        if self.trace.launches > MAX_LAUNCHES:
            message = f"The host code is still launching after {MAX_LAUNCHES} launches."
            raise fail(Kind.ENDLESS, message)


class _Steps(Observer):
    steps = 0

    def basic_block(self, group: Group) -> None:
        self.steps += len(group.block.body) + 1


class SimulatedCheck:
    """Runs case after case on one loaded file, so each meets the state that the last one left."""

    def __init__(
        self, problem: Problem, builds: Sequence[Build], seed: int, *, explain: bool
    ) -> None:
        self._problem, self._builds, self._seed = problem, builds, seed
        self._explain = explain
        self._simulation = Simulation(problem, builds)
        optimized, as_written = builds
        self._has_state = bool(_VARIABLE.search(optimized.ptx))
        self._may_have_a_limit = bool(
            _NARROW_INTEGER.search(as_written.ptx) or _LARGE_ARRAY.search(as_written.ptx)
        )
        self._moves_packs = False
        self._searched: set[tuple[int, str]] = set()
        self._pace = _Steps()
        self._steps_an_element = 0.0
        """The most so far, along the longest axis of a case of some length."""
        self.trace = Trace()
        """Of the last case's first run."""

    def takes(self, case: Case) -> bool:
        if case.depth is Depth.WIDE:
            return self._moves_packs
        if case.depth is Depth.SLOW:
            return self._may_have_a_limit
        return case.depth is not Depth.CARD

    def run(self, case: Case) -> Failure | None:
        inputs = self._problem.draw(case, self._seed)
        self._pace.steps = 0
        first = self._run_in(LOCKSTEP, case, inputs)
        if isinstance(first, Failure):
            return first
        if (length := max(case.shape)) > _SOME_LENGTH:
            self._steps_an_element = max(self._steps_an_element, self._pace.steps / length)
        self.trace = self._simulation.trace
        counts = self.trace.counts
        self._moves_packs |= max([0, *counts.load_widths, *counts.store_widths]) > 4
        if case.depth is not Depth.SEARCHED:
            # Some values take a kernel into code that no search has seen yet.
            is_new = not _work_done(counts) <= self._searched
            if is_new and case.elements <= _MOST_ELEMENTS_TO_SEARCH:
                return self.run(replace(case, depth=Depth.SEARCHED))
            return None
        self._searched |= _work_done(counts)
        if self.trace.communicates:
            schedules = [LOCKSTEP, *OTHER_SCHEDULES]
        else:
            schedules = [LOCKSTEP] if self._has_state else []
        for schedule in schedules:
            again = self._run_in(schedule, replace(case, depth=Depth.ANSWER), inputs)
            if isinstance(again, Failure):
                return again
        return None

    def run_for_the_same_bits(self, case: Case) -> Failure | None:
        case = replace(self._problem.job.rounding_case(case), depth=Depth.ANSWER)
        inputs, seen = self._problem.draw(case, self._seed), set()
        for schedule in (LOCKSTEP, *OTHER_SCHEDULES):
            result = self._run_in(schedule, case, inputs)
            if isinstance(result, Failure):
                return result
            seen.add(tuple(output.tobytes() for output in result.outputs.values()))
            if len(seen) > 1:
                message = f"The answer is close enough, but has other bits {schedule.label}."
                return Failure(case, [Finding(Kind.WRONG_ANSWER, message)], is_explained=False)
        return None

    def _run_in(self, schedule: Schedule, case: Case, inputs: Inputs) -> Failure | Result:
        self._simulation.simulator.search = self._search(case, schedule)
        outcome = judge(self._simulation, case, inputs)
        if isinstance(outcome, Result):
            return outcome
        self.trace = self._simulation.trace
        kind = outcome.findings[0].kind
        says_all = kind != Kind.WRONG_ANSWER and not (case.parts or self._has_state)
        if says_all or kind == Kind.ENDLESS or not self._explain:
            return outcome
        return self._looked_into(outcome, schedule)

    def _search(self, case: Case, schedule: Schedule) -> Search:
        steps = self._step_limit(case)
        if case.depth is Depth.SEARCHED and schedule is LOCKSTEP:
            return Search(step_limit=steps)  # it looks for faults in the other orders too
        observers = [self._pace] if self._may_have_a_limit else []
        return Search(
            find_faults=False, schedules=(schedule,), observers=observers, step_limit=steps
        )

    def _step_limit(self, case: Case) -> int | None:
        """Only cases that follow from a file's conditions are known to be short."""
        if self._problem.conditions is None:
            return None
        if case.depth is not Depth.SLOW:
            return _STEPS_FOR_A_SHORT_CASE
        return _STEPS_FOR_A_SHORT_CASE + round(2 * self._steps_an_element * max(case.shape))

    def _looked_into(self, failure: Failure, schedule: Schedule) -> Failure:
        """The smallest part of the case that fails by itself, with its cause if one shows."""
        whole = failure.case
        failing = (part for part in whole.parts if self._fails_alone(part, schedule))
        alone = self._alone(next(failing, whole), schedule)
        if alone is None:
            note = (
                "The same case is right as the first launch after the file is loaded. It goes "
                "wrong on what an earlier launch left in a __device__ variable."
            )
            return _with_note(replace(failure, is_explained=True), note)
        if alone.findings[0].kind == Kind.WRONG_ANSWER and schedule is not LOCKSTEP:
            note = (
                f"That is {schedule.label}, which a GPU is free to do. With all threads in step "
                "it is right, so the result hangs on their order, or on which lanes are together."
            )
            return _with_note(replace(alone, is_explained=True), note)
        return self._with_nan_origin(alone) if alone.has_stray_nan else alone

    def _fresh(self, search: Search = _QUICK) -> Simulation:
        return Simulation(self._problem, self._builds, search)

    def _fails_alone(self, case: Case, schedule: Schedule) -> bool:
        simulation = self._fresh(self._search(replace(case, depth=Depth.ANSWER), schedule))
        return isinstance(judge(simulation, case, self._problem.draw(case, self._seed)), Failure)

    def _alone(self, case: Case, schedule: Schedule) -> Failure | None:
        """A fault that the search finds says more than the wrong answer that follows from it."""
        if case.elements <= _MOST_ELEMENTS_TO_SEARCH:
            case = replace(case, depth=Depth.SEARCHED)
        simulation = self._fresh(self._search(case, schedule))
        reruns = self._fresh if schedule is LOCKSTEP and case.depth is not Depth.SLOW else None
        outcome = judge(simulation, case, self._problem.draw(case, self._seed), reruns)
        if isinstance(outcome, Result):
            return None
        self.trace = simulation.trace
        return outcome

    def _with_nan_origin(self, failure: Failure) -> Failure:
        origin, case = NanOrigin(), failure.case
        inputs = self._problem.draw(case, self._seed)
        simulation = self._fresh(replace(_QUICK, as_written=True, observers=[origin]))
        with contextlib.suppress(KernelError):
            simulation.run(inputs, case.shifts)
        if not origin.formula:
            return failure
        note = f"The first NaN arose on line {origin.line}, from {origin.formula}."
        return _with_note(failure, note, (origin.line,))


def _work_done(counts: Counts) -> set[tuple[int, str]]:
    """Each line that reached memory or other threads, and in which way."""
    lines = counts.by_line.items()
    return {(line, way) for line, each in lines for way in _WAYS if getattr(each, way)}


def _with_note(failure: Failure, note: str, lines: tuple[int, ...] = ()) -> Failure:
    first, *others = failure.findings
    noted = replace(first, message=f"{first.message} {note}", lines=lines or first.lines)
    return replace(failure, findings=[noted, *others])
