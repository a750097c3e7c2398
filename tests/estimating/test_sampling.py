"""A sample, scaled up, counts what a whole simulation counts."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import ArgumentError, KernelError, TooLargeError
from warpbook.estimating import arrays, meter
from warpbook.estimating.work import Space

HEAD = """
__device__ __noinline__ float walk(const float* x, int n) {{ float s = 0; for (int k = 0; k < n; ++k) s += x[k]; return s; }}
__global__ void k(float* out, const float* x, int n) {{
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  float s = 0;
  {}
  out[i] = s;
}}
"""
N = 3000
LOOPS = {
    "upward": "for (int k = 0; k < n; ++k) s += x[k];",
    "downward": "for (int k = n - 1; k >= 0; k -= 3) s += x[k];",
    "unsigned": "for (unsigned k = n; k-- > 0;) s += x[k];",
    "64 bits": "for (size_t k = t; k < n; k += 2) s += x[k];",
    "pointer": "for (const float* p = x; p != x + n; ++p) s += *p;",
    "by block": "for (int k = t; k < n * (blockIdx.x + 1) / 40; ++k) s += x[k];",
    "by thread": "for (int k = 0; k < 20 * t; ++k) s += x[k];",
    "nested": "for (int a = 0; a < n / 50; ++a) for (int b = 0; b < n / 30; ++b) s = s * 0.5f + x[a + b];",
    "triangle": "for (int a = 0; a < n / 20; ++a) for (int b = 0; b < a; ++b) s = s * 0.5f + x[b];",
    "wrapping": "for (int k = 0, j = 0; k < n; ++k) { s += x[j * 20]; if (++j == 150) j = 0; }",
    "barriers": "for (int k = 0; k < n / 4; ++k) { s += x[k + t]; __syncthreads(); }",
    "function": "for (int a = 0; a < n / 100; ++a) s += walk(x + a, n / 10);",
    "no early end": "for (int k = 0; k < n; ++k) { if (x[k] > 9) break; s += x[k]; }",
    "early end": "for (int k = 0; k < n; ++k) { if (x[k + t] > 3.5f) break; s += x[k + t]; }",
    "sets up indexes": "__shared__ int at[3000]; if (t == 0) for (int k = 0; k < n; ++k) at[k] = k; __syncthreads(); s = x[at[t * 40 + 200]];",
}


def work_of(*launch, **settings):
    (only,) = wb.estimate(*launch, **settings).launches
    return only.work


@pytest.mark.parametrize("loop", LOOPS)
def test_loops_of_every_form(loop, cu):
    x = np.random.default_rng(0).uniform(-4, 4, N).astype(np.float32)
    launch = (cu(HEAD.format(LOOPS[loop])), "k", 40, 64, (np.zeros(40 * 64, np.float32), x, N))
    loads = [s for s in work_of(*launch).sites if s.space == Space.GLOBAL and s.kind == "load"]
    whole = wb.simulate(*launch).counts
    assert sum(site.requests for site in loads) == pytest.approx(whole.load_requests, rel=0.04)
    assert sum(site.sectors for site in loads) == pytest.approx(whole.load_sectors, rel=0.04)


@pytest.mark.parametrize(
    ("test", "trips", "chosen", "error"),
    [
        ("j == 500", 1000, 1, 0.01),
        ("j % 100 == 7", 1000, 10, 0.01),
        ("j >= 100 && j < 450", 1000, 350, 0.05),
        ("j >= 100000 && j < 450000", 1_000_000, 350_000, 0.15),
    ],
)
def test_work_on_some_trips(test, trips, chosen, error, cu):
    loop = f"for (int j = 0; j < n; ++j) {{ s = s * s + 1; if ({test}) for (int q = 0; q < n / 10 + 900; ++q) s = s * s + 2; }}"
    args = (np.zeros(32, np.float32), np.zeros(2, np.float32), trips)
    flops = wb.estimate(cu(HEAD.format(loop)), "k", 1, 32, args).flops[4] / 32
    assert flops == pytest.approx(2 * (trips + chosen * (trips // 10 + 900)), rel=error)


@pytest.mark.parametrize(("period", "remainder"), [(4, 2), (8, 3), (8, 5), (16, 0), (3, 1)])
def test_work_in_some_blocks(period, remainder, cu):
    loop = f"if (blockIdx.x % {period} == {remainder}) for (int j = 0; j < n; ++j) s = s * s + 1;"
    args = (arrays.zeros(1 << 22), np.zeros(1, np.float32), 1000)
    flops = wb.estimate(cu(HEAD.format(loop)), "k", 1 << 14, 256, args).flops[4]
    assert flops == pytest.approx(2000 * (1 << 22) / period, rel=0.2)


def test_the_machine_code_is_counted_as_the_assembler_unrolled_it(cu):
    args = (arrays.zeros(1), arrays.noise(1 << 28), 1 << 28)
    work = work_of(cu(HEAD.format(LOOPS["upward"])), "k", 1, 1, args)

    def issued(opcode):
        counts = (
            n for block, n in work.issued.items() for op in block.operations if op.opcode == opcode
        )
        return sum(counts)

    assert issued("LDG") == issued("FADD") == pytest.approx(1 << 28)
    assert issued("BRA") < (1 << 28) / 6  # the PTX has one for every four


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("out[i] = x[i];", 2),
        ("out[i] = x[i] + x[i + n] + x[i + 2 * n] + x[i + 1];", 2),  # neighbours share rows
        ("out[i] = x[col * n + row];", 2),  # and sectors
        ("out[i] = x[i] + x[n * n - 1 - i];", 3),
    ],
)
def test_bytes_from_dram(body, passes, cu):
    path = cu(f"""
        __global__ void k(float* out, const float* x, int n) {{
          int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y, i = row * n + col;
          {body}
        }}""")
    n = 8192
    args = (arrays.zeros(n * n), arrays.noise(n * n + 2 * n), n)
    estimate = wb.estimate(path, "k", (n // 32, n // 8), (32, 8), args)
    assert estimate.dram_bytes == pytest.approx(passes * 4 * n * n, rel=0.07)


def test_arrays_are_left_as_they_were(cu):
    path = cu(
        "__global__ void k(float* x, int* n) { x[blockIdx.x] += 1; atomicAdd(n, 1); x[blockIdx.x] *= 2; }"
    )
    x, n = np.arange(1000, dtype=np.float32), np.zeros(1, np.int32)
    wb.estimate(path, "k", 1000, 1, (x, n))
    assert (x == np.arange(1000)).all() and n[0] == 0
    with pytest.raises(KernelError, match=r"x\[1000\]"):
        wb.estimate(path, "k", 1001, 1, (x, n))
    assert (x == np.arange(1000)).all() and n[0] == 0


def test_a_large_stand_in_holds_noise_for_a_kernel(cu):
    path = cu(
        "__global__ void k(int* out, const float* x) { int i = blockIdx.x * 256 + threadIdx.x; if (x[i] > 2) out[i] = 1; }"
    )
    work = work_of(
        path, "k", 1 << 20, 256, (arrays.zeros(1 << 28, np.int32), arrays.noise(1 << 28))
    )
    (stores,) = (site for site in work.sites if site.kind == "store")
    assert stores.bytes == pytest.approx(4 * (1 << 28) / 4, rel=0.15)


def test_a_loop_that_cannot_be_sampled_is_refused(cu, monkeypatch):
    monkeypatch.setattr(meter, "MAX_EFFORT", 20_000)
    path = cu("__global__ void k(float* x) { float v = 0; while (v < 1e7f) v += 1; *x = v; }")
    with pytest.raises(TooLargeError, match="too long to estimate, at line 1"):
        wb.estimate(path, "k", 1, 1, (np.zeros(1, np.float32),))


def test_a_wait_for_a_block_that_was_left_out_is_not_called_endless(cu):
    path = cu(
        "__global__ void k(volatile int* done) { if (blockIdx.x) while (!done[blockIdx.x - 1]); done[blockIdx.x] = 1; }"
    )
    with pytest.raises(TooLargeError, match="not in the sample"):
        wb.estimate(path, "k", 4096, 1, (np.zeros(4096, np.int32),))


def test_a_launch_that_a_card_refuses_has_no_estimate(cu):
    path = cu(
        "__global__ void k(float* x) { __shared__ float s[10000]; s[threadIdx.x] = 1; __syncthreads(); *x = s[1]; }"
    )
    with pytest.raises(ArgumentError, match="shared memory"):
        wb.estimate(path, "k", 1, 32, (np.zeros(1, np.float32),), shared_mem=200 << 10)
