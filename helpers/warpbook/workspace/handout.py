"""The files that a course gives to a workspace."""

import json
from collections.abc import Iterator
from pathlib import Path

from warpbook.course.course import CHAPTERS_FOLDER, Course
from warpbook.course.puzzle import SOLUTIONS_FOLDER, STARTERS_FOLDER, Puzzle
from warpbook.errors import CompileError, ProblemError
from warpbook.workspace.folder import PUZZLES_FOLDER

Files = dict[Path, bytes]
"""By their place in the workspace."""

_OUR_HEADERS_AND_LIBRARY = ("cuda_src/include/*.cuh", "cuda_src/tuned/*.cu*")
_COPIED_FOLDERS = (CHAPTERS_FOLDER, Path("cuda_src", "include"), Path("notebooks"))


def starters(course: Course) -> Files:
    puzzles = course.puzzles.values()
    return {PUZZLES_FOLDER / each.file: each.starter_text.encode() for each in puzzles}


def course_files(course: Course, *, solutions: bool) -> Files:
    paths = _our_paths(course) if course.is_ours else _teachers_paths(course)
    files = {path.relative_to(course.root): path.read_bytes() for path in paths}
    if not solutions:
        files = _without_solutions(course, files)
    for puzzle in course.puzzles.values():
        if puzzle.has_solution:
            _require_shared_headers(course, puzzle)
        if not (solutions and puzzle.has_solution):
            files[STARTERS_FOLDER / puzzle.file] = puzzle.starter_text.encode()
    return files | starters(course)


def _our_paths(course: Course) -> Iterator[Path]:
    """The chapters stay in the package, which they change with. A checkout holds other files."""
    for puzzle in course.puzzles.values():
        yield course.root / "notebooks" / f"{puzzle.chapter}.ipynb"
        yield puzzle.solution_path
    for pattern in _OUR_HEADERS_AND_LIBRARY:
        yield from sorted(course.root.glob(pattern))


def _teachers_paths(course: Course) -> Iterator[Path]:
    for folder in (*_COPIED_FOLDERS, SOLUTIONS_FOLDER):
        for path in sorted((course.root / folder).rglob("*")):
            parts = path.relative_to(course.root).parts
            is_litter = any(part.startswith(".") or part == "__pycache__" for part in parts)
            if path.is_file() and not is_litter:
                yield path


def _without_solutions(course: Course, files: Files) -> Files:
    solved = (puzzle for puzzle in course.puzzles.values() if puzzle.has_solution)
    secrets = {puzzle.solution_path.read_bytes(): puzzle.name for puzzle in solved}
    kept = {}
    for name, content in files.items():
        if name.is_relative_to(SOLUTIONS_FOLDER) or course.root / name == course.records:
            continue
        if content in secrets:
            raise ProblemError(
                f"{course.root / name} is the solution to {secrets[content]}, and would be handed "
                "out. Move it out of that folder."
            )
        is_notebook = name.suffix == ".ipynb"
        kept[name] = _without_outputs(course.root / name, content) if is_notebook else content
    return kept


def _without_outputs(path: Path, content: bytes) -> bytes:
    """A cell that the teacher ran may show a solution."""
    try:
        notebook = json.loads(content)
        notebook["metadata"].pop("widgets", None)
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ProblemError(f"{path} is no notebook that Jupyter could open.") from None
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()


def _require_shared_headers(course: Course, puzzle: Puzzle) -> None:
    """A header beside the solution is out of a learner's reach."""
    try:
        headers = puzzle.problem.read().files[1:]
    except CompileError as error:
        raise ProblemError(f"The solution to {puzzle.name} cannot be read. {error}") from None
    for header in headers:
        if header.path.is_relative_to(course.root / SOLUTIONS_FOLDER):
            raise ProblemError(
                f"The solution to {puzzle.name} includes {header.path}, which a learner's file "
                "would not find. Move it to cuda_src/include/."
            )
