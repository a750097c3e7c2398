"""Gives a launch's arguments their places in a machine. They go by position, never by name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warpbook.backend import Launch
from warpbook.compiler.signature import Signature
from warpbook.compiler.variables import ArrayType
from warpbook.simulator import memory
from warpbook.simulator.arrays import ArrayInfo, untyped
from warpbook.simulator.machine import Machine
from warpbook.simulator.memory import Region, host_address
from warpbook.simulator.ptx import Register

_WORKSPACE_BYTES = 64


@dataclass
class Span:
    """Arrays that overlap. They share a region, which goes by the name of the first."""

    first: np.ndarray
    size: int
    positions: list[int]


def array_spans(signature: Signature, launch: Launch) -> list[Span]:
    pairs = enumerate(zip(signature.parameters, launch.args, strict=True))
    arrays = {
        position: value
        for position, (parameter, value) in pairs
        if parameter.is_pointer and isinstance(value, np.ndarray)
    }
    spans: list[Span] = []
    for position in sorted(arrays, key=lambda at: (host_address(arrays[at]), -arrays[at].nbytes)):
        array = arrays[position]
        if not array.size:
            continue
        distance = host_address(array) - host_address(spans[-1].first) if spans else 0
        if spans and distance < spans[-1].size:
            spans[-1].size = max(spans[-1].size, distance + array.nbytes)
            spans[-1].positions.append(position)
        else:
            spans.append(Span(array, array.nbytes, [position]))
    return spans + [Span(array, 0, [at]) for at, array in arrays.items() if not array.size]


def pass_arguments(
    machine: Machine, signature: Signature, launch: Launch, spans: Sequence[Span]
) -> None:
    storage, values = machine.storage, list(launch.args)
    for number, span in enumerate(spans, memory.FIRST_ARGUMENT):
        region = _region(span, signature.parameters[span.positions[0]].name, number)
        region.start_with_garbage(storage.garbage.unset_bytes(region.source))
        storage.add(region)
        for position in span.positions:
            distance = host_address(values[position]) - host_address(span.first)
            values[position] = np.uint64(region.start + distance)
    for position in launch.layouts:
        values[position] = launch.accessor(position, values[position])
    storage.add(_grid_workspace())
    places = machine.kernel_frame.graph.function.parameters
    for place, parameter, value in zip(places, signature.parameters, values, strict=True):
        data = np.frombuffer(value.tobytes(), np.uint8)
        if isinstance(place, Register):
            machine.parameters[place.name] = data.view(f"u{data.size}")
            if not parameter.is_pointer and isinstance(value, np.integer):
                storage.whole_numbers[place.name] = (parameter.name, int(value))
        else:
            array = ArrayInfo(parameter.name, "const", untyped(data.size))
            storage.add(Region(array, machine.program.addresses.address(place), data.size, data))


def _region(span: Span, name: str, number: int) -> Region:
    first = span.first
    is_whole = span.size == first.nbytes and first.ndim > 0
    shape = first.shape if is_whole else (span.size // first.itemsize,)
    element = "struct" if first.dtype.names else first.dtype.name
    array = ArrayInfo(name, "global", ArrayType(element, first.dtype, shape), is_argument=True)
    start = memory.region_start(number) + memory.offset_in_allocation(first) % 256
    data = first.reshape(-1).view(np.uint8)
    if not is_whole:
        data = np.lib.stride_tricks.as_strided(data, (span.size,), (1,))
    return Region(array, start, span.size, data)


def _grid_workspace() -> Region:
    array = ArrayInfo("the grid's barrier", "global", untyped(_WORKSPACE_BYTES))
    start, data = memory.region_start(memory.GRID_WORKSPACE), np.zeros(_WORKSPACE_BYTES, np.uint8)
    return Region(array, start, _WORKSPACE_BYTES, data, is_internal=True)
