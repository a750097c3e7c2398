"""What the kernels need to know about an array: its type, its pitch and its alignment."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import ml_dtypes
import numpy as np

from warpbook.arguments import own_array
from warpbook.backend import Array, Backend, Kernel
from warpbook.compiler.source import read_source
from warpbook.errors import ArgumentError
from warpbook.files import course_root

PACK_BYTES = 16
_SMALL_BYTES = 8 << 20
LONG_INDEX_FROM = 1 << 30  # half of what an int holds, because spare threads index past the end
C_TYPES = {
    np.dtype(np.float32): "float",
    np.dtype(np.float16): "__half",
    np.dtype(ml_dtypes.bfloat16): "__nv_bfloat16",
}


def as_own(backend: Backend, x: Any) -> Array:
    try:
        return own_array(x, backend)
    except ArgumentError as problem:
        raise ArgumentError(f"warpbook.ops {problem}") from None


def require_array(backend: Backend, x: Array) -> None:
    if x.dtype not in C_TYPES:
        raise ArgumentError(f"warpbook.ops takes float32, float16 or bfloat16, and got {x.dtype}.")
    if not backend.owns(x):
        raise ArgumentError("The array is not on the current device. Use `with x.device:`.")


def pitch_of(x: Array, row_axes: int) -> int | None:
    """Elements from row to row, if x is a matrix whose rows are its first `row_axes` axes."""

    def step(axes: slice) -> int | None:
        sizes = [
            (n, stride) for n, stride in zip(x.shape[axes], x.strides[axes], strict=True) if n > 1
        ]
        if any(outer != n * inner for (_, outer), (n, inner) in itertools.pairwise(sizes)):
            return -1
        return sizes[-1][1] if sizes else None

    between_rows, within_row = step(slice(row_axes)), step(slice(row_axes, None))
    if within_row not in (None, x.itemsize):
        return None
    if between_rows is None:
        return math.prod(x.shape[row_axes:])
    pitch, rest = divmod(between_rows, x.itemsize)
    return pitch if pitch >= 0 and not rest else None


@dataclass(frozen=True)
class Elements:
    """The element type of an array, and how far the array starts from a whole pack."""

    c_type: str
    size: int
    misalignment: int

    @classmethod
    def of(cls, backend: Backend, x: Array) -> "Elements":
        return cls(C_TYPES[x.dtype], x.itemsize, backend.address(x) % PACK_BYTES // x.itemsize)

    @property
    def per_pack(self) -> int:
        return PACK_BYTES // self.size


def allocator(backend: Backend, x: Array, misalignment: int) -> Callable[[], Array]:
    """Makes outputs like x. One that is as misaligned as x can be written in the same packs."""
    shape, dtype, size, new = x.shape, x.dtype, x.size, backend.xp.ndarray
    if not misalignment:
        return partial(new, shape, dtype)
    return lambda: backend.at_offset(new(size + misalignment, dtype), misalignment, shape)


@dataclass(frozen=True)
class Tuned:
    """The kernels of cuda_src/tuned, as compiled for arrays of some size."""

    backend: Backend
    long_index: bool
    is_small: bool
    keep_subnormals: bool

    @classmethod
    def for_arrays(cls, backend: Backend, *arrays: Array, keep_subnormals: bool = True) -> "Tuned":
        spans = (
            sum(n * abs(step) for n, step in zip(x.shape, x.strides, strict=True) if n > 1)
            // x.itemsize
            for x in arrays
        )
        return cls(
            backend,
            max(*spans, arrays[0].size) >= LONG_INDEX_FROM,
            arrays[0].nbytes <= _SMALL_BYTES,
            keep_subnormals,
        )

    def record(self, *numbers: int) -> np.ndarray:
        """A struct of `Index` fields. One argument costs CuPy less time than several."""
        fields = np.array(numbers, np.int64 if self.long_index else np.int32)
        return fields.view(f"V{fields.nbytes}")

    def kernel(self, file: str, name: str, *template: Any) -> Kernel:
        return _compiled(self, file, instance(name, *template))


def instance(name: str, *template: Any) -> str:
    words = (str(each).lower() if isinstance(each, bool) else str(each) for each in template)
    return f"{name}<{', '.join(words)}>"


@cache
def _compiled(tuned: Tuned, file: str, name: str) -> Kernel:
    switches = {"LONG_INDEX": tuned.long_index, "SMALL_ARRAY": tuned.is_small}
    builds = tuned.backend.compile(
        read_source(course_root() / "cuda_src" / "tuned" / file),
        [name],
        keep_subnormals=tuned.keep_subnormals,
        defines=tuple(switch for switch, is_on in switches.items() if is_on),
    )
    return tuned.backend.kernels(builds)[name]


def power_of_two_from(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
