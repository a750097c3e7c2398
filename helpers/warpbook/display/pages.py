"""A puzzle's task, hints and solution, and the learner's progress."""

import difflib
import functools
import inspect
import textwrap
from pathlib import Path

from warpbook.compiler.source import read_source
from warpbook.course.puzzle import Puzzle
from warpbook.display.document import Code, Document, FileLink, Fold, Part, Table, Text
from warpbook.errors import CompileError
from warpbook.problem.budget import MEASURES
from warpbook.problem.problem import Problem
from warpbook.words import plural
from warpbook.workspace.folder import Workspace, current_course
from warpbook.workspace.puzzles import PuzzleFile, State, states


def task(file: PuzzleFile) -> Document:
    puzzle, problem = file.puzzle, file.puzzle.problem
    host = Code(_host_code(puzzle), "python")
    parts: list[Part] = [
        Text(puzzle.task),
        FileLink(_where_to_answer(puzzle), file.path),
        *map(Text, _demands(problem)),
        Code(_text_of(file.path), "cuda", numbered=True),
        *(
            [Fold("The course's host code, if you are stuck", [host], in_terminal=False)]
            if puzzle.host_is_puzzle
            else [Text("The host code that launches it:"), host]
        ),
    ]
    if puzzle.explanation:
        explanation = [Text(puzzle.explanation)]
        parts.append(Fold("The explanation, for afterwards", explanation, in_terminal=False))
    return Document(f"{puzzle.name}: {puzzle.title}", parts)


def _where_to_answer(puzzle: Puzzle) -> str:
    if not puzzle.has_solution:
        return "Write your answer in "
    return f"The answer takes about {plural(puzzle.answer_lines, 'new or changed line')}, in "


def _demands(problem: Problem) -> list[str]:
    demands = [f"It must be right for {problem.conditions}."] if problem.conditions else []
    if problem.job.rules:
        demands.append(problem.job.rules)
    for budget in problem.budgets:
        limits = "; ".join(
            f"{most:,} {MEASURES[name].label}" for name, most in budget.limits.items()
        )
        demands.append(f"The budget, on {problem.label(budget.case)}, is at most: {limits}.")
    return demands


def _host_code(puzzle: Puzzle) -> str:
    """With the values that a shared launch function was made for."""
    launch, settings = puzzle.problem.launch, {}
    if isinstance(launch, functools.partial):
        settings = dict(launch.keywords)
        launch = launch.func
    try:
        settings |= inspect.getclosurevars(launch).nonlocals
        code = textwrap.dedent(inspect.getsource(launch))
    except (TypeError, OSError):
        return f"# It is no plain function. See cuda_src/chapters/{puzzle.chapter}.py.\n"
    lines = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    return f"{lines}\n{code}" if lines else code


def _text_of(path: Path) -> str:
    try:
        return read_source(path).text
    except CompileError as error:
        return f"// {error}\n"


def hints(file: PuzzleFile) -> Document:
    if not file.puzzle.hints:
        return Document(f"{file.name} has no hints", tone="calm")
    seen, total = file.reveal_hint(), len(file.puzzle.hints)
    parts: list[Part] = [Text(f"{number}. {hint}") for number, hint in enumerate(seen, 1)]
    if len(seen) < total:
        more = "Ask again for another."
    elif file.puzzle.has_solution:
        more = "After this there is only the solution."
    else:
        more = "That is the last hint."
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
    puzzles = current_course().puzzles.values()
    rows = [(p.chapter.split("_")[0], p.name, p.title, known.get(p.name, "")) for p in puzzles]
    headers = ("", "puzzle", "", "state" if known else "")
    return Document(plural(len(rows), "puzzle"), [Table(headers, rows)])


def progress(workspace: Workspace) -> Document:
    known, rows, puzzles = states(workspace), [], workspace.course.puzzles.values()
    for chapter in dict.fromkeys(puzzle.chapter for puzzle in puzzles):
        names = [puzzle.name for puzzle in puzzles if puzzle.chapter == chapter]
        waiting = [name for name in names if known[name] != State.PASSED]
        dots = "".join("○" if name in waiting else "●" for name in names)
        rows.append((chapter, dots, f"{waiting[0]} ({known[waiting[0]]})" if waiting else "done"))
    passed = sum(state == State.PASSED for state in known.values())
    table = Table(("chapter", "passed", "next"), rows)
    return Document(
        f"{passed} of {plural(len(known), 'puzzle')} pass", [table], "good" if passed else "calm"
    )
