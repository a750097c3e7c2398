"""One warp's requests: its lanes against the sectors of global memory, or the banks of shared."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.simulator.observers.counts import BANK_BYTES, BANKS, SECTOR_BYTES, extra_passes
from warpbook.simulator.observers.recorder import Step

_MOST_REQUESTS, _CELL = 4, 0.31
_LANE_FILL, _WAITING_FILL = "#b5e3d3", "#f6c9a8"

Request = tuple[Step, list[int], list[int]]
"""The step, its first warp's lanes, and their byte offsets."""


def _requests(recording: Recording, space: str) -> list[Request]:
    """The first warp's requests, leaving out those that only repeat a pattern."""
    patterns: dict[tuple[object, ...], Request] = {}
    for step in recording.steps:
        chosen = step.threads < 32
        if step.space == space and step.kind != "atomic" and chosen.any():
            offsets = step.offsets[chosen] + step.lead * (space == "global")
            pattern = (step.kind * (space == "global"), step.width, *(offsets - offsets[0]))
            patterns.setdefault(pattern, (step, step.threads[chosen].tolist(), offsets.tolist()))
    return list(patterns.values())[:_MOST_REQUESTS]


def _heading(step: Step, verdict: str) -> str:
    verb = "loads from" if step.kind == "load" else "stores to"
    return f"Line {step.line}: the warp {verb} {step.array}, {step.width} bytes a lane. {verdict}"


def draw_sectors(recording: Recording) -> Figure:
    requests, canvas = _requests(recording, "global"), Canvas()
    if not requests:
        return nothing_to_draw(
            "The first warp used no global memory yet, so there is nothing to draw."
        )
    for number, (step, lanes, offsets) in enumerate(requests):
        top, sectors = 6.0 * number, sorted({offset // SECTOR_BYTES for offset in offsets})
        used, size = len(set(offsets)) * step.width / len(sectors), min(32 / len(sectors), 4)
        count = f"{len(sectors)} sector{'s' * (len(sectors) > 1)}"
        canvas.text(
            0,
            top + 0.4,
            _heading(step, f"{count}, with {used:.3g} of each 32 bytes used."),
            10,
            "left",
        )
        canvas.text(-0.3, top + 1.5, "lanes", align="right")
        canvas.text(-0.3, top + 4.2, "sectors", align="right")
        left = 16 - size * len(sectors) / 2
        for lane in range(32):
            canvas.box(lane, top + 1, fill=_LANE_FILL if lane in lanes else "white")
            canvas.text(lane + 0.5, top + 1.5, str(lane), 8, colour=INK if lane in lanes else GREY)
        for lane, offset in zip(lanes, offsets, strict=True):
            sector, byte = divmod(offset, SECTOR_BYTES)
            x, width = left + size * (sectors.index(sector) + byte / 32), size * step.width / 32
            canvas.box(x, top + 3.7, width, fill="#f0b64a", edge="white")
            canvas.axes.plot(
                [lane + 0.5, x + width / 2], [top + 2, top + 3.7], color=BLUE, linewidth=0.8
            )
        for place, sector in enumerate(sectors):
            canvas.box(left + size * place, top + 3.7, size, fill="none", edge=INK)
            canvas.text(left + size * (place + 0.5), top + 5.05, str(sector), 7, colour="#666666")
    return canvas.finish(-2.2, 32, 6.0 * len(requests) - 0.4, _CELL)


def draw_banks(recording: Recording) -> Figure:
    requests, canvas, top = _requests(recording, "shared"), Canvas(), 0.0
    if not requests:
        return nothing_to_draw(
            "The first warp used no shared memory yet, so there is nothing to draw."
        )
    for step, lanes, offsets in requests:
        extra = extra_passes(np.array(lanes), np.array(offsets), step.width)
        verdict = f"{extra} extra pass{'es' * (extra > 1)}." if extra else "No conflict."
        canvas.text(0, top + 0.4, _heading(step, verdict), 10, "left", RED if extra else INK)
        words: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for lane, offset in zip(lanes, offsets, strict=True):
            for word in range(offset // BANK_BYTES, (offset + step.width - 1) // BANK_BYTES + 1):
                words[word % BANKS][word].append(lane)
        depth = max(map(len, words.values()))
        canvas.text(-0.3, top + 1.25, "bank", 8, "right", "#666666")
        for row in range(depth):
            canvas.text(-0.3, top + 2.1 + row, f"pass {row + 1}", 8, "right")
        for bank in range(BANKS):
            canvas.text(bank + 0.5, top + 1.25, str(bank), 7, colour="#666666")
            canvas.box(bank, top + 1.6)
            for row, asking in enumerate(words[bank].values()):
                canvas.box(
                    bank, top + 1.6 + row, fill=_WAITING_FILL if row and extra else _LANE_FILL
                )
                canvas.text(bank + 0.5, top + 2.1 + row, f"{asking[0]}{'+' * (len(asking) > 1)}", 8)
        top += depth + 2.1
    canvas.key(0, top + 0.2, "Each box is a lane, under the bank that it needs.")
    return canvas.finish(-2.2, 32, top + 0.7, _CELL)
