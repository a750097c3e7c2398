"""What a function's text tells about its loops, and about what becomes of a loaded value.

Each answer is about one function. Where a value leaves it, the kernel gets the benefit of the
doubt. The optimized build has its calls inlined, so there the answers are sharp.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from warpbook.simulator.blocks import BasicBlock, FlowGraph
from warpbook.simulator.program import Program
from warpbook.simulator.ptx import Address, Instruction, Register

_BRANCHES = {"bra", "skip"}
_COLLECTIVES = {"vote", "shfl", "bar", "barrier", "match", "redux", "activemask"}
_TESTS = {"setp", "mov", "cvt", "not", "and", "or", "xor", "selp", "add", "sub", "shr", "shl"}
_READS = {"ld", "ldu", "atom"}


@dataclass(eq=False)
class Loop:
    graph: FlowGraph
    latch: BasicBlock

    @cached_property
    def blocks(self) -> list[BasicBlock]:
        """From its header to its latch."""
        assert self.latch.next
        return self.graph.blocks[self.latch.next.rank : self.latch.rank + 1]

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions]

    @cached_property
    def steering(self) -> set[Instruction]:
        """Its branches, and whatever in it they depend on."""
        branches = [each for each in self.instructions if each.opcode in _BRANCHES]
        return {*branches, *self.sources(name for each in branches for name in each.reads())}

    @cached_property
    def carried(self) -> set[str]:
        """The registers that take a value from one trip to the next."""
        written = {name for each in self.instructions for name in each.writes()}
        return written & self.graph.live_at(self.blocks[0])

    @cached_property
    def carried_steering(self) -> set[str]:
        return self.carried & {name for each in self.steering for name in each.reads()}

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether a thread's own registers alone decide its way through the loop."""
        return not any(each.opcode in (*_READS, *_COLLECTIVES, "call") for each in self.steering)

    @cached_property
    def calls(self) -> bool:
        return any(each.opcode == "call" for each in self.instructions)

    def may_read_a_clock(self, program: Program) -> bool:
        called = _with_callees(program, self.blocks, set())
        blocks = (*self.blocks, *(block for graph in called for block in graph.blocks))
        names = (name for block in blocks for each in block.body for name in each.reads())
        return any(name.startswith(("%clock", "%globaltimer")) for name in names)

    def sources(self, names: Iterable[str]) -> set[Instruction]:
        """The loop's instructions that these registers depend on."""
        found: set[Instruction] = set()
        pending = set(names)
        while pending:
            new = {each for each in self.instructions if pending.intersection(each.writes())}
            pending = {name for each in new - found for name in each.reads()}
            found |= new
        return found

    def waits_for(self, read: Instruction) -> bool:
        """Whether the value can end the loop, and a trip can put the same question again."""
        users = dependents(self.graph, read).intersection(self.instructions)
        exits = (b.ending for b in self.blocks if not set(b.successors) <= set(self.blocks))
        if users.isdisjoint(exits):
            return False
        question = [read, *(each for each in users if each.opcode == "setp")]
        asked = self.sources(name for each in question for name in each.reads()) - users - {read}
        counters = {each for each in asked if each in self.sources(each.reads())}
        reached: set[BasicBlock] = {self.blocks[0]}
        for block in self.blocks:
            if block in reached and counters.isdisjoint(block.instructions):
                reached.update(block.successors)
        return self.latch in reached


def loops(graph: FlowGraph) -> list[Loop]:
    return [Loop(graph, block) for block in graph.blocks if block.ends_loop]


def dependents(graph: FlowGraph, instruction: Instruction) -> set[Instruction]:
    found: set[Instruction] = set()
    pending = instruction.writes()
    while pending:
        for user in graph.users[pending.pop()]:
            if user not in found:
                found.add(user)
                pending += user.writes()
    return found


def only_steers(graph: FlowGraph, read: Instruction) -> bool:
    """Whether nothing but branches depends on the value."""
    harmless = _TESTS | _BRANCHES | _COLLECTIVES
    return all(each.opcode in harmless for each in dependents(graph, read))


def is_looked_at(graph: FlowGraph, read: Instruction) -> bool:
    """Whether the value can bear on what any thread does next, beyond being put out."""
    users = dependents(graph, read)
    names = {name for each in (read, *users) for name in each.writes()}
    return _escapes(graph, read) or any(
        each.opcode in _BRANCHES
        or (each.opcode in ("st", "atom", "red") and "global" not in each.modifiers)
        or _address_register(each) in names
        for each in users
    )


def is_waited_for(graph: FlowGraph, read: Instruction) -> bool:
    """Whether it is part of a loop that waits, or is that loop's first look."""
    if _escapes(graph, read):
        return True
    branches = {each for each in dependents(graph, read) if each.opcode in _BRANCHES}

    def asks_the_same(other: Instruction) -> bool:
        is_alike = other.line == read.line or other.inputs[0] == read.inputs[0]
        return is_alike or not branches.isdisjoint(dependents(graph, other))

    return bool(branches) and any(
        loop.waits_for(each)
        for loop in loops(graph)
        for each in loop.instructions
        if each.name == read.name and asks_the_same(each)
    )


def may_feed_swap(graph: FlowGraph, load: Instruction) -> bool:
    return _escapes(graph, load) or any("cas" in each.modifiers for each in dependents(graph, load))


def may_wait(program: Program, graph: FlowGraph) -> bool:
    """Whether some loop, here or in a function called from here, has a strong access in it."""
    looped = [
        block
        for each in _with_callees(program, graph.blocks, {graph})
        for loop in loops(each)
        for block in loop.blocks
    ]
    called = _with_callees(program, looped, set())
    return any(block.talks for block in (*looped, *(b for each in called for b in each.blocks)))


def _with_callees(
    program: Program, blocks: list[BasicBlock], found: set[FlowGraph]
) -> set[FlowGraph]:
    for call in (block.ending for block in blocks if block.ending):
        if call.opcode == "call" and program.module.defines(call.target):
            callee = program.graph(call.target)
            if callee not in found:
                found.add(callee)
                _with_callees(program, callee.blocks, found)
    return found


def _escapes(graph: FlowGraph, read: Instruction) -> bool:
    """Whether the value goes to another function, or to what may be a local variable."""
    results = {each.name for each in graph.function.results}
    return any(
        each.opcode == "call"
        or results.intersection(each.writes())
        or (each.opcode == "st" and not each.choice("global", "shared", "volatile"))
        for each in (read, *dependents(graph, read))
    )


def _address_register(instruction: Instruction) -> str | None:
    match instruction.inputs:
        case [Address(base=Register(name=name)), *_]:
            return name
    return None
