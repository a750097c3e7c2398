import tracemalloc

import numpy as np
import pytest

import access_patterns
import warpbook as wb
from warpbook.errors import TooLargeError

TREE = """
    __global__ void k(float* out, const float* x) {
      __shared__ float s[256];
      int t = threadIdx.x;
      s[t] = x[blockIdx.x * 256 + t];
      __syncthreads();
      for (int h = blockDim.x / 2; h > 0; h /= 2) {
        if (t < h) s[t] += s[t + h];
        __syncthreads();
      }
      float v = __shfl_sync(~0u, s[0], 0);
      if (t == 0) atomicAdd(out, v);
    }
"""


@pytest.mark.parametrize("name", access_patterns.PATTERNS)
def test_sectors_and_bank_conflicts(name, cu):
    *_, sectors, conflicts = access_patterns.PATTERNS[name]
    counts = access_patterns.simulated_counts(cu(access_patterns.SOURCE), name)
    assert counts == [sectors, sectors, conflicts, conflicts]


def test_counts_by_line(cu):
    out = np.zeros(1, np.float32)
    counts = wb.simulate(cu(TREE), "k", 2, 256, (out, np.ones(512, np.float32))).counts
    assert out[0] == 512
    load, tree = counts.by_line[4], counts.by_line[7]
    assert (load.load_requests, load.load_sectors, load.load_widths) == (16, 64, {4: 512})
    assert (tree.shared_store_requests, tree.divergent_branches) == (2 * 12, 2 * 5)
    assert [counts.by_line[line].barriers for line in (5, 8)] == [2, 16]
    assert (counts.by_line[10].shuffles, counts.by_line[11].atomics, counts.barriers) == (16, 2, 18)


def test_an_in_place_update_happens_once_and_views_alias(cu):
    path = cu(
        "__global__ void k(float* a, const float* b) { a[threadIdx.x] = b[threadIdx.x] + 1; }"
    )
    x = np.zeros(9, np.float32)
    assert wb.simulate(path, "k", 1, 8, (x, x)).findings == []
    assert x.tolist() == [1] * 8 + [0]
    assert [finding.kind for finding in wb.simulate(path, "k", 1, 8, (x[1:], x[:-1])).findings] == [
        "race"
    ]


def test_three_dimensions(cu):
    path = cu("""
        __global__ void k(int* out) {
          int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
          int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          out[block * 30 + thread] = __shfl_sync(~0u, block, 0) * 30 + thread;
        }
    """)
    out = np.zeros(720, np.int32)
    assert wb.simulate(path, "k", (2, 3, 4), (5, 3, 2), (out,)).findings == []
    assert out.tolist() == list(range(720))


def test_a_launch_past_the_limits_is_refused_with_its_size(cu):
    path, out = cu(TREE), np.zeros(1, np.float32)
    with pytest.raises(TooLargeError, match=r"268,435,456 threads.*33,554,432"):
        wb.simulate(path, "k", 2**20, 256, (out, out))
    with pytest.raises(TooLargeError, match=r"1,073,741,828 bytes.*268,435,456"):
        wb.simulate(path, "k", 1, 256, (out, np.zeros(2**28, np.float32)))


def test_memory_stays_under_a_gibibyte_at_2_to_the_24(cu):
    path = cu("""
        __global__ void k(float* out, float* x) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          out[i] += x[i];
        }
    """)
    tracemalloc.start()
    out, x = np.zeros(2**24, np.float32), np.ones(2**24, np.float32)
    trace = wb.simulate(path, "k", 2**16, 256, (out, x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert trace.findings == [] and out.all()
    assert peak < 1 << 30
