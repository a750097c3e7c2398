"""How values flow from load to store, from barrier to barrier, and from shuffle to shuffle."""

from collections import defaultdict

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.simulator.observers.recorder import Node, Step

_MOST_COLUMNS, _MOST_ROWS, _MOST_LABELLED = 64, 24, 32
_ROW_INCHES = 0.7
_FILLS = {"global": "#f8dca3", "shared": "#bfdff2", "": "#b5e3d3"}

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
    width, useful = int(max(x for x, _ in places.values())) + 1, _reaching_the_end(nodes, steps)
    cell = min(0.55, 9.5 / width)
    canvas, size = Canvas(), min(62 * cell, 22)
    reach = size / 2 / 72 / _ROW_INCHES  # lines end at a marker's edge, clear of its neighbours
    for is_useful, style in ((False, (GREY, 0.5, 0.35)), (True, (BLUE, 1.2, 0.9))):
        edges = [
            ((places[parent][0], places[parent][1] + reach), (x, y - reach))
            for number, (x, y) in places.items()
            for parent in nodes[number].parents
            if parent in places and (number in useful) == is_useful
        ]
        canvas.axes.add_collection(
            LineCollection(edges, colors=style[0], linewidths=style[1], alpha=style[2])
        )
    for number, (x, y) in places.items():
        node, step = nodes[number], steps[nodes[number].step]
        is_faulty = _is_faulty(node, step, recording)
        edge = RED if is_faulty else INK if number in useful else "#cccccc"
        fill = _FILLS[step.space] if number in useful else "white"
        canvas.axes.plot(
            x,
            y,
            "s" if step.space else "o",
            ms=size,
            mfc=fill,
            mec=edge,
            mew=2.5 if is_faulty else 0.7,
            zorder=3 + is_faulty,
        )
        if width <= _MOST_LABELLED:
            canvas.text(
                x,
                y,
                _value(node, step),
                min(9, 24 * cell),
                colour=INK if number in useful else GREY,
            )
    _label_rows(canvas, rows, steps, width, cell)
    key = (
        "Squares are memory, circles are the registers of lanes. Grey values never reach an output."
    )
    if len(places) < len(nodes):
        key += " The picture is cut off."
    canvas.text(-0.5 - 1.9 / cell, len(rows) + 0.4, key, 8.5, "left", "#666666")
    return canvas.finish(
        -0.5 - 1.9 / cell, width - 0.5 + 0.7 / cell, len(rows) + 0.7, cell, _ROW_INCHES
    )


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


def _reaching_the_end(nodes: list[Node], steps: list[Step]) -> set[int]:
    useful = {
        n
        for n, node in enumerate(nodes)
        if steps[node.step].space == "global" and not node.is_input
    }
    for number in reversed(range(len(nodes))):
        if number in useful:
            useful.update(nodes[number].parents)
    return useful


def _is_faulty(node: Node, step: Step, recording: Recording) -> bool:
    return any(
        finding.spot is not None
        and (finding.spot.array, finding.spot.byte // step.element_size) == (step.array, node.place)
        and node.thread in finding.spot.threads
        and step.line in finding.lines
        for finding in recording.findings
    )


def _value(node: Node, step: Step) -> str:
    if node.bits is None:
        return "+=" * (step.kind == "atomic")
    is_small_integer = node.bits < 1 << 23  # as a float it would be subnormal
    number = node.bits if is_small_integer else float(np.uint32(node.bits).view(np.float32))
    return (
        f"{number:.0f}" if abs(number) < 1000 and number == round(number) else f"{number:.1f}"[:4]
    )


def _label_rows(
    canvas: Canvas, rows: dict[Row, float], steps: list[Step], width: int, cell: float
) -> None:
    previous = -1
    for (number, array), y in rows.items():
        step = steps[number]
        label = array or f"{step.array or 'sent by shuffle'}, line {step.line}"
        canvas.text(-0.5 - 0.12 / cell, y, label, 9, "right")
        if previous >= 0:
            is_barrier = any(each.kind == "barrier" for each in steps[previous:number])
            if (
                divider := "launch"
                if step.launch != steps[previous].launch
                else "barrier" * is_barrier
            ):
                canvas.axes.plot(
                    [-0.5, width - 0.5], [y - 0.5] * 2, "--", color=GREY, linewidth=0.8, zorder=1
                )
                canvas.text(width - 0.4, y - 0.5, divider, 8, "left", "#666666")
        previous = number
