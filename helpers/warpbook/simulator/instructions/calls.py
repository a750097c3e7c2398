"""Calls and returns, and the two functions that the driver supplies: printf and assert."""

from typing import TYPE_CHECKING

import numpy as np

from warpbook.findings import Kind
from warpbook.simulator.access import AccessKind, AccessMode
from warpbook.simulator.group import Group
from warpbook.simulator.instructions import loads, printing
from warpbook.simulator.instructions.operands import S64, U32, reader, tag_of, write
from warpbook.simulator.program import VARYING_CALL
from warpbook.simulator.ptx import BITS, Instruction, Operand, Register, UnsupportedError, Variable

if TYPE_CHECKING:
    from warpbook.simulator.machine import StopError


def enter(group: Group, call: Instruction) -> None:
    machine, block = group.machine, group.block
    assert block.next
    if call.target == "__assertfail":
        pointer = group.each(reader(call.inputs[0], S64, machine)(group))[0]
        condition = printing.read_string(group, int(pointer), int(group.threads[0]))
        raise machine.stop(
            Kind.ASSERT, f"{machine.describe(group.threads)} fails assert({condition})."
        )
    if call.target == "vprintf":
        printing.print_all(group, *(reader(each, S64, machine)(group) for each in call.inputs))
        for output in call.outputs:
            write(group, output, np.zeros(1, U32), None)
        group.block = block.next
        return
    graph = machine.program.graph(call.target or _pointed_to(group, call.inputs[-1]))
    callee = group.frame.callee(block, graph)
    for argument, parameter in zip(call.inputs, graph.function.parameters, strict=False):
        _pass(group, argument, parameter)
    for name in call.reads():
        group.registers.pop(name, None)
    group.frame, group.block = callee, callee.graph.blocks[0]


def _pointed_to(group: Group, pointer: Operand) -> str:
    functions = group.machine.program.addresses.functions
    addresses = reader(pointer, S64, group.machine)(group)
    if not (1 <= addresses.min() == addresses.max() <= len(functions)):
        raise UnsupportedError(VARYING_CALL)
    return functions[int(addresses[0]) - 1]


def leave(group: Group) -> None:
    frame = group.frame
    assert frame.caller and frame.call and frame.call.ending and frame.call.next
    for result, output in zip(
        frame.graph.function.results, frame.call.ending.outputs, strict=False
    ):
        _pass(group, result, output)
        group.registers.pop(result.name, None)
    group.frame, group.block = frame.caller, frame.call.next


def _pass(group: Group, source: Operand, target: Operand) -> None:
    machine = group.machine
    if isinstance(target, Register):
        value = reader(source, BITS[target.size], machine)(group)
        write(group, target, value, tag_of(group, source))
        return
    if not (isinstance(source, Variable) and isinstance(target, Variable) and target.size):
        raise UnsupportedError("this way of passing an argument")
    # A struct is copied word by word, so that its unset fields stay unset.
    size = min(target.alignment, 4)
    origin, destination = (machine.program.addresses.address(each) for each in (source, target))
    for offset in range(0, target.size, size):
        words = loads.load_words(
            group, np.array([origin + offset]), AccessMode(AccessKind.LOAD, size)
        )
        loads.store_words(
            group, np.array([destination + offset]), AccessMode(AccessKind.STORE, size), words
        )


def trap(group: Group) -> "StopError":
    machine = group.machine
    if machine.wanted_grid_workspace and not machine.cooperative:
        return machine.stop(
            Kind.BARRIER,
            "a grid.sync() needs a cooperative launch, in which all blocks are on the GPU at once. "
            "Launch with cooperative=True.",
        )
    return machine.stop(Kind.ASSERT, f"{machine.describe(group.threads)} aborts the kernel (trap).")
