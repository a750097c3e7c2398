"""Where each thread of a block was, for a fault that lies in no array."""

from dataclasses import dataclass

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.figures import INK, SKY
from warpbook.display.pictures import naming
from warpbook.display.pictures.canvas import NORMAL, WIDTH, Canvas
from warpbook.display.pictures.looks import ALARM, FAINT, FILLS, State
from warpbook.findings import Kind
from warpbook.simulator.events import Collective, LineRun
from warpbook.simulator.geometry import Geometry

_KINDS = (Kind.BARRIER, Kind.WARP_MASK, Kind.ENDLESS, Kind.ASSERT)
_MOST_ROWS, _TITLE, _ROW, _BAR, _WIDEST = 3, 17, 26, 9, 16


@dataclass(frozen=True)
class Stop:
    words: str
    slots: np.ndarray
    is_at_fault: bool


@dataclass(frozen=True)
class Stops:
    title: str
    geometry: Geometry
    rows: list[Stop]

    @property
    def height(self) -> float:
        return _TITLE + _ROW * len(self.rows) + 4

    def draw(self, canvas: Canvas) -> None:
        top, count = canvas.top, self.geometry.block_threads
        canvas.text(0, top + 8, self.title, NORMAL, "left")
        step, block = min(WIDTH / count, _WIDEST), Geometry((1, 1, 1), self.geometry.block)
        for number, row in enumerate(self.rows):
            y = top + _TITLE + _ROW * number
            words = f"{row.words}: {naming.in_words(block, row.slots.tolist())}"
            canvas.text(0, y + 6, words, align="left", colour=ALARM if row.is_at_fault else FAINT)
            fill = FILLS[State.WRONG] if row.is_at_fault else SKY
            for slot in row.slots.tolist():
                canvas.box((slot * step, y + 14, step, _BAR), fill, INK if step > 6 else fill, 0.4)
            canvas.box((0, y + 14, step * count, _BAR))
        canvas.top += self.height


def stops_of(recording: Recording) -> Stops | None:
    timeline = recording.timeline
    if not (recording.findings and recording.findings[0].kind in _KINDS and timeline.launches):
        return None
    finding, geometry = recording.findings[0], timeline.launches[-1].geometry
    if timeline.is_cut_short and finding.kind != Kind.ENDLESS:
        return None
    chosen, size = np.array(timeline.launches[-1].blocks), geometry.block_slots
    lines, left_out = np.zeros((chosen.size, size), int), np.zeros((chosen.size, size), bool)
    for event in timeline.events:
        if event.launch == len(timeline.launches) - 1:
            place = np.searchsorted(chosen, event.threads // size), event.threads % size
            if isinstance(event, LineRun):
                lines[place] = event.line
            elif isinstance(event, Collective):
                left_out[place] |= event.left_out
    is_there = np.isin(lines, finding.lines)
    is_split = (lines != lines[:, :1])[:, : geometry.block_threads].any(axis=1)
    rank = int(np.argmax(is_there.any(axis=1) * (1 + is_split + 2 * left_out.any(axis=1))))
    if not is_there[rank].any():
        return None
    rows = _rows(lines[rank], left_out[rank], finding.lines)
    whose = f" of block {chosen[rank]:,}" if geometry.blocks > 1 else ""
    when = " before the record was full" if timeline.is_cut_short else ""
    return Stops(f"The last line that each thread{whose} came to{when}", geometry, rows)


def _rows(lines: np.ndarray, left_out: np.ndarray, faulty: tuple[int, ...]) -> list[Stop]:
    rows = []
    if left_out.any():
        words = f"line {lines[left_out][0]}, with a mask that leaves them out"
        rows.append(Stop(words, np.flatnonzero(left_out), is_at_fault=True))
    for line in sorted({*lines[~left_out].tolist()} - {0}, key=lambda n: (n not in faulty, n)):
        slots = np.flatnonzero((lines == line) & ~left_out)
        rows.append(Stop(f"line {line}", slots, line in faulty and not left_out.any()))
    if len(rows) > _MOST_ROWS:
        rest = np.concatenate([row.slots for row in rows[_MOST_ROWS - 1 :]])
        rows[_MOST_ROWS - 1 :] = [Stop("other lines", rest, is_at_fault=False)]
    return rows
