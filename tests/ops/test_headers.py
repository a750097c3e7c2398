"""The reductions of cuda_src/include, on every type of number and with operators of one's own."""

import numpy as np
import pytest

import warpbook as wb

HEADERS = '#include <cuda_fp16.h>\n#include "block_reduce.cuh"\n#include "operators.cuh"\n'
ANY_TYPE = """
template <class T> __global__ void k(T* out, const T* x) {
  T own = x[threadIdx.x];
  T results[] = {T(warp_reduce(own, Sum())), T(warp_reduce(own, Max())),
                 block_reduce(own, Sum()), block_reduce(own, Max())};
  if (threadIdx.x == 0) for (int k = 0; k < 4; ++k) out[k] = results[k];
}
"""
STEPS = np.arange(96)
# Each is past what a float holds, or below 0 for the sake of the max's identity, or both.
NUMBERS = {
    "int": (-16_777_217 - STEPS).astype(np.int32),
    "unsigned": (16_777_217 + STEPS).astype(np.uint32),
    "short": (-200 - STEPS).astype(np.int16),
    "long long": (-(2**55) - 1 - STEPS).astype(np.int64),
    "unsigned long long": (2**55 + 1 + STEPS).astype(np.uint64),
    "double": -(2.0**900) * (1 + STEPS * 2.0**-40),
    "__half": np.where(STEPS, 0.25, 2048).astype(np.float16),  # summed in half, it stays 2048
}


@pytest.mark.parametrize("c_type", NUMBERS)
def test_reductions_are_exact_in_any_type(cu, c_type):
    x = NUMBERS[c_type]
    out = wb.xp.zeros(4, x.dtype)
    wb.load(cu(HEADERS + ANY_TYPE), f"k<{c_type}>")(1, 96, (out, wb.xp.asarray(x)))
    expected = [reduce(part.tolist()) for part in (x[:32], x) for reduce in (sum, max)]
    assert out.tolist() == np.array(expected, x.dtype).tolist()


def test_mixed_types_and_operators_of_ones_own(cu):
    source = """
        struct Min {
          static float identity() { return INFINITY; }
          float operator()(float a, float b) const { return fminf(a, b); }
        };
        struct Span { int low, high; };
        struct Join { static Span identity() { return {999, -999}; } };
        Span warp_reduce(Span own, Join) {
          return {-warp_reduce(-own.low, Max()), warp_reduce(own.high, Max())};
        }
        float2 warp_reduce(float2 own, Sum) { return {own.x, warp_reduce(own.y, Sum())}; }
        __global__ void k(double* out) {
          int t = threadIdx.x;
          double results[] = {
            Sum()(16777216.0, 1.0f), Sum()(2048.0f, __half(1.0f)), Max()(-1.5f, 0), Max()(NAN, 2.0),
            double(warp_reduce(t < 5, Sum())), double(block_reduce(t + 7, Min())),
            double(block_reduce(Span{t + 3, t}, Join()).low), warp_reduce(float2{0, 2}, Sum()).y};
          if (t == 0) for (double each : results) *out++ = each;
        }
    """
    out = wb.xp.zeros(8)
    wb.load(cu(HEADERS + source), "k")(1, 64, (out,))
    assert out.tolist() == [16_777_217, 2049, 0, 2, 5, 7, 3, 64]


@pytest.mark.parametrize(
    "own",
    [
        "template <class T, class Op> T warp_reduce(T, Op) { return 42; }",
        "template <class Op> int warp_reduce(int, Op) { return 42; }",
        "int warp_reduce(int, Sum) { return 42; }",
    ],
)
def test_a_warp_reduce_of_ones_own_is_preferred(cu, own):
    out = wb.xp.zeros(1, np.int32)
    source = f"{HEADERS}{own}\n__global__ void k(int* out) {{ *out = warp_reduce(1, Sum()); }}"
    wb.load(cu(source), "k")(1, 32, (out,))
    assert out.tolist() == [42]
