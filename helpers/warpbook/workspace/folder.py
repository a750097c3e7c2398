"""Finding the workspace, and keeping what is about to be overwritten in it."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from warpbook.course.course import Course, is_course, load_course, own_course
from warpbook.course.puzzle import STARTERS_FOLDER
from warpbook.errors import WarpbookError
from warpbook.files import course_root, write_whole

if TYPE_CHECKING:
    from filelock import BaseFileLock

PUZZLES_FOLDER = Path("cuda_src", "puzzles")


class WorkspaceError(WarpbookError):
    pass


@dataclass(frozen=True)
class Workspace:
    root: Path
    course: Course

    @property
    def puzzles(self) -> Path:
        return self.root / PUZZLES_FOLDER

    @property
    def private(self) -> Path:
        return self.root / ".warpbook"

    def lock(self) -> "BaseFileLock":
        """Held while reading and then changing anything that another process might change."""
        from filelock import FileLock

        self.private.mkdir(parents=True, exist_ok=True)
        return FileLock(self.private / "lock", is_singleton=True)

    def back_up(self, path: Path) -> Path:
        """Copy a file to backups/, where JupyterLab can open it, under a name not yet taken."""
        stem = f"{path.stem}.{time.strftime('%Y-%m-%d_%H-%M-%S')}"
        names = (f"{stem}{f'_{k}' if k else ''}{path.suffix}" for k in count())
        with self.lock():
            backup = next(p for name in names if not (p := self.root / "backups" / name).exists())
            write_whole(backup, path.read_bytes())
        return backup


def find_workspace() -> Workspace:
    """The nearest one, from the current folder upward."""
    root = _nearest_root()
    if root is None:
        raise WorkspaceError(
            f"There is no {PUZZLES_FOLDER.as_posix()}/ in {Path.cwd()} or above it. "
            "Go to your workspace, or make one with: warpbook init DIR"
        )
    return Workspace(root, current_course())


def course_for_marking(marked: Path) -> Course:
    """The current one, unless it is a student's: its chapter files would be run."""
    root = _nearest_root()
    if root and root != course_root() and is_course(root) and root.is_relative_to(marked.resolve()):
        raise WorkspaceError(
            f"The course in {root} is among the folders to be marked, so its Python is not run. "
            "Name the course with --course FOLDER."
        )
    course = current_course()
    return course if is_course(course.root) else own_course()  # with the solutions to compare


def current_course() -> Course:
    """The one that the nearest workspace holds, or else our own."""
    root = _nearest_root()
    if root and is_course(root):
        return load_course(root)
    if root and (root / STARTERS_FOLDER).is_dir():
        return own_course().handed_out_to(root)
    return own_course()


def _nearest_root() -> Path | None:
    folders = (Path.cwd(), *Path.cwd().parents)
    return next(
        (each for each in folders if (each / PUZZLES_FOLDER).is_dir() or is_course(each)), None
    )
