"""A report names a cause only when it was shown. Each mistake here invites a false one."""

import pytest

import warpbook as wb
from warpbook.workspace.folder import find_workspace
from warpbook.workspace.puzzles import states

ONE_EXPONENTIAL = """
    if (a.max >= b.max) return {a.max, a.sum + b.sum * expf(b.max - a.max)};
    return {b.max, b.sum + a.sum * expf(a.max - b.max)};
"""
SWAP_LOOP = """if (i < n) for (int seen = 0, was = 1; seen != was;) {
    was = seen;
    seen = atomicCAS((int*)out, was, __float_as_int(__int_as_float(was) + x[i]));
  }"""
POINTER = "wb.hint("

# mistake: (puzzle, replacements in its solution, what the report says, what it must not say)
MISTAKES = {
    "no max in a float sum of halves": (
        "softmax_half",
        {"sum += __expf(float(value) - max)": "sum += __expf(float(value))"},
        "max must be subtracted",
        "in float",
    ),
    "no block_reduce in a float sum of halves": (
        "softmax_half",
        {"block_reduce(sum, Sum())": "sum"},
        "the sum of exponentials is 128, not 4,096",
        "in float.",
    ),
    "no max in one loop": (
        "softmax_row_thread",
        {"sum += expf(x[col] - max)": "sum += expf(x[col])"},
        "max must be subtracted",
        "rescale",
    ),
    "each warp keeps its own max": (
        "softmax_row_block",
        {"max = block_reduce(max, Max());": "max = warp_reduce(max, Max());"},
        "a smaller max than the largest of all",
        "overflow",
    ),
    "a max that skips a place": (
        "softmax_row_online",
        {"k < kPerThread; ++k) max": "k < kPerThread - 1; ++k) max"},
        "leaves that position out",
        "rescale",
    ),
    "a plus left in a max": (
        "reduce_passes",
        {"op(slots[t], slots[t + half])": "slots[t] + slots[t + half]"},
        "op = Max",
        "starts at",
    ),
    "argmax skips a level": (
        "argmax",
        {"distance = 16": "distance = 8"},
        "does not win even as a 1 among zeros",
        "tie",
    ),
    "argmax takes the smallest": ("argmax", {"a.value > b": "a.value < b"}, "out[0] is", "tie"),
    "a loss with no rescale": (
        "cross_entropy",
        {
            "block_reduce(own, Merge())": "{block_reduce(own.max, Max()), block_reduce(own.sum, Sum())}"
        },
        "must be rescaled",
        "logarithms",
    ),
    "arrays out of step by two": (
        "add_10_fast",
        {
            "misalignment<4>(x) == misalignment<4>(out)": "misalignment<2>(x) == misalignment<2>(out)"
        },
        "Misaligned access",
        "multiplies",
    ),
    "masked inputs clamped": (
        "softmax_stages",
        {"expf(x[i] - max)": "expf(x[i] - max < -80 ? -80 : x[i] - max)"},
        "should be 0",
        "proportions",
    ),
    "adds into garbage": ("add_10", {"out[i] =": "out[i] +="}, "An unset value", "Wrong answer"),
    "adds the block's number": (
        "add_10_blocks",
        {"blockIdx.x * blockDim.x": "blockIdx.x"},
        POINTER,
        "guard",
    ),
    "a merge with one exponential": (
        "softmax_online",
        {"    float max = fmaxf(a.max, b.max);\n": ONE_EXPONENTIAL + "float max = 0;\n"},
        "so look there",
        "line 6",
    ),
    "a sum by compare-and-swap": (
        "sum_atomic",
        {"if (i < n) atomicAdd(out, x[i]);": SWAP_LOOP},
        "on line 9",
        "Each thread adds",
    ),
    "every thread stores the loss": (
        "cross_entropy",
        {"if (threadIdx.x == 0) out": "out"},
        "on line 22",
        "Copy each pack",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_says_what_was_shown_and_no_more(mistake, answer):
    name, replacements, says, never = MISTAKES[mistake]
    answer(name, replace=replacements)
    report = wb.check(name)
    assert report.status == "failed"
    assert says in str(report) and never not in report.findings[0].message


def test_a_launch_too_many_is_counted(answer):
    def launch(cu, out, x, op="Sum", threads=256):
        kernel = cu.kernel(f"reduce_pass<{op}>")
        for _ in range(2):
            while True:
                partials = cu.empty(-(-x.size // (8 * threads)))
                kernel(partials.size, threads, (partials, x, x.size))
                x = partials
                if x.size == 1:
                    break
        kernel(1, threads, (out, x, 1))

    answer("reduce_passes")
    assert " in 4 launches: " in wb.check("reduce_passes", launch=launch).findings[0].message


def test_a_right_first_step_is_called_that(answer):
    answer("add_10_fast", replace={"in_step ? min": "in_step | 1 ? min"})
    report = wb.check("add_10_fast")
    assert not report.passed and "step 1 is done" in str(report)
    answer("add_10_fast", replace={"tail < n": "tail < n - 1"})
    assert "does not pass yet" in str(wb.check("add_10_fast"))


def test_a_puzzle_is_not_done_while_its_host_code_fails(answer):
    def one_pass(cu, out, x, op="Sum", threads=256):
        cu.kernel(f"reduce_pass<{op}>")(1, threads, (out, x, x.size))

    answer("reduce_passes")
    assert (
        wb.check("reduce_passes").passed and not wb.check("reduce_passes", launch=one_pass).passed
    )
    assert states(find_workspace())["reduce_passes"] == "the host code fails"
    assert wb.check("reduce_passes", launch=wb.puzzles()[16].problem.launch).passed
    assert states(find_workspace())["reduce_passes"] == "passed"


def test_saving_is_mentioned_only_where_a_file_may_be_unsaved(workspace, monkeypatch):
    assert "save it" in str(wb.check("add_10"))
    monkeypatch.setenv("WARPBOOK_DESK", "1")
    assert "save" not in str(wb.check("add_10"))


def test_a_flood_of_printf_is_folded(answer):
    answer("add_10", 'for (int k = 0; k < 500; ++k) printf("%d\\n", k);')
    report = wb.check("add_10")
    assert len(report.output.splitlines()) == 2000 and len(str(report).splitlines()) < 60
    assert "<summary" in report._repr_html_() and "1,960 more lines" in report._repr_html_()


def test_a_wasteful_answer_is_over_budget_and_not_called_endless(answer):
    again = "{ sum = 0; for (int k = 0; k < cols; ++k) sum += expf(x[k] - max); out[col] = expf(x[col] - max) / sum; }"
    answer("softmax_row_thread", replace={"out[col] = expf(x[col] - max) * scale;": again})
    assert [finding.kind for finding in wb.check("softmax_row_thread").findings] == ["budget"]


def test_a_16_bit_counter_fails_past_its_range(answer):
    answer("sum_one_thread", replace={"int i = 0": "unsigned short i = 0"})
    report = wb.check("sum_one_thread")
    assert (report.status, report.case) == ("failed", "66,001 elements")
