"""Which thread touched which element, and the value that it found or left there."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw, value_label
from warpbook.findings import Location
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.observers.recorder import Step

_MOST_CELLS, _MOST_PANELS = 256, 12
_PAGE_CELLS, _CELL_INCHES, _LETTERS_A_CELL = 21, 0.52, 6.8
_FILLS = ("#bfdff2", "#f8dca3", "#b5e3d3", "#ecc9dd", "#f7f2ad", "#cfc9f0", "#f6c9a8", "#d3e8a6")

Shade = Callable[[Geometry, int], int]
"""The number that decides a thread's colour."""


@dataclass
class Panel:
    """One launch's loads, stores or atomics on one array."""

    first: Step
    length: int
    lines: set[int] = field(default_factory=set)
    accesses: int = 0
    visitors: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each element, the threads that touched it."""
    bits: dict[int, int] = field(default_factory=dict)
    """For each element, what it held after the last of them."""

    def add(self, step: Step) -> None:
        self.lines.add(step.line)
        self.accesses += step.threads.size
        self.bits |= step.bits_by_element()
        for thread, offset in zip(step.threads.tolist(), step.offsets.tolist(), strict=True):
            for byte in range(offset, offset + step.width, step.element_size):
                self.visitors[byte // step.element_size].add(thread)

    @property
    def title(self) -> str:
        atomics = f"after {self.accesses:,} atomic{'s' * (self.accesses > 1)}"
        verb = {"load": "read", "store": "written", "atomic": atomics}[self.first.kind]
        lines = f"line{'s' * (len(self.lines) > 1)} {', '.join(map(str, sorted(self.lines)))}"
        shared = " (shared)" * (self.first.space == "shared")
        cut = f" (the first {_MOST_CELLS} elements)" * (self.length > _MOST_CELLS)
        return f"{self.first.array}{shared}, {verb} on {lines}{cut}"


def draw(recording: Recording) -> Figure:
    panels = _panels(recording)[:_MOST_PANELS]
    if not panels:
        return nothing_to_draw("The kernel touched no memory yet, so there is nothing to draw.")
    canvas, (shade, colour_key) = Canvas(), _colouring(panels)
    has_launches = len({panel.first.launch for panel in panels}) > 1
    left = top = right = bottom = 0.0
    for panel in panels:
        title = f"launch {panel.first.launch + 1}: " * has_launches + panel.title
        spots, per_row = _spots(panel, recording), _row_length(panel, recording)
        overruns = any(not 0 <= _element(location, panel) < panel.length for location in spots)
        width = max(min(panel.length, per_row) + 4 * overruns, len(title) / _LETTERS_A_CELL)
        if left and left + width > _PAGE_CELLS:
            left, top = 0, bottom
        canvas.text(left, top + 0.3, title, 10, "left")
        bottom = max(bottom, _draw_cells(canvas, panel, spots, shade, (left, top + 1), per_row))
        right, left = max(right, left + width), left + width + 1
    key = f"Above each element is its index, and inside is its value.\n{_tag_key(panels)}"
    canvas.key(0, bottom + 0.2, f"{key} {colour_key}")
    return canvas.finish(0, max(right, 16), bottom + 0.6, _CELL_INCHES)


def _panels(recording: Recording) -> list[Panel]:
    panels: dict[tuple[int, str, str], Panel] = {}
    faulty = {finding.location.array for finding in recording.findings if finding.location}
    for step in recording.steps:
        is_plumbing = step.in_header or step.geometry.blocks > 1 or step.threads.size > 32
        in_full = step.space == "global" or step.array in faulty
        if in_full or (step.array and not is_plumbing):
            new = Panel(step, step.length * in_full)
            panels.setdefault((step.launch, step.array, step.kind), new).add(step)
    for panel in panels.values():
        panel.length = panel.length or max(panel.visitors) + 1
    return list(panels.values())


def _spots(panel: Panel, recording: Recording) -> list[Location]:
    return [
        finding.location
        for finding in recording.findings
        if finding.location and finding.location.array == panel.first.array
        if panel.lines & {*finding.lines}
    ]


def _element(location: Location, panel: Panel) -> int:
    return location.byte // panel.first.element_size


def _row_length(panel: Panel, recording: Recording) -> int:
    shape = recording.shapes.get(panel.first.array, ())
    is_matrix = len(shape) == 2 and shape[0] * shape[1] == panel.length
    natural = shape[1] if is_matrix else panel.length
    return natural if natural <= _PAGE_CELLS else 16


def _colouring(panels: list[Panel]) -> tuple[Shade, str]:
    """The colour goes to the largest unit of which there are several."""
    threads = {thread for panel in panels for each in panel.visitors.values() for thread in each}
    if any(panel.first.geometry.blocks > 1 for panel in panels):
        return lambda geometry, thread: thread // geometry.block_slots, "A colour is a block."
    if len(threads) <= len(_FILLS):
        return lambda _, thread: sorted(threads).index(thread), "A colour is a thread."
    if any(panel.first.geometry.block[1] > 1 for panel in panels):
        return lambda geometry, thread: thread // geometry.block[0], "A colour is a threadIdx.y."
    return lambda geometry, thread: thread // 32, "A colour is a warp."


def _draw_cells(
    canvas: Canvas,
    panel: Panel,
    spots: list[Location],
    shade: Shade,
    origin: tuple[float, float],
    per_row: int,
) -> float:
    """Returns where the next row of panels may start."""
    shown, geometry = min(panel.length, _MOST_CELLS), panel.first.geometry

    def corner(index: int) -> tuple[float, float]:
        return origin[0] + index % per_row, origin[1] + 1.4 * (index // per_row)

    for index in range(shown):
        (x, y), threads = corner(index), panel.visitors.get(index, set())
        fills = {_FILLS[shade(geometry, thread) % len(_FILLS)] for thread in threads} or {"white"}
        canvas.box(x, y, fill=fills.pop() if len(fills) == 1 else "#eeeeee")
        canvas.text(x + 0.5, y - 0.17, str(index), 7, colour="#777777")
        if index in panel.bits:
            canvas.text(x + 0.5, y + 0.36, value_label(panel.bits[index]), 10.5)
        tag = _tag(geometry, threads)
        canvas.text(x + 0.5, y + 0.78, tag, min(8.5, 58 / len(tag)), colour="#444444")
    for location in spots:
        index = _element(location, panel)
        x, y = corner(max(min(index, shown - 1), 0))
        if not 0 <= index < panel.length:  # drawn after the end, whichever end it fell off
            x += 1.3
            canvas.text(x + 0.5, y - 0.17, str(index), 7, colour=RED)
            canvas.text(x + 0.5, y + 0.5, _tag(geometry, set(location.threads)), 8, colour=RED)
            canvas.text(x + 1.2, y + 0.5, "outside the array", align="left", colour=RED)
        canvas.box(x, y, fill="none", edge=RED, heavy=True)
    return corner(shown - 1)[1] + 1.35


def _tag(geometry: Geometry, threads: set[int]) -> str:
    if len(threads) != 1:
        return f"{len(threads)} threads" if threads else "–"
    block, slot = divmod(min(threads), geometry.block_slots)
    y, x = divmod(slot, geometry.block[0])
    return f"b{block} " * (geometry.blocks > 1) + f"t{x}" + f",{y}" * (geometry.block[1] > 1)


def _tag_key(panels: list[Panel]) -> str:
    geometries = [panel.first.geometry for panel in panels]
    tag, meaning = "t2", "threadIdx.x = 2"
    if any(geometry.block[1] > 1 for geometry in geometries):
        tag, meaning = "t2,0", "threadIdx.x = 2 and .y = 0"
    if any(geometry.blocks > 1 for geometry in geometries):
        tag, meaning = f"b1 {tag}", f"block 1, {meaning}"
    return f"Under the value is who touched it: {tag} means {meaning}."
