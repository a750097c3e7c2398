"""Logic, shifts and bit fields. A NumPy shift by the whole width or more saturates, as in PTX."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from warpbook.simulator.instructions.operands import (
    BOOL,
    S64,
    U32,
    U64,
    any_tag,
    pure,
    require_known,
)
from warpbook.simulator.program import Action
from warpbook.simulator.ptx import BITS, Instruction

if TYPE_CHECKING:
    from warpbook.simulator.machine import Machine

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def _amount(count: np.ndarray, like: np.ndarray) -> Any:
    return np.minimum(count, 64).astype(like.dtype)


def _low_bits(count: np.ndarray, like: np.ndarray) -> Any:
    return ~(~np.zeros(1, like.dtype) << _amount(count, like))


def _bit_length(a: np.ndarray) -> Any:
    for shift in (1, 2, 4, 8, 16, 32):
        a = a | a >> shift
    return np.bitwise_count(a).astype(U32)


def _find_top_bit(as_shift: bool, a: np.ndarray) -> Any:
    length = _bit_length(np.where(a < 0, ~a, a).view(BITS[a.itemsize]))
    return np.where(as_shift & (length > 0), 8 * a.itemsize - length, length - 1)


def _reverse(a: np.ndarray) -> Any:
    return _REVERSED_BYTES[a.byteswap().view(np.uint8)].view(a.dtype)


def _extract(a: np.ndarray, start: np.ndarray, length: np.ndarray) -> Any:
    start, length = start & 0xFF, length & 0xFF
    mask = _low_bits(length, a)
    bits = (a >> _amount(start, a)) & mask
    if a.dtype.kind == "u":
        return bits
    negative = (length > 0) & ((a >> _amount(start + length - 1, a)) & 1 == 1)
    return np.where(negative, bits | ~mask, bits)


def _insert(a: np.ndarray, b: np.ndarray, start: np.ndarray, length: np.ndarray) -> Any:
    shift = _amount(start & 0xFF, a)
    mask = _low_bits(length & 0xFF, a) << shift
    return b & ~mask | (a << shift) & mask


def _field_mask(wrap: bool, start: np.ndarray, length: np.ndarray) -> Any:
    start, length = (start & 31, length & 31) if wrap else (start, length)
    return _low_bits(length, start) << _amount(start, start)


def _extend(wrap: bool, a: np.ndarray, length: np.ndarray) -> Any:
    return _extract(a, np.zeros(1, U32), length & 31 if wrap else np.minimum(length, 32))


def _pair(low: np.ndarray, high: np.ndarray) -> Any:
    return high.astype(U64) << 32 | low


def _funnel(left: bool, clamp: bool, low: np.ndarray, high: np.ndarray, count: np.ndarray) -> Any:
    count = np.minimum(count, 32) if clamp else count & 31
    return (_pair(low, high) >> (32 - count if left else count)).astype(U32)


def _permute(low: np.ndarray, high: np.ndarray, selector: np.ndarray) -> Any:
    pair, result = _pair(low, high), np.zeros(1, U32)
    for place in range(4):
        nibble = selector >> 4 * place
        byte = (pair >> 8 * (nibble & 7)).astype(U32) & 0xFF
        result = result | np.where(nibble & 8, (byte >> 7) * 0xFF, byte) << 8 * place
    return result


def _look_up(a: np.ndarray, b: np.ndarray, c: np.ndarray, table: np.ndarray) -> Any:
    result = np.zeros(1, U32)
    for row in range(8):
        if table[0] >> row & 1:
            result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (
                c if row & 1 else ~c
            )
    return result


def _find_nth_set(mask: np.ndarray, base: np.ndarray, offset: np.ndarray) -> Any:
    mask, base, offset = (each[:, None] for each in np.broadcast_arrays(mask, base, offset))
    steps = np.arange(32)
    places = base.astype(S64) + np.where(offset < 0, -steps, steps)
    inside = (places >= 0) & (places < 32) & ((offset != 0) | (steps == 0))
    is_set = inside & (mask >> places.clip(0, 31) & 1 == 1)
    found = is_set & (is_set.cumsum(axis=1) == np.maximum(abs(offset), 1))
    return np.where(found.any(axis=1), (places * found).sum(axis=1), -1).astype(U32)


def _unless_decided(
    deciding: int, values: Sequence[np.ndarray], tags: Sequence[np.ndarray]
) -> np.ndarray:
    """`false && x` and `true || x` do not depend on x."""
    tag = any_tag(values, tags)
    for value, own in zip(values, tags, strict=True):
        tag = np.where((value == deciding) & (own == 0), 0, tag)
    return tag


# For each opcode: the function, and how many leading inputs have the instruction's own type.
_OPERATIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "and": (np.bitwise_and, 2),
    "or": (np.bitwise_or, 2),
    "xor": (np.bitwise_xor, 2),
    "not": (np.invert, 1),
    "cnot": (lambda a: (a == 0).astype(a.dtype), 1),
    "shl": (lambda a, count: a << _amount(count, a), 1),
    "shr": (lambda a, count: a >> _amount(count, a), 1),
    "popc": (lambda a: np.bitwise_count(a).astype(U32), 1),
    "clz": (lambda a: 8 * a.itemsize - _bit_length(a), 1),
    "brev": (_reverse, 1),
    "bfe": (_extract, 1),
    "bfi": (_insert, 2),
    "prmt": (_permute, 3),
    "lop3": (_look_up, 3),
    "fns": (lambda mask, base, offset: _find_nth_set(mask, base, offset.view(np.int32)), 1),
}
OPCODES = (*_OPERATIONS, "shf", "bfind", "bmsk", "szext")


def bind(instruction: Instruction, machine: "Machine") -> Action:
    require_known(instruction, "l", "r", "clamp", "wrap", "shiftamt")
    opcode, modifiers, dtype = instruction.opcode, instruction.modifiers, instruction.dtype
    if opcode == "shf":
        funnel = partial(_funnel, "l" in modifiers, "clamp" in modifiers)
        return pure(instruction, machine, funnel, U32)
    if opcode in ("bmsk", "szext"):
        field = _field_mask if opcode == "bmsk" else _extend
        return pure(instruction, machine, partial(field, "wrap" in modifiers), [dtype, U32])
    if opcode == "bfind":
        return pure(instruction, machine, partial(_find_top_bit, "shiftamt" in modifiers), dtype)
    function, typed = _OPERATIONS[opcode]
    types = [dtype] * typed + [U32] * 2
    if opcode == "and" and machine.frame.graph.clears_bit_field(instruction):
        # Setting one field reads the whole word, whose other fields may well be unset.
        return pure(instruction, machine, function, types, lambda values, tags: tags[1])
    if opcode == "and" or (opcode == "or" and dtype == BOOL):
        return pure(instruction, machine, function, types, partial(_unless_decided, opcode == "or"))
    return pure(instruction, machine, function, types)
