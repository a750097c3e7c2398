"""Where the course's files are, and how to write one safely."""

import os
import uuid
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def course_root() -> Path:
    """The folder with the course's own `notebooks/` and `cuda_src/`."""
    installed = _PACKAGE / "material"
    return installed if installed.is_dir() else _PACKAGE.parents[1]


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step: a reader, or a kill, meets the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
