"""`warpbook init`: lay out a workspace, or renew the files in it that the learner never touched."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from warpbook.course.course import own_course
from warpbook.files import course_root, write_whole
from warpbook.workspace import store
from warpbook.workspace.folder import PUZZLES_FOLDER, Workspace

_COPIED = ("cuda_src/include/*.cuh", "cuda_src/solutions/*/*.cu", "cuda_src/tuned/*.cu*")


@dataclass
class Changes:
    added: list[Path] = field(default_factory=list)
    renewed: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    """Edited by the learner, and left as they are."""


def course_files() -> dict[Path, bytes]:
    root, puzzles = course_root(), own_course().puzzles
    paths = [root / "notebooks" / f"{puzzle.chapter}.ipynb" for puzzle in puzzles.values()]
    paths += [path for pattern in _COPIED for path in sorted(root.glob(pattern))]
    starters = {PUZZLES_FOLDER / each.file: each.starter_text.encode() for each in puzzles.values()}
    return {path.relative_to(root): path.read_bytes() for path in paths} | starters


def lay_out(root: Path) -> Changes:
    workspace, changes = Workspace(root.absolute(), own_course()), Changes()
    # The hash of each file as it was handed out tells an old version from an edited one.
    with store.editing(workspace, "handed-out") as handed_out:
        for name, content in course_files().items():
            path, entry = workspace.root / name, handed_out.setdefault(name.as_posix(), {})
            present = path.read_bytes() if path.exists() else None
            if present not in (None, content) and _hash(present or b"") != entry.get("sha256"):
                changes.kept.append(name)
                continue
            if present != content:
                write_whole(path, content)
                (changes.added if present is None else changes.renewed).append(name)
            entry["sha256"] = _hash(content)
    return changes


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
