"""Gathers a run's events into steps."""

from dataclasses import replace

import numpy as np

from warpbook.compiler.scopes import SourceVariable
from warpbook.compiler.source import Source
from warpbook.display.stepper.labels import UNKNOWN, UNSET, register_labels
from warpbook.display.stepper.memory import FollowedArray
from warpbook.display.stepper.replay import Call, Change, Step, Touch, Variable
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.assignments import FunctionCall
from warpbook.simulator.events import Collective, Event, MemoryAccess, Wait
from warpbook.simulator.observers.stepping import Assignment, ScopedLineRun, StepRecorder


class Steps:
    def __init__(self, recorder: StepRecorder, source: Source) -> None:
        self._states = recorder.states
        self._paths = [file.path for file in source.files]
        self.steps: list[Step] = []
        self.step_of: list[int] = []
        """For each event."""
        self.touch_of: dict[int, Touch] = {}
        """For each event that is an access."""
        self.arrays: dict[tuple[int, int], FollowedArray] = {}
        """By launch and address."""
        self.files: dict[int, int] = {0: 0}
        """The source's files that are reached, and their indexes here."""
        self._variables: dict[SourceVariable, int] = {}
        self._stacks: dict[tuple[FunctionCall, ...], int] = {(): 0}
        self._latest = [
            np.full(each.geometry.blocks * each.geometry.block_slots, -1, np.int32)
            for each in recorder.timeline.launches
        ]
        """In each launch, each thread's latest step."""
        for launch, state in enumerate(self._states):
            for address, snapshot in state.snapshots.items():
                self._array(launch, address, snapshot.array)
        for event in recorder.timeline.events:
            self._add(event)
            self.step_of.append(len(self.steps) - 1)

    def stacks(self) -> list[list[Call]]:
        return [
            [Call(call.function, list(map(self._number, call.variables))) for call in stack]
            for stack in self._stacks
        ]

    def variables(self) -> list[Variable]:
        """Those of the stacks, once they have been asked for."""
        in_memory = {each for state in self._states for each in state.in_memory.values()}
        return [_shown(each, is_in_memory=each in in_memory) for each in self._variables]

    def _add(self, event: Event) -> None:
        latest = self._latest[event.launch][event.threads]
        if isinstance(event, ScopedLineRun):
            self._begin(event, self._stacks.setdefault(event.calls, len(self._stacks)))
            return
        if isinstance(event, Assignment) and latest.min() >= 0:
            self._assign(event, latest)
            return
        if not self.steps or (latest != len(self.steps) - 1).any():  # others have run since
            self._begin(event, self.steps[latest[0]].stack if latest[0] >= 0 else 0)
        step = self.steps[-1]
        match event:
            case Assignment():
                self._assign(event, self._latest[event.launch][event.threads])
            case MemoryAccess():
                touch = self._array(event.launch, event.address, event.array).touch(event)
                step.touches.append(self.touch_of.setdefault(len(self.step_of), touch))
            case Wait():
                step.barrier = event.kind
            case Collective():
                step.collective = event.operation

    def _begin(self, event: Event, stack: int) -> None:
        file = self.files.setdefault(self._paths.index(event.place.file), len(self.files))
        self._latest[event.launch][event.threads] = len(self.steps)
        self.steps.append(Step(event.launch, file, event.place.line, event.threads, stack))

    def _assign(self, event: Assignment, latest: np.ndarray) -> None:
        """It goes with each thread's own last line: the compiler moves values where paths meet."""
        values = np.full(event.threads.size, UNKNOWN, object)
        if event.bits is not None:
            arrays = self._states[event.launch].pointed_to
            values = register_labels(event.variable, event.bits, arrays)
        values[event.unset] = UNSET
        change = Change(self._number(event.variable), event.threads, values)
        for step in np.unique(latest).tolist():
            own = latest == step
            part = replace(change, threads=event.threads[own], values=values[own])
            self.steps[step].changes.append(part)

    def _number(self, variable: SourceVariable) -> int:
        return self._variables.setdefault(variable, len(self._variables))

    def _array(self, launch: int, address: int, info: ArrayInfo) -> FollowedArray:
        if (launch, address) not in self.arrays:
            state = self._states[launch]
            array = FollowedArray(len(self.arrays), launch, info, state.snapshots.get(address))
            if address in state.in_memory:
                array.shown.variable = self._number(state.in_memory[address])
            same = (each for each in reversed(self.arrays.values()) if _is_same(each, array))
            array.shown.earlier = next((each.number for each in same), None)
            self.arrays[launch, address] = array
        return self.arrays[launch, address]


def _is_same(one: FollowedArray, other: FollowedArray) -> bool:
    if not (one.snapshot and other.snapshot) or one.shown.launch == other.shown.launch:
        return False
    return one.snapshot.identity == other.snapshot.identity and one.info.dtype == other.info.dtype


def _shown(variable: SourceVariable, *, is_in_memory: bool) -> Variable:
    fixed = None if variable.spans or is_in_memory else UNKNOWN
    if variable.constant is not None:
        fixed = register_labels(variable, np.array([variable.constant % 2**64], np.uint64), {})[0]
    return Variable(variable.name, variable.line == 0, fixed, is_in_memory)
