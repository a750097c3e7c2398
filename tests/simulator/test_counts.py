"""The counts that budgets rest on, however a kernel spells its work."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.dtypes import dtype_of

HEADERS = '#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include "packed.cuh"\n'
DTYPES = {"float": "f4", "double": "f8", "__half2": "f2", "__nv_bfloat162": "bfloat16"}
UNARY = ("exp", "exp2", "exp10", "expm1", "tanh", "sinh", "cosh")
EXPONENTIALS = {
    "float": {f"{name}f(x[0])": 1 for name in (*UNARY, "__exp")}
    | {"powf(x[1], x[0])": 1, "__powf(x[1], x[0])": 1, "logf(x[0]) + sinf(x[1])": 0},
    "double": {f"{name}(x[0])": 1 for name in UNARY}
    | {"pow(x[1], x[0])": 1, "exp(x[0]) + exp(x[1])": 2, "log(x[0]) + sin(x[1]) / x[0]": 0},
    "__half2": {"h2exp(x[0])": 2, "T(hexp(x[0].x), x[1].y)": 1, "packed_exp2(x[0])": 2},
    "__nv_bfloat162": {"h2exp(x[0])": 2, "T(hexp(x[0].x), x[1].y)": 1},
}
PACKED_EXP2 = (
    '__half2 packed_exp2(__half2 v) { asm("ex2.approx.f16x2 %0, %0;" : "+r"((unsigned&)v)); '
    "return v; }\n"
)


@pytest.mark.parametrize("c_type", EXPONENTIALS)
def test_exponentials_count_in_any_precision(cu, c_type):
    calls = EXPONENTIALS[c_type]
    cu(PACKED_EXP2, "packed.cuh")
    path = cu(
        f"{HEADERS}using T = {c_type}; __global__ void k(T* x) {{ x += threadIdx.x * 64;\n"
        + "".join(f"x[2] = {call}; x += 3;\n" for call in calls)
        + "}"
    )
    counts = wb.simulate(path, "k", 1, 8, (np.full(1024, 2.5, dtype_of(DTYPES[c_type])),)).counts
    assert {call: counts.by_line[5 + n].exponentials / 8 for n, call in enumerate(calls)} == calls


def test_a_shuffle_of_64_bits_is_one_and_of_two_fields_is_two(cu):
    path = cu("""
        __global__ void k(double* d, long long* n, float* value, int* column) {
          int i = threadIdx.x;
          for (int by = 16; by; by /= 2) d[i] += __shfl_xor_sync(~0u, d[i], by);
          n[i] = max(n[i], __shfl_xor_sync(~0u, n[i], 1));
          float v = __shfl_xor_sync(~0u, value[i], 1); int c = __shfl_xor_sync(~0u, column[i], 1);
          if (v > value[i]) value[i] = v, column[i] = c;
          n[i] += (long long)__shfl_xor_sync(~0u, i, 2) << 32;
        }
    """)
    counts = wb.simulate(
        path, "k", 1, 64, [np.ones(64, t) for t in ("f8", "i8", "f4", "i4")]
    ).counts
    found = {n: (each.shuffles, each.wide_shuffles) for n, each in counts.by_line.items()}
    assert [found[line] for line in (3, 4, 5, 7)] == [(10, 10), (2, 2), (4, 0), (2, 0)]


def test_the_lines_of_the_busiest_thread_are_that_threads_own(cu):
    path = cu("""
        __global__ void k(volatile int* x) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i == 0) x[i] += 1;
          if (i == 70000) for (int k = 0; k < 5; ++k) x[i] = k;
          x[i] = 1;
        }
    """)
    trace = wb.simulate(path, "k", 300, 256, (np.zeros(300 * 256, np.int32),))
    lines = {n: each.busiest_thread for n, each in trace.counts.by_line.items()}
    assert (trace.counts.busiest_thread, lines[3], lines[4], lines[5]) == (6, 0, 5, 1)
