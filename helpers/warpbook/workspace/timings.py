"""Who takes part in a timing plot: the user's files, the solutions, and earlier rungs."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from warpbook.checking.kernel_names import kernel_names
from warpbook.checking.report import Report
from warpbook.course.course import Course
from warpbook.course.puzzle import Puzzle
from warpbook.errors import ArgumentError
from warpbook.loading import has_gpu
from warpbook.problem.host import Launcher
from warpbook.problem.problem import Problem
from warpbook.timing import bench as timing
from warpbook.timing import profile as profiling
from warpbook.timing.bench import Lineup, ladder_of
from warpbook.timing.measure import Entry, Progress
from warpbook.timing.profile import Profile
from warpbook.timing.results import Role, Series
from warpbook.workspace.checks import check_subject
from warpbook.workspace.folder import WorkspaceError, current_course, find_workspace
from warpbook.workspace.puzzles import State, states
from warpbook.workspace.subjects import Subject, problem_of

MAX_SUBJECTS = 6


def line_up(subjects: Sequence[Subject], solution: bool, launch: Launcher | None) -> Lineup:
    """With `solution`, the learner's files are left out. `launch` is for the last subject."""
    course = current_course()
    chosen = list(dict.fromkeys(s if isinstance(s, Problem) else course.find(s) for s in subjects))
    if not 1 <= len(chosen) <= MAX_SUBJECTS:
        raise ArgumentError(f"bench takes 1 to {MAX_SUBJECTS} Problems, or names of puzzles.")
    lineup = Lineup(records=course.records)
    for each in chosen:
        if isinstance(each, Puzzle):
            lineup.trusted += _course_entries(course, each, with_rungs=len(chosen) == 1)
    for each in chosen:
        if isinstance(each, Puzzle) and solution:
            continue
        subject = each if isinstance(each, Problem) else each.name
        own_launch = launch if each is chosen[-1] else None
        problem = problem_of(subject, solution, own_launch)
        role = Role.PROBLEM if isinstance(each, Problem) else Role.YOURS
        series = Series(_distinct_name(problem, lineup), role)
        report = _checked(subject, problem, own_launch)
        lineup.checked.append((Entry(series, problem, ladder_of(problem)), report))
    _choose_counts(lineup, chosen[-1], solution)
    return lineup


def profile(
    subject: Subject, size: int | None, solution: bool, launch: Launcher | None, progress: Progress
) -> Profile:
    problem = problem_of(subject, solution, launch)
    entry = Entry(
        Series(problem.name, Role.SOLUTION if solution else Role.YOURS), problem, ladder_of(problem)
    )
    report = (
        check_subject(subject, solution=True, launch=launch)
        if solution
        else _checked(subject, problem, launch)
    )
    return profiling.profile(entry, report, size, current_course().records, progress)


def record(course: Course, path: Path, progress: Progress) -> int:
    return timing.record(recorded_entries(course), course.records, path, progress)


def recorded_entries(course: Course) -> list[Entry]:
    timed = [puzzle for puzzle in course.puzzles.values() if puzzle.problem.ladder]
    return [entry for each in timed for entry in _course_entries(course, each, with_rungs=True)]


def _checked(subject: Subject, problem: Problem, launch: Launcher | None) -> Report:
    """An estimate can do no harm, so a recorded pass saves it the wait for another check."""
    if isinstance(subject, str) and launch is None and not has_gpu():
        with contextlib.suppress(WorkspaceError):
            if states(find_workspace())[problem.name] is State.PASSED:
                return Report(problem.name, problem.path)
    return check_subject(subject, launch=launch)


def _course_entries(course: Course, puzzle: Puzzle, with_rungs: bool) -> list[Entry]:
    if puzzle.problem.ladder is None:
        chapter = (each for each in course.puzzles.values() if each.chapter == puzzle.chapter)
        timed = ", ".join(each.name for each in chapter if each.problem.ladder) or "none"
        raise ArgumentError(f"{puzzle.name} has no timing plot. In its chapter: {timed}.")
    roles = dict.fromkeys(puzzle.rungs if with_rungs else (), Role.RUNG)
    ladder = ladder_of(puzzle.problem)
    return [
        Entry(Series(name, role), course.puzzles[name].problem, ladder)
        for name, role in (roles | {puzzle.name: Role.SOLUTION}).items()
        if course.puzzles[name].has_solution
    ]


def _distinct_name(problem: Problem, lineup: Lineup) -> str:
    """Two problems may launch different kernels of one file."""
    taken = [entry.series.name for entry, _ in lineup.checked]
    names = (problem.name, ", ".join(kernel_names(problem)), f"{problem.name} {len(taken) + 1}")
    return next(name for name in names if name not in taken)


def _choose_counts(lineup: Lineup, last: Problem | Puzzle, solution: bool) -> None:
    """Counts are comparable only on the same input, so they are for the last subject alone."""
    lineup.counted = last if isinstance(last, Problem) else last.problem
    if not solution:
        lineup.yours = lineup.checked[-1]
    if isinstance(last, Puzzle) and last.has_solution:
        lineup.solution = last.problem
