import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import warpbook as wb
from warpbook.cli.app import app
from warpbook.errors import ArgumentError
from warpbook.timing import history
from warpbook.timing.changes import difference
from warpbook.timing.results import Point, Role, Series

no_gpu = pytest.mark.skipif(wb.has_gpu, reason="with a GPU, bench measures")

KERNEL = """
__global__ void k(float* out, const float* x, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
"""
DOUBLED = "if (i < n) out[i] = 2 * x[i];"
EVERY_ATOMIC = "if (i < n) atomicAdd(out, x[i]);"
FEW_ATOMICS = """__shared__ float s[256]; float v = 0;
  for (; i < n; i += gridDim.x * 256) v += x[i];
  s[threadIdx.x] = v; __syncthreads();
  if (threadIdx.x == 0) { for (int t = 1; t < 256; ++t) v += s[t]; atomicAdd(out, v); }"""


@pytest.fixture(autouse=True)
def own_history(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def problem(cu):
    def make(body, reference=lambda x: 2 * x, most_blocks=1 << 30, threads=256, **settings):
        def launch(cu, out, x):
            if out.size < x.size:
                out[...] = 0
            cu.kernel("k")(min(-(-x.size // threads), most_blocks), threads, (out, x, x.size))

        return wb.Problem(
            cu(KERNEL.format(body)),
            launch=launch,
            reference=reference,
            **{"inputs": digits, "sizes": [33, 100], "timed_sizes": [1 << 10, 1 << 24]} | settings,
        )

    return make


def digits(rng, n):
    return {"x": rng.integers(0, 9, n, np.uint8).astype(np.float32)}


def total(x):
    return x.sum()


@no_gpu
def test_an_edit_is_drawn_beside_the_last_version_and_put_in_words(problem):
    first = wb.bench(problem(EVERY_ATOMIC, total))
    assert "estimated for an NVIDIA H100" in first.caption and not first.changes
    assert [series.label for series in first.series] == ["kernel (estimated)"]
    for body in (FEW_ATOMICS, f"{FEW_ATOMICS} // running it again, or a comment, is no edit"):
        plot = wb.bench(problem(body, total, most_blocks=1056))
        assert plot.series[-1].role is Role.PREVIOUS
        assert plot.series[-1].points == first.series[0].points
        said = r"times as fast at size 16,777,216; the limit moved from atomics to \w+"
        assert re.search(said, str(plot))
    assert plot.changes[0][:40] in plot.figure.subfigs[0].texts[-1].get_text()


@no_gpu
def test_an_edit_of_the_host_code_counts(problem):
    wb.bench(problem(DOUBLED))
    (change,) = wb.bench(problem(DOUBLED, threads=32)).changes
    assert "times as slow" in change and change.endswith("to starting blocks.")


@no_gpu
def test_the_learners_curve_moves_with_needless_work(answer):
    def largest():
        plot = wb.bench("add_10_blocks")
        assert "recorded on an NVIDIA H100" in plot.caption and "estimated" in plot.caption
        (yours,) = (series for series in plot.series if series.role is Role.YOURS)
        assert yours.label == "add_10_blocks (yours, estimated)"
        return yours.points[7].microseconds, plot.changes

    answer("add_10_blocks")
    plain, (against,) = largest()
    assert "solution's estimate: the same time" in against and "model's error" in against
    work = "float z = 0; for (int k = 0; k < 2000; ++k) z *= threadIdx.x;"
    answer(
        "add_10_blocks",
        f"int i = blockIdx.x * blockDim.x + threadIdx.x; {work} if (i < n) out[i] = x[i] + 10 + z;",
    )
    slow, (edit, against) = largest()
    assert slow > 10 * plain and "times as slow" in edit and "times as slow" in against


@pytest.mark.gpu
def test_on_a_card_both_versions_are_measured(problem):
    wb.bench(problem(EVERY_ATOMIC, total))
    plot = wb.bench(problem(FEW_ATOMICS, total, most_blocks=1056))
    assert [series.label for series in plot.series] == ["kernel", "kernel (previous)"]
    assert "times as fast" in plot.changes[0] and "moved from atomics" in plot.changes[0]


@no_gpu
def test_a_recorded_pass_serves_only_the_file_that_passed(answer):
    answer("add_10_blocks")
    checked, again = wb.bench("add_10_blocks"), wb.bench("add_10_blocks")
    assert again.rows() == checked.rows()
    assert again.counts["yours"].load_sectors == checked.counts["yours"].load_sectors
    answer("add_10_blocks", replace={"+ 10": "+ 11"})
    assert not any(series.estimated for series in wb.bench("add_10_blocks").series)


@no_gpu
def test_other_sizes_and_other_data_are_no_edit(problem):
    wb.bench(problem(DOUBLED))
    assert not wb.bench(problem(DOUBLED, timed_sizes=[1 << 10, 1 << 16])).changes
    ones = {"inputs": lambda rng, n: {"x": np.ones(n, np.float32)}}
    assert not wb.bench(problem(DOUBLED, threads=32, **ones)).changes


@no_gpu
def test_a_damaged_history_costs_only_the_comparison(problem, tmp_path):
    wb.bench(problem(DOUBLED))
    (path,) = (tmp_path / "cache" / "curves").iterdir()
    for text in ("{", "3", json.dumps([{"code": "other", "calls": {}, "points": [[1]]}])):
        path.write_text(text)
        assert not wb.bench(problem(DOUBLED)).changes


@no_gpu
def test_a_wrong_kernel_has_no_curve(problem):
    plot = wb.bench(problem("if (i < n) out[i] = x[i];"))
    assert not plot.series and "Only kernels that pass" in plot.figure.texts[0].get_text()


@no_gpu
def test_the_reference_is_not_run_at_timed_sizes(problem):
    def reference(x):
        assert x.size < 1 << 20
        return 2 * x

    (series,) = wb.bench(problem(DOUBLED, reference)).series
    assert series.points[-1].bytes == 8 << 24


@pytest.mark.parametrize(
    ("now", "estimated", "words"),
    [
        (
            [(9, 9, 9), (90, 90, 90)],
            True,
            "10% less time at size 2, which is within the model's error of 15%.",
        ),
        ([(9, 9, 9), (90, 89, 91)], False, "1.11 times as fast at size 2."),
        (
            [(9, 9, 11), (90, 89, 101)],
            False,
            "10% less time at size 2, which is within the timing's noise.",
        ),
        (
            [(18, 18, 18), (100, 100, 100)],
            True,
            "1.8 times as slow at size 1, and about the same above that.",
        ),
    ],
)
def test_a_difference_in_words(now, estimated, words):
    def series(times):
        points = [Point(size, 8, *each) for size, each in enumerate(times, 1)]
        return Series("k", Role.YOURS, points, estimated=estimated)

    assert difference(series(now), series([(10, 10, 10), (100, 100, 100)]), "size") == words


@pytest.mark.parametrize(
    ("name", "size", "limit", "advice", "hottest"),
    [
        ("add_10_fast", 1024, "launch", "launch takes longer", None),
        ("add_10_fast", None, "memory (DRAM)", "about the memory's speed", None),
        ("sum_one_thread", None, "latency", "1 block for 132", "sum += x[i]"),
        ("sum_atomic", None, "atomics", "busiest atomic", "atomicAdd"),
        ("softmax_stages", None, "memory (DRAM)", "2.5 times the bytes", "*= scale"),
        ("softmax_row_thread", 1 << 28, "L2 cache", "32 sectors a request, where 4", "out[col] ="),
    ],
)
def test_profiles_of_solutions(name, size, limit, advice, hottest, workspace):
    profile = wb.profile(name, size, solution=True)
    assert profile.limit == limit and advice in profile.advice
    assert f"the limit is {limit}" in str(profile) and "Registers Per Thread" in str(profile)
    assert ("measured on this" if wb.has_gpu else "recorded on an") in str(profile)
    by_line = profile.estimate.by_line
    assert sum(by_line.values()) == pytest.approx(profile.microseconds)
    if hottest:
        assert hottest in profile.source.split("\n")[max(by_line, key=by_line.get) - 1]


@pytest.mark.parametrize(
    ("work", "limit", "advice"),
    [
        ("for (int k = 0; k < 99; ++k) z = z * 0.3 + z;", "special functions", "conversions"),
        (
            "double d = z; for (int k = 0; k < 300; ++k) d = d * d + d; z = d;",
            "FP64 pipe",
            "computes in double",
        ),
        (
            "if (i % 8 == 0) for (int k = 0; k < 900; ++k) z = z * z + z;",
            "instruction issue",
            "of a warp's 32 threads",
        ),
        (
            "__shared__ float s[8192]; s[threadIdx.x * 32] = z; __syncthreads(); z = s[(255 - threadIdx.x) * 32];",
            "shared memory",
            "32.0 times the passes",
        ),
        (
            "float a[200]; for (int k = 0; k < n % 9 + 50; ++k) a[k] = z * k; z = a[i % 50];",
            "local memory",
            "local arrays",
        ),
    ],
)
def test_the_limit_and_the_advice_follow_the_kernel(work, limit, advice, problem):
    body = f"float z = i < n ? 0 * x[i] : 0; {work} if (i < n) out[i] = 2 * x[i] + z;"
    profile = wb.profile(problem(body))
    assert profile.limit == limit and advice in profile.advice and not profile.notes


def test_a_profile_keeps_the_users_text_as_text_and_says_when_the_kernel_is_wrong(problem):
    page = wb.profile(problem("if (i < n) out[i] = x[i]; // <script>"))._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "does not pass yet" in page and "data:image/png" in page


def test_what_cannot_be_profiled(problem, workspace):
    assert "does not compile" in str(wb.profile(problem("nonsense")))
    assert "could not be profiled" in str(wb.profile(problem("out[i + 1] = x[i];")))
    for size in (0, 1.5, "big", 1 << 40):
        with pytest.raises(ArgumentError, match="size is"):
            wb.profile("add_10_fast", size, solution=True)


def test_the_command(workspace):
    words = ["profile", "sum_atomic", "--solution", "--size", "65536", "--out", "bars.png"]
    result = CliRunner().invoke(app, words)
    assert "sum_atomic at 65,536 elements: the limit is atomics" in result.stdout
    assert (workspace / "bars.png").read_bytes().startswith(b"\x89PNG")
