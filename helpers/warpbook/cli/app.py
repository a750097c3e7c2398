"""The commands. Each imports only what it needs, so the quick ones stay quick."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from warpbook.cli.common import FAILED, NOT_CHECKED, UNUSABLE, Name, Names, Solution, show
from warpbook.cli.init import init
from warpbook.cli.mark import CourseFolder, chosen_puzzles, mark, marking_course, verdicts_on
from warpbook.cli.profile import profile
from warpbook.cli.prove import prove
from warpbook.display import notebook, pages
from warpbook.display.document import Document, FileLink, Table, Text
from warpbook.errors import WarpbookError
from warpbook.words import plural
from warpbook.workspace.folder import (
    WorkspaceError,
    current_course,
    find_workspace,
)

app = typer.Typer(
    help="A CUDA workbook: puzzles from add_10 to softmax, with a GPU or without.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context) -> None:
    """Open JupyterLab at the first notebook. Further options go to Jupyter."""
    from warpbook.cli.lab import start

    start(find_workspace(), context.args)


app.command()(init)


@app.command("list")
def list_puzzles() -> None:
    """List the puzzles, and the state of each."""
    workspace = None
    with contextlib.suppress(WorkspaceError):
        workspace = find_workspace()
    show(pages.listing(workspace))


@app.command()
def progress() -> None:
    """Show how far you are in each chapter."""
    show(notebook.progress())


@app.command()
def check(
    names: Names = None,
    solution: Solution = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the reports as JSON.")] = False,
    workspace: Annotated[Path | None, typer.Option(help="A student's folder to mark.")] = None,
    course_folder: CourseFolder = None,
) -> None:
    """Check these puzzles, or all. Exits with 0 if all pass, 1 if not, 3 if it cannot tell."""
    from warpbook.checking.report import Status
    from warpbook.display.reports import describe
    from warpbook.workspace.checks import check_subject

    if workspace and not solution:
        course = marking_course(workspace, course_folder)
        verdicts = verdicts_on(workspace, course, chosen_puzzles(course, names))
    elif course_folder:
        raise typer.BadParameter("--course is for marking a student's --workspace.")
    else:
        chosen = chosen_puzzles(current_course(), names)
        verdicts = (check_subject(each.name, solution=solution) for each in chosen)
    reports = []
    for report in verdicts:
        reports.append(report)
        if not as_json:
            whole = describe(report)
            first = whole.parts[:1] if report.status == Status.FAILED else []
            show(whole if names else Document(whole.title, first, whole.tone))
    statuses = [report.status for report in reports]
    if as_json:
        print(json.dumps([report.as_json() for report in reports], indent=1))
    elif len(reports) > 1:
        show(Document(f"{statuses.count(Status.PASSED)} of {len(reports)} pass"))
    if {Status.FAILED, Status.NOT_YET} & set(statuses):
        raise typer.Exit(FAILED)
    raise typer.Exit(NOT_CHECKED if Status.NOT_CHECKED in statuses else 0)


app.command()(mark)
app.command()(prove)


@app.command()
def watch() -> None:
    """Check each puzzle as you save it. Ctrl-C stops."""
    from warpbook.cli.watch import reports_on_save

    with contextlib.suppress(KeyboardInterrupt):
        for document in reports_on_save(find_workspace()):
            show(document)
            print(flush=True)


@app.command()
def hint(name: Name) -> None:
    """Show one more hint."""
    show(notebook.hint(name))


@app.command()
def solution(name: Name) -> None:
    """Show the solution, and how it differs from your file."""
    show(notebook.solution(name))


@app.command()
def reset(name: Name) -> None:
    """Put the starter back. Your version is kept in backups/."""
    show(notebook.reset(name))


@app.command()
def bench(
    names: Names = None,
    solution: Solution = False,
    out: Annotated[Path | None, typer.Option(help="Where the plot, or the record, goes.")] = None,
    peers: Annotated[bool, typer.Option("--peers", help="Race ops and the libraries.")] = False,
    sweep: Annotated[bool, typer.Option("--sweep", help="Race them on odd shapes.")] = False,
    record: Annotated[
        bool, typer.Option("--record", help="Record the times, or the race.")
    ] = False,
) -> None:
    """Time these puzzles against size, print the table, and save the plot."""
    from warpbook.display.progress import ProgressLine
    from warpbook.display.race_plot import RacePlot
    from warpbook.timing import peer_cases, race_record
    from warpbook.timing.peers import race
    from warpbook.workspace import timings

    if record:
        path = out or (race_record.PATH if peers else current_course().records)
        if peers:
            race_record.save(race(peer_cases.MAIN, ProgressLine()), path)
            title = "Recorded the race"
        else:
            count = timings.record(current_course(), path, ProgressLine())
            title = f"Recorded {plural(count, 'curve')}. All others were fresh."
        return show(Document(title, [FileLink("See ", path.absolute())], "good"))
    if sweep:
        plot = RacePlot(race(peer_cases.MAIN * peers + peer_cases.SWEEP, ProgressLine()))
    else:
        plot = notebook.bench(*names or (), solution=solution, peers=peers)  # type: ignore[assignment]
    show(plot.table())
    path = out or _unused(Path("peers.png" if peers or sweep else "bench.png"))
    plot.save(path)
    return show(Document("Plotted", [FileLink("See ", path.absolute())]))


app.command()(profile)


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in range(2, sys.maxsize))
    return next(each for each in numbered if not each.exists()) if path.exists() else path


@app.command()
def doctor() -> None:
    """Look over the driver, the card, CuPy and NVRTC, and say how to mend what is wrong."""
    from warpbook.cli.doctor import examine

    rows, problems = examine()
    title = "Something needs mending" if problems else "All is well"
    show(
        Document(
            title,
            [Table(("part", "found"), rows), *map(Text, problems)],
            "bad" if problems else "good",
        )
    )
    raise typer.Exit(FAILED if problems else 0)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except (WarpbookError, OSError) as error:
        print(f"warpbook: {error}", file=sys.stderr)
        sys.exit(UNUSABLE)
