"""Writes the estimates' errors into docs/figures.md, and draws them."""

import math
import re
from itertools import groupby

from estimates import ladders
from estimates.compare import Compared, compare, median_error, share_within
from estimates.first import FIRST
from estimates.launches import HERE
from estimates.second import SECOND
from estimates.small import SMALL
from warpbook.display import figures

DOCS = HERE.parents[1] / "docs"
_SECTION = re.compile(r"(<!-- estimates: begin -->\n).*(<!-- estimates: end -->)", re.S)
_COLOURS = (figures.BLUE, figures.ORANGE, figures.GREEN, figures.PINK, figures.SKY, figures.RED)
_MISSED_BY = 1.5


def write() -> str:
    first, second, rungs = compare(FIRST), compare(SECOND), ladders.rungs()
    sets = {
        "Second set of everyday kernels (held out)": second,
        "First set of everyday kernels": first,
        "The course's solutions, at every size": rungs,
        "Small benchmarks, which set the rates": compare(SMALL),
    }
    orders = ladders.orders(rungs)
    lines = [
        "| Launches | Count | Median error | Within a factor of 1.25 | Of 1.5 |",
        "| --- | ---: | ---: | ---: | ---: |",
        *(_row(name, rows) for name, rows in sets.items()),
        *(_row(f"Second set, {kind}", rows) for kind, rows in _by_kind(second).items()),
        "",
        f"Of the {len(orders):,} pairs of rungs that differ by 30% on the card at one size, the "
        f"estimates put {sum(orders):,} in\nthe right order. These everyday launches are off by "
        f"more than a factor of {_MISSED_BY}:",
        "",
        "| Launch | Measured, µs | Estimated, µs |",
        "| --- | ---: | ---: |",
        *(
            f"| {row.launch.name} | {row.measured:,.1f} | {row.estimate.microseconds:,.1f} |"
            for row in (*second, *first)
            if abs(math.log(row.ratio)) > math.log(_MISSED_BY)
        ),
    ]
    text, page = "\n".join(lines) + "\n", DOCS / "figures.md"
    old = page.read_text(encoding="utf-8")
    page.write_text(_SECTION.sub(lambda found: found[1] + text + found[2], old), encoding="utf-8")
    _draw(second, first, rungs)
    return text


def _row(name: str, rows: list) -> str:
    shares = " | ".join(f"{share_within(factor, rows):.0%}" for factor in (1.25, 1.5))
    return f"| {name} | {len(rows)} | {median_error(rows):.1%} | {shares} |"


def _by_kind(rows: list[Compared]) -> dict[str, list[Compared]]:
    return {kind: list(own) for kind, own in groupby(rows, key=lambda row: row.launch.kind)}


def _draw(second: list[Compared], first: list[Compared], rungs: list[ladders.Rung]) -> None:
    figure = figures.new_figure(12, 4.3)
    panels = {
        "Second set (held out)": _by_kind(second),
        "First set": _by_kind(first),
        "The course's solutions": {"": rungs},
    }
    for axes, (title, groups) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        looks = zip(groups.items(), (*_COLOURS, figures.INK), "os^vDPX", strict=False)
        for (kind, rows), colour, marker in looks:
            points = zip(*((row.measured, row.measured * row.ratio) for row in rows), strict=True)
            axes.scatter(*points, s=26 if kind else 8, color=colour, marker=marker, label=kind)
        times = [row.measured for rows in groups.values() for row in rows]
        ends = [min(times) / 2, max(times) * 2]
        band = ([end / _MISSED_BY for end in ends], [end * _MISSED_BY for end in ends])
        axes.fill_between(ends, *band, color=figures.GREY, alpha=0.2, linewidth=0, zorder=0)
        axes.plot(ends, ends, color=figures.GREY, linewidth=0.8, zorder=0)
        axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, title=title)
        axes.set(xlabel="measured, µs", ylabel="estimated, µs")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, fontsize=9)
    figure.savefig(DOCS / "images" / "estimates.png", dpi=100)
