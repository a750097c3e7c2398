"""Time and bandwidth against size."""

import textwrap
from dataclasses import asdict
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from warpbook.display.document import Document, Table, Text
from warpbook.display.figures import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    Shown,
    literal,
    new_figure,
)
from warpbook.problem.budget import MEASURES
from warpbook.timing.results import Benchmark, Series

_LOOKS = [(BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PINK, "v"), (SKY, "D"), (RED, "P")]
_MOST_COUNTS = 6


class TimingPlot(Benchmark, Shown):
    def rows(self) -> list[dict[str, Any]]:
        """One record for each point, such as pandas.DataFrame takes."""
        return [
            {
                "kernel": series.name,
                "role": str(series.role),
                "estimated": series.estimated,
                **asdict(point),
                "gbps": point.gbps,
            }
            for series in self.series
            for point in series.points
        ]

    @property
    def caption(self) -> str:
        credit = self.card.credit(self.recorded)
        if all(series.estimated for series in self.series) and self.recorded:
            credit = f"estimated for an {self.card.name}"
        elif any(series.estimated for series in self.series):
            credit += ", and estimated where marked"
        return f"{self.title[0].upper()}{self.title[1:]}: {credit}"

    @cached_property
    def figure(self) -> Figure:  # type: ignore[override]
        if not any(series.points for series in self.series):
            return _notes_alone(self.notes)
        notes = "\n".join(textwrap.fill(note, 150) for note in self.notes)
        changes = [line for change in self.changes for line in textwrap.wrap(change, 135)]
        heights = [4.5 + 0.2 * len(changes)]
        if self.counts:
            heights.append(1.6)
        figure = new_figure(11, sum(heights) + 0.2 * len(notes.splitlines()))
        panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        _draw_timings(panels[0], self, changes)
        if self.counts:
            _draw_counts(panels[1], self)
        if notes:
            figure.supxlabel(literal(notes), fontsize=9, color=INK)
        return figure

    def table(self) -> Document:
        sizes = sorted({point.size for series in self.series for point in series.points})
        times = [
            {p.size: f"{p.microseconds:,.1f}" for p in series.points} for series in self.series
        ]
        rows = [(f"{size:,}", *(each.get(size, "") for each in times)) for size in sizes]
        table = Table((self.axis, *(series.label for series in self.series)), rows)
        remarks = [*self.changes, *self.notes]
        return Document(f"{self.caption}, in microseconds", [table, *map(Text, remarks)])

    def __repr__(self) -> str:
        return str(self.table())


def _notes_alone(notes: list[str]) -> Figure:
    text = "\n".join(textwrap.fill(note, 130) for note in ("There is nothing to plot.", *notes))
    figure = new_figure(11, 0.3 + 0.2 * len(text.splitlines()))
    figure.text(0.01, 0.5, literal(text), va="center", color=INK)
    return figure


def _short(size: float, _: Any = None) -> str:
    unit, letter = next(
        pair
        for pair in ((2**30, "G"), (2**20, "M"), (2**10, "K"), (1, ""))
        if size >= pair[0] or pair[0] == 1
    )
    return f"{size / unit:g}{letter}"


def _styles(all_series: list[Series]) -> list[dict[str, Any]]:
    """Marker and dash tell the curves apart without colour. The learner's own is the heavy one."""
    names = dict.fromkeys(
        s.name for role in ("solution", "rung", "problem") for s in all_series if s.role == role
    )
    looks, crosses = dict(zip(names, cycle(_LOOKS))), cycle("x+")
    styles: list[dict[str, Any]] = []
    for series in all_series:
        colour, marker = looks.get(series.name) or (INK, next(crosses))
        by_role: dict[str, dict[str, Any]] = {
            "yours": {"linewidth": 6, "alpha": 0.35, "markersize": 11},
            "solution": {"linewidth": 2},
            "problem": {"linewidth": 2},
            "rung": {"linestyle": "--", "markerfacecolor": "white", "markersize": 8.5},
            "library": {"linestyle": ":"},
            "previous": {"linewidth": 4, "alpha": 0.45, "color": GREY, "markersize": 7},
        }
        # Short dashes and a hollow marker say that no card gave these points.
        estimated = {"dashes": (1.4, 0.7), "markerfacecolor": "none"} if series.estimated else {}
        styles.append(
            {"color": colour, "marker": marker, "linewidth": 1.4, "markersize": 5.5}
            | by_role[series.role]
            | estimated
        )
    return styles


def _draw_timings(panel: SubFigure, result: TimingPlot, changes: list[str]) -> None:
    time_axes, speed_axes = panel.subplots(1, 2)
    in_flops = all(point.flops for series in result.series for point in series.points)
    for series, style in zip(result.series, _styles(result.series), strict=True):
        at = [point.size for point in series.points]
        times = np.array([(p.microseconds, p.fastest, p.slowest) for p in series.points])
        work = np.array([point.flops if in_flops else point.bytes for point in series.points])
        times = times.reshape(-1, 3)
        for axes, values in ((time_axes, times), (speed_axes, work[:, None] / times / 1000)):
            axes.plot(at, values[:, 0], label=series.label, **style)
            axes.fill_between(
                at, values[:, 1], values[:, 2], color=style["color"], alpha=0.15, lw=0
            )
    longest = max((series.points for series in result.series), key=len)
    sizes, moved = [point.size for point in longest], np.array([point.bytes for point in longest])
    copy = {"color": GREY, "linestyle": "-.", "linewidth": 1.2}
    if not in_flops:
        speed_axes.axhline(result.card.copy_gbps, **copy)
    time_axes.set(yscale="log", ylabel="microseconds (lower is better)")
    floor = time_axes.get_ylim()[0]
    copy_label = f"device copy, {result.card.copy_gbps:,.0f} GB/s"
    time_axes.plot(sizes, moved / result.card.copy_gbps / 1000, label=copy_label, **copy)
    time_axes.set_ylim(bottom=max(min(floor, 0.8 * moved[-1] / result.card.copy_gbps / 1000), 1))
    decades = np.ptp(np.log10(time_axes.get_ylim()))
    time_axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if decades < 4 else (1, 3), numticks=20)
    )
    time_axes.yaxis.set_minor_locator(NullLocator())
    time_axes.yaxis.set_major_formatter("{x:,.0f}")
    speed_axes.yaxis.set_major_formatter("{x:,.0f}")
    unit = "GFLOP/s" if in_flops else "useful GB/s"
    speed_axes.set(ylabel=f"{unit} (higher is better)", ylim=(0, None))
    for axes in (time_axes, speed_axes):
        _frame(axes, result, sizes, moved)
    panel.suptitle(literal(result.caption) + "\n" * len(changes), fontweight="bold")
    if changes:
        below_title = panel.transSubfigure + ScaledTranslation(0, -0.33, panel.dpi_scale_trans)
        text = literal("\n".join(changes))
        panel.text(0.5, 1, text, transform=below_title, ha="center", va="top", fontsize=10)
    handles, labels = time_axes.get_legend_handles_labels()
    panel.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=4,
        frameon=False,
        handlelength=3.5,
        fontsize=9.5,
    )


def _frame(axes: Axes, result: Benchmark, sizes: list[int], moved: np.ndarray) -> None:
    axes.set_xscale("log", base=2)
    axes.set(xlabel=result.axis, xticks=sizes[:: 1 + len(sizes) // 12])
    axes.xaxis.set_major_formatter(FuncFormatter(_short))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    l2 = result.card.l2_bytes
    if moved[0] < l2 < moved[-1]:
        size = float(np.interp(l2, moved, sizes))
        axes.axvline(size, color=GREY, linewidth=0.8)
        label = f"L2 cache, {l2 / 2**20:g} MiB "
        axes.text(
            size,
            1.01,
            label,
            transform=axes.get_xaxis_transform(),
            ha="center",
            fontsize=9,
            color=INK,
        )


def _draw_counts(panel: SubFigure, result: Benchmark) -> None:
    """What the budget limits, any atomics, and whatever tells the two kernels apart."""
    costs = {
        name: [MEASURES[name].of(each) for each in result.counts.values()] for name in MEASURES
    }
    differing = (name for name, values in costs.items() if max(values) > 1.1 * min(values))
    shown = [
        name
        for name in dict.fromkeys((*result.budgeted, "atomics", *differing))
        if any(costs[name])
    ]
    shown = shown[:_MOST_COUNTS]
    for axes, name in zip(
        panel.subplots(1, len(shown), squeeze=False, sharey=True)[0], shown, strict=True
    ):
        values = costs[name]
        colours = [to_rgba(BLUE, 0.35 if label == "yours" else 1) for label in result.counts]
        bars = axes.barh(list(result.counts), values, color=colours, height=0.6)
        axes.bar_label(bars, [f"{value:,}" for value in values], padding=2, fontsize=8.5)
        axes.set(
            xlim=(0, max(1.5, _MOST_COUNTS / len(shown)) * max(values)),
            xticks=[],
            ylim=(len(values) - 0.4, -0.6),
        )
        axes.set_title(textwrap.fill(MEASURES[name].label, 22), fontsize=9, loc="left")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panel.suptitle(
        textwrap.fill(f"Counted in the simulator: {result.counted_on}", 120),
        fontsize=10,
        fontweight="bold",
        x=0.01,
        ha="left",
    )
