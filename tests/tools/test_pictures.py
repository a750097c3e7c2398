"""After a mistake, the picture is of a run that has it, and marks it."""

import numpy as np
import pytest
from PIL import Image

import warpbook as wb
from drawn import DESK_HEIGHT, assert_legible, layers, marked, says, words
from our_course import PUZZLES
from warpbook.checking import showing
from warpbook.display.pictures.looks import ALARM

UNGUARDED = {"i < n ? x[i] : 0.0f": "x[i]"}


def cells(array, numbers):
    return {f"{array}[{number}]" for number in numbers}


def own(cu, body, sizes, block=4, head="", **more):
    def launch(cu, out, x):
        cu.kernel("k")((x.size + block - 1) // block, block, (out, x, x.size))

    path = cu(
        f"{head}\n__global__ void k(float* out, const float* x, int n) {{\n"
        f"int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{body}\n}}\n"
    )
    return wb.Problem(
        path,
        launch=launch,
        reference=lambda x: x,
        inputs=lambda rng, n: {"x": np.arange(1, n + 1, dtype=np.float32)},
        sizes=sizes,
        **more,
    )


@pytest.mark.parametrize(
    ("name", "mistake", "state", "element"),
    [
        ("sum_eight", UNGUARDED, "outside", "x["),
        ("tile_sums", {"if (row >= rows) return;": ""}, "outside", "out["),
        ("compare_any", {"if (t + half < count) ": ""}, "faulty", "flags["),
        ("sum_global_tree", {"i + half < n ? x[i + half] : 0.0f": "x[i + half]"}, "outside", "x["),
        ("add_10_quad", {"alignas(16) Quad": "alignas(32) Quad"}, "outside", "x["),
    ],
)
def test_the_picture_has_the_fault_that_the_check_found(answer, name, mistake, state, element):
    answer(name, replace=mistake)
    found, picture = wb.check(name).findings[0], wb.draw(name)
    shown = picture.recording.findings[0]
    assert (shown.kind, shown.lines) == (found.kind, found.lines)
    assert any(each.startswith(element) for each in marked(picture, state))
    assert_legible(picture.figure, DESK_HEIGHT)


def test_every_spare_thread_is_shown_on_both_arrays(workspace):
    picture = wb.draw("add_10_guard")
    assert marked(picture, "outside") == cells("x", (5, 6, 7)) | cells("out", (5, 6, 7))
    assert says(picture, "At fault: threads 5 to 7.")


def test_offenders_too_many_to_draw_are_counted_and_named(cu):
    picture = wb.draw(own(cu, "out[i] = x[i];", [2], block=128))
    assert says(picture, "with 110 more") and says(picture, "At fault: threads 2 to 127.")


def test_an_array_with_no_elements_has_only_an_outside(cu):
    problem = own(cu, "out[i] = x[i];", [0]).changed(
        launch=lambda cu, out, x: cu.kernel("k")(1, 1, (out, x, 0))
    )
    assert marked(wb.draw(problem), "outside") == {"x[0]", "out[0]"}


def test_a_place_before_the_start_lies_clear_of_the_array(answer):
    answer("add_10", replace={"out[i]": "out[i - 1]"})
    picture = wb.draw("add_10")
    stray, last = layers(picture, "outside")["out[-1]"], layers(picture, "unset")["out[3]"]
    assert stray.get_x() + stray.get_width() < last.get_x() - 3 * last.get_width()


def test_inputs_that_a_tree_leaves_out_are_drawn_unread(workspace):
    picture = wb.draw("sum_eight")
    assert (picture.view, marked(picture, "unread")) == ("flow", cells("x", range(2, 16)))
    assert marked(picture, "wrong") == {"out[0]"} and "≠80" in words(picture)


def test_wrong_unread_and_unset_elements_are_told_apart(cu):
    picture = wb.draw(own(cu, "if (t < 3) out[t] = x[t] + (t == 1);", [4]))
    states = [marked(picture, state) for state in ("wrong", "unread", "unset", "padding")]
    assert states == [{"out[1]"}, {"x[3]"}, {"out[3]"}, set()]
    assert "≠2" in words(picture)


def test_an_error_too_small_for_a_label_is_given_as_a_distance(cu):
    assert "1e-3 off" in words(
        wb.draw(own(cu, "out[t] = x[t] * 1.001f;", [1], block=1, tolerance=0))
    )


def test_padding_is_not_called_unread_and_shows_who_read_it(answer):
    answer("compare_fast", replace={"a_row[tail] ==": "a_row[tail + 1] =="})
    picture = wb.draw("compare_fast")
    assert cells("a", (10, 11, 22, 23)) <= marked(picture, "padding")
    assert marked(picture, "unread") == cells("a", (8, 20))
    assert words(picture).count("pad") == 2


def test_each_state_looks_different_in_the_saved_file(cu, tmp_path):
    picture = wb.draw(own(cu, "if (t < 3) out[t] = x[t] + (t == 1);", [4]))
    picture.save(tmp_path / "picture.png")
    image = Image.open(tmp_path / "picture.png").convert("RGB")

    def colour(state, name):  # near the lower right corner, where nothing is written
        box = layers(picture, state)[name].get_bbox()
        return image.getpixel((int(2 * (box.x1 + 2)), int(2 * (box.y1 + 2))))

    wrong, unset = colour("wrong", "out[1]"), colour("unset", "out[3]")
    assert colour("unread", "x[3]") == (255, 255, 255)
    assert np.argmax(wrong) == 0 and np.argmax(unset) == 2


@pytest.mark.parametrize("view", ["threads", "flow"])
def test_a_race_marks_every_slot_that_is_raced_for_and_no_other(answer, view):
    answer("sum_sequential", replace={"__syncthreads();  // this": "//"})
    picture = wb.draw("sum_sequential", view)
    assert marked(picture, "faulty") == cells("slots", range(4, 8))
    assert says(picture, "At fault: threads 0 to 7.")


def test_threads_that_a_barrier_orders_are_not_blamed_with_those_that_it_does_not(cu):
    body = "__shared__ float s[64];\ns[t] = x[t];\n__syncwarp();\nout[t] = s[(t + 1) % 64];"
    picture = wb.draw(own(cu, body, [64], block=64))
    assert says(picture, "At fault: threads 0, 31, 32 and 63.")


def test_only_the_used_part_of_a_large_shared_array_is_drawn(answer):
    answer("compare_2d", replace={"group.sync();": ""})
    picture = wb.draw("compare_2d")
    assert cells("flags", range(4, 8)) <= marked(picture, "faulty") and "1023" not in words(picture)
    assert_legible(picture.figure, DESK_HEIGHT)


@pytest.mark.parametrize(
    ("name", "mistake", "row"),
    [
        ("sum_warp", {"(kAllLanes, sum": "(0xffff, sum"}, "leaves them out: threads 16 to 31"),
        (
            "sum_sequential",
            {"__syncthreads();  // this": "if (t < half) __syncthreads();  //"},
            ": threads 8 to 15",
        ),
        ("sum_sequential", {"half /= 2": "half /= 1"}, ": threads 0 to 15"),
    ],
)
def test_a_fault_in_no_array_shows_its_threads_in_red(answer, name, mistake, row):
    answer(name, replace=mistake)
    picture = wb.draw(name)
    rows = [text for text in picture.figure.axes[0].texts if text.get_text().endswith(row)]
    assert [text.get_color() for text in rows] == [ALARM]
    assert_legible(picture.figure, DESK_HEIGHT)


@pytest.mark.parametrize("name", ["compare_any", "argmax"])
def test_the_flow_of_a_right_kernel_calls_no_input_useless(workspace, name):
    picture = wb.draw(name, "flow", solution=True)
    assert says(picture, "not the branches") and not says(picture, "no line leads")
    assert not marked(picture, "unread") and not picture.caption


def test_the_traffic_of_pitched_arrays_is_one_pass(workspace):
    assert says(wb.draw("compare_fast", "traffic", solution=True), "In all: 1.0 passes")


def test_a_view_of_costs_says_that_it_cannot_mark_a_fault(answer):
    answer("sum_eight", replace=UNGUARDED)
    caption = wb.draw("sum_eight", "sectors").caption
    assert caption.startswith("Out of bounds") and 'view="threads"' in caption


def test_a_picture_of_right_answers_says_if_they_are_over_budget(workspace):
    assert "over budget" in wb.draw("sum_private").caption
    assert not wb.draw("sum_private", solution=True).caption


def test_an_answer_that_is_wrong_in_another_order_is_drawn_in_that_order(cu):
    body = "int ticket = atomicInc(&next, n - 1);\nout[ticket] = x[i];"
    picture = wb.draw(own(cu, body, [4], head="__device__ unsigned next;"))
    assert "reverse order" in picture.recording.title
    assert marked(picture, "wrong") == cells("out", range(4))


def test_a_failure_too_large_to_draw_is_not_passed_over(cu, monkeypatch):
    monkeypatch.setattr(showing, "_MOST_ELEMENTS", 50)
    picture = wb.draw(own(cu, "if (i < 60) out[i] = x[i];", [4, 64]))
    assert "does not show how the check fails, on size 64" in picture.caption


def test_an_edit_after_a_check_is_drawn_afresh(cu):
    problem = own(cu, "if (i < n) out[i] = x[i];", [4, 7])
    assert wb.check(problem).passed
    problem.path.write_text(problem.path.read_text().replace("if (i < n) ", ""))
    assert marked(wb.draw(problem), "outside") == {"x[7]", "out[7]"}


@pytest.mark.parametrize("solution", [False, True])
def test_each_block_of_the_repeatable_sum_has_numbers_to_add(workspace, solution):
    assert words(wb.draw("sum_repeatable", solution=solution)).count("620") == 6


def test_a_long_title_stays_in_the_picture(cu):
    problem = own(cu, "out[i] = x[i];", [4])
    path = problem.path.rename(problem.path.with_name("a $long$ name " * 12 + ".cu"))
    assert_legible(wb.draw(problem.changed(path=path)).figure, DESK_HEIGHT)


@pytest.mark.parametrize("name", PUZZLES)
def test_every_starters_picture_is_legible_at_the_desk_and_says_what_is_amiss(workspace, name):
    picture = wb.draw(name)
    assert picture.caption
    assert_legible(picture.figure, DESK_HEIGHT)
