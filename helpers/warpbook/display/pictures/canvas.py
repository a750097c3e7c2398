"""A blank figure to draw on, measured in cells, with y running downwards."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpbook.display.figures import GREY, INK, literal, new_figure

_NARROWEST = 7.5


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

    def key(self, x: float, y: float, text: str) -> None:
        self.text(x, y, text, 9, "left", "#555555")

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


def value_label(bits: int) -> str:
    """32 bits as a number, in about four characters."""
    integer = int(np.uint32(bits).view(np.int32))
    if abs(integer) < 1 << 20:  # as a float it would be subnormal, or a NaN that nothing makes
        return str(integer)
    number = float(np.uint32(bits).view(np.float32))
    if np.isnan(number):
        return "NaN"
    if abs(number) >= 1e4:
        return f"{number:.0e}".replace("e+0", "e").replace("e+", "e")
    decimals = 0 if number.is_integer() or abs(number) >= 100 else 1 if abs(number) >= 10 else 2
    return f"{number:.{decimals}f}"


def nothing_to_draw(reason: str) -> Figure:
    canvas = Canvas()
    canvas.text(0, 0.5, reason, 10, "left")
    return canvas.finish(0, 1, 1, 0.5)
