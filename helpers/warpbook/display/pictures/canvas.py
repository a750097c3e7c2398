"""A blank figure to draw on, measured in cells, with y running downwards."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpbook.display.figures import GREY, INK, literal, new_figure

_NARROWEST = 7.5
_KEY_LETTERS_AN_INCH, _KEY_LINE_INCHES = 14, 0.165


class Canvas:
    def __init__(self) -> None:
        self._figure = new_figure(1, 1)
        self.axes: Axes = self._figure.subplots()
        self.axes.set_axis_off()

    def box(
        self,
        x: float,
        y: float,
        width: float = 1,
        fill: str = "white",
        edge: str = GREY,
        heavy: bool = False,
    ) -> None:
        style: dict[str, Any] = (
            {"linewidth": 2.5, "zorder": 4} if heavy else {"linewidth": 0.7, "zorder": 2}
        )
        self.axes.add_patch(Rectangle((x, y), width, 1, facecolor=fill, edgecolor=edge, **style))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 9,
        align: str = "center",
        colour: str = INK,
    ) -> None:
        label = self.axes.text(
            x, y, literal(text), ha=align, va="center", fontsize=size, color=colour, zorder=5
        )
        label.set_in_layout(False)

    def image(self, colours: np.ndarray, x: float, y: float, width: float, height: float) -> None:
        extent = (x, x + width, y + height, y)
        self.axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
        self.frame(x, y, width, height, GREY)

    def frame(self, x: float, y: float, width: float, height: float, edge: str = INK) -> None:
        self.axes.add_patch(Rectangle((x, y), width, height, fill=False, edgecolor=edge, lw=0.9))

    def key(
        self,
        x: float,
        top: float,
        sentences: Sequence[str],
        width: float,
        cell_inches: float,
        row_inches: float | None = None,
    ) -> float:
        """Writes each on a line of its own, or on several. Returns where they end."""
        letters = int(max(width * cell_inches, _NARROWEST) * _KEY_LETTERS_AN_INCH)
        lines = [line for each in sentences for line in textwrap.wrap(each, letters)]
        height = (len(lines) + 0.5) * _KEY_LINE_INCHES / (row_inches or cell_inches)
        self.text(x, top + height / 2, "\n".join(lines), 9, "left", "#555555")
        return top + height

    def finish(
        self,
        left: float,
        right: float,
        bottom: float,
        cell_inches: float,
        row_inches: float | None = None,
    ) -> Figure:
        spare = max(_NARROWEST / cell_inches - (right - left), 0)
        self.axes.set(xlim=(left - 0.1, right + spare + 0.1), ylim=(bottom, -0.1))
        self._figure.set_size_inches(
            (right + spare - left) * cell_inches + 0.2, bottom * (row_inches or cell_inches) + 0.3
        )
        return self._figure


def nothing_to_draw(reason: str) -> Figure:
    canvas = Canvas()
    canvas.text(0, 0.5, reason, 10, "left")
    return canvas.finish(0, 1, 1, 0.5)
