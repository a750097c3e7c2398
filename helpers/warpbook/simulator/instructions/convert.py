"""`cvt`: conversions between every pair of number types."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.instructions import exact, rounding
from warpbook.simulator.instructions.operands import pure, require_known
from warpbook.simulator.instructions.rounding import DIRECTED, F32, F64
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import DTYPES, Instruction

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

_TO_WHOLE: dict[str | None, Callable[..., Any]] = {
    "rni": np.rint,
    "rzi": np.trunc,
    "rmi": np.floor,
    "rpi": np.ceil,
}


def bind(instruction: Instruction, machine: "Machine") -> Action:
    require_known(instruction, "rn", *DIRECTED, *map(str, _TO_WHOLE), "ftz", "sat", "relu")
    target_name, source_name = instruction.types
    target, source = DTYPES[target_name.removesuffix("x2")], DTYPES[source_name]
    if target.kind in "iu" and source.kind in "iu":
        clamps = "sat" in instruction.modifiers
        return pure(instruction, machine, partial(_between_integers, target, clamps), source)
    convert = partial(_with_floats, instruction, target)
    if target_name.endswith("x2"):
        return pure(
            instruction, machine, lambda a, b: rounding.pack(convert(b), convert(a)), source
        )
    return pure(instruction, machine, convert, source)


def _between_integers(target: np.dtype, clamps: bool, value: np.ndarray) -> np.ndarray:
    if clamps:
        wanted, own = np.iinfo(target), np.iinfo(value.dtype)
        value = value.clip(max(wanted.min, own.min), min(wanted.max, own.max))
    return value.astype(target)


def _with_floats(instruction: Instruction, target: np.dtype, value: np.ndarray) -> np.ndarray:
    modifiers = instruction.modifiers
    if "ftz" in modifiers and value.dtype == F32:
        value = rounding.flush(value)
    if value.dtype.kind in "iu" and value.itemsize == 8:  # too many bits for one double
        near, error = exact.two_sum((value >> 32) * 2.0**32, (value & 0xFFFFFFFF).astype(F64))
    else:
        near, error = value.astype(F64), np.zeros(1)
    if whole := instruction.choice(*map(str, _TO_WHOLE)):
        near = _TO_WHOLE[whole](near)
    if target.kind in "iu":
        return _to_integer(near, target, from_double=value.dtype == F64)
    result = rounding.round_to(target, instruction.choice(*DIRECTED), near, error)
    if "ftz" in modifiers and target == F32:
        result = rounding.flush(result)
    if "relu" in modifiers:
        result = np.where(result < 0, target.type(0), result)
    return np.asarray(rounding.saturate(result)) if "sat" in modifiers else result


def _to_integer(whole: np.ndarray, target: np.dtype, from_double: bool) -> np.ndarray:
    """Out of range clamps. NaN gives 0, or the top bit alone where either side has 64 bits."""
    limits = np.iinfo(target)
    top_bit = target.type(limits.min if target.kind == "i" else limits.max // 2 + 1)
    too_large = whole >= float(limits.max)
    result = np.where(too_large, 0, whole).clip(limits.min).astype(target)
    result[too_large] = limits.max
    result[np.isnan(whole)] = top_bit if from_double or target.itemsize == 8 else 0
    return result
