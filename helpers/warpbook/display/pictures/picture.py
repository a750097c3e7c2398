"""Chooses a view, and puts the title and the fault, if there is one, around it."""

import textwrap

from matplotlib.figure import Figure

from warpbook.checking.recording import Recording, record
from warpbook.display.figures import INK, RED, Shown, literal
from warpbook.display.pictures import flow, lanes, threads, traffic
from warpbook.display.reports import in_words
from warpbook.errors import ArgumentError, printable
from warpbook.problem.problem import Problem

VIEWS = {
    "threads": threads.draw,
    "flow": flow.draw,
    "sectors": lanes.draw_sectors,
    "banks": lanes.draw_banks,
    "traffic": traffic.draw,
}


class Picture(Shown):
    def __init__(self, figure: Figure, view: str, recording: Recording) -> None:
        self.figure, self.view, self.recording = figure, view, recording

    def __repr__(self) -> str:
        return f"<the {self.view} view of {self.recording.title}; .save(path) writes it to a file>"


def draw(problem: Problem, view: str | None) -> Picture:
    view = view or problem.view
    if view not in VIEWS:
        raise ArgumentError(f"The view is {view!r}. It takes one of: {', '.join(VIEWS)}.")
    recording = record(problem, view)
    figure = VIEWS[view](recording)
    letters = int(13 * figure.get_figwidth())
    title = textwrap.fill(recording.title, int(0.8 * letters))
    figure.suptitle(title, fontweight="bold", fontsize=11, color=INK, x=0.01, ha="left")
    fault = in_words(recording.findings[0]).replace("`", "") if recording.findings else ""
    caption = textwrap.fill(printable(fault), letters)
    if caption:
        figure.supxlabel(literal(caption), color=RED, fontsize=9.5, x=0.01, ha="left")
    lines = len(title.splitlines()) + len(caption.splitlines())
    figure.set_figheight(figure.get_figheight() + 0.2 * lines)
    return Picture(figure, view, recording)
