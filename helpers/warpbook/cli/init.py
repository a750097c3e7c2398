"""`warpbook init`."""

from pathlib import Path
from typing import Annotated

import typer

from warpbook.cli.common import show
from warpbook.course.course import load_course
from warpbook.display.document import Document, FileLink, Part, Text
from warpbook.words import plural


def init(
    folder: Path,
    course: Annotated[
        Path | None, typer.Option(help="A teacher's course, to take it from.")
    ] = None,
    solutions: Annotated[
        bool | None,
        typer.Option(help="Whether it gets the solutions. A later init keeps to the choice."),
    ] = None,
) -> None:
    """Lay out a workspace, or renew its lessons and the files that you have not edited."""
    from warpbook.workspace.layout import lay_out

    changes = lay_out(folder, load_course(course) if course else None, solutions=solutions)
    parts: list[Part] = [
        Text(f"{plural(len(changes.added), 'file')} added, and {len(changes.renewed)} renewed.")
    ]
    if changes.removed:
        removed = plural(len(changes.removed), "unedited file")
        parts.append(Text(f"Removed {removed} that the course no longer hands out."))
    parts += [FileLink("Kept your edited ", folder.absolute() / name) for name in changes.kept]
    for name in changes.set_aside:
        parts.append(FileLink("A lesson is new. Your edited one is now ", folder.absolute() / name))
    if not changes.has_solutions:
        parts.append(Text("It has no solutions."))
        if changes.course.is_ours:
            parts.append(
                Text(
                    "They are no secret: the warpbook package holds them, and some headers hold "
                    "the answers to earlier puzzles."
                )
            )
    elif changes.course.root != folder.resolve() and course:
        parts.append(Text("It has the solutions too. --no-solutions leaves them out."))
    parts.append(Text("Go there, and run: warpbook lab"))
    show(Document(f"The workspace is in {folder}", parts, "good"))
