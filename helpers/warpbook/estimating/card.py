"""The card that estimates are for. `python benchmarks/estimate.py` measures its rates again."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warpbook.backend import Card

H100 = Card("NVIDIA H100 80GB HBM3", 90, 132, l2_bytes=50 << 20, max_shared_bytes=227 << 10)
ERROR = 0.15
"""Two estimates closer than this are called the same. Most errors are smaller: docs/figures.md."""
RATES_PATH = Path(__file__).with_name("h100.json")


@dataclass(frozen=True, kw_only=True)
class Rates:
    """Times are in cycles. Those of the L2 and of DRAM are for the whole card."""

    multiprocessors: int = H100.multiprocessors
    cycles_a_microsecond: float

    launch: float
    block_start: float
    block_turnover: float
    """From a block's last instruction to the first of the block that takes its place."""
    bare_latency: float
    """How much of a block's time, at most, passes before the card is busy and after."""

    dram_read_bytes: float
    """In a cycle."""
    dram_mixed_bytes: float
    """In a cycle, when as much is written as is read."""
    dram_read_visit: float
    """For each 256 bytes of which any part is read."""
    dram_write_visit: float

    l2_line: float
    l2_sector: float
    l2_store_line: float
    l2_store_sector: float
    l2_atomic_sector: float
    slice_turn: float
    float_turn: float
    port_line: float
    """The way between one multiprocessor and the L2."""
    port_store_sector: float
    l1_line: float
    shared_retry: float
    constant_pass: float
    barrier_warp: float

    l1_bytes: float
    """What it keeps of a table that is read at random, with no shared memory in use."""
    l2_bytes: float
    """The same. Data that every multiprocessor reads is kept twice, once in each half."""
    l2_reread_bytes: float
    """Half of a second pass finds its data after this much else."""

    l1_latency: float
    l2_latency: float
    dram_latency: float
    queue_latency: float
    """What is added to that, as a part of it, when DRAM is busy."""
    mixed_latency: float
    """And besides, when it turns between reads and writes."""
    shared_latency: float
    special_latency: float
    constant_latency: float
    barrier_latency: float
    fence_latency: float
    branch_latency: float

    pipe_overlap: float
    """How well waiting for memory and working overlap: 1 adds them, and infinity hides the less."""
    unit_overlap: float
    """The same among units that work side by side."""

    @property
    def copy_gbps(self) -> float:
        return self.dram_mixed_bytes * self.cycles_a_microsecond / 1000

    def peak_gflops(self, float_bytes: int) -> float:
        """A multiply-add counts twice. Halves come in pairs, and doubles have half the lanes."""
        return self.multiprocessors * 128 * 2 * 4 / float_bytes * self.cycles_a_microsecond / 1000


@cache
def h100_rates() -> Rates:
    return Rates(**json.loads(RATES_PATH.read_bytes()))
