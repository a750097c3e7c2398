"""Holds counted costs to a budget, and says what was counted where."""

from collections import Counter
from dataclasses import dataclass

from warpbook.findings import Finding, Kind
from warpbook.problem.budget import MEASURES, Budget
from warpbook.simulator.observers.counts import SECTOR_BYTES, Counts
from warpbook.simulator.trace import Trace
from warpbook.words import listed

_MOST_LINES = 4


@dataclass(frozen=True)
class Cost:
    label: str
    used: int
    most: int


def costs(budget: Budget, counts: Counts) -> list[Cost]:
    measures = ((MEASURES[name], most) for name, most in budget.limits.items())
    return [Cost(measure.label, measure.of(counts), most) for measure, most in measures]


def overrun(budget: Budget, trace: Trace) -> Finding | None:
    """Only the first limit that is broken: one mistake often breaks several."""
    for name, most in budget.limits.items():
        measure = MEASURES[name]
        used = measure.of(trace.counts)
        if used <= most:
            continue
        by_line = Counter({n: measure.of(each) for n, each in trace.counts.by_line.items() if n})
        lines = dict(sorted((+by_line).most_common(_MOST_LINES)))
        shares = [f"{cost:,} on line {line}" for line, cost in lines.items()]
        if rest := used - sum(lines.values()):
            shares.append(f"{rest:,} elsewhere")
        launches = f" in {trace.launches} launches" if trace.launches > 1 else ""
        message = (
            f"The answers so far are right, but the budget for {measure.label} is {most:,}, "
            f"and it takes {used:,}{launches}: {listed(shares)}. {_detail(name, trace.counts)}"
        )
        return Finding(Kind.BUDGET, message.strip(), tuple(lines))
    return None


def _detail(name: str, counts: Counts) -> str:
    if name == "requests":
        widths = [
            f"{number:,} {verb} of {8 * width} bits"
            for verb, by_width in (("loads", counts.load_widths), ("stores", counts.store_widths))
            for width, number in sorted(by_width.items())
        ]
        return f"Its threads make {listed(widths)}. One access can move up to 128."
    if name == "sectors":
        asked = (counts.load_bytes + counts.store_bytes) / MEASURES[name].of(counts)
        if asked < SECTOR_BYTES - 1:
            return f"On average, a warp asks for {asked:.3g} of each sector's 32 bytes."
    return ""
