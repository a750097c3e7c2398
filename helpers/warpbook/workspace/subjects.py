"""What a function is pointed at: a Problem, or a puzzle by its name."""

from warpbook.errors import ArgumentError
from warpbook.problem.host import Launcher
from warpbook.problem.problem import Problem
from warpbook.workspace.folder import current_course
from warpbook.workspace.puzzles import open_puzzle

Subject = str | Problem


def problem_of(subject: Subject, solution: bool = False, launch: Launcher | None = None) -> Problem:
    """For a puzzle it is the learner's file, or the solution."""
    if not isinstance(subject, Problem):
        if not solution:
            return with_launch(open_puzzle(subject).problem, launch)
        puzzle = current_course().find(subject)
        puzzle.require_solution()
        return with_launch(puzzle.problem, launch)
    if solution:
        raise ArgumentError("solution=True is for a puzzle's name. A Problem has only its file.")
    return with_launch(subject, launch)


def with_launch(problem: Problem, launch: Launcher | None) -> Problem:
    if launch is None:
        return problem
    if not callable(launch):
        raise ArgumentError(
            f"launch takes a function, such as launch=my_launch. It got {launch!r}."
        )
    return problem.changed(launch=launch)
