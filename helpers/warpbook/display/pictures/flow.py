"""How values flow from load to store, from barrier to barrier, and from shuffle to shuffle."""

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.display.pictures.marks import MOST_COLUMNS, Mark, Role, Row, marks_of, traced
from warpbook.display.pictures.omissions import omissions
from warpbook.display.pictures.values import UNSET
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Event, MemoryAccess, Timeline, Wait, WaitKind

_MOST_ROWS, _WARP = 24, 32
_ROW_INCHES = 0.7
_LOOKS = {
    "global": ("#f8dca3", "Orange squares are global memory."),
    "shared": ("#bfdff2", "Blue squares are shared memory."),
    "": ("#b5e3d3", "Circles are the lanes' registers."),
}
_REMARKS = {
    Role.IDLE: "Grey values are constants, or no line leads from them to an output.",
    Role.UNREAD: "Crossed squares were never read.",
    Role.DROPPED: "Empty red squares are out of bounds or misaligned.",
    Role.LEFT_OUT: "The mask leaves the red lanes out.",
}

Point = tuple[float, float]


def draw(recording: Recording) -> Figure:
    timeline = recording.timeline
    if timeline is recording.optimized:
        return nothing_to_draw('The kernel does not end, so it has no flow. Try view="threads".')
    all_marks = marks_of(recording)
    if not all_marks:
        return nothing_to_draw("The kernel moved no values yet, so there is nothing to draw.")
    all_rows = sorted({mark.row for mark in all_marks})
    rows = {row: y + 0.6 for y, row in enumerate(all_rows[:_MOST_ROWS])}
    marks = [mark for mark in all_marks if mark.column < MOST_COLUMNS and mark.row in rows]
    width = int(max((mark.column for mark in marks), default=0)) + 1
    cell = min(0.55, 9.5 / width)
    canvas, size = Canvas(), min(62 * cell, 22)
    places = {mark.node: (mark.column, rows[mark.row]) for mark in marks if mark.node is not None}
    useful = {mark.node for mark in marks if mark.node is not None and mark.role == Role.USEFUL}
    blue = traced(useful, timeline)
    _draw_edges(canvas, timeline, places, blue, useful if width > 16 else {*places}, size)
    for mark in marks:
        _draw_mark(
            canvas, mark, rows[mark.row], size, min(9, 26 * cell) if width <= _WARP + 8 else 0
        )
    _label_rows(canvas, rows, timeline.events, width, cell)
    key = [" ".join(_LOOKS[space][1] for space in dict.fromkeys(mark.space for mark in marks))]
    key += [words for role, words in _REMARKS.items() if any(m.role == role for m in marks)]
    if timeline.steering & useful:
        key.append("Lines follow copies and arithmetic, not the branches that a value decides.")
    if blue != useful:
        key.append("The blue lines lead to the last output.")
    if len(marks) < len(all_marks):
        key.append(f"The picture is cut off at {MOST_COLUMNS} columns and {_MOST_ROWS} rows.")
    key += omissions(timeline)
    left, right = -0.5 - 1.9 / cell, width - 0.5 + 1 / cell
    bottom = canvas.key(left, len(rows) + 0.2, key, right - left, cell, _ROW_INCHES)
    return canvas.finish(left, right, bottom, cell, _ROW_INCHES)


def _draw_mark(canvas: Canvas, mark: Mark, y: float, size: float, font: float) -> None:
    is_red = mark.is_faulty or mark.role in (Role.DROPPED, Role.LEFT_OUT)
    is_useful = mark.role == Role.USEFUL
    edge = INK if is_useful else "#cccccc"
    canvas.axes.plot(
        mark.column,
        y,
        "s" if mark.space else "o",
        ms=size,
        mfc=_LOOKS[mark.space][0] if is_useful else "white",
        mec=RED if is_red else edge,
        mew=2.2 if is_red else 0.6,
        zorder=4 if is_red else 3,
    )
    if mark.role == Role.UNREAD:
        canvas.axes.plot(mark.column, y, "x", ms=size, mec="#cccccc", mew=0.6, zorder=3)
    if font and mark.label:
        colour = INK if is_useful else GREY
        font = min(font, 1.6 * size / len(mark.label))
        canvas.text(mark.column, y, mark.label, font, colour=RED if mark.label == UNSET else colour)


def _draw_edges(
    canvas: Canvas,
    timeline: Timeline,
    places: dict[int, Point],
    blue: set[int],
    shown: set[int],
    size: float,
) -> None:
    reach = size / 2 / 72 / _ROW_INCHES  # lines end at a marker's edge, clear of its neighbours
    for is_traced, colour, weight in ((False, "#d5d5d5", 0.5), (True, BLUE, size / 20)):
        edges = [
            ((places[parent][0], places[parent][1] + reach), (x, y - reach))
            for number, (x, y) in places.items()
            for parent in timeline.nodes[number].parents
            if parent in places and {parent, number} <= shown
            if ({parent, number} <= blue) == is_traced
        ]
        canvas.axes.add_collection(LineCollection(edges, colors=colour, linewidths=weight))


def _label_rows(
    canvas: Canvas, rows: dict[Row, float], events: list[Event], width: int, cell: float
) -> None:
    previous = -1
    for (number, array), y in rows.items():
        canvas.text(-0.5 - 0.12 / cell, y, array or _row_name(events[number]), 9, "right")
        if previous >= 0 and (divider := _divider(events[previous : number + 1])):
            canvas.axes.plot(
                [-0.5, width - 0.5], [y - 0.5] * 2, "--", color=GREY, linewidth=0.8, zorder=1
            )
            canvas.text(width - 0.4, y - 0.5, divider, 8, "left", "#666666")
        previous = number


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
