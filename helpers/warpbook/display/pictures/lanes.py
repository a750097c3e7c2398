"""One warp's requests: its lanes against the sectors of global memory, or the banks of shared."""

from collections import defaultdict
from itertools import count

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.figures import BLUE, GREY, INK, SMALLEST_FONT
from warpbook.display.pictures.canvas import NORMAL, WIDTH, Canvas, fitting_size
from warpbook.display.pictures.looks import ALARM, FAINT
from warpbook.display.pictures.omissions import CUT_SHORT
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import MemoryAccess
from warpbook.simulator.observers.counts import BANK_BYTES, BANKS, SECTOR_BYTES, extra_passes
from warpbook.words import plural

_MOST_REQUESTS, _MOST_PASSES = 4, 8
_LEFT, _HIGH, _SECTORS_HEIGHT, _KEY_HEIGHT = 42, 15, 88, 32
_CELL = (WIDTH - _LEFT) / 32
_HEADING = 8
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


def _finish(canvas: Canvas, key: list[str], left_out: int, recording: Recording) -> None:
    if left_out:
        key = [*key, f"The picture leaves out {plural(left_out, 'more pattern')} of this warp's."]
    if recording.optimized.is_cut_short:
        key = [*key, CUT_SHORT]
    canvas.paragraph(" ".join(key))


def _chosen(costs: list[float], heights: list[float], room: float) -> list[int]:
    """The costliest request, and as many of the first ones as fit beside it."""
    chosen = [costs.index(max(costs))]
    for number in range(len(costs)):
        fits = sum(heights[each] for each in (*chosen, number)) <= room - _KEY_HEIGHT
        if fits and number not in chosen and len(chosen) < _MOST_REQUESTS:
            chosen.append(number)
    return sorted(chosen)


def _nothing(canvas: Canvas, space: str) -> None:
    words = f"The first warp used no {space} memory yet, so there is nothing to draw."
    canvas.paragraph(words, NORMAL, INK)


def draw_sectors(canvas: Canvas, recording: Recording) -> None:
    requests = _requests(recording, "global")
    if not requests:
        _nothing(canvas, "global")
        return
    costs = [
        len({each // SECTOR_BYTES for each in offsets}) / step.width
        for step, _, offsets in requests
    ]
    chosen = _chosen(costs, [_SECTORS_HEIGHT for _ in requests], canvas.room)
    for number in chosen:
        _draw_sectors(canvas, *requests[number])
    _finish(canvas, [], len(requests) - len(chosen), recording)


def _draw_sectors(canvas: Canvas, step: MemoryAccess, lanes: list[int], offsets: list[int]) -> None:
    sectors = sorted({offset // SECTOR_BYTES for offset in offsets})
    used, size = len(set(offsets)) * step.width / len(sectors), _CELL * min(32 / len(sectors), 4)
    verdict = f"{plural(len(sectors), 'sector')}, with {used:.3g} of each 32 bytes used."
    canvas.paragraph(_heading(step, verdict), _HEADING, INK)
    top, left = canvas.top, _LEFT + 16 * _CELL - size * len(sectors) / 2
    low = top + _HIGH + 24
    canvas.text(0, top + _HIGH / 2, "lanes", align="left")
    canvas.text(0, low + _HIGH / 2, "sectors", align="left")
    for lane in range(32):
        x, is_active = _LEFT + _CELL * lane, lane in lanes
        canvas.box((x, top, _CELL, _HIGH), _LANE_FILL if is_active else "white")
        canvas.text(x + _CELL / 2, top + _HIGH / 2, str(lane), colour=INK if is_active else GREY)
    lines = []
    for lane, offset in zip(lanes, offsets, strict=True):
        sector, byte = divmod(offset, SECTOR_BYTES)
        x, width = left + size * (sectors.index(sector) + byte / 32), size * step.width / 32
        canvas.box((x, low, width, _HIGH), "#f0b64a", "white" if width > 4 else "none")
        lines.append(((_LEFT + _CELL * (lane + 0.5), top + _HIGH), (x + width / 2, low)))
    canvas.lines(lines, BLUE, 0.7)
    # Long numbers would run together, so only some of them are written.
    every = next(n for n in count(1) if fitting_size(str(sectors[-1]), n * size - 2, NORMAL))
    for place, sector in enumerate(sectors):
        canvas.box((left + size * place, low, size, _HIGH), edge=INK)
        if place % every == 0:
            canvas.text(
                left + size * (place + 0.5),
                low + _HIGH + 7,
                str(sector),
                SMALLEST_FONT,
                colour=FAINT,
            )
    canvas.top = low + _HIGH + 18


def draw_banks(canvas: Canvas, recording: Recording) -> None:
    requests = _requests(recording, "shared")
    if not requests:
        _nothing(canvas, "shared")
        return
    extras = [
        extra_passes(np.array(lanes), np.array(offsets), step.width)
        for step, lanes, offsets in requests
    ]
    queues = [_queues(*request) for request in requests]
    heights = [36.0 + _HIGH * min(max(map(len, each)), _MOST_PASSES + 1) for each in queues]
    chosen = _chosen([*extras], heights, canvas.room)
    for number in chosen:
        _draw_banks(canvas, requests[number][0], queues[number], extras[number])
    key = ["Each box is a lane, under the bank that it needs."]
    if any(len(lanes) > 1 for number in chosen for queue in queues[number] for lanes in queue):
        key.append("A heavy box is the first of several lanes that share one word.")
    _finish(canvas, key, len(requests) - len(chosen), recording)


def _queues(step: MemoryAccess, lanes: list[int], offsets: list[int]) -> list[list[list[int]]]:
    """For each bank, for each of its words that is wanted, the lanes that want it."""
    words: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for lane, offset in zip(lanes, offsets, strict=True):
        for word in range(offset // BANK_BYTES, (offset + step.width - 1) // BANK_BYTES + 1):
            words[word % BANKS][word].append(lane)
    return [list(words[bank].values()) for bank in range(BANKS)]


def _draw_banks(
    canvas: Canvas, step: MemoryAccess, queues: list[list[list[int]]], extra: int
) -> None:
    verdict = {0: "No conflict.", 1: "1 extra pass."}.get(extra, f"{extra} extra passes.")
    canvas.paragraph(_heading(step, verdict), _HEADING, ALARM if extra else INK)
    top, depth = canvas.top + 12, max(map(len, queues))
    shown = min(depth, _MOST_PASSES)
    canvas.text(0, top - 7, "bank", align="left", colour=FAINT)
    for row in range(shown):
        canvas.text(0, top + _HIGH * (row + 0.5), f"pass {row + 1}", align="left")
    for bank, queue in enumerate(queues):
        x = _LEFT + _CELL * bank
        canvas.text(x + _CELL / 2, top - 7, str(bank), SMALLEST_FONT, colour=FAINT)
        canvas.box((x, top, _CELL, _HIGH))
        for row, asking in enumerate(queue[:shown]):
            box = (x, top + _HIGH * row, _CELL, _HIGH)
            canvas.box(box, _WAITING_FILL if row and extra else _LANE_FILL)
            if len(asking) > 1:
                canvas.box(box, edge=INK, weight=1.4)
            canvas.text(x + _CELL / 2, top + _HIGH * (row + 0.5), str(asking[0]))
    canvas.top = top + _HIGH * shown + 4
    if depth > shown:
        canvas.paragraph(f"Passes {shown + 1} to {depth} are not drawn.")
    canvas.top += 4
