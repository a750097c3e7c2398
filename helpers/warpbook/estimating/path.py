"""How long a block takes with the card to itself: its slowest warp's walk through the code."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from warpbook.estimating.card import Rates
from warpbook.estimating.frequencies import Frequencies, inflow
from warpbook.estimating.limits import Limit, pipe_cycles
from warpbook.estimating.machine_code import CodeBlock, MachineCode, Operation

_CACHED = {"LDG", "LD", "LDL", "ATOMG", "ATOM"}
_ON_CHIP = {"LDS", "ATOMS", "SHFL", "MATCH", "REDUX"}
_STORES = {"STG", "ST", "STL", "STS", "REDG", "RED"}


@dataclass(frozen=True)
class Request:
    """An average request of one memory instruction."""

    passes: float = 1.0
    waits_for_l2: float = 0.0
    waits_for_dram: float = 0.0


@dataclass
class _Result:
    ready: float
    ptx_line: int
    runs: float


def walk(
    code: MachineCode,
    runs: Frequencies,
    requests: Mapping[int, Request],
    block_warps: int,
    rates: Rates,
) -> dict[int, float]:
    """Cycles by PTX line. A wait counts for the instruction whose result is awaited."""
    warp = _Warp(requests, block_warps, rates)
    for block, count in _in_order(code, runs):
        for operation in block.operations:
            warp.issue(operation, count)
    return warp.cycles


def _in_order(code: MachineCode, runs: Frequencies) -> Iterator[tuple[CodeBlock, float]]:
    """A loop comes twice: its first trip, and the rest, which wait for the trip before."""
    blocks = (block for block in code.blocks if runs[block] > 0)
    for loops, stretch in groupby(blocks, key=lambda block: block.loops):
        body, parts = list(stretch), [1.0]
        if loops and runs[loops[-1]] > 0:
            first = min(inflow(loops[-1], runs) / runs[loops[-1]], 1.0)
            parts = [first, 1 - first]
        yield from ((block, runs[block] * part) for part in parts if part for block in body)


class _Warp:
    def __init__(self, requests: Mapping[int, Request], block_warps: int, rates: Rates) -> None:
        self.cycles: dict[int, float] = defaultdict(float)
        self._requests, self._block_warps, self._rates = requests, block_warps, rates
        self._now = 0.0
        self._pending: dict[int, _Result] = {}
        self._free: dict[Limit, float] = defaultdict(float)
        self._loads_done = self._l2_chance = self._dram_chance = 0.0

    def issue(self, operation: Operation, runs: float) -> None:
        for scoreboard in operation.waits_for:
            self._wait(scoreboard, runs)
        latency = self._latency(operation)
        if operation.sets is not None:
            earlier = self._pending.get(operation.sets)
            if earlier is None or earlier.ready < self._now + latency:
                self._pending[operation.sets] = _Result(
                    self._now + latency, operation.ptx_line, runs
                )
        cycles = operation.stall + self._blocking(operation)
        self._now += cycles
        self.cycles[operation.ptx_line] += cycles * runs

    def _wait(self, scoreboard: int, runs: float) -> None:
        result = self._pending.get(scoreboard)
        if result is None:
            return
        self.cycles[result.ptx_line] += max(result.ready - self._now, 0) * min(runs, result.runs)
        if 2 * runs >= result.runs:
            self._now = max(self._now, self._pending.pop(scoreboard).ready)
        else:  # a rare branch: most runs have this wait still ahead
            result.runs -= runs

    def _blocking(self, operation: Operation) -> float:
        rates = self._rates
        match operation.opcode:
            case "BRA" | "CALL" | "RET":
                return rates.branch_latency
            case "BAR":
                return rates.barrier_latency + rates.barrier_warp * self._block_warps
            case "UCGABAR_WAIT":
                return rates.l2_latency
            case "MEMBAR" if "CTA" not in operation.modifiers:
                return rates.fence_latency
        return 0.0

    def _latency(self, operation: Operation) -> float:
        rates, opcode = self._rates, operation.opcode
        if opcode in _CACHED or opcode in _ON_CHIP or opcode in _STORES:
            request = self._requests.get(operation.ptx_line, Request())
            queue = self._queue(Limit.L1, request.passes) + request.passes
            return queue + (self._load(request) if opcode in _CACHED else rates.shared_latency)
        if pipe := pipe_cycles(operation):
            return self._queue(*pipe) + rates.special_latency if operation.sets is not None else 0
        return rates.constant_latency

    def _queue(self, unit: Limit, cycles: float) -> float:
        start = max(self._free[unit], self._now)
        self._free[unit] = start + cycles
        return start - self._now

    def _load(self, request: Request) -> float:
        """Loads that are in flight together take as long as the slowest, so their chances add."""
        rates = self._rates
        if self._now >= self._loads_done:
            self._l2_chance = self._dram_chance = 0.0
        self._l2_chance = min(self._l2_chance + request.waits_for_l2, 1.0)
        self._dram_chance = min(self._dram_chance + request.waits_for_dram, 1.0)
        latency = rates.l1_latency + self._l2_chance * (rates.l2_latency - rates.l1_latency)
        latency += self._dram_chance * (rates.dram_latency - rates.l2_latency)
        self._loads_done = self._now + latency
        return latency
