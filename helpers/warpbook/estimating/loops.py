"""Runs a few trips of a long loop, and lets them stand for the rest.

After the first trips, the loop's counters jump to its middle. The trips of a window there count
many times over. Then the counters jump again, and the last trips run as they are.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from warpbook.estimating.dependence import picks_trips
from warpbook.simulator.blocks import BasicBlock, FlowGraph
from warpbook.simulator.group import Group
from warpbook.simulator.program import Frame
from warpbook.simulator.ptx import Constant, Instruction, Operand, Register

_WINDOW, _OUTER_WINDOW = 16, 4  # 16 floats fill the two sectors that are fetched together
_QUIET_TRIPS = 48
"""A loop that its data can end is taken to run to its bound once no thread leaves for so long."""
_UNEVEN_EFFORT, _UNEVEN_WINDOWS = 150_000, 32
"""A loop whose trips differ runs in full for about a second, and then in so many windows."""
_LINEAR = {"add", "sub", "mov", "mad", "mul", "shl", "cvt", "cvta", "neg", "param"}
_LOGIC = {"and", "or", "not", "xor", "mov"}


class Loop:
    """What the code alone says of a loop."""

    def __init__(self, graph: FlowGraph, latch: BasicBlock) -> None:
        assert latch.next
        self.header, self.latch = latch.next, latch
        body = graph.blocks[self.header.rank : latch.rank + 1]
        self.window = _OUTER_WINDOW if any(each.ends_loop for each in body[:-1]) else _WINDOW
        self._writers: dict[str, list[Instruction]] = defaultdict(list)
        for instruction in (each for block in body for each in block.instructions):
            for name in instruction.writes():
                self._writers[name].append(instruction)
        self.counters = self._find_counters()
        self.tests: list[Instruction] = []
        """The comparisons of integers that can end the loop."""
        self.has_other_tests = False
        for block in body:
            if block.taken and not all(map(self.holds, block.successors)):
                assert block.ending and block.ending.guard
                self._add_tests(block.ending.guard.name, set())
        stays = (block for block in body if all(map(self.holds, block.successors)))
        self.is_uneven = picks_trips(body, stays)
        self.watched = self.counters | {name for test in self.tests for name in test.reads()}

    def holds(self, block: BasicBlock) -> bool:
        return self.header.rank <= block.rank <= self.latch.rank

    def _find_counters(self) -> set[str]:
        """The registers that may go up by the same amount each trip."""

        def qualifies(name: str) -> bool:
            writers = self._writers[name]
            return all(
                each.opcode in _LINEAR
                and not any("f" in kind or kind == "pred" for kind in each.types)
                and all(read in found or read not in self._writers for read in each.reads())
                # A counter that is sometimes set back would be sent past its end.
                and (len(writers) == 1 or any(read in self._writers for read in each.reads()))
                for each in writers
            )

        found = set(self._writers)
        while (kept := set(filter(qualifies, found))) != found:
            found = kept
        return found

    def _add_tests(self, predicate: str, seen: set[str]) -> None:
        seen.add(predicate)
        for writer in self._writers.get(predicate, ()):
            if writer.opcode == "setp" and len(writer.inputs) == 2 and "f" not in writer.types[-1]:
                self.tests.append(writer)
            elif writer.opcode in _LOGIC and "pred" in writer.types:
                for name in set(writer.reads()) - seen:
                    self._add_tests(name, seen)
            else:
                self.has_other_tests = True


@dataclass(eq=False)
class LoopRun:
    """One stay in a loop. Arrays have an entry for each slot or each warp of the batch."""

    loop: Loop
    jumped: bool = False
    is_turning: bool = False
    threads: int = 0
    quiet_trips: int = 0
    rest: int = 0
    """Trips to let pass before looking again."""
    most_skipped: float = 0.0
    seen: list[dict[str, np.ndarray]] = field(default_factory=list)
    clock: np.ndarray = field(default_factory=lambda: np.zeros(0))
    jump: "_Jump | None" = None


@dataclass
class _Jump:
    steps: dict[str, np.ndarray]
    skipped: np.ndarray
    trips_left: int
    """Until the window ends. One trip comes before it, to warm the caches."""


class LoopSampler:
    def __init__(self, slots: int, block_slots: int, clock: np.ndarray, *, may_jump: bool) -> None:
        """`clock` is each block's count of bytes touched, which a jump must move on as well."""
        self.jumped = False
        self._slots, self._block_slots, self._clock = slots, block_slots, clock
        self._may_jump = may_jump
        self._loops: dict[FlowGraph, list[list[Loop]]] = {}
        self._last_uses: dict[FlowGraph, dict[Instruction, list[str]]] = {}
        self._runs: dict[tuple[Frame, Loop], LoopRun] = {}
        self._once = np.ones(slots >> 5)

    def begin(self, group: Group) -> None:
        """Call it before each basic block, and `end_trip` too if that ends a loop."""
        for loop in self.loops_around(group.frame.graph, group.block):
            run = self._runs.get((group.frame, loop))
            if run is None or (group.block is loop.header and not run.is_turning):
                self._runs[group.frame, loop] = LoopRun(loop)
            elif group.block is loop.header:
                run.is_turning = False

    def runs(self, group: Group) -> list[LoopRun]:
        """The loops that the group is in, outermost first."""
        frames = group.frame.chain()
        blocks = [*(frame.call for frame in frames if frame.call), group.block]
        keys = (
            (frame, loop)
            for frame, block in zip(frames, blocks, strict=True)
            for loop in self.loops_around(frame.graph, block)
        )
        return [self._runs[key] for key in keys]

    def weights(self, runs: list[LoopRun]) -> np.ndarray:
        """For each warp, the trips that the present one stands for."""
        weights = self._once
        for run in runs:
            if run.jump and run.jump.trips_left <= run.loop.window:
                weights = weights * (1 + run.jump.skipped / run.loop.window)
        return weights

    def loops_around(self, graph: FlowGraph, block: BasicBlock) -> list[Loop]:
        if graph not in self._loops:
            loops = [Loop(graph, each) for each in reversed(graph.blocks) if each.ends_loop]
            self._loops[graph] = [[one for one in loops if one.holds(b)] for b in graph.blocks]
            watched = {name for loop in loops for name in loop.watched}
            self._last_uses[graph] = graph.last_used
            graph.last_used = {  # they must last until the trip's end
                instruction: [name for name in names if name not in watched]
                for instruction, names in graph.last_used.items()
            }
        return self._loops[graph][block.rank]

    def close(self) -> None:
        for graph, last_used in self._last_uses.items():
            graph.last_used = last_used

    def end_trip(self, run: LoopRun, group: Group, effort: float) -> None:
        """`effort` is what the sample has spent so far."""
        run.is_turning = True
        run.quiet_trips = run.quiet_trips + 1 if group.threads.size == run.threads else 0
        run.threads, run.rest = group.threads.size, run.rest - 1
        if run.jump:
            run.jump.trips_left -= 1
            if not run.jump.trips_left:
                self._skip(run, group, run.jump.skipped - run.jump.skipped // 2)
                run.jump = None
        elif run.loop.is_uneven and effort < _UNEVEN_EFFORT:
            pass
        elif run.rest <= 0 and run.loop.tests and self._may_jump:
            run.seen.append(self._values(run.loop, group))
            if len(run.seen) == 3:
                self._plan(run, group)
                run.seen = []
        run.clock = self._clock.copy()

    def _values(self, loop: Loop, group: Group) -> dict[str, np.ndarray]:
        values = {}
        for name in loop.watched:
            if name in group.registers or name in group.machine.register_file:
                value = group.registers[name]
                values[name] = np.zeros(self._slots, f"i{value.itemsize}")
                values[name][group.threads] = value.view(values[name].dtype)
        return values

    def _plan(self, run: LoopRun, group: Group) -> None:
        loop, threads, (first, second, third) = run.loop, group.threads, run.seen
        steps = {}
        for name in first.keys() & second.keys() & third.keys():
            step = third[name] - second[name]
            is_even = (step == second[name] - first[name])[threads].all()
            if is_even and (name in loop.counters or not step[threads].any()):
                steps[name] = step
        bounds = [_trips_left(test, third, steps, threads) for test in loop.tests]
        known = [each for each in bounds if each is not None]
        is_counted = len(known) == len(bounds) and not loop.has_other_tests
        if not known or not (is_counted or run.quiet_trips >= _QUIET_TRIPS):
            run.rest = _QUIET_TRIPS
            return
        least = np.full(self._slots >> 5, np.inf)
        np.minimum.at(least, group.warps, np.min(known, axis=0))
        spare = np.where(np.isfinite(least), least - loop.window - 3, 0).clip(0)
        if loop.is_uneven:  # the gaps vary, so that no period in the trips lines up with them
            gap = spare.max() / _UNEVEN_WINDOWS
            run.most_skipped = run.most_skipped or max(gap, loop.window)
            spare = spare.clip(max=run.most_skipped * (0.5 + spare.max() * 2**0.5 % 1))
        if spare.max() < loop.window // 2:
            run.rest = loop.window
            return
        moving = {name: step for name, step in steps.items() if step[threads].any()}
        run.jump = _Jump(moving, spare.astype(np.int64), loop.window + 1)
        run.jumped = self.jumped = True
        self._skip(run, group, run.jump.skipped // 2)

    def _skip(self, run: LoopRun, group: Group, trips: np.ndarray) -> None:
        assert run.jump
        for name, step in run.jump.steps.items():
            value = group.each(group.registers[name])
            moved = value.view(step.dtype) + step[group.threads] * trips[group.warps]
            moved = moved.astype(step.dtype).view(value.dtype)
            group.registers[name] = moved[:1] if (moved == moved[0]).all() else moved
        by_block = trips.reshape(-1, self._block_slots >> 5).max(axis=1)
        self._clock += (self._clock - run.clock) * by_block


def _trips_left(
    test: Instruction,
    values: dict[str, np.ndarray],
    steps: dict[str, np.ndarray],
    threads: np.ndarray,
) -> np.ndarray | None:
    """Until the two sides of the comparison meet. None unless they near each other evenly."""

    def side(operand: Operand) -> tuple[np.ndarray, np.ndarray] | None:
        if isinstance(operand, Constant):
            return np.full(threads.size, float(operand.value)), np.zeros(threads.size)
        if isinstance(operand, Register) and operand.name in steps:
            return values[operand.name][threads] * 1.0, steps[operand.name][threads] * 1.0
        return None

    left, right = map(side, test.inputs)
    if left is None or right is None:
        return None
    trips = (right[0] - left[0]) / (left[1] - right[1])
    return np.floor(trips) if (np.isfinite(trips) & (trips >= 0)).all() else None
