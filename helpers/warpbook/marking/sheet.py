"""A class's marks as a table, and as a CSV file."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warpbook.checking.report import Status
from warpbook.course.puzzle import Puzzle
from warpbook.errors import printable
from warpbook.files import write_whole
from warpbook.findings import Kind
from warpbook.marking.answers import Mark
from warpbook.marking.likeness import solution_likeness
from warpbook.marking.submissions import Submission
from warpbook.words import listed, plural

_NAMED_CLASSMATES = 3
_LONGEST_REASON = 240
_NEVER_JUDGED = {Kind.FILE, Kind.COMPILE, Kind.UNSUPPORTED, Kind.CRASH}

# What a spreadsheet takes for a formula, a number, a date or a truth value.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NOT_TEXT = re.compile(rf"[\W\d]|(true|false)\s*$|{_MONTH}[\W_]*\d[\W\d]*$", re.IGNORECASE)


@dataclass
class Row:
    student: str
    statuses: dict[str, Status] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    short_matches: list[str] = field(default_factory=list)

    @property
    def all_notes(self) -> str:
        notes = list(self.notes)
        if self.short_matches:
            notes += ["Short answers, where a match says little:", *self.short_matches]
        return " ".join(notes)


def tabulate(
    submissions: Sequence[Submission], marks: Mapping[Puzzle, Sequence[Mark]]
) -> list[Row]:
    """`marks` has, for each puzzle, a mark for each submission."""
    rows = [Row(each.student, notes=list(each.notes)) for each in submissions]
    missing: list[list[str]] = [[] for _ in rows]
    for puzzle, column in marks.items():
        solution = solution_likeness(puzzle)
        for row, mark, absent in zip(rows, column, missing, strict=True):
            row.statuses[puzzle.name] = mark.report.status
            if not os.path.lexists(mark.report.path):
                absent.append(puzzle.file.name)
                continue
            row.notes += [f"{puzzle.name}: {note}" for note in (*_reason(mark), *mark.remarks)]
            classmates = [
                other.student
                for other, theirs in zip(rows, column, strict=True)
                if other is not row and mark.likeness.matches(theirs.likeness)
            ]
            twins = ["the solution"] if mark.likeness.matches(solution) else []
            if twins := twins + _some_of(classmates):
                notes = row.short_matches if mark.likeness.is_short else row.notes
                notes.append(f"{puzzle.name}: Identical to {listed(twins)}.")
    for row, absent in zip(rows, missing, strict=True):
        if absent:
            row.notes.append(f"Not handed in: {listed(absent)}.")
    return rows


def _reason(mark: Mark) -> list[str]:
    """Why a file never got as far as being right or wrong."""
    findings = mark.report.findings
    if mark.report.is_starter or not findings or findings[0].kind not in _NEVER_JUDGED:
        return []
    message = " ".join(findings[0].message.split())
    return [message if len(message) <= _LONGEST_REASON else f"{message[:_LONGEST_REASON]}..."]


def _some_of(students: list[str]) -> list[str]:
    named, others = students[:_NAMED_CLASSMATES], students[_NAMED_CLASSMATES:]
    words = [f"that of {student}" for student in named]
    return [*words, f"{plural(len(others), 'other answer')}"] if others else words


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)  # some spreadsheets split at semicolons
    writer.writerow(map(_as_text, ["student", *rows[0].statuses, "notes"]))
    for row in rows:
        writer.writerow(map(_as_text, [row.student, *row.statuses.values(), row.all_notes]))
    text = buffer.getvalue()
    # Excel needs the byte order mark to see UTF-8, and scripts are better off without it.
    write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))


def on_one_line(text: str) -> str:
    """A folder's name may hold line ends, and bytes that are no letters."""
    text = text.encode(errors="backslashreplace").decode()
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _as_text(cell: str) -> str:
    cell = on_one_line(cell)
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
