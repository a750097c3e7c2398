"""Reads proof.toml: what the author of a chapter has written down about answers to its puzzles."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warpbook.course.course import Course
from warpbook.course.puzzle import Puzzle
from warpbook.errors import ProblemError
from warpbook.proving.mutants import Change
from warpbook.words import listed


@dataclass(frozen=True)
class Answer:
    about: str
    text: str
    """The whole file."""


@dataclass
class Proof:
    wrong_techniques: list[Answer] = field(default_factory=list)
    """Right, and over budget."""
    variations: list[Answer] = field(default_factory=list)
    survivors: list[Change] = field(default_factory=list)
    """Mutants that may pass. The file gives a reason for each."""


def proof_path(puzzle: Puzzle) -> Path:
    """Beside the solutions, so that it is left out whenever they are."""
    return puzzle.solution_path.with_name("proof.toml")


def read_proof(course: Course, puzzle: Puzzle) -> Proof:
    path = proof_path(puzzle)
    try:
        chapter = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Proof()
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ProblemError(f"{path} is not valid TOML: {error}") from None
    names = [name for name, each in course.puzzles.items() if each.chapter == puzzle.chapter]
    _require_keys(str(path), chapter, names)
    where, tables = f"{path}: {puzzle.name}", chapter.get(puzzle.name, {})
    _require_keys(where, tables, ["wrong_technique", "variation", "survivor"])

    def entries(kind: str) -> Iterator[tuple[str, Any]]:
        found = tables.get(kind, [])
        if not isinstance(found, list):
            raise ProblemError(f"{where}.{kind} takes double brackets: [[{puzzle.name}.{kind}]].")
        return ((f"{where}.{kind} number {k}", each) for k, each in enumerate(found, 1))

    return Proof(
        [_answer(puzzle, *entry) for entry in entries("wrong_technique")],
        [_answer(puzzle, *entry) for entry in entries("variation")],
        [change for entry in entries("survivor") for change in _changes(*entry)],
    )


def as_listing(name: str, change: Change) -> str:
    """Ready to paste, but for its reason."""
    lines = [f"[[{name}.survivor]]"]
    lines += [f"{key} = {json.dumps(getattr(change, key))}" for key in ("was", "now")]
    if change.occurrence > 1:
        lines.append(f"occurrence = {change.occurrence}")
    return "\n".join([*lines, 'why = ""'])


def _answer(puzzle: Puzzle, where: str, entry: Any) -> Answer:
    _require_keys(where, entry, ["about", "answer", "replace"])
    about, text = _text(where, entry, "about"), puzzle.solution_text
    if "answer" in entry:
        parts = _texts(where, entry, "answer")
        text = puzzle.with_answer(parts)
    replacements = entry.get("replace", {})
    if not isinstance(replacements, dict):
        raise ProblemError(f'{where}: `replace` takes a table, as in replace."old" = "new".')
    for old, new in replacements.items():
        if old not in text or not isinstance(new, str):
            raise ProblemError(f"{where} cannot replace {old!r} in the solution with {new!r}.")
        text = text.replace(old, new)
    if text == puzzle.solution_text:
        raise ProblemError(f"{where} is the solution itself. It needs `answer` or `replace`.")
    return Answer(about, text)


def _changes(where: str, entry: Any) -> list[Change]:
    _require_keys(where, entry, ["was", "now", "occurrence", "why"])
    _text(where, entry, "why")
    was, occurrence = _text(where, entry, "was"), entry.get("occurrence", 1)
    if not isinstance(occurrence, int):
        raise ProblemError(f"{where}: `occurrence` takes a whole number.")
    return [Change(was, now, occurrence) for now in _texts(where, entry, "now")]


def _require_keys(where: str, table: Any, allowed: list[str]) -> None:
    if not isinstance(table, dict):
        raise ProblemError(f"{where} must be a table.")
    if unknown := [key for key in table if key not in allowed]:
        raise ProblemError(f"{where} has `{unknown[0]}`. It can have {listed(allowed)}.")


def _text(where: str, entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ProblemError(f"{where} needs a text for `{key}`.")
    return value


def _texts(where: str, entry: dict[str, Any], key: str) -> list[str]:
    """One text, or a list of them."""
    value = entry.get(key)
    values = value if isinstance(value, list) and value else [value]
    return [_text(where, {key: each}, key) for each in values]
