"""Work on the real card happens in a worker, so a fault costs that process and not the notebook."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from warpbook.backend import Backend
from warpbook.checking.judging import Failure, judge
from warpbook.checking.trial import Trial, fail
from warpbook.compiler.build import Build, Target
from warpbook.errors import KernelError, TooLargeError
from warpbook.findings import Finding, Kind
from warpbook.gpu import probe
from warpbook.problem.cases import Case, Depth
from warpbook.problem.problem import Problem
from warpbook.worker import CrashError, DeadlineError, Worker

Result = TypeVar("Result")
Opener = Callable[[], AbstractContextManager[Backend]]

CASE_SECONDS = 10.0
_START_SECONDS = 120.0
_HARMLESS = {Kind.WRONG_ANSWER, Kind.LAUNCH}

worker = Worker()


@contextmanager
def open_gpu() -> Iterator[Backend]:
    from warpbook.gpu.backend import explained_errors, quiet_gpu

    with explained_errors():
        yield quiet_gpu()


@dataclass(frozen=True)
class Device:
    """Where the second half of a check runs."""

    name: str
    targets: tuple[Target, ...]
    open: Opener = open_gpu
    """Called in the worker. While it is open, the back end's own errors become KernelErrors."""


def usable_device(arch: int, notes: list[str]) -> Device | None:
    """The machine's card, if it has one of at least sm_`arch`. If not, `notes` may say why."""
    status = probe.status()
    if status.problem:
        notes.append(f"The GPU was not used. {status.problem}")
    if not status.usable or status.driver is None:
        return None
    if status.driver.arch < arch:
        card = f"your {status.driver.card} is sm_{status.driver.arch}"
        notes.append(f"This file needs sm_{arch} and {card}, so it was only simulated.")
        return None
    return Device(status.driver.card or "GPU", (Target(status.driver.arch),))


def call(
    seconds: float, function: Callable[..., Result], *args: Any, opener: Opener = open_gpu
) -> Result:
    """Run `function(gpu, *args)` in the worker. Raises KernelError for whatever the kernel did."""
    try:
        if not worker.running:
            worker.call(_START_SECONDS, _with_backend, opener, _warm_up)
        return cast(Result, worker.call(seconds, _with_backend, opener, function, *args))
    except DeadlineError:
        message = f"The GPU had not finished after {seconds:g} seconds, and was stopped."
        raise fail(Kind.ENDLESS, message) from None
    except CrashError as error:
        raise fail(Kind.CRASH, str(error)) from None
    except (KernelError, TooLargeError) as error:
        if not isinstance(error, KernelError) or error.findings[0].kind not in _HARMLESS:
            worker.stop()  # its CUDA context is dead, or holds memory that others need
        raise


def start(opener: Opener) -> None:
    """Raises what the card does when it is first used: it may be another process's alone."""
    if not worker.running:
        call(_START_SECONDS, _warm_up, opener=opener)


def run_cases(
    device: Device, problem: Problem, builds: Sequence[Build], seed: int
) -> Failure | None:
    """The small cases go together, and each large one has a deadline of its own."""
    is_large = {case: case.depth in (Depth.SLOW, Depth.CARD) for case in problem.cases}
    batches = [[case for case in problem.cases if not is_large[case]]]
    batches += [[case] for case in problem.cases if is_large[case]]
    for cases in filter(None, batches):
        job = (device.open, problem, cases, builds, seed)
        try:
            failure = call(CASE_SECONDS, _run_cases, *job, opener=device.open)
        except KernelError as error:
            return Failure(cases[-1], list(error.findings))
        if failure:
            if failure.findings[0].kind not in _HARMLESS:
                worker.stop()
            return failure
    return None


def _with_backend(opener: Opener, function: Callable[..., Result], *args: Any) -> Result:
    with opener() as backend:
        return function(backend, *args)


def _warm_up(gpu: Backend) -> None:
    gpu.xp.empty(1)


def _run_cases(
    gpu: Backend,
    opener: Opener,
    problem: Problem,
    cases: Sequence[Case],
    builds: Sequence[Build],
    seed: int,
) -> Failure | None:
    trial = Trial(problem, gpu, builds)
    for case in cases:
        try:
            with opener():
                failure = _run_case(trial, case, builds, seed)
        except KernelError as error:
            failure = Failure(case, list(error.findings))
        if failure:
            return failure
    return None


def _run_case(trial: Trial, case: Case, builds: Sequence[Build], seed: int) -> Failure | None:
    problem = trial.problem
    inputs = problem.draw(case, seed)
    first = judge(trial, case, inputs, lambda: Trial(problem, trial.backend, builds))
    if isinstance(first, Failure):
        return first
    if problem.repeatable:
        case = problem.job.rounding_case(case)
        one, other = (trial.run(problem.draw(case, seed), case.shifts).outputs for _ in range(2))
        if any(one[name].tobytes() != other[name].tobytes() for name in one):
            message = "Two launches on the same input give different bits."
            return Failure(case, [Finding(Kind.WRONG_ANSWER, message)], is_explained=False)
    return None
