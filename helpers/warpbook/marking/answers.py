"""The mark of one file, and what a teacher should know about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from warpbook.checking.check import check
from warpbook.checking.report import Report
from warpbook.compiler.source import MAX_SOURCE_BYTES, Source, SourceFile
from warpbook.course.course import Course, own_course
from warpbook.course.puzzle import Puzzle, answer_spans
from warpbook.errors import CompileError
from warpbook.files import is_file
from warpbook.findings import Finding, Kind
from warpbook.marking.likeness import Likeness, adds_only_includes, keeps_the_given_code, likeness
from warpbook.marking.submissions import Answer
from warpbook.problem.problem import Problem
from warpbook.words import listed
from warpbook.workspace.passes import is_our_header


@dataclass
class Mark:
    report: Report
    remarks: list[str] = field(default_factory=list)
    likeness: Likeness = field(default_factory=Likeness)


def confined(course: Course, puzzle: Puzzle, answer: Answer) -> Problem:
    """The puzzle's problem for this file, with the course's headers and none from elsewhere."""
    include = (*puzzle.problem.include, course.include, own_course().include)
    return puzzle.problem.changed(path=answer.path, include=include, confine=answer.folder)


def unjudged(problem: Problem, kind: Kind, message: str) -> Mark:
    return Mark(Report(problem.name, problem.path, [Finding(kind, message)]))


def mark_answer(puzzle: Puzzle, problem: Problem, answer: Answer) -> Mark:
    if answer.others:
        paths = listed([str(path) for path in (answer.path, *answer.others)])
        return unjudged(problem, Kind.UNSUPPORTED, f"It is not clear which file is meant: {paths}.")
    try:
        source = problem.read()
    except CompileError as error:
        return Mark(Report(problem.name, problem.path, list(error.findings)))
    folder = answer.folder.resolve()
    own = [file for file in source.files[1:] if file.path.is_relative_to(folder)]
    report = check(problem)
    report.device_builds, report.is_starter = [], puzzle.is_starter(source.text)
    if report.passed and (refusal := _refusal(puzzle, source, own, folder)):
        report = Report(problem.name, problem.path, [Finding(Kind.FILE, refusal)])
    remarks = list(_remarks(puzzle, source, own, answer))
    return Mark(report, remarks, likeness(puzzle, source.text, [file.text for file in own]))


def _refusal(puzzle: Puzzle, source: Source, own: list[SourceFile], folder: Path) -> str:
    """Why a file that is right is still no answer."""
    for file in (source.files[0], *own):
        path = file.path.resolve()
        if path.is_relative_to(folder) and "solutions" in path.relative_to(folder).parts:
            return f"It takes {file.path.name} from a folder of solutions."
    if adds_only_includes(puzzle, source.text):
        return f"The answer belongs in {source.path.name}, and it is all in a header."
    return ""


def _remarks(
    puzzle: Puzzle, source: Source, own: list[SourceFile], answer: Answer
) -> Iterator[str]:
    for path in answer.unmarked:
        yield f"There is also {path.as_posix()}, which was not marked."
    if own:
        yield f"It includes the student's own {_names(own)}."
    shared = [file for file in source.files[1:] if file not in own]
    if puzzle.has_solution:
        needed = {file.path.name for file in puzzle.problem.read().files}
        if extra := [file for file in shared if file.path.name not in needed]:
            yield f"It includes the course's {_names(extra)}, which the solution does without."
    if edited := [file for file in shared if _is_edited(answer.headers / file.path.name, file)]:
        yield f"The student's copy of {_names(edited)} differs. The course's was used."
    if not source.code.strip() or puzzle.is_starter(source.text):
        return
    if not answer_spans(source.text):
        yield "Its markers are gone, so the given code may have been changed."
    elif not keeps_the_given_code(puzzle, source.text):
        yield "The code outside its markers is not as it was handed out."


def _is_edited(copy: Path, header: SourceFile) -> bool:
    if not is_file(copy):
        return False
    with copy.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_SOURCE_BYTES)
    return text != header.text and not is_our_header(copy.name, text)


def _names(files: list[SourceFile]) -> str:
    return listed([file.path.name for file in files])
