"""Kernels whose sectors and bank conflicts are known, by hand and from Nsight Compute."""

import sys

import numpy as np

import warpbook as wb

THREADS = 64

# name: (type, index of thread t, guard, sectors, bank conflicts), for two warps
PATTERNS = {
    "neighbours": ("float", "t", "true", 8, 0),
    "off_by_one": ("float", "t + 1", "true", 10, 0),
    "reversed": ("float", "63 - t", "true", 8, 0),
    "stride_2": ("float", "2 * t", "true", 16, 2),
    "stride_3": ("float", "3 * t", "true", 24, 0),
    "stride_8": ("float", "8 * t", "true", 64, 14),
    "stride_32": ("float", "32 * t", "true", 64, 62),
    "stride_33": ("float", "33 * t", "true", 64, 0),
    "some_lanes": ("float", "4 * t", "t % 32 < 20", 20, 4),
    "tile_of_rows": ("float", "t / 8 * 64 + t % 8", "true", 8, 6),
    "shorts": ("short", "t", "true", 4, 0),
    "shorts_stride_4": ("short", "4 * t", "true", 16, 2),
    "doubles": ("double", "t", "true", 16, 0),
    "doubles_stride_2": ("double", "2 * t", "true", 32, 4),
    "quads": ("float4", "t", "true", 32, 0),
    "quads_stride_2": ("float4", "2 * t", "true", 64, 8),
}

SOURCE = "".join(
    f"""
extern "C" __global__ void {name}(void* out, const void* x) {{
  __shared__ {kind} slots[2200];
  int t = threadIdx.x, i = {index};
  if ({guard}) slots[i] = static_cast<const {kind}*>(x)[i];
  __syncthreads();
  if ({guard}) static_cast<{kind}*>(out)[i] = slots[i];
}}
"""
    for name, (kind, index, guard, _, _) in PATTERNS.items()
)


def simulated_counts(path, name):
    out, x = np.zeros(9000, np.float32), np.ones(9000, np.float32)
    trace = wb.simulate(path, name, 1, THREADS, (out, x))
    assert trace.findings == []
    counts = trace.counts
    return [
        counts.load_sectors,
        counts.store_sectors,
        counts.load_conflicts,
        counts.store_conflicts,
    ]


if __name__ == "__main__":  # what the profiler runs
    arrays = [wb.xp.asarray(np.ones(9000, np.float32)) for _ in range(2)]
    for pattern in PATTERNS:
        wb.load(sys.argv[1], pattern)(1, THREADS, arrays)
    arrays[0].get()
