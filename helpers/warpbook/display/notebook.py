"""The functions that a notebook calls. Each imports only what it needs, so the first is quick."""

from typing import TYPE_CHECKING

from warpbook.display import pages
from warpbook.display.document import Document, Text
from warpbook.display.interrupts import brief_interrupt
from warpbook.display.progress import ProgressLine
from warpbook.errors import CompileError, KernelError
from warpbook.problem.host import Launcher
from warpbook.workspace.folder import find_workspace
from warpbook.workspace.puzzles import open_puzzle
from warpbook.workspace.subjects import Subject, problem_of

if TYPE_CHECKING:
    from warpbook.display.pictures.picture import Picture
    from warpbook.display.profile_page import ShownProfile
    from warpbook.display.race_plot import RacePlot
    from warpbook.display.reports import ShownReport
    from warpbook.display.stepper.page import Stepper
    from warpbook.display.timing_plot import TimingPlot


def show(name: str) -> Document:
    """The task, the file as it is now, and the host code that launches it."""
    return pages.task(open_puzzle(name))


@brief_interrupt()
def check(name: Subject, solution: bool = False, launch: Launcher | None = None) -> "ShownReport":
    """Check a Problem, or a puzzle's file or solution. `launch` is other host code for it."""
    from warpbook.display.reports import ShownReport
    from warpbook.workspace.checks import check_subject

    return ShownReport(**vars(check_subject(name, solution=solution, launch=launch)))


@brief_interrupt()
def draw(
    name: Subject, view: str | None = None, solution: bool = False, launch: Launcher | None = None
) -> "Picture | Document":
    """A picture of what your kernel did. The views: threads, flow, sectors, banks, traffic."""
    from warpbook.display.pictures import picture

    problem = problem_of(name, solution, launch)
    try:
        return picture.draw(problem, view)
    except CompileError as error:
        return _does_not_compile(problem.name, error)


@brief_interrupt()
def step(
    name: Subject, solution: bool = False, launch: Launcher | None = None
) -> "Stepper | Document":
    """Replay your kernel line by line, forwards and backwards. It opens at the fault."""
    from warpbook.display.stepper.page import stepper

    problem = problem_of(name, solution, launch)
    try:
        return stepper(problem)
    except CompileError as error:
        return _does_not_compile(problem.name, error)


@brief_interrupt()
def bench(
    *names: Subject, solution: bool = False, launch: Launcher | None = None, peers: bool = False
) -> "TimingPlot | RacePlot":
    """Plot the time of these kernels against size. With `peers`, race wb.ops and the libraries."""
    if peers:
        from warpbook.display.race_plot import RacePlot
        from warpbook.loading import has_gpu
        from warpbook.timing import race_record
        from warpbook.timing.peer_cases import MAIN
        from warpbook.timing.peers import race

        return RacePlot(race(MAIN, ProgressLine()) if has_gpu() else race_record.load())
    from warpbook.display.timing_plot import TimingPlot
    from warpbook.timing import bench as timing
    from warpbook.workspace.timings import line_up

    return TimingPlot(**vars(timing.bench(line_up(names, solution, launch), ProgressLine())))


@brief_interrupt()
def profile(
    name: Subject, size: int | None = None, solution: bool = False, launch: Launcher | None = None
) -> "ShownProfile | Document":
    """What limits a kernel on an H100, and on which lines. `size` is one of the timing plot's."""
    from warpbook.display.profile_page import ShownProfile
    from warpbook.workspace import timings

    try:
        return ShownProfile(**vars(timings.profile(name, size, solution, launch, ProgressLine())))
    except CompileError as error:
        return _does_not_compile(problem_of(name, solution).name, error)
    except KernelError as error:
        title = f"{problem_of(name, solution).name} could not be profiled"
        return Document(title, [Text(line) for line in str(error).splitlines()], "bad")


@brief_interrupt()
def assembly(name: Subject, solution: bool = False, memory_only: bool = False) -> Document:
    """PTX and SASS under each source line; with `memory_only`, just the loads and stores."""
    from warpbook.display.assembly import listing

    problem = problem_of(name, solution)
    try:
        return listing(problem, memory_only)
    except CompileError as error:
        return _does_not_compile(problem.name, error)


def hint(name: str) -> Document:
    """One more hint each time."""
    return pages.hints(open_puzzle(name))


def solution(name: str) -> Document:
    """The solution, and how it differs from your file."""
    return pages.solution(open_puzzle(name))


def reset(name: str) -> Document:
    """Put the starter back. Your version is kept in backups/."""
    return pages.reset(open_puzzle(name))


def progress() -> Document:
    """Which puzzles pass, as their files are now."""
    return pages.progress(find_workspace())


def _does_not_compile(name: str, error: CompileError) -> Document:
    return Document(
        f"{name} does not compile", [Text(each.message) for each in error.findings], "bad"
    )
