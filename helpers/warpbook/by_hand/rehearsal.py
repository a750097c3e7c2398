"""A launch tried in the simulator, on copies, before a card runs it.

On a card an overrun overwrites a neighbour in silence, and a wild address or an endless loop
costs the process its GPU.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Kernel, Launch, ceil_div
from warpbook.by_hand.reporting import show_output, stops_a_launch, warn
from warpbook.by_hand.variables import Variables, copy_into
from warpbook.compiler.source import Source
from warpbook.errors import ArgumentError, CompileError, KernelError, TooLargeError
from warpbook.findings import Finding, Kind
from warpbook.simulator.backend import SIMULATED_CARD, Simulator
from warpbook.simulator.schedule import LOCKSTEP
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

MOST_THREADS = 1 << 20
MOST_BYTES = 16 << 20
_MOST_STEPS = 400_000  # a few seconds
_BATCH_THREADS = 1 << 16  # a step limit holds for each batch, of about this many
_ALIGNMENT = 256  # of every allocation on a card


class Rehearsal:
    """Stands before one kernel of one version of a file, until a launch has passed."""

    def __init__(self, source: Source, variables: Variables) -> None:
        self._source, self._variables = source, variables
        self._has_passed = False
        self._most_threads = MOST_THREADS
        self._refused: dict[Hashable, KernelError] = {}

    def admit(self, kernel: Kernel, launch: Launch) -> None:
        """Raises if the launch must not reach the card."""
        if self._has_passed and not self._refused:
            return
        backend = kernel.backend
        key = _outline(backend, launch) if self._refused else None
        if key not in self._refused and (self._has_passed or not self._is_small(launch)):
            return
        if backend.is_capturing():  # nothing can be read from the card
            if key in self._refused:
                raise self._refused[key]
            return
        trace = self._simulate(kernel, launch)
        faults = [each for each in trace.findings if each.kind != Kind.UNSUPPORTED]
        if stops_a_launch(faults):
            show_output(trace.output)  # otherwise the card prints it
            lines = [*map(str, faults), "The simulator found this. Nothing was run on the GPU."]
            error = self._refused[_outline(backend, launch)] = KernelError("\n".join(lines), faults)
            raise error
        self._refused.pop(key, None)
        for finding in faults:
            warn(str(finding))
        if obstacle := next((each for each in trace.findings if each not in faults), None):
            self._give_up(launch, obstacle)
        else:
            self._has_passed = True

    def _is_small(self, launch: Launch) -> bool:
        return (
            _threads(launch) <= self._most_threads
            and sum(each.nbytes for each in launch.args) <= MOST_BYTES
        )

    def _give_up(self, launch: Launch, obstacle: Finding) -> None:
        """A much smaller launch may yet get through, but this one is not tried each time."""
        if self._most_threads == MOST_THREADS:
            warn(f"note: this launch runs without a full check for faults. {obstacle.message}")
        self._most_threads = _threads(launch) // 4

    def _simulate(self, kernel: Kernel, launch: Launch) -> Trace:
        backend, name, trace = kernel.backend, kernel.signature.name, Trace()
        card = replace(backend.card, arch=min(backend.card.arch, SIMULATED_CARD.arch))
        search = Search(
            schedules=(LOCKSTEP,),  # other orders would multiply the wait
            step_limit=_MOST_STEPS // ceil_div(_threads(launch), _BATCH_THREADS),
            over_limit=Kind.UNSUPPORTED,
        )
        simulator = Simulator(trace.add, card, search)
        try:
            twin = simulator.kernels(simulator.compile(self._source, [name]))[name]
            variables = self._copy_variables(kernel, twin)
            args = _host_copies(backend, kernel, launch)
            twin.run(replace(launch, args=args))
        except (CompileError, TooLargeError) as error:
            return Trace([Finding(Kind.UNSUPPORTED, str(error))])
        except ArgumentError as error:  # its limits are one card's, and this card has its own
            return Trace([Finding(Kind.UNSUPPORTED, f"In the simulator: {error}")])
        if any(map(_is_stray, trace.findings)) and any(map(_may_be_addresses, (*args, *variables))):
            reason = "The simulator cannot follow an address that is kept inside an argument."
            return Trace([Finding(Kind.UNSUPPORTED, reason)])
        return trace

    def _copy_variables(self, kernel: Kernel, twin: Kernel) -> list[np.ndarray]:
        copies = []
        for declared in twin.declared_variables():
            # A constant that nobody set is left unset, for the simulator to say so.
            is_set = not declared.is_constant or declared.symbol in self._variables.asked_for
            if is_set and declared in kernel.declared_variables():
                array = kernel.variable_array(declared)
                if array.nbytes > MOST_BYTES:
                    raise TooLargeError(f"`{declared.name}` is too large to be simulated quickly.")
                copies.append(kernel.backend.to_host(array))
                copy_into(twin.variable_array(declared), copies[-1])
        return copies


def _threads(launch: Launch) -> int:
    return math.prod(launch.grid) * ceil_div(math.prod(launch.block), 32) * 32


def _is_array(backend: Backend, value: Any) -> bool:
    return isinstance(value, backend.xp.ndarray)


def _outline(backend: Backend, launch: Launch) -> Hashable:
    """All of a launch but the places and the contents of its arrays."""
    args = (
        (each.nbytes, backend.address(each) % 16) if _is_array(backend, each) else each.tobytes()
        for each in launch.args
    )
    layouts = launch.layouts.values()
    return launch.grid, launch.block, launch.shared_mem, launch.cooperative, *args, *layouts


def _host_copies(backend: Backend, kernel: Kernel, launch: Launch) -> tuple[Any, ...]:
    """The arguments, with copies of the arrays that overlap and are aligned as the arrays are."""
    args = list(launch.args)
    arrays = {
        position: value
        for position, value in enumerate(args)
        if kernel.signature.parameters[position].is_pointer and _is_array(backend, value)
    }
    for group in _overlapping(backend, arrays):
        first = arrays[group[0]]
        origin = backend.pointer(first) - backend.address(first) % _ALIGNMENT
        starts = {position: backend.pointer(arrays[position]) - origin for position in group}
        memory = np.empty(max(starts[each] + arrays[each].nbytes for each in group), np.uint8)
        for position, start in starts.items():
            array = arrays[position]
            args[position] = np.ndarray(array.shape, array.dtype, memory, start)
            copy_into(args[position], backend.to_host(array))
    return tuple(args)


def _overlapping(backend: Backend, arrays: dict[int, Array]) -> Sequence[list[int]]:
    """The keys in groups that share memory, each in the order of its addresses."""
    groups: list[list[int]] = []
    end = 0
    for position in sorted(arrays, key=lambda each: backend.pointer(arrays[each])):
        start = backend.pointer(arrays[position])
        if start >= end:
            groups.append([])
        groups[-1].append(position)
        end = max(end, start + arrays[position].nbytes)
    return groups


def _is_stray(finding: Finding) -> bool:
    """Whether it is an access to an address that the simulator knows nothing of."""
    return finding.kind == Kind.OUT_OF_BOUNDS and finding.location is None


def _may_be_addresses(value: Any) -> bool:
    """Whether it holds 64-bit words that are as large as a card's addresses."""
    if value.dtype.kind not in "iuV" or (value.itemsize < 8 and value.dtype != np.uint8):
        return False
    data = value.tobytes()
    words = np.frombuffer(data, np.uint64, len(data) // 8)
    return bool(((words >= 1 << 32) & (words < 1 << 57)).any())
