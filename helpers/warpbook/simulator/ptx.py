"""The parts of a PTX program, as the parser delivers them."""

from dataclasses import dataclass, field
from pathlib import Path

import ml_dtypes
import numpy as np

from warpbook.compiler.variables import ArrayType

DTYPES: dict[str, np.dtype] = {
    **{
        f"{kind}{8 * size}": np.dtype(f"{letter}{size}")
        for kind, letter in ("bu", "uu", "si")
        for size in (1, 2, 4, 8)
    },
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "f16x2": np.dtype(np.uint32),
    "bf16x2": np.dtype(np.uint32),
    "pred": np.dtype(bool),
}
BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class UnsupportedError(Exception):
    """The kernel uses something that the simulator does not model."""


@dataclass(frozen=True)
class Register:
    name: str
    """Unique in the module. Special registers keep their own names, such as %tid.x."""
    size: int
    negated: bool = False


@dataclass(frozen=True)
class Constant:
    value: int | float
    float_size: int = 0
    """Where not 0, `value` is the bit pattern of a float of that many bytes."""


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    space: str
    size: int | None
    """None for dynamic shared memory, whose size comes with the launch."""
    alignment: int
    word_size: int = 1
    initial: str = ""
    """Its first words, of `word_size` bytes each, with commas between them."""
    type: ArrayType | None = None
    """Of a local variable that was taken out of its function's depot."""
    offset: int = 0
    """Where it lay in the depot, which decides how well it is aligned."""

    @property
    def is_literal(self) -> bool:
        """A string, an initializer or a table that the compiler made. Each build has its own."""
        return "$" in self.name or self.name.startswith(("__const", "__cudart"))


@dataclass(frozen=True)
class Symbol:
    """A name that is neither a register nor a variable: a label or a function."""

    name: str


@dataclass(frozen=True)
class Address:
    base: "Operand"
    offset: int


Operand = Register | Constant | Variable | Symbol | Address


@dataclass(frozen=True)
class SourceLine:
    file: Path
    line: int


@dataclass(eq=False)
class Instruction:
    opcode: str
    modifiers: tuple[str, ...] = ()
    outputs: list[Operand] = field(default_factory=list)
    inputs: list[Operand] = field(default_factory=list)
    guard: Register | None = None
    target: str = ""
    """A branch's label, or a call's function. Without one, the last input points to it."""
    line: int = 0
    """The line of the .cu file that it comes from; 0 where only the caller can tell."""
    own: bool = False
    """Whether the user wrote it, as opposed to a library."""
    in_header: bool = False
    place: SourceLine | None = None
    """The user's line that it comes from, in any file; None where only the caller can tell."""
    ptx_line: int = 0
    is_glue: bool = False
    """The compiler gave it no line, so `line` and `place` are those of the code above it."""

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def types(self) -> list[str]:
        return [modifier for modifier in self.modifiers if modifier in DTYPES]

    @property
    def dtype(self) -> np.dtype:
        if not self.types:
            raise UnsupportedError(self.name)
        return DTYPES[self.types[-1]]

    def choice(self, *options: str) -> str | None:
        """The first of the instruction's modifiers that is among `options`."""
        return next((modifier for modifier in self.modifiers if modifier in options), None)

    def reads(self) -> list[str]:
        operands = [each.base if isinstance(each, Address) else each for each in self.inputs]
        return [each.name for each in (*operands, self.guard) if isinstance(each, Register)]

    def writes(self) -> list[str]:
        return [each.name for each in self.outputs if isinstance(each, Register)]


@dataclass
class Function:
    name: str
    parameters: list[Register | Variable]
    results: list[Register | Variable]
    body: list[Instruction | Symbol]
    """Instructions, with a Symbol wherever a label stands."""
