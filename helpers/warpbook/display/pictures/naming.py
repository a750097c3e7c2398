"""Threads and blocks, in few words."""

import math
from collections.abc import Iterable
from itertools import groupby

from warpbook.simulator.arrays import unravel
from warpbook.simulator.geometry import Geometry
from warpbook.words import listed, plural

_MOST_SPANS, _MOST_GROUPS = 6, 3


def spans(numbers: Iterable[int]) -> str:
    """Such as "0 to 30, 40 and 63"."""
    ordered = sorted({*numbers})
    runs = [
        [f"{number:,}" for _, number in pairs]
        for _, pairs in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    ]
    if len(runs) > _MOST_SPANS and ordered == [
        *range(ordered[0], ordered[-1] + 1, ordered[1] - ordered[0])
    ]:
        return f"{ordered[0]:,} to {ordered[-1]:,} in steps of {ordered[1] - ordered[0]:,}"
    words = []
    for run in runs[:_MOST_SPANS]:
        words += run if len(run) < 3 else [f"{run[0]} to {run[-1]}"]
    if rest := sum(map(len, runs[_MOST_SPANS:])):
        words.append(f"{rest:,} more")
    return listed(words)


def axes_of(geometry: Geometry) -> int:
    return max((axis + 1 for axis in range(3) if geometry.block[axis] > 1), default=1)


def tag(geometry: Geometry, threads: list[int]) -> str:
    if len(threads) != 1:
        return f"×{len(threads)}" if threads else ""
    block, slot = divmod(threads[0], geometry.block_slots)
    thread = f"t{','.join(map(str, _indexes(geometry, slot)))}"
    return f"b{block} {thread}" if geometry.blocks > 1 else thread


def in_words(geometry: Geometry, threads: Iterable[int]) -> str:
    """Such as "threads 2 and 3 of block 1"."""
    slots: dict[int, list[int]] = {}
    for thread in sorted({*threads}):
        slots.setdefault(thread // geometry.block_slots, []).append(thread % geometry.block_slots)
    blocks: dict[tuple[int, ...], list[int]] = {}
    for block, each in slots.items():
        blocks.setdefault(tuple(each), []).append(block)
    groups, words = list(blocks.items()), []
    for alike, numbers in groups[:_MOST_GROUPS]:
        where = f" of {'block' if len(numbers) == 1 else 'blocks'} {spans(numbers)}"
        words.append(_within_a_block(geometry, alike) + (where if geometry.blocks > 1 else ""))
    if rest := sum(len(alike) * len(numbers) for alike, numbers in groups[_MOST_GROUPS:]):
        words.append(f"{rest:,} more")
    return "; ".join(words)


def _indexes(geometry: Geometry, slot: int) -> tuple[int, ...]:
    return unravel(slot, geometry.block[::-1])[::-1][: axes_of(geometry)]


def _within_a_block(geometry: Geometry, slots: tuple[int, ...]) -> str:
    noun = "thread" if len(slots) == 1 else "threads"
    if axes_of(geometry) == 1:
        return f"{noun} {spans(slots)}"
    points = [_indexes(geometry, slot) for slot in slots]
    sides = [{*side} for side in zip(*points, strict=True)]
    if len(slots) <= _MOST_SPANS:
        return f"{noun} {listed([str(point) for point in points])}"
    ranges = ", ".join(f"{axis} = {spans(side)}" for axis, side in zip("xyz", sides, strict=False))
    if math.prod(map(len, sides)) == len(slots):
        return f"the threads with {ranges}"
    return plural(len(slots), "thread")
