"""Every element and thread that a fault involves. A finding names only the first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from warpbook.checking.outcome import HostArray
from warpbook.checking.recording import Recording
from warpbook.findings import Finding, Kind, Location
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import (
    ArrayUse,
    Collective,
    Event,
    MemoryAccess,
    Timeline,
    Wait,
    WaitKind,
)
from warpbook.simulator.geometry import Geometry

_WARP = 32


class Offence(NamedTuple):
    event: int
    thread: int
    cell: int
    """For a collective, the thread's index in its block."""


def offences(recording: Recording) -> set[Offence]:
    timeline, found = recording.timeline, set()
    for number, event in enumerate(timeline.events):
        if isinstance(event, MemoryAccess) and event.is_dropped:
            cells = event.offsets // event.array.cell_size
            found |= _each(number, event.threads, cells)
        elif isinstance(event, Collective):
            threads = event.threads[event.left_out]
            found |= _each(number, threads, threads % timeline.geometry_of(event).block_slots)
    for finding in recording.findings:
        is_as_captioned = finding.kind == recording.findings[0].kind
        if is_as_captioned and finding.location and finding.kind in (Kind.RACE, Kind.UNINITIALIZED):
            found.update(_like(finding, finding.location, timeline))
    return found


def host_array(use: ArrayUse, arrays: Sequence[HostArray]) -> tuple[HostArray, int] | None:
    """The host's array that a kernel's is part of, and the element at which that part begins."""
    for host in arrays:
        first, odd = divmod(use.identity - host.address, host.values.itemsize)
        is_alike = use.array.cell_size == host.values.itemsize and not odd
        if is_alike and 0 <= first <= host.values.size - use.array.cells:
            return host, first
    return None


def uses_of(host: HostArray, timeline: Timeline) -> list[ArrayUse]:
    uses = (use for launch in timeline.launches for use in launch.uses.values())
    return [use for use in uses if 0 <= use.identity - host.address < host.values.nbytes]


def inputs_never_read(recording: Recording) -> list[HostArray]:
    """Of a run with a wrong answer."""
    arrays, timeline = recording.arrays, recording.timeline
    if not any(host.is_wrong for host in arrays):
        return []
    inputs = (host for host in arrays if host.is_unchanged and host.want is None)
    return [host for host in inputs if not uses_of(host, timeline)]


def _each(number: int, threads: np.ndarray, cells: np.ndarray) -> set[Offence]:
    return {Offence(number, *pair) for pair in zip(threads.tolist(), cells.tolist(), strict=True)}


def _like(finding: Finding, location: Location, timeline: Timeline) -> Iterator[Offence]:
    """The accesses that the finding names, and what other threads do alike in the same steps."""
    numbers = timeline.events_of(finding)
    threads = (location.threads[0], location.threads[-1])[2 - len(numbers) :]
    for number, thread in zip(numbers, threads, strict=True):
        event = timeline.events[number]
        assert isinstance(event, MemoryAccess)
        yield Offence(number, thread, location.byte // event.array.cell_size)
        if finding.kind == Kind.UNINITIALIZED and event.unset is not None:
            rows, within = np.nonzero(event.unset)
            cells = (event.offsets[rows] + within) // event.array.cell_size
            yield from _each(number, event.threads[rows], cells)
    if len(numbers) == 2:
        yield from _clashes(numbers[0], numbers[1], timeline.events, timeline.launches[-1].geometry)


def _clashes(first: int, last: int, events: list[Event], geometry: Geometry) -> Iterator[Offence]:
    """The threads that meet at an element in these two steps, with nothing to order them."""
    between = events[first + 1 : last]
    waits = {each.kind for each in between if isinstance(each, Wait)}
    has_atomics = any(isinstance(e, MemoryAccess) and e.kind == AccessKind.ATOMIC for e in between)
    if has_atomics or WaitKind.CLUSTER in waits:
        return
    ordered = geometry.block_slots if WaitKind.BLOCK in waits else _WARP if waits else 1
    sides = [(number, _visitors(events[number])) for number in (first, last)]
    for (number, ours), (_, theirs) in (sides, sides[::-1]):
        for place in ours.keys() & theirs.keys():
            rivals = {thread // ordered for thread in theirs[place]}
            for thread in ours[place]:
                if len(rivals) > 1 or thread // ordered not in rivals:
                    yield Offence(number, thread, place[1])


def _visitors(event: Event) -> dict[tuple[int, int], list[int]]:
    """By the copy of the array, and the cell."""
    assert isinstance(event, MemoryAccess)
    found: dict[tuple[int, int], list[int]] = {}
    all_cells = event.array.cells_at(event.offsets, event.width).tolist()
    for thread, copy, cells in zip(
        event.threads.tolist(), event.owners.tolist(), all_cells, strict=True
    ):
        for cell in cells:
            found.setdefault((copy, cell), []).append(thread)
    return found
