"""One launch's loads, stores or atomics on one array, added up cell by cell."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from warpbook.checking.outcome import HostArray
from warpbook.checking.recording import Recording
from warpbook.compiler.variables import ArrayType
from warpbook.display.pictures.faults import (
    Offence,
    host_array,
    inputs_never_read,
    offences,
    uses_of,
)
from warpbook.display.pictures.looks import State
from warpbook.display.pictures.naming import spans
from warpbook.display.pictures.values import UNSET, cell_label, value_label, wanted_label
from warpbook.findings import Location
from warpbook.simulator.access import AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.events import LaunchRecord, MemoryAccess
from warpbook.words import plural

_WARP = 32


@dataclass
class Panel:
    array: ArrayInfo
    kind: AccessKind
    launch_number: int
    launch: LaunchRecord
    owner: int
    """The block or the thread whose copy of the array this is."""
    events: list[MemoryAccess] = field(default_factory=list)
    faulty: dict[int, list[int]] = field(default_factory=dict)
    """The cells of a race or of an unset read, each with the threads at fault."""
    host: HostArray | None = None
    first: int = 0
    """The element of the host's array at which this one begins."""
    is_final: bool = False
    """Whether it shows an output as the run left it."""
    remark: str = ""
    """For a title, where there are no events."""

    @property
    def title(self) -> str:
        array, verbs = self.array, {AccessKind.LOAD: "read", AccessKind.STORE: "written"}
        if not self.events:
            return f"{array.name}, {self.remark}"
        count = sum(int(self._rows(event).sum()) for event in self.events if not event.is_dropped)
        verb = verbs.get(self.kind) or f"after {plural(count, 'atomic')}"
        lines = sorted({event.line for event in self.events})
        where = f"{'line' if len(lines) == 1 else 'lines'} {spans(lines)}"
        space = "" if array.space == "global" else f" ({array.space})"
        geometry = self.launch.geometry
        if array.space == "local":
            space = f" (local, {geometry.describe(self.owner)})"
        elif array.space == "shared" and geometry.blocks > 1:
            space = f" (shared, block {self.owner})"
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

    @cached_property
    def touched_by_any_block(self) -> np.ndarray:
        use = self.launch.uses.get(self.array)
        return np.flatnonzero(use.touched.get(self.kind, [])) if use else np.zeros(0, int)

    def visitors(self, cell: int) -> list[int]:
        cells, threads = self.visits
        first, end = np.searchsorted(cells, [cell, cell + 1])
        return [int(thread) for thread in threads[first:end]]

    @cached_property
    def states(self) -> dict[State, np.ndarray]:
        """A flag for each cell."""
        count, size = self.array.cells, self.array.cell_size
        flags: dict[State, np.ndarray] = {state: np.zeros(count, bool) for state in State}
        is_visited, is_touched = np.zeros(count, bool), np.zeros(count, bool)
        is_visited[self.visits[0][self.visits[0] < count]] = True
        is_touched[self.touched_by_any_block[self.touched_by_any_block < count]] = True
        flags[State.UNRECORDED] = is_touched & ~is_visited
        flags[State.UNSET][np.flatnonzero(self._contents[2][: count * size]) // size] = True
        flags[State.FAULTY][[c for c in (*self.faulty, *self.dropped) if 0 <= c < count]] = True
        if self.host:
            part = slice(self.first, self.first + count)
            flags[State.PADDING] = self.host.padding.ravel()[part] & (self.kind == AccessKind.LOAD)
            if self.kind != AccessKind.LOAD:
                flags[State.UNSET] |= self.host.unset.ravel()[part] & ~(is_visited | is_touched)
            if self.is_final:
                unwritten = self.host.unwritten.ravel()[part]
                flags[State.WRONG] = self.host.wrong.ravel()[part]
                flags[State.UNSET] |= unwritten
                flags[State.FAULTY] |= unwritten
                flags[State.UNRECORDED] &= ~flags[State.WRONG]
        if self.kind == AccessKind.LOAD and self.array.space == "global":
            flags[State.UNREAD] = ~(is_visited | is_touched | flags[State.PADDING])
        return flags

    @cached_property
    def trouble(self) -> list[int]:
        """The cells to look at, with the one that a report names first."""
        marked = np.flatnonzero(self.states[State.FAULTY] | self.states[State.WRONG])
        return [*self.faulty, *self.dropped, *marked.tolist()]

    def label(self, cell: int) -> str:
        """What the cell held after the last visit."""
        if self.states[State.UNSET][cell]:
            return UNSET
        if self.states[State.PADDING][cell]:
            return "pad" if self.visitors(cell) else ""
        if self.host and self.states[State.WRONG][cell]:
            return value_label(self.host.values.flat[self.first + cell])
        data, is_known, _ = self._contents
        if is_known[cell * self.array.cell_size : (cell + 1) * self.array.cell_size].all():
            return cell_label(self.array, cell, data)
        if self.host and self.host.is_unchanged:
            return value_label(self.host.values.flat[self.first + cell])
        return ""

    def wanted(self, cell: int) -> str:
        if self.host is None or self.host.want is None or not self.states[State.WRONG][cell]:
            return ""
        return wanted_label(self.host, self.first + cell)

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
        return np.asarray(event.owners == self.owner)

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
    culprits = _culprits(recording)
    at_fault: dict[int, list[Offence]] = {}
    for offence in sorted(offences(recording)):
        at_fault.setdefault(offence.event, []).append(offence)
    panels: dict[tuple[int, ArrayInfo, int, AccessKind], Panel] = {}
    for number, event in enumerate(timeline.events):
        if not isinstance(event, MemoryAccess):
            continue
        array, launch = event.array, timeline.launches[event.launch]
        culprit = culprits.get((event.launch, array.name))
        if culprit is None and not _is_worth_drawing(event, launch):
            continue
        owner = culprit or 0
        if owner in event.owners:
            new = Panel(array, event.kind, event.launch, launch, owner)
            panel = panels.setdefault((event.launch, array, event.address, event.kind), new)
            panel.events.append(event)
            visitors = {*event.threads[event.owners == owner].tolist()}
            for _, thread, cell in () if event.is_dropped else at_fault.get(number, ()):
                if thread in visitors:
                    panel.faulty.setdefault(cell, []).append(thread)
    for panel in panels.values():
        _name_first(panel, locations)
    return _with_hosts(list(panels.values()), recording)


def _name_first(panel: Panel, locations: list[Location]) -> None:
    for location in reversed(locations):
        cell = location.byte // panel.array.cell_size
        if location.array == panel.array.name and cell in panel.faulty:
            panel.faulty = {cell: panel.faulty[cell]} | panel.faulty


def _with_hosts(panels: list[Panel], recording: Recording) -> list[Panel]:
    """Ties panels to the host's arrays. After a wrong answer, those that none shows are added."""
    for panel in panels:
        use = panel.launch.uses.get(panel.array)
        if found := use and host_array(use, recording.arrays):
            panel.host, panel.first = found
    launches = recording.timeline.launches
    if not launches:
        return panels
    for host in (host for host in recording.arrays if host.is_wrong):
        stores = [each for each in panels if each.host is host and each.kind != AccessKind.LOAD]
        if stores and stores[-1].array.cells == host.values.size:
            stores[-1].is_final = True
        else:
            uses = uses_of(host, recording.timeline)
            is_written = any(use.moved.keys() != {AccessKind.LOAD} for use in uses)
            words = "at the end" if is_written else "never written"
            panels.append(_untouched(host, AccessKind.STORE, launches, words))
    unread = inputs_never_read(recording)
    return [_untouched(host, AccessKind.LOAD, launches, "never read") for host in unread] + panels


def _untouched(
    host: HostArray, kind: AccessKind, launches: list[LaunchRecord], words: str
) -> Panel:
    dtype, launch = host.values.dtype, LaunchRecord(launches[-1].geometry, launches[-1].blocks)
    array = ArrayInfo(
        host.name, "global", ArrayType(dtype.name, dtype, host.values.shape), is_argument=True
    )
    return Panel(
        array,
        kind,
        len(launches) - 1,
        launch,
        0,
        host=host,
        is_final=host.is_wrong,
        remark=words,
    )


def _culprits(recording: Recording) -> dict[tuple[int, str], int]:
    """By launch and name, for each array with a fault, whose copy has it."""
    culprits = {}
    for finding in reversed(recording.findings):
        event = None if finding.event is None else recording.timeline.events[finding.event]
        if finding.location and isinstance(event, MemoryAccess):
            row = np.argmax(event.threads == finding.location.threads[-1])
            culprits[event.launch, event.array.name] = int(event.owners[row])
    return culprits


def _is_worth_drawing(event: MemoryAccess, launch: LaunchRecord) -> bool:
    """Of shared memory: a tile, or the slots of a launch so small that each can be followed."""
    if event.array.space != "shared":
        return event.array.space == "global" or (
            event.array.space == "const" and not event.in_header
        )
    is_tiny = launch.geometry.blocks == 1 and launch.geometry.block_threads <= _WARP
    return not event.in_header and (is_tiny or len(event.array.shape) > 1)
