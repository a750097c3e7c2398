"""What wb.step's replay holds, and the page that shows it."""

import numpy as np
import pytest

import warpbook as wb
from browser import browser_page, needs_chromium
from warpbook.simulator.observers import stepping

X = np.array([3, 1, 4, 1, 5, 9, 2, 6], np.float32)

TREE = """
    __global__ void k(float* out, const float* x) {
      __shared__ float slots[16];
      int t = threadIdx.x;
      slots[t] = x[t];
      __syncthreads();
      for (int gap = 4; gap > 0; gap /= 2) {
        if (t < gap) {
          slots[t] += slots[t + gap];
        }
        __syncthreads();
      }
      if (t > 0) return;
      out[0] = slots[0];
    }
"""
RACING_TREE = TREE.replace("        __syncthreads();", "")


@pytest.fixture
def step(cu):
    def stepper(text, reference=lambda x: x, x=X, grid=1, launch=None):
        def once(cu, out, x):
            cu.kernel("k")(grid, x.size // grid, (out, x))

        inputs = lambda rng, n: {"x": x}  # noqa: E731
        return wb.step(
            wb.Problem(
                cu(text), launch=launch or once, reference=reference, inputs=inputs, sizes=[1]
            )
        )

    return stepper


def total(x):
    return x.sum(keepdims=True)


def kernel(body, head=""):
    """The body begins on line 3."""
    start = "__global__ void k(float* out, const float* x) {\n"
    return f"{head} {start}int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{body}\n}}\n"


def history(replay, name, thread):
    """The line and the value, each time that a step leaves a variable with a new one."""
    found = []
    for step in replay.steps:
        values = [
            change.values[change.threads == thread][0]
            for change in step.changes
            if replay.variables[change.variable].name == name and thread in change.threads
        ]
        if values and not (found and found[-1][1] == values[-1]):
            found.append((step.line, values[-1]))
    return found


def writes(replay, name):
    return [
        (step.line, touch.threads.tolist(), touch.cells.tolist(), touch.values.tolist())
        for step in replay.steps
        for touch in step.touches
        if replay.arrays[touch.array].name == name and touch.values is not None
    ]


def in_scope(replay, line):
    stack = replay.stacks[next(step for step in replay.steps if step.line == line).stack]
    return {call.function: [replay.variables[n].name for n in call.variables] for call in stack}


def opening(replay):
    return replay.steps[replay.opening.step].line, replay.opening.thread


def test_a_tree_has_its_lanes_barriers_and_writes(step):
    replay = step(TREE, total).replay
    lines = [(each.line, each.threads.size) for each in replay.steps]
    levels = [pair for gap in (4, 2, 1) for pair in [(6, 8), (7, 8), (8, gap), (10, 8)]]
    assert lines == [(1, 8), (3, 8), (4, 8), (5, 8), *levels, (6, 8), (12, 8), (13, 1)]
    assert [each.line for each in replay.steps if each.barrier] == [5, 10, 10, 10]
    assert writes(replay, "slots")[1:] == [
        (8, [0, 1, 2, 3], [0, 1, 2, 3], ["8", "10", "6", "7"]),
        (8, [0, 1], [0, 1], ["14", "17"]),
        (8, [0], [0], ["31"]),
    ]
    arrays = {each.name: each for each in replay.arrays}
    assert (arrays["slots"].shape, arrays["slots"].first_values) == ((16,), None)
    assert arrays["x"].first_values.tolist() == ["3", "1", "4", "1", "5", "9", "2", "6"]
    assert arrays["out"].first_values.tolist() == ["unset"]
    assert (replay.faults, replay.opening.step) == ([], 0)
    assert len(replay.notes) == 1 and "wb.check tries larger cases" in replay.notes[0]


def test_a_variable_follows_the_path_that_its_thread_took(step):
    body = """int v = 1;
        for (int j = 0; j < 2; j++) {
          if (t % 2) {
            v += 10;
          } else {
            v = -v * 2;
          }
        }
        out[t] = x[t];"""
    replay = step(kernel(body)).replay
    assert history(replay, "v", 1) == [(3, "1"), (6, "11"), (6, "21")]
    assert history(replay, "v", 2) == [(3, "1"), (8, "-2"), (8, "4")]
    assert history(replay, "j", 2) == [(4, "0"), (4, "1"), (4, "2")]


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ("unsigned v = t - 3;", "4294967295"),
        ("long long v = -5000000000ll * t;", "-10000000000"),
        ("short v = -t;", "-2"),
        ("float v = x[t] / 40;", "0.1"),
        ("double v = 1.0 / (t + 1);", "0.3333333333333333"),
        ("const float* v = x + t;", "&x[2]"),
        ("__shared__ int tile[4][3]; int* v = tile[t / 2] + 2;", "&tile[1][2]"),
    ],
)
def test_a_variable_is_shown_in_its_own_type(step, declaration, value):
    replay = step(kernel(f"{declaration}\nout[t] = x[t];")).replay
    assert history(replay, "v", 2) == [(3, value)]


def test_a_value_that_nothing_set_is_not_shown_as_a_number(step):
    body = "float v;\nif (t < 4) {\nv = x[t];\n}\nfloat w = v + 1;\nout[t] = t < 4 ? w - 1 : x[t];"
    replay = step(kernel(body)).replay
    assert history(replay, "w", 2) == [(7, "5")]
    assert history(replay, "w", 5) == [(7, "unset")]
    assert {value for _, value in history(replay, "v", 5)} <= {"unset"}


@pytest.mark.parametrize("inline", ["", "__forceinline__"])
def test_each_line_sees_the_variables_in_scope(step, inline):
    body = "for (int j = 0; j < 1; j++) {\nfloat v = x[t];\nout[t] = same(v);\n}\nint z = t;\n}"
    same = f"\n__device__ {inline} float same(float a) {{\nfloat b = a + 0.0f;\nreturn b;"
    replay = step(kernel(body + same, f"__device__ {inline} float same(float a);")).replay
    assert in_scope(replay, 4) == {"k": ["out", "x", "t", "i", "j", "v"]}
    assert in_scope(replay, 7) == {"k": ["out", "x", "t", "i", "z"]}
    assert in_scope(replay, 10) == {"k": ["out", "x", "t", "i", "j", "v"], "same": ["a", "b"]}


def test_a_loop_on_one_line_shows_the_index_that_its_body_used(step):
    replay = step(kernel("if (t == 0)\nfor (int j = 0; j < 8; j++) out[j] = x[j];")).replay
    trips = [each for each in replay.steps if each.touches]
    assert [each.touches[-1].cells.tolist() for each in trips] == [[j] for j in range(8)]
    assert [each.changes[-1].values[0] for each in trips] == [str(j) for j in range(8)]


def test_a_loop_over_an_array_runs_each_line_once_a_trip(step):
    body = "float two[2] = {0, x[t]}, sum = 0;\nfor (float v : two) {\nsum += v;\n}\nout[t] = sum;"
    assert [each.line for each in step(kernel(body)).replay.steps][2:] == [3, 4, 5, 4, 5, 4, 7]


def test_structs_and_narrow_writes_keep_the_arrays_own_cells(step):
    body = """__shared__ Pair pairs[8]; __shared__ int words[8];
        pairs[t].count = t;
        words[t] = 1; reinterpret_cast<char*>(words + t)[1] = 1;
        out[t] = x[t];"""
    replay = step(kernel(body, "struct Pair { double sum; short count; };")).replay
    assert next(each.fields for each in replay.arrays if each.name == "pairs") == [".sum", ".count"]
    assert writes(replay, "pairs")[0][2:] == (list(range(1, 16, 2)), list("01234567"))
    assert writes(replay, "words")[1][2:] == (list(range(8)), ["257"] * 8)


def test_two_shared_arrays_of_one_name_stay_apart(step):
    head = "template <int N> __device__ void f() { __shared__ int s[8]; s[threadIdx.x] = N; }"
    replay = step(kernel("f<1>(); f<2>(); out[t] = x[t];", head)).replay
    assert [each.name for each in replay.arrays].count("s") == 2


def test_it_opens_at_a_races_second_access_and_knows_the_first(step):
    replay = step(RACING_TREE, total).replay
    fault = replay.faults[0]
    first, second = (replay.steps[mark.step] for mark in (fault.other, fault.mark))
    assert replay.opening == fault.mark
    assert (first.threads.size, second.threads.size) == (4, 2)
    assert fault.mark.cell == fault.other.thread == fault.mark.thread + 2


def test_a_race_is_not_put_at_an_earlier_trip_that_had_its_barrier(step):
    body = """__shared__ float s[8];
        for (int trip = 0; trip < 3; trip++) {
          s[t] = x[t];
          if (trip < 2) __syncthreads();
          out[7 - t] = s[7 - t];
          __syncthreads();
        }"""
    replay = step(kernel(body)).replay
    reads = [number for number, each in enumerate(replay.steps) if each.line == 7]
    assert replay.opening.step == reads[2]


@pytest.mark.parametrize(
    ("body", "line", "thread"),
    [
        ("float v = x[t + 1];\nout[t] = v;", 3, 7),
        ("float v = x[t];\nout[t] = t == 5 ? 0 : v;\nv = 0;", 4, 5),
        ("out[t] = x[t];\nassert(t != 6);", 4, 6),
        ("if (t < 4) {\n__syncthreads();\n}\nout[t] = x[t];", 4, 0),
        ("float v = x[t];\nv = __shfl_sync(0x3f, v, t);\nout[t] = v;", 4, 6),
        ("out[t] = x[t];\nwhile (t == 3 && x[t] > 0) {}", 4, 3),
    ],
    ids=["overrun", "wrong answer", "assert", "barrier", "mask", "endless"],
)
def test_it_opens_at_the_fault(step, body, line, thread):
    assert opening(step(kernel(body)).replay) == (line, thread)


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = x[i == 1300 ? -1 : i];",
        "out[i] = x[i] + (i == 1300);",
        "out[i] = x[i]; assert(i != 1300);",
    ],
)
def test_the_faulty_block_is_recorded_and_the_others_are_owned_up_to(step, body):
    replay = step(kernel(body), x=np.ones(2048, np.float32), grid=8).replay
    assert replay.opening.thread == 1300
    assert "only 0 to 2, 5 and 7 are recorded" in replay.notes[0]
    out = next(each for each in replay.arrays if each.name == "out")
    assert out.first_values[[0, 1024]].tolist() == ["unset", "?"]


def test_a_record_that_is_cut_short_says_so(step, monkeypatch):
    monkeypatch.setattr(stepping, "MAX_EVENTS", 12)
    replay = step(TREE.replace("= slots[0]", "= x[8]"), total).replay
    assert replay.is_cut_short and "too long to record" in replay.notes[0]
    assert replay.faults[0].mark is None and "beyond the end" in replay.faults[0].remark


def test_the_text_form_names_the_fault_and_its_line(step):
    text = repr(step(RACING_TREE, total))
    assert "A race at line 8" in text and "slots[t] += slots[t + gap];" in text


def test_a_file_that_does_not_compile_gives_the_compilers_words(step):
    assert "does not compile" in repr(step(kernel("out[t] = y;")))


def test_dynamic_shared_memory_may_end_in_part_of_an_element(step):
    body = "extern __shared__ char raw[];\n((float*)raw)[t] = x[t];\nif (!t) raw[33] = 1;\nout[t] = x[t];"
    launch = lambda cu, out, x: cu.kernel("k")(1, 8, (out, x), shared_mem=34)  # noqa: E731
    assert writes(step(kernel(body), launch=launch).replay, "raw")[0][3][:2] == ["3", "1"]


def test_a_write_to_another_blocks_shared_memory_goes_to_that_block(step):
    body = """__shared__ float s[4];
        auto cluster = cooperative_groups::this_cluster();
        cluster.sync();
        cluster.map_shared_rank(s, 1 - blockIdx.x)[t] = x[i ^ 4];
        cluster.sync();
        out[i] = s[t];"""
    text = kernel(body, "#include <cooperative_groups.h>\n").replace(
        " k(", " __cluster_dims__(2) k("
    )
    replay = step(text, grid=2).replay
    touches = (touch for each in replay.steps for touch in each.touches)
    stores = (t for t in touches if replay.arrays[t.array].name == "s" and t.values is not None)
    owners = {(t.threads[0], *t.owners.tolist()) for t in stores}
    assert owners == {(0, 1, 1, 1, 1), (32, 0, 0, 0, 0)}


@needs_chromium
def test_an_element_leads_to_the_launch_that_wrote_it(step, tmp_path):
    from playwright.sync_api import expect

    def twice(cu, out, x):
        between = cu.empty(8, np.float32)
        cu.kernel("k")(1, 8, (between, x))
        cu.kernel("k")(1, 8, (out, between))

    step(kernel("out[t] = x[t] + 1;"), launch=twice).save(tmp_path / "steps.html")
    with browser_page((tmp_path / "steps.html").as_uri()) as page:
        expect(page.locator("#happened")).to_contain_text("Launch 2 of 2")
        page.locator("[title='x[5] = 10']").click()
        expect(page.locator("#happened")).to_contain_text("Launch 1 of 2")
        expect(page.locator("#happened")).to_contain_text("Thread 5 read x[5], wrote out[5]")


@needs_chromium
def test_the_page_in_a_browser(step, tmp_path):
    from playwright.sync_api import expect

    markup = "</script><img src=x>"
    text = f"""
        __global__ void k(float* out, const float* x) {{  // {markup}
          __shared__ float s[9];
          int t = threadIdx.x;
          if (t == 7) return;
          for (int trip = 0; trip < 2; trip++) {{
            float2 pair;
            __syncthreads();
            pair.x = x[t] + trip;
            s[t] = pair.x;
          }}
          __syncthreads();
          if (t == 2) {{
            printf("{markup}");
            out[0] = s[t + 1];
          }}
        }}
    """
    frame = step(text, total)._repr_html_()
    notebook = tmp_path / "notebook.html"
    notebook.write_text(
        f'<meta charset="utf-8"><body style="width:600px;color:#eee" onkeydown="document.title=1">{frame}',
        encoding="utf-8",
    )
    with browser_page(notebook.as_uri()) as page:
        find = page.frame_locator("iframe").locator
        line, variables = find("#source .current span"), find("#variables")
        expect(line).to_have_text("14")
        expect(find("html")).to_have_class("dark")
        expect(page.locator("body")).not_to_contain_text("needs scripts")
        expect(find("#census")).to_have_text("1 active 0 waiting 7 gone")
        expect(find(".cell.faulty")).to_have_attribute("title", "out[0] = 2")
        expect(find("[title='s[8] = unset']")).to_have_text("unset")
        assert "trip" not in variables.inner_text()
        assert markup in find("#source").inner_text()
        assert find("#printed pre").text_content() == markup and not find("img").count()

        find("[title='s[3] = 2']").click()
        expect(line).to_have_text("9")
        expect(find("#thread")).to_have_text("thread 3, active")
        expect(variables).to_contain_text("pair = {.x 2, .y unset}trip = 1")
        page.keyboard.press("Shift+B")
        expect(line).to_have_text("7")
        expect(variables).to_contain_text("pair = {.x unset, .y unset}trip = 1")
        expect(find("[title='s[3] = 1']")).to_be_visible()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("ArrowRight")
        expect(find("#variables .written")).to_have_text("pair = {.x 6, .y unset}")
        page.keyboard.press("f")
        expect(line).to_have_text("14")
        assert page.title() == ""
        assert page.frames[1].evaluate("document.documentElement.scrollWidth") <= 600
