"""Chooses a view, and puts the title and the fault, if there is one, around it."""

import textwrap

from matplotlib.figure import Figure

from warpbook.checking.recording import Recording, record
from warpbook.display.figures import INK, Shown
from warpbook.display.pictures import flow, lanes, naming, threads, traffic
from warpbook.display.pictures.canvas import Canvas, paragraph_height
from warpbook.display.pictures.faults import offences
from warpbook.display.pictures.looks import ALARM
from warpbook.display.pictures.stops import stops_of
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
_TITLE_SIZE, _CAPTION_SIZE = 9, 8
_LONGEST_TITLE, _LONGEST_FINDING = 200, 400


class Picture(Shown):
    def __init__(self, figure: Figure, view: str, recording: Recording, caption: str) -> None:
        self.figure, self.view, self.recording, self.caption = figure, view, recording, caption

    @property
    def description(self) -> str:
        return f"The {self.view} view of {self.recording.title}. {self.caption}".strip()

    def __repr__(self) -> str:
        return f"<the {self.view} view of {self.recording.title}; .save(path) writes it to a file>"


def draw(problem: Problem, view: str | None) -> Picture:
    """Unless a view is asked for, one that cannot mark the fault gives way to the threads view."""
    chosen = view or problem.view
    if chosen not in VIEWS:
        raise ArgumentError(f"The view is {chosen!r}. It takes one of: {', '.join(VIEWS)}.")
    recording = record(problem, chosen)
    caption = _caption(problem, recording)
    canvas, stops = Canvas(), stops_of(recording)
    if recording.findings and not _marks_the_fault(chosen, recording):
        if view is None:
            chosen = "threads"
        elif stops is None:
            caption += ' For its place, use view="threads".'
    title = textwrap.shorten(printable(recording.title), _LONGEST_TITLE, placeholder=" ...")
    canvas.paragraph(title, _TITLE_SIZE, INK, "bold")
    if stops:
        stops.draw(canvas)
    canvas.reserved = paragraph_height(caption, _CAPTION_SIZE)
    VIEWS[chosen](canvas, recording)
    canvas.paragraph(caption, _CAPTION_SIZE, ALARM)
    return Picture(canvas.finish(), chosen, recording, caption)


def _marks_the_fault(view: str, recording: Recording) -> bool:
    return view == "threads" or (view == "flow" and flow.marks_the_fault(recording))


def _caption(problem: Problem, recording: Recording) -> str:
    sentences = [in_words(finding) for finding in recording.findings[:1]]
    if failure := recording.unseen:
        case = problem.label(failure.case)
        sentences.append(f"This run does not show how the check fails, on {case}:")
        sentences.append(in_words(failure.findings[0]))
    if recording.over_budget:
        sentences.append(f"The check is over budget, on {problem.label(recording.over_budget)}.")
    sentences = [textwrap.shorten(each, _LONGEST_FINDING, placeholder=" ...") for each in sentences]
    timeline = recording.timeline
    if offenders := {offence.thread for offence in offences(recording)}:
        launch = timeline.launches[-1]
        scope = "" if launch.is_whole and not timeline.is_cut_short else " in the part drawn"
        sentences.append(f"At fault{scope}: {naming.in_words(launch.geometry, offenders)}.")
    return printable(" ".join(sentences).replace("`", ""))
