import json

import pytest

import warpbook as wb
from drawn import words
from our_course import PUZZLES
from warpbook.display.pictures.picture import VIEWS
from warpbook.display.race_plot import RacePlot
from warpbook.errors import ArgumentError
from warpbook.timing import race_record
from warpbook.timing.peer_cases import MAIN
from warpbook.timing.peers import Heat, Race
from warpbook.timing.results import CardFacts

no_gpu = pytest.mark.skipif(wb.has_gpu, reason="with a GPU, bench measures")


def test_show_has_the_task_the_file_as_it_is_and_the_host_code(answer):
    answer("sum_eight", replace={"// One tree": "// My tree"})
    text = str(wb.show("sum_eight"))
    for part in (
        PUZZLES["sum_eight"].task,
        "// My tree",
        "per_thread = 8",
        "cu.kernel(name)",
        "1,024 sectors",
    ):
        assert part in text


def test_pictures_show_the_learners_own_faults(workspace):
    assert "outside the array" in words(wb.draw("add_10_guard"))
    assert any("race at line" in text for text in words(wb.draw("sum_last_warp")))
    assert any(
        "32 sectors, with 4 of each 32" in text for text in words(wb.draw("add_10_coalesced"))
    )
    assert any("1 extra pass" in text for text in words(wb.draw("sum_strided", solution=True)))
    assert any(
        "In all: 4.0 passes" in text for text in words(wb.draw("softmax_block", solution=True))
    )


def test_the_threads_view_shows_the_values_that_the_kernel_left(answer):
    answer("add_10", replace={"10.0f": "20.5f"})
    assert {"20.5", "23.5", "t0", "t3"} <= {*words(wb.draw("add_10"))}
    assert {"13", "19"} <= {*words(wb.draw("add_10_fast", solution=True))}  # stored in packs


@pytest.mark.parametrize(
    ("name", "view", "before", "after"),
    [
        ("sum_private", None, "out, after 16 atomics", "out, after 4 atomics"),
        ("sum_sequential", "banks", "7 extra passes", "No conflict"),
        ("sum_last_warp", None, "A race", "warp barrier"),
        ("blockwise_tile", None, "-3e38", "1.08"),
    ],
)
def test_solving_a_puzzle_changes_its_picture(workspace, name, view, before, after):
    starter, solved = ("\n".join(words(wb.draw(name, view, each))) for each in (False, True))
    assert before in starter and before not in solved and after in solved


def test_a_softmax_that_only_copies_is_told_so(workspace):
    assert "out is a copy of x" in str(wb.check("softmax_registers"))


def test_the_flow_view_has_the_value_of_each_shuffle_and_of_each_blocks_slot(workspace):
    assert {"86", "69", "155"} <= {*words(wb.draw("sum_warp", solution=True))}
    assert {"42", "38", "44", "31"} <= {*words(wb.draw("reduce_passes", solution=True))}


def test_a_key_names_only_what_is_drawn(workspace):
    key = words(wb.draw("sum_global_tree", solution=True))[-1]
    assert key.strip() == "Orange squares are global memory."


def test_small_buffers_are_not_counted_as_passes(workspace):
    text = "\n".join(words(wb.draw("softmax_stages", solution=True)))
    assert "In all: 5.0 passes" in text and "2,176 bytes, in maxima, sums" in text


def test_the_length_of_a_bug_hunts_answer_is_that_of_its_fix(workspace):
    assert "about 3 new or changed lines" in str(wb.show("compare_2d"))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["add_10", "sum_last_warp", "sum_repeatable"])
def test_every_view_draws_any_kernel(workspace, name, view):
    assert wb.draw(name, view)._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("alignment", "ptx", "sass"),
    [
        (4, "ld.global.f32", "LDG.E R"),
        (8, "ld.global.v2", "LDG.E.64"),
        (16, "ld.global.v4", "LDG.E.128"),
    ],
)
def test_assembly_shows_the_load_width_beside_its_line(answer, alignment, ptx, sass):
    answer("add_10_quad", replace={"struct alignas(16)": f"struct alignas({alignment})"})
    rows = wb.assembly("add_10_quad", memory_only=True).parts[-1].rows
    (row,) = (row for row in rows if "Quad quad =" in row[1])
    assert row[2].count(ptx) == row[3].count(sass) == 16 // alignment


@no_gpu
def test_recorded_timings_are_labelled_and_an_edit_moves_the_counts(answer):
    before = wb.bench("sum_sequential")
    assert "recorded on an NVIDIA H100" in before.caption and "Not yet" in before.notes[0]
    assert {row["kernel"] for row in before.rows()} == {
        "sum_interleaved",
        "sum_strided",
        "sum_sequential",
        "CuPy",
    }
    answer("sum_sequential")
    assert (
        before.counts["yours"].load_conflicts
        > wb.bench("sum_sequential").counts["yours"].load_conflicts
    )


@no_gpu
def test_the_tuned_rungs_were_recorded_at_nine_tenths_of_a_copy(workspace):
    for name in ("sum_fast", "softmax_registers"):
        plot = wb.bench(name, solution=True)
        largest = next(series for series in plot.series if series.name == name).points[-1]
        assert largest.size == 2**28 and largest.gbps >= 0.9 * plot.card.copy_gbps


@no_gpu
def test_the_counts_are_those_of_the_budget_and_those_that_differ(answer):
    def counted():
        axes = wb.bench("sum_strided").figure.subfigs[1].axes
        return {each.get_title("left").replace("\n", " ") for each in axes}

    assert "divergent branches" in counted()
    answer("sum_strided")
    assert "shared-memory requests" in counted() and "divergent branches" not in counted()


@no_gpu
def test_the_recorded_race_is_whole_labelled_and_fresh(tmp_path, monkeypatch):
    plot = wb.bench(peers=True)
    assert [heat.case for heat in plot.race.heats] == MAIN
    assert "recorded on an NVIDIA H100" in plot.caption and "stale" not in plot.caption
    document = json.loads(race_record.PATH.read_text()) | {"digest": "of other kernels"}
    monkeypatch.setattr(race_record, "PATH", tmp_path / "race.json")
    race_record.PATH.write_text(json.dumps(document))
    assert "[stale]" in wb.bench(peers=True).caption


def test_bench_refuses_what_it_cannot_plot(workspace):
    with pytest.raises(ArgumentError, match=r"no timing plot.*add_10_blocks"):
        wb.bench("add_10")
    with pytest.raises(ArgumentError, match="different axes"):
        wb.bench("softmax_by_shape", "softmax_registers")


def test_the_race_takes_the_best_peer_and_names_the_missing_ones():
    times = [
        {"warpbook": 2, "CuPy": 8, "PyTorch": 16},
        {"warpbook": 2, "CuPy": 9, "PyTorch": 2},
        {"warpbook": 1},
    ]
    plot = RacePlot(
        Race(
            CardFacts("card", 1, 1000),
            [Heat(c, 10**6, t) for c, t in zip(MAIN, times, strict=False)],
        )
    )
    assert "geometric mean 2.00, lowest 1.00" in str(plot) and "torch.compile, Triton" in str(plot)
    assert plot._repr_png_()[0].startswith(b"\x89PNG")
