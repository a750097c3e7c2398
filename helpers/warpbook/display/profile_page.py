"""A profile as a page: the limit, what to try, the pictures, the source, and the resources."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import RenderableType

from warpbook.display import profile_plot
from warpbook.display.document import Code, Document, Part, Table, Text
from warpbook.display.figures import Shown
from warpbook.estimating.card import H100
from warpbook.estimating.estimate import LaunchEstimate, in_words
from warpbook.estimating.work import Space
from warpbook.timing.profile import Profile

_BAR_WIDTH = 10
_LEAST_SHARE = 0.005
_LONGEST_GAP = 4
_MOST_KERNELS = 4


class ShownProfile(Profile):
    @cached_property
    def figure(self) -> Figure:
        return profile_plot.draw(self)

    def save(self, path: Path | str) -> None:
        _Plots(self).save(path)

    def document(self) -> Document:
        where = (
            f"{self.size:,} elements" if self.axis == "elements" else f"{self.axis} {self.size:,}"
        )
        time = f"About {in_words(self.microseconds)} on an H100, by the estimate."
        if self.measured:
            time += f" It took {in_words(self.measured)}, {self.measured_on}."
        parts: list[Part] = [
            *(Text(note, "dim") for note in self.notes),
            Text(time),
            Text(self.advice),
            _Pictures("", profile=self),
            Text("Each line's share of the time:"),
            Code(_source(self)),
            _resources(self),
        ]
        return Document(f"{self.name} at {where}: the limit is {self.limit}", parts, "calm")

    def _repr_html_(self) -> str:
        return self.document().html()

    def __repr__(self) -> str:
        return str(self.document())


class _Plots(Shown):
    def __init__(self, profile: ShownProfile) -> None:
        self.figure = profile.figure

    @property
    def description(self) -> str:
        return "The limits as bars, and the kernel on a roofline"


@dataclass(kw_only=True)
class _Pictures(Text):
    """In a terminal, the bars as text."""

    profile: ShownProfile

    def html(self) -> str:
        return _Plots(self.profile).html()

    def rich(self) -> RenderableType:
        total = self.profile.microseconds
        rows = [
            (profile_plot.label(limit), in_words(time), f"{time / total:4.0%} {_bar(time / total)}")
            for limit, time in profile_plot.bars(self.profile.estimate)
        ]
        return Table(("limit [in Nsight Compute]", "alone", "of the time"), rows).rich()


def _bar(share: float) -> str:
    return "█" * round(_BAR_WIDTH * share)


def _source(profile: Profile) -> str:
    """The lines that take time, and the few between them."""
    lines = profile.source.split("\n")
    shares = {line: time / profile.microseconds for line, time in profile.estimate.by_line.items()}
    notable = [line for line in sorted(shares) if line and shares[line] >= _LEAST_SHARE]

    def row(number: int, text: str) -> str:
        share = shares.get(number, 0.0)
        amount = f"{share:.0%}" if share >= _LEAST_SHARE else ""
        return f"{amount:>4} {_bar(share):<{_BAR_WIDTH}} {number or '':>3}  {text}".rstrip()

    rows, last = [], 0
    for number in notable:
        first = last + 1 if last and number - last <= _LONGEST_GAP else number
        if last and first > last + 1:
            rows.append("...".rjust(_BAR_WIDTH + 9))
        rows += (row(each, lines[each - 1]) for each in range(first, number + 1))
        last = number
    if shares.get(0, 0.0) >= _LEAST_SHARE:
        rows.append(row(0, "(no line's: launching, and starting blocks)"))
    return "\n".join(rows)


def _resources(profile: Profile) -> Table:
    """A column for each kernel, with its longest launch."""
    by_kernel: dict[str, list[LaunchEstimate]] = {}
    for launch in profile.estimate.launches:
        by_kernel.setdefault(launch.work.kernel, []).append(launch)
    longest = sorted(by_kernel, key=lambda name: -_time(by_kernel[name]))[:_MOST_KERNELS]
    columns = {name: _facts(launches) for name, launches in by_kernel.items() if name in longest}
    names = next(iter(columns.values()))
    return Table(
        ("", *columns), [(name, *(each[name] for each in columns.values())) for name in names]
    )


def _time(launches: list[LaunchEstimate]) -> float:
    return sum(each.prediction.microseconds for each in launches)


def _facts(launches: list[LaunchEstimate]) -> dict[str, str]:
    work = max(launches, key=lambda each: each.prediction.microseconds).work
    occupancy, resources = work.occupancy, work.resources
    in_global = [site for site in work.sites if site.space == Space.GLOBAL]
    requests = sum(site.requests for site in in_global)
    several = f", in {len(launches)} launches" if len(launches) > 1 else ""
    return {
        "Duration (estimated)": in_words(_time(launches)) + several,
        "Grid Size x Block Size": f"{work.blocks:,} x {work.block_threads:,}",
        "Waves Per SM": f"{work.blocks / occupancy.blocks / H100.multiprocessors:,.2f}",
        "Registers Per Thread": str(resources.registers),
        "Local Memory Per Thread": f"{resources.local_bytes:,} bytes",
        "Register Spills": f"{resources.spill_bytes:,} bytes",
        "Shared Memory Per Block": f"{work.shared_bytes:,} bytes",
        "Theoretical Occupancy": f"{occupancy.fraction:.0%}, {occupancy.warps} warps an SM",
        "Block Limit": f"{occupancy.blocks} an SM, set by {occupancy.cap}",
        "Avg. Active Threads Per Warp": f"{work.active_threads:.1f}",
        "Sectors Per Request": f"{sum(s.sectors for s in in_global) / requests:.1f}"
        if requests
        else "",
    }
