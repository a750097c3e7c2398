"""Plots fit a narrow pane, follow the theme, and say only what was measured."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import warpbook as wb
from browser import browser_page, needs_chromium
from drawn import assert_legible
from warpbook.display.race_plot import RacePlot
from warpbook.display.timing_plot import TimingPlot
from warpbook.timing.peer_cases import PeerCase
from warpbook.timing.peers import Heat, Race
from warpbook.timing.results import CardFacts, Point, Role, Series

CARD = CardFacts("card", 2**20, 1000)


def series(name, element_bytes=4):
    points = [Point(size, size * element_bytes, 50, 49, 51) for size in (2**10, 2**16, 2**22)]
    return Series(name, Role.PROBLEM, points)


def plot(*all_series, title="copy"):
    return TimingPlot(title, "elements", CARD, recorded=False, series=list(all_series))


def curves(timings):
    return {line.get_label(): line for line in timings.figure.axes[0].lines}


def test_a_kernel_keeps_its_colour_from_plot_to_plot():
    first = curves(plot(series("early"), series("late")))
    second = curves(plot(series("late"), series("later")))
    assert first["late"].get_color() == second["late"].get_color() != second["later"].get_color()


def test_six_long_names_stay_in_the_figure():
    names = [f"softmax_of_a_long_kind_{number}" for number in range(6)]
    assert_legible(plot(*map(series, names), title=" and ".join(names)).figure)


def test_each_size_of_element_has_a_copy_line_of_its_own():
    lines = curves(plot(series("single"), series("half", 2), series("another")))
    times = [line.get_ydata()[-1] for label, line in lines.items() if "device copy" in label]
    assert times == pytest.approx([2**24 / 1e6, 2**23 / 1e6])


def test_the_race_calls_a_library_near_the_limit_only_where_it_is():
    def heat(size, microseconds):
        case = PeerCase("sum", (size,), group="level")
        return Heat(case, size, {"warpbook": 1, "CuPy": microseconds})

    figure = RacePlot(Race(CARD, [heat(10**8, 110), heat(4000, 3), heat(10**9, 5000)])).figure
    key = {
        to_hex(each.get_facecolor()): each.get_label() for each in figure.legends[0].legend_handles
    }
    near, tiny, slow = (key[to_hex(bar.get_facecolor())] for bar in figure.axes[0].patches)
    assert "is near the limit" in near and "too small" in tiny and "less than" in slow


@pytest.mark.skipif(wb.has_gpu, reason="with a GPU, bench measures")
@pytest.mark.parametrize(
    "shown",
    [
        lambda: wb.bench("sum_fast"),
        lambda: wb.bench(peers=True),
        lambda: wb.profile("add_10_stride", solution=True),
    ],
)
def test_the_courses_plots_are_legible_in_a_narrow_pane(workspace, shown):
    assert_legible(shown().figure)


def test_a_title_stays_text_in_the_page():
    assert "<script>" not in plot(series("a"), title='"><script>').html()


@needs_chromium
def test_a_figure_takes_the_background_of_either_theme():
    with browser_page("about:blank") as page:
        for is_light, background in (("true", 255), ("false", 17)):
            page.set_content(f'<body data-jp-theme-light="{is_light}">{plot(series("a")).html()}')
            pixels = np.array(Image.open(io.BytesIO(page.locator("img").screenshot())).convert("L"))
            assert abs(np.median(pixels) - background) <= 2
            assert abs(pixels.astype(int) - background).max() > 180  # the ink stands out
