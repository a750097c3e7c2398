"""Comparisons and tests."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.instructions import rounding
from warpbook.simulator.instructions.operands import BOOL, pure, require_known
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import DTYPES, Instruction, UnsupportedError

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

_RELATIONS: dict[str, Callable[..., Any]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    **dict.fromkeys(("lt", "lo"), np.less),
    **dict.fromkeys(("le", "ls"), np.less_equal),
    **dict.fromkeys(("gt", "hi"), np.greater),
    **dict.fromkeys(("ge", "hs"), np.greater_equal),
}
# With a NaN on either side, the plain relations are false and those ending in `u` are true.
_FLOAT_RELATIONS: dict[str, Callable[..., Any]] = {
    **_RELATIONS,
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: (a == a) & (b == b),
    "nan": lambda a, b: (a != a) | (b != b),
}
_COMBINERS: dict[str, np.ufunc] = {"and": np.logical_and, "or": np.logical_or, "xor": np.not_equal}
_TESTS: dict[str, Callable[..., Any]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda a: ~np.isnan(a),
    "notanumber": np.isnan,
    "normal": lambda a: np.isfinite(a) & (rounding.flush(a) == a),  # in PTX, zero is normal
    "subnormal": lambda a: np.isfinite(a) & (rounding.flush(a) != a),
}


def bind(instruction: Instruction, machine: "Machine") -> Action:
    require_known(instruction, *_FLOAT_RELATIONS, *_COMBINERS, *_TESTS, "ftz")
    source, types = instruction.dtype, instruction.types
    if instruction.opcode == "testp":
        return pure(instruction, machine, _TESTS[instruction.modifiers[0]], source)
    if instruction.opcode == "slct":
        at_least, chosen = _relation(instruction, "ge"), DTYPES[types[0]]

        def select(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Any:
            return np.where(at_least(c, np.zeros(1, source)), a, b)

        return pure(instruction, machine, select, [chosen, chosen, source])
    relation = _relation(instruction, instruction.modifiers[0])
    combiner = instruction.choice(*_COMBINERS)
    is_packed = types[-1].endswith("x2")
    if instruction.opcode == "setp" and len(instruction.outputs) == 1 and not combiner:
        return pure(instruction, machine, relation, source)

    def test(a: np.ndarray, b: np.ndarray, *other: np.ndarray) -> Any:
        if is_packed:
            half = DTYPES[types[-1].removesuffix("x2")]
            results = rounding.on_both_halves(relation, half, lambda *both: both)(a, b)
        else:
            results = (holds := relation(a, b), ~holds)
        if combiner:
            results = tuple(_COMBINERS[combiner](each, *other) for each in results)
        return results if instruction.opcode == "setp" else _as_number(types[0], is_packed, results)

    return pure(instruction, machine, test, [source, source, BOOL])


def _relation(instruction: Instruction, name: str) -> Callable[..., Any]:
    relations = _FLOAT_RELATIONS if "f" in instruction.types[-1] else _RELATIONS
    if name not in relations:
        raise UnsupportedError(f"the instruction {instruction.name}")
    if "ftz" in instruction.modifiers:
        return lambda a, b: relations[name](rounding.flush(a), rounding.flush(b))
    return relations[name]


def _as_number(type_name: str, is_packed: bool, results: tuple[np.ndarray, ...]) -> Any:
    """True is 1.0 as a float, and all ones as an integer."""
    if "f" in type_name:
        numbers = [each.astype(DTYPES[type_name.removesuffix("x2")]) for each in results]
    else:
        numbers = [-each.astype(np.uint16 if is_packed else DTYPES[type_name]) for each in results]
    return rounding.pack(*numbers) if is_packed else numbers[0]
