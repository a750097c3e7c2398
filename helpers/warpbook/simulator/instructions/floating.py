"""Floating-point arithmetic. The `.approx` functions are computed to full precision."""

from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.instructions import exact, rounding
from warpbook.simulator.instructions.operands import pure, require_known
from warpbook.simulator.instructions.rounding import DIRECTED, F32, F64
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, DTYPES, Instruction

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine


def _extreme(largest: bool, keep_nan: bool, *values: np.ndarray) -> Any:
    def pick(a: np.ndarray, b: np.ndarray) -> Any:
        zero_wins = (a == b) & (np.signbit(a) != largest)  # -0 counts as less than +0
        a_wins = (a > b if largest else a < b) | zero_wins | np.isnan(a if keep_nan else b)
        return np.where(a_wins, a, b)

    return reduce(pick, values)


def _copy_sign(sign: np.ndarray, magnitude: np.ndarray) -> Any:
    bits, top = BITS[sign.itemsize], 1 << 8 * sign.itemsize - 1
    return (sign.view(bits) & top | magnitude.view(bits) & top - 1).view(sign.dtype)


def _approximate_quotient(a: np.ndarray, b: np.ndarray) -> Any:
    """The card multiplies by 1 / b, and that is 0 where it would be subnormal."""
    return a / np.where(np.abs(b) > 2.0**126, b * np.inf, b)


# NumPy rounds these correctly in the operands' own type.
_NATIVE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "abs": np.abs,
    "neg": np.negative,
    "copysign": _copy_sign,
}
_IN_DOUBLE: dict[str, Callable[..., Any]] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "lg2": np.log2,
    "ex2": np.exp2,
}
_EXACT: dict[str, Callable[..., exact.Exact]] = {
    "add": exact.add,
    "sub": lambda a, b: exact.add(a, -b),
    "mul": exact.multiply,
    "fma": exact.fma,
    "div": exact.divide,
    "rcp": lambda a: exact.divide(np.ones(1), a),
    "sqrt": exact.root,
}
OPCODES = (*_NATIVE, *_IN_DOUBLE, "fma", "mad", "min", "max")


def bind(instruction: Instruction, machine: "Machine") -> Action:
    require_known(instruction, "rn", *DIRECTED, "ftz", "sat", "relu", "approx", "full", "NaN")
    name = instruction.types[-1]
    dtype = DTYPES[name.removesuffix("x2")]
    function = with_modifiers(instruction, _operation(instruction, dtype))
    if name.endswith("x2"):
        function = rounding.on_both_halves(function, dtype)
    return pure(instruction, machine, function, instruction.dtype, observed=True)


def _operation(instruction: Instruction, dtype: np.dtype) -> Callable[..., Any]:
    opcode = "fma" if instruction.opcode == "mad" else instruction.opcode
    mode = instruction.choice(*DIRECTED)
    if opcode in ("min", "max"):
        return partial(_extreme, opcode == "max", "NaN" in instruction.modifiers)
    if opcode == "fma" and dtype == F32 and not mode and "ftz" in instruction.modifiers:
        return rounding.fma_of_floats
    if mode or opcode == "fma":
        return partial(_rounded_once, opcode, dtype, mode)
    if opcode == "div" and "approx" in instruction.modifiers:
        return _approximate_quotient
    if opcode in _NATIVE:
        return _NATIVE[opcode]
    return lambda *values: _IN_DOUBLE[opcode](*_doubles(values)).astype(dtype)


def _rounded_once(opcode: str, dtype: np.dtype, mode: str | None, *values: np.ndarray) -> Any:
    operands = _doubles(values)
    if opcode == "fma" and dtype != F64:  # the product is exact in a double
        opcode, operands = "add", [operands[0] * operands[1], operands[2]]
        compute: Callable[..., exact.Exact] = exact.two_sum
    else:
        compute = _EXACT[opcode]
    near, error = compute(*operands)
    if mode == "rm" and opcode in ("add", "sub", "fma") and not near.all():
        # Terms that cancel give -0 here, which is the mirror image of what they give elsewhere.
        near = -compute(-operands[0], *operands[1:-1], -operands[-1])[0]
    return rounding.round_to(dtype, mode, near, error)


def _doubles(values: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    return [value.astype(F64, copy=False) for value in values]


def with_modifiers(instruction: Instruction, function: Callable[..., Any]) -> Callable[..., Any]:
    flushes, saturates, rectifies = (
        each in instruction.modifiers for each in ("ftz", "sat", "relu")
    )

    def run(*values: np.ndarray) -> Any:
        result = (
            rounding.flush(function(*map(rounding.flush, values))) if flushes else function(*values)
        )
        if rectifies:
            result = np.where(result < 0, result.dtype.type(0), result)
        return rounding.saturate(result) if saturates else result

    return run if flushes or saturates or rectifies else function
