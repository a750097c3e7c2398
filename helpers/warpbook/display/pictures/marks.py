"""The squares and circles of the flow view: where each stands, and what became of its value."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from warpbook.checking.recording import Recording
from warpbook.display.pictures.faults import Offence, host_array, inputs_never_read, offences
from warpbook.display.pictures.looks import State
from warpbook.display.pictures.values import UNSET, cell_label, value_label, wanted_label
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Collective, Event, MemoryAccess, Node, Timeline

MOST_COLUMNS = 64
_WARP, _MOST_OUTSIDE = 32, 8

Row = tuple[int, str]
"""An event's number; or, for all the inputs from one array, -1 and its name."""


@dataclass(frozen=True)
class Mark:
    row: Row
    column: float
    space: str
    """Empty for a register."""
    is_useful: bool
    label: str = ""
    node: int | None = None
    states: tuple[State, ...] = ()
    name: str = ""
    wanted: str = ""
    block: int = 0
    launch: int = 0


def marks_of(recording: Recording) -> list[Mark]:
    timeline, nodes = recording.timeline, recording.timeline.nodes
    outputs = [n for n, node in enumerate(nodes) if _is_output(node, timeline)]
    useful = _made_from_inputs(nodes)
    if not is_steered(timeline):  # else a value may count, though no line shows how
        useful &= _sources_of(outputs, nodes)
    useful.update(outputs)
    at_fault = offences(recording)
    marks = [_of_node(n, timeline, at_fault, is_useful=n in useful) for n in range(len(nodes))]
    _mark_wrong_outputs(marks, outputs, recording)
    marks += [
        *_unread(recording),
        *_never_read(recording),
        *_dropped(timeline),
        *_left_out(timeline),
    ]
    marks += _faulty_reads(marks, at_fault, timeline)
    return _arranged(marks)


def is_steered(timeline: Timeline) -> bool:
    """Whether an input decided a branch or an address."""
    return not timeline.steering.isdisjoint(_made_from_inputs(timeline.nodes))


def traced(useful: set[int], timeline: Timeline) -> set[int]:
    """Of these nodes, those whose lines stand out.

    Where every lane has an output of its own, the lines to all of them would be a mesh.
    """
    outputs = [number for number in useful if _is_output(timeline.nodes[number], timeline)]
    return useful & _sources_of([max(outputs)], timeline.nodes) if len(outputs) >= _WARP else useful


def _of_node(number: int, timeline: Timeline, at_fault: set[Offence], *, is_useful: bool) -> Mark:
    node = timeline.nodes[number]
    event, label = timeline.events[node.event], _label(node, timeline)
    array = event.array if isinstance(event, MemoryAccess) else None
    holds = {
        State.UNSET: label == UNSET,
        State.FAULTY: (node.event, node.thread, node.place) in at_fault,
    }
    return Mark(
        (-1, array.name) if array and node.is_input else (node.event, ""),
        node.place,
        array.space if array else "",
        is_useful,
        label,
        number,
        tuple(state for state, is_so in holds.items() if is_so),
        f"{array.name if array else 'lane'}[{node.place}]",
        block=node.thread // timeline.geometry_of(event).block_slots,
        launch=event.launch,
    )


def _mark_wrong_outputs(marks: list[Mark], outputs: list[int], recording: Recording) -> None:
    """The last store to each."""
    timeline, seen = recording.timeline, set()
    for number in [] if timeline.is_cut_short else reversed(outputs):
        node = timeline.nodes[number]
        event = timeline.events[node.event]
        assert isinstance(event, MemoryAccess)
        use = timeline.launches[event.launch].uses.get(event.array)
        if found := use and host_array(use, recording.arrays):
            host, index = found[0], found[1] + node.place
            if host.wrong.flat[index] and (host.name, index) not in seen:
                seen.add((host.name, index))
                label, wanted = value_label(host.values.flat[index]), wanted_label(host, index)
                marks[number] = replace(
                    marks[number], states=(State.WRONG,), label=label, wanted=wanted
                )


def _faulty_reads(marks: list[Mark], at_fault: set[Offence], timeline: Timeline) -> list[Mark]:
    """A load makes no value of its own, so one that is at fault gets a row."""
    rows, reads = {mark.row for mark in marks}, {}
    for number, thread, cell in sorted(at_fault):
        event = timeline.events[number]
        if not isinstance(event, MemoryAccess) or event.is_dropped:
            continue
        if event.kind == AccessKind.LOAD and (number, "") not in rows:
            label = _label(Node(number, thread, cell), timeline)
            mark = Mark(
                (number, ""),
                cell,
                event.array.space,
                is_useful=False,
                label=label,
                states=(State.UNSET, State.FAULTY) if label == UNSET else (State.FAULTY,),
                name=f"{event.array.name}[{cell}]",
                block=thread // timeline.geometry_of(event).block_slots,
                launch=event.launch,
            )
            reads[mark.row, mark.block, cell] = mark
    return list(reads.values())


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


def _unread(recording: Recording) -> Iterator[Mark]:
    """The elements of the first launch's inputs that no block of any launch read."""
    timeline = recording.timeline
    uses = [use for launch in timeline.launches for use in launch.uses.values()]
    for first in timeline.launches[0].uses.values() if timeline.launches else ():
        same = [use for use in uses if use.identity == first.identity]
        if first.moved.keys() != {AccessKind.LOAD} or any(u.array != first.array for u in same):
            continue
        is_touched = np.logical_or.reduce([each for use in same for each in use.touched.values()])
        host, name = host_array(first, recording.arrays), first.array.name
        for cell in np.flatnonzero(~is_touched)[: MOST_COLUMNS + 1].tolist():
            state, label = State.UNREAD, cell_label(first.array, cell, first.first_bytes)
            if host and host[0].padding.flat[host[1] + cell]:
                state, label = State.PADDING, ""
            yield Mark(
                (-1, name),
                cell,
                "global",
                is_useful=False,
                label=label,
                states=(state,),
                name=f"{name}[{cell}]",
            )


def _never_read(recording: Recording) -> Iterator[Mark]:
    for host in inputs_never_read(recording):
        for cell, value in enumerate(host.values.flat[: MOST_COLUMNS + 1]):
            yield Mark(
                (-1, host.name),
                cell,
                "global",
                is_useful=False,
                label=value_label(value),
                states=(State.UNREAD,),
                name=f"{host.name}[{cell}]",
            )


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
            state = State.FAULTY if 0 <= cell < array.cells else State.OUTSIDE
            yield Mark(
                row,
                cell,
                array.space,
                is_useful=False,
                states=(state,),
                name=f"{array.name}[{cell}]",
                block=thread // size,
                launch=event.launch,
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
                states = (State.FAULTY,) if event.left_out[row] else ()
                yield Mark(
                    (number, ""),
                    lane,
                    "",
                    is_useful=True,
                    label=_sent_label(event, row),
                    states=states,
                    name=f"lane[{lane}]",
                    block=block,
                    launch=event.launch,
                )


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
