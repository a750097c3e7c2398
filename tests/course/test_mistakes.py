"""The mistakes that people really make. Each is rejected, with a report that names its cause."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.jobs.softmax import BlockwiseTile, Softmax, softmax

TREE = "for (int half = blockDim.x / 2; half > 0; half /= 2) {"
WRITE = "out[i] = expf(x[i] - max) / sum;"

# mistake: (puzzle, replacements in its solution, what the report says)
MISTAKES = {
    "never reads its input": ("add_10", {"x[i] + 10.0f": "i + 10.0f"}, "never reads its input"),
    "reads by thread": ("add_10_blocks", {"x[i]": "x[threadIdx.x]"}, "out[4] holds x[0] + 10"),
    "writes nothing": ("add_10_blocks", {"i < n": "i < 0"}, "out was never written"),
    "writes all but one": ("add_10_blocks", {"i < n": "i < n - 1"}, "never written: element 9"),
    "changes its input": (
        "add_10",
        {"out[i] = x[i] + 10.0f": "out[i] = ((float*)x)[i] += 10"},
        "changed its input",
    ),
    "drops the tail": ("sum_fast", {"tail < n": "tail < 0"}, "Input 0 never reached the result"),
    "counts the tail twice": (
        "sum_fast",
        {"sum += x[tail]": "sum += 2 * x[tail]"},
        "counted more than once",
    ),
    "stops at 64, takes 32": (
        "sum_last_warp",
        {"int half = 32;": "int half = 16;"},
        "Inputs 32 to 63 never reached",
    ),
    "second pass, too few blocks": (
        "sum_repeatable",
        {"block < gridDim.x;": "block < min(gridDim.x, blockDim.x);"},
        "never reached the result",
    ),
    "second pass reads the input": (
        "sum_repeatable",
        {"sum += partials[block]": "sum += x[block]"},
        "never reached the result",
    ),
    "ticket not reset": (
        "sum_repeatable",
        {"atomicInc(&blocks_done, gridDim.x - 1)": "atomicAdd(&blocks_done, 1)"},
        "what an earlier launch left",
    ),
    "power-of-two tree": (
        "compare_any",
        {"(count + 1) / 2": "count / 2", "t + half < count": "t < half"},
        "never reached the result",
    ),
    "power-of-two warps": (
        "sum_block",
        {"lane < blockDim.x / 32": "lane < 1 << 31 - __clz(blockDim.x / 32)"},
        "Inputs 64 to 94",
    ),
    "max starts at 0": (
        "reduce_passes",
        {"result = op.identity()": "result = 0"},
        "not in the input",
    ),
    "max starts at FLT_MIN": (
        "reduce_passes",
        {
            "result = op.identity()": "result = fmaxf(op.identity(), 1.17549435e-38f) * (op.identity() < 0)"
        },
        "not in the input",
    ),
    "width as pitch": (
        "compare_2d",
        {"row * b_pitch": "row * cols"},
        "Row 0 is right, but a later row is read from the padding",
    ),
    "verdicts added": (
        "compare_2d",
        {"*out = 1": "*out = 0", "atomicAnd": "atomicAdd"},
        "number of blocks",
    ),
    "flags merged with ==": (
        "compare_2d",
        {"flags[t] && flags": "flags[t] == flags"},
        "Together they cancel",
    ),
    "flags merged with the relation": (
        "compare_any",
        {
            "__device__ int all_of": "template <class R> __device__ int all_of",
            "flags[t] && flags[t + half]": "R()(flags[t], flags[t + half])",
            "= all_of(": "= all_of<Relation>(",
        },
        "works for == only",
    ),
    "axes swapped": (
        "add_10_2d",
        {
            "row < rows && col < cols": "col < rows && row < cols",
            "row * cols + col": "col * cols + row",
        },
        "never written: columns",
    ),
    "no max": (
        "softmax_block",
        {"max = block_reduce(max, Max());": "max = 0;"},
        "expf overflows above 88.7",
    ),
    "softmax max starts at 0": (
        "softmax_row_warp",
        {"max = -INFINITY": "max = 0"},
        "must start below every float",
    ),
    "sums added unscaled": (
        "softmax_buffered",
        {"sums[t] * expf(maxima[t] - max)": "sums[t]"},
        "must be rescaled",
    ),
    "merge unscaled": (
        "softmax_online",
        {"a.sum * expf(a.max - max)": "a.sum"},
        "must be rescaled",
    ),
    "-inf minus -inf": (
        "softmax_online",
        {"{-FLT_MAX, 0.0f}": "{-INFINITY, 0.0f}"},
        "NaN arose on line 27, from -inf - -inf",
    ),
    "zeros": ("softmax_block", {WRITE: "out[i] = 0 * sum;"}, "Every output is 0"),
    "one over n": (
        "softmax_block",
        {WRITE: "out[i] = 1.0f / n + 0 * sum;"},
        "Every output is the same",
    ),
    "NaN for an answer": ("add_10", {"+ 10.0f": "+ NAN"}, "is nan, and should be 10"),
    "half-precision sum": (
        "softmax_half",
        {"sum += __expf(float(value) - max)": "sum = T(sum + __expf(float(value) - max))"},
        "error grows with length",
    ),
    "a later pack hides a difference": (
        "compare_fast",
        {
            "for (int k = 0; k < 4; ++k) equal &=": "equal = true;\nfor (int k = 0; k < 4; ++k) equal &="
        },
        "never reached the result",
    ),
    "one guard for two axes": (
        "add_10_2d",
        {"row < rows && col < cols": "row * cols + col < rows * cols"},
        "it takes 8,160",
    ),
    "blockwise max starts at -inf": (
        "blockwise_tile",
        {"lowest<Acc>()": "-INFINITY"},
        "maxima[0] is -inf",
    ),
    "no alignas": ("add_10_quad", {"struct alignas(16)": "struct"}, "4,096 loads of 32 bits"),
    "half the alignment": (
        "add_10_quad",
        {"struct alignas(16)": "struct alignas(8)"},
        "2,048 loads of 64 bits",
    ),
    "ties go to the last": (
        "argmax",
        {"a.col < b.col": "a.col % 1000 > b.col && a.value > -INFINITY"},
        "the first one wins",
    ),
    "loss from a probability": (
        "cross_entropy",
        {
            "(whole.max - row[labels[blockIdx.x]]) + logf(whole.sum)": "-logf(expf(row[labels[blockIdx.x]] - whole.max) / whole.sum)"
        },
        "too small for a float",
    ),
    "a race that only a difference sets off": (
        "compare_2d",
        {
            "  flags[t] = flag;\n": "  flags[t] = flag;\ngroup.sync();\nvolatile int* seen = flags;\n",
            "    group.sync();  // the last": "// the last",
            "(t < half) flags[t] = flags[t] && flags[t + half];": "(t < half && !seen[t + half]) seen[t] = 0;",
            "? flags[0]": "? seen[0]",
        },
        "A race",
    ),
    "the active mask taken for the warp": (
        "sum_last_warp",
        {"__syncwarp();": "__syncwarp(__activemask());"},
        "__activemask() names only a part of the warp",
    ),
    "a zero taken for the end": (
        "sum_private",
        {"i < n; i += threads": "i < n && x[i] != 0; i += threads"},
        "fractions and zeros",
    ),
    "a mask by multiplying": (
        "sum_eight",
        {"i < n ? x[i] : 0.0f": "x[min(i, n - 1)] * (i < n)"},
        "from inf * 0",
    ),
    "tiny terms left out": (
        "softmax_block",
        {"sum += expf(x[i] - max)": "sum += x[i] - max < -17 ? 0 : expf(x[i] - max)"},
        "the rest near -19",
    ),
    "room for 256 blocks": (
        "center_grid",
        {"block < gridDim.x;": "block < min(gridDim.x, 256);"},
        "1,100 blocks",
    ),
    "rows a power of two apart": (
        "tile_sums",
        {"blockIdx.x * tile.meta_group_size()": "(blockIdx.x << 31 - __clz(blockDim.x / 8))"},
        "never written",
    ),
    "a race with the right answer": (
        "sum_sequential",
        {"__syncthreads();  // this level's": "// this level's"},
        "A race",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_is_rejected_and_named(mistake, answer):
    name, replacements, says = MISTAKES[mistake]
    answer(name, replace=replacements)
    report = wb.check(name)
    assert report.status == ("not yet" if mistake == "no alignas" else "failed")
    assert says in str(report)


def test_a_host_loop_with_the_wrong_count_is_rejected(answer):
    def launch(cu, out, x, op="Sum", threads=256):
        kernel, blocks = cu.kernel(f"reduce_pass<{op}>"), -(-x.size // (8 * threads))
        partials = cu.empty(blocks)
        kernel(blocks, threads, (partials, x, x.size))
        kernel(1, threads, (out, partials, min(blocks, threads)))

    answer("reduce_passes")
    assert "never reached the result" in str(wb.check("reduce_passes", launch=launch))


def test_a_host_error_is_reported_with_its_line(answer):
    def launch(cu, out, x, **_):
        cu.kernel("reduce_pass<Sum>")(x.size // 0, 1, ())

    answer("reduce_passes")
    assert "ZeroDivisionError" in (text := str(wb.check("reduce_passes", launch=launch)))
    assert "x.size // 0" in text


def test_zeros_are_wrong_even_for_a_long_row():
    inputs = {"x": np.zeros((1, 32768), np.float32)}
    assert Softmax().wrong("out", inputs, inputs["x"], Softmax().expected(inputs)["out"]).all()


def test_the_references_give_the_published_values():
    np.testing.assert_allclose(
        softmax(np, np.array([-1, 0, 1]), 0), [0.09003058, 0.24472848, 0.66524094], 1e-6
    )
    published = [0.0320586, 0.08714432, 0.23688282, 0.64391426]
    np.testing.assert_allclose(softmax(np, np.arange(4) + 10000, 0), published, 1e-6)
    tile = BlockwiseTile().expected({"x": np.array([[1, np.nan, 2]]), "ignore_nan": True})
    np.testing.assert_allclose(
        [*tile["out"][0], *tile["maxima"], *tile["sums"]], [0.36787942, 0, 1, 2, 1.3678794], 1e-6
    )
