"""A function as basic blocks, in an order where running the earliest first reunites threads."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import and_, or_

from warpbook.simulator.ptx import Constant, Function, Instruction, Register, Symbol

_COLLECTIVES = {"bar", "barrier", "shfl", "vote", "match", "redux"}
"""Instructions that may wait for other threads. Each has a block to itself."""
_ENDINGS = {"bra", "call", "ret", "exit", "trap", *_COLLECTIVES}


def is_strong(instruction: Instruction) -> bool:
    """PTX's word for an access through which threads may talk."""
    if instruction.opcode in ("ld", "st"):
        return instruction.choice("volatile", "relaxed", "acquire", "release") is not None
    return instruction.opcode in ("atom", "red")


@dataclass(eq=False)
class BasicBlock:
    body: list[Instruction] = field(default_factory=list)
    ending: Instruction | None = None
    next: "BasicBlock | None" = None
    taken: "BasicBlock | None" = None
    """Where a conditional branch goes when its guard holds."""
    ends_loop: bool = False
    """An empty block that every path takes from one trip of a loop to the next."""
    rank: int = 0

    @property
    def successors(self) -> list["BasicBlock"]:
        return [block for block in (self.next, self.taken) if block]

    @property
    def instructions(self) -> list[Instruction]:
        return [*self.body, self.ending] if self.ending else self.body

    @cached_property
    def talks(self) -> bool:
        """Whether it has an atomic or volatile access. Such an access is the first in its block."""
        return any(map(is_strong, self.body))

    @cached_property
    def does_work(self) -> bool:
        opcodes = {instruction.opcode for instruction in self.instructions}
        return self.taken is not None or bool(opcodes & {"st", "atom", "red", "call"})


class FlowGraph:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.blocks = _in_running_order(_cut(function))
        self.last_used: dict[Instruction, list[str]] = {}
        self._bits: dict[str, int] = {}
        self._live_in = self._find_last_uses()
        self._mark_unset(sorted(self.live_at(self.blocks[0])))

    def always_reaches(self, start: BasicBlock, block: BasicBlock) -> bool:
        """Whether every path from `start` to the end of the function passes `block`."""
        return bool(self._post_dominators[start.rank] >> block.rank & 1)

    def live_at(self, block: BasicBlock) -> set[str]:
        """The registers that some path from the start of `block` reads before it writes them."""
        return {name for name, bit in self._bits.items() if self._live_in[block.rank] & bit}

    def is_read(self, instruction: Instruction) -> bool:
        """Whether anything uses the instruction's result."""
        results = {each.name for each in self.function.results}
        return any(self.users[name] or name in results for name in instruction.writes())

    def clears_bit_field(self, masking: Instruction) -> bool:
        """Whether this `and` masks a word that is then stored back where it came from."""
        if not isinstance(masking.inputs[1], Constant):
            return False
        body = next(block.body for block in self.blocks if masking in block.body)
        place = body.index(masking)
        loads = (each for each in body[:place] if each.opcode == "ld")
        sources = [load.inputs[0] for load in loads if load.outputs == masking.inputs[:1]]
        return any(each.opcode == "st" and each.inputs[0] in sources for each in body[place:])

    @cached_property
    def users(self) -> dict[str, list[Instruction]]:
        users = defaultdict(list)
        for block in self.blocks:
            for instruction in block.instructions:
                for name in instruction.reads():
                    users[name].append(instruction)
        return users

    @cached_property
    def _post_dominators(self) -> list[int]:
        sets, before = [-1] * len(self.blocks), None
        while sets != before:
            before = sets.copy()
            for block in reversed(self.blocks):
                later = [sets[successor.rank] for successor in block.successors]
                sets[block.rank] = (reduce(and_, later) if later else 0) | 1 << block.rank
        return sets

    def _find_last_uses(self) -> list[int]:
        """Fill `last_used`; return each block's live registers, as a sum of their `_bits`."""
        bits = self._bits

        def bit_set(names: list[str]) -> int:
            return reduce(or_, (bits.setdefault(name, 1 << len(bits)) for name in names), 0)

        effects = [
            [(each, bit_set(each.reads()), bit_set(each.writes())) for each in block.instructions]
            for block in self.blocks
        ]
        live_in, before = [0] * len(self.blocks), None
        live_after: dict[Instruction, int] = {}
        while live_in != before:
            before = live_in.copy()
            for block in reversed(self.blocks):
                live = reduce(or_, (live_in[each.rank] for each in block.successors), 0)
                for instruction, reads, writes in reversed(effects[block.rank]):
                    live_after[instruction] = live
                    live = live & ~writes | reads
                live_in[block.rank] = live
        for instruction, live in live_after.items():
            names = {*instruction.reads(), *instruction.writes()}
            self.last_used[instruction] = [name for name in names if not live & bits[name]]
        return live_in

    def _mark_unset(self, names: list[str]) -> None:
        parameters = {parameter.name for parameter in self.function.parameters}
        for name in names:
            if "@" in name and name not in parameters:  # special registers have no @
                user = self.users[name][0]
                found = (each for each in user.inputs if isinstance(each, Register))
                register = next((each for each in found if each.name == name), Register(name, 8))
                unset = Instruction("unset", outputs=[register], line=user.line)
                self.blocks[0].body.insert(0, unset)
                self.last_used[unset] = []


def _cut(function: Function) -> BasicBlock:
    instructions = [each for each in function.body if isinstance(each, Instruction)]
    labelled = {each.target: BasicBlock() for each in instructions if each.opcode == "bra"}
    entry = block = BasicBlock()

    def go_on(to: BasicBlock) -> BasicBlock:
        block.next = to
        return to

    for item in function.body:
        if isinstance(item, Symbol):
            block = go_on(labelled[item.name]) if item.name in labelled else block
        elif item.opcode == "bra" and item.guard:
            block.ending, block.taken = item, labelled[item.target]
            block = go_on(BasicBlock())
        elif item.opcode == "bra":
            block.ending, block.next, block = item, labelled[item.target], BasicBlock()
        else:
            after = BasicBlock() if item.guard else None
            if item.guard:  # a guarded instruction is a branch around it
                skip = replace(item.guard, negated=not item.guard.negated)
                block.ending, block.taken = (
                    Instruction("skip", guard=skip, line=item.line, ptx_line=item.ptx_line),
                    after,
                )
                item.guard = None
            if after or item.opcode in _COLLECTIVES or is_strong(item):
                block = go_on(BasicBlock())
            if item.opcode in _ENDINGS:
                block.ending = item
                block = (
                    BasicBlock() if item.opcode in ("ret", "exit", "trap") else go_on(BasicBlock())
                )
            else:
                block.body.append(item)
            if after:
                block = go_on(after)
    block.ending = Instruction("exit")
    return entry


def _in_running_order(entry: BasicBlock) -> list[BasicBlock]:
    """Every block after the blocks that lead to it, and a loop's exits after the whole loop."""
    order = _reverse_postorder(entry)
    position = {block: index for index, block in enumerate(order)}
    sources = defaultdict(list)
    for block in order:
        for successor in block.successors:
            sources[successor].append(block)
    loops: dict[BasicBlock, list[int]] = defaultdict(list)
    keys: dict[BasicBlock, list[int]] = {}
    for header in order:
        tails = [block for block in sources[header] if position[block] >= position[header]]
        if not tails:
            continue
        inside, pending = {header}, tails.copy()
        while pending:
            block = pending.pop()
            if block not in inside and position[block] > position[header]:
                inside.add(block)
                pending += sources[block]
        for block in inside:
            loops[block].append(position[header])
        latch = BasicBlock(next=header, ends_loop=True)
        keys[latch] = [*loops[header], len(order)]
        for tail in tails:
            tail.next = latch if tail.next is header else tail.next
            tail.taken = latch if tail.taken is header else tail.taken
    keys |= {block: [*loops[block], position[block]] for block in order}
    blocks = sorted(keys, key=keys.__getitem__)
    for rank, block in enumerate(blocks):
        block.rank = rank
    return blocks


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    finished, seen, stack = [], {entry}, [(entry, entry.successors)]
    while stack:
        block, successors = stack[-1]
        if not successors:
            finished.append(block)
            stack.pop()
        elif (successor := successors.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, successor.successors))
    return finished[::-1]
