"""A puzzle's task, hints and solution, and the learner's progress."""

import difflib
import inspect
import textwrap
from pathlib import Path

from warpbook.compiler.source import read_source
from warpbook.course.catalog import PUZZLES
from warpbook.course.puzzle import Puzzle
from warpbook.display.document import Code, Document, FileLink, Fold, Part, Table, Text
from warpbook.errors import CompileError
from warpbook.workspace.folder import Workspace
from warpbook.workspace.puzzles import PuzzleFile, states


def task(file: PuzzleFile) -> Document:
    puzzle, length = file.puzzle, file.puzzle.answer_lines
    limits = "; ".join(f"{limit.most:,} {limit.label}" for limit in puzzle.budget.limits)
    host = Code(_host_code(puzzle), "python")
    parts: list[Part] = [
        Text(puzzle.task),
        FileLink(
            f"The answer takes about {length} new or changed line{'s' * (length > 1)}, in ",
            file.path,
        ),
        Text(f"The budget, on {puzzle.budget.case.label}, is at most: {limits}."),
        Code(_text_of(file.path), "cuda", numbered=True),
        *(
            [Fold("The course's host code, if you are stuck", [host], in_terminal=False)]
            if puzzle.host_is_puzzle
            else [Text("The host code that launches it:"), host]
        ),
        Fold("The explanation, for afterwards", [Text(puzzle.explanation)], in_terminal=False),
    ]
    return Document(f"{puzzle.name}: {puzzle.title}", parts)


def _host_code(puzzle: Puzzle) -> str:
    """With the values that a shared launch function was made for."""
    settings = inspect.getclosurevars(puzzle.launch).nonlocals
    lines = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    return lines + "\n" * bool(lines) + textwrap.dedent(inspect.getsource(puzzle.launch))


def _text_of(path: Path) -> str:
    try:
        return read_source(path).text
    except CompileError as error:
        return f"// {error}\n"


def hints(file: PuzzleFile) -> Document:
    seen, total = file.reveal_hint(), len(file.puzzle.hints)
    parts: list[Part] = [Text(f"{number}. {hint}") for number, hint in enumerate(seen, 1)]
    more = (
        "Ask again for another." if len(seen) < total else "After this there is only the solution."
    )
    return Document(
        f"{file.name}: hint {len(seen)} of {total}", [*parts, Text(more, "dim")], "calm"
    )


def solution(file: PuzzleFile) -> Document:
    puzzle = file.puzzle
    yours, solved = _text_of(file.path).splitlines(), puzzle.solution_text.splitlines()
    diff = "\n".join(difflib.unified_diff(yours, solved, "yours", "solution", lineterm=""))
    parts: list[Part] = [
        Code(diff, "diff") if diff else Text("Your file is the same as the solution."),
        Text(puzzle.explanation),
        Fold("The whole solution", [Code(puzzle.solution_text, "cuda", numbered=True)]),
    ]
    if puzzle.host_is_puzzle:
        parts.append(Fold("Its host code", [Code(_host_code(puzzle), "python")]))
    return Document(f"{file.name}: from your file to the solution", parts)


def reset(file: PuzzleFile) -> Document:
    backup = file.reset()
    kept = (
        FileLink("Your version is kept in ", backup)
        if backup
        else Text("There were no edits to keep.")
    )
    return Document(f"{file.name} is the starter again", [kept], "calm")


def listing(workspace: Workspace | None) -> Document:
    known = states(workspace) if workspace else {}
    rows = [(p.chapter[:2], p.name, p.title, known.get(p.name, "")) for p in PUZZLES.values()]
    return Document(
        f"{len(rows)} puzzles", [Table(("", "puzzle", "", "state" * bool(known)), rows)]
    )


def progress(workspace: Workspace) -> Document:
    known, rows = states(workspace), []
    for chapter in dict.fromkeys(puzzle.chapter for puzzle in PUZZLES.values()):
        names = [puzzle.name for puzzle in PUZZLES.values() if puzzle.chapter == chapter]
        waiting = [name for name in names if known[name] != "passed"]
        dots = "".join("○" if name in waiting else "●" for name in names)
        rows.append((chapter, dots, f"{waiting[0]} ({known[waiting[0]]})" if waiting else "done"))
    passed = sum(state == "passed" for state in known.values())
    table = Table(("chapter", "passed", "next"), rows)
    return Document(f"{passed} of {len(known)} puzzles pass", [table], "good" if passed else "calm")
