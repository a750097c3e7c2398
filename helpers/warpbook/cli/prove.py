"""`warpbook prove`."""

from typing import Annotated

import typer
from rich.console import Console

from warpbook.cli.common import FAILED, Names, show
from warpbook.workspace.folder import current_course

Processes = Annotated[
    int | None, typer.Option(min=1, help="How many checks run at once. Without it, one a core.")
]


def prove(names: Names = None, processes: Processes = None) -> None:
    """Show that the course is sound: solutions pass, and starters and small mistakes fail."""
    from rich.progress import MofNCompleteColumn, Progress

    from warpbook.display.proof import report
    from warpbook.proving.prove import prove as prove_puzzles

    course = current_course()
    puzzles = [course.find(name) for name in names or course.puzzles]
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Checking answers", total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and done % 200 == 0:
                console.print(f"{done:,} of {total:,} answers checked")

        results = prove_puzzles(course, puzzles, processes=processes, progress=advance)
    show(report(results))
    if not all(result.is_sound for result in results):
        raise typer.Exit(FAILED)
