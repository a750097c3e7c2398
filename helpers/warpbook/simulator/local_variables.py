"""The compiler packs a function's local variables into one array, the depot. Here each gets its
own back, so that an index that leaves one does not land in the next."""

import re
from collections.abc import Sequence
from functools import lru_cache

from warpbook.compiler.source import SourceFile
from warpbook.compiler.tokens import bare_code
from warpbook.compiler.variables import DebugInfo, LocalVariable
from warpbook.simulator.ptx import Address, Constant, Instruction, Operand, Register, Variable


def separate_locals(
    instructions: Sequence[Instruction], debug: DebugInfo, files: Sequence[SourceFile]
) -> None:
    """For a -G build, where each use of a variable starts from the depot's address plus a constant.

    What the debug information does not name, such as a temporary, stays in the depot.
    """
    depot, pointers = _depot(instructions)
    if depot is None:
        return
    variables = {
        each: Variable(
            each.name, "local", each.type.size, depot.alignment, type=each.type, offset=each.offset
        )
        for each in _apart(debug.locals_in(depot.name), depot.size or 0)
    }
    texts = {file.path: file.text for file in files}

    def holder(offset: int) -> LocalVariable | None:
        return next((v for v in variables if 0 <= offset - v.offset < v.type.size), None)

    for instruction in instructions:
        match instruction.inputs:
            case [Address(base, offset), *rest] if base in pointers:
                owner = holder(offset)
                if instruction.own and (place := instruction.place):
                    lines = _code_lines(texts[place.file])
                    owner = _overrun(list(variables), owner, offset, lines, place.line) or owner
                if owner:
                    instruction.inputs = [Address(variables[owner], offset - owner.offset), *rest]
            case [base, Constant(int(offset))] if base in pointers and instruction.opcode == "add":
                if owner := holder(offset):
                    instruction.inputs = [variables[owner], Constant(offset - owner.offset)]


@lru_cache(maxsize=32)
def _code_lines(text: str) -> dict[int, str]:
    return dict(enumerate(bare_code(text).split("\n"), 1))


def _overrun(
    variables: Sequence[LocalVariable],
    holder: LocalVariable | None,
    offset: int,
    lines: dict[int, str],
    line: int,
) -> LocalVariable | None:
    """The array whose constant index leads to this offset, outside it.

    The compiler folds such an index into the neighbour's address, and does not warn. So only the
    source can tell: it has a number there, or the word that gave the array its length.
    """
    text = lines.get(line, "")
    if holder and re.search(rf"\b{re.escape(holder.name)}\b", text):
        return None
    for variable in variables:
        if len(variable.type.shape) != 1 or variable.line == line or variable.name not in text:
            continue
        subscript = re.compile(rf"(?<![&\w.>]){re.escape(variable.name)}\s*\[\s*(-?\w+)\s*\]")
        index = (offset - variable.offset) // variable.type.dtype.itemsize
        spellings = {str(index)}
        if index == variable.type.shape[0]:
            spellings.update(subscript.findall(lines.get(variable.line, ""))[:1])
        if spellings.intersection(subscript.findall(text)):
            return variable
    return None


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
