"""Reading an instruction's inputs as typed arrays, and writing its outputs."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.group import TAG, Group
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import (
    BITS,
    DTYPES,
    Address,
    Constant,
    Instruction,
    Operand,
    Register,
    Symbol,
    UnsupportedError,
    Variable,
)

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

Reader = Callable[[Group], np.ndarray]
TagRule = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], np.ndarray]
"""From the inputs' values and tags to the outputs' tag."""

U32, U64, S64, BOOL = DTYPES["u32"], DTYPES["u64"], DTYPES["s64"], DTYPES["pred"]
UNSET_BITS = 0xFFFFFFFF
"""The bits of a tag that say that its value is unset. A wider tag may carry more."""


def require_known(instruction: Instruction, *known: str) -> None:
    """Refuse a modifier that the caller does not handle, rather than ignore it."""
    if not all(each in known or each in DTYPES for each in instruction.modifiers):
        raise UnsupportedError(f"the instruction {instruction.name}")


def as_type(value: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The same low bits, seen as `dtype`."""
    if value.dtype == dtype:
        return value
    if value.itemsize != dtype.itemsize:
        value = value.view(BITS[value.itemsize]).astype(BITS[dtype.itemsize])
    return value.view(dtype)


def reader(operand: Operand, dtype: np.dtype, machine: "Machine") -> Reader:
    if isinstance(operand, Register):
        name = operand.name
        if operand.negated:
            return lambda group: ~group.registers[name]

        def read(group: Group) -> np.ndarray:
            value = group.registers[name]
            return value if value.dtype is dtype else as_type(value, dtype)

        return read
    value = _constant(operand, dtype, machine)
    return lambda group: value


def _constant(operand: Operand, dtype: np.dtype, machine: "Machine") -> np.ndarray:
    offset = 0
    if isinstance(operand, Address):
        offset, operand = operand.offset, operand.base
    if isinstance(operand, Variable):
        operand = Constant(machine.program.addresses.address(operand) + offset)
    if isinstance(operand, Symbol) and machine.program.module.defines(operand.name):
        operand = Constant(machine.program.addresses.function_address(operand.name))
    if not isinstance(operand, Constant):
        raise UnsupportedError(f"an operand of {machine.instruction.name}")
    if dtype == BOOL or (dtype.kind == "f" and not operand.float_size):
        return np.array([operand.value]).astype(dtype)
    bits = np.array([int(operand.value) % 2**64], U64)
    if dtype.kind == "f" and operand.float_size != dtype.itemsize:
        return as_type(bits, np.dtype(f"f{operand.float_size}")).astype(dtype)
    return as_type(bits, dtype)


def tag_of(group: Group, operand: Operand) -> np.ndarray:
    if isinstance(operand, Address):
        operand = operand.base
    if group.machine.tagged and isinstance(operand, Register):
        return group.registers[operand.name + TAG]
    return group.machine.no_tag


def write(group: Group, operand: Operand, value: np.ndarray, tag: np.ndarray | None) -> None:
    if not isinstance(operand, Register):
        return  # the sink, `_`
    if value.itemsize < operand.size:
        value = value.astype(f"i{operand.size}") if value.dtype.kind == "i" else value
        value = as_type(value, BITS[operand.size])
    machine = group.machine
    group.registers[operand.name] = value
    if tag is not None and tag is not machine.no_tag:
        machine.tagged = True
    if machine.tagged:
        group.registers[operand.name + TAG] = machine.no_tag if tag is None else tag


def any_tag(values: Sequence[np.ndarray], tags: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(or_, tags)


def pure(
    instruction: Instruction,
    machine: "Machine",
    function: Callable[..., Any],
    dtypes: np.dtype | Sequence[np.dtype],
    tag_rule: TagRule = any_tag,
    observed: bool = False,
) -> Action:
    """Bind an instruction whose outputs are `function` of its inputs: one array, or a tuple."""
    inputs, outputs = instruction.inputs, instruction.outputs
    types = [dtypes] * len(inputs) if isinstance(dtypes, np.dtype) else dtypes[: len(inputs)]
    readers = [reader(each, dtype, machine) for each, dtype in zip(inputs, types, strict=True)]

    def run(group: Group) -> None:
        values = [read(group) for read in readers]
        result, tag = function(*values), None
        if observed:
            for observer in group.machine.observers:
                observer.arithmetic(group, values, result)
        if group.machine.tagged:
            tags = [tag_of(group, each) for each in inputs]
            if any(each is not group.machine.no_tag for each in tags):
                tag = tag_rule(values, tags)
        if type(result) is tuple:
            for output, value in zip(outputs, result, strict=False):
                write(group, output, value, tag)
        else:
            write(group, outputs[0], result, tag)

    return run
