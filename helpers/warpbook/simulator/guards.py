"""The condition that let a group of threads come to where it is."""

from dataclasses import dataclass

from warpbook.simulator.blocks import BasicBlock
from warpbook.simulator.group import Group
from warpbook.simulator.program import Frame
from warpbook.simulator.ptx import Constant, Instruction, Operand, Register
from warpbook.simulator.replay import comes_from_memory, definitions

_ORDERINGS = ("lt", "le", "gt", "ge", "lo", "ls", "hi", "hs")


@dataclass(frozen=True)
class Guard:
    branch: Instruction
    frame: Frame
    is_loop: bool

    @property
    def line(self) -> int:
        return self.branch.line or self.frame.line

    @property
    def reads_memory(self) -> bool:
        return self.branch.guard is not None and comes_from_memory(self.branch.guard, self.frame)

    @property
    def is_chained(self) -> bool:
        """Whether it is like `a <= b < c`, which orders a comparison's 0 or 1 against a number."""
        outer = self._maker(self.branch.guard)
        if not (outer and outer.opcode == "setp" and outer.choice(*_ORDERINGS)):
            return False
        inner = self._maker(outer.inputs[0])
        if not (
            inner and inner.opcode == "selp" and inner.inputs[:2] == [Constant(1), Constant(0)]
        ):
            return False
        first = self._maker(inner.inputs[2])
        is_ordering = bool(first and first.opcode == "setp" and first.choice(*_ORDERINGS))
        return is_ordering and outer.inputs[1] not in (Constant(0), Constant(1))

    def _maker(self, operand: Operand | None) -> Instruction | None:
        """The one instruction that makes the value, looking through copies and negations."""
        if not isinstance(operand, Register):
            return None
        makers = definitions(self.frame.graph).get(operand.name, [])
        if len(makers) != 1:
            return None
        if makers[0].opcode in ("mov", "cvt", "not"):
            return self._maker(makers[0].inputs[0])
        return makers[0]


def guards_of(group: Group) -> list[Guard]:
    """The user's branches that decide whether the group's block runs, from the nearest outwards."""
    guards = []
    block: BasicBlock | None = group.block
    for frame in reversed(group.frame.chain()):
        assert block
        graph = frame.graph
        headers = {each.next for each in graph.blocks if each.ends_loop}
        for earlier in reversed(graph.blocks[: block.rank]):
            reaching = {graph.always_reaches(each, block) for each in earlier.successors}
            if len(reaching) == 2 and earlier.ending:
                if earlier.ending.own:
                    guards.append(Guard(earlier.ending, frame, earlier in headers))
                block = earlier
        block = frame.call
    return guards
