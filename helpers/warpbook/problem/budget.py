"""Limits on what a kernel may cost, which make a technique necessary."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from warpbook.errors import ProblemError
from warpbook.problem.cases import Case, Size, sized

if TYPE_CHECKING:
    from warpbook.simulator.observers.counts import Counts


@dataclass(frozen=True)
class Measure:
    label: str
    fields: tuple[str, ...]
    """The counts that add up to it."""

    def of(self, counts: "Counts") -> int:
        return sum(getattr(counts, field) for field in self.fields)


MEASURES = {
    "bytes_read": Measure("bytes read from global memory", ("load_bytes",)),
    "bytes_written": Measure("bytes written to global memory", ("store_bytes",)),
    "requests": Measure("global-memory requests", ("load_requests", "store_requests")),
    "sectors": Measure("sectors of 32 bytes", ("load_sectors", "store_sectors")),
    "shared": Measure("shared-memory requests", ("shared_load_requests", "shared_store_requests")),
    "conflicts": Measure("bank conflicts", ("load_conflicts", "store_conflicts")),
    "atomics": Measure("atomics", ("atomics", "shared_atomics")),
    "float_atomics": Measure("atomic additions of floats", ("float_atomics",)),
    "barriers": Measure("barriers", ("barriers",)),
    "shuffles": Measure("shuffles", ("shuffles",)),
    "divergence": Measure("divergent branches", ("divergent_branches",)),
    "exponentials": Measure("exponentials", ("exponentials",)),
    "busiest": Measure("memory accesses by the busiest thread", ("busiest_thread",)),
}


class Budget:
    def __init__(self, case: Case | Size, /, **limits: int) -> None:
        """The most of each measure that the case may take, over all its launches."""
        for name, most in limits.items():
            if name not in MEASURES:
                raise ProblemError(
                    f"A budget cannot limit `{name}`. It can: {', '.join(MEASURES)}."
                )
            if not isinstance(most, int) or most < 0:
                raise ProblemError(f"The budget for `{name}` is {most!r}. It takes a whole number.")
        self.case = case if isinstance(case, Case) else sized(case)
        self.limits = limits


def passes(count: int, floats: int) -> int:
    """The bytes of so many passes over an array, and a quarter pass more for partial results."""
    return (4 * count + 1) * floats
