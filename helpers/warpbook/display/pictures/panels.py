"""One launch's loads, stores or atomics on one array, added up cell by cell."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.pictures.values import UNSET, cell_label
from warpbook.simulator.access import AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.events import LaunchRecord, MemoryAccess
from warpbook.simulator.geometry import Geometry
from warpbook.words import plural

_WARP = 32


@dataclass
class Panel:
    array: ArrayInfo
    kind: AccessKind
    launch_number: int
    launch: LaunchRecord
    owners: range
    """The threads whose copy of the array this is."""
    events: list[MemoryAccess] = field(default_factory=list)
    faulty: set[int] = field(default_factory=set)
    """The cells that a finding names."""

    @property
    def title(self) -> str:
        array, verbs = self.array, {AccessKind.LOAD: "read", AccessKind.STORE: "written"}
        count = sum(int(self._rows(event).sum()) for event in self.events if not event.is_dropped)
        verb = verbs.get(self.kind) or f"after {plural(count, 'atomic')}"
        lines = sorted({event.line for event in self.events})
        where = f"{'line' if len(lines) == 1 else 'lines'} {', '.join(map(str, lines))}"
        space = "" if array.space == "global" else f" ({array.space})"
        geometry = self.launch.geometry
        if array.space == "local":
            space = f" (local, {geometry.describe(self.owners[0])})"
        elif array.space == "shared" and geometry.blocks > 1:
            space = f" (shared, block {self.owners[0] // geometry.block_slots})"
        return f"{array.name}{space}, {verb} on {where}"

    @cached_property
    def visits(self) -> tuple[np.ndarray, np.ndarray]:
        """Cells in ascending order, and beside each a thread that touched it."""
        return self._visits([event for event in self.events if not event.is_dropped])

    @cached_property
    def dropped(self) -> dict[int, list[int]]:
        """The threads whose access was out of bounds or misaligned, by the cell it aimed at."""
        found: dict[int, list[int]] = {}
        cells, threads = self._visits([event for event in self.events if event.is_dropped])
        for cell, thread in zip(cells.tolist(), threads.tolist(), strict=True):
            found.setdefault(cell, []).append(thread)
        return found

    @property
    def touched_by_any_block(self) -> np.ndarray:
        use = self.launch.uses.get(self.array)
        return np.flatnonzero(use.touched.get(self.kind, [])) if use else np.zeros(0, int)

    def visitors(self, cell: int) -> list[int]:
        cells, threads = self.visits
        first, end = np.searchsorted(cells, [cell, cell + 1])
        return [int(thread) for thread in threads[first:end]]

    def label(self, cell: int) -> str:
        """What the cell held after the last visit."""
        data, is_known, is_unset = self._contents
        cell_bytes = slice(cell * self.array.cell_size, (cell + 1) * self.array.cell_size)
        if not is_known[cell_bytes].all():
            return ""
        return UNSET if is_unset[cell_bytes].any() else cell_label(self.array, cell, data)

    @cached_property
    def _contents(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = max(
            (int(e.offsets.max()) + e.width for e in self.events if not e.is_dropped), default=0
        )
        size = max(size, self.array.type.size)
        data, is_known, is_unset = (np.zeros(size, dtype) for dtype in (np.uint8, bool, bool))
        for event in self.events:
            if event.data is not None and event.unset is not None:
                rows = self._rows(event)
                places = event.offsets[rows, None] + np.arange(event.width)
                data[places], is_unset[places] = event.data[rows], event.unset[rows]
                is_known[places] = True
        return data, is_known, is_unset

    def _rows(self, event: MemoryAccess) -> np.ndarray:
        return _among(event.threads, self.owners)

    def _visits(self, events: list[MemoryAccess]) -> tuple[np.ndarray, np.ndarray]:
        all_cells, all_threads = [np.zeros(0, int)], [np.zeros(0, int)]
        for event in events:
            rows = self._rows(event)
            cells = self.array.cells_at(event.offsets[rows], event.width)
            all_cells.append(cells.ravel())
            all_threads.append(event.threads[rows].repeat(cells.shape[1]))
        cells, threads = np.concatenate(all_cells), np.concatenate(all_threads)
        order = np.lexsort((threads, cells))
        cells, threads = cells[order], threads[order]
        is_new = np.ones(cells.size, bool)
        is_new[1:] = (cells[1:] != cells[:-1]) | (threads[1:] != threads[:-1])
        return cells[is_new], threads[is_new]


def panels_of(recording: Recording) -> list[Panel]:
    timeline = recording.timeline
    locations = [finding.location for finding in recording.findings if finding.location]
    culprits = {location.array: location.threads[-1] for location in reversed(locations)}
    panels: dict[tuple[int, ArrayInfo, AccessKind], Panel] = {}
    for event in timeline.accesses():
        array, launch = event.array, timeline.launches[event.launch]
        is_last = launch is timeline.launches[-1]
        culprit = culprits.get(array.name) if is_last else None
        if culprit is not None or _is_worth_drawing(event, launch):
            owners = _owners(array, culprit or 0, launch.geometry)
            if _among(event.threads, owners).any():
                new = Panel(array, event.kind, event.launch, launch, owners)
                panels.setdefault((event.launch, array, event.kind), new).events.append(event)
    for panel in panels.values():
        if panel.launch is timeline.launches[-1]:
            panel.faulty = _faulty_cells(panel, recording)
    return list(panels.values())


def _owners(array: ArrayInfo, thread: int, geometry: Geometry) -> range:
    """The threads that see the same copy of the array as this one."""
    sharing = {"local": 1, "shared": geometry.block_slots}
    count = sharing.get(array.space, geometry.blocks * geometry.block_slots)
    first = thread - thread % count
    return range(first, first + count)


def _among(threads: np.ndarray, owners: range) -> np.ndarray:
    return (threads >= owners.start) & (threads < owners.stop)


def _is_worth_drawing(event: MemoryAccess, launch: LaunchRecord) -> bool:
    """Of shared memory: a tile, or the slots of a launch so small that each can be followed."""
    if event.array.space != "shared":
        return event.array.space == "global" or (
            event.array.space == "const" and not event.in_header
        )
    is_tiny = launch.geometry.blocks == 1 and launch.geometry.block_threads <= _WARP
    return not event.in_header and (is_tiny or len(event.array.shape) > 1)


def _faulty_cells(panel: Panel, recording: Recording) -> set[int]:
    lines = {event.line for event in panel.events}
    return {
        finding.location.byte // panel.array.cell_size
        for finding in recording.findings
        if finding.location and finding.location.array == panel.array.name
        if lines.intersection(finding.lines)
        if panel.visitors(finding.location.byte // panel.array.cell_size)
    }
