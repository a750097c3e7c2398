"""Times a ladder's entries on the card, size by size, in the GPU worker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from warpbook.checking import on_gpu
from warpbook.compiler.build import Build
from warpbook.errors import KernelError, TooLargeError
from warpbook.problem.cases import Inputs
from warpbook.problem.host import Host
from warpbook.problem.ladder import Ladder
from warpbook.problem.problem import Problem
from warpbook.problem.user_code import call_by_name, explained
from warpbook.timing.results import CardFacts, Point, Role, Series
from warpbook.timing.shapes import Outputs, outputs_at

Progress = Callable[[int, int], None]
"""Called with the points done and the points in all."""

SMALLEST_SIZE = 32  # of a ladder that names no sizes
_POINT_SECONDS = 60.0
_SPARE_SETS = 3  # for the temporary arrays of CuPy's operations
SLOW_MICROSECONDS = 10_000  # the next size would take four times as long


@dataclass(frozen=True, eq=False)
class Entry:
    """One curve: a problem's file and host code on a ladder, or that ladder's library."""

    series: Series
    problem: Problem
    ladder: Ladder
    builds: Sequence[Build] = ()


def card_facts() -> CardFacts:
    return on_gpu.call(_POINT_SECONDS, _card_facts)


def measure(entries: Sequence[Entry], progress: Progress) -> list[str]:
    """Fill each entry's series. Returns notes on curves that had to stop."""
    jobs = [(size, entry) for entry in entries for size in entry.ladder.sizes]
    jobs.sort(key=lambda pair: pair[0])
    stopped, notes = set(), []
    for done, (size, entry) in enumerate(jobs):
        progress(done, len(jobs))
        if entry in stopped:
            continue
        try:
            point = on_gpu.call(_POINT_SECONDS, _time, entry, size)
        except (KernelError, TooLargeError) as error:
            notes.append(f"{entry.series.label} stops before size {size:,}. {error}")
            point = None
        if point:
            entry.series.points.append(point)
        if not point or is_last(entry.ladder, point):
            stopped.add(entry)
    on_gpu.call(_POINT_SECONDS, _release)
    progress(len(jobs), len(jobs))
    return notes


def is_last(ladder: Ladder, point: Point) -> bool:
    return ladder.grows and point.microseconds > SLOW_MICROSECONDS


def _stopwatch(gpu: Any) -> Any:
    from warpbook.gpu.stopwatch import stopwatch

    return stopwatch(gpu)


@lru_cache(maxsize=1)
def _card_facts(gpu: Any) -> CardFacts:
    return CardFacts(gpu.card.name, gpu.card.l2_bytes, _stopwatch(gpu).copy_bandwidth())


def _release(gpu: Any) -> None:
    _stopwatch(gpu).release_memory()


def weightless(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Stands in for an array, to learn what a size would take before taking it."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def moved_bytes(inputs: Inputs, outputs: Outputs) -> int:
    """Each input read once, and each output written once."""
    read = sum(value.nbytes for value in inputs.values() if isinstance(value, np.ndarray))
    return read + sum(math.prod(e.shape) * np.dtype(e.dtype).itemsize for e in outputs.values())


def flops_of(ladder: Ladder, inputs: Inputs) -> float:
    with explained("flops"):
        return float(call_by_name(ladder.flops, inputs)) if ladder.flops else 0


def _time(gpu: Any, entry: Entry, size: int) -> Point | None:
    """None if that size does not fit the card's free memory."""
    problem, ladder, watch = entry.problem, entry.ladder, _stopwatch(gpu)
    sketch = ladder.inputs(weightless, size)
    outputs = outputs_at(problem, sketch)
    moved = moved_bytes(sketch, outputs)
    sets = watch.sets_needed(moved)
    if (sets + _SPARE_SETS) * moved > watch.free_bytes():
        return None
    inputs = [_on_card(gpu, ladder, size, sketch) for _ in range(sets)]
    if entry.series.role is Role.LIBRARY:
        assert ladder.library
        calls = [partial(ladder.library, gpu.xp, **each) for each in inputs]
        with explained("The library"):
            calls[0]()
    else:
        host = Host(gpu.card.multiprocessors, gpu.kernels(entry.builds), gpu.xp.empty)
        for each in inputs:
            for name in outputs.keys() - each.keys():
                each[name] = gpu.xp.zeros(outputs[name].shape, outputs[name].dtype)
        calls = [partial(problem.launch, host, **each) for each in inputs]
    flops = flops_of(ladder, sketch)
    median, fastest, slowest = watch.time(calls)
    return Point(size, moved, median, fastest, slowest, flops)


def _on_card(gpu: Any, ladder: Ladder, size: int, sketch: Inputs) -> Inputs:
    """A ladder that draws with NumPy has done so for the sketch already."""
    arrays = {name: value for name, value in sketch.items() if isinstance(value, np.ndarray)}
    if any(not value.flags.writeable for value in arrays.values()):
        return ladder.inputs(_stopwatch(gpu).random, size)
    return sketch | {name: gpu.xp.asarray(value) for name, value in arrays.items()}
