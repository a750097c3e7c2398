"""What all plots and pictures share: colours, sizes, and how a notebook shows them in its theme."""

import base64
import io
from functools import cached_property, lru_cache
from html import escape
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from warpbook.errors import printable

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
GREY, INK = "#999999", "#222222"

PIXELS_AN_INCH = 96
WIDTH = 6.0
"""In inches. A pane of 600 pixels shows it at full size."""
SMALLEST_FONT = 7.0
"""In points."""

_LINE_PIXELS = WIDTH * PIXELS_AN_INCH - 16
_HINTING = 1.025  # letters are fitted to whole pixels, which may widen them
_SHARPNESS = 2  # image pixels for each pixel of the page
# In a dark theme, light and dark change places and hues stay. So no key may say "white" or "dark".
_DARK_THEMES = ('[data-jp-theme-light="false"]', ".vscode-dark", 'html[theme="dark"]')
_STYLE = (
    ",".join(f"{theme} img.warpbook-figure" for theme in _DARK_THEMES)
    + "{filter:invert(.933) hue-rotate(180deg)}"
)


def new_figure(width: float, height: float) -> Figure:
    """Unknown to pyplot, which would show it a second time."""
    return Figure((width, height), dpi=PIXELS_AN_INCH, facecolor="white", layout="constrained")


def literal(text: str) -> str:
    """Text that matplotlib will not take for a formula."""
    return text.replace("$", r"\$")


@lru_cache(maxsize=4096)
def _ems(text: str, weight: str) -> float:
    font = FontProperties(size=100, weight=weight)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 100


def text_pixels(text: str, points: float, weight: str = "normal") -> float:
    """How wide one line is at most."""
    return _HINTING * _ems(text, weight) * points * PIXELS_AN_INCH / 72


def wrapped(text: str, points: float, pixels: float = _LINE_PIXELS, weight: str = "normal") -> str:
    """Broken into lines that fit, by default across a whole figure."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_pixels(f"{lines[-1]} {word}", points, weight) <= pixels:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


class Shown:
    """A figure, as the result of a cell."""

    figure: Figure

    @property
    def description(self) -> str:
        """For a reader who cannot see it."""
        return self.figure.get_suptitle()

    def save(self, path: Path | str) -> None:
        self.figure.savefig(path, dpi=_SHARPNESS * PIXELS_AN_INCH)

    def html(self) -> str:
        source = f"data:image/png;base64,{base64.b64encode(self._png).decode()}"
        return (
            f'<style>{_STYLE}</style><img class="warpbook-figure" src="{source}" '
            f'alt="{escape(printable(self.description))}" width="{self._width}" '
            'style="max-width:100%;height:auto;margin:0;object-fit:contain;object-position:left">'
        )

    @property
    def _width(self) -> int:
        return round(PIXELS_AN_INCH * self.figure.get_figwidth())

    @cached_property
    def _png(self) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=_SHARPNESS * PIXELS_AN_INCH)
        return buffer.getvalue()

    def _repr_html_(self) -> str:
        return self.html()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """For viewers that show no HTML."""
        return self._png, {"width": self._width}
