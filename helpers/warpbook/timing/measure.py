"""Times a ladder's entries on the card, size by size, in the GPU worker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from warpbook.checking import on_gpu
from warpbook.compiler.build import Build
from warpbook.course.cases import Inputs
from warpbook.course.catalog import PUZZLES
from warpbook.course.host import Host
from warpbook.course.ladders import Ladder
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import KernelError, TooLargeError
from warpbook.timing.results import CardFacts, Point, Series

Progress = Callable[[int, int], None]
"""Called with the points done and the points in all."""

_POINT_SECONDS = 60.0
_SPARE_SETS = 3  # for the temporary arrays of CuPy's operations
_SLOW_MICROSECONDS = 10_000  # the next size would take four times as long


@dataclass(frozen=True)
class Entry:
    """One curve. Without a build, it is CuPy's own operation."""

    series: Series
    problem: Puzzle
    """The puzzle whose ladder and job are timed."""
    build: Build | None = None
    launch: Launcher | None = None

    @property
    def ladder(self) -> Ladder:
        assert self.problem.ladder
        return self.problem.ladder


def card_facts() -> CardFacts:
    return on_gpu.call(_POINT_SECONDS, _card_facts)


def measure(entries: Sequence[Entry], progress: Progress) -> list[str]:
    """Fill each entry's series. Returns notes on curves that had to stop."""
    jobs = [(size, entry) for entry in entries for size in entry.ladder.sizes]
    jobs.sort(key=lambda pair: pair[0])
    stopped, notes = set(), []
    for done, (size, entry) in enumerate(jobs):
        progress(done, len(jobs))
        if id(entry) in stopped:
            continue
        try:
            job = (entry.problem.name, size, entry.build, entry.launch)
            point = on_gpu.call(_POINT_SECONDS, _time, *job)
        except (KernelError, TooLargeError) as error:
            notes.append(f"{entry.series.label} stops before size {size:,}. {error}")
            point = None
        if point:
            entry.series.points.append(point)
        grows = entry.ladder.axis == "elements"
        if not point or (grows and point.microseconds > _SLOW_MICROSECONDS):
            stopped.add(id(entry))
    on_gpu.call(_POINT_SECONDS, _release)
    progress(len(jobs), len(jobs))
    return notes


def _stopwatch(gpu: Any) -> Any:
    from warpbook.gpu.stopwatch import stopwatch

    return stopwatch(gpu)


@lru_cache(maxsize=1)
def _card_facts(gpu: Any) -> CardFacts:
    return CardFacts(gpu.card.name, gpu.card.l2_bytes, _stopwatch(gpu).copy_bandwidth())


def _release(gpu: Any) -> None:
    _stopwatch(gpu).release_memory()


def _weightless(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Stands in for an array, to learn what a size would take before taking it."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def _time(
    gpu: Any, problem: str, size: int, build: Build | None, launch: Launcher | None
) -> Point | None:
    """None if that size does not fit the card's free memory."""
    puzzle, watch = PUZZLES[problem], _stopwatch(gpu)
    ladder = puzzle.ladder
    assert ladder
    sketch = ladder.inputs(_weightless, size)
    outputs = puzzle.job.outputs(sketch)
    moved = sum(getattr(each, "nbytes", 0) for each in sketch.values())
    moved += sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in outputs.values())
    sets = watch.sets_needed(moved)
    if (sets + _SPARE_SETS) * moved > watch.free_bytes():
        return None
    inputs: list[Inputs] = [ladder.inputs(watch.random, size) for _ in range(sets)]
    if build is None or launch is None:
        calls = [partial(ladder.library, gpu.xp, **each) for each in inputs]
    else:
        host = Host(gpu, gpu.kernels([build]), gpu.xp.empty)
        for each in inputs:
            each |= {name: gpu.xp.zeros(out.shape, out.dtype) for name, out in outputs.items()}
        calls = [partial(launch, host, **each) for each in inputs]
    return Point(size, moved, *watch.time(calls))
