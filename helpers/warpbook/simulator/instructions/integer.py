"""Integer arithmetic. NumPy wraps on overflow, as the hardware does."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.instructions.operands import BOOL, S64, U32, U64, pure, require_known
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, DTYPES, Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine


def _widened(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")


def _multiply_wide(a: np.ndarray, b: np.ndarray) -> Any:
    return np.multiply(a, b, dtype=_widened(a.dtype))


def _multiply_high(a: np.ndarray, b: np.ndarray) -> Any:
    if a.itemsize < 8:
        return (_multiply_wide(a, b) >> 8 * a.itemsize).astype(a.dtype)
    x, y = a.view(U64), b.view(U64)
    x_low, x_high, y_low, y_high = x & 0xFFFFFFFF, x >> 32, y & 0xFFFFFFFF, y >> 32
    middle = x_high * y_low + (x_low * y_low >> 32)
    high = x_high * y_high + (middle >> 32) + ((middle & 0xFFFFFFFF) + x_low * y_high >> 32)
    return (high - y * (a < 0) - x * (b < 0)).view(a.dtype)


def _multiply_24(a: np.ndarray, b: np.ndarray, high: bool) -> Any:
    return (_multiply_wide(a << 8 >> 8, b << 8 >> 8) >> 16 * high).astype(a.dtype)


def _remainder(a: np.ndarray, b: np.ndarray) -> Any:
    return np.where(b == 0, ~np.zeros_like(a), np.fmod(a, b))


def _divide(a: np.ndarray, b: np.ndarray) -> Any:
    """C rounds towards zero and NumPy down. Dividing by zero gives all ones, as on a card."""
    if b.size == 1 and b[0] > 0 and (a.dtype.kind == "u" or a.min() >= 0):
        return a // b[0]
    return np.where(b == 0, ~np.zeros_like(a), (a - np.fmod(a, b)) // b)


def _saturating(operation: np.ufunc, a: np.ndarray, b: np.ndarray) -> Any:
    limits = np.iinfo(a.dtype)
    return operation(a, b, dtype=S64).clip(limits.min, limits.max).astype(a.dtype)


def _add_with_carry(a: np.ndarray, b: np.ndarray, carry: Any = False) -> Any:
    a, b = a.view(BITS[a.itemsize]), b.view(BITS[b.itemsize])
    total = a + b + carry
    return total, (total < a) | ((total == a) & carry)


def _subtract_with_borrow(a: np.ndarray, b: np.ndarray, borrow: Any = False) -> Any:
    a, b = a.view(BITS[a.itemsize]), b.view(BITS[b.itemsize])
    return a - b - borrow, (a < b) | ((a == b) & borrow)


_PLAIN: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "div": _divide,
    "rem": _remainder,
    "abs": np.abs,
    "neg": np.negative,
    "min": np.minimum,
    "max": np.maximum,
    "sad": lambda a, b, c: c + np.where(a < b, b - a, a - b),
}
_PRODUCTS: dict[tuple[str, str | None], Callable[..., Any]] = {
    ("", "lo"): np.multiply,
    ("", "hi"): _multiply_high,
    ("", "wide"): _multiply_wide,
    ("24", "lo"): partial(_multiply_24, high=False),
    ("24", "hi"): partial(_multiply_24, high=True),
}
OPCODES = (*_PLAIN, "mul", "mad", "mul24", "mad24", "addc", "subc", "madc", "dp4a")


def bind(instruction: Instruction, machine: "Machine") -> Action:
    opcode = instruction.opcode
    require_known(instruction, "lo", "hi", "wide", "cc", *["sat"] * (opcode in ("add", "sub")))
    dtype = instruction.dtype
    carries = "cc" in instruction.modifiers or opcode.endswith("c")
    if opcode == "dp4a":
        return pure(instruction, machine, partial(_dot_bytes, instruction.types), U32)
    if opcode.startswith(("mul", "mad")):
        half = instruction.choice("lo", "hi", "wide")
        product = _PRODUCTS["24" * opcode.endswith("24"), half]
        if opcode.startswith("mul"):
            return pure(instruction, machine, product, dtype)
        add = _add_with_carry if carries else np.add
        types = [dtype, dtype, _widened(dtype) if half == "wide" else dtype, BOOL]
        return pure(instruction, machine, lambda a, b, *rest: add(product(a, b), *rest), types)
    if carries:
        carrying = _add_with_carry if opcode.startswith("add") else _subtract_with_borrow
        return pure(instruction, machine, carrying, [dtype, dtype, BOOL])
    if "sat" in instruction.modifiers:
        operation = np.add if opcode == "add" else np.subtract
        return pure(instruction, machine, partial(_saturating, operation), dtype)
    if dtype.kind not in "iu":
        raise UnsupportedError(f"the instruction {instruction.name}")
    return pure(instruction, machine, _PLAIN[opcode], dtype)


def _dot_bytes(types: list[str], a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Any:
    left, right = (
        np.ascontiguousarray(value).view(DTYPES[f"{name[0]}8"]).reshape(-1, 4).astype(S64)
        for value, name in zip((a, b), types, strict=True)
    )
    return c + (left * right).sum(axis=1).astype(U32)
