"""What all plots and pictures share: colours, and a wrapper that a notebook can show."""

import io
from pathlib import Path

from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PINK, SKY, RED = "#CC79A7", "#56B4E9", "#D55E00"
GREY, INK = "#999999", "#222222"


def new_figure(width: float, height: float) -> Figure:
    """White in any theme, and unknown to pyplot, which would show it a second time."""
    return Figure(figsize=(width, height), dpi=100, facecolor="white", layout="constrained")


def literal(text: str) -> str:
    """Text that matplotlib will not take for a formula."""
    return text.replace("$", r"\$")


class Shown:
    """A figure, as the result of a cell."""

    figure: Figure

    def save(self, path: Path | str) -> None:
        self.figure.savefig(path, dpi=130)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue(), {"width": round(90 * self.figure.get_figwidth())}
