"""`load`, on whichever back end this machine has."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import ArgumentError, CompileError, KernelError

SCALE = "__global__ void scale(float* out, const float* x, float by, int n) { *out = *x * by + n; }"


def floats(*values):
    return wb.xp.asarray(values, dtype=np.float32)


def test_python_numbers_are_converted(cu):
    out = floats(0)
    wb.load(cu(SCALE), "scale")((1,), (1,), (out, floats(2), 10.0, 3))
    assert out.tolist() == [23]
    wb.load(cu(SCALE), "scale")(1, 1, (out, floats(2), 4, np.int64(1)))
    assert out.tolist() == [9]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({1: lambda: floats(1).astype(np.float64)}, r"const float\* x.*float32.*float64"),
        ({1: lambda: floats(1, 2, 3, 4)[::2]}, r"const float\* x.*strided view"),
        ({1: lambda: floats(1, 2, 3, 4).reshape(2, 2).T}, "strided view"),
        ({1: lambda: [1.0]}, r"const float\* x.*list"),
        ({2: lambda: floats(1)}, "float by.*needs a number"),
        ({3: lambda: 1.5}, "int n.*whole number"),
        ({3: lambda: 2**31}, "int n.*cannot hold"),
        ({3: lambda: np.int64(2**32 + 1)}, "int n.*cannot hold"),
    ],
)
def test_a_wrong_argument_is_named(cu, change, says):
    args = {0: floats(0), 1: floats(1), 2: 1.0, 3: 1} | {k: make() for k, make in change.items()}
    with pytest.raises(ArgumentError, match=says):
        wb.load(cu(SCALE), "scale")(1, 1, tuple(args.values()))


def test_a_wrong_launch_is_refused(cu):
    kernel, args = wb.load(cu(SCALE), "scale"), (floats(0), floats(1), 1.0, 1)
    with pytest.raises(ArgumentError, match="Missing: `by`, `n`"):
        kernel(1, 1, args[:2])
    for grid, block, says in (
        (0, 1, "grid"),
        (1.0, 1, "whole numbers"),
        (1, (64, 32), "2,048 threads"),
    ):
        with pytest.raises(ArgumentError, match=says):
            kernel(grid, block, args)
    with pytest.raises(ArgumentError, match="cooperative"):
        kernel(100_000, 256, args, cooperative=True)


def test_a_call_runs_the_file_and_its_headers_as_they_are_now(cu):
    cu('#include "inner.cuh"', "outer.cuh")
    cu("constexpr float kValue = 1;", "inner.cuh")
    source = '#include "outer.cuh"\n__global__ void k(float* out) { *out = kValue; }'
    kernel, out, seen = wb.load(cu(source), "k"), floats(0), []
    for text, name in (
        ("constexpr float kValue = 2;", "inner.cuh"),
        (source.replace("= k", "= -k"), "kernel.cu"),
    ):
        cu(text, name)
        kernel(1, 1, (out,))
        seen += out.tolist()
    assert seen == [2, -2]


def test_errors_and_warnings_name_the_file_and_line_every_time(cu, capsys):
    with pytest.raises(CompileError, match=r"my kernel.cu:3: .*\"oops\""):
        wb.load(cu("// one\n__global__ void k() {\n  oops();\n}", "my kernel.cu"), "k")
    cu("\n// two\nint broken = ;", "part.cuh")
    with pytest.raises(CompileError, match=r"part.cuh:\d"):
        wb.load(cu('#include "part.cuh"\n'), "k")
    for _ in range(2):  # the second time comes from the cache
        wb.load(cu("__global__ void k() {\n  int spare;\n}"), "k")
        assert "kernel.cu:2:" in capsys.readouterr().err


@pytest.mark.parametrize(
    "headers", ["math.h float.h stdint.h stdio.h", "cmath cfloat cstdint cstdio"]
)
def test_the_c_headers_and_printf_work(cu, capsys, headers):
    includes = "".join(f"#include <{name}>\n" for name in headers.split())
    source = (
        includes
        + """
        __global__ void k(uint32_t n) {
          printf("%d: %5.2f %s %u %lld %c%% %g\\n", -3, expf(1), "text", n, 1ll << 40, 'x', fminf(INFINITY, FLT_MAX));
        }
    """
    )
    wb.load(cu(source), "k")(1, 2, (7,))
    assert capsys.readouterr().out == "-3:  2.72 text 7 1099511627776 x% 3.40282e+38\n" * 2


def test_a_flood_of_printf_is_cut_off(cu, capsys):
    wb.load(cu('__global__ void k() { printf("\\033[2Jthread %d\\n", threadIdx.x); }'), "k")(
        400, 256, ()
    )
    printed = capsys.readouterr().out
    assert len(printed) < 25_000 and "cut off after 16,384" in printed and "\x1b" not in printed


def test_templates_structs_and_large_shared_memory(cu):
    path = cu("""
        struct Pair { float a; int b; };
        namespace mine {
        template <int N> __global__ void k(float* out, Pair pair) {
          extern __shared__ float slots[];
          slots[15000] = pair.a * N + pair.b;
          *out = slots[15000];
        }
        }
    """)
    out, pair = floats(0), np.array([(1.5, 4)], "f4, i4")
    wb.load(path, "mine::k<2>")(1, 1, (out, pair), shared_mem=60_004)
    assert out.tolist() == [7]


def test_an_overrun_raises_and_a_race_warns(cu, capsys):
    path = cu("__global__ void k(float* out, int at) { out[at] += 1; }")
    with pytest.raises(KernelError, match="out-of-bounds"):
        wb.load(path, "k")(1, 1, (floats(0), 1))
    wb.load(path, "k")(1, 2, (floats(0), 0))
    assert "race at line 1" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(("make", "says"), [(np.matrix, "np.matrix"), (np.ma.array, "masked")])
def test_a_matrix_and_a_masked_array_are_refused(cu, make, says):
    values = np.ones((2, 2), np.float32)
    with pytest.raises(ArgumentError, match=rf"float\* x.*{says}"):
        wb.load(cu(SCALE), "scale")(1, 1, (floats(0), make(values), 1.0, 1))
    wb.ops.sum(wb.xp.asarray(values))  # its plan must not serve the next call
    with pytest.raises(ArgumentError, match=says):
        wb.ops.sum(make(values))


def test_complex_arrays_and_numbers(cu):
    path = cu("""
        #include <cupy/complex.cuh>
        __global__ void k(complex<double>* z, const float2* pair, complex<float> by, float* real) {
          *z = complex<double>(complex<float>(pair->x, pair->y) * by);
        }
    """)
    kernel, z, pair = wb.load(path, "k"), wb.xp.zeros(1, "c16"), wb.xp.full(1, 1 + 2j, "c8")
    kernel(1, 1, (z, pair, 2j, None))
    assert z.tolist() == [-4 + 2j]
    kernel(1, 1, (z, floats(3, 4), 2, None))
    assert z.tolist() == [6 + 8j]
    with pytest.raises(ArgumentError, match="float32 or complex64, and got one of complex128"):
        kernel(1, 1, (z, z, 1, None))
    with pytest.raises(ArgumentError, match=r"real.*got one of complex64"):
        kernel(1, 1, (z, pair, 1, pair))


def test_resident_blocks_refuses_a_block_that_cannot_be(cu):
    kernel = wb.load(cu(SCALE), "scale")
    for threads, shared_mem in ((0, 0), (1025, 0), (32, -1), (1.5, 0)):
        with pytest.raises(ArgumentError):
            kernel.resident_blocks(threads, shared_mem)
