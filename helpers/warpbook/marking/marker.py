"""Marks many files at once, each in a worker, so that whatever one does costs only that file."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import loky

from warpbook.compiler import nvrtc
from warpbook.course.course import Course
from warpbook.course.puzzle import Puzzle
from warpbook.crew import Crew
from warpbook.findings import Kind
from warpbook.gpu import probe
from warpbook.marking.answers import Mark, confined, mark_answer, unjudged
from warpbook.marking.submissions import Answer
from warpbook.worker import CrashError, DeadlineError, Worker

FILE_SECONDS = 60.0
"""Of CPU time, so that a busy machine changes no mark. The compiler has a limit of its own."""

_WAIT_SECONDS = 1800.0
_MOST_WORKERS = 8
_MOST_WORKERS_ON_A_CARD = 2  # each holds the arrays of the large cases

Job = tuple[Puzzle, Answer]


@contextmanager
def marks_of(course: Course, jobs: Sequence[Job]) -> Iterator[Iterator[Mark]]:
    """In the order of the jobs. Leaving the block stops all the work."""
    nvrtc.version()  # a missing compiler is no student's fault
    most = _MOST_WORKERS_ON_A_CARD if probe.status().usable else _MOST_WORKERS
    with closing(Crew(min(loky.cpu_count(), most))) as crew:
        yield crew.map(lambda worker, job: _mark_in(worker, course, *job), jobs)


def _mark_in(worker: Worker, course: Course, puzzle: Puzzle, answer: Answer) -> Mark:
    problem = confined(course, puzzle, answer)
    try:
        return worker.call(
            _WAIT_SECONDS, mark_answer, puzzle, problem, answer, cpu_seconds=FILE_SECONDS
        )
    except (DeadlineError, CrashError) as error:
        return unjudged(problem, Kind.UNSUPPORTED, f"The check did not finish. {error}")
    except Exception as error:
        message = f"The check stopped with {type(error).__name__}: {error}"
        return unjudged(problem, Kind.UNSUPPORTED, message)
