"""Instructions that pass values and addresses along without computing."""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator import memory
from warpbook.simulator.group import Group
from warpbook.simulator.instructions.operands import (
    BOOL,
    U32,
    U64,
    UNSET_BITS,
    any_tag,
    as_type,
    pure,
    require_known,
    write,
)
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, Constant, Instruction, Register, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine


def bind_move(instruction: Instruction, machine: "Machine") -> Action:
    require_known(instruction)
    dtype, inputs, outputs = instruction.dtype, instruction.inputs, instruction.outputs
    pieces = max(len(inputs), len(outputs))
    if pieces == 1:
        source = inputs[0]
        if isinstance(source, Register) and source.name in machine.parameters:
            raise UnsupportedError("the address of a kernel parameter")
        if isinstance(source, Register) and source.name.startswith(("%clock", "%globaltimer")):
            return _bind_clock(instruction, source)
        return pure(instruction, machine, lambda value: value, dtype)
    piece = BITS[dtype.itemsize // pieces]
    shifts = range(0, 8 * dtype.itemsize, 8 * piece.itemsize)

    def split(whole: np.ndarray) -> Any:
        return tuple((whole >> shift).astype(piece) for shift in shifts)

    def join(*parts: np.ndarray) -> Any:
        return sum(part.astype(dtype) << shift for part, shift in zip(parts, shifts, strict=True))

    if len(outputs) > 1:
        return pure(instruction, machine, split, dtype)
    return pure(instruction, machine, join, piece, _unless_partly_set)


def _unless_partly_set(values: Sequence[np.ndarray], tags: Sequence[np.ndarray]) -> np.ndarray:
    """Compilers pack a value beside an unset half that nothing will read."""
    every_piece = reduce(np.logical_and, (tag & UNSET_BITS != 0 for tag in tags))
    joined = any_tag(values, tags)
    return np.where(every_piece, joined, joined ^ joined & UNSET_BITS)


def _bind_clock(instruction: Instruction, clock: Register) -> Action:
    def run(group: Group) -> None:
        now = group.machine.geometry.special_register(clock.name, 0, 1)
        write(group, instruction.outputs[0], as_type(now, instruction.dtype), None)

    return run


def bind_parameter(instruction: Instruction, machine: "Machine") -> Action:
    """A load or store of a scalar parameter, which the parser has made a register."""
    dtype, shift = instruction.dtype, instruction.inputs[-1]
    if len(instruction.outputs) > 1:
        raise UnsupportedError(f"the instruction {instruction.name}")
    if len(instruction.inputs) == 2 and isinstance(shift, Constant) and shift.value:
        return pure(instruction, machine, lambda value, bits: as_type(value >> bits, dtype), U64)
    return pure(instruction, machine, lambda value, *_: value, dtype)


def bind_select(instruction: Instruction, machine: "Machine") -> Action:
    def chosen_tag(values: Sequence[np.ndarray], tags: Sequence[np.ndarray]) -> Any:
        return np.where(values[2], tags[0], tags[1]) | tags[2]

    def select(a: np.ndarray, b: np.ndarray, condition: np.ndarray) -> Any:
        return np.where(condition, a, b)

    types = [instruction.dtype, instruction.dtype, BOOL]
    return pure(instruction, machine, select, types, chosen_tag)


def bind_unset(instruction: Instruction, machine: "Machine") -> Action:
    (register,) = instruction.outputs
    assert isinstance(register, Register)
    garbage = np.zeros(1, BOOL) if register.size == 1 else ~np.zeros(1, BITS[register.size])

    def run(group: Group) -> None:
        tag = group.machine.tagger.unset("a variable that was never given a value")
        write(group, register, garbage, tag)

    return run


def bind_address(instruction: Instruction, machine: "Machine") -> Action:
    """Only shared addresses differ from their generic form."""
    dtype = instruction.dtype if instruction.types else U64
    space = next((each for each in instruction.modifiers if each not in ("to", "u32", "u64")), "")
    if instruction.opcode == "mapa":

        def in_block(address: np.ndarray, rank: np.ndarray) -> Any:
            own = address & ~dtype.type(0x1F << memory.RANK_SHIFT)
            return own | (np.minimum(rank, 30) + 1).astype(dtype) << memory.RANK_SHIFT

        return pure(instruction, machine, in_block, [dtype, U32])
    if instruction.opcode == "isspacep":
        return _bind_space_test(instruction, machine, space.split("::")[0])
    if not space.startswith("shared"):
        return pure(instruction, machine, lambda address: address, dtype)
    move = np.subtract if "to" in instruction.modifiers else np.add
    return pure(instruction, machine, lambda address: move(address, memory.SHARED_WINDOW), U64)


def _bind_space_test(instruction: Instruction, machine: "Machine", space: str) -> Action:
    variables = machine.program.addresses.variables

    def space_of(number: int) -> str:
        if number == memory.SHARED_REGION:
            return "shared"
        return variables[number].space if number in variables else "global"

    def is_in_space(address: np.ndarray) -> Any:
        numbers = address >> memory.REGION_SHIFT
        return np.isin(numbers, [n for n in np.unique(numbers).tolist() if space_of(n) == space])

    return pure(instruction, machine, is_in_space, U64)
