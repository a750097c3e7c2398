"""One warp's requests: its lanes against the sectors of global memory, or the banks of shared."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, RED
from warpbook.display.pictures.canvas import Canvas, nothing_to_draw
from warpbook.display.pictures.omissions import CUT_SHORT
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import MemoryAccess
from warpbook.simulator.observers.counts import BANK_BYTES, BANKS, SECTOR_BYTES, extra_passes
from warpbook.words import plural

_MOST_REQUESTS, _CELL = 4, 0.31
_LANE_FILL, _WAITING_FILL = "#b5e3d3", "#f6c9a8"

Request = tuple[MemoryAccess, list[int], list[int]]
"""The access, its first warp's lanes, and their byte offsets."""


def _requests(recording: Recording, space: str) -> list[Request]:
    """The first warp's requests, leaving out those that only repeat a pattern."""
    patterns: dict[tuple[object, ...], Request] = {}
    for step in recording.optimized.accesses():
        chosen = step.threads < 32
        is_plain = step.kind != AccessKind.ATOMIC and not step.is_dropped
        if step.array.space == space and is_plain and chosen.any():
            offsets, kind = step.offsets[chosen], None
            if space == "global":
                offsets, kind = offsets + step.sector_offset, step.kind
            pattern = (kind, step.width, *(offsets - offsets[0]))
            patterns.setdefault(pattern, (step, step.threads[chosen].tolist(), offsets.tolist()))
    return list(patterns.values())


def _heading(step: MemoryAccess, verdict: str) -> str:
    verb = "loads from" if step.kind == AccessKind.LOAD else "stores to"
    size = plural(step.width, "byte")
    return f"Line {step.line}: the warp {verb} {step.array.name}, {size} a lane. {verdict}"


def _finish(
    canvas: Canvas, bottom: float, key: list[str], requests: int, recording: Recording
) -> Figure:
    if requests > _MOST_REQUESTS:
        more = plural(requests - _MOST_REQUESTS, "more pattern")
        key = [*key, f"The picture leaves out {more} of this warp's."]
    if recording.optimized.is_cut_short:
        key = [*key, CUT_SHORT]
    return canvas.finish(-2.2, 32, canvas.key(0, bottom, key, 32, _CELL), _CELL)


def draw_sectors(recording: Recording) -> Figure:
    requests, canvas = _requests(recording, "global"), Canvas()
    if not requests:
        return nothing_to_draw(
            "The first warp used no global memory yet, so there is nothing to draw."
        )
    for number, (step, lanes, offsets) in enumerate(requests[:_MOST_REQUESTS]):
        top, sectors = 6.0 * number, sorted({offset // SECTOR_BYTES for offset in offsets})
        used, size = len(set(offsets)) * step.width / len(sectors), min(32 / len(sectors), 4)
        count = plural(len(sectors), "sector")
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
    return _finish(canvas, top + 5.4, [], len(requests), recording)


def draw_banks(recording: Recording) -> Figure:
    requests, canvas, top = _requests(recording, "shared"), Canvas(), 0.0
    if not requests:
        return nothing_to_draw(
            "The first warp used no shared memory yet, so there is nothing to draw."
        )
    for step, lanes, offsets in requests[:_MOST_REQUESTS]:
        extra = extra_passes(np.array(lanes), np.array(offsets), step.width)
        verdict = {0: "No conflict.", 1: "1 extra pass."}.get(extra, f"{extra} extra passes.")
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
                who = f"{asking[0]}+" if len(asking) > 1 else str(asking[0])
                canvas.text(bank + 0.5, top + 2.1 + row, who, 8)
        top += depth + 2.1
    key = ["Each box is a lane, under the bank that it needs."]
    return _finish(canvas, top - 0.2, key, len(requests), recording)
