"""Finds the branches that make some trips or blocks unlike the others, which a sample may miss."""

from collections.abc import Iterable, Sequence

from warpbook.simulator.blocks import BasicBlock, FlowGraph
from warpbook.simulator.ptx import Instruction

_FROM_ELSEWHERE = {"ld", "ldu", "atom", "call", "shfl"}
_PERIODIC = {"and", "rem", "div", "xor", "shr", "bfe"}


def picks_trips(body: Sequence[BasicBlock], inner_branches: Iterable[BasicBlock]) -> bool:
    """Whether one of these branches depends on an integer that goes from trip to trip."""
    instructions = [each for block in body for each in block.instructions]
    written: set[str] = set()
    read_first: set[str] = set()
    for instruction in instructions:
        read_first |= set(instruction.reads()) - written
        written |= set(instruction.writes())
    integers = (each for each in instructions if not any("f" in kind for kind in each.types))
    carried = read_first & {name for each in integers for name in each.writes()}
    return _steers(_reached(carried, instructions), inner_branches)


def picks_blocks(graph: FlowGraph) -> bool:
    """Whether a branch depends on something like `blockIdx.x % 4`, and not on the thread."""
    instructions = [each for block in graph.blocks for each in block.instructions]
    by_block, by_thread = (
        _reached({f"%{name}.{axis}" for axis in "xyz"}, instructions) for name in ("ctaid", "tid")
    )
    periodic = {
        name
        for each in instructions
        if each.opcode in _PERIODIC and "pred" not in each.types
        for name in each.writes()
    }
    return _steers(_reached(periodic & by_block - by_thread, instructions), graph.blocks)


def _reached(names: set[str], instructions: Sequence[Instruction]) -> set[str]:
    """These registers, and those that are computed from them."""
    found, size = set(names), 0
    while len(found) > size:
        size = len(found)
        for each in instructions:
            if each.opcode not in _FROM_ELSEWHERE and not found.isdisjoint(each.reads()):
                found.update(each.writes())
    return found


def _steers(names: set[str], blocks: Iterable[BasicBlock]) -> bool:
    endings = (block.ending for block in blocks if block.taken)
    return any(each and each.guard and each.guard.name in names for each in endings)
