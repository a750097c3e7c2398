"""Plans for the operations that visit each element once: add, sum, max and compare."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from warpbook import ops
from warpbook.backend import Array, Backend, ceil_div
from warpbook.errors import ArgumentError
from warpbook.ops.arrays import Elements, allocator, pitch_of, power_of_two_from, record, tuned_kernel

RELATIONS = ("eq", "lt", "gt")
MAILBOXES = 1024

_mailboxes: dict[Any, Array] = {}


@dataclass(frozen=True)
class Walk:
    """The arguments of `Walk` in walk.cuh, for one array or two."""

    elements: Elements
    rows: int
    cols: int
    pitches: tuple[int, int]
    width: int
    is_ragged: bool

    @property
    def packs(self) -> int:
        return self.rows * ceil_div(self.cols, self.width)

    def lanes(self, unroll: int) -> int:
        """A packed row may have 14 loose elements, and needs a lane for each."""
        fewest = 16 if self.width > 1 and self.is_ragged else 1
        return min(max(power_of_two_from(ceil_div(self.cols // self.width, unroll)), fewest), 32)

    def template(self, unroll: int) -> tuple[str, str]:
        flat = "true" if self.rows == 1 else "false"
        return self.elements.c_type, f"Walk<{self.width}, {unroll}, {self.lanes(unroll)}, {flat}>"

    def blocks(self, threads: int, unroll: int) -> int:
        """Enough for each team to take one chunk."""
        lanes = self.lanes(unroll)
        chunks = self.rows * max(ceil_div(self.cols // self.width, lanes * unroll), 1)
        return ceil_div(chunks * lanes, threads)

    @property
    def shape(self) -> np.ndarray:
        return record(self.rows, self.cols, *self.pitches)


def _walk(backend: Backend, x: Array, other: Array | None = None, writes: bool = False) -> Walk | None:
    """None where the arrays are not pitched matrices of one shape, and must be copied."""
    elements = Elements.of(backend, x)
    for row_axes in range(x.ndim + 1):
        cols = math.prod(x.shape[row_axes:])
        pitch = pitch_of(x, row_axes) if x.size else 0
        other_pitch = cols if writes or not x.size else pitch if other is None else pitch_of(other, row_axes)
        if pitch is None or other_pitch is None:
            continue
        rows, per_pack = x.size // cols if cols else 1, elements.per_pack
        in_step = (pitch - other_pitch) % per_pack == 0
        in_step &= other is None or Elements.of(backend, other) == elements
        is_whole = not (elements.misalignment or cols % per_pack or pitch % per_pack)
        packed = in_step and (rows == 1 or is_whole or cols >= 32 * per_pack)
        return Walk(elements, rows, cols, (pitch, other_pitch), per_pack if packed else 1, not is_whole)
    return None


def is_transposed(x: Array) -> bool:
    return bool(x.ndim > 1 and 0 < x.strides[0] < x.strides[-1] and min(x.shape[0], x.shape[-1]) > 1)


def plan_add(backend: Backend, x: Array) -> Callable[..., Array]:
    if is_transposed(x):
        return lambda x, value: ops.add(x.T, value).T
    walk = _walk(backend, x, writes=True)
    if walk is None:
        return lambda x, value: ops.add(x.copy(), value)
    threads, unroll = add_layout(walk)
    kernel = tuned_kernel(backend, "add.cu", "add", *walk.template(unroll))
    launch = kernel.launcher(walk.blocks(threads, unroll), threads)
    allocate, shape = allocator(backend, x, walk.elements.misalignment * (walk.width > 1)), walk.shape

    def add(x: Array, value: float) -> Array:
        out = allocate()
        launch((out, x, value, shape))
        return out

    return add


def add_layout(walk: Walk) -> tuple[int, int]:
    """Threads, and loads for each thread."""
    return 256, 2 if walk.width > 1 else 8


def reduce_layout(backend: Backend, walk: Walk, arrays: int) -> tuple[int, int]:
    """Threads, and loads for each thread and array."""
    return 512, (4 if walk.width > 1 else 8) // arrays


def plan_reduce(backend: Backend, x: Array, operator: str) -> Callable[..., Array]:
    if operator != "Sum" and not x.size:
        raise ArgumentError("An empty array has no max.")
    reduce = ops.sum if operator == "Sum" else ops.max
    if is_transposed(x):
        return lambda x: reduce(x.T)
    walk = _walk(backend, x)
    if walk is None:
        return lambda x: reduce(x.copy())
    return _reduction(backend, walk, "reduce", operator, x.dtype)


def plan_compare(backend: Backend, a: Array, b: Array, relation: str) -> Callable[..., Array]:
    if relation not in RELATIONS:
        raise ArgumentError(f"The relation is {relation!r}. It takes one of {RELATIONS}.")
    if a.shape != b.shape or a.dtype != b.dtype:
        raise ArgumentError(
            f"compare takes arrays of one shape and dtype, and got {a.shape} {a.dtype} "
            f"and {b.shape} {b.dtype}."
        )
    if is_transposed(a) and is_transposed(b):
        return lambda a, b: ops.compare(a.T, b.T, relation)
    walk, contiguous = _walk(backend, a, b), backend.xp.ascontiguousarray
    if walk is None:
        return lambda a, b: ops.compare(contiguous(a), contiguous(b), relation)
    return _reduction(backend, walk, "compare", relation, np.dtype(bool))


def _reduction(backend: Backend, walk: Walk, name: str, operator: str, dtype: Any) -> Callable[..., Array]:
    threads, unroll = reduce_layout(backend, walk, arrays=2 if name == "compare" else 1)
    kernel = tuned_kernel(backend, "reduce.cu", name, *walk.template(unroll), operator)
    blocks = min(walk.blocks(threads, unroll), kernel.resident_blocks(threads), MAILBOXES)
    launch, shape = kernel.launcher(blocks, threads), walk.shape
    allocate = partial(backend.xp.ndarray, (), dtype)

    def reduce(*arrays: Array) -> Array:
        out = allocate()
        launch((out, *arrays, _own_mailboxes(backend) if blocks > 1 else None, shape))
        return out

    return reduce


def _own_mailboxes(backend: Backend) -> Array:
    """A kernel leaves them empty, so launches that cannot overlap may share one set."""
    key = (backend, backend.stream_key())
    if key not in _mailboxes:
        _mailboxes[key] = backend.xp.zeros(MAILBOXES, np.uint64)
    return _mailboxes[key]
