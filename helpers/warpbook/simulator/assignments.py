"""Which instructions of a -G build give the user's variables their values."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

from warpbook.compiler.scopes import Scope, Scopes, SourceVariable, Span
from warpbook.simulator.program import Frame, Program
from warpbook.simulator.ptx import Address, Function, Instruction, Register, Variable

Source = Register | int | None
"""Where a new value comes from. None where the compiler does not say."""


@dataclass(frozen=True)
class FunctionCall:
    """A function that a thread is in."""

    function: str
    variables: tuple[SourceVariable, ...]
    """Those that are in scope, and have been declared."""


class VariableMap:
    """Functions are read as they are first entered."""

    def __init__(self, program: Program) -> None:
        module = program.module
        self._program = program
        self._scopes = Scopes(module.text, module.debug, module.own_files)
        self._functions: dict[str, Scope | None] = {}
        self._calls: dict[tuple[Frame, Instruction], tuple[FunctionCall, ...]] = {}
        self.after: dict[Instruction, list[tuple[SourceVariable, Source]]] = defaultdict(list)
        """What each instruction assigns."""
        self.in_memory: dict[int, SourceVariable] = {}
        """By address."""

    def enter(self, function: Function) -> str:
        """Its name in the source."""
        if function.name not in self._functions:
            self._read(function)
        scope = self._functions[function.name]
        return scope.function if scope else function.name

    def _read(self, function: Function) -> None:
        instructions = [each for each in function.body if isinstance(each, Instruction)]
        scope = self._scopes.function_at(instructions[0].ptx_line)
        self._functions[function.name] = scope
        if scope:
            self._find_memory(list(scope.all_variables()), instructions)
            for variable in scope.all_variables():
                self._find_assignments(variable, instructions)

    def calls_at(self, instruction: Instruction, frame: Frame) -> tuple[FunctionCall, ...]:
        """The user's functions that lead to this instruction, the kernel first."""
        if (frame, instruction) not in self._calls:
            callers: tuple[FunctionCall, ...] = ()
            if frame.caller and frame.call and frame.call.ending:
                callers = self.calls_at(frame.call.ending, frame.caller)
            self._calls[frame, instruction] = (*callers, *self._calls_within(instruction, frame))
        return self._calls[frame, instruction]

    def _calls_within(self, instruction: Instruction, frame: Frame) -> list[FunctionCall]:
        outermost = self._functions.get(frame.graph.function.name)
        if outermost is None or instruction.place is None:
            return []
        calls: list[FunctionCall] = []
        line = instruction.place.line
        variables: list[SourceVariable] = []
        for scope in reversed(outermost.around(instruction.ptx_line)):
            hidden = {each.name for each in variables}
            variables += (v for v in scope.variables if v.line <= line and v.name not in hidden)
            if scope.function:
                calls.append(FunctionCall(scope.function, tuple(sorted(variables, key=_declared))))
                line, variables = scope.call_line, []
        return calls[::-1]

    def _find_memory(self, variables: list[SourceVariable], body: list[Instruction]) -> None:
        placed = {(each.name, each.place.offset): each for each in variables if each.place}
        for instruction in body:
            for operand in instruction.inputs:
                base = operand.base if isinstance(operand, Address) else operand
                if isinstance(base, Variable) and base.type and (base.name, base.offset) in placed:
                    address = self._program.addresses.address(base)
                    self.in_memory[address] = placed[base.name, base.offset]

    def _find_assignments(self, variable: SourceVariable, body: list[Instruction]) -> None:
        starts = {span.lines.start for span in variable.spans}
        for span in variable.spans:
            first, end = (
                bisect_left(body, line, key=lambda each: each.ptx_line)
                for line in (span.lines.start, span.lines.stop)
            )
            # A span opens just after the instruction that gives the value, or after a row of moves.
            opening = max(first - 1, 0)
            while opening and body[opening].opcode == "mov" and not _output(body[opening], span):
                opening -= 1
            if first and not _output(body[opening], span):
                value = span.home if isinstance(span.home, int) else None
                self.after[body[first - 1]].append((variable, value))
            for instruction in body[opening:end]:
                if register := _output(instruction, span):
                    self.after[instruction].append((variable, register))
            # A write to the register ends a span too. Only a bool's later values go unlisted.
            is_kept = _output(body[end - 1], span) and variable.type.dtype.kind != "b"
            if span.lines.stop not in starts and 0 < end < len(body) and not is_kept:
                self.after[body[end - 1]].append((variable, None))


def _output(instruction: Instruction, span: Span) -> Register | None:
    """The span's register, if the instruction writes it. The parser has made %r7 into %r7%r..."""
    registers = (each for each in instruction.outputs if isinstance(each, Register))
    return next((each for each in registers if each.name.startswith(f"{span.home}%")), None)


def _declared(variable: SourceVariable) -> int:
    return variable.line
