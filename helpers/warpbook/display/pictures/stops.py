"""Where each thread of a block was, for a fault that lies in no array."""

from dataclasses import dataclass

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.figures import INK, SKY
from warpbook.display.pictures import naming
from warpbook.display.pictures.canvas import NORMAL, WIDTH, Canvas
from warpbook.display.pictures.looks import ALARM, FAINT, FILLS, State
from warpbook.findings import Finding, Kind
from warpbook.simulator.events import Collective, Event, LaunchRecord, LineRun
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
    finding, launch = recording.findings[0], timeline.launches[-1]
    if not finding.lines or (timeline.is_cut_short and finding.kind != Kind.ENDLESS):
        return None
    until = launch.noticed.get((finding.kind, finding.lines))
    events = [each for each in timeline.events[:until] if each.launch == len(timeline.launches) - 1]
    lines, left_out = _last_lines(events, launch, finding)
    is_there, geometry = np.isin(lines, finding.lines), launch.geometry
    is_split = (lines != lines[:, :1])[:, : geometry.block_threads].any(axis=1)
    rank = int(np.argmax(is_there.any(axis=1) * (1 + is_split + 2 * left_out.any(axis=1))))
    if not is_there[rank].any():
        return None
    whose = f" of block {launch.blocks[rank]:,}" if geometry.blocks > 1 else ""
    when = "the record was full" if timeline.is_cut_short else "the fault was found"
    rows = _rows(lines[rank], left_out[rank], finding)
    return Stops(f"The line that each thread{whose} had come to when {when}", geometry, rows)


def _last_lines(
    events: list[Event], launch: LaunchRecord, finding: Finding
) -> tuple[np.ndarray, np.ndarray]:
    """For each thread of each chosen block: its line, and whether its own mask leaves it out."""
    size = launch.geometry.block_slots
    lines = np.zeros((len(launch.blocks), size), int)
    left_out = np.zeros(lines.shape, bool)
    runs = [each for each in events if isinstance(each, LineRun)]
    for event in (*runs, *(each for each in events if isinstance(each, Collective))):
        place = np.searchsorted(launch.blocks, event.threads // size), event.threads % size
        if isinstance(event, Collective):
            left_out[place] |= event.left_out
        else:
            lines[place] = event.line
    if finding.kind == Kind.ENDLESS:  # those in the loop are all shown at the line that names it
        for run in _last_trip(runs):
            lines[np.searchsorted(launch.blocks, run.threads // size), run.threads % size] = (
                finding.lines[0]
            )
    return lines, left_out


def _last_trip(runs: list[LineRun]) -> list[LineRun]:
    """What has run since the last line's threads were at that line before."""
    for number in reversed(range(len(runs) - 1)):
        run, last = runs[number], runs[-1]
        if run.place == last.place and np.array_equal(run.threads, last.threads):
            return runs[number + 1 :]
    return []


def _rows(lines: np.ndarray, left_out: np.ndarray, finding: Finding) -> list[Stop]:
    rows = []
    if left_out.any():
        words = f"line {lines[left_out][0]}, with a mask that leaves them out"
        rows.append(Stop(words, np.flatnonzero(left_out), is_at_fault=True))
    # At fault are those that stay in a loop, or away from a barrier.
    for line in sorted(
        {*lines[~left_out].tolist()} - {0}, key=lambda n: (n not in finding.lines, n)
    ):
        is_at_fault = finding.kind == (Kind.ENDLESS if line in finding.lines else Kind.BARRIER)
        rows.append(Stop(f"line {line}", np.flatnonzero((lines == line) & ~left_out), is_at_fault))
    if len(rows) > _MOST_ROWS:
        rest = rows[_MOST_ROWS - 1 :]
        slots = np.concatenate([row.slots for row in rest])
        rows[_MOST_ROWS - 1 :] = [Stop("other lines", slots, all(row.is_at_fault for row in rest))]
    return rows
