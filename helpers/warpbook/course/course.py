"""Reads a course from its folder."""

import difflib
import importlib.util
import re
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle

from warpbook.course.puzzle import Puzzle
from warpbook.errors import ProblemError, WarpbookError
from warpbook.files import course_root
from warpbook.problem.user_code import raised

CHAPTERS_FOLDER = Path("cuda_src", "chapters")


class UnknownPuzzleError(WarpbookError, LookupError):
    pass


@dataclass(frozen=True, eq=False)
class Course:
    root: Path
    puzzles: Mapping[str, Puzzle]
    """By name, in course order."""

    @property
    def include(self) -> Path:
        return self.root / "cuda_src" / "include"

    @property
    def records(self) -> Path:
        """The solutions' timings, as recorded on a card."""
        return self.root / CHAPTERS_FOLDER / "recorded.json"

    @property
    def is_ours(self) -> bool:
        return self.root == course_root().resolve()

    def handed_out_to(self, root: Path) -> "Course":
        """The same puzzles, with only the solutions and starters that are in that folder."""
        puzzles = {name: each.placed(root, each.chapter) for name, each in self.puzzles.items()}
        return Course(root, puzzles)

    def find(self, name: str) -> Puzzle:
        stem = str(name).replace("\\", "/").rsplit("/", 1)[-1].removesuffix(".cu")
        if stem in self.puzzles:
            return self.puzzles[stem]
        nearest = difflib.get_close_matches(stem[:100].lower(), self.puzzles, n=3, cutoff=0.4)
        advice = "`warpbook list` shows them all."
        if Path(str(name)[:200]).suffix == ".cu":
            advice = "For a file of your own, pass a wb.Problem in place of a name."
        elif nearest:
            advice = f"The nearest: {', '.join(nearest)}."
        raise UnknownPuzzleError(f"There is no puzzle named {stem[:100]!r}. {advice}")


def is_course(folder: Path) -> bool:
    return bool(_chapter_files(folder))


def own_course() -> Course:
    """The one that comes with the package."""
    return load_course(course_root())


def load_course(folder: Path) -> Course:
    """Runs the folder's chapter files, and again whenever one of them has changed."""
    root = folder.resolve()
    if not is_course(root):
        raise ProblemError(f"{folder} is no course: it has no {CHAPTERS_FOLDER.as_posix()}/*.py.")
    return _load(root, tuple((path, path.read_bytes()) for path in _chapter_files(root)))


def _chapter_files(root: Path) -> list[Path]:
    return sorted((root / CHAPTERS_FOLDER).glob("[!._]*.py"))


@lru_cache(maxsize=8)
def _load(root: Path, chapters: tuple[tuple[Path, bytes], ...]) -> Course:
    puzzles: dict[str, Puzzle] = {}
    for path, text in chapters:
        for declared in _declared_in(path, text):
            puzzle = declared.placed(root, chapter=path.stem)
            if puzzle.name in puzzles:
                raise ProblemError(f"{path.name} declares a second puzzle named {puzzle.name}.")
            if unknown := [rung for rung in puzzle.rungs if rung not in puzzles]:
                raise ProblemError(f"The rung {unknown[0]} of {puzzle.name} is no earlier puzzle.")
            puzzles[puzzle.name] = puzzle
    if not puzzles:
        raise ProblemError(f"The chapters in {root / CHAPTERS_FOLDER} declare no puzzle.")
    return Course(root, puzzles)


def _declared_in(path: Path, text: bytes) -> list[Puzzle]:
    spec = importlib.util.spec_from_file_location(re.sub(r"\W", "_", f"chapter {path}"), path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)  # a worker could not import it
    try:
        exec(compile(text, path, "exec"), vars(module))
    except ProblemError as error:
        raise ProblemError(f"{path}{_line_in(path, error)}: {error}") from error
    except SystemExit:
        raise ProblemError(f"{path} exits. A chapter only sets PUZZLES.") from None
    except Exception as error:
        raise ProblemError(f"{path}{_line_in(path, error)} {raised(error)}") from error
    puzzles: Any = getattr(module, "PUZZLES", None)
    if not isinstance(puzzles, list) or not all(isinstance(each, Puzzle) for each in puzzles):
        raise ProblemError(f"{path} must set PUZZLES to a list of wb.Puzzle.")
    return puzzles


def _line_in(path: Path, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f":{lines[-1]}" if lines else ""
