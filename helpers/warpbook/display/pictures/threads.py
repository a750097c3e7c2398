"""Which thread touched which element, and the value that it found or left there."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.colors import to_rgb

from warpbook.checking.recording import Recording
from warpbook.display.figures import INK
from warpbook.display.pictures.canvas import (
    NORMAL,
    SMALL,
    WIDTH,
    Canvas,
    Point,
    fitting_size,
    legend_height,
    paragraph_height,
)
from warpbook.display.pictures.grids import GAP, INDEX, LINE, TITLE, Grid, grid_of
from warpbook.display.pictures.looks import ALARM, FAINT, FILLS, State
from warpbook.display.pictures.naming import axes_of
from warpbook.display.pictures.omissions import omissions
from warpbook.display.pictures.panels import Panel, panels_of
from warpbook.simulator.geometry import Geometry
from warpbook.words import plural

_MOST_PANELS, _BETWEEN = 12, 18
_DETAILS = ((12, 12, 12), (4, 4, 4), (3, 4, 2), (2, 4, 1), (2, 4, 0), (2, 1, 0), (1, 0, 0))
"""From the roomiest layout down: the most rows with a fault, of a small array, and of any other."""
_SMALL_ARRAY = 32
_COLOURS = ("#bfdff2", "#f8dca3", "#b5e3d3", "#f7f2ad", "#a9c4f5", "#d3e8a6", "#a8e6ea", "#8fd3b6")
"""None is red or violet, which mean something."""
_MIXED = "#e4e4e4"
_ON_A_MAP = {
    State.UNRECORDED: FILLS[State.UNRECORDED],
    State.PADDING: FILLS[State.PADDING],
    State.FAULTY: ALARM,
    State.WRONG: FILLS[State.WRONG],
    State.UNSET: FILLS[State.UNSET],
}
"""A cell of a map has one colour, so the later ones cover the earlier."""

Shade = Callable[[Geometry, np.ndarray], np.ndarray]
"""The numbers that decide some threads' colours."""


def draw(canvas: Canvas, recording: Recording) -> None:
    panels = panels_of(recording)
    if not panels:
        canvas.paragraph(
            "The kernel touched no memory yet, so there is nothing to draw.", NORMAL, INK
        )
        return
    shade, colour_key = _colouring(panels)
    for grids in _layouts(panels):
        key = [*_key(grids, shade, colour_key), *omissions(recording.timeline)]
        if len(grids) < len(panels):
            key.append(f"The picture leaves out {plural(len(panels) - len(grids), 'panel')}.")
        places, height = _packed(grids)
        states = _states(grids)
        if height + legend_height(states) + paragraph_height(" ".join(key)) <= canvas.room:
            break
    for grid, (left, top) in zip(grids, places, strict=True):
        _draw_panel(canvas, grid, shade, left, canvas.top + top)
    canvas.top += height
    canvas.legend(states)
    canvas.paragraph(" ".join(key))


def _layouts(panels: list[Panel]) -> Iterator[list[Grid]]:
    """Ever smaller ones: first with less detail, and then with fewer panels."""
    has_launches = len({panel.launch_number for panel in panels}) > 1
    is_troubled = any(panel.trouble for panel in panels)
    # A fault is in the last launch, so the earlier ones give way.
    numbers = range(len(panels))[:: -1 if is_troubled else 1]
    ranked = sorted(numbers, key=lambda number: not panels[number].trouble)[:_MOST_PANELS]
    for troubled_rows, small_rows, plain_rows in _DETAILS:
        grids = {}
        for number in sorted(ranked):
            panel = panels[number]
            launch = f"launch {panel.launch_number + 1}: " if has_launches and panel.events else ""
            rows = small_rows if panel.array.cells <= _SMALL_ARRAY else plain_rows
            if panel.trouble:
                rows = max(rows, troubled_rows)
            grids[number] = grid_of(panel, launch + panel.title, rows)
        yield list(grids.values())
    for count in range(len(ranked) - 1, 0, -1):
        yield [grids[number] for number in sorted(ranked[:count])]


def _packed(grids: list[Grid]) -> tuple[list[Point], float]:
    places, left, top, bottom = [], 0.0, 0.0, 0.0
    for grid in grids:
        if left and left + grid.width > WIDTH:
            left, top = 0, bottom
        places.append((left, top))
        left, bottom = left + grid.width + _BETWEEN, max(bottom, top + grid.height)
    return places, bottom + 2


def _states(grids: list[Grid]) -> set[State]:
    states = {State.OUTSIDE for grid in grids if grid.outside_words}
    for grid in grids:
        for state, flags in grid.panel.states.items():
            is_mapped = grid.has_map and state in _ON_A_MAP
            if flags[: grid.cells].any() if is_mapped else flags[grid.shown].any():
                states.add(state)
    return states


def _draw_panel(canvas: Canvas, grid: Grid, shade: Shade, left: float, top: float) -> None:
    canvas.text(left, top + TITLE / 2, grid.title, NORMAL, "left")
    first, cells_top = left + grid.left, top + TITLE + INDEX
    if grid.has_map:
        _draw_map(canvas, grid, shade, left, top + TITLE + 2)
    width, height = grid.cell_width, grid.cell_height
    for x, column in enumerate(grid.columns):
        name = grid.column_name(column)
        canvas.text(first + width * (x + 0.5), cells_top - 6, name, colour=FAINT)
    for y, row in enumerate(grid.rows if grid.gutter else ()):
        middle = cells_top + height * (y + 0.5)
        canvas.text(first - 4, middle, grid.row_name(row), align="right", colour=FAINT)
    for cell in grid.shown:
        row, column = divmod(cell, grid.row_length)
        x, y = column - grid.columns.start, row - grid.rows.start
        _draw_cell(
            canvas,
            grid,
            cell,
            _fill(grid.panel, cell, shade),
            (first + width * x, cells_top + height * y),
        )
    if grid.outside_words:
        _draw_strays(canvas, grid, left, top)


def _draw_strays(canvas: Canvas, grid: Grid, left: float, top: float) -> None:
    """The places outside the array that threads aimed at."""
    bottom, first, cells_top = top + grid.height - 4, left + grid.left, top + TITLE + INDEX
    width, height = grid.cell_width, grid.cell_height
    start = first - grid.gutter - GAP - width * len(grid.before)
    strays = {cell: (start + width * x, cells_top) for x, cell in enumerate(grid.before)}
    corner = left + grid.right + GAP, cells_top + height * (len(grid.rows) - 1)
    if grid.is_after_below:
        corner = left, bottom - LINE - height
    strays |= {cell: (corner[0] + width * x, corner[1]) for x, cell in enumerate(grid.after)}
    for cell, place in strays.items():
        canvas.text(place[0] + width / 2, place[1] - 6, grid.stray_name(cell), colour=ALARM)
        _draw_cell(canvas, grid, cell, "white", place)
    words_left = 0.0
    if grid.after and not grid.is_after_below:
        words_left = max(grid.right + GAP + width * len(grid.after) - grid.outside_width, 0)
    canvas.text(left + words_left, bottom - 5, grid.outside_words, align="left", colour=ALARM)


def _draw_cell(canvas: Canvas, grid: Grid, cell: int, fill: str, corner: Point) -> None:
    panel, (left, top), width = grid.panel, corner, grid.cell_width
    states = [State.OUTSIDE]
    if 0 <= cell < grid.cells:
        states = [state for state, flags in panel.states.items() if flags[cell]]
    canvas.element(
        (left, top, width, grid.cell_height), states, fill, f"{panel.array.name}[{cell}]"
    )
    value, who, wanted = grid.texts(cell)
    if value:
        size = fitting_size(value, width - 3, 9) or SMALL
        colour = FAINT if State.UNREAD in states else INK
        canvas.text(left + width / 2, top + 1 + LINE / 2, value, size, colour=colour)
    below = [wanted] if wanted else []
    for number, text in enumerate([*below, *who.splitlines()], 1):
        colour = ALARM if State.OUTSIDE in states else "#444444"
        canvas.text(left + width / 2, top + 1 + LINE * (number + 0.5), text, colour=colour)


def _draw_map(canvas: Canvas, grid: Grid, shade: Shade, left: float, top: float) -> None:
    panel, (width, height) = grid.panel, grid.map_size
    colours = np.ones((grid.all_rows * grid.row_length, 3))
    cells, threads = panel.visits
    shades = shade(panel.launch.geometry, threads)[cells < grid.cells]
    cells = cells[cells < grid.cells]
    colours[cells] = np.array([to_rgb(each) for each in _COLOURS])[shades % len(_COLOURS)]
    colours[cells[1:][(cells[1:] == cells[:-1]) & (shades[1:] != shades[:-1])]] = to_rgb(_MIXED)
    for state, colour in _ON_A_MAP.items():
        colours[: grid.cells][panel.states[state][: grid.cells]] = to_rgb(colour)
    canvas.image(colours.reshape(grid.all_rows, -1, 3), (left, top, width, height))
    if grid.rows:
        across, down = width / grid.row_length, height / grid.all_rows
        corner = left + across * grid.columns.start, top + down * grid.rows.start
        size = across * len(grid.columns), down * len(grid.rows)
        canvas.box((*corner, *size), edge=INK, weight=0.9)
    canvas.text(left, top + height + 8, grid.map_caption, align="left", colour=FAINT)


def _fill(panel: Panel, cell: int, shade: Shade) -> str:
    shades = set(shade(panel.launch.geometry, np.array(panel.visitors(cell), int)).tolist())
    if len(shades) > 1:
        return _MIXED
    return _COLOURS[shades.pop() % len(_COLOURS)] if shades else "white"


def _colouring(panels: list[Panel]) -> tuple[Shade, str]:
    """The colour goes to the largest unit of which there are several."""
    seen = np.unique(np.concatenate([panel.visits[1] for panel in panels]))
    geometries = [panel.launch.geometry for panel in panels]
    if any(geometry.blocks > 1 for geometry in geometries):
        return lambda geometry, threads: threads // geometry.block_slots, "block"
    if seen.size <= len(_COLOURS):
        return lambda _, threads: np.searchsorted(seen, threads), "thread"
    if any(geometry.block[1] > 1 and geometry.block[2] == 1 for geometry in geometries):
        return lambda geometry, threads: threads // geometry.block[0], "threadIdx.y"
    return lambda _, threads: threads // 32, "warp"


def _key(grids: list[Grid], shade: Shade, unit: str) -> list[str]:
    panels = [grid.panel for grid in grids]
    key = ["Each element has its index above it, and its latest value inside."]
    if any(grid.gutter and grid.has_flat_index for grid in grids):
        key = ["An index is the number on the left plus the one above. Inside is the latest value."]
    if any(panel.events for panel in panels):
        key += _tag_key(grids)
        shades = (shade(panel.launch.geometry, panel.visits[1]) for panel in panels)
        repeats = any(each.max(initial=0) >= len(_COLOURS) for each in shades)
        key.append(
            f"A colour is a {unit}{f', and they repeat after {len(_COLOURS)}' if repeats else ''}."
        )
    if any(grid.has_map for grid in grids):
        key.append("A large array is drawn small, and a frame marks any part that is enlarged.")
    return key


def _tag_key(grids: list[Grid]) -> list[str]:
    geometries = [grid.panel.launch.geometry for grid in grids]
    tag, meaning = {
        1: ("t2", "threadIdx.x = 2"),
        2: ("t2,0", "threadIdx.x = 2 and .y = 0"),
        3: ("t2,0,1", "threadIdx.x = 2, .y = 0 and .z = 1"),
    }[max(map(axes_of, geometries))]
    if any(geometry.blocks > 1 for geometry in geometries):
        tag, meaning = f"b1 {tag}", f"block 1, {meaning}"
    key = [f"Under the value is who touched it: {tag} means {meaning}."]
    if any(len(grid.panel.visitors(cell)) > 1 for grid in grids for cell in grid.shown):
        key.append("×3 means three threads.")
    if any(geometry.grid[0] < geometry.blocks for geometry in geometries):
        key.append("Blocks are counted along x first.")
    return key
