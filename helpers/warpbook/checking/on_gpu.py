"""Work on the real card happens in a worker, so a fault costs that process and not the notebook."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from warpbook.checking.trial import Trial, fail
from warpbook.compiler.build import Build
from warpbook.course.catalog import PUZZLES
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import KernelError, TooLargeError
from warpbook.findings import Finding, Kind
from warpbook.worker import CrashError, DeadlineError, Worker

Result = TypeVar("Result")

CASE_SECONDS = 10.0
_START_SECONDS = 120.0
_HARMLESS = {"wrong-answer", "launch"}

worker = Worker()


def call(seconds: float, function: Callable[..., Result], *args: Any) -> Result:
    """Run `function(gpu, *args)` in the worker. Raises KernelError for whatever the kernel did."""
    try:
        if not worker.running:
            worker.call(_START_SECONDS, _with_gpu, _warm_up)
        return cast(Result, worker.call(seconds, _with_gpu, function, *args))
    except DeadlineError:
        message = f"The kernel was still running on the GPU after {seconds:g} seconds"
        raise fail(
            Kind.ENDLESS, f"{message}, and was stopped. Look for a loop that cannot end."
        ) from None
    except CrashError as error:
        raise fail(Kind.CRASH, str(error)) from None
    except (KernelError, TooLargeError) as error:
        if not isinstance(error, KernelError) or error.findings[0].kind not in _HARMLESS:
            worker.stop()  # its CUDA context is dead, or holds memory that others need
        raise


def run_case(
    puzzle: Puzzle, launch: Launcher | None, index: int, seed: int, build: Build
) -> list[Finding]:
    """`index` counts through the puzzle's cases, then its large cases."""
    try:
        call(CASE_SECONDS, _run_case, puzzle.name, launch, index, seed, build)
    except KernelError as error:
        return list(error.findings)
    return []


def _with_gpu(function: Callable[..., Result], *args: Any) -> Result:
    from warpbook.gpu.backend import explained_errors, quiet_gpu

    with explained_errors():
        return function(quiet_gpu(), *args)


def _warm_up(gpu: Any) -> None:
    gpu.xp.empty(1)


def _run_case(
    gpu: Any, name: str, launch: Launcher | None, index: int, seed: int, build: Build
) -> None:
    puzzle, kernels = PUZZLES[name], gpu.kernels([build])
    case = [*puzzle.cases, *puzzle.large_cases][index]
    trial, inputs = Trial(puzzle, launch or puzzle.launch, case, seed), case.draw(seed)
    outputs = trial.run(gpu, kernels, inputs)
    trial.judge(inputs, outputs, gpu, kernels)
    trial.repeat(inputs, outputs, gpu, kernels)
