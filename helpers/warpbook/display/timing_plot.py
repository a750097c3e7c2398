"""Time and bandwidth against size."""

import math
from collections.abc import Sequence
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
    WIDTH,
    Shown,
    literal,
    new_figure,
    wrapped,
)
from warpbook.problem.budget import MEASURES
from warpbook.timing.results import Benchmark, Role, Series

_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#6f4fc2", "#8a8a1e", "#8c564b", "#1b3a6b")
_MARKERS = "os^vDPh"
_COPY_DASHES = ("-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (9, 2)))
_MOST_COUNTS, _COUNTS_A_ROW = 6, 3
_TITLE, _TEXT, _TICKS = 9, 8, 7.5  # points
_LINE_INCHES, _LEGEND_PIXELS, _MOST_TICKS = 0.145, 235, 6
_numbers: dict[str, int] = {}
"""Kernels in the order in which they were first plotted, so that each keeps its look."""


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
        title, notes = wrapped(self.caption, _TITLE, weight="bold"), _paragraphs(self.notes)
        changes, costs = _paragraphs(self.changes), _costs(self)
        curves = len(self.series) + len(_by_bytes(self.series))
        lines = len(f"{title}\n{changes}".splitlines()) + 1.1 * math.ceil(curves / 2)
        heights = [2.75 + _LINE_INCHES * lines]
        if costs:
            heights.append(0.35 + 0.75 * math.ceil(len(costs) / _COUNTS_A_ROW))
        figure = new_figure(WIDTH, sum(heights) + _LINE_INCHES * len(notes.splitlines()))
        panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        _draw_timings(panels[0], self)
        _draw_headings(panels[0], title, changes)
        if costs:
            _draw_counts(panels[1], self, costs)
        if notes:
            figure.supxlabel(literal(notes), fontsize=_TEXT, color=INK, x=0.01, ha="left")
        return figure

    @property
    def description(self) -> str:
        return self.caption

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


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n".join(wrapped(text, _TEXT) for text in texts)


def _notes_alone(notes: list[str]) -> Figure:
    text = _paragraphs(["There is nothing to plot.", *notes])
    figure = new_figure(WIDTH, 0.2 + _LINE_INCHES * len(text.splitlines()))
    figure.text(0.01, 0.5, literal(text), va="center", fontsize=_TEXT, color=INK)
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
    numbers = {name: _numbers.setdefault(name, len(_numbers)) for name in names}
    looks = {
        name: (_COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)])
        for name, number in numbers.items()
    }
    crosses = cycle("x+1*")
    styles: list[dict[str, Any]] = []
    for series in all_series:
        colour, marker = looks.get(series.name) or (INK, next(crosses))
        by_role: dict[str, dict[str, Any]] = {
            "yours": {"linewidth": 4.5, "alpha": 0.35, "markersize": 8},
            "solution": {"linewidth": 1.5},
            "problem": {"linewidth": 1.5},
            "rung": {"linestyle": "--", "markerfacecolor": "white", "markersize": 6},
            "library": {"linestyle": ":"},
            "previous": {"linewidth": 3, "alpha": 0.45, "color": GREY, "markersize": 5},
        }
        # Short dashes and a hollow marker say that no card gave these points.
        estimated = {"dashes": (1.4, 0.7), "markerfacecolor": "none"} if series.estimated else {}
        styles.append(
            {"color": colour, "marker": marker, "linewidth": 1.1, "markersize": 4}
            | by_role[series.role]
            | estimated
        )
    return styles


def _draw_timings(panel: SubFigure, result: TimingPlot) -> None:
    time_axes, speed_axes = panel.subplots(1, 2)
    in_flops = all(point.flops for series in result.series for point in series.points)
    for series, style in zip(result.series, _styles(result.series), strict=True):
        at = [point.size for point in series.points]
        times = np.array([(p.microseconds, p.fastest, p.slowest) for p in series.points])
        work = np.array([point.flops if in_flops else point.bytes for point in series.points])
        times = times.reshape(-1, 3)
        for axes, values in ((time_axes, times), (speed_axes, work[:, None] / times / 1000)):
            axes.plot(at, values[:, 0], label=literal(series.label), **style)
            axes.fill_between(
                at, values[:, 1], values[:, 2], color=style["color"], alpha=0.15, lw=0
            )
    copy = {"color": GREY, "linewidth": 1}
    if not in_flops:
        speed_axes.axhline(result.card.copy_gbps, linestyle="-.", **copy)
    time_axes.set(yscale="log", ylabel="microseconds (lower is better)")
    floor, groups = time_axes.get_ylim()[0], _by_bytes(result.series)
    for (name, moved), dashes in zip(groups.items(), cycle(_COPY_DASHES)):
        label = f"device copy, {result.card.copy_gbps:,.0f} GB/s"
        if len(groups) > 1:
            label = f"device copy of {name}'s data"
        times = np.array([*moved.values()]) / result.card.copy_gbps / 1000
        time_axes.plot([*moved], times, label=literal(label), linestyle=dashes, **copy)
        floor = min(floor, 0.8 * times[-1])
    time_axes.set_ylim(bottom=max(floor, 1))
    decades = np.ptp(np.log10(time_axes.get_ylim()))
    time_axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if decades < 3 else (1, 3) if decades < 5 else (1,), numticks=20)
    )
    time_axes.yaxis.set_minor_locator(NullLocator())
    time_axes.yaxis.set_major_formatter("{x:,.0f}")
    speed_axes.yaxis.set_major_formatter("{x:,.0f}")
    unit = "GFLOP/s" if in_flops else "useful GB/s"
    speed_axes.set(ylabel=f"{unit} (higher is better)", ylim=(0, None))
    for axes in (time_axes, speed_axes):
        _frame(axes, result, list(groups.values()))
    handles, labels = time_axes.get_legend_handles_labels()
    labels = [wrapped(label, _TICKS, _LEGEND_PIXELS) for label in labels]
    spacing = {"handlelength": 3, "labelspacing": 0.3, "columnspacing": 1, "borderpad": 0}
    panel.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=2,
        frameon=False,
        fontsize=_TICKS,
        **spacing,
    )


def _draw_headings(panel: SubFigure, title: str, changes: str) -> None:
    room = "\n" * len(changes.splitlines())
    panel.suptitle(literal(title) + room, fontsize=_TITLE, fontweight="bold", x=0.01, ha="left")
    if changes:
        drop = 0.07 + _LINE_INCHES * len(title.splitlines())
        below_title = panel.transSubfigure + ScaledTranslation(0, -drop, panel.dpi_scale_trans)
        panel.text(0.01, 1, literal(changes), transform=below_title, va="top", fontsize=_TEXT)


def _by_bytes(all_series: list[Series]) -> dict[str, dict[int, int]]:
    """The bytes at each size. Kernels that move the same share an entry, under the first's name."""
    groups: dict[str, dict[int, int]] = {}
    for series in sorted(all_series, key=lambda series: series.role == Role.LIBRARY):
        ours = {point.size: point.bytes for point in series.points}
        alike = (name for name, theirs in groups.items() if ours | theirs == theirs | ours)
        if ours:
            name = next(alike, series.name)
            groups[name] = dict(sorted((groups.get(name, {}) | ours).items()))
    return groups


def _frame(axes: Axes, result: Benchmark, groups: list[dict[int, int]]) -> None:
    sizes = sorted({size for moved in groups for size in moved})
    axes.set_xscale("log", base=2)
    axes.set(xlabel=result.axis, xticks=sizes[:: math.ceil(len(sizes) / _MOST_TICKS)])
    axes.xaxis.set_major_formatter(FuncFormatter(_short))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.tick_params(labelsize=_TICKS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_fontsize(_TEXT)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    l2, places = result.card.l2_bytes, []
    for moved, dashes in zip(groups, cycle(_COPY_DASHES)):
        if min(moved.values()) < l2 < max(moved.values()):
            places.append(float(np.interp(l2, [*moved.values()], [*moved])))
            axes.axvline(
                places[-1], color=GREY, linewidth=0.8, linestyle=dashes if groups[1:] else "-"
            )
    if places:
        label, above = f"L2 cache, {l2 / 2**20:g} MiB", axes.get_xaxis_transform()
        axes.text(places[0], 1.01, label, transform=above, ha="center", fontsize=_TICKS, color=INK)


def _costs(result: Benchmark) -> dict[str, list[int]]:
    """What the budget limits, any atomics, and whatever tells the two kernels apart."""
    if not result.counts:
        return {}
    costs = {
        name: [MEASURES[name].of(each) for each in result.counts.values()] for name in MEASURES
    }
    differing = (name for name, values in costs.items() if max(values) > 1.1 * min(values))
    names = dict.fromkeys((*result.budgeted, "atomics", *differing))
    shown = [name for name in names if any(costs[name])]
    return {name: costs[name] for name in shown[:_MOST_COUNTS]}


def _draw_counts(panel: SubFigure, result: Benchmark, costs: dict[str, list[int]]) -> None:
    columns = min(len(costs), _COUNTS_A_ROW)
    all_axes = panel.subplots(math.ceil(len(costs) / columns), columns, squeeze=False, sharey=True)
    for axes in all_axes.flat[len(costs) :]:
        axes.remove()
    for axes, (name, values) in zip(all_axes.flat, costs.items(), strict=False):
        colours = [to_rgba(BLUE, 0.35 if label == "yours" else 1) for label in result.counts]
        bars = axes.barh(list(result.counts), values, color=colours, height=0.7)
        axes.bar_label(bars, [f"{value:,}" for value in values], padding=2, fontsize=_TICKS)
        widest = 1.5 * _COUNTS_A_ROW / columns * max(values)
        axes.set(xlim=(0, widest), xticks=[], ylim=(len(values) - 0.4, -0.6))
        axes.tick_params(labelsize=_TICKS)
        axes.set_title(
            wrapped(MEASURES[name].label, _TICKS, 150), fontsize=_TICKS, loc="left", pad=2
        )
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    title = wrapped(f"Counted in the simulator: {result.counted_on}", _TEXT, weight="bold")
    panel.suptitle(literal(title), fontsize=_TEXT, fontweight="bold", x=0.01, ha="left")
