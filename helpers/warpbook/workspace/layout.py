"""`warpbook init`: lay out a workspace, or renew its lessons and the files never touched."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warpbook.course.course import CHAPTERS_FOLDER, Course, is_course, load_course, own_course
from warpbook.course.puzzle import SOLUTIONS_FOLDER, STARTERS_FOLDER
from warpbook.files import write_whole
from warpbook.workspace import handout, lessons, store
from warpbook.workspace.folder import Workspace, WorkspaceError
from warpbook.workspace.handout import Files
from warpbook.workspace.passes import sha256

HandedOut = dict[str, Any]
"""The hash of each file as it was handed out, which tells an old version from an edited one."""


@dataclass
class Changes:
    course: Course
    has_solutions: bool
    added: list[Path] = field(default_factory=list)
    renewed: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    """Never edited, and no longer part of the course."""
    kept: list[Path] = field(default_factory=list)
    """Edited by the learner, and left as they are."""
    set_aside: list[Path] = field(default_factory=list)
    """Copies of edited notebooks, whose place a newer lesson has taken."""


def lay_out(root: Path, course: Course | None = None, *, solutions: bool | None = None) -> Changes:
    """Unless told otherwise, a workspace keeps its course, and stays without solutions."""
    root = root.resolve()
    course = course or (load_course(root) if is_course(root) else _ours_for(root))
    workspace = Workspace(root, course)
    is_solved = any(each.has_solution for each in course.puzzles.values())
    if root == course.root:
        if is_solved and solutions is False:
            raise WorkspaceError(
                f"{root} is the course itself, and keeps its solutions. Hand it out to another "
                f"folder: warpbook init DIR --course {root} --no-solutions"
            )
        files, changes = handout.starters(course), Changes(course, has_solutions=is_solved)
    else:
        if solutions is None:
            has_starters = (root / STARTERS_FOLDER).is_dir()
            solutions = not (has_starters or _was_given(workspace, STARTERS_FOLDER))
        files = handout.course_files(course, solutions=solutions)
        changes = Changes(course, has_solutions=is_solved and solutions)
    with store.editing(workspace, "handed-out") as handed_out:
        if root != course.root:
            if not solutions:
                _refuse_to_leave_solutions(root, handed_out)
            _withdraw(root, files, handed_out, changes)
        _hand_out(root, files, handed_out, changes)
    return changes


def _ours_for(root: Path) -> Course:
    if _was_given(Workspace(root, own_course()), CHAPTERS_FOLDER):
        raise WorkspaceError(
            f"{root} was laid out from a teacher's course, and has lost its chapters. "
            f"Renew it with: warpbook init {root} --course FOLDER"
        )
    return own_course()


def _was_given(workspace: Workspace, folder: Path) -> bool:
    return any(Path(name).is_relative_to(folder) for name in store.read(workspace, "handed-out"))


def _is_untouched(root: Path, name: Path, handed_out: HandedOut) -> bool:
    recorded: str | None = handed_out.get(name.as_posix(), {}).get("sha256")
    return (root / name).is_file() and sha256((root / name).read_bytes()) == recorded


def _refuse_to_leave_solutions(root: Path, handed_out: HandedOut) -> None:
    for path in sorted((root / SOLUTIONS_FOLDER).rglob("*")):
        if not path.is_dir() and not _is_untouched(root, path.relative_to(root), handed_out):
            raise WorkspaceError(
                f"{path} is not as `init` wrote it, so it cannot be removed. Move it away, or "
                "hand the course out to a new folder."
            )


def _withdraw(root: Path, files: Files, handed_out: HandedOut, changes: Changes) -> None:
    for name in [Path(each) for each in handed_out if Path(each) not in files]:
        path = root / name
        if path.resolve().is_relative_to(root) and _is_untouched(root, name, handed_out):
            path.unlink()
            changes.removed.append(name)
            with contextlib.suppress(OSError):  # the first folder that is not empty
                for folder in name.parents[:-1]:
                    (root / folder).rmdir()
        handed_out.pop(name.as_posix(), None)


def _hand_out(root: Path, files: Files, handed_out: HandedOut, changes: Changes) -> None:
    for name, content in files.items():
        path, entry = root / name, {"sha256": sha256(content)}
        present = path.read_bytes() if path.exists() else None
        is_lesson = name.suffix == ".ipynb"
        if present is not None and present != content and not _is_untouched(root, name, handed_out):
            old = handed_out.get(name.as_posix(), {})
            is_outdated = is_lesson and old.get("sha256") not in (None, entry["sha256"])
            text = lessons.text_hash(present) if is_outdated else None
            if text is None:
                changes.kept.append(name)
                continue
            if not lessons.was_only_run(text, old.get("text")):
                changes.set_aside.append(lessons.set_aside(path).relative_to(root))
        if present != content:
            write_whole(path, content)
            (changes.added if present is None else changes.renewed).append(name)
        if is_lesson:
            entry["text"] = lessons.text_hash(content) or ""
        handed_out[name.as_posix()] = entry
