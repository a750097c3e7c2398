"""Works out again how one thread came by a value, so that a fault can be explained.

Nothing is kept for this while a kernel runs. The integer instructions that made the value are run
once more, starting from the thread's indexes, the arguments and the registers that are still live.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from warpbook.simulator.blocks import FlowGraph
from warpbook.simulator.group import Group
from warpbook.simulator.program import Frame
from warpbook.simulator.ptx import Address, Constant, Instruction, Operand, Register, Variable

_COPIES = {"mov", "param", "cvt"}
_ARITHMETIC = {"add", "sub", "mul", "shl", "shr", "div", "rem", "and", "or", "xor", "neg"}
_REPEATABLE = {*_COPIES, *_ARITHMETIC, "cvta", "min", "max"}
_COMPUTING = {*_REPEATABLE, "mad", "setp", "selp", "not", "abs"}
_MOST_DEPTH = 60


@dataclass(frozen=True, eq=False)
class Term:
    value: int
    """Its bits as a signed number."""
    size: int
    instruction: Instruction | None = None
    parts: tuple["Term", ...] = ()

    @property
    def opcode(self) -> str:
        return self.instruction.opcode if self.instruction else ""

    def without_wrapping(self) -> int:
        """What its sums and products would give if they had all the bits that they need."""
        if self.opcode not in ("add", "sub", "mul", "shl", "mov", "param"):
            return self.value
        first, *rest = (part.without_wrapping() for part in self.parts)
        match self.opcode:
            case "add":
                return first + rest[0]
            case "sub":
                return first - rest[0]
            case "mul" if self.instruction and "hi" not in self.instruction.modifiers:
                return first * rest[0]
            case "shl" if 0 <= rest[0] < 64:
                return first << rest[0]
            case "mov" | "param" if not any(rest):
                return first
        return self.value


@lru_cache(maxsize=64)
def definitions(graph: FlowGraph) -> dict[str, list[Instruction]]:
    """The instructions that write each register."""
    found = defaultdict(list)
    for block in graph.blocks:
        for instruction in block.instructions:
            for name in instruction.writes():
                found[name].append(instruction)
    return dict(found)


def _argument(name: str, frame: Frame) -> tuple[Operand, Frame] | None:
    """What the caller passed, if the register is one of the function's parameters."""
    if frame.caller and frame.call and frame.call.ending:
        pairs = zip(frame.graph.function.parameters, frame.call.ending.inputs, strict=False)
        for parameter, argument in pairs:
            if parameter.name == name:
                return argument, frame.caller
    return None


def makers(
    operand: Operand, frame: Frame, through: Container[str]
) -> Iterator[tuple[Instruction, Frame]]:
    """The instructions that make a value on any path, looking back `through` these opcodes."""
    pending, seen = [(operand, frame)], set()
    while pending:
        operand, frame = pending.pop()
        operand = operand.base if isinstance(operand, Address) else operand
        if not isinstance(operand, Register) or operand.name in seen:
            continue
        seen.add(operand.name)
        if argument := _argument(operand.name, frame):
            pending.append(argument)
        for instruction in definitions(frame.graph).get(operand.name, []):
            yield instruction, frame
            if instruction.opcode in through:
                pending += [(each, frame) for each in instruction.inputs]


def comes_from_memory(operand: Operand, frame: Frame) -> bool:
    """Whether it may be made from anything but the thread's indexes and the arguments."""
    return any(each.opcode not in _COMPUTING for each, _ in makers(operand, frame, _COMPUTING))


def multiplying_registers(operand: Operand, frame: Frame) -> set[str]:
    """The registers whose copies are factors somewhere in the value."""
    return {
        name
        for product, where in makers(operand, frame, _COMPUTING)
        if product.opcode in ("mul", "mad")
        for factor in product.inputs[:2]
        for copy, _ in makers(factor, where, _COPIES)
        if copy.opcode in _COPIES
        for name in copy.reads()
    }


class Replay:
    """A register that is no longer live may hold an old value. So believe a term only if it
    gives the value that was seen."""

    def __init__(self, group: Group, position: int) -> None:
        """`position` is the thread's place in the group."""
        self._group, self._position = group, position
        self._alone = Group(group.machine, group.threads[[position]], group.frame, group.block)
        self._terms: dict[str, Term | None] = {}

    def term(self, operand: Operand, frame: Frame, depth: int = 0) -> Term | None:
        if isinstance(operand, Constant):
            return Term(int(operand.value), 8)
        if isinstance(operand, Variable):
            return Term(self._group.machine.program.addresses.address(operand), 8)
        if not isinstance(operand, Register):
            return None
        if operand.name not in self._terms:
            self._terms[operand.name] = None  # until it is known, in case it leads to itself
            computed = self._computed(operand, frame, depth) if depth < _MOST_DEPTH else None
            self._terms[operand.name] = computed or self._stored(operand)
        return self._terms[operand.name]

    def _computed(self, register: Register, frame: Frame, depth: int) -> Term | None:
        registers = self._alone.registers
        if argument := _argument(register.name, frame):
            term = self.term(*argument, depth + 1)
            if term and register.size in (4, 8):
                registers[register.name] = np.array([term.value]).astype(f"i{register.size}")
                return term
            return None
        writers = definitions(frame.graph)
        if len(writers.get(register.name, [])) != 1:
            return None
        (instruction,) = writers[register.name]
        action = self._group.machine.program.actions.get(instruction)
        is_integer = not any("f" in each or each == "pred" for each in instruction.types)
        if not (action and is_integer and instruction.opcode in _REPEATABLE):
            return None
        if any(len(writers.get(name, [])) > 1 for name in instruction.reads()):
            return None  # a loop's variable, which has been copied out for this trip
        parts = [self.term(each, frame, depth + 1) for each in instruction.inputs]
        known = tuple(part for part in parts if part)
        if len(known) < len(parts):
            return None
        action(self._alone)
        return Term(self._signed(register), register.size, instruction, known)

    def _stored(self, register: Register) -> Term | None:
        group, name = self._group, register.name
        is_special = "@" not in name
        if not (is_special or name in group.registers or name in group.machine.register_file):
            return None
        self._alone.registers[name] = group.each(group.registers[name])[[self._position]]
        return Term(self._signed(register), register.size)

    def _signed(self, register: Register) -> int:
        bits = self._alone.registers[register.name]
        return int(bits.view(f"i{bits.itemsize}")[0])


def type_of_value(operand: Operand, frame: Frame) -> np.dtype | None:
    """The type of the arithmetic that made a value of 32 bits, where all its paths agree."""
    dtypes: set[np.dtype] = set()
    for instruction, _ in makers(operand, frame, ("mov", "param", "selp")):
        made = instruction.types[0] if instruction.types else ""
        if made == "f32" or instruction.target.startswith("__float_as_"):
            dtypes.add(np.dtype(np.float32))
        elif made in ("s32", "u32") and instruction.opcode in _ARITHMETIC:
            dtypes.add(np.dtype(np.int32))
        elif made.endswith(("16", "64")):  # a piece of a double, or several small numbers
            return None
    return dtypes.pop() if len(dtypes) == 1 else None
