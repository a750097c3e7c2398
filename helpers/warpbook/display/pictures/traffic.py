"""How often the data crosses between the kernel and global memory."""

from collections import Counter

from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw

_LOOKS = {
    "load": ("reads", "#bfdff2"),
    "store": ("writes", "#f8dca3"),
    "atomic": ("updates", "#ecc9dd"),
}
_WIDTH, _MOST_BARS = 18, 16
_SMALL = 16
"""An array this many times smaller than the largest gets no bar."""


def draw(recording: Recording) -> Figure:
    steps = [step for step in recording.steps if step.space == "global"]
    if not steps:
        return nothing_to_draw("The kernel used no global memory yet, so there is nothing to draw.")
    one_pass = max(step.length * step.element_size for step in steps)
    moved: Counter[tuple[int, str, str]] = Counter()
    small: Counter[str] = Counter()
    for step in steps:
        if step.length * step.element_size * _SMALL < one_pass:
            small[step.array] += step.threads.size * step.width
        else:
            moved[step.launch, step.kind, step.array] += step.threads.size * step.width
    scale = _WIDTH / max(*moved.values(), 3 * one_pass)
    canvas, bars = Canvas(), list(moved.items())[:_MOST_BARS]
    for row, ((launch, kind, array), size) in enumerate(bars):
        verb, fill = _LOOKS[kind]
        who = f"launch {launch + 1}" if steps[-1].launch else "the kernel"
        canvas.text(-0.3, 1.25 * row + 0.5, f"{who} {verb} {array}", align="right")
        for start in range(0, size, one_pass)[:64]:
            canvas.box(start * scale, 1.25 * row, min(size - start, one_pass) * scale, fill)
        canvas.text(size * scale + 0.3, 1.25 * row + 0.5, f"{size:,} bytes", align="left")
    passes = moved.total() / one_pass
    total = (
        f"A whole box is one pass over the data, {one_pass:,} bytes. In all: {passes:.1f} passes."
    )
    canvas.text(-8, 1.25 * len(bars) + 0.6, total, 10, "left")
    if small:
        aside = f"Too small to draw: {small.total():,} bytes, in {', '.join(small)}."
        canvas.key(-8, 1.25 * len(bars) + 1.5, aside)
    return canvas.finish(-8, _WIDTH + 4, 1.25 * len(bars) + 1.2 + bool(small), 0.27)
