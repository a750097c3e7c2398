"""What a file's own build provides: macros, header folders, and the choice among overloads."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.compiler.source import read_source
from warpbook.errors import ArgumentError, CompileError

NEEDS_MACROS = """#include <torch/extension.h>
__global__ void k(T* out) { out[threadIdx.x] = N; }
"""
OVERLOADS = """
__global__ void k(float* out) { *out = 1; }
__global__ void k(float* out, int value) { *out = value; }
template <class T> __global__ void t(T* out) { *out = 3; }
template <class T> __global__ void t(T* out, T value) { *out = value; }
"""


def test_each_set_of_defines_is_a_build_of_its_own(cu):
    path, out = cu(NEEDS_MACROS), wb.xp.zeros(2, np.float32)
    three, half = (wb.load(path, "k", defines={"T": "float", "N": n}) for n in (3, 0.5))
    three(1, 2, (out,))
    half(1, 1, (out,))
    assert out.tolist() == [0.5, 3]
    sources = [read_source(path, defines=each) for each in (None, {}, {"N": 1}, {"N": 2})]
    assert len({each.digest for each in sources}) == 3
    assert len({each.code_digest for each in sources}) == 3


def test_ndebug_reaches_assert(cu):
    path = cu("#include <assert.h>\n__global__ void k() { assert(threadIdx.x); }")
    assert wb.simulate(path, "k", 1, 1, ()).findings
    assert not wb.simulate(path, "k", 1, 1, (), defines={"NDEBUG": True}).findings


def test_a_missing_macro_says_how_to_set_it(cu):
    with pytest.raises(CompileError, match=r'defines=\{"N": value\}'):
        wb.load(cu(NEEDS_MACROS), "k", defines={"T": "float"})
    with pytest.raises(CompileError) as error:
        wb.load(cu("__global__ void k(int* out) { *out = N; }"), "k")
    assert "defines" not in str(error.value)


@pytest.mark.parametrize("defines", [["N"], {"N=1": 1}, {"N": "1\n2"}, {"N": None}, {"N": "\\"}])
def test_bad_defines_are_refused(cu, defines):
    with pytest.raises(ArgumentError, match="defines"):
        wb.load(cu(NEEDS_MACROS), "k", defines=defines)


def test_headers_come_from_include(cu, tmp_path):
    folder, out = tmp_path / "common", np.zeros(1, np.int32)
    folder.mkdir()
    (folder / "size.h").write_text("#define SIZE 7")
    path = cu("#include <size.h>\n__global__ void k(int* out) { *out += SIZE; }")
    wb.simulate(path, "k", 1, 1, (out,), include=[folder])
    out = wb.xp.asarray(out)
    wb.load(path, "k", include=str(folder))(1, 1, (out,))
    assert out.tolist() == [14]


@pytest.mark.parametrize(
    ("name", "more", "value"),
    [("k(float*)", (), 1), ("k(float* out, int value)", (2,), 2), ("t<float>(float*)", (), 3)],
)
def test_parameters_choose_an_overload(cu, name, more, value):
    out = np.zeros(1, np.float32)
    wb.simulate(cu(OVERLOADS), name, 1, 1, (out, *more))
    assert out[0] == value


def test_an_overloaded_name_lists_the_choices(cu):
    with pytest.raises(CompileError, match=r'"k\(float\* out\)" or "k\(float\* out, int value\)"'):
        wb.load(cu(OVERLOADS), "k")


def test_pytorch_s_halves_work_under_the_macros_of_its_builds(cu):
    path = cu("""#include <torch/extension.h>
        __global__ void k(at::Half* x) { *x = *x * float(at::BFloat16(1.5f)); }""")
    off = ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
    x = np.array([3], np.float16)
    wb.simulate(path, "k", 1, 1, (x,), defines={f"__CUDA_NO_{each}__": 1 for each in off})
    assert x[0] == 4.5
