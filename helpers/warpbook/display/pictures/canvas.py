"""A figure that is filled from the top down, measured in the pixels of a page."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch, Rectangle

from warpbook.display import figures
from warpbook.display.figures import GREY, INK, PIXELS_AN_INCH, literal, text_pixels, wrapped
from warpbook.display.pictures.looks import FAINT, LOOKS, State

WIDTH = figures.WIDTH * PIXELS_AN_INCH - 12
TALLEST = 440
"""A little more than the desk has room for. It shrinks a picture by up to 15%."""
SMALL, NORMAL = 7.5, 8.5
"""Sizes of text, in points."""

_MARGIN = 6
_LEADING = 1.25 * PIXELS_AN_INCH / 72
_LEGEND_LINE, _SWATCH = 17, 11

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, width and height."""


def paragraph_height(text: str, size: float = SMALL, weight: str = "normal") -> float:
    lines = len(wrapped(text, size, WIDTH, weight).splitlines())
    return lines * size * _LEADING + 3 if lines else 0


def fitting_size(text: str, pixels: float, largest: float) -> float:
    """The size at which it fits, or 0 if it would be too small to read."""
    size = min(largest, pixels / max(text_pixels(text, 1), 0.01))
    return size if size >= figures.SMALLEST_FONT else 0


class Canvas:
    def __init__(self) -> None:
        self._figure = figures.new_figure(figures.WIDTH, 1)
        self._figure.set_layout_engine("none")
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self.top = 0.0
        """Where the free part begins."""
        self.reserved = 0.0
        """For what will follow the view."""

    @property
    def room(self) -> float:
        return TALLEST - 2 * _MARGIN - self.reserved - self.top

    def box(self, box: Box, fill: str = "none", edge: str = GREY, weight: float = 0.6) -> None:
        self._axes.add_artist(Rectangle(box[:2], *box[2:], fc=fill, ec=edge, lw=weight, zorder=2))

    def element(
        self,
        box: Box,
        states: Iterable[State],
        fill: str = "white",
        name: str = "",
        *,
        is_round: bool = False,
    ) -> None:
        """With a layer for each state. A layer's id, as in "wrong out[3]", is kept in an SVG."""
        left, top, width, height = box
        for state in (None, *states):
            style: dict[str, Any] = {"fc": fill, "ec": GREY, "lw": 0.6, "zorder": 2}
            if state:
                style = {"fc": "none", "gid": f"{state.name.lower()} {name}"} | LOOKS[state]
                style["lw"] = min(style.get("lw", 0), width / 6)
            # A frame lies inside its element, or it would seem to be a neighbour's too.
            inset = style["lw"] * 0.7 if state is State.FAULTY else 0
            size = width - 2 * inset, height - 2 * inset
            shape: Patch = Rectangle((left + inset, top + inset), *size, **style)
            if is_round:
                shape = Ellipse((left + width / 2, top + height / 2), width, height, **style)
            self._axes.add_artist(shape)
            if state is State.UNREAD:
                self.lines([((left, top + height), (left + width, top))], "#bbbbbb", 0.6, layer=3)

    def lines(
        self,
        ends: Sequence[tuple[Point, Point]],
        colour: str,
        weight: float,
        dashes: str = "-",
        layer: int = 1,
    ) -> None:
        lines = LineCollection(ends, colors=colour, lw=weight, linestyles=dashes, zorder=layer)
        self._axes.add_collection(lines, autolim=False)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = SMALL,
        align: str = "center",
        colour: str = INK,
        **style: Any,
    ) -> None:
        style.setdefault("va", "center_baseline")
        self._axes.text(
            x, y, literal(text), ha=align, fontsize=size, color=colour, zorder=6, **style
        )

    def image(self, colours: np.ndarray, box: Box) -> None:
        left, top, width, height = box
        extent = (left, left + width, top + height, top)
        self._axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
        self.box(box)

    def paragraph(
        self, text: str, size: float = SMALL, colour: str = FAINT, weight: str = "normal"
    ) -> None:
        if text:
            lines = wrapped(text, size, WIDTH, weight)
            self.text(0, self.top, lines, size, "left", colour, va="top", weight=weight)
            self.top += paragraph_height(text, size, weight)

    def legend(self, states: Iterable[State]) -> None:
        places = _legend_places(states)
        for state, (x, y) in places.items():
            self.element((x + 1, self.top + y + 2, _SWATCH, _SWATCH), [state], name="in the key")
            self.text(x + _SWATCH + 5, self.top + y + 7.5, state.value, align="left")
        self.top += legend_height(places)

    def finish(self) -> Figure:
        self._axes.set(xlim=(-_MARGIN, WIDTH + _MARGIN), ylim=(self.top + _MARGIN, -_MARGIN))
        self._figure.set_figheight((self.top + 2 * _MARGIN) / PIXELS_AN_INCH)
        return self._figure


def legend_height(states: Iterable[State]) -> float:
    return max((y + _LEGEND_LINE for _, y in _legend_places(states).values()), default=0)


def _legend_places(states: Iterable[State]) -> dict[State, Point]:
    places, x, y = {}, 0.0, 0.0
    for state in sorted({*states}, key=list(State).index):
        width = _SWATCH + 5 + text_pixels(state.value, SMALL)
        if x + width > WIDTH:
            x, y = 0, y + _LEGEND_LINE
        places[state] = (x, y)
        x += width + 12
    return places
