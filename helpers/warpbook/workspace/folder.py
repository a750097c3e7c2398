"""Finding the workspace, and keeping what is about to be overwritten in it."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from warpbook.errors import WarpbookError
from warpbook.files import write_whole

if TYPE_CHECKING:
    from filelock import BaseFileLock

PUZZLES_FOLDER = Path("cuda_src", "puzzles")


class WorkspaceError(WarpbookError):
    pass


@dataclass(frozen=True)
class Workspace:
    root: Path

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


def find_workspace(start: Path | None = None, upward: bool = True) -> Workspace:
    start = (start or Path.cwd()).absolute()
    for folder in (start, *(start.parents if upward else ())):
        if (folder / PUZZLES_FOLDER).is_dir():
            return Workspace(folder)
    raise WorkspaceError(
        f"There is no {PUZZLES_FOLDER.as_posix()}/ in {start}{' or above it' * upward}. "
        "Go to your workspace, or make one with: warpbook init DIR"
    )
