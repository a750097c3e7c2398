"""The model: a pure function from what a launch does, and a card's rates, to a time.

Each part of the card is given the time that it would take alone. The launch takes a little longer
than the slowest of them, the more so the closer the others come.
"""

from collections import defaultdict
from dataclasses import dataclass

from warpbook.estimating.card import Rates
from warpbook.estimating.demands import ByLine, Demands
from warpbook.estimating.limits import Limit
from warpbook.estimating.work import Work

_SIDE_BY_SIDE = (Limit.ISSUE, Limit.CONSTANT, Limit.BARRIERS)
_PIPES = (Limit.FP32, Limit.INTEGER, Limit.FP64, Limit.SPECIAL)
_PULL = 3  # a limit half as long as the largest answers for an eighth as much of the time


@dataclass(frozen=True)
class Prediction:
    microseconds: float
    limits: dict[Limit, float]
    """The microseconds that each would take alone."""
    by_line: ByLine
    """Microseconds by source line. What is no line's, such as the launch, is under 0."""
    worst_lines: dict[Limit, int]
    """The source line that asks most of each limit, or 0."""
    dram_bytes: float


def predict(work: Work, rates: Rates) -> Prediction:
    demands = Demands(work, rates)
    cycles = {limit: sum(demands.cycles[limit].values()) for limit in Limit}
    bare = min(demands.lifetime, rates.bare_latency)  # at the start and the end, nothing hides it
    # The memory rests while the last blocks work on what they have loaded last.
    tail = max(demands.lifetime / max(demands.round_trips, 1.0), bare)
    waiting = _waiting(max(cycles[Limit.LATENCY] - tail, 0.0), cycles[Limit.DRAM], demands, rates)
    waiting += tail - bare
    units = [*(cycles[each] for each in _SIDE_BY_SIDE), demands.load_store, demands.port]
    busy = _softly([*units, max(cycles[each] for each in _PIPES)], rates.unit_overlap)
    # Warps that wait for memory come back in bursts. Those that wait for arithmetic take turns.
    bursts = demands.memory_waits
    overlap = 1 / (bursts / rates.pipe_overlap + (1 - bursts) / rates.unit_overlap)
    running = max(_softly([waiting, busy], overlap), cycles[Limit.BLOCK_STARTS])
    total = cycles[Limit.LAUNCH] + bare + running + demands.last_atomics
    scale = 1 / rates.cycles_a_microsecond
    return Prediction(
        total * scale,
        {limit: time * scale for limit, time in cycles.items()},
        {line: time * scale for line, time in _shares(demands, cycles, total, work).items()},
        {limit: _worst_line(demands.cycles[limit], work) for limit in Limit},
        demands.read + demands.written,
    )


def _waiting(latency: float, dram: float, demands: Demands, rates: Rates) -> float:
    """The busier the memory, the longer each load waits in its queues."""
    memory = _softly([dram, demands.l2, demands.hot_atomics], rates.unit_overlap)
    if dram:
        busy = dram / _softly([latency, memory], 2)
        queues = rates.queue_latency * busy**2 + rates.mixed_latency * demands.mixing * busy
        latency *= 1 + queues * demands.memory_waits
    return _softly([latency, memory], rates.unit_overlap)


def _softly(times: list[float], sharpness: float) -> float:
    most = max(times) or 1.0
    return most * float(sum((time / most) ** sharpness for time in times) ** (1 / sharpness))


def _worst_line(cycles: ByLine, work: Work) -> int:
    by_source: ByLine = defaultdict(float)
    for ptx_line, part in cycles.items():
        by_source[work.source_lines.get(ptx_line, 0)] += part
    return max(by_source, key=lambda line: (line > 0, by_source[line]), default=0)


def _shares(demands: Demands, cycles: dict[Limit, float], total: float, work: Work) -> ByLine:
    """Each limit answers for as much of the time as it adds to it, and shares that among lines."""
    pull = {each: time**_PULL for each, time in cycles.items() if each != Limit.LAUNCH}
    scale = (total - cycles[Limit.LAUNCH]) / sum(pull.values())
    by_line: ByLine = defaultdict(float, {0: cycles[Limit.LAUNCH]})
    for limit in (each for each in pull if cycles[each]):
        for ptx_line, part in demands.cycles[limit].items():
            by_line[work.source_lines.get(ptx_line, 0)] += (
                scale * pull[limit] * part / cycles[limit]
            )
    return dict(sorted(by_line.items()))
