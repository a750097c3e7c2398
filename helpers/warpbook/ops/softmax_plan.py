"""Plans for softmax: from an array and an axis to one, two or three launches."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from warpbook import ops
from warpbook.backend import Array, Backend, ceil_div
from warpbook.errors import ArgumentError
from warpbook.ops import softmax_layouts
from warpbook.ops.arrays import (
    Elements,
    Tuned,
    allocator,
    pitch_of,
    power_of_two_from,
)
from warpbook.ops.streaming import is_transposed

Run = Callable[[Array, Array], None]
"""Launches the kernels, given out and x."""

_SHORT_ROW_THREADS = 256  # as in softmax_short_rows.cu
LONGEST_SHORT_ROW = 256
MOST_SUMMARIES_TO_FINISH = 512


def plan_softmax(backend: Backend, x: Array, axis: int, ignore_nan: bool) -> Callable[..., Array]:
    if not isinstance(axis, int | np.integer) or not -x.ndim <= axis < x.ndim:
        raise ArgumentError(f"The axis is {axis!r}, and the array has {x.ndim} dimensions.")
    axis %= x.ndim
    if not x.size:
        return lambda x: backend.xp.empty(x.shape, x.dtype)
    if is_transposed(x):
        return lambda x: ops.softmax(x.T, x.ndim - 1 - axis, ignore_nan).T
    outer, length, inner = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    pitch = pitch_of(x, axis if inner == 1 else axis + 1)
    if pitch is None:
        return lambda x: ops.softmax(x.copy(), axis, ignore_nan)
    elements = Elements.of(backend, x)
    tuned = Tuned.for_arrays(backend, x, keep_subnormals=False)  # an exponential is one instruction
    if inner == 1:
        is_ragged = elements.misalignment or length % elements.per_pack
        is_tiny = (
            length <= 512 and x.size <= 64 * backend.card.multiprocessors
        )  # peeling would cost more than packs save
        in_step = (pitch - length) % elements.per_pack == 0 and not (is_ragged and is_tiny)
        allocate = allocator(backend, x, elements.misalignment * in_step)
        run = _plan_rows(tuned, elements, outer, length, pitch, in_step, ignore_nan)
    else:
        allocate = allocator(backend, x, 0)
        run = _plan_columns(tuned, elements, outer, length, inner, pitch, ignore_nan)

    def softmax(x: Array) -> Array:
        out = allocate()
        run(out, x)
        return out

    return softmax


def _plan_rows(
    tuned: Tuned,
    elements: Elements,
    rows: int,
    cols: int,
    pitch: int,
    in_step: bool,
    ignore_nan: bool,
) -> Run:
    is_ragged = bool(elements.misalignment or cols % elements.per_pack)
    is_short = is_ragged and cols <= LONGEST_SHORT_ROW
    if is_short and pitch == cols and rows * cols > tuned.backend.card.multiprocessors * 4096:
        return _plan_short_rows(tuned, elements, rows, cols, ignore_nan)
    width = elements.per_pack if in_step and not is_short else 1
    is_ragged &= width > 1
    layout = softmax_layouts.for_rows(
        tuned.backend.card, rows, cols // width, width, elements.size, is_ragged
    )
    share = (elements.c_type, width, layout.packs, layout.team, is_ragged, ignore_nan)
    blocks = ceil_div(rows, layout.threads // layout.team) * layout.blocks
    merges = layout.blocks > MOST_SUMMARIES_TO_FINISH
    shape = tuned.record(rows, cols, pitch, layout.blocks)
    return _passes(tuned, "rows", share, layout, blocks, shape, rows, merges)


def _plan_short_rows(
    tuned: Tuned, elements: Elements, rows: int, cols: int, ignore_nan: bool
) -> Run:
    team, turns = softmax_layouts.for_short_rows(cols, elements.size)
    template = (elements.c_type, ceil_div(cols, team), team, turns, ignore_nan)
    kernel = tuned.kernel("softmax_short_rows.cu", "short_rows", *template)
    launch = kernel.launcher(ceil_div(rows, _SHORT_ROW_THREADS // team * turns), _SHORT_ROW_THREADS)
    return lambda out, x: launch((out, x, rows, cols))


def _plan_columns(
    tuned: Tuned,
    elements: Elements,
    outer: int,
    length: int,
    inner: int,
    pitch: int,
    ignore_nan: bool,
) -> Run:
    width = math.gcd(elements.per_pack, elements.misalignment, inner, pitch)
    if softmax_layouts.are_few_short_columns(tuned.backend.card, length, outer * inner):
        width = 1
    across = outer * inner // width
    layout = softmax_layouts.for_columns(tuned.backend.card, length, across, width * elements.size)
    strip = (elements.c_type, width, layout.packs, layout.team, ignore_nan, layout.threads)
    blocks = ceil_div(across, layout.team) * layout.blocks
    shape = tuned.record(outer, length, inner, pitch, layout.blocks)
    return _passes(tuned, "columns", strip, layout, blocks, shape, outer * inner, merges=True)


def _passes(
    tuned: Tuned,
    name: str,
    template: tuple[Any, ...],
    layout: softmax_layouts.Layout,
    blocks: int,
    shape: np.ndarray,
    lines: int,
    merges: bool,
) -> Run:
    """With `merges`, a launch between the two passes leaves one summary for each line."""
    file = f"softmax_{name}.cu"

    def launcher(kernel: str, *last: Any) -> Callable[[tuple[Any, ...]], None]:
        threads = (layout.threads,) * (kernel == "rows")
        return tuned.kernel(file, kernel, *template, *threads, *last).launcher(
            blocks, layout.threads
        )

    if layout.is_cluster or layout.blocks == 1:
        launch = (
            launcher(f"cluster_{name}", layout.blocks)
            if layout.is_cluster
            else launcher(name, "whole")
        )
        return lambda out, x: launch((out, x, None, shape))

    summarize, parts = launcher(name, "summarize"), layout.blocks
    finish = launcher(name, "finish" if merges else "merge_and_finish")
    team = 32 if parts <= 256 else min(power_of_two_from(parts // 4), 1024)
    threads = max(team, 256) if team == 32 else team
    if merges:
        merge = tuned.kernel(file, "merge_parts", team).launcher(
            ceil_div(lines * team, threads), threads
        )

    def run(out: Array, x: Array) -> None:
        # CuPy's pool keeps memory apart by stream, and reuses it only in stream order.
        summaries = partials = tuned.backend.xp.ndarray((lines * parts, 2), np.float32)
        summarize((out, x, partials, shape))
        if merges:
            summaries = tuned.backend.xp.ndarray((lines, 2), np.float32)
            merge((summaries, partials, lines, parts))
        finish((out, x, summaries, shape))

    return run
