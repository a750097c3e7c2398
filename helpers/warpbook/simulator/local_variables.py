"""The compiler packs a function's local variables into one array, the depot. Here each gets its
own back, so that an index that leaves one does not land in the next."""

from collections.abc import Sequence

from warpbook.compiler.variables import DebugInfo, LocalVariable
from warpbook.simulator.ptx import Address, Constant, Instruction, Operand, Register, Variable


def separate_locals(instructions: Sequence[Instruction], debug: DebugInfo) -> None:
    """For a -G build, where each use of a variable starts from the depot's address plus a constant.

    What the debug information does not name, such as a temporary, stays in the depot.
    """
    depot, pointers = _depot(instructions)
    if depot is None:
        return
    variables = {
        range(each.offset, each.offset + each.type.size): Variable(
            each.name, "local", each.type.size, depot.alignment, type=each.type, offset=each.offset
        )
        for each in _apart(debug.locals_in(depot.name), depot.size or 0)
    }

    def rebased(base: Operand, offset: int) -> tuple[Operand, int]:
        if base in pointers:
            for span, variable in variables.items():
                if offset in span:
                    return variable, offset - span.start
        return base, offset

    for instruction in instructions:
        match instruction.inputs:
            case [Address(base, offset), *rest]:
                instruction.inputs = [Address(*rebased(base, offset)), *rest]
            case [Register() as base, Constant(int(offset))] if instruction.opcode == "add":
                start, distance = rebased(base, offset)
                if start is not base:
                    instruction.inputs = [start, Constant(distance)]


def _depot(instructions: Sequence[Instruction]) -> tuple[Variable | None, list[Operand]]:
    """A function opens by taking the depot's address, and making a generic address of that."""
    match [each.inputs for each in instructions[:2]]:
        case [[Variable(space="local") as depot], [Register()]] if instructions[1].opcode == "cvta":
            return depot, [*instructions[0].outputs, *instructions[1].outputs]
    return None, []


def _apart(variables: Sequence[LocalVariable], depot_size: int) -> list[LocalVariable]:
    """Of variables that share bytes, the one that holds the others. If none does, none of them."""
    kept: list[LocalVariable] = []
    end = 0
    for variable in sorted(variables, key=lambda each: (each.offset, -each.type.size)):
        own_end = variable.offset + variable.type.size
        if variable.offset >= end and own_end <= depot_size:
            kept.append(variable)
        elif own_end > end and kept and kept[-1].offset + kept[-1].type.size > variable.offset:
            kept.pop()
        end = max(end, own_end)
    return kept
