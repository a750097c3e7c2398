"""Values as text, with every digit that their own type has."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from warpbook.compiler.scopes import SourceVariable
from warpbook.problem.elements import number
from warpbook.simulator.arrays import ArrayInfo, field_at

UNSET, UNKNOWN = "unset", "?"
_NEAR = 1 << 19  # no two arrays are closer than twice this


@dataclass(frozen=True)
class Field:
    """One number of an element. A plain element has one, with no path."""

    path: str
    dtype: np.dtype
    offset: int


@cache
def fields_of(dtype: np.dtype) -> list[Field]:
    found = dict.fromkeys(Field(*field_at(dtype, byte)) for byte in range(dtype.itemsize))
    return [each for each in found if each.dtype.names is None] or [Field("", dtype, 0)]


def labels(rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """For a row of bytes each."""
    raw = np.ascontiguousarray(rows).view(f"V{dtype.itemsize}").ravel()
    if dtype.names is not None or dtype == raw.dtype:
        return np.full(raw.size, UNKNOWN, object)
    if dtype.itemsize <= 8:
        raw = raw.view(f"u{dtype.itemsize}")  # which sorts sooner
    distinct, positions = np.unique(raw, return_inverse=True)
    return np.array([_label(value) for value in distinct.view(dtype)], object)[positions]


def _label(value: np.generic) -> str:
    return number(value).lower().replace("nan", "NaN")


def register_labels(
    variable: SourceVariable, bits: np.ndarray, arrays: Mapping[int, ArrayInfo]
) -> np.ndarray:
    """`arrays` are those that a pointer may lead into, by address."""
    dtype = variable.type.dtype
    if variable.type.is_pointer:
        distinct, positions = np.unique(bits, return_inverse=True)
        prefix = "the same as " if variable.is_reference else "&"
        texts = [_pointer_label(address, prefix, arrays) for address in distinct.tolist()]
        return np.array(texts, object)[positions]
    if variable.type.shape or dtype.itemsize > bits.itemsize:
        return np.full(bits.size, UNKNOWN, object)
    return labels(bits.view(np.uint8).reshape(bits.size, -1)[:, : dtype.itemsize], dtype)


def _pointer_label(address: int, prefix: str, arrays: Mapping[int, ArrayInfo]) -> str:
    for start, array in arrays.items():
        byte = address - start
        if -_NEAR < byte < array.type.size + _NEAR:
            if not array.is_typed or (array.dtype.names is None and byte % array.dtype.itemsize):
                return f"{prefix}byte {byte} of {array.name}".removeprefix("&")
            element = array.describe(byte)
            is_whole = array.dtype.names and byte % array.dtype.itemsize == 0
            return prefix + (element.partition(".")[0] if is_whole else element)
    return f"{address:#x}" if address else "nullptr"
