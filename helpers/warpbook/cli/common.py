"""What the commands share: exit codes, arguments, and printing."""

import sys
from typing import Annotated

import typer
from rich.console import Console

from warpbook.display.document import Document

FAILED, UNUSABLE, NOT_CHECKED = 1, 2, 3

Name = Annotated[str, typer.Argument(help="A puzzle, as `warpbook list` names it.")]
Names = Annotated[list[str] | None, typer.Argument(help="Puzzles, as `warpbook list` names them.")]
Solution = Annotated[bool, typer.Option("--solution", help="Take the solutions, not your files.")]


def show(document: Document) -> None:
    if sys.stdout.isatty():
        Console().print(document)
    else:
        print(document)
