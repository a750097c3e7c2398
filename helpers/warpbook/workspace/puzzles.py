"""A puzzle as the learner has it: its file, its state, its hints."""

import contextlib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from warpbook.compiler.source import Source
from warpbook.course.puzzle import Puzzle
from warpbook.errors import CompileError
from warpbook.files import write_whole
from warpbook.problem.problem import Problem
from warpbook.workspace import store
from warpbook.workspace.folder import Workspace, WorkspaceError, current_course, find_workspace
from warpbook.workspace.passes import Passes


class State(StrEnum):
    NOT_STARTED = "not started"
    STARTED = "started"
    PASSED = "passed"
    HOST_FAILS = "the host code fails"
    CHANGED = "changed since it passed"
    UNREADABLE = "unreadable"
    MISSING = "no file"


@dataclass(frozen=True)
class PuzzleFile:
    puzzle: Puzzle
    _workspace: Workspace | None

    @property
    def workspace(self) -> Workspace:
        """Looked for only when needed, so that the course can be listed from anywhere."""
        return self._workspace or find_workspace()

    @property
    def name(self) -> str:
        return self.puzzle.name

    @property
    def path(self) -> Path:
        return self.workspace.puzzles / self.puzzle.file

    @property
    def solution_path(self) -> Path:
        return self.puzzle.solution_path

    @property
    def problem(self) -> Problem:
        """The puzzle's problem, set for the learner's file."""
        return self.puzzle.problem.changed(path=self.path)

    def __repr__(self) -> str:
        return f"<puzzle {self.name}: {self.puzzle.title}>"

    def record_check(self, source: Source, *, passed: bool) -> bool:
        """Record a check of the file in that version. True if the last check saw the same."""
        passes = Passes(self.workspace)
        with store.editing(self.workspace, "progress") as progress:
            entry = progress.setdefault(self.name, {})
            unchanged: bool = entry.get("checked") == source.digest
            entry["checked"] = source.digest
            if passed:
                entry["passed"] = passes.fingerprint(source)
            elif passes.holds(entry.get("passed"), source, self.puzzle):
                del entry["passed"]
        return unchanged

    def note_host_check(self, passed: bool) -> None:
        """Record a check of the learner's own host code."""
        with store.editing(self.workspace, "progress") as progress:
            progress.setdefault(self.name, {})["host fails"] = not passed

    def reveal_hint(self) -> list[str]:
        """The hints seen so far, and one more."""
        with store.editing(self.workspace, "progress") as progress:
            entry = progress.setdefault(self.name, {})
            entry["hints"] = min(entry.get("hints", 0) + 1, len(self.puzzle.hints))
        return list(self.puzzle.hints[: entry["hints"]])

    def reset(self) -> Path | None:
        """Put the starter back. Returns the backup, if there was anything to lose."""
        starter = self.puzzle.starter_text.encode()
        with self.workspace.lock():
            is_edited = self.path.is_file() and self.path.read_bytes() != starter
            backup = self.workspace.back_up(self.path) if is_edited else None
            write_whole(self.path, starter)
        return backup


def open_puzzle(name: str, workspace: Workspace | None = None) -> PuzzleFile:
    course = workspace.course if workspace else current_course()
    return PuzzleFile(course.find(name), workspace or find_workspace())


def puzzles(workspace: Workspace | None = None) -> list[PuzzleFile]:
    """All the puzzles, in course order."""
    with contextlib.suppress(WorkspaceError):
        workspace = workspace or find_workspace()
    course = workspace.course if workspace else current_course()
    return [PuzzleFile(puzzle, workspace) for puzzle in course.puzzles.values()]


def states(workspace: Workspace) -> dict[str, State]:
    progress, passes = store.read(workspace, "progress"), Passes(workspace)

    def state(file: PuzzleFile) -> State:
        try:
            source = file.problem.read()
        except CompileError:
            return State.UNREADABLE if file.path.exists() else State.MISSING
        entry = progress.get(file.name, {})
        passed = entry.get("passed")
        if passes.holds(passed, source, file.puzzle):
            return State.HOST_FAILS if entry.get("host fails") else State.PASSED
        if file.puzzle.is_starter(source.text):
            return State.NOT_STARTED
        return State.CHANGED if passed else State.STARTED

    return {file.name: state(file) for file in puzzles(workspace)}
