"""Sets the card's rates from the small benchmarks, each from those that lean on it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from estimates.compare import Compared
from warpbook.estimating.card import Rates
from warpbook.estimating.model import predict

_ROUNDS = 4
_STEPS = (1.3, 1.1, 1.03, 1.01)

# The clock is the card's own figure, and the pipes' widths are in estimating/limits.py.
SET_BY = {
    "launch": ["launch", "short"],
    "block_start": ["start"],
    "bare_latency": ["short"],
    "branch_latency": ["branch"],
    "special_latency": ["Special latency", "Convert latency", "Widen latency"],
    "shared_latency": ["shared latency", "Shuffle latency"],
    "l1_latency": ["L1 latency"],
    "dram_latency": ["DRAM latency", "waiting"],
    "l2_latency": ["L2 latency"],  # not one atomic's, which depends on where its address lies
    "fence_latency": ["fence"],
    "barrier_warp": ["barrier"],
    "barrier_latency": ["barrier latency"],
    "block_turnover": ["turnover"],
    "dram_read_bytes": ["float4 read"],
    "dram_mixed_bytes": ["float4 copy"],
    "dram_read_visit": ["random read", "strided read"],
    "dram_write_visit": ["random write", "strided write"],
    "l2_line": ["L2 read"],
    "l2_sector": ["L2 read"],
    "l2_store_line": ["L2 write"],
    "l2_store_sector": ["L2 write"],
    "l2_atomic_sector": ["spread atomics"],
    "slice_turn": ["hot atomics"],
    "float_turn": ["hot atomics"],
    "port_line": ["one multiprocessor's read", "one multiprocessor's write"],
    "port_store_sector": ["one multiprocessor's write"],
    "l1_line": ["L1", "L1 size"],
    "shared_retry": ["shared float atomics"],
    "constant_pass": ["constant"],
    "l1_bytes": ["L1 size"],
    "l2_bytes": ["L2 size", "L2 size, write"],
    "l2_reread_bytes": ["reuse"],
    "queue_latency": ["waiting", "turnover"],
    "mixed_latency": ["waiting", "turnover"],
    "pipe_overlap": ["overlap", "mixed"],
    "unit_overlap": ["few warps", "L1", "shared", "L2 size", "L2 size, write"],
}


def fit(rows: Sequence[Compared], rates: Rates) -> Rates:
    """The rates lean on each other a little, so each is set several times, in turn."""
    for _ in range(_ROUNDS):
        for name, kinds in SET_BY.items():
            rates = _settle(name, [row for row in rows if row.launch.kind in kinds], rates)
    return rates


def _settle(name: str, rows: Sequence[Compared], rates: Rates) -> Rates:
    least = _error(rows, rates)
    for factor in (each for step in _STEPS for each in (step, 1 / step)):
        while True:
            tried = replace(rates, **{name: float(f"{getattr(rates, name) * factor:.4g}")})
            error = _error(rows, tried)
            if error > least - 1e-4:  # what the benchmarks cannot tell stays as it is
                break
            rates, least = tried, error
    return rates


def _error(rows: Sequence[Compared], rates: Rates) -> float:
    """Squared for small errors and linear for large ones, so that no one launch decides."""
    times = (predict(row.estimate.launches[0].work, rates).microseconds for row in rows)
    errors = (math.log(time / row.measured) for time, row in zip(times, rows, strict=True))
    return sum(math.hypot(error, 0.05) for error in errors)
