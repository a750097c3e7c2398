"""Runs one batch: always the group that is earliest in the program, so that threads reunite."""

from dataclasses import dataclass

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator import instructions
from warpbook.simulator.endless import LoopWatch, Progress
from warpbook.simulator.group import TAG, Group, Position, gather
from warpbook.simulator.instructions import calls
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.ptx import Instruction, UnsupportedError
from warpbook.simulator.schedule import Order
from warpbook.simulator.synchronization import Barriers
from warpbook.simulator.turns import Turns

_POLLS_BEFORE_PAUSE = 16
_THREADS_A_STEP = 2048  # NumPy takes as long over this many as over its fixed cost


@dataclass(frozen=True)
class StepLimit:
    """How long a batch may run. A step is one instruction, for a few thousand threads at most."""

    steps: int
    kind: Kind
    """Of the finding, when a loop is still turning by then."""


class Scheduler:
    def __init__(self, machine: Machine, limit: StepLimit) -> None:
        self._machine = machine
        self._limit = limit
        self._steps = 0
        self._late_loops: dict[Position, int] = {}
        """The line of each loop that was still turning in the second half of the steps."""
        self._loops = LoopWatch(machine)
        self._ready: dict[Position, Group] = {}
        self._paused: list[Group] = []
        self._barriers = Barriers(machine)
        self._turns = None if machine.schedule.order == Order.IN_STEP else Turns(machine)
        self._listeners = [
            each for each in machine.observers if type(each).basic_block is not Observer.basic_block
        ]

    def run(self) -> None:
        machine, frame = self._machine, self._machine.kernel_frame
        self._admit(Group(machine, machine.running, frame, frame.graph.blocks[0]))
        while machine.running.size:
            if not self._ready:
                self._wake()
            group = self._ready.pop(min(self._ready))
            while self._advance(group):
                if self._ready:
                    self._admit(group)
                    break
        for observer in machine.observers:
            observer.end_batch(machine)

    def _admit(self, group: Group) -> None:
        gather(self._ready, group)

    def _wake(self) -> None:
        groups = self._barriers.release()
        if not groups and self._turns:
            groups = self._turns.call_next()
        if not groups:
            groups, self._paused = self._paused, []
        if not groups:
            raise self._barriers.deadlock()
        for group in groups:
            self._admit(group)

    def _advance(self, group: Group) -> bool:
        """Run the group's block. True if the same group is ready for its next one."""
        machine, block, registers = self._machine, group.block, group.registers
        actions, last_used = machine.program.actions, group.frame.graph.last_used
        if self._turns and block.talks and self._turns.holds(group):
            return False
        machine.frame = group.frame
        for listener in self._listeners:
            listener.basic_block(group)
        self._steps += (len(block.body) + 1) * (1 + group.threads.size // _THREADS_A_STEP)
        # Out of step, a thread that is only late would look as if it had skipped the barrier.
        if self._barriers.waiting and block.does_work and not self._turns:
            self._barriers.note_passing(group)
        for instruction in block.body:
            machine.instruction = instruction
            (actions.get(instruction) or instructions.bind(instruction, machine))(group)
            for name in last_used[instruction]:
                registers.pop(name, None)
                if machine.tagged:
                    registers.pop(name + TAG, None)
        if block.ending:
            machine.instruction = block.ending
            return self._finish_block(group, block.ending)
        assert block.next
        goes_on = not block.ends_loop or self._turn_loop(group)
        group.block = block.next
        return goes_on

    def _finish_block(self, group: Group, ending: Instruction) -> bool:
        block = group.block
        if block.taken:
            return self._branch(group, ending)
        if ending.opcode == "bra":
            assert block.next
            group.block = block.next
        elif ending.opcode == "call":
            calls.enter(group, ending)
        elif ending.opcode == "ret" and group.frame.caller:
            calls.leave(group)
        elif ending.opcode in ("ret", "exit"):
            self._barriers.note_exit(group)
            self._machine.retire(group.threads)
            return False
        elif ending.opcode == "trap":
            raise calls.trap(group)
        else:
            return self._barriers.arrive(group)
        return True

    def _branch(self, group: Group, branch: Instruction) -> bool:
        machine, guard = self._machine, branch.guard
        assert guard and group.block.next and group.block.taken
        if_true, if_false = group.block.taken, group.block.next
        if guard.negated:
            if_true, if_false = if_false, if_true
        holds = group.registers[guard.name]
        if machine.tagged and branch.own:
            machine.tagger.consume(group, group.registers[guard.name + TAG], "decides a branch")
        for name in group.frame.graph.last_used[branch]:
            group.registers.pop(name, None)
        count = np.count_nonzero(holds)
        if count in (0, holds.size):
            group.block = if_true if count else if_false
            return True
        if branch.opcode == "bra":
            for observer in machine.observers:
                observer.diverge(group, holds)
        for chosen, block in ((holds, if_true), (~holds, if_false)):
            part = group.select(chosen)
            part.block = block
            self._admit(part)
        return False

    def _turn_loop(self, group: Group) -> bool:
        """Count a trip round a loop. A loop that may be waiting lets the others run."""
        machine = self._machine
        others_can_move = self._ready or self._paused or (self._turns and self._turns.held)
        parked = None if others_can_move else list(self._barriers.waiting.values())
        progress = self._loops.end_trip(group, parked)
        if progress == Progress.STUCK:
            raise UnsupportedError(
                f"a wait that only a block beyond the {machine.blocks:,} running ones could end"
            )
        if progress == Progress.ENDLESS:
            machine.is_unfinished = True
            raise machine.stop(
                Kind.ENDLESS,
                f"{machine.describe(group.threads)} never leaves this loop: everything that its "
                "conditions depend on has come back to the values of an earlier trip. Check that "
                "every trip moves the loop towards its end.",
                [_loop_line(group)],
            )
        if self._steps > self._limit.steps / 2:
            self._check_limit(group)
        if progress != Progress.IDLE and machine.polls < _POLLS_BEFORE_PAUSE:
            return True
        machine.polls = 0
        self._paused.append(group)
        return False

    def _check_limit(self, group: Group) -> None:
        machine, limit = self._machine, self._limit
        self._late_loops[group.position] = _loop_line(group)
        if self._steps > limit.steps:
            machine.is_unfinished = True
            raise machine.stop(
                limit.kind,
                f"{machine.describe(group.threads)} is still in this loop after {limit.steps:,} "
                "steps, which is as far as the simulator goes here. The loop may be endless, or "
                "only long. Check that every trip moves it towards its end.",
                [self._late_loops[max(self._late_loops)]],  # an outer loop ends last
            )


def _loop_line(group: Group) -> int:
    header = group.block.next
    assert header
    lines = (each.line for each in reversed(header.instructions))
    return next(lines, group.machine.line) or group.frame.line
