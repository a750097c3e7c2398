"""What the chosen blocks of some launches did, in the order in which they did it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from warpbook.findings import Finding, Kind, Location
from warpbook.simulator.access import AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.geometry import Geometry
from warpbook.simulator.ptx import SourceLine


@dataclass(frozen=True, eq=False, kw_only=True)
class Event:
    launch: int
    """An index into the timeline's launches."""
    threads: np.ndarray
    """Those that take part together, numbered as in `Geometry`."""
    place: SourceLine
    """The user's code that does it, which may be in a header."""
    line: int
    """The line of the .cu file that led there. Findings and counts go by this one."""
    in_header: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class LineRun(Event):
    """The threads begin a line. What it does follows as further events."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryAccess(Event):
    kind: AccessKind
    array: ArrayInfo
    offsets: np.ndarray
    """Each thread's first byte, in the copy of the array that it sees."""
    width: int
    address: int
    """Of the array. It tells apart two that have one name."""
    owners: np.ndarray
    """Whose copy each thread sees: a block's if it is shared, a thread's if local, else 0."""
    data: np.ndarray | None = None
    """A row of bytes for each thread: what is there after the access. None if it was dropped."""
    unset: np.ndarray | None = None
    """Like `data`: the bytes that come from a value that nothing set."""

    @property
    def sector_offset(self) -> int:
        """Bytes from the start of a 32-byte sector to that of the array."""
        return self.address % 32

    @property
    def is_dropped(self) -> bool:
        """It was out of bounds or misaligned."""
        return self.data is None


class WaitKind(StrEnum):
    WARP = "warp barrier"
    BLOCK = "barrier"
    CLUSTER = "cluster barrier"


@dataclass(frozen=True, eq=False, kw_only=True)
class Wait(Event):
    """The threads pass a barrier. They came to it at the last LineRun that they were in."""

    kind: WaitKind


@dataclass(frozen=True, eq=False, kw_only=True)
class Collective(Event):
    """A shuffle, vote, match or warp reduction."""

    operation: str
    """PTX's name for it, such as shfl.down."""
    sent: np.ndarray
    """The 32 bits that each lane brings."""
    dtype: np.dtype | None
    """Their type, where the code shows it."""
    unset: np.ndarray
    left_out: np.ndarray
    """The lanes that their own mask does not name. If there is one, it never completes."""


@dataclass(frozen=True)
class Node:
    """A value that was stored or sent, or that the kernel found in global memory."""

    event: int
    """For an input, the load that first read it."""
    thread: int
    place: int
    """The cell of the event's array; for a collective, the thread's index in its block."""
    parents: tuple[int, ...] = ()
    """The nodes that it was computed from."""
    is_input: bool = False


@dataclass
class ArrayUse:
    """What all the blocks of one launch, chosen or not, did with one global array."""

    array: ArrayInfo
    identity: int
    """The same in each launch that gets this memory, under whichever name."""
    first_bytes: np.ndarray
    """How the array began, before the launch."""
    moved: Counter[AccessKind] = field(default_factory=Counter)
    """In bytes."""
    touched: dict[AccessKind, np.ndarray] = field(default_factory=dict)
    """A flag for each cell."""


@dataclass
class LaunchRecord:
    geometry: Geometry
    blocks: tuple[int, ...]
    """The chosen ones."""
    uses: dict[ArrayInfo, ArrayUse] = field(default_factory=dict)
    noticed: dict[tuple[str, tuple[int, ...]], int] = field(default_factory=dict)
    """By a finding's kind and lines: how many events there were when it was reported."""

    @property
    def is_whole(self) -> bool:
        return len(self.blocks) == self.geometry.blocks


@dataclass
class Timeline:
    launches: list[LaunchRecord] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    """Empty unless values were followed."""
    steering: set[int] = field(default_factory=set)
    """The nodes that decided a branch or an address."""
    is_cut_short: bool = False
    """Whether the kernel went on after the record was full."""

    def geometry_of(self, event: Event) -> Geometry:
        return self.launches[event.launch].geometry

    def accesses(self) -> list[MemoryAccess]:
        return [event for event in self.events if isinstance(event, MemoryAccess)]

    def pointing(self, finding: Finding) -> Finding:
        """A finding of the last launch, with the event where it happened, if that was recorded."""
        events = self.events_of(finding)
        return replace(finding, event=events[-1]) if events else finding

    def events_of(self, finding: Finding) -> list[int]:
        """The event of a finding of the last launch. For a race, the earlier access comes first."""
        last, location = len(self.launches) - 1, finding.location
        candidates = [
            (number, event)
            for number, event in enumerate(self.events)
            if event.launch == last and event.line in finding.lines
        ]
        if not candidates:
            return []
        if location is None:
            noticed = self.launches[last].noticed.get((finding.kind, finding.lines))
            if noticed is None and self.is_cut_short:
                return []
            return [number for number, _ in candidates if not noticed or number < noticed][-1:]
        thread = location.threads[-1]
        own = [(n, event) for n, event in candidates if _is_at(event, location, thread)]
        if finding.kind == Kind.RACE:
            others = [n for n, event in candidates if _is_at(event, location, location.threads[0])]
            for later, _ in own:
                for earlier in reversed(others):
                    if earlier <= later and self._conflict(earlier, later, location):
                        return [earlier, later]
        if finding.kind == Kind.UNINITIALIZED:
            own = [(n, event) for n, event in own if _reads_unset(event, thread)] or own
        return [number for number, _ in own[:1]]

    def _conflict(self, earlier: int, later: int, location: Location) -> bool:
        """Whether one of two accesses writes, and their threads pass no barrier between them."""
        events = self.events[earlier : later + 1]
        kinds = {each.kind for each in (events[0], events[-1]) if isinstance(each, MemoryAccess)}
        if kinds == {AccessKind.LOAD}:
            return False
        threads, geometry = location.threads, self.geometry_of(events[0])
        sizes = {
            WaitKind.WARP: 32,
            WaitKind.BLOCK: geometry.block_slots,
            WaitKind.CLUSTER: geometry.cluster_slots,
        }
        return not any(
            threads[0] // sizes[each.kind] == threads[-1] // sizes[each.kind]
            and np.isin(threads, each.threads).all()
            for each in events
            if isinstance(each, Wait)
        )


def _is_at(event: Event, location: Location, thread: int) -> bool:
    if not (isinstance(event, MemoryAccess) and event.array.name == location.array):
        return False
    starts = event.offsets[event.threads == thread]
    return bool(((starts <= location.byte) & (location.byte < starts + event.width)).any())


def _reads_unset(event: Event, thread: int) -> bool:
    if not isinstance(event, MemoryAccess) or event.unset is None:
        return False
    return event.kind != AccessKind.STORE and bool(event.unset[event.threads == thread].any())
