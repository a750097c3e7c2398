"""Finding the students in a folder, and the file that each handed in for a puzzle."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from warpbook.course.puzzle import Puzzle
from warpbook.workspace.folder import PUZZLES_FOLDER, WorkspaceError

MAX_DEPTH = 4

_NO_ANSWERS_IN = {"__MACOSX", "backups", "solutions", "starters", "site-packages"}


@dataclass(frozen=True)
class Answer:
    path: Path
    folder: Path
    """The only one of the student's that it may take headers from."""
    headers: Path
    """The student's copy of the course's headers, which is never used."""
    others: tuple[Path, ...] = ()
    """Files of the same name, where none is in the usual place to settle which is meant."""
    unmarked: tuple[Path, ...] = ()
    """Files of the same name in a workspace, outside its puzzles' folder."""


@dataclass(frozen=True)
class Submission:
    student: str
    root: Path
    notes: tuple[str, ...] = ()

    def answer(self, puzzle: Puzzle) -> Answer:
        """In its usual place, or else wherever its name is found."""
        puzzles, headers = self.root / PUZZLES_FOLDER, self.root / "cuda_src" / "include"
        usual = puzzles / puzzle.file
        if not _is_workspace(self.root):
            # Not `puzzles`, which may be a link to anywhere.
            paths = self._named(puzzle) or [self.root / puzzle.file.name]
            return Answer(paths[0], paths[0].parent, headers, tuple(paths[1:]))
        paths = [usual] if os.path.lexists(usual) else self._named(puzzle) or [usual]
        unmarked = [
            path.relative_to(self.root)
            for path in self._files
            if path.name == puzzle.file.name and not path.is_relative_to(puzzles)
        ]
        return Answer(paths[0], puzzles, headers, tuple(paths[1:]), tuple(unmarked))

    def _named(self, puzzle: Puzzle) -> list[Path]:
        if not _is_workspace(self.root):
            return [path for path in self._files if path.name == puzzle.file.name]
        puzzles = _files_under(self.root / PUZZLES_FOLDER)
        return [path for path in puzzles if path.name == puzzle.file.name]

    @cached_property
    def _files(self) -> list[Path]:
        return _files_under(self.root)


def find_class(folder: Path) -> list[Submission]:
    """Each folder in it is a student's."""
    if not folder.is_dir():
        raise WorkspaceError(f"There is no folder {folder}.")
    folder = folder.resolve()
    if _is_workspace(folder):
        raise WorkspaceError(
            f"{folder} is one workspace. `mark` takes the folder that holds a folder for each "
            "student. For this one alone, run: warpbook check --workspace DIR"
        )
    students = [each for each in _entries(folder) if each.is_dir()]
    if not students:
        raise WorkspaceError(f"{folder} holds no folders. It takes one for each student.")
    return [submission for each in students for submission in _submissions(each.name, each)]


def stray_files(folder: Path) -> list[Path]:
    """Such as an archive that was never unpacked."""
    return [each for each in _entries(folder) if not each.is_dir()]


def find_one(folder: Path) -> Submission:
    roots = _workspaces(folder.resolve())
    if len(roots) != 1:
        raise WorkspaceError(
            f"{folder} holds {len(roots)} workspaces. Name one, or use: warpbook mark"
            if roots
            else f"There is no {PUZZLES_FOLDER.as_posix()}/ in {folder.absolute()}."
        )
    return Submission(folder.name, roots[0])


def _entries(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not _is_litter(each.name))


def _submissions(student: str, folder: Path) -> list[Submission]:
    roots = _workspaces(folder)
    if len(roots) < 2:
        return [Submission(student, roots[0] if roots else folder)]
    note = f"One of {len(roots)} workspaces in the folder {student}."
    return [
        Submission(f"{student}/{root.relative_to(folder).as_posix()}", root, (note,))
        for root in roots
    ]


def _workspaces(top: Path) -> list[Path]:
    found = []
    for folder, below, _ in _walk(top):
        if _is_workspace(folder):
            found.append(folder)
            below.clear()
    return found


def _is_workspace(folder: Path) -> bool:
    """A link in place of the puzzles' folder could lead to the solutions, or to a classmate."""
    puzzles = folder / PUZZLES_FOLDER
    is_folder = os.path.isdir(puzzles)  # noqa: PTH112  (False for one that is shut)
    return is_folder and not puzzles.is_symlink() and not puzzles.parent.is_symlink()


def _files_under(top: Path) -> list[Path]:
    return [folder / name for folder, _, names in _walk(top) for name in sorted(names)]


def _walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    for name, below, files in os.walk(top):
        folder = Path(name)
        is_deepest = len(folder.relative_to(top).parts) >= MAX_DEPTH
        wanted = (each for each in below if not _is_litter(each) and each not in _NO_ANSWERS_IN)
        below[:] = [] if is_deepest else sorted(wanted)
        yield folder, below, files


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
