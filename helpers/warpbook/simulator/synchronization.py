"""Where threads wait for each other: warp collectives, block barriers and cluster barriers."""

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.group import Group, Position, gather
from warpbook.simulator.instructions import barriers, warp
from warpbook.simulator.machine import Machine, StopError
from warpbook.simulator.ptx import Instruction

_MASK_ADVICE = (
    "Every lane named in the mask must make the call, with the same mask. "
    "Move the call out of the branch, or name only the lanes that take it."
)
_BARRIER_ADVICE = (
    "Every thread of the block must reach the same barrier: move it out of the branch."
)


def _instruction(group: Group) -> Instruction:
    assert group.block.ending
    return group.block.ending


def _line(group: Group) -> int:
    return _instruction(group).line or group.frame.line


def _scope(group: Group) -> str:
    instruction = _instruction(group)
    if instruction.opcode not in ("bar", "barrier"):
        return "warp"
    return instruction.choice("warp", "cluster") or "block"


def _comes_after(passer: Group, waiter: Group) -> bool:
    """Whether `passer` is at a place that `waiter` has to come to once it goes on."""
    depth = 0
    while passer.position[depth] == waiter.position[depth]:
        depth += 1
        if depth in (len(passer.position), len(waiter.position)):
            return False
    graph = waiter.frame.chain()[depth].graph
    start, later = (graph.blocks[group.position[depth]] for group in (waiter, passer))
    return graph.always_reaches(start, later)


class Barriers:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.waiting: dict[Position, Group] = {}
        self._skipped_line = np.zeros(machine.slots, np.int32)
        """The line of a barrier that a thread went past: positive for a block's, else a warp's."""
        self._anyone_skipped = False
        self._cluster_arrivals = np.zeros(machine.slots, np.int32)

    def arrive(self, group: Group) -> bool:
        """True if the group need not wait."""
        machine, scope = self._machine, _scope(group)
        if self._anyone_skipped and scope != "warp":
            self._skipped_line[group.threads] = 0
        elif self._anyone_skipped:
            self._skipped_line[group.threads] = self._skipped_line[group.threads].clip(0)
        if scope == "cluster" and "arrive" in _instruction(group).modifiers:
            self._cluster_arrivals[group.threads] += 1
            return self._open([group], scope)
        if scope == "warp":
            warp.check_own_lane(group)
            if warp.complete([group])[0].all():
                return self._open([group], scope)
        elif scope == "block" and group.threads.size == machine.running.size:
            return self._open([group], scope)
        gather(self.waiting, group)
        return False

    def release(self) -> list[Group]:
        """Open the barriers whose threads have all come, and return those threads."""
        kinds: dict[tuple[str, str], list[Group]] = {}
        for group in self.waiting.values():
            scope = _scope(group)
            name = _instruction(group).name if scope == "warp" else ""
            kinds.setdefault((scope, name), []).append(group)
        released = []
        for (scope, _), groups in kinds.items():
            leaving = []
            for group, ready in zip(groups, self._complete(groups, scope), strict=True):
                if ready.all():
                    leaving.append(self.waiting.pop(group.position))
                elif ready.any():
                    self.waiting[group.position] = group.select(~ready)
                    leaving.append(group.select(ready))
            if leaving:
                self._open(leaving, scope)
                released += leaving
        return released

    def note_passing(self, group: Group) -> None:
        """Remember threads that work on beyond a barrier at which others wait for them."""
        machine = self._machine
        for waiter in self.waiting.values():
            scope = _scope(waiter)
            if scope != "cluster" and _comes_after(group, waiter):
                if scope == "block":
                    awaited, mark = np.isin(group.blocks, waiter.blocks), _line(waiter)
                else:
                    awaited, mark = (
                        warp.named_by(waiter, machine.slots)[group.threads],
                        -_line(waiter),
                    )
                self._skipped_line[group.threads[awaited]] = mark
                self._anyone_skipped = True

    def note_exit(self, group: Group) -> None:
        """A thread that has left holds nobody up, so a plain early return is no fault."""
        marks = self._skipped_line[group.threads] if self._anyone_skipped else np.zeros(0)
        for mark in np.unique(marks[marks != 0]).tolist():
            who = self._machine.describe(group.threads[marks == mark])
            if mark > 0:
                message = f"{who} skips this barrier and works on, while others wait at it."
                self._machine.report(Kind.BARRIER, f"{message} {_BARRIER_ADVICE}", [mark])
            else:
                message = f"{who} is named in this call's mask, but skips the call and works on."
                self._machine.report(Kind.WARP_MASK, f"{message} {_MASK_ADVICE}", [-mark])

    def deadlock(self) -> StopError:
        machine, groups = self._machine, list(self.waiting.values())
        for group in groups:
            if _scope(group) == "warp":
                message = "waits for lanes that its mask names and that never make this call."
                who = machine.describe(group.threads)
                return machine.stop(
                    Kind.WARP_MASK, f"{who} {message} {_MASK_ADVICE}", [_line(group)]
                )
        message = f"{machine.describe(groups[0].threads)} waits for threads that wait elsewhere."
        return machine.stop(Kind.BARRIER, f"{message} {_BARRIER_ADVICE}", list(map(_line, groups)))

    def _complete(self, groups: list[Group], scope: str) -> list[np.ndarray]:
        """For each group, which of its threads have everybody that they wait for."""
        machine, geometry = self._machine, self._machine.geometry
        if scope == "warp":
            return warp.complete(groups)
        if scope == "cluster":
            arrivals = np.where(machine.alive, self._cluster_arrivals, np.iinfo(np.int32).max)
            slowest = arrivals.reshape(-1, geometry.cluster_slots).min(axis=1)
            return [
                slowest[group.threads // geometry.cluster_slots] >= arrivals[group.threads]
                for group in groups
            ]
        absent = machine.alive.copy()
        for group in groups:
            absent[group.threads] = False
        is_complete = np.count_nonzero(absent.reshape(machine.blocks, -1), axis=1) == 0
        return [is_complete[group.blocks] for group in groups]

    def _open(self, groups: list[Group], scope: str) -> bool:
        machine = self._machine
        machine.frame, machine.instruction = groups[0].frame, _instruction(groups[0])
        if scope == "warp":
            warp.execute(groups)
        elif scope == "cluster":
            barriers.pass_cluster_barrier(groups)
        else:
            self._check_same_barrier(groups)
            barriers.pass_block_barrier(groups)
        for group in groups:
            for name in group.frame.graph.last_used[_instruction(group)]:
                group.registers.pop(name, None)
            assert group.block.next
            group.block = group.block.next
        return True

    def _check_same_barrier(self, groups: list[Group]) -> None:
        machine = self._machine
        for position, first in enumerate(groups):
            for second in groups[position + 1 :]:
                split = np.intersect1d(first.blocks, second.blocks)
                if split.size:
                    one, other = (
                        machine.describe(group.threads[group.blocks == split[0]])
                        for group in (first, second)
                    )
                    machine.report(
                        Kind.BARRIER,
                        f"{one} waits at the barrier on line {_line(first)}, and {other} at "
                        f"another, on line {_line(second)}. {_BARRIER_ADVICE}",
                        [_line(first), _line(second)],
                    )
