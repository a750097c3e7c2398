"""Checks a puzzle whenever its file is saved."""

from collections.abc import Generator, Iterator
from pathlib import Path

import watchfiles

from warpbook.display.document import Document, FileLink, Part, Text
from warpbook.display.reports import describe
from warpbook.workspace.checks import check_subject
from warpbook.workspace.folder import Workspace
from warpbook.workspace.puzzles import PuzzleFile, State, puzzles, states


def reports_on_save(workspace: Workspace) -> Iterator[Document]:
    files = {file.path.resolve(): file for file in puzzles(workspace)}
    saves = watchfiles.watch(
        workspace.puzzles.parent, step=30, rust_timeout=200, yield_on_timeout=True
    )
    next(saves)  # from here on, no save is missed
    current = yield from _announce_next(workspace)
    for changes in saves:
        paths = {Path(path).resolve() for _, path in changes}
        saved = [file for path, file in files.items() if path in paths]
        if not saved and current and any(path.suffix in (".cuh", ".h") for path in paths):
            saved = [current]
        for current in saved:
            report = check_subject(current.name, workspace=workspace)
            yield describe(report)
            if report.passed:
                yield from _announce_next(workspace)


def _announce_next(workspace: Workspace) -> Generator[Document, None, PuzzleFile | None]:
    known = states(workspace)
    file = next((file for file in puzzles(workspace) if known[file.name] != State.PASSED), None)
    if file is None:
        yield Document("Every puzzle passes. Still watching.", tone="good")
    else:
        parts: list[Part] = [Text(file.puzzle.task), FileLink("Edit and save ", file.path)]
        yield Document(f"Next: {file.name}", parts, "calm")
    return file
