"""What limits a problem's kernels at one size, and the time that a card gave, if one did."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from warpbook.checking.on_gpu import usable_device
from warpbook.checking.report import Report
from warpbook.errors import ArgumentError
from warpbook.estimating.advice import advise
from warpbook.estimating.estimate import Estimate
from warpbook.timing import records
from warpbook.timing.estimated import Curve, Estimated
from warpbook.timing.measure import SLOW_MICROSECONDS, Entry, Progress, measure
from warpbook.timing.results import Role


@dataclass
class Profile:
    name: str
    size: int
    axis: str
    source: str
    estimate: Estimate
    needed_bytes: int
    measured: float | None = None
    """Microseconds, on this machine's card or as recorded."""
    measured_on: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def microseconds(self) -> float:
        return self.estimate.microseconds

    @property
    def limit(self) -> str:
        return self.estimate.limit

    @property
    def advice(self) -> str:
        return advise(self.estimate, self.needed_bytes)


def profile(
    entry: Entry, report: Report, size: int | None, recorded: Path | None, progress: Progress
) -> Profile:
    """Without a size, it is the one at which the entry's curve ends."""
    if size is not None and (type(size) is not int or size < 1):
        raise ArgumentError(f"size is {size!r}. It takes a whole number, as on the timing plot.")
    if size is not None and size > 4 * max(entry.ladder.sizes):
        raise ArgumentError(f"size is {size:,}. The limit is {4 * max(entry.ladder.sizes):,}.")
    curve = Curve(entry)
    found = _at_the_end(curve, entry) if size is None else curve.at(size)
    point, name = found.point, entry.series.name
    result = Profile(
        name, point.size, entry.ladder.axis, curve.source.text, found.estimate, point.bytes
    )
    if not report.passed:
        result.notes.append(f"{name} does not pass yet, so it may be doing less than its job.")
        return result
    device = usable_device(entry.problem.arch, result.notes)
    if device and report.device_builds:
        ladder = replace(entry.ladder, sizes=[point.size])
        timed = replace(entry, ladder=ladder, builds=report.device_builds)
        result.notes += measure([timed], progress)
        result.measured_on = f"measured on this {device.name}"
    elif recorded and entry.series.role is Role.SOLUTION:
        card = records.fill_from_records([entry], recorded)
        result.measured_on = card.credit(recorded=True) if card else ""
    if not entry.series.stale:
        times = (each.microseconds for each in entry.series.points if each.size == point.size)
        result.measured = next(times, None)
    return result


def _at_the_end(curve: Curve, entry: Entry) -> Estimated:
    """A slow kernel's curve stops early, and a card would take long over the largest size."""
    for size in reversed(entry.ladder.sizes):
        found = curve.at(size)
        if not entry.ladder.grows or found.point.microseconds <= 4 * SLOW_MICROSECONDS:
            break
    return found
