"""These run on the GPU where there is one. Dispatch paths always run in the simulator."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import warpbook as wb
from ops_cases import DTYPES, assert_softmax, assert_streaming, host, noise, placed, with_hard_lines
from warpbook import loading
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.errors import ArgumentError
from warpbook.files import course_root
from warpbook.ops import arrays, softmax_plan
from warpbook.simulator.backend import SIMULATED_CARD, Simulator

OLD_CARD = replace(SIMULATED_CARD, arch=75)
H100 = replace(SIMULATED_CARD, multiprocessors=132)


@pytest.fixture
def simulated(monkeypatch):
    """Sends ops to a simulator that allows no finding. Returns the list of kernels that it asks for."""

    def use(card=SIMULATED_CARD):
        def no_findings(trace):
            assert trace.findings == []

        backend, asked, compiled = Simulator(no_findings, card), [], arrays._compiled
        monkeypatch.setattr(loading, "_backend", lambda device: backend)
        monkeypatch.setattr(
            arrays, "_compiled", lambda *key: asked.append(key[-1]) or compiled(*key)
        )
        return asked

    return use


# path: (shape, axis, offset, padding, dtype, card, parts of the names of the kernels that it takes)
SOFTMAX_PATHS = {
    "short rows": (
        (900, 10),
        -1,
        0,
        0,
        "bf16",
        SIMULATED_CARD,
        ["short_rows<__nv_bfloat16, 10, 1"],
    ),
    "short rows, in teams": (
        (120, 77),
        -1,
        1,
        0,
        "fp32",
        SIMULATED_CARD,
        ["short_rows<float, 10, 8"],
    ),
    "tiny": ((3, 5), -1, 0, 0, "fp16", SIMULATED_CARD, ["rows<__half, 1,"]),
    "part of a warp": ((41, 64), -1, 0, 0, "fp32", SIMULATED_CARD, ["rows<float, 4, 2, 8, false"]),
    "pitched, out of step": ((5, 300), -1, 0, 3, "fp32", SIMULATED_CARD, ["rows<float, 1,"]),
    "a block, ragged": ((5, 1001), -1, 3, 8, "fp16", SIMULATED_CARD, ["true, false, 64, whole"]),
    "a cluster": ((4, 20_001), -1, 0, 0, "fp32", SIMULATED_CARD, ["cluster_rows"]),
    "a cluster of 16": ((40_000,), 0, 0, 0, "fp32", H100, ["false, 16>"]),
    "a full block": (
        (4, 24_000),
        -1,
        0,
        0,
        "fp32",
        OLD_CARD,
        ["12, 512, false, false, 512, whole"],
    ),
    "two passes": ((4, 40_001), -1, 0, 0, "fp32", OLD_CARD, ["summarize", "merge_and_finish"]),
    "columns in a thread": (
        (4, 2048),
        0,
        0,
        0,
        "bf16",
        SIMULATED_CARD,
        ["columns<__nv_bfloat16, 8, 4, 256"],
    ),
    "few short columns": ((5, 8), 0, 0, 0, "fp32", H100, ["columns<float, 1, 5, 64"]),
    "tiny columns": ((20, 7), 0, 0, 0, "fp32", H100, ["columns<float, 1, 1, 8"]),
    "a middle axis": ((3, 100, 6), 1, 0, 2, "fp32", SIMULATED_CARD, ["columns<float, 2,"]),
    "odd columns": ((50, 33), 0, 1, 0, "fp16", SIMULATED_CARD, ["columns<__half, 1,"]),
    "a cluster of columns": ((600, 64), 0, 0, 0, "fp32", SIMULATED_CARD, ["cluster_columns"]),
    "columns in two passes": (
        (2500, 32),
        0,
        0,
        0,
        "fp32",
        OLD_CARD,
        ["summarize", "merge_parts<32>", "finish"],
    ),
}


@pytest.mark.parametrize("path", SOFTMAX_PATHS)
@pytest.mark.parametrize("ignore_nan", [False, True])
def test_softmax_path(path, ignore_nan, simulated):
    shape, axis, offset, padding, dtype, card, expected = SOFTMAX_PATHS[path]
    asked = simulated(card)
    values = noise(shape, DTYPES[dtype])
    assert_softmax(placed(with_hard_lines(values, axis), offset, padding), axis, ignore_nan)
    assert ignore_nan or all(any(part in name for name in asked) for part in expected), asked


def test_a_vector_of_many_parts_merges_them_in_a_launch_of_its_own(simulated, monkeypatch):
    asked = simulated(OLD_CARD)
    monkeypatch.setattr(softmax_plan, "MOST_SUMMARIES_TO_FINISH", 4)
    assert_softmax(placed(noise(2_200_001, np.float32), 2))
    assert "merge_parts<128>" in asked


@pytest.mark.parametrize(
    ("shape", "dtype", "offset", "padding", "card"),
    [
        ((1,), "fp32", 0, 0, SIMULATED_CARD),
        ((5003,), "fp16", 3, 0, SIMULATED_CARD),
        ((70_001,), "fp32", 1, 0, OLD_CARD),
        ((70, 301), "bf16", 1, 8, SIMULATED_CARD),
        ((3, 40, 9), "fp32", 0, 5, SIMULATED_CARD),
    ],
)
def test_streaming_path(shape, dtype, offset, padding, card, simulated):
    simulated(card)
    assert_streaming(shape, DTYPES[dtype], offset, padding)


def test_64_bit_indexes(simulated, monkeypatch):
    simulated()
    monkeypatch.setattr(arrays, "LONG_INDEX_FROM", 1)
    assert_streaming((40, 130), np.float32, 1, 4)
    for shape, axis in (((900, 10), 1), ((3, 1001), 1), ((3, 40, 8), 1)):
        assert_softmax(placed(noise(shape, np.float32)), axis)


def array(values):
    return wb.xp.asarray(np.array(values, np.float32))


def test_other_layouts():
    values = noise((4, 6, 10), np.float32).round()
    views = (
        lambda a: a.T,
        lambda a: a[::-1, :, ::2],
        lambda a: a.transpose(1, 0, 2),
        lambda a: a[:, 1:4],
    )
    for view in views:
        x, want = view(array(values)), view(values)
        np.testing.assert_array_equal(host(wb.ops.add(x, 1).copy()), want + 1)
        assert (host(wb.ops.sum(x)), host(wb.ops.max(x))) == (want.sum(), want.max())
        assert host(wb.ops.compare(x, array(want.copy())))
        assert_softmax(x, 1)
    repeated = wb.xp.broadcast_to(array([1, 2, 3]), (5, 3))
    assert host(wb.ops.sum(repeated)) == 30
    assert_softmax(repeated)
    assert host(wb.ops.add(array(2), 1)) == 3


def test_empty_arrays():
    empty = wb.xp.zeros((3, 0), np.float32)
    assert host(wb.ops.sum(empty)) == 0 and host(wb.ops.compare(empty, empty, "lt"))
    assert wb.ops.softmax(empty).shape == wb.ops.add(empty, 1).shape == (3, 0)
    with pytest.raises(ArgumentError, match="no max"):
        wb.ops.max(empty)


def test_special_values():
    inf, nan, tiny = np.inf, np.nan, np.float32(1e-40)
    assert (
        np.isnan(host(wb.ops.max(array([1, nan, 2])))) and host(wb.ops.max(array([-inf]))) == -inf
    )
    assert host(wb.ops.max(array([0, tiny]))) == host(wb.ops.sum(array([0, tiny]))) == tiny
    pairs = [
        (nan, nan, "eq", False),
        (-0.0, 0, "eq", True),
        (tiny, 0, "eq", False),
        (tiny, 0, "gt", True),
    ]
    for a, b, relation, holds in pairs:
        assert host(wb.ops.compare(array([a]), array([b]), relation)) == holds
    rows = [[-inf, 0, 0], [-inf] * 3, [inf, 0, 0], [1e10, 1e10, 0], [-3e38, 3e38, 0]]
    want = [[0, 0.5, 0.5], [nan] * 3, [nan] * 3, [0.5, 0.5, 0], [0, 1, 0]]
    np.testing.assert_allclose(host(wb.ops.softmax(array(rows))), want, rtol=1e-6)


def test_16_bit_sums_accumulate_in_fp32():
    assert host(wb.ops.sum(wb.xp.asarray(np.ones(4096, DTYPES["bf16"])))) == 4096


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda x: wb.ops.sum(x.astype(np.float64)), "got float64"),
        (lambda x: wb.ops.sum([1.0]), "got a list"),
        (lambda x: wb.ops.add(x, x), "takes a number"),
        (lambda x: wb.ops.softmax(x, axis=1), "1 dimensions"),
        (lambda x: wb.ops.compare(x, x, "ne"), "'ne'"),
        (lambda x: wb.ops.compare(x, x[1:]), "one shape"),
    ],
)
def test_bad_calls(call, says):
    with pytest.raises(ArgumentError, match=says):
        call(array([1, 2]))


@pytest.mark.parametrize("arch", [75, 90])
def test_every_file_outside_the_puzzles_compiles(arch):
    walk = "__nv_bfloat16, Walk<8, 2, 32, false, true, 256>"
    kernels = {
        "add.cu": [f"add<{walk}>"],
        "reduce.cu": [f"reduce<{walk}, MaxOrNan, false>", f"compare<{walk}, lt, false>"],
        "softmax_rows.cu": ["rows<__half, 8, 4, 256, true, true, 256, whole>"],
        "softmax_short_rows.cu": ["short_rows<__nv_bfloat16, 10, 1, 2, false>"],
        "softmax_columns.cu": ["columns<float, 4, 8, 16, false, 256, whole>"],
        "stopwatch.cu": ["hold", "evict", "fill"],
    }
    paths = [
        *(course_root() / "cuda_src/tuned").glob("*.cu"),
        *Path(wb.__file__).parent.rglob("stopwatch.cu"),
    ]
    assert {path.name for path in paths} == kernels.keys()
    for path in paths:
        (built,) = build(
            read_source(path), kernels[path.name], Target(arch, defines=("SMALL_ARRAY",))
        )
        assert built.warnings == ()
