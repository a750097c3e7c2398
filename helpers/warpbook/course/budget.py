"""Limits on what a kernel may cost, which make a puzzle's technique necessary."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from warpbook.course.cases import Case

if TYPE_CHECKING:
    from warpbook.simulator.observers.counts import Counts

# For each measure: its name for the learner, and the counts that add up to it.
MEASURES: dict[str, tuple[str, tuple[str, ...]]] = {
    "bytes read": ("bytes read from global memory", ("load_bytes",)),
    "bytes written": ("bytes written to global memory", ("store_bytes",)),
    "requests": ("global-memory requests", ("load_requests", "store_requests")),
    "sectors": ("sectors of 32 bytes", ("load_sectors", "store_sectors")),
    "shared": ("shared-memory requests", ("shared_load_requests", "shared_store_requests")),
    "conflicts": ("bank conflicts", ("load_conflicts", "store_conflicts")),
    "atomics": ("atomics", ("atomics", "shared_atomics")),
    "float atomics": ("atomic additions of floats", ("float_atomics",)),
    "barriers": ("barriers", ("barriers",)),
    "shuffles": ("shuffles", ("shuffles",)),
    "divergence": ("divergent branches", ("divergent_branches",)),
    "exponentials": ("exponentials", ("exponentials",)),
    "busiest": ("memory accesses by the busiest thread", ("busiest_thread",)),
}


def measure(name: str, counts: "Counts") -> int:
    return sum(getattr(counts, field) for field in MEASURES[name][1])


@dataclass(frozen=True)
class Limit:
    measure: str
    most: int
    advice: str

    @property
    def label(self) -> str:
        return MEASURES[self.measure][0]


class Budget:
    def __init__(self, case: Case, *limits: Limit) -> None:
        self.case = case
        self.limits = limits
