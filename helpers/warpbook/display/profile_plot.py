"""A profile's two pictures: the limits as bars, and the roofline."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from warpbook.display.figures import BLUE, GREY, INK, RED, WIDTH, literal, new_figure
from warpbook.estimating.card import h100_rates
from warpbook.estimating.estimate import Estimate, in_words
from warpbook.estimating.limits import Limit
from warpbook.timing.profile import Profile

_MOST_BARS = 8
_TITLE, _TEXT = 9, 8  # points
_FLOATS = {2: "FP16", 4: "FP32", 8: "FP64"}

NSIGHT_NAMES = {
    Limit.DRAM: "DRAM Throughput",
    Limit.L2: "L2 Cache Throughput",
    Limit.L1: "L1/TEX Cache Throughput",
    Limit.SHARED: "Wavefronts",
    Limit.LATENCY: "Warp Stalls",
    Limit.ISSUE: "Issue Slots Busy",
    Limit.FP32: "FMA",
    Limit.INTEGER: "ALU",
    Limit.SPECIAL: "XU",
    Limit.BARRIERS: "Stall Barrier",
}


def bars(estimate: Estimate) -> list[tuple[Limit, float]]:
    """The limits that matter, largest first."""
    ranked = sorted(estimate.limits.items(), key=lambda each: -each[1])[:_MOST_BARS]
    return [(limit, time) for limit, time in ranked if time >= 0.005 * estimate.microseconds]


def label(limit: Limit) -> str:
    return f"{limit} [{NSIGHT_NAMES[limit]}]" if limit in NSIGHT_NAMES else str(limit)


def draw(profile: Profile) -> Figure:
    figure = new_figure(WIDTH, 4.4)
    limits, roofline = (panel.subplots() for panel in figure.subfigures(2, squeeze=False).flat)
    _draw_limits(limits, profile)
    _draw_roofline(roofline, profile.estimate)
    for axes in (limits, roofline):
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=_TEXT)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set_fontsize(_TEXT)
    return figure


def _draw_limits(axes: Axes, profile: Profile) -> None:
    shown, total = bars(profile.estimate), profile.microseconds
    times = [time for _, time in shown]
    colours = [RED if limit == profile.limit else BLUE for limit, _ in shown]
    drawn = axes.barh([label(limit) for limit, _ in shown], times, color=colours, height=0.62)
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
    axes.bar_label(
        drawn, [f"{time / total:.0%}" for time in times], padding=3, fontsize=_TEXT, bbox=box
    )
    axes.axvline(total, color=INK, linewidth=1.2, label=f"estimated, {in_words(total)}")
    if profile.measured:
        text = literal(f"{profile.measured_on.split()[0]}, {in_words(profile.measured)}")
        axes.axvline(profile.measured, color=INK, linestyle=":", label=text)
    axes.set(
        xlim=(0, 1.17 * max(total, profile.measured or 0)),
        ylim=(max(len(shown), 5) - 0.4, -0.6),
        xlabel="microseconds that each would take alone",
    )
    axes.xaxis.set_major_formatter(FuncFormatter(_plain))
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.legend(loc="lower right", fontsize=_TEXT, framealpha=1, edgecolor="white")
    axes.set_title("Limits [and Nsight Compute's names]", fontsize=_TITLE, fontweight="bold")


def _draw_roofline(axes: Axes, estimate: Estimate) -> None:
    rates, flops = h100_rates(), sum(estimate.flops.values())
    size = max(estimate.flops, key=estimate.flops.__getitem__) if flops else 4
    peak, slope = rates.peak_gflops(size), rates.copy_gbps
    ends = [0.03, 300.0]
    if flops and estimate.dram_bytes:
        intensity, speed = flops / estimate.dram_bytes, flops / estimate.microseconds / 1000
        ends += [intensity / 3, intensity * 3]
        roof = min(peak, slope * intensity)
        axes.plot([intensity, intensity], [speed, roof], color=GREY, linewidth=0.8)
        text = f"this kernel: {speed / roof:.0%} of its roof"
        axes.plot(intensity, speed, "o", color=RED, markersize=8, label=text)
    else:
        text = "this kernel has no place here:\nit does no floating-point arithmetic"
        axes.plot([], [], " ", label=text if not flops else "this kernel moves nothing in DRAM")
    across = np.array([min(ends), peak / slope, max(ends)])
    roof_label = f"DRAM, {slope:,.0f} GB/s; {_FLOATS[size]}, {peak:,.0f} GFLOP/s"
    axes.plot(across, np.minimum(slope * across, peak), color=INK, label=roof_label)
    axes.set(xscale="log", yscale="log", xlim=across[[0, 2]], ylabel="GFLOP/s")
    axes.set_xlabel("arithmetic intensity (FLOP for each byte of DRAM)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_plain))
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)
    axes.legend(loc="best", fontsize=_TEXT, frameon=False)
    axes.set_title("Roofline", fontsize=_TITLE, fontweight="bold")


def _plain(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"
