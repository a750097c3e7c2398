"""Where the course's files are, and how to write one safely."""

import os
import uuid
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def course_root() -> Path:
    """The folder with the course's own `notebooks/` and `cuda_src/`."""
    installed = _PACKAGE / "material"
    return installed if installed.is_dir() else _PACKAGE.parents[1]


def is_file(path: Path) -> bool:
    """Unlike Path.is_file, it answers for a name that is too long, or a folder that is shut."""
    return os.path.isfile(path)  # noqa: PTH113


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step: a reader, or a kill, meets the old content or the new.

    If it is `durable`, so does a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
