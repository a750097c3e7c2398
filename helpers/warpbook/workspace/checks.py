"""A check of a puzzle: its problem's, with what the course can add, and a note of the result."""

from dataclasses import dataclass, field

from warpbook.checking.check import check
from warpbook.checking.report import Report, Status
from warpbook.compiler.source import Source
from warpbook.course.puzzle import Puzzle
from warpbook.findings import Kind
from warpbook.problem.host import Launcher
from warpbook.problem.problem import Problem
from warpbook.workspace.desk import is_at_desk
from warpbook.workspace.folder import Workspace, WorkspaceError, current_course
from warpbook.workspace.puzzles import PuzzleFile, open_puzzle
from warpbook.workspace.subjects import Subject, problem_of, with_launch


@dataclass
class Verdict(Report):
    puzzle: Puzzle | None = field(default=None, repr=False)
    lines_in_doubt: list[range] = field(default_factory=list)
    """Where all else is the course's own: the learner's lines."""


def check_subject(
    subject: Subject,
    *,
    solution: bool = False,
    launch: Launcher | None = None,
    workspace: Workspace | None = None,
) -> Verdict:
    """Only a check of the learner's file is recorded."""
    if isinstance(subject, Problem):
        return Verdict(**vars(check(problem_of(subject, solution, launch))))
    if solution:
        report = check(problem_of(subject, solution, launch))
        return Verdict(**vars(report), puzzle=current_course().find(subject))
    file = open_puzzle(subject, workspace)
    verdict = as_answer(check(with_launch(file.problem, launch)), file.puzzle, launch)
    if verdict.source is None:
        verdict.notes.append(f"`warpbook reset {file.name}` puts the starter back.")
        return verdict
    try:
        _record(file, verdict, verdict.source, launch)
    except (OSError, WorkspaceError) as error:
        verdict.notes.append(f"This result was not recorded. {error}")
    return verdict


def as_answer(report: Report, puzzle: Puzzle, launch: Launcher | None = None) -> Verdict:
    """The report on a file, read as somebody's answer to the puzzle."""
    verdict = Verdict(**vars(report), puzzle=puzzle)
    text = report.source.text if report.source else ""
    verdict.is_starter = puzzle.is_starter(text)
    if verdict.is_starter:
        verdict.warnings = []
    if launch is None:
        verdict.lines_in_doubt = puzzle.lines_in_doubt(text)
        if puzzle.host_is_puzzle:
            verdict.notes.append("The course's host code was used. Pass launch= to check your own.")
        if any(finding.kind == Kind.LAUNCH for finding in report.findings):
            verdict.notes.append("The host code expects the parameters that the starter has.")
    return verdict


def _record(file: PuzzleFile, verdict: Verdict, source: Source, launch: Launcher | None) -> None:
    if launch is None:
        is_unchanged = file.record_check(source, passed=verdict.passed)
        if is_at_desk():  # where files are saved before a cell runs
            return
        if verdict.is_starter:
            verdict.notes.append("If you have edited the file, save it, and check again.")
        elif is_unchanged and verdict.status == Status.FAILED:
            verdict.notes.append("The file has not changed since the last check. Is it saved?")
    elif file.puzzle.host_is_puzzle:
        file.note_host_check(verdict.passed)
        if verdict.passed:
            file.record_check(source, passed=True)
