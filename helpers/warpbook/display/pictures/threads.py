"""Which thread touched which element, and the value that it found or left there."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.display.pictures.omissions import omissions
from warpbook.display.pictures.panels import Panel, panels_of
from warpbook.display.pictures.values import UNSET
from warpbook.simulator.arrays import field_at, unravel
from warpbook.simulator.geometry import Geometry
from warpbook.words import plural

_MOST_PANELS, _MOST_ROWS, _MOST_OUTSIDE = 12, 12, 4
_WINDOW_ROWS, _WINDOW_COLUMNS = 3, 6
_PAGE_CELLS, _CELL_INCHES, _LETTERS_A_CELL, _ROW = 21, 0.52, 6.8, 1.4
_MAP_WIDTH, _MAP_HEIGHT = 3.6, 3.6
_FILLS = ("#bfdff2", "#f8dca3", "#b5e3d3", "#ecc9dd", "#f7f2ad", "#cfc9f0", "#f6c9a8", "#d3e8a6")
_MIXED, _UNRECORDED, _FAINT = "#e4e4e4", "#b8b8b8", "#777777"

Shade = Callable[[Geometry, np.ndarray], np.ndarray]
"""The numbers that decide some threads' colours."""


@dataclass(frozen=True)
class Layout:
    """The array as rows, and the window of it that is drawn cell by cell."""

    cells: int
    row_length: int
    rows: range
    columns: range

    @property
    def all_rows(self) -> int:
        return -(-self.cells // self.row_length)

    @property
    def has_map(self) -> bool:
        return (len(self.rows), len(self.columns)) != (self.all_rows, self.row_length)


def draw(recording: Recording) -> Figure:
    all_panels = panels_of(recording)
    if not all_panels:
        return nothing_to_draw("The kernel touched no memory yet, so there is nothing to draw.")
    # A fault is in the last launch, so the earlier ones give way.
    panels = all_panels[-_MOST_PANELS:] if recording.findings else all_panels[:_MOST_PANELS]
    canvas, (shade, colour_key) = Canvas(), _colouring(panels)
    has_launches = len({panel.launch_number for panel in all_panels}) > 1
    layouts = [_layout(panel) for panel in panels]
    left = top = right = bottom = 0.0
    for panel, layout in zip(panels, layouts, strict=True):
        title = f"launch {panel.launch_number + 1}: {panel.title}" if has_launches else panel.title
        drawing = _PanelDrawing(canvas, panel, layout, shade)
        width = max(drawing.width, len(title) / _LETTERS_A_CELL)
        if left and left + width > _PAGE_CELLS:
            left, top = 0, bottom
        canvas.text(left, top + 0.3, title, 10, "left")
        bottom = max(bottom, drawing.draw(left, top + 1))
        right, left = max(right, left + width), left + width + 1
    key = ["Above each element is its index, and inside is its latest value."]
    key.append(f"{_tag_key(panels)} {colour_key}")
    shades = (shade(panel.launch.geometry, panel.visits[1]) for panel in panels)
    if any(each.max(initial=0) >= len(_FILLS) for each in shades):
        key[-1] += f" The colours repeat after {len(_FILLS)}."
    if any(layout.has_map for layout in layouts):
        key.append(
            "A large array is drawn small, with its framed part enlarged beside it. "
            "White is untouched, and light grey has several colours."
        )
    key += omissions(recording.timeline)
    if recording.timeline.is_cut_short or not all(panel.launch.is_whole for panel in panels):
        key.append("Dark grey was touched only in the part of the run that is not drawn.")
    if len(all_panels) > len(panels):
        key.append(f"The picture leaves out {plural(len(all_panels) - len(panels), 'more panel')}.")
    right = max(right, 16)
    return canvas.finish(0, right, canvas.key(0, bottom, key, right, _CELL_INCHES), _CELL_INCHES)


def _layout(panel: Panel) -> Layout:
    array, (visited, _) = panel.array, panel.visits
    inside = [cell for cell in panel.dropped if 0 <= cell < array.cells]
    cells = array.cells
    if not cells:
        return Layout(0, 1, range(0), range(1))
    if array.space == "shared" and len(array.shape) < 2 and len(inside) == len(panel.dropped):
        cells = max(*visited[-1:].tolist(), *inside, 0) + 1  # the part that is used
    natural = cells // math.prod(array.shape[:-1]) if len(array.shape) > 1 else cells
    row_length = natural if 0 < natural <= _PAGE_CELLS else 16
    if -(-cells // row_length) <= _MOST_ROWS and (
        len(array.shape) < 2 or natural % row_length == 0
    ):
        return Layout(cells, row_length, range(-(-cells // row_length)), range(row_length))
    row_length = natural if len(array.shape) > 1 else 1 << (cells.bit_length() + 1) // 2
    rows = -(-cells // row_length)
    focus = next(iter([*panel.faulty, *panel.dropped, *visited[:1].tolist()]), 0)
    row, column = divmod(min(max(focus, 0), cells - 1), row_length)
    window = _around(row, _WINDOW_ROWS, rows), _around(column, _WINDOW_COLUMNS, row_length)
    return Layout(cells, row_length, *window)


def _around(index: int, count: int, length: int) -> range:
    first = max(min(index - count // 2, length - count), 0)
    return range(first, min(first + count, length))


class _PanelDrawing:
    def __init__(self, canvas: Canvas, panel: Panel, layout: Layout, shade: Shade) -> None:
        self._canvas, self._panel, self._layout, self._shade = canvas, panel, layout, shade
        self._geometry = panel.launch.geometry
        before = sorted(cell for cell in panel.dropped if cell < 0)
        after = sorted(cell for cell in panel.dropped if cell >= panel.array.cells)
        self._before, self._after = before[-_MOST_OUTSIDE:], after[:_MOST_OUTSIDE]
        self._outside = len(before) + len(after)
        self._map_width = _MAP_WIDTH + 0.3 if layout.has_map else 0
        self._indent = len(self._before) + 0.3 if self._before else 0
        overhang = len(self._after) + 0.3 if self._after else 0
        self.width = self._map_width + self._indent + len(layout.columns) + overhang

    def draw(self, left: float, top: float) -> float:
        """Returns where the next row of panels may start."""
        layout, first = self._layout, left + self._map_width + self._indent
        end = first
        for y, row in enumerate(layout.rows):
            for x, column in enumerate(layout.columns):
                if (cell := row * layout.row_length + column) < layout.cells:
                    self._cell(cell, first + x, top + _ROW * y)
                    end = first + x + 1.3
        last = top + _ROW * max(len(layout.rows) - 1, 0)
        for x, cell in enumerate(self._before):
            self._stray(cell, first - self._indent + x, top)
        for x, cell in enumerate(self._after):
            self._stray(cell, end + x, last)
        bottom = last + 1.35
        if self._outside:
            hidden = self._outside - len(self._before) - len(self._after)
            words = f"outside the array, with {hidden:,} more" if hidden else "outside the array"
            if self._after:
                self._canvas.text(end + len(self._after), last + 1.3, words, 9, "right", RED)
            else:
                self._canvas.text(first - self._indent, last + 1.3, words, 9, "left", RED)
            bottom += 0.4
        return max(bottom, self._map(left, top - 0.2)) if layout.has_map else bottom

    def _cell(self, cell: int, x: float, y: float) -> None:
        canvas, panel = self._canvas, self._panel
        threads, label = panel.visitors(cell), panel.label(cell)
        is_others = not threads and self._others[cell]
        canvas.box(x, y, fill=_UNRECORDED if is_others else self._fill(threads))
        index = self._index(cell)
        canvas.text(x + 0.5, y - 0.17, index, min(7, 56 / len(index)), colour=_FAINT)
        if label:
            colour = RED if label == UNSET else INK
            canvas.text(x + 0.5, y + 0.36, label, min(10.5, 50 / len(label)), colour=colour)
        if not is_others:
            tag = _tag(self._geometry, threads or panel.dropped.get(cell, []))
            canvas.text(x + 0.5, y + 0.78, tag, min(8.5, 58 / len(tag)), colour="#444444")
        if cell in panel.faulty or cell in panel.dropped:
            canvas.box(x, y, fill="none", edge=RED, heavy=True)

    def _stray(self, cell: int, x: float, y: float) -> None:
        index, tag = self._index(cell), _tag(self._geometry, self._panel.dropped[cell])
        self._canvas.text(x + 0.5, y - 0.17, index, min(7, 56 / len(index)), colour=RED)
        self._canvas.text(x + 0.5, y + 0.5, tag, min(8, 54 / len(tag)), colour=RED)
        self._canvas.box(x, y, fill="none", edge=RED, heavy=True)

    def _map(self, left: float, top: float) -> float:
        layout, panel = self._layout, self._panel
        colours = np.array([to_rgb(each) for each in (*_FILLS, _MIXED, _UNRECORDED, "white", RED)])
        mixed, unrecorded, white, red = range(len(_FILLS), len(colours))
        picks = np.full(layout.all_rows * layout.row_length, white)
        picks[: layout.cells][self._others[: layout.cells]] = unrecorded
        cells, threads = panel.visits
        shades = self._shade(self._geometry, threads)[cells < layout.cells]
        cells = cells[cells < layout.cells]
        picks[cells] = shades % len(_FILLS)
        picks[cells[1:][(cells[1:] == cells[:-1]) & (shades[1:] != shades[:-1])]] = mixed
        picks[[cell for cell in (*panel.faulty, *panel.dropped) if 0 <= cell < layout.cells]] = red
        step = min(_MAP_WIDTH / layout.row_length, _MAP_HEIGHT / layout.all_rows)
        # A very flat or very tall array is stretched, so that it can be seen at all.
        width, height = max(step * layout.row_length, 1), max(step * layout.all_rows, 1)
        self._canvas.image(colours[picks.reshape(layout.all_rows, -1)], left, top, width, height)
        across, down = width / layout.row_length, height / layout.all_rows
        corner = left + across * layout.columns.start, top + down * layout.rows.start
        self._canvas.frame(*corner, across * len(layout.columns), down * len(layout.rows))
        shape = " x ".join(f"{length:,}" for length in panel.array.shape)
        caption = (
            f"{shape}, in rows of {layout.row_length}" if len(panel.array.shape) < 2 else shape
        )
        self._canvas.text(left, top + height + 0.25, caption, 8, "left", _FAINT)
        return top + height + 0.65

    @cached_property
    def _others(self) -> np.ndarray:
        """For each cell, whether it was touched, though perhaps not while the record ran."""
        flags, touched = np.zeros(self._layout.cells, bool), self._panel.touched_by_any_block
        flags[touched[touched < flags.size]] = True
        return flags

    def _fill(self, threads: list[int]) -> str:
        shades = set(self._shade(self._geometry, np.array(threads, int)).tolist())
        if len(shades) > 1:
            return _MIXED
        return _FILLS[shades.pop() % len(_FILLS)] if shades else "white"

    def _index(self, cell: int) -> str:
        """A pointer's index is flat, as the kernel computes it."""
        array = self._panel.array
        number, within = divmod(cell * array.cell_size, array.dtype.itemsize)
        indexes = (number,) if array.is_argument else unravel(number, array.shape)
        return ",".join(map(str, indexes)) + field_at(array.dtype, within)[0]


def _colouring(panels: list[Panel]) -> tuple[Shade, str]:
    """The colour goes to the largest unit of which there are several."""
    seen = np.unique(np.concatenate([panel.visits[1] for panel in panels]))
    geometries = [panel.launch.geometry for panel in panels]
    if any(geometry.blocks > 1 for geometry in geometries):
        return lambda geometry, threads: threads // geometry.block_slots, "A colour is a block."
    if seen.size <= len(_FILLS):
        return lambda _, threads: np.searchsorted(seen, threads), "A colour is a thread."
    if any(geometry.block[1] > 1 and geometry.block[2] == 1 for geometry in geometries):
        return lambda geometry, threads: threads // geometry.block[0], "A colour is a threadIdx.y."
    return lambda _, threads: threads // 32, "A colour is a warp."


def _axes(geometry: Geometry) -> int:
    return max((axis + 1 for axis in range(3) if geometry.block[axis] > 1), default=1)


def _tag(geometry: Geometry, threads: list[int]) -> str:
    if len(threads) != 1:
        return f"{len(threads)} threads" if threads else "–"
    block, slot = divmod(threads[0], geometry.block_slots)
    indexes = unravel(slot, geometry.block[::-1])[::-1][: _axes(geometry)]
    thread = f"t{','.join(map(str, indexes))}"
    return f"b{block} {thread}" if geometry.blocks > 1 else thread


def _tag_key(panels: list[Panel]) -> str:
    geometries = [panel.launch.geometry for panel in panels]
    tag, meaning = {
        1: ("t2", "threadIdx.x = 2"),
        2: ("t2,0", "threadIdx.x = 2 and .y = 0"),
        3: ("t2,0,1", "threadIdx.x = 2, .y = 0 and .z = 1"),
    }[max(map(_axes, geometries))]
    if any(geometry.blocks > 1 for geometry in geometries):
        tag, meaning = f"b1 {tag}", f"block 1, {meaning}"
    counted = (
        " Blocks are counted along x first."
        if any(g.grid[0] < g.blocks for g in geometries)
        else ""
    )
    return f"Under the value is who touched it: {tag} means {meaning}.{counted}"
