"""__constant__ and __device__ variables, on whichever back end this machine has."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.compiler.source import read_source
from warpbook.errors import ArgumentError, CompileError
from warpbook.loading import default_backend

FILE = """
__constant__ float taps[2][2];
__device__ int count = 5;
__global__ void dot(float* out) { *out = taps[0][0] + 10 * taps[1][1]; }
template <int By> __global__ void bump() { count += By; }
__global__ void look(float* out) { *out = count; }
"""


def result(kernel, **options):
    out = wb.xp.zeros(1, np.float32)
    kernel(1, 1, (out,), **options)
    return out.item()


def test_a_variable_has_its_own_type_and_shape_and_takes_host_values(cu, capsys):
    dot = wb.load(cu(FILE), "dot")
    taps, count = dot.variable("taps"), dot.variable("count")
    assert isinstance(taps, wb.xp.ndarray) and (taps.dtype, taps.shape) == (np.float32, (2, 2))
    assert (count.dtype, count.shape, count.item()) == (np.int32, (), 5)
    seen = []
    for values in ([[1, 0], [0, 2]], np.eye(2) * 3, wb.xp.full((2, 2), 4, np.float32), 5):
        dot.variable("taps")[...] = values
        seen.append(result(dot))
    assert seen == [21, 33, 44, 55] and capsys.readouterr().err == ""
    with pytest.raises(ArgumentError, match=r"`tap`\. It has `count` and `taps`"):
        dot.variable("tap")


def test_kernels_share_the_variables_whenever_they_were_loaded(cu):
    path = cu(FILE)
    bump = wb.load(path, "bump<1>")
    bump.variable("taps")[...] = 1
    bump(1, 1, ())
    look = wb.load(path.parent / ".." / path.parent.name / path.name, "look")
    assert result(look) == 6
    bump(1, 1, (), cooperative=True)
    wb.load(path, "bump<10>")(1, 1, ())
    assert (result(look), result(look, cooperative=True)) == (17, 17)
    assert result(wb.load(path, "dot")) == 11


def test_an_array_in_hand_stays_good_through_loads_and_edits(cu):
    path = cu(FILE)
    bump = wb.load(path, "bump<1>")
    row, count = bump.variable("taps")[1], bump.variable("count")
    dot = wb.load(path, "dot")
    row[1] = 2
    bump(1, 1, ())
    assert (result(dot), count.item()) == (20, 6)
    cu(FILE.replace("10 *", "100 *"))
    count[...] = 40
    assert result(dot) == 200
    row[1] = 3
    bump(1, 1, ())
    assert (result(dot), count.item(), dot.variable("count").item()) == (300, 41, 41)


def test_an_edit_keeps_what_the_user_set_and_restarts_the_rest(cu, capsys):
    path = cu(FILE)
    dot, look = wb.load(path, "dot"), wb.load(path, "look")
    dot.variable("taps")[...] = 1
    wb.load(path, "bump<1>")(1, 1, ())
    cu(FILE + "oops")
    with pytest.raises(CompileError):
        result(dot)
    cu(FILE.replace("void bump", "void renamed"))
    assert (result(dot), result(look), capsys.readouterr().err) == (11, 5, "")


def test_values_that_an_edit_drops_are_named(cu, capsys):
    look = wb.load(cu(FILE), "look")
    look.variable("taps")[...] = look.variable("count")[...] = 1
    cu(FILE.replace("[2][2]", "[3][2]").replace("= 5", "= 7"))
    assert result(look) == 7
    notes = capsys.readouterr().err
    assert "`taps` has another type or size" in notes and "`count` a new first value" in notes


def test_a_pointer_to_a_variable_follows_it_to_the_new_module(cu):
    path = cu(
        FILE + "__device__ int* at = &count;\n__global__ void via(float* out) { *out = *at; }"
    )
    via = wb.load(path, "via")
    wb.load(path, "bump<1>")(1, 1, ())
    assert result(via) == 6


def test_each_set_of_kernels_starts_afresh(cu):
    backend = default_backend()
    builds = backend.compile(read_source(cu(FILE)), ["bump<1>", "look"])
    for _ in range(2):
        kernels = backend.kernels(builds)
        kernels["bump<1>"](1, 1, ())
        assert result(kernels["look"]) == kernels["look"].variable("count").item() == 6


def test_simulate_takes_values(cu):
    path, out = cu(FILE), np.zeros(1, np.float32)
    trace = wb.simulate(path, "dot", 1, 1, (out,), variables={"taps": [[1, 0], [0, 2]]})
    assert (out[0], trace.findings) == (21, [])
    assert [each.kind for each in wb.simulate(path, "dot", 1, 1, (out,)).findings] == [
        "uninitialized"
    ]
    for wrong in ({"taps": [1, 2, 3]}, {"taps": 1j}, {"count": 1.5}, {"count": 2**40}, {"x": 1}):
        with pytest.raises(ArgumentError, match=f"variable `{next(iter(wrong))}`"):
            wb.simulate(path, "dot", 1, 1, (out,), variables=wrong)


def test_a_struct_is_set_from_a_record(cu):
    path = cu("""
        struct Line { float slope; int start; };
        __constant__ Line line;
        __global__ void k(float* out) { *out = line.start + 2 * line.slope; }
    """)
    kernel, record, out = wb.load(path, "k"), np.array((1.5, 4), "f4, i4"), np.zeros(1, np.float32)
    kernel.variable("line")[...] = record.view("V8")
    wb.simulate(path, "k", 1, 1, (out,), variables={"line": record})
    assert result(kernel) == out[0] == 7


def test_a_whole_program_keeps_the_variables_that_a_kernel_does_not_use(cu, capsys):
    program = f"#include <iostream>\n{FILE}\nint main() {{ look<<<1, 1>>>(0); std::cout << 1; }}"
    path = cu(program)
    look = wb.load(path, "look")
    look.variable("taps")[...] = 1
    dot = wb.load(path, "dot")
    cu(program.replace("= count", "= -count"))
    assert (result(look), result(dot)) == (-5, 11) and "note" not in capsys.readouterr().err
