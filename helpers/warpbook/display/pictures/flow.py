"""How values flow from load to store, from barrier to barrier, and from shuffle to shuffle."""

from collections import defaultdict

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw, value_label
from warpbook.simulator.observers.recorder import Node, Step

_MOST_COLUMNS, _MOST_ROWS, _WARP = 64, 24, 32
_ROW_INCHES = 0.7
_LOOKS = {
    "global": ("#f8dca3", "Orange squares are global memory."),
    "shared": ("#bfdff2", "Blue squares are shared memory."),
    "": ("#b5e3d3", "Circles are the lanes' registers."),
}

Row = tuple[int, str]
"""A step's number; or, for all the inputs from one array, -1 and its name."""


def draw(recording: Recording) -> Figure:
    nodes, steps = recording.nodes, recording.steps
    if not nodes:
        return nothing_to_draw("The kernel moved no values yet, so there is nothing to draw.")
    all_rows, columns = sorted({_row(node, steps) for node in nodes}), _columns(nodes, steps)
    rows = {row: y + 0.6 for y, row in enumerate(all_rows[:_MOST_ROWS])}
    places = {
        number: (columns[number], rows[_row(node, steps)])
        for number, node in enumerate(nodes)
        if columns[number] < _MOST_COLUMNS and _row(node, steps) in rows
    }
    width = int(max(x for x, _ in places.values())) + 1
    cell = min(0.55, 9.5 / width)
    canvas, size = Canvas(), min(62 * cell, 22)
    outputs = [n for n, node in enumerate(nodes) if _is_output(node, steps)]
    useful = _sources_of(outputs, nodes) & _made_from_inputs(nodes) | {*outputs}
    # Where every lane has an output of its own, the lines to all of them would be a mesh.
    traced = useful & _sources_of(outputs[-1:], nodes) if len(outputs) >= _WARP else useful
    _draw_edges(canvas, nodes, places, traced, useful if width > 16 else {*places}, size)
    for number, (x, y) in places.items():
        node, step = nodes[number], steps[nodes[number].step]
        is_faulty = _is_faulty(node, step, recording)
        canvas.axes.plot(
            x,
            y,
            "s" if step.space else "o",
            ms=size,
            mfc=_LOOKS[step.space][0] if number in useful else "white",
            mec=RED if is_faulty else INK if number in useful else "#cccccc",
            mew=2.5 if is_faulty else 0.6,
            zorder=3 + is_faulty,
        )
        bits = step.bits_of(node)
        if width <= _WARP and bits is not None:
            colour = INK if number in useful else GREY
            canvas.text(x, y, value_label(bits), min(9, 26 * cell), colour=colour)
    _label_rows(canvas, rows, steps, width, cell)
    spaces = dict.fromkeys(steps[nodes[number].step].space for number in places)
    remarks = [
        "Grey values are constants, or never reach an output." * bool(places.keys() - useful),
        "The blue lines lead to the last output." * (traced != useful),
        "The picture is cut off." * (len(places) < len(nodes)),
    ]
    key = " ".join(_LOOKS[space][1] for space in spaces) + "\n" + " ".join(filter(None, remarks))
    left = -0.5 - 1.9 / cell
    canvas.key(left, len(rows) + 0.45, key)
    return canvas.finish(left, width - 0.5 + 1 / cell, len(rows) + 0.8, cell, _ROW_INCHES)


def _draw_edges(
    canvas: Canvas,
    nodes: list[Node],
    places: dict[int, tuple[float, float]],
    traced: set[int],
    shown: set[int],
    size: float,
) -> None:
    reach = size / 2 / 72 / _ROW_INCHES  # lines end at a marker's edge, clear of its neighbours
    for is_traced, colour, weight in ((False, "#d5d5d5", 0.5), (True, BLUE, size / 20)):
        edges = [
            ((places[parent][0], places[parent][1] + reach), (x, y - reach))
            for number, (x, y) in places.items()
            for parent in nodes[number].parents
            if parent in places and {parent, number} <= shown
            if ({parent, number} <= traced) == is_traced
        ]
        canvas.axes.add_collection(LineCollection(edges, colors=colour, linewidths=weight))


def _row(node: Node, steps: list[Step]) -> Row:
    return (-1, steps[node.step].array) if node.is_input else (node.step, "")


def _columns(nodes: list[Node], steps: list[Step]) -> list[float]:
    """Global elements stand at their index. A block's slots and lanes follow the last one's."""
    extent: dict[int, int] = defaultdict(int)
    for node in nodes:
        if steps[node.step].space != "global":
            extent[steps[node.step].launch] = max(extent[steps[node.step].launch], node.place + 1)

    def column(node: Node, step: Step) -> int:
        block = node.thread // step.geometry.block_slots
        return node.place + (0 if step.space == "global" else block * extent[step.launch])

    columns = [column(node, steps[node.step]) for node in nodes]
    inputs, others = (
        max((c + 1 for c, n in zip(columns, nodes, strict=True) if n.is_input == side), default=1)
        for side in (True, False)
    )
    # A few slots under many inputs are spread out, so that their fans of lines stay apart.
    spread = min(inputs, _MOST_COLUMNS) / others if inputs >= 4 * others else 1
    return [
        c if n.is_input else (c + 0.5) * spread - 0.5 for c, n in zip(columns, nodes, strict=True)
    ]


def _is_output(node: Node, steps: list[Step]) -> bool:
    return steps[node.step].space == "global" and not node.is_input


def _sources_of(ends: list[int], nodes: list[Node]) -> set[int]:
    found = set(ends)
    for number in reversed(range(len(nodes))):
        if number in found:
            found.update(nodes[number].parents)
    return found


def _made_from_inputs(nodes: list[Node]) -> set[int]:
    found: set[int] = set()
    for number, node in enumerate(nodes):
        if node.is_input or found.intersection(node.parents):
            found.add(number)
    return found


def _is_faulty(node: Node, step: Step, recording: Recording) -> bool:
    return any(
        finding.location is not None
        and (finding.location.array, finding.location.byte // step.element_size)
        == (step.array, node.place)
        and node.thread in finding.location.threads
        and step.line in finding.lines
        for finding in recording.findings
    )


def _label_rows(
    canvas: Canvas, rows: dict[Row, float], steps: list[Step], width: int, cell: float
) -> None:
    previous = -1
    for (number, array), y in rows.items():
        step = steps[number]
        name = f"{step.array or 'sent by shuffle'}{' (atomic)' * (step.kind == 'atomic')}"
        canvas.text(-0.5 - 0.12 / cell, y, array or f"{name}, line {step.line}", 9, "right")
        if previous >= 0 and (divider := _divider(steps[previous : number + 1])):
            canvas.axes.plot(
                [-0.5, width - 0.5], [y - 0.5] * 2, "--", color=GREY, linewidth=0.8, zorder=1
            )
            canvas.text(width - 0.4, y - 0.5, divider, 8, "left", "#666666")
        previous = number


def _divider(steps: list[Step]) -> str:
    """The strongest wait between the first of these steps and the last."""
    if steps[0].launch != steps[-1].launch:
        return "launch"
    kinds = {step.kind for step in steps}
    return next((kind for kind in ("barrier", "warp barrier") if kind in kinds), "")
