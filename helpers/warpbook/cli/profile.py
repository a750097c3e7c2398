"""The `profile` command."""

from pathlib import Path
from typing import Annotated

import typer

from warpbook.cli.common import FAILED, Name, Solution, show
from warpbook.display import notebook
from warpbook.display.document import Document, FileLink


def profile(
    name: Name,
    size: Annotated[int | None, typer.Option(help="One of the timing plot's sizes.")] = None,
    solution: Solution = False,
    out: Annotated[Path | None, typer.Option(help="Save the bars and the roofline.")] = None,
) -> None:
    """Show what limits a puzzle's kernel on an H100, and on which lines."""
    result = notebook.profile(name, size, solution)
    if isinstance(result, Document):
        show(result)
        raise typer.Exit(FAILED)
    show(result.document())
    if out:
        result.save(out)
        show(Document("Plotted", [FileLink("See ", out.absolute())]))
