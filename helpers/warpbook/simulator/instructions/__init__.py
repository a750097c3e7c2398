"""Turns each PTX instruction into a Python function of a group of threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from warpbook.simulator.instructions import (
    atomics,
    barriers,
    bitwise,
    compare,
    convert,
    floating,
    integer,
    loads,
    moves,
    warp,
)
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

Binder = Callable[[Instruction, "Machine"], Action]

_BINDERS: dict[str, Binder] = {
    **dict.fromkeys(integer.OPCODES, integer.bind),
    **dict.fromkeys(bitwise.OPCODES, bitwise.bind),
    **dict.fromkeys(("setp", "set", "slct", "testp"), compare.bind),
    **dict.fromkeys(("ld", "ldu"), loads.bind_load),
    **dict.fromkeys(("atom", "red"), atomics.bind),
    **dict.fromkeys(("membar", "fence"), barriers.bind_fence),
    **dict.fromkeys(("cvta", "isspacep", "mapa"), moves.bind_address),
    **dict.fromkeys(("nanosleep", "prefetch", "prefetchu"), lambda *_: lambda group: None),
    "st": loads.bind_store,
    "cvt": convert.bind,
    "mov": moves.bind_move,
    "selp": moves.bind_select,
    "param": moves.bind_parameter,
    "unset": moves.bind_unset,
    "activemask": warp.bind_active_mask,
}


def bind(instruction: Instruction, machine: "Machine") -> Action:
    if instruction.opcode in floating.OPCODES and "f" in "".join(instruction.types):
        binder: Binder | None = floating.bind
    else:
        binder = _BINDERS.get(instruction.opcode)
    if binder is None:
        raise UnsupportedError(f"the instruction {instruction.name}")
    try:
        machine.program.actions[instruction] = binder(instruction, machine)
    except (LookupError, ValueError):  # a form of it that its binder does not know
        raise UnsupportedError(f"the instruction {instruction.name}") from None
    return machine.program.actions[instruction]
