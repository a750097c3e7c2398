"""How values flow from load to store, from barrier to barrier, and from shuffle to shuffle."""

from itertools import pairwise

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, text_pixels
from warpbook.display.pictures.canvas import (
    NORMAL,
    SMALL,
    WIDTH,
    Box,
    Canvas,
    fitting_size,
    legend_height,
    paragraph_height,
)
from warpbook.display.pictures.looks import ALARM, FAINT, State
from warpbook.display.pictures.marks import MOST_COLUMNS, Mark, Row, is_steered, marks_of, traced
from warpbook.display.pictures.omissions import omissions
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Event, MemoryAccess, Timeline, Wait, WaitKind
from warpbook.words import plural

_LOOKS = {
    "global": ("#f8dca3", "Orange squares are global memory."),
    "shared": ("#bfdff2", "Blue squares are shared memory."),
    "": ("#b5e3d3", "Circles are the lanes' registers."),
}
_TROUBLE = {State.FAULTY, State.OUTSIDE, State.WRONG}
_FEW_COLUMNS, _WIDEST_COLUMN, _WIDEST_MARK = 20, 48, 38
_TALLEST_ROW, _LEAST_ROW, _TALLEST_MARK = 46, 26, 19
_NARROWEST_LABEL = 12  # in narrower marks, the digits of neighbours would run together
_LAST_SENTENCES = 16
"""Pixels for the part of the key that depends on the layout."""


def marks_the_fault(recording: Recording) -> bool:
    marks = [] if recording.timeline is recording.optimized else marks_of(recording)
    if not marks or any(mark.column >= MOST_COLUMNS for mark in marks):
        return False
    if any(host.unwritten.any() for host in recording.arrays):
        return False
    return any(_TROUBLE.intersection(mark.states) for mark in marks)


def draw(canvas: Canvas, recording: Recording) -> None:
    timeline = recording.timeline
    if timeline is recording.optimized:
        canvas.paragraph("The kernel does not end, so it has no flow.", NORMAL, INK)
        return
    all_marks = marks_of(recording)
    marks = [mark for mark in all_marks if mark.column < MOST_COLUMNS]
    if not marks:
        canvas.paragraph(
            "The kernel moved no values here, so there is nothing to draw.", NORMAL, INK
        )
        return
    useful = {mark.node for mark in marks if mark.node is not None and mark.is_useful}
    blue = traced(useful, timeline)
    key = _key(marks, timeline, useful, blue)
    if len(marks) < len(all_marks):
        key.append(f"The picture is cut off at {MOST_COLUMNS} columns.")
    room = canvas.room - paragraph_height(" ".join(key)) - _LAST_SENTENCES
    room -= legend_height(state for mark in marks for state in mark.states)
    all_rows = sorted({mark.row for mark in marks})
    rows = _rows_that_fit(all_rows, marks, max(int(room // _LEAST_ROW), 3))
    if len(rows) < len(all_rows):
        key.append(f"It leaves out {plural(len(all_rows) - len(rows), 'row')}.")
    marks = [mark for mark in marks if mark.row in rows]
    pitch = min(_TALLEST_ROW, max(room / len(rows), _LEAST_ROW))
    boxes = _lay_out(canvas, marks, rows, all_rows, timeline.events, pitch)
    places = {mark.node: box for mark, box in boxes.items() if mark.node is not None}
    is_wide = max(mark.column for mark in marks) >= 16
    _draw_edges(canvas, timeline, places, blue, useful if is_wide else {*places})
    are_labelled = [_draw_mark(canvas, mark, box) for mark, box in boxes.items()]
    if not all(are_labelled):
        key.append("Values that do not fit are left out.")
    canvas.top += pitch * len(rows) + 4
    canvas.legend(state for mark in marks for state in mark.states)
    canvas.paragraph(" ".join(key))


def _key(marks: list[Mark], timeline: Timeline, useful: set[int], blue: set[int]) -> list[str]:
    spaces = {mark.space for mark in marks}
    key = [words for space, (_, words) in _LOOKS.items() if space in spaces]
    has_grey = any(not (mark.is_useful or mark.states) for mark in marks)
    if is_steered(timeline):
        key.append("Lines follow copies and arithmetic, not the branches that a value decides.")
        if has_grey:
            key.append("Grey values are constants, which such a branch may have chosen.")
    elif has_grey:
        key.append("Grey values are constants, or no line leads from them to an output.")
    if any(State.OUTSIDE in mark.states for mark in marks):
        key.append("Places far out of bounds are drawn nearer, and together.")
    if blue != useful:
        key.append("The blue lines lead to the last output.")
    return key + omissions(timeline)


def _rows_that_fit(rows: list[Row], marks: list[Mark], count: int) -> list[Row]:
    """Those with a fault and the last, and then the others from the top."""
    troubled = {mark.row for mark in marks if _TROUBLE.intersection(mark.states)}
    return sorted(sorted(rows, key=lambda row: (row != rows[-1], row not in troubled))[:count])


def _lay_out(
    canvas: Canvas,
    marks: list[Mark],
    rows: list[Row],
    all_rows: list[Row],
    events: list[Event],
    pitch: float,
) -> dict[Mark, Box]:
    """Draws the rows' names and dividers, and gives each mark its place."""
    names = {row: row[1] or _row_name(events[row[0]]) for row in rows}
    columns = int(max(mark.column for mark in marks) + 0.5) + 1
    # Beside many columns there is no room for names, so they go above their rows.
    is_beside = columns <= _FEW_COLUMNS
    gutter = (
        min(max(text_pixels(name, SMALL) for name in names.values()) + 8, 160) if is_beside else 0
    )
    step, boxes = min((WIDTH - gutter) / columns, _WIDEST_COLUMN), {}
    height = min(_TALLEST_MARK, pitch - 12)
    for number, row in enumerate(rows):
        top = canvas.top + pitch * (number + 1) - height
        above, previous = top - (pitch - height) / 2, rows[number - 1] if number else row
        divider = _divider(events[previous[0] : row[0] + 1]) if previous[0] >= 0 else ""
        if all_rows.index(row) - all_rows.index(previous) > 1:
            divider = "rows left out"
        if divider:
            canvas.lines([((0, above), (WIDTH, above))], GREY, 0.7, "--")
        remark = divider if is_beside else ", then ".join(filter(None, (divider, names[row])))
        clear = {"facecolor": "white", "edgecolor": "none", "pad": 0.4, "alpha": 0.85}
        if remark:
            x, align = (0, "left") if is_beside else (WIDTH, "right")
            canvas.text(
                x, above, remark, align=align, colour="#777777" if is_beside else FAINT, bbox=clear
            )
        if is_beside:
            canvas.text(0, top + height / 2, names[row], align="left")
        its_marks = [mark for mark in marks if mark.row == row]
        gaps = [b - a for a, b in pairwise(sorted({mark.column for mark in its_marks}))]
        room = step * min(gaps, default=columns)
        needed = max(text_pixels(mark.label, NORMAL) for mark in its_marks) + 5
        width = min(room - 1, max(needed, height + 2), max(_WIDEST_MARK, step - 1))
        for mark in its_marks:
            left = min(max(gutter + step * (mark.column + 0.5) - width / 2, 0), WIDTH - width)
            tall = min(height, max(width, 12))
            boxes[mark] = (left, top + (height - tall) / 2, width, tall)
        if wrong := [mark for mark in its_marks if mark.wanted]:
            _draw_wanted(canvas, wrong, boxes, room)
    return boxes


def _draw_wanted(canvas: Canvas, marks: list[Mark], boxes: dict[Mark, Box], room: float) -> None:
    """All of a row's, or none."""
    clear = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
    size = min(fitting_size(mark.wanted, room, SMALL) for mark in marks)
    for mark in marks if size else ():
        (left, top, width, _), half = boxes[mark], text_pixels(mark.wanted, size) / 2
        x = min(max(left + width / 2, half), WIDTH - half)
        canvas.text(x, top - 7, mark.wanted, size, colour=ALARM, bbox=clear)


def _draw_mark(canvas: Canvas, mark: Mark, box: Box) -> bool:
    """Returns whether its value fits."""
    left, top, width, height = box
    fill = _LOOKS.get(mark.space, _LOOKS["shared"])[0] if mark.is_useful else "white"
    canvas.element(box, mark.states, fill, mark.name, is_round=not mark.space)
    size = fitting_size(mark.label, width + 1, NORMAL) if width >= _NARROWEST_LABEL else 0
    if size and mark.label:
        colour = INK if mark.is_useful or _TROUBLE.intersection(mark.states) else "#777777"
        canvas.text(left + width / 2, top + height / 2, mark.label, size, colour=colour)
    return bool(size) or not mark.label


def _draw_edges(
    canvas: Canvas, timeline: Timeline, places: dict[int, Box], blue: set[int], shown: set[int]
) -> None:
    feet = {n: (left + width / 2, top + height) for n, (left, top, width, height) in places.items()}
    for is_traced, colour, weight in ((False, "#d0d0d0", 0.5), (True, BLUE, 0.7)):
        edges = [
            (feet[parent], (left + width / 2, top))
            for number, (left, top, width, _) in places.items()
            for parent in timeline.nodes[number].parents
            if parent in places and {parent, number} <= shown
            if ({parent, number} <= blue) == is_traced
        ]
        canvas.lines(edges, colour, weight)


def _row_name(event: Event) -> str:
    name = "sent by shuffle"
    if isinstance(event, MemoryAccess):
        suffix = {AccessKind.ATOMIC: " (atomic)", AccessKind.LOAD: " (read)"}.get(event.kind, "")
        name = event.array.name + suffix
    return f"{name}, line {event.line}"


def _divider(events: list[Event]) -> str:
    """The strongest wait between the first of these events and the last."""
    if events[0].launch != events[-1].launch:
        return "launch"
    kinds = {event.kind for event in events if isinstance(event, Wait)}
    return next((kind.value for kind in reversed(WaitKind) if kind in kinds), "")
