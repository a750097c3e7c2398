"""Which thread touched which element."""

from collections import defaultdict
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import GREY, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.findings import Spot
from warpbook.simulator.geometry import Geometry

_MOST_CELLS, _MOST_PANELS = 256, 12
_BLOCK_FILLS = ("#bfdff2", "#f8dca3", "#b5e3d3", "#ecc9dd", "#f7f2ad", "#d9d9d9")
_VERBS = {"load": "read", "store": "written", "atomic": "updated atomically"}


@dataclass
class Panel:
    title: str
    array: str
    length: int
    element_size: int
    geometry: Geometry
    lines: set[int] = field(default_factory=set)
    visitors: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each element, the threads that touched it."""


def draw(recording: Recording) -> Figure:
    panels = _panels(recording)[:_MOST_PANELS]
    if not panels:
        return nothing_to_draw("The kernel touched no memory yet, so there is nothing to draw.")
    canvas, y, right = Canvas(), 0.0, 0
    for panel in panels:
        spots = [
            finding.spot
            for finding in recording.findings
            if finding.spot and finding.spot.array == panel.array and panel.lines & {*finding.lines}
        ]
        shape = recording.shapes.get(panel.array, ())
        is_matrix = len(shape) == 2 and shape[0] * shape[1] == panel.length and shape[1] <= 32
        y, width = _draw_panel(canvas, panel, spots, y, shape[1] if is_matrix else 32)
        right = max(right, width)
    key = "Each cell is an element: its index above, and inside, the threadIdx that touched it."
    if any(panel.geometry.blocks > 1 for panel in panels):
        key += "\nThe colour, and the small number in the corner, give the block."
    canvas.text(0, y + 0.3, key, 8.5, "left", "#666666")
    return canvas.finish(0, right, y + 0.8, min(0.46, 11 / right))


def _panels(recording: Recording) -> list[Panel]:
    panels: dict[tuple[int, str, str], Panel] = {}
    faulty = {finding.spot.array for finding in recording.findings if finding.spot}
    launches = len({step.launch for step in recording.steps})
    for step in recording.steps:
        is_plumbing = step.in_header or step.geometry.blocks > 1 or step.threads.size > 32
        if step.space == "global" or step.array in faulty or (step.array and not is_plumbing):
            title = f"{step.array}{' (shared)' * (step.space == 'shared')}, {_VERBS[step.kind]}"
            title = f"launch {step.launch + 1}: " * (launches > 1) + title
            length = step.length if step.space == "global" or step.array in faulty else 0
            new = Panel(title, step.array, length, step.element_size, step.geometry)
            panel = panels.setdefault((step.launch, step.array, step.kind), new)
            panel.lines.add(step.line)
            for thread, offset in zip(step.threads.tolist(), step.offsets.tolist(), strict=True):
                for byte in range(offset, offset + step.width, step.element_size):
                    panel.visitors[byte // step.element_size].add(thread)
    for panel in panels.values():
        panel.length = panel.length or max(panel.visitors) + 1
    return list(panels.values())


def _draw_panel(
    canvas: Canvas, panel: Panel, spots: list[Spot], top: float, per_row: int
) -> tuple[float, int]:
    """Returns where the next panel starts, and this one's width."""
    lines = ", ".join(map(str, sorted(panel.lines)))
    cut = f" (the first {_MOST_CELLS} elements)" * (panel.length > _MOST_CELLS)
    canvas.text(
        0,
        top + 0.3,
        f"{panel.title} on line{'s' * (len(panel.lines) > 1)} {lines}{cut}",
        10,
        "left",
    )
    shown = min(panel.length, _MOST_CELLS)
    width, rows = min(shown, per_row), -(-shown // per_row)

    def corner(index: int) -> tuple[float, float]:
        return index % per_row, top + 1.1 + 1.45 * (index // per_row)

    for index in range(shown):
        _draw_cell(canvas, panel, index, *corner(index))
    for spot in spots:
        index = spot.byte // panel.element_size
        x, y = corner(max(min(index, shown - 1), 0))
        if not 0 <= index < panel.length:  # drawn after the end, whichever end it fell off
            x += 1.3
            canvas.text(x + 0.5, y - 0.2, str(index), 7, colour=RED)
            canvas.text(x + 0.5, y + 0.5, _label(panel.geometry, set(spot.threads)), colour=RED)
            canvas.text(x + 1.2, y + 0.5, "outside the array", align="left", colour=RED)
            width = max(width, int(x) + 5)
        canvas.box(x, y, fill="none", edge=RED, heavy=True)
    return top + 1.05 + 1.45 * rows, width


def _draw_cell(canvas: Canvas, panel: Panel, index: int, x: float, y: float) -> None:
    threads, geometry = panel.visitors.get(index, set()), panel.geometry
    blocks = {thread // geometry.block_slots for thread in threads}
    fill = _BLOCK_FILLS[min(blocks) % len(_BLOCK_FILLS)] if len(blocks) == 1 else "#eeeeee"
    canvas.box(x, y, fill=fill if threads else "white")
    canvas.text(x + 0.5, y - 0.2, str(index), 6.5, colour="#777777")
    label = _label(geometry, threads)
    canvas.text(
        x + 0.5, y + 0.5, label, 9 if len(label) < 4 else 6.5, colour="black" if threads else GREY
    )
    if geometry.blocks > 1 and len(blocks) == 1:
        canvas.text(x + 0.06, y + 0.86, str(min(blocks)), 5.5, "left", "#555555")


def _label(geometry: Geometry, threads: set[int]) -> str:
    if len(threads) != 1:
        return f"{len(threads)}\nthr." if threads else "–"
    y, x = divmod(min(threads) % geometry.block_slots, geometry.block[0])
    return f"{x},{y}" if geometry.block[1] > 1 else str(x)
