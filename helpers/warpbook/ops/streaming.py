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
from warpbook.ops.arrays import Elements, Tuned, allocator, instance, pitch_of, power_of_two_from

RELATIONS = ("eq", "lt", "gt")
MAILBOXES = 1024
_TINY = 1024  # elements. With a thread or two for each, peeling costs more than packs save.

_mailboxes: dict[Any, Array] = {}


@dataclass(frozen=True)
class Arrangement:
    template: tuple[str, str]
    shape: np.ndarray
    blocks: int
    """Enough for each team to take one chunk."""
    threads: int


@dataclass(frozen=True)
class Walk:
    """The arguments of `Walk` in walk.cuh, for one array or two."""

    tuned: Tuned
    elements: Elements
    rows: int
    cols: int
    pitches: tuple[int, int]
    width: int
    is_ragged: bool

    @property
    def places(self) -> int:
        """The most packs that a row has."""
        return self.cols // self.width

    def arrange(self, most_threads: int, unroll: int) -> "Arrangement":
        unroll = min(unroll, max(ceil_div(self.places, 32), 1))
        fewest = 2 * self.width if self.is_ragged else 1  # a lane for each loose element
        lanes = min(max(power_of_two_from(self.places), fewest), 32)
        chunks_per_row = max(ceil_div(self.places, lanes * unroll), 1)
        needed = self.rows * chunks_per_row * lanes
        threads = min(most_threads, ceil_div(needed, 32) * 32)
        walk = instance("Walk", self.width, unroll, lanes, self.rows == 1, self.is_ragged, threads)
        shape = self.tuned.record(self.rows, self.cols, *self.pitches, chunks_per_row)
        return Arrangement((self.elements.c_type, walk), shape, ceil_div(needed, threads), threads)


def _walk(
    backend: Backend, x: Array, other: Array | None = None, writes: bool = False
) -> Walk | None:
    """None where the arrays are not pitched matrices of one shape, and must be copied."""
    elements, arrays = Elements.of(backend, x), [x] if other is None else [x, other]
    tuned, per_pack = Tuned.for_arrays(backend, *arrays), elements.per_pack
    if not x.size:
        return Walk(tuned, elements, 1, 0, (0, 0), 1, False)
    for row_axes in range(x.ndim + 1):
        cols, pitch = math.prod(x.shape[row_axes:]), pitch_of(x, row_axes)
        other_pitch = cols if writes else pitch_of(arrays[-1], row_axes)
        if pitch is None or other_pitch is None:
            continue
        in_step = (pitch - other_pitch) % per_pack == 0 and Elements.of(
            backend, arrays[-1]
        ) == elements
        is_ragged = bool(elements.misalignment or cols % per_pack or pitch % per_pack)
        width = (
            per_pack
            if in_step and (not is_ragged or (cols >= 8 * per_pack and x.size > _TINY))
            else 1
        )
        return Walk(
            tuned,
            elements,
            x.size // cols,
            cols,
            (pitch, other_pitch),
            width,
            is_ragged and width > 1,
        )
    return None


def is_transposed(x: Array) -> bool:
    return bool(
        x.ndim > 1 and 0 < x.strides[0] < x.strides[-1] and min(x.shape[0], x.shape[-1]) > 1
    )


def plan_add(backend: Backend, x: Array) -> Callable[..., Array]:
    if is_transposed(x):
        return lambda x, value: ops.add(x.T, value).T
    walk = _walk(backend, x, writes=True)
    if walk is None:
        return lambda x, value: ops.add(x.copy(), value)
    grid = walk.arrange(*add_layout(walk))
    launch, shape = (
        walk.tuned.kernel("add.cu", "add", *grid.template).launcher(grid.blocks, grid.threads),
        grid.shape,
    )
    allocate = allocator(backend, x, walk.elements.misalignment * (walk.width > 1))

    def add(x: Array, value: float) -> Array:
        out = allocate()
        launch((out, x, value, shape))
        return out

    return add


def add_layout(walk: Walk) -> tuple[int, int]:
    """Threads, and loads for each thread. One load is best until a launch is only a few waves."""
    packs = walk.rows * walk.places
    if packs < 1 << 17:
        return 256, 1
    return 256, 8 if walk.width == 1 else 4 if packs < 1 << 22 or walk.rows > 1 else 1


def reduce_layout(walk: Walk) -> tuple[int, int]:
    """Threads, and loads for each thread and array. A single block needs no hand-over."""
    packs = walk.rows * walk.places
    if packs <= 512 * 8:
        return 512, power_of_two_from(ceil_div(packs, 512))
    return 256 if packs <= 1 << 18 else 512, 8 if walk.width == 1 else 2 if packs <= 1 << 15 else 4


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


def _reduction(
    backend: Backend, walk: Walk, name: str, operator: str, dtype: Any
) -> Callable[..., Array]:
    grid = walk.arrange(*reduce_layout(walk))
    is_alone, shape = grid.blocks == 1, grid.shape
    kernel = walk.tuned.kernel("reduce.cu", name, *grid.template, operator, is_alone)
    launch = kernel.launcher(
        min(grid.blocks, kernel.resident_blocks(grid.threads), MAILBOXES), grid.threads
    )
    allocate = partial(backend.xp.ndarray, (), dtype)

    def reduce(x: Array) -> Array:
        out = allocate()
        launch((out, x, None if is_alone else _own_mailboxes(backend), shape))
        return out

    def compare(a: Array, b: Array) -> Array:
        out = allocate()
        launch((out, a, b, None if is_alone else _own_mailboxes(backend), shape))
        return out

    return compare if name == "compare" else reduce


def _own_mailboxes(backend: Backend) -> Array:
    """A kernel leaves them empty, so launches that cannot overlap may share one set."""
    key: object = (backend, backend.stream_key())
    if key not in _mailboxes:
        if backend.is_capturing():  # these are zeroed only when the graph runs, so they are its own
            key = object()
        _mailboxes[key] = backend.xp.zeros(MAILBOXES, np.uint64)
    return _mailboxes[key]
