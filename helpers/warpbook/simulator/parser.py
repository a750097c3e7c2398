"""Reads PTX text. Functions and variables are parsed only when a kernel reaches them."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpbook.compiler.lines import LineTracker, file_numbers
from warpbook.compiler.source import SourceFile
from warpbook.compiler.variables import DebugInfo
from warpbook.simulator.local_variables import separate_locals
from warpbook.simulator.ptx import (
    DTYPES,
    Address,
    Constant,
    Function,
    Instruction,
    Operand,
    Register,
    SourceLine,
    Symbol,
    UnsupportedError,
    Variable,
)

_TOKEN = re.compile(r'\.loc\b[^\n]*|"[^"]*"|[\w$%.]+(?:::[\w.]+)*|\S')
_VARIABLE = re.compile(
    r"^(?:\.\w+ )*?\.(?:global|const|shared) [^=;\n]*?([\w$]+)(?:\[| =|;).*", re.M
)
_FUNCTION = re.compile(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^{;]*\{")
_SPACES = ("reg", "param", "local", "shared", "global", "const")
_NO_OUTPUT = {"st", "red", "bra", "brx", "bar", "barrier", "nanosleep", "prefetch"}


class Module:
    def __init__(self, text: str, files: Sequence[SourceFile], debug: DebugInfo) -> None:
        """`files` are the .cu file, then the headers that count as the user's code. `debug` comes
        from the -G build, whichever build this is."""
        self.files, self.debug = files, debug
        self.is_debug = bool(re.search(r"^\.target .*\bdebug", text, re.M))
        self.main_path = files[0].path
        self.main_files = file_numbers(text, [files[0].alias])
        self.own_files = {
            number: file.path for file in files for number in file_numbers(text, [file.alias])
        }
        self.text = re.sub(r"//[^\n]*", "", text)
        self._headers = {match[1]: match for match in _FUNCTION.finditer(self.text)}
        self._declarations = {match[1]: match[0] for match in _VARIABLE.finditer(self.text)}
        self._variables: dict[str, Variable] = {}

    def defines(self, function: str) -> bool:
        return function in self._headers

    def function(self, name: str) -> Function:
        if not self.defines(name):
            raise UnsupportedError(f"a call to {name}")
        header = self._headers[name]
        first_line = self.text.count("\n", 0, header.end()) + 1
        return _FunctionParser(self, name).parse(header[0], self._body(name), first_line)

    def dynamic_shared(self, kernel: str) -> Variable:
        """An `extern __shared__` array: one that the kernel itself names, if there is one."""
        names = [name for name, text in self._declarations.items() if "[]" in text]
        words = set(re.findall(r"[\w$]+", self._body(kernel)))
        variable = self.variable(next((name for name in names if name in words), names[0]))
        assert variable
        return variable

    def _body(self, name: str) -> str:
        header, depth = self._headers[name], 1
        for brace in re.compile("[{}]").finditer(self.text, header.end()):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                break
        return self.text[header.end() : brace.start()]

    def directive(self, function: str, name: str) -> tuple[int, ...]:
        """The numbers after a kernel's directive, such as `.maxntid 256, 1, 1`."""
        match = re.search(rf"\.{name}\s+([\d, ]+)", self._headers[function][0])
        return tuple(map(int, match[1].split(","))) if match else ()

    def file_variables(self) -> list[Variable]:
        variables = (self.variable(name) for name in self._declarations)
        return [each for each in variables if each and each.space in ("global", "const")]

    def variable(self, name: str) -> Variable | None:
        if name not in self._variables and name in self._declarations:
            declaration, _, initial = self._declarations[name].partition("=")
            self._variables[name] = _variable(_TOKEN.findall(declaration), initial.strip(" {};"))
        return self._variables.get(name)

    def bytes_in(self, space: str) -> int:
        """All the module's arrays in that space, added up."""
        return sum(map(int, re.findall(rf"\.{space} [^;\[]*\[(\d+)\]", self.text)))


def _qualifiers(tokens: Sequence[str]) -> list[str]:
    return [part for token in tokens if token[0] == "." for part in token.split(".")[1:]]


def _names(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token[0].isalpha() or token[0] in "_$%"]


def _type_size(qualifiers: Sequence[str]) -> int:
    return next((DTYPES[each].itemsize for each in qualifiers if each in DTYPES), 16)


def _variable(tokens: list[str], initial: str = "") -> Variable:
    qualifiers = _qualifiers(tokens)
    space = next(each for each in qualifiers if each in _SPACES)
    size: int | None = _type_size(qualifiers)
    if "[" in tokens:
        length = tokens[tokens.index("[") + 1]
        size = None if length == "]" else _type_size(qualifiers) * int(length)
    alignment = int(tokens[tokens.index(".align") + 1]) if ".align" in tokens else 1
    return Variable(_names(tokens)[-1], space, size, alignment, _type_size(qualifiers), initial)


def parse_constant(token: str) -> Constant:
    sign, digits = (-1, token[1:]) if token[0] == "-" else (1, token)
    if digits[:2].lower() in ("0f", "0d"):
        return Constant(int(digits[2:], 16), 4 if digits[1] in "fF" else 8)
    if "." in digits:
        return Constant(float(token))
    return Constant(sign * int(digits.rstrip("U"), 0))


def _split(tokens: Sequence[str]) -> Iterator[list[str]]:
    """Split at the commas that are outside every bracket."""
    part: list[str] = []
    depth = 0
    for token in tokens:
        depth += (token in "{([") - (token in "})]")
        if token == "," and depth == 0:
            yield part
            part = []
        else:
            part.append(token)
    if part:
        yield part


class _FunctionParser:
    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self._name = name
        self._scope: ChainMap[str, Register | Variable | Symbol] = ChainMap()
        self._parameters: set[str] = set()
        self._serial = 0
        self._place = LineTracker(module.main_files)
        self._own_line: SourceLine | None = None
        self._in_glue = False

    def parse(self, header: str, text: str, first_line: int) -> Function:
        before, _, after = header.partition(self._name)
        results, parameters = (
            [self._declare(_TOKEN.findall(each)) for each in re.findall(r"\.param[^,)]*", part)]
            for part in (before, after)
        )
        tokens: list[str] = []
        lines: list[int] = []
        for number, line in enumerate(text.split("\n"), first_line):
            tokens += _TOKEN.findall(line)
            lines += [number] * (len(tokens) - len(lines))
        body = list(self._statements(tokens, lines))
        instructions = [each for each in body if isinstance(each, Instruction)]
        for instruction in instructions:
            if instruction.opcode == "ret":
                instruction.inputs = list(results)
        if self._module.is_debug:
            separate_locals(instructions, self._module.debug, self._module.files)
        return Function(self._name, parameters, results, body)

    def _statements(self, tokens: list[str], lines: list[int]) -> Iterator[Instruction | Symbol]:
        position = 0
        while position < len(tokens):
            token = tokens[position]
            position += 1
            if token == "{":
                self._open_scope(tokens, position)
            elif token == "}":
                self._scope = self._scope.parents
            elif token.startswith((".loc\t", ".loc ")):
                self._follow(token)
            elif tokens[position : position + 1] == [":"]:
                position += 1
                label = self._scope.get(token)
                yield label if isinstance(label, Symbol) else Symbol(token)
            elif token != ";":
                end = tokens.index(";", position)
                statement, line, position = tokens[position - 1 : end], lines[position - 1], end + 1
                if token[0] != ".":
                    yield self._instruction(statement, line)
                elif token.split(".")[1] in _SPACES:
                    self._declare(statement)

    def _follow(self, directive: str) -> None:
        self._place.follow(directive)
        module, line = self._module, int(directive.split()[2])
        self._in_glue = not line
        if self._place.file in module.own_files:
            place = SourceLine(module.own_files[self._place.file], line)
            self._own_line = place if line else self._own_line
        elif self._place.line and not module.is_debug:  # with -G, it follows its caller's line
            self._own_line = SourceLine(module.main_path, self._place.line)

    def _open_scope(self, tokens: list[str], position: int) -> None:
        """Inline assembly repeats its labels, so each scope renames its own."""
        self._scope = self._scope.new_child()
        depth = 1
        while depth:
            depth += (tokens[position] == "{") - (tokens[position] == "}")
            if tokens[position] == ":" and depth == 1 and tokens[position - 1][0] != "$":
                self._scope[tokens[position - 1]] = Symbol(self._unique(tokens[position - 1]))
            position += 1

    def _unique(self, name: str) -> str:
        self._serial += 1
        return f"{name}#{self._serial}@{self._name}"

    def _declare(self, tokens: list[str]) -> Register | Variable:
        qualifiers = _qualifiers(tokens)
        declared: Register | Variable
        if "reg" in qualifiers or ("param" in qualifiers and "[" not in tokens):
            for name in _names(tokens):
                declared = Register(self._unique(name), _type_size(qualifiers))
                # %r<9> declares %r0 to %r8.
                self._scope[f"{name}<>" if "<" in tokens else name] = declared
                if "param" in qualifiers:
                    self._parameters.add(declared.name)
        else:
            declared = _variable(tokens)
            self._scope[declared.name] = declared
        return declared

    def _resolve(self, token: str) -> Operand:
        if token[0].isdigit() or token[0] == "-":
            return parse_constant(token)
        if token == "WARP_SZ":
            return Constant(32)
        if token in self._scope:
            return self._scope[token]
        family = self._scope.get(token.rstrip("0123456789") + "<>")
        if isinstance(family, Register):
            return Register(token + family.name, family.size)
        if token[0] == "%":
            return Register(token, 4)
        return self._module.variable(token) or Symbol(token)

    def _operands(self, tokens: list[str]) -> list[Operand]:
        """One operand, or the several in a vector, a list or a `value|predicate` pair."""
        if tokens[0] in "{(":
            return [each for part in _split(tokens[1:-1]) for each in self._operands(part)]
        if "|" in tokens:
            return [*self._operands(tokens[:-2]), self._resolve(tokens[-1])]
        if tokens[0] == "!" and isinstance(predicate := self._resolve(tokens[1]), Register):
            return [replace(predicate, negated=True)]
        if tokens[0] == "[" or "+" in tokens:
            base, *rest = (token for token in tokens if token not in "[]+")
            if "," in rest:
                return [Symbol("a texture")]
            offset = int(parse_constant("".join(rest)).value) if rest else 0
            return [Address(self._resolve(base), offset)]
        return [self._resolve("".join(tokens))]

    def _instruction(self, tokens: list[str], ptx_line: int) -> Instruction:
        guard = None
        if tokens[0] == "@":
            length = 3 if tokens[1] == "!" else 2
            (guard,), tokens = self._operands(tokens[1:length]), tokens[length:]
        assert guard is None or isinstance(guard, Register)
        name, tokens = tokens[0], tokens[1:]
        while tokens and tokens[0][0] == ".":
            name, tokens = name + tokens[0], tokens[1:]
        opcode, *modifiers = name.split(".")
        result = Instruction(opcode, tuple(modifiers), guard=guard, line=self._place.line)
        result.own = self._place.file in self._module.own_files
        result.in_header = self._place.file not in self._module.main_files
        result.place, result.ptx_line, result.is_glue = self._own_line, ptx_line, self._in_glue
        groups = list(_split(tokens))
        writes = opcode not in _NO_OUTPUT or "red" in modifiers
        if groups and (groups[0][0] == "(" if opcode == "call" else writes):
            result.outputs = self._operands(groups.pop(0))
        if opcode in ("bra", "call"):
            (target,) = self._operands(tokens_of_target := groups.pop(0))
            if isinstance(target, Symbol):
                result.target = target.name
            else:  # through a pointer, which takes the place of the prototype
                groups[-1:] = [tokens_of_target]
        result.inputs = [each for group in groups for each in self._operands(group)]
        return self._with_implied_registers(result)

    def _with_implied_registers(self, instruction: Instruction) -> Instruction:
        """Scalar parameters and the carry flag become ordinary registers."""
        address = next(iter(instruction.inputs), None)
        if (
            isinstance(address, Address)
            and isinstance(address.base, Register)
            and address.base.name in self._parameters
        ):
            if instruction.opcode == "st":
                instruction.outputs, instruction.inputs = [address.base], instruction.inputs[1:]
            else:
                instruction.inputs = [address.base, Constant(8 * address.offset)]
            instruction.opcode = "param"
        carry = Register(f"carry@{self._name}", 1)
        if instruction.opcode in ("addc", "subc", "madc"):
            instruction.inputs.append(carry)
        if "cc" in instruction.modifiers:
            instruction.outputs.append(carry)
        return instruction
