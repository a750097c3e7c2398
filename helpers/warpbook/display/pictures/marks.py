"""The squares and circles of the flow view: where each stands, and what became of its value."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.pictures.values import UNSET, cell_label, value_label
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Collective, Event, MemoryAccess, Node, Timeline

MOST_COLUMNS = 64
_WARP, _MOST_OUTSIDE = 32, 8

Row = tuple[int, str]
"""An event's number; or, for all the inputs from one array, -1 and its name."""


class Role(Enum):
    USEFUL = auto()
    IDLE = auto()
    UNREAD = auto()
    DROPPED = auto()
    LEFT_OUT = auto()


@dataclass(frozen=True)
class Mark:
    row: Row
    column: float
    space: str
    """Empty for a register."""
    role: Role
    label: str = ""
    node: int | None = None
    is_faulty: bool = False
    block: int = 0
    launch: int = 0


def marks_of(recording: Recording) -> list[Mark]:
    timeline, nodes = recording.timeline, recording.timeline.nodes
    outputs = [n for n, node in enumerate(nodes) if _is_output(node, timeline)]
    ends = [*outputs, *timeline.steering]
    useful = _sources_of(ends, nodes) & _made_from_inputs(nodes) | {*outputs}
    marks = [_of_node(number, recording, number in useful) for number in range(len(nodes))]
    marks += [*_unread(timeline), *_dropped(timeline), *_left_out(timeline)]
    return _arranged(marks)


def traced(useful: set[int], timeline: Timeline) -> set[int]:
    """Of these nodes, those whose lines stand out.

    Where every lane has an output of its own, the lines to all of them would be a mesh.
    """
    outputs = [number for number in useful if _is_output(timeline.nodes[number], timeline)]
    return useful & _sources_of([max(outputs)], timeline.nodes) if len(outputs) >= _WARP else useful


def _of_node(number: int, recording: Recording, is_useful: bool) -> Mark:
    timeline = recording.timeline
    node = timeline.nodes[number]
    event = timeline.events[node.event]
    array = event.array if isinstance(event, MemoryAccess) else None
    return Mark(
        (-1, array.name) if array and node.is_input else (node.event, ""),
        node.place,
        array.space if array else "",
        Role.USEFUL if is_useful else Role.IDLE,
        _label(node, timeline),
        number,
        _is_faulty(node, recording),
        node.thread // timeline.geometry_of(event).block_slots,
        event.launch,
    )


def _label(node: Node, timeline: Timeline) -> str:
    event = timeline.events[node.event]
    row = int(np.argmax(event.threads == node.thread))
    if isinstance(event, Collective):
        return _sent_label(event, row) or _inherited_label(node, event.sent[row], timeline)
    assert isinstance(event, MemoryAccess) and event.data is not None and event.unset is not None
    first = int(event.offsets[row])
    if event.unset[row, max(node.place * event.array.cell_size - first, 0)]:
        return UNSET
    return cell_label(event.array, node.place, event.data[row], first)


def _sent_label(event: Collective, row: int) -> str:
    if event.unset[row]:
        return UNSET
    return "" if event.dtype is None else value_label(event.sent.view(event.dtype)[row])


def _inherited_label(node: Node, bits: np.uint32, timeline: Timeline) -> str:
    """A value that was only copied has no arithmetic to show its type. Its source has a type."""
    for parent in (timeline.nodes[number] for number in node.parents):
        event = timeline.events[parent.event]
        row = int(np.argmax(event.threads == parent.thread))
        if isinstance(event, Collective) and event.sent[row] == bits:
            return _label(parent, timeline)
        if isinstance(event, MemoryAccess) and event.data is not None:
            size = event.array.cell_size
            held = event.data[row, max(parent.place * size - event.offsets[row], 0) :][:size]
            if held.tobytes() == bits.tobytes():
                return _label(parent, timeline)
    return ""


def _is_faulty(node: Node, recording: Recording) -> bool:
    event = recording.timeline.events[node.event]
    return isinstance(event, MemoryAccess) and any(
        finding.location is not None
        and finding.location.array == event.array.name
        and finding.location.byte // event.array.cell_size == node.place
        and node.thread in finding.location.threads
        and event.line in finding.lines
        and event.launch == len(recording.timeline.launches) - 1
        for finding in recording.findings
    )


def _unread(timeline: Timeline) -> Iterator[Mark]:
    """The elements of the first launch's inputs that no block of any launch read."""
    uses = [use for launch in timeline.launches for use in launch.uses.values()]
    for first in timeline.launches[0].uses.values() if timeline.launches else ():
        same = [use for use in uses if use.identity == first.identity]
        if first.moved.keys() != {AccessKind.LOAD} or any(u.array != first.array for u in same):
            continue
        is_touched = np.logical_or.reduce([each for use in same for each in use.touched.values()])
        for cell in np.flatnonzero(~is_touched)[: MOST_COLUMNS + 1].tolist():
            label = cell_label(first.array, cell, first.first_bytes)
            yield Mark((-1, first.array.name), cell, "global", Role.UNREAD, label)


def _dropped(timeline: Timeline) -> Iterator[Mark]:
    for number, event in enumerate(timeline.events):
        if not (isinstance(event, MemoryAccess) and event.is_dropped):
            continue
        array, size = event.array, timeline.geometry_of(event).block_slots
        if array.space not in ("global", "shared"):
            continue
        is_input = array.space == "global" and event.kind == AccessKind.LOAD
        later = timeline.events[number + 1 : number + 2]
        beside = [n for n, e in enumerate(later, number + 1) if _is_same_instruction(e, event)]
        row = (-1, array.name) if is_input else (next(iter(beside), number), "")
        cells = (event.offsets // array.cell_size).clip(-1, array.cells + _MOST_OUTSIDE - 1)
        for cell, thread in zip(cells.tolist(), event.threads.tolist(), strict=True):
            yield Mark(
                row, cell, array.space, Role.DROPPED, block=thread // size, launch=event.launch
            )


def _is_same_instruction(other: Event, event: MemoryAccess) -> bool:
    """The threads whose address was fine follow those that were dropped."""
    return (
        isinstance(other, MemoryAccess)
        and (other.array, other.kind, other.place) == (event.array, event.kind, event.place)
        and not np.isin(other.threads, event.threads).any()
    )


def _left_out(timeline: Timeline) -> Iterator[Mark]:
    for number, event in enumerate(timeline.events):
        if isinstance(event, Collective) and event.left_out.any():
            for row, thread in enumerate(event.threads.tolist()):
                block, lane = divmod(thread, timeline.geometry_of(event).block_slots)
                role = Role.LEFT_OUT if event.left_out[row] else Role.USEFUL
                label = _sent_label(event, row)
                yield Mark((number, ""), lane, "", role, label, block=block, launch=event.launch)


def _arranged(marks: list[Mark]) -> list[Mark]:
    """Global elements stand at their index. A block's slots and lanes follow the last one's."""
    extent: dict[int, float] = defaultdict(float)
    blocks: dict[int, set[int]] = defaultdict(set)
    for mark in marks:
        if mark.space != "global":
            extent[mark.launch] = max(extent[mark.launch], mark.column + 1)
            blocks[mark.launch].add(mark.block)
    ranks = {launch: sorted(numbers) for launch, numbers in blocks.items()}
    shift = 1 if any(mark.column < 0 for mark in marks) else 0

    def column(mark: Mark) -> float:
        rank = 0 if mark.space == "global" else ranks[mark.launch].index(mark.block)
        return mark.column + rank * extent[mark.launch] + shift

    inputs = max((column(mark) + 1 for mark in marks if mark.row[0] < 0), default=1)
    others = max((column(mark) + 1 for mark in marks if mark.row[0] >= 0), default=1)
    # A few slots under many inputs are spread out, so that their fans of lines stay apart.
    spread = min(inputs, MOST_COLUMNS) / others if inputs >= 4 * others else 1
    return [
        replace(
            mark, column=column(mark) if mark.row[0] < 0 else (column(mark) + 0.5) * spread - 0.5
        )
        for mark in marks
    ]


def _is_output(node: Node, timeline: Timeline) -> bool:
    event = timeline.events[node.event]
    return isinstance(event, MemoryAccess) and event.array.space == "global" and not node.is_input


def _sources_of(ends: list[int], nodes: list[Node]) -> set[int]:
    found = set(ends)
    for number in reversed(range(len(nodes))):
        if number in found:
            found.update(nodes[number].parents)
    return found


def _made_from_inputs(nodes: list[Node]) -> set[int]:
    found: set[int] = set()
    for number, node in enumerate(nodes):
        if node.is_input or found.intersection(node.parents):
            found.add(number)
    return found
