"""Arguments, a file's variables, and the launches that an H100 refuses."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.compiler.source import read_source
from warpbook.errors import ArgumentError, TooLargeError
from warpbook.simulator.backend import Simulator

VARIABLES = """
    #include <cuda_fp16.h>
    __constant__ float taps[3];
    __constant__ float zeros[2] = {0, 0};
    namespace table { __device__ __half halves[2][3]; }
    namespace { __device__ int count = 5; }
    __device__ float4 quads[2];
    __device__ int* where;
    constexpr int kThree = 3;
    __constant__ const int kFixed[2] = {1, 2};
    __global__ void set(float* out) { __shared__ int s; s = kThree; count += s; where = &count; }
    __global__ void get(float* out) { *out = *where + zeros[threadIdx.x] + kFixed[threadIdx.x]; }
    __global__ void filter(float* out) { *out = taps[0] + taps[1] + (float)table::halves[1][2]; }
"""
HUNGRY = """
    __global__ void k(float* x, int n) {
      float v[128];
      _Pragma("unroll") for (int k = 0; k < 128; ++k) v[k] = x[k];
      for (int i = 0; i < n; ++i)
        _Pragma("unroll") for (int k = 0; k < 128; ++k) v[k] = v[k] * v[(k + 1) % 128] + 1;
      _Pragma("unroll") for (int k = 0; k < 128; ++k) x[k] = v[k];
    }
"""
TILED = """
    __global__ void k(float* x) {
      __shared__ float s[10240];
      s[threadIdx.x] = 1;
      __syncthreads();
      *x = s[blockDim.x - 1 - threadIdx.x];
    }
"""


def kernels_of(path, *names):
    findings = []
    simulator = Simulator(lambda trace: findings.extend(trace.findings))
    return simulator.kernels(simulator.compile(read_source(path), names)), findings


def test_arguments_go_by_position(cu):
    path = cu("""
        __global__ void k(float* out, const float* a, const float* b) { *out = *a - *b; }
        __global__ void k(float*, const float*, const float*);
    """)
    out, a, b = (np.full(1, value, np.float32) for value in (0, 5, 3))
    assert wb.simulate(path, "k", 1, 1, (out, a, b)).findings == []
    assert [out[0], a[0], b[0]] == [2, 5, 3]


def test_an_empty_view_does_not_part_two_that_overlap(cu):
    path = cu("__global__ void k(int* a, int* none, int* b) { a[2] = 7; b[1] = b[0]; }")
    a = np.zeros(4, np.int32)
    assert wb.simulate(path, "k", 1, 1, (a, a[1:][:0], a[2:])).findings == []
    assert a.tolist() == [0, 0, 7, 7]


def test_a_small_view_does_not_hide_a_large_array(cu):
    z = np.zeros(2**28, np.float32)
    with pytest.raises(TooLargeError, match="1,073,741,824 bytes"):
        wb.simulate(cu("__global__ void k(float* a, float* b) {}"), "k", 1, 1, (z, z[:8]))


def test_kernels_of_one_file_share_its_variables(cu):
    kernels, findings = kernels_of(cu(VARIABLES), "set", "get", "filter")
    out = np.zeros(1, np.float32)
    kernels["set"](1, 1, (out,))
    kernels["get"](1, 1, (out,))
    assert (findings, out[0], kernels["get"].variable("count")) == ([], 9, 8)


def test_variables_have_their_own_type_and_shape(cu):
    kernels, _ = kernels_of(cu(VARIABLES), "set", "get", "filter")
    declared = {each.name: (each.dtype, each.shape) for each in kernels["get"].declared_variables()}
    assert declared == {
        "taps": (np.float32, (3,)),
        "zeros": (np.float32, (2,)),
        "table::halves": (np.float16, (2, 3)),
        "count": (np.int32, ()),
        "quads": (np.float32, (2, 4)),
        "where": (np.uint64, ()),
    }


def test_a_constant_is_unset_until_the_host_sets_it(cu):
    kernels, findings = kernels_of(cu(VARIABLES), "set", "get", "filter")
    kernel, out = kernels["filter"], np.zeros(1, np.float32)
    kernel(1, 1, (out,))
    assert [each.kind for each in findings] == ["uninitialized"]
    assert "taps[0]" in findings.pop().message
    kernel.variable("taps")[...] = [2, 0, 0]
    kernel.variable("table::halves")[1, 2] = 0.5
    kernel(1, 1, (out,))
    assert (findings, out[0]) == ([], 2.5)


def test_a_block_that_needs_too_many_registers_is_refused(cu):
    kernel = kernels_of(cu(HUNGRY), "k")[0]["k"]
    with pytest.raises(ArgumentError, match=r"needs 1\d\d registers"):
        kernel(1, 1024, (np.zeros(128, np.float32), 0))
    assert (kernel.resident_blocks(256), kernel.resident_blocks(1024)) == (132, 0)


def test_static_and_dynamic_shared_memory_add_up(cu):
    kernel, x = kernels_of(cu(TILED), "k")[0]["k"], np.zeros(1, np.float32)
    with pytest.raises(ArgumentError, match="245,760 bytes of shared memory"):
        kernel(1, 32, (x,), shared_mem=200 << 10)
    assert [kernel.resident_blocks(32, extra) for extra in (0, 59_040)] == [5 * 132, 2 * 132]
    with pytest.raises(ArgumentError, match="661 blocks on the card at once, and 660 fit"):
        kernel(661, 32, (x,), cooperative=True)
    with pytest.raises(ArgumentError):
        kernel.resident_blocks(0)


def test_a_cluster_of_32_is_refused(cu):
    path = cu("__global__ void __cluster_dims__(32, 1, 1) k() {}")
    with pytest.raises(ArgumentError, match="An H100 allows 16"):
        wb.simulate(path, "k", 32, 32, ())
