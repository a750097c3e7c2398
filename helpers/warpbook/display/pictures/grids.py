"""How a panel is laid out: whole where it fits, and else as a map with one part enlarged."""

import math
from dataclasses import dataclass, replace

from warpbook.display.figures import text_pixels
from warpbook.display.pictures.canvas import NORMAL, SMALL, WIDTH
from warpbook.display.pictures.looks import State
from warpbook.display.pictures.naming import tag
from warpbook.display.pictures.panels import Panel
from warpbook.simulator.arrays import field_at, unravel

TITLE, INDEX, LINE, GAP = 17, 12, 12.5, 8
_NARROWEST, _ROOMY, _MOST_BEFORE, _WINDOW_COLUMNS = 26, 40, 3, 8
_MAP_WIDTH, _MAP_HEIGHT, _LEAST_MAP = 128, 100, 14
_MOST_CELLS = 256
"""How many cells a whole panel may have."""


@dataclass(frozen=True)
class Grid:
    """Sizes are in pixels."""

    panel: Panel
    title: str
    cells: int
    """Of a shared array, only the part that is used."""
    row_length: int
    rows: range
    columns: range
    """With `rows`, the part that is drawn cell by cell."""
    cell_width: float = _NARROWEST
    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    """With `before`, the cells outside the array that are drawn."""
    is_after_below: bool = False
    is_stacked: bool = False
    """A thread's block has a line of its own, which makes a cell narrower."""

    @property
    def has_flat_index(self) -> bool:
        """A pointer's index is flat, as the kernel computes it."""
        return self.panel.array.is_argument or len(self.panel.array.shape) < 2

    @property
    def all_rows(self) -> int:
        return -(-self.cells // self.row_length)

    @property
    def has_map(self) -> bool:
        return len(self.rows) * len(self.columns) < self.cells

    @property
    def map_size(self) -> tuple[float, float]:
        """Its cells are square, unless it would be too flat or too thin to see."""
        if not self.has_map:
            return 0, 0
        tallest = min(_MAP_HEIGHT, max(len(self.rows), 2) * self.cell_height)
        step = min(_MAP_WIDTH / self.row_length, tallest / self.all_rows)
        return max(step * self.row_length, _LEAST_MAP), max(step * self.all_rows, _LEAST_MAP)

    @property
    def map_caption(self) -> str:
        shape = " x ".join(f"{length:,}" for length in self.panel.array.shape)
        return shape if len(self.panel.array.shape) > 1 else f"{shape}, {self.row_length} a row"

    @property
    def cell_height(self) -> float:
        lines = 3 if self.is_stacked else 2
        if self.panel.states[State.WRONG].any():
            lines += 1
        return LINE * lines + 2

    @property
    def shown(self) -> list[int]:
        cells = (row * self.row_length + column for row in self.rows for column in self.columns)
        return [cell for cell in cells if cell < self.cells]

    @property
    def left(self) -> float:
        """Where the first column begins."""
        left = 0.0
        if self.has_map:
            left += max(self.map_size[0], text_pixels(self.map_caption, SMALL)) + GAP
        if self.before:
            left += len(self.before) * self.cell_width + GAP
        return left + self.gutter

    @property
    def gutter(self) -> float:
        return (
            text_pixels(self.row_name(self.rows[-1]), SMALL) + 4
            if self.all_rows > 1 and self.rows
            else 0
        )

    @property
    def right(self) -> float:
        return self.left + len(self.columns) * self.cell_width

    @property
    def width(self) -> float:
        after = len(self.after) * self.cell_width
        width = (
            max(self.right, after)
            if self.is_after_below
            else self.right + after + GAP * bool(after)
        )
        return max(width, text_pixels(self.title, NORMAL), self.outside_width)

    @property
    def height(self) -> float:
        height = max(
            INDEX + len(self.rows) * self.cell_height if self.rows else 0,
            self.map_size[1] + INDEX + 4 if self.has_map else 0,
        )
        if self.is_after_below:
            height += INDEX + self.cell_height + 2
        return TITLE + height + (LINE if self.outside_words else 0) + 4

    @property
    def outside_words(self) -> str:
        outside = sum(not 0 <= cell < self.panel.array.cells for cell in self.panel.dropped)
        hidden = outside - len(self.before) - len(self.after)
        if hidden:
            return f"outside the array, with {hidden:,} more"
        return "outside the array" if outside else ""

    @property
    def outside_width(self) -> float:
        return text_pixels(self.outside_words, SMALL)

    def row_name(self, row: int) -> str:
        array = self.panel.array
        number = row * self.row_length * array.cell_size // array.dtype.itemsize
        if self.has_flat_index:
            return f"{number} +"
        return "".join(f"[{index}]" for index in unravel(number, array.shape)[:-1])

    def column_name(self, cell: int) -> str:
        array = self.panel.array
        number, within = divmod(cell * array.cell_size, array.dtype.itemsize)
        return f"{number}{field_at(array.dtype, within)[0]}"

    def stray_name(self, cell: int) -> str:
        array = self.panel.array
        if self.has_flat_index:
            return self.column_name(cell)
        number = cell * array.cell_size // array.dtype.itemsize
        return ",".join(map(str, unravel(number, array.shape)))

    def texts(self, cell: int) -> tuple[str, str, str]:
        """Its value, who touched it, and its right value if that is another."""
        panel = self.panel
        threads = panel.dropped.get(cell) or panel.faulty.get(cell) or panel.visitors(cell)
        who = tag(panel.launch.geometry, sorted({*threads}))
        if self.is_stacked:
            who = who.replace(" ", "\n")
        if not 0 <= cell < self.cells:
            return "", who, ""
        return panel.label(cell), who, panel.wanted(cell)


def grid_of(panel: Panel, title: str, most_rows: int) -> Grid:
    """With no rows at all, a panel is only its map."""
    array, cells = panel.array, _used_cells(panel)
    if not cells:
        return _with_strays(_measured(Grid(panel, title, 0, 1, range(0), range(0))))
    per_element = array.dtype.itemsize // array.cell_size
    if len(array.shape) > 1:
        lengths = [array.cells // math.prod(array.shape[:-1])]
    else:
        wrapped = [max(length // per_element, 1) * per_element for length in (16, 12, 8, 4)]
        lengths = [cells, *(length for length in wrapped if length < cells)]
    for length in lengths if cells <= _MOST_CELLS else ():
        rows = -(-cells // length)
        if rows <= max(most_rows, 1):
            grid = _measured(Grid(panel, title, cells, length, range(rows), range(length)))
            if grid.right > WIDTH and len(array.shape) > 1:
                grid = _measured(replace(grid, is_stacked=True))
            if grid.right <= WIDTH:
                return _with_strays(grid)
    if len(array.shape) < 2:
        elements = -(-cells // per_element)
        lengths = [min(per_element << (elements.bit_length() + 1) // 2, cells)]
    return _with_strays(_window(panel, title, cells, lengths[0], min(most_rows, 3)))


def _used_cells(panel: Panel) -> int:
    array = panel.array
    is_inside = all(0 <= cell < array.cells for cell in panel.dropped)
    if array.space == "shared" and len(array.shape) < 2 and is_inside:
        return min(max(*panel.visits[0][-1:].tolist(), *panel.dropped, 0) + 1, array.cells)
    return array.cells


def _window(panel: Panel, title: str, cells: int, row_length: int, rows: int) -> Grid:
    focus = next(iter([*panel.trouble, *panel.visits[0][:1].tolist()]), 0)
    row, column = divmod(min(max(focus, 0), cells - 1), row_length)
    its_rows = _around(row, rows, -(-cells // row_length))
    for count in range(_WINDOW_COLUMNS if rows else 0, -1, -1):
        grid = _measured(
            Grid(panel, title, cells, row_length, its_rows, _around(column, count, row_length))
        )
        if grid.right <= WIDTH:
            break
    return grid


def _around(index: int, count: int, length: int) -> range:
    first = max(min(index - count // 2, length - count), 0)
    return range(first, min(first + count, length))


def _measured(grid: Grid) -> Grid:
    """With cells wide enough for what is written in them."""
    panel, dropped = grid.panel, sorted(grid.panel.dropped)
    before = tuple(cell for cell in dropped if cell < 0)[-_MOST_BEFORE:]
    strays = [*before, *[cell for cell in dropped if cell >= panel.array.cells][:16]]
    texts = {
        text
        for cell in (*grid.shown, *strays)
        for each in grid.texts(cell)
        for text in each.splitlines()
    }
    texts |= {*map(grid.column_name, grid.columns), *map(grid.stray_name, strays)}
    width = max((text_pixels(text, SMALL) + 4 for text in texts), default=0)
    least = _ROOMY if len(grid.columns) + len(strays) <= 6 else _NARROWEST
    return replace(grid, cell_width=max(width, least), before=before)


def _with_strays(grid: Grid) -> Grid:
    """Those past the end follow the last row if they fit there, and else get a row of their own."""
    after = tuple(sorted(cell for cell in grid.panel.dropped if cell >= grid.panel.array.cells))[
        :16
    ]
    beside = int((WIDTH - grid.right - GAP) // grid.cell_width)
    if not after or (grid.rows and beside >= min(len(after), 6)):
        return replace(grid, after=after[: max(beside, 0)])
    return replace(grid, after=after[: int(WIDTH // grid.cell_width)], is_after_below=True)
