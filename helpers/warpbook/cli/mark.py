"""`warpbook mark`, and the marking that `warpbook check --workspace` does."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from warpbook.cli.common import Names, show
from warpbook.course.course import Course, load_course
from warpbook.course.puzzle import Puzzle
from warpbook.display.document import Document, FileLink, Part, Table, Text
from warpbook.words import listed, plural
from warpbook.workspace.folder import WorkspaceError, course_for_marking

if TYPE_CHECKING:
    from warpbook.marking.sheet import Row
    from warpbook.workspace.checks import Verdict

CourseFolder = Annotated[
    Path | None, typer.Option("--course", help="The course to mark by, if not the current one.")
]


def mark(
    folder: Annotated[Path, typer.Argument(help="It holds a folder for each student.")],
    csv: Annotated[Path, typer.Option("--csv", help="Where the marks go.")],
    names: Names = None,
    course_folder: CourseFolder = None,
) -> None:
    """Mark these puzzles, or all, for a whole class."""
    from rich.progress import track

    from warpbook.marking.marker import marks_of
    from warpbook.marking.sheet import tabulate, write_csv
    from warpbook.marking.submissions import find_class, stray_files

    course = marking_course(folder, course_folder)
    puzzles = chosen_puzzles(course, names)
    _require_writable(csv)
    submissions = [each for each in find_class(folder) if each.root != course.root]
    jobs = [(puzzle, each.answer(puzzle)) for puzzle in puzzles for each in submissions]
    if not any(os.path.lexists(answer.path) for _, answer in jobs):
        raise WorkspaceError(
            f"No student in {folder} has a file for these puzzles of {_title(course)}, such as "
            f"{puzzles[0].file.name}. To mark by another course, add --course FOLDER."
        )
    with marks_of(course, jobs) as marks:
        console, is_quiet = Console(stderr=True), not sys.stderr.isatty()
        shown = track(
            marks, "Marking", len(jobs), console=console, transient=True, disable=is_quiet
        )
        done = iter(list(shown))
    rows = tabulate(submissions, {each: [next(done) for _ in submissions] for each in puzzles})
    strays = [path.name for path in stray_files(folder) if path.resolve() != csv.resolve()]
    write_csv(csv, rows)
    show(_summary(course, rows, strays, csv))


def marking_course(marked: Path, named: Path | None) -> Course:
    return load_course(named) if named else course_for_marking(marked)


def chosen_puzzles(course: Course, names: Sequence[str] | None) -> list[Puzzle]:
    return list(dict.fromkeys(course.find(name) for name in names or course.puzzles))


def verdicts_on(folder: Path, course: Course, puzzles: Sequence[Puzzle]) -> Iterator["Verdict"]:
    from warpbook.marking.likeness import solution_likeness
    from warpbook.marking.marker import marks_of
    from warpbook.marking.submissions import find_one
    from warpbook.workspace.checks import as_answer

    submission = find_one(folder)
    with marks_of(course, [(puzzle, submission.answer(puzzle)) for puzzle in puzzles]) as marks:
        for puzzle, each in zip(puzzles, marks, strict=True):
            verdict = as_answer(each.report, puzzle)
            verdict.notes += each.remarks
            if each.likeness.matches(solution_likeness(puzzle)):
                caveat = (
                    ", which says little of so short an answer" if each.likeness.is_short else ""
                )
                verdict.notes.append(f"It is identical to the solution{caveat}.")
            yield verdict


def _require_writable(csv: Path) -> None:
    """Now, and not after minutes of marking."""
    if csv.exists() and not csv.is_file():
        raise WorkspaceError(f"--csv takes the name of a file, and {csv} is none.")
    try:
        tempfile.TemporaryFile(dir=csv.parent).close()
    except OSError as error:
        raise WorkspaceError(f"{csv} cannot be written: {error.strerror}.") from None


def _title(course: Course) -> str:
    return "warpbook's own course" if course.is_ours else f"the course in {course.root}"


def _summary(course: Course, rows: Sequence["Row"], strays: list[str], csv: Path) -> Document:
    from warpbook.checking.report import Status
    from warpbook.marking.sheet import on_one_line

    lines = []
    for row in rows:
        statuses = list(row.statuses.values())
        passed = f"{statuses.count(Status.PASSED)} of {len(statuses)}"
        lines.append((on_one_line(row.student), passed, on_one_line(" ".join(row.notes))))
    parts: list[Part] = [Table(("student", "passed", "notes"), lines)]
    if count := sum(each == Status.NOT_CHECKED for row in rows for each in row.statuses.values()):
        parts.append(Text(f"{plural(count, 'file')} could not be checked. Mark those by hand."))
    if strays:
        parts.append(Text(f"Only folders are marked, so not: {on_one_line(listed(strays))}."))
    parts.append(FileLink("The marks are in ", csv.absolute()))
    return Document(f"Marked {plural(len(rows), 'student')} by {_title(course)}", parts)
