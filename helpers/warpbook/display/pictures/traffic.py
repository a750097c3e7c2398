"""How often the data crosses between the kernel and global memory."""

from collections import Counter

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.figures import INK, text_pixels
from warpbook.display.pictures.canvas import NORMAL, WIDTH, Canvas
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import ArrayUse
from warpbook.words import plural

_LOOKS = {
    AccessKind.LOAD: ("reads", "#bfdff2"),
    AccessKind.STORE: ("writes", "#f8dca3"),
    AccessKind.ATOMIC: ("updates", "#ecc9dd"),
}
_ROW, _BAR, _RIGHT = 23, 18, 105
_MOST_BARS, _MOST_BOXES = 11, 64
_SMALL = 16
"""An array this many times smaller than the largest gets no bar."""


def draw(canvas: Canvas, recording: Recording) -> None:
    launches = recording.optimized.launches
    uses = [(n, use) for n, each in enumerate(launches, 1) for use in each.uses.values()]
    if not uses:
        canvas.paragraph(
            "The kernel used no global memory yet, so there is nothing to draw.", NORMAL, INK
        )
        return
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
    names = [
        f"{_who(number, len(launches))} {_LOOKS[kind][0]} {use.array.name}"
        for number, kind, use in bars[:_MOST_BARS]
    ]
    left = max(text_pixels(name, NORMAL) for name in names) + 8
    scale = max(WIDTH - left - _RIGHT, _RIGHT) / max(*moved, 3 * max(sizes.values()))
    for name, (_, kind, use) in zip(names, bars, strict=False):
        size, one_pass, y = use.moved[kind], sizes[use.identity], canvas.top + 4
        canvas.text(left - 8, y + _BAR / 2, name, NORMAL, "right")
        box = one_pass if size <= _MOST_BOXES * one_pass else size
        for start in range(0, size, box):
            canvas.box(
                (left + start * scale, y, min(size - start, box) * scale, _BAR), _LOOKS[kind][1]
            )
        if box != one_pass:
            canvas.text(left + size * scale / 2, y + _BAR / 2, f"{size / one_pass:,.0f} passes")
        canvas.text(left + size * scale + 6, y + _BAR / 2, f"{size:,} bytes", NORMAL, "left")
        canvas.top += _ROW
    canvas.top += 8
    total = f"One pass over the data is {data:,} bytes. In all: {sum(moved) / data:,.1f} passes."
    canvas.paragraph(total, NORMAL, INK)
    key = ["A whole box is one pass over the part of an array that the kernel uses."]
    small = [use for _, use in uses if use.identity not in large]
    if small:
        which = ", ".join(dict.fromkeys(use.array.name for use in small))
        key.append(f"Too small to draw: {sum(u.moved.total() for u in small):,} bytes, in {which}.")
    if len(bars) > _MOST_BARS:
        key.append(f"The sum includes {plural(len(bars) - _MOST_BARS, 'more bar')}, not drawn.")
    canvas.paragraph(" ".join(key))


def _who(number: int, launches: int) -> str:
    return f"launch {number}" if launches > 1 else "the kernel"


def _used_bytes(use: ArrayUse) -> int:
    """Not the padding between its rows."""
    touched = np.logical_or.reduce(list(use.touched.values()))
    return int(np.count_nonzero(touched)) * use.array.cell_size
