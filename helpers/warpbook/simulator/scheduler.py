"""Runs one batch: always the group that is earliest in the program, so that threads reunite."""

from dataclasses import dataclass, field

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator import instructions
from warpbook.simulator.group import TAG, Group, Position, gather
from warpbook.simulator.instructions import calls
from warpbook.simulator.machine import Machine
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.ptx import Instruction, UnsupportedError
from warpbook.simulator.schedule import Order
from warpbook.simulator.synchronization import Barriers
from warpbook.simulator.turns import Turns

_POLLS_BEFORE_PAUSE = 16
_BASE_STEPS, _STEPS_PER_ELEMENT, MAX_STEPS = 200_000, 200, 10_000_000
_BASE_WORK, _WORK_PER_ELEMENT = 1_000_000_000, 2_000


@dataclass
class StepLimit:
    """How long a batch may run: in steps of one group, and in steps times threads."""

    steps: int
    work: int
    late_loops: dict[tuple[int, ...], int] = field(default_factory=dict)
    """The line of each loop that was still turning in the second half of the budget."""

    @classmethod
    def for_launch(cls, elements: int, most: int | None) -> "StepLimit":
        return cls(
            min(_BASE_STEPS + _STEPS_PER_ELEMENT * elements, most or MAX_STEPS),
            _BASE_WORK + _WORK_PER_ELEMENT * elements,
        )


class Scheduler:
    def __init__(self, machine: Machine, budget: StepLimit) -> None:
        self._machine = machine
        self._budget = budget
        self._steps = self._work = 0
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
        self._steps += len(block.body) + 1
        self._work += (len(block.body) + 1) * group.threads.size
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
        """Count a trip round a loop. A loop that keeps polling memory lets the others run."""
        machine, budget = self._machine, self._budget
        spent = max(self._steps / budget.steps, self._work / budget.work)
        if spent > 0.5:
            header = group.block.next
            assert header
            lines = (each.line for each in reversed(header.instructions))
            budget.late_loops[group.position] = next(lines, machine.line) or machine.frame.line
        if spent > 1:
            if self._steps > MAX_STEPS:
                raise UnsupportedError(f"a run of more than {MAX_STEPS:,} steps in a row")
            raise machine.stop(
                Kind.ENDLESS,
                f"{machine.describe(group.threads)} is still in this loop after {self._steps:,} "
                "steps, far more than an input of this size needs. Check that every trip moves "
                "the loop towards its end.",
                [budget.late_loops[max(budget.late_loops)]],  # an outer loop ends last
            )
        if machine.polls < _POLLS_BEFORE_PAUSE:
            return True
        machine.polls = 0
        self._paused.append(group)
        return False
