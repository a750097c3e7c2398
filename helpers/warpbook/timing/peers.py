"""Races `warpbook.ops` against the libraries, all in one run on one card."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook.backend import Array
from warpbook.checking import on_gpu
from warpbook.dtypes import dtype_of
from warpbook.errors import SetupError
from warpbook.gpu import probe
from warpbook.timing.measure import Progress, card_facts
from warpbook.timing.peer_cases import PeerCase
from warpbook.timing.peer_libraries import OURS, contenders
from warpbook.timing.results import CardFacts

_CASE_SECONDS = 600.0  # torch.compile takes its time
_SMALL_BYTES = 2 << 20


@dataclass(frozen=True)
class Heat:
    case: PeerCase
    bytes: int
    """One read of each input, and one write of the output."""
    microseconds: dict[str, float]
    wall_microseconds: dict[str, float] = field(default_factory=dict)
    """For a small case: what a call takes in Python, for us and for CuPy."""

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.microseconds if name != OURS]
        return min(peers, key=self.microseconds.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        """How many times faster we are than the best peer."""
        return (
            self.microseconds[self.best_peer] / self.microseconds[OURS] if self.best_peer else None
        )

    @property
    def gbps(self) -> float:
        return self.bytes / self.microseconds[OURS] / 1000


@dataclass(frozen=True)
class Race:
    card: CardFacts
    heats: list[Heat]
    recorded: bool = False
    stale: bool = False
    """Recorded from another version of the kernels."""

    def summary(self) -> list[str]:
        lines = []
        for group in dict.fromkeys(heat.case.group for heat in self.heats):
            ratios = [heat.ratio for heat in self.heats if heat.case.group == group and heat.ratio]
            if ratios:
                mean = statistics.geometric_mean(ratios)
                lines.append(
                    f"{len(ratios)} {group} cases: geometric mean {mean:.2f}, lowest "
                    f"{min(ratios):.2f}"
                )
        return lines


def race(cases: Sequence[PeerCase], progress: Progress) -> Race:
    """Cases that do not fit the card's free memory are left out."""
    if not probe.status().usable:
        raise SetupError(probe.status().problem or "Racing the libraries takes a GPU.")
    card, heats = card_facts(), []
    try:
        for done, case in enumerate(cases):
            progress(done, len(cases))
            heats.append(on_gpu.call(_CASE_SECONDS, run_heat, case))
    finally:
        on_gpu.worker.stop()  # PyTorch holds on to its memory
    progress(len(cases), len(cases))
    return Race(card, [heat for heat in heats if heat])


def make_inputs(watch: Any, case: PeerCase) -> tuple[Array, ...]:
    dtype = dtype_of(case.dtype)
    if case.job == "compare":
        rows, cols = case.shape
        return tuple(watch.random((rows, (cols + 31) // 32 * 32), dtype)[:, :cols] for _ in "ab")
    return (
        watch.random((math.prod(case.shape) + case.offset,), dtype)[case.offset :].reshape(
            case.shape
        ),
    )


def moved_bytes(case: PeerCase) -> int:
    arrays = 1 if case.job in ("sum", "max") else 2
    return arrays * math.prod(case.shape) * (4 if case.dtype == "float32" else 2)


def run_heat(gpu: Any, case: PeerCase) -> Heat | None:
    from warpbook.gpu.stopwatch import stopwatch

    watch, moved = stopwatch(gpu), moved_bytes(case)
    count = watch.sets_needed(moved)
    if (3 * count + 4) * moved > watch.free_bytes():
        return None
    sets = [make_inputs(watch, case) for _ in range(count)]
    heat = Heat(case, moved, {})
    for name, calls in contenders(gpu.xp, case, sets):
        heat.microseconds[name] = watch.time(calls)[0]
        if moved <= _SMALL_BYTES and name in (OURS, "CuPy"):
            heat.wall_microseconds[name] = _wall_time(gpu, calls[0])
    return heat


def _wall_time(gpu: Any, call: Any, count: int = 300) -> float:
    rounds = []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(count):
            call()
        gpu.xp.cuda.get_current_stream().synchronize()
        rounds.append((time.perf_counter() - began) / count * 1e6)
    return float(np.median(rounds))
