"""How often the data crosses between the kernel and global memory."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import ArrayUse
from warpbook.words import plural

_LOOKS = {
    AccessKind.LOAD: ("reads", "#bfdff2"),
    AccessKind.STORE: ("writes", "#f8dca3"),
    AccessKind.ATOMIC: ("updates", "#ecc9dd"),
}
_LEFT, _WIDTH, _CELL_INCHES = -8, 18, 0.27
_MOST_BARS, _MOST_BOXES = 16, 64
_SMALL = 16
"""An array this many times smaller than the largest gets no bar."""


def draw(recording: Recording) -> Figure:
    launches = recording.optimized.launches
    uses = [(n, use) for n, each in enumerate(launches, 1) for use in each.uses.values()]
    if not uses:
        return nothing_to_draw("The kernel used no global memory yet, so there is nothing to draw.")
    sizes: Counter[int] = Counter()
    for _, use in uses:
        sizes[use.identity] = max(sizes[use.identity], _used_bytes(use))
    large = {identity for identity, size in sizes.items() if size * _SMALL >= max(sizes.values())}
    written = {use.identity for _, use in uses if use.moved.keys() != {AccessKind.LOAD}}
    data = sum(sizes[identity] for identity in large - written) or max(sizes.values())
    bars = [
        (number, kind, use)
        for number, launch in enumerate(launches, 1)
        for kind in AccessKind
        for use in launch.uses.values()
        if use.moved[kind] and use.identity in large
    ]
    moved = [use.moved[kind] for _, kind, use in bars]
    canvas, scale = Canvas(), _WIDTH / max(*moved, 3 * max(sizes.values()))
    for row, (number, kind, use) in enumerate(bars[:_MOST_BARS]):
        (verb, fill), size, y = _LOOKS[kind], use.moved[kind], 1.25 * row
        who = f"launch {number}" if len(launches) > 1 else "the kernel"
        canvas.text(-0.3, y + 0.5, f"{who} {verb} {use.array.name}", align="right")
        one_pass = sizes[use.identity]
        box = one_pass if size <= _MOST_BOXES * one_pass else size
        for start in range(0, size, box):
            canvas.box(start * scale, y, min(size - start, box) * scale, fill)
        if box != one_pass:
            canvas.text(size * scale / 2, y + 0.5, f"{size / one_pass:,.0f} passes")
        canvas.text(size * scale + 0.3, y + 0.5, f"{size:,} bytes", align="left")
    bottom = 1.25 * min(len(bars), _MOST_BARS) + 0.6
    total = f"One pass over the data is {data:,} bytes. In all: {sum(moved) / data:,.1f} passes."
    canvas.text(_LEFT, bottom, total, 10, "left")
    key = ["A whole box is one pass over the part of an array that the kernel uses."]
    small = [use for _, use in uses if use.identity not in large]
    if small:
        names = ", ".join(dict.fromkeys(use.array.name for use in small))
        key.append(f"Too small to draw: {sum(u.moved.total() for u in small):,} bytes, in {names}.")
    if len(bars) > _MOST_BARS:
        key.append(f"The sum includes {plural(len(bars) - _MOST_BARS, 'more bar')}, not drawn.")
    bottom = canvas.key(_LEFT, bottom + 0.6, key, _WIDTH + 4 - _LEFT, _CELL_INCHES)
    return canvas.finish(_LEFT, _WIDTH + 4, bottom, _CELL_INCHES)


def _used_bytes(use: ArrayUse) -> int:
    """Not the padding between its rows."""
    touched = np.logical_or.reduce(list(use.touched.values()))
    return int(np.count_nonzero(touched)) * use.array.cell_size
