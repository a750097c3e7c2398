"""The events of a recorded run, and the pictures that replay them, for anyone's kernel."""

import ml_dtypes
import numpy as np
import pytest

import warpbook as wb
from drawn import marked, says, words
from warpbook.checking.recording import record
from warpbook.display.pictures.values import value_label
from warpbook.simulator import batches
from warpbook.simulator.events import Collective, LineRun, MemoryAccess, Wait
from warpbook.simulator.observers import recorder

TRANSPOSE = """
    __global__ void k(float* out, const float* x, int rows, int cols) {
      __shared__ float tile[32][33];
      int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
      if (r < rows && c < cols) tile[threadIdx.y][threadIdx.x] = x[r * cols + c];
      __syncthreads();
      c = blockIdx.y * 32 + threadIdx.x, r = blockIdx.x * 32 + threadIdx.y;
      if (r < cols && c < rows) out[r * rows + c] = tile[threadIdx.x][threadIdx.y];
    }
"""


def problem_of(path, grid, block, x, reference, *numbers):
    def launch(cu, out, x):
        cu.kernel("k")(grid, block, (out, x, *numbers))

    return wb.Problem(
        path, launch=launch, reference=reference, inputs=lambda rng, n: {"x": x}, sizes=[1]
    )


def copying(cu, body, x, grid=1, block=None, head=""):
    c_type = {"float32": "float", "int32": "int", "uint8": "unsigned char", "float64": "double"}[
        x.dtype.name
    ]
    path = cu(
        f"{head}\n__global__ void k({c_type}* out, const {c_type}* x) {{\n"
        f"int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{body}\n}}\n"
    )
    return problem_of(path, grid, block or x.size // grid, x, lambda x: x)


def transposing(cu, text=TRANSPOSE):
    x = np.arange(33 * 36, dtype=np.float32).reshape(33, 36)
    return problem_of(cu(text), (2, 2), (32, 32), x, lambda x: x.T, 33, 36)


def test_events_come_in_order_each_with_its_file_and_line(cu):
    cu("__device__ float twice(const float* p) {\n  return 2 * *p;\n}", "twice.cuh")
    body = "float v = twice(x + t);\n__syncthreads();\nv = __shfl_xor_sync(~0u, v, 1);\nif (t < 2) out[t] = v;"
    x = np.arange(32, dtype=np.float32)
    events = record(copying(cu, body, x, head='#include "twice.cuh"'), "threads").timeline.events
    load, wait, shuffle, store = (each for each in events if not isinstance(each, LineRun))
    assert [type(each) for each in (load, wait, shuffle, store)] == [
        MemoryAccess,
        Wait,
        Collective,
        MemoryAccess,
    ]
    assert (load.place.file.name, load.place.line, load.line) == ("twice.cuh", 2, 4)
    assert (load.array.name, load.array.dtype, load.array.shape) == ("x", np.float32, (32,))
    assert [each.line for each in (wait, shuffle, store)] == [5, 6, 7]
    assert (shuffle.operation, shuffle.sent.view(shuffle.dtype)[3]) == ("shfl.bfly", 6)
    assert store.data.view(np.float32).ravel().tolist() == [2, 0]
    before = events[events.index(store) - 1]
    assert (type(before), before.place.line, before.threads.tolist()) == (LineRun, 7, [0, 1])


def test_each_trip_of_a_loop_on_one_line_is_a_line_run(cu):
    body = "for (int k = 0; k < 3; ++k) out[t] = x[t];"
    events = record(copying(cu, body, np.ones(2, np.float32)), "threads").timeline.events
    assert sum(isinstance(each, LineRun) and each.line == 3 for each in events) == 4


@pytest.mark.parametrize("view", ["threads", "flow", "sectors"])
def test_a_picture_runs_each_build_once(cu, monkeypatch, view):
    runs, run = [], batches.run
    problem = copying(cu, "out[t] = x[t];", np.ones(4, np.float32))
    wb.check(problem)  # whose result the picture goes by
    monkeypatch.setattr(batches, "run", lambda *args, **more: runs.append(run(*args, **more)))
    wb.draw(problem, view)
    assert len(runs) == 2


@pytest.mark.parametrize("view", ["threads", "flow"])
@pytest.mark.parametrize(
    ("body", "kind", "array"),
    [
        ("out[t] = x[t + 1];", "out-of-bounds", "x"),
        ("__shared__ float s[4];\ns[t] = x[t];\nout[t] = s[3 - t];", "race", "s"),
        ("__shared__ float s[4];\nout[t] = s[t];", "uninitialized", "s"),
    ],
)
def test_a_finding_points_at_its_event(cu, body, kind, array, view):
    recording = record(copying(cu, body, np.ones(4, np.float32)), view)
    finding = recording.findings[0]
    event = recording.timeline.events[finding.event]
    assert (finding.kind, event.array.name, event.kind) == (kind, array, "load")


def test_only_chosen_blocks_are_recorded_and_the_faulty_one_is_among_them(cu):
    x = np.ones(64 * 128, np.float32)
    picture = wb.draw(copying(cu, "out[i] = x[i == 5130 ? -1 : i];", x, grid=64), "threads")
    timeline = picture.recording.timeline
    assert {*np.concatenate([each.threads for each in timeline.events]) // 128} == {
        *range(31),
        40,
        63,
    }
    assert says(picture, "Of the 64 blocks, only 0 to 30, 40 and 63 are drawn.")
    assert timeline.events[picture.recording.findings[0].event].threads.tolist() == [5130]


def test_a_record_that_is_cut_short_says_so(cu, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_EVENTS", 50)
    body = "for (int k = 0; k < 100; ++k) out[k] = x[k];"
    problem = copying(cu, body, np.ones(100, np.float32), block=1)
    for view in ("threads", "flow", "sectors"):
        assert says(wb.draw(problem, view), "only its beginning is drawn")
    assert says(wb.draw(problem, "traffic"), "In all: 2.0 passes")


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (np.int32([0, -1, 2_000_000, 2_000_000_000]), ["0", "-1", "2000000", "~2e9"]),
        (np.uint8([255]), ["255"]),
        (np.array([True]), ["1"]),
        (np.float32([-1, 0.368, 11.26, 2e7, 1e-6]), ["-1", "0.37", "11.3", "2e7", "1e-6"]),
        (np.float32([10_000, 10_001]), ["10000", "10001"]),
        (np.float16([-np.inf, np.nan]), ["-inf", "NaN"]),
        (np.array([1.5], ml_dtypes.bfloat16), ["1.50"]),
        (np.complex64([1 - 2j]), ["1-2i"]),
    ],
)
def test_a_value_reads_in_its_own_type(values, labels):
    assert [value_label(each) for each in values] == labels


@pytest.mark.parametrize("view", ["threads", "flow"])
@pytest.mark.parametrize(
    ("x", "label"),
    [(np.int32([2_000_000]), "2000000"), (np.uint8([200]), "200"), (np.float64([0.25]), "0.25")],
)
def test_pictures_show_each_type(cu, x, label, view):
    assert words(wb.draw(copying(cu, "out[t] = x[t];", x), view)).count(label) == 2


@pytest.mark.parametrize("view", ["threads", "flow"])
def test_an_unset_value_is_drawn_as_such(cu, view):
    body = "__shared__ int s[2];\nif (t == 0) s[0] = x[0];\nout[t] = s[t];"
    drawn = words(wb.draw(copying(cu, body, np.int32([7, 8])), view))
    assert "unset" in drawn and "-1" not in drawn


@pytest.mark.parametrize("index", ["t - 1", "threadIdx.x - 1"])
def test_an_index_before_the_start_is_drawn_left_of_the_array(cu, index):
    picture = wb.draw(copying(cu, f"out[{index}] = 9;", np.int32([7, 8, 6])), "threads")
    places = {text.get_text(): text.get_position()[0] for text in picture.figure.axes[0].texts}
    assert places["-1"] <= places["0"] - 1


def test_a_local_array_is_drawn_as_its_faulty_thread_has_it(cu):
    body = "int a[2];\nfor (int k = 0; k <= t; ++k) a[k] = 50 + 10 * t + k;\nout[t] = a[0];"
    drawn = words(wb.draw(copying(cu, body, np.int32([7, 8, 6])), "threads"))
    assert {"a (local, thread 2), written on line 4", "71", "outside the array"} <= {*drawn}
    assert "61" not in drawn


def test_the_compilers_own_constants_are_not_drawn(cu):
    body = 'out[t] = x[t] + "abc"[t];'
    timeline = record(copying(cu, body, np.int32([7, 8])), "threads").timeline
    assert {each.array.name for each in timeline.accesses()} == {"x", "out"}


def test_spare_threads_are_drawn_on_every_array(cu):
    drawn = words(wb.draw(copying(cu, "out[t] = x[t];", np.int32([7, 8]), block=5), "threads"))
    assert [drawn.count(tag) for tag in ("t2", "t3", "t4", "outside the array")] == [2, 2, 2, 2]


def test_the_flow_of_a_tree_is_a_tree(workspace):
    nodes = wb.draw("sum_sequential", solution=True).recording.timeline.nodes

    def leaves(node):
        if node.is_input:
            return [node.place]
        return [place for parent in node.parents for place in leaves(nodes[parent])]

    assert sorted(leaves(nodes[-1])) == list(range(16))
    assert [len(node.parents) for node in nodes].count(2) == 15


@pytest.mark.parametrize("view", ["threads", "flow"])
def test_the_case_that_fails_is_drawn_if_the_usual_one_hides_the_mistake(cu, view):
    def launch(cu, out, x):
        cu.kernel("k")((x.size + 3) // 4, 4, (out, x))

    problem = wb.Problem(
        cu(
            "__global__ void k(float* out, const float* x) { int i = blockIdx.x * 4 + threadIdx.x; out[i] = x[i]; }"
        ),
        launch=launch,
        reference=lambda x: x,
        inputs=lambda rng, n: {"x": rng.standard_normal(n, np.float32)},
        sizes=[4, 8, 11],
    )
    picture = wb.draw(problem, view)
    assert "11" in picture.recording.title and says(picture, "reads x[11]")


def test_the_flow_shows_inputs_that_nothing_read(cu):
    picture = wb.draw(copying(cu, "out[t] = x[t];", np.int32([7, 8, 55]), block=2), "flow")
    assert "55" in words(picture) and marked(picture, "unread") == {"x[2]"}


def test_a_value_that_steers_a_branch_is_not_called_idle(cu):
    picture = wb.draw(copying(cu, "if (x[t] > 0) out[t] = 1;", np.int32([1, 1])), "flow")
    assert not says(picture, "Grey values")


def test_the_flow_shows_the_lanes_that_a_mask_leaves_out(cu):
    body = "out[t] = __shfl_sync(0xffff, x[t], t);"
    picture = wb.draw(copying(cu, body, np.ones(32, np.float32)), "flow")
    event = picture.recording.timeline.events[picture.recording.findings[0].event]
    assert np.flatnonzero(event.left_out).tolist() == list(range(16, 32))
    assert marked(picture, "faulty") == {f"lane[{lane}]" for lane in range(16, 32)}


def test_the_padding_between_rows_is_no_part_of_a_pass(cu):
    x = np.ones((4, 8), np.float32)
    picture = wb.draw(
        copying(cu, "out[t / 5 * 8 + t % 5] = x[t / 5 * 8 + t % 5];", x, block=20), "traffic"
    )
    assert says(picture, "80 bytes. In all: 2.0 passes")


def test_a_tiled_transpose_fits_on_a_page(cu):
    picture = wb.draw(transposing(cu), "threads")
    assert {"33 x 36", "32 x 33", "36 x 33", "b0 t1,0", "37"} <= {*words(picture)}
    assert picture.figure.get_figheight() < 4.6


def test_a_race_in_a_tile_is_marked_at_its_place(cu):
    picture = wb.draw(transposing(cu, TRANSPOSE.replace("__syncthreads();", "")), "threads")
    assert says(picture, "tile[1][0]") and "tile[33]" in marked(picture, "faulty")
    assert "tile[0]" not in marked(picture, "faulty")  # one thread writes it and reads it
