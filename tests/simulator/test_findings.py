"""Each kind of fault, beside correct kernels that look much like it."""

import pytest

from kernel_bodies import CLUSTER, FILLED, GROUPS, SLOTS, TICKET, case, check_verdict, run

PUBLISH = "if (t == 0) out[blockIdx.x] = x[i]; // here\n"
COLLECT = "{ __threadfence(); for (int b = 0; b < gridDim.x; ++b) out[200] += out[b]; } // here\n"
LOCKED = "if (t == 0) {{ while (atomicCAS(flags, 0, 1)) {{}} {fence} *out += x[i]; // here\n {fence} atomicExch(flags, 0); }}"
NEIGHBOUR = "float* theirs = cg::this_cluster().map_shared_rank(s, blockIdx.x ^ 1);\n"
MEET = "cg::this_cluster().sync();\n"


CASES = {
    "no guard": case("out-of-bounds", "out[i + 200] = 1; // here"),
    "before the start": case("out-of-bounds", "out[i] = x[i - 1]; // here"),
    "unsigned wrap": case("out-of-bounds", FILLED + "out[i] = s[threadIdx.x - 1]; // here"),
    "shared overrun": case("out-of-bounds", FILLED + "out[i] = s[t + 1]; // here"),
    "local overrun": case(
        "out-of-bounds", "float a[4] = {};\na[t % 40] = 1; // here\nout[i] = a[1];"
    ),
    "constant overrun": case(
        "out-of-bounds", "out[i] = k[t]; // here", head="__constant__ float k[8];"
    ),
    "null pointer": case("out-of-bounds", "out[i] = *(float*)(size_t)flags[0]; // here"),
    "dynamic in elements": case(
        "out-of-bounds", "extern __shared__ float d[];\nd[t] = 1; // here", shared_mem=64
    ),
    "dynamic in bytes": case(None, "extern __shared__ float d[];\nd[t] = 1;", shared_mem=256),
    "wide tail": case("out-of-bounds", "out[i] = ((const float4*)x)[t + 1].w; // here"),
    "odd float4": case(
        "misaligned", "if (t < 8) ((float4*)(out + 1))[t] = {1, 2, 3, x[t]}; // here"
    ),
    "odd double": case("misaligned", FILLED + "out[i] = *(double*)(s + 1); // here"),
    "lost update": case("race", "*out += x[i]; // here"),
    "two writers": case("race", "*out = x[i]; // here"),
    "two blocks write": case("race", "out[t] = x[i]; // here", blocks=2),
    "across batches": case(
        "race", "if (i == 0 || i == 99999) *out = i; // here", blocks=1600, n=102_400
    ),
    "shift in place": case("race", FILLED + "if (t < 63) s[t] = s[t + 1]; // here"),
    "shift through a register": case(
        None, FILLED + "float v = s[63 - t];\n__syncthreads();\ns[t] = v;"
    ),
    "no barrier": case("race", SLOTS + "s[t] = x[i]; // here\nout[i] = s[63 - t]; // here"),
    "one shared scalar": case(
        "race", "__shared__ float k;\nif (t == 0) k = 2; // here\nout[i] = k; // here"
    ),
    "an earlier reader": case(
        "race",
        FILLED + "float v = t == 40 ? s[0] : 0; // here\nif (t == 0) s[0] += 1;\nout[i] = v;",
    ),
    "syncwarp between warps": case(
        "race", SLOTS + "s[t] = 1; // here\n__syncwarp();\nout[i] = s[t ^ 32];"
    ),
    "syncwarp in a warp": case(None, SLOTS + "s[t] = 1;\n__syncwarp();\nout[i] = s[t ^ 31];"),
    "half a syncwarp": case(
        "race", SLOTS + "s[t] = 1; // here\n__syncwarp(0xffffu << (t & 16));\nout[i] = s[t ^ 16];"
    ),
    "within that half": case(
        None, SLOTS + "s[t] = 1;\n__syncwarp(0xffffu << (t & 16));\nout[i] = s[t ^ 8];"
    ),
    "syncwarp in both arms": case(
        None,
        SLOTS
        + "if (t & 1) { s[t] = 1; __syncwarp(); } else { s[t] = x[i]; __syncwarp(); }\nout[i] = s[t ^ 1];",
    ),
    "a shuffle is no fence": case(
        "race",
        SLOTS + "s[t] = 1; // here\nout[i] = __shfl_xor_sync(~0u, x[i], 1);\nout[i] += s[t ^ 1];",
    ),
    "volatile tail": case(
        "race",
        FILLED
        + "volatile float* v = s;\nif (t < 32) for (int h = 32; h; h /= 2) v[t] += v[t + h]; // here",
    ),
    "bytes of one word": case(
        None, "__shared__ char c[64];\nc[t] = t;\n__syncthreads();\nout[i] = c[63 - t];"
    ),
    "a word over bytes": case(
        "race", "__shared__ int w[16];\n((char*)w)[t] = t; // here\nout[i] = w[t / 4];"
    ),
    "cleared beside atomics": case(
        "race", "if (i == 0) *out = 0; // here\natomicAdd(out, 1.0f);", blocks=2
    ),
    "read beside atomics": case(
        "race",
        "atomicAdd(flags, 1);\n__threadfence();\n__syncthreads();\nout[i] = *flags; // here",
        blocks=2,
    ),
    "one value from all": case(None, "if (x[i] > 0) *flags = 1;", blocks=3),
    "a polled flag": case(
        None,
        "volatile int* f = flags;\nfor (int k = i; k < 256 && !*f; k += 128) if (x[k] > 1) *f = 1;",
        blocks=2,
    ),
    "a seeded swap": case(
        None,
        "int seen = *flags, was;\ndo { was = seen; seen = atomicCAS(flags, was, was + t); } while (seen != was);",
        blocks=2,
    ),
    "a ticket, unfenced": case("race", PUBLISH + f"if (t == 0 && {TICKET})\n" + COLLECT, blocks=4),
    "a ticket, fenced": case(
        None, PUBLISH + f"__threadfence();\nif (t == 0 && {TICKET})\n" + COLLECT, blocks=4
    ),
    "a ticket, block fence": case(
        "race", PUBLISH + f"__threadfence_block();\nif (t == 0 && {TICKET})\n" + COLLECT, blocks=4
    ),
    "a fence too early": case(
        "race", "__threadfence();\n" + PUBLISH + f"if (t == 0 && {TICKET})\n" + COLLECT, blocks=4
    ),
    "another thread's ticket": case(
        None,
        PUBLISH + f"__threadfence();\n__syncthreads();\nif (t == 40 && {TICKET})\n" + COLLECT,
        blocks=4,
    ),
    "a ticket across batches": case(
        None,
        f"if (t == 0) {{ out[blockIdx.x] = 1; __threadfence(); if ({TICKET}) {{ __threadfence(); out[2000] = out[0] + out[1599]; }} }}",
        blocks=1600,
        n=102_400,
    ),
    "the last ticket resets": case(None, f"if (t == 0 && {TICKET}) *flags = 0;", blocks=4),
    "the first ticket resets": case(
        "race", "if (t == 0 && atomicAdd(flags, 1) == 0) *flags = 0; // here", blocks=4
    ),
    "a lock": case(None, LOCKED.format(fence="__threadfence();"), blocks=4),
    "a lock, unfenced": case("race", LOCKED.format(fence=""), blocks=4),
    "waiting for a later block": case(
        None,
        "volatile int* f = flags;\nif (i == 64) { *out = 5; __threadfence(); *f = 1; }\nif (i == 0) { while (!*f) {} __threadfence(); out[1] = *out; }",
        blocks=2,
    ),
    "volatile alone": case(
        "race",
        "volatile int* f = flags;\nif (i == 64) { *out = 5; *f = 1; } // here\nif (i == 0) { while (!*f) {} out[1] = *out; }",
        blocks=2,
    ),
    "grid barrier": case(
        None,
        "out[i] = 1;\ncg::this_grid().sync();\nflags[i] = out[255 - i];\ncg::this_grid().sync();\nout[i] = 2;",
        head=GROUPS,
        blocks=4,
        cooperative=True,
    ),
    "block barrier for a grid": case(
        "race",
        "out[i] = 1; // here\n__syncthreads();\nflags[i] = out[255 - i];",
        blocks=4,
        cooperative=True,
    ),
    "cluster exchange": case(
        None, SLOTS + "s[t] = 1;\n" + MEET + NEIGHBOUR + "out[i] = theirs[t];\n" + MEET, **CLUSTER
    ),
    "cluster exits early": case(
        "race", SLOTS + "s[t] = 1;\n" + MEET + NEIGHBOUR + "out[i] = theirs[t]; // here", **CLUSTER
    ),
    "cluster not started": case(
        "race", SLOTS + NEIGHBOUR + "theirs[t] = 1; // here\n" + MEET, **CLUSTER
    ),
    "unset sum": case(
        "uninitialized",
        "float sum;\nfor (int k = 0; k < 4; ++k) sum += x[k]; // here\nout[i] = sum;",
    ),
    "set in one arm": case(
        "uninitialized", "float v;\nif (t < 9) v = x[i];\nout[i] = v + 1; // here"
    ),
    "used in that arm": case(
        None, "float v;\nif (t < 9) v = x[i];\n__syncthreads();\nif (t < 9) out[i] = v;"
    ),
    "unset slot": case(
        "uninitialized",
        SLOTS + "if (t < 60) s[t] = 1;\n__syncthreads();\nout[i] = fmaxf(s[63 - t], 0); // here",
    ),
    "unset slot, dropped": case(
        None,
        SLOTS
        + "if (t < 60) s[t] = 1;\n__syncthreads();\nfloat v = s[t];\nout[i] = t < 60 ? v : 0;",
    ),
    "unset histogram": case(
        "uninitialized",
        "__shared__ int h[4];\natomicAdd(h + t % 4, 1);\n__syncthreads();\nflags[i] = h[0]; // here",
    ),
    "unset branch": case("uninitialized", SLOTS + "if (s[t] > 0) out[i] = 1; // here"),
    "unset index": case("uninitialized", "int a[4];\na[0] = 1;\nout[i] = x[a[t % 4] & 7]; // here"),
    "bit fields": case(
        None,
        "Bits b;\nb.low = t;\nb.high = 1;\nflags[i] = sum(b);",
        head="struct Bits { int low : 8, high : 9; };\n__device__ int sum(Bits& b) { return b.low + b.high; }",
    ),
    "coalesced threads": case(
        None, "if (t % 3 == 0) flags[i] = cg::coalesced_threads().size();", head=GROUPS
    ),
    "atomic_ref": case(
        None,
        "cuda::atomic_ref<float, cuda::thread_scope_device>(*out).fetch_add(1);",
        head="#include <cuda/atomic>",
        blocks=2,
    ),
    "no return": case(
        "uninitialized",
        "out[i] = f(t);",
        head="__device__ float f(int t) { if (t) return 1; } // here",
    ),
    "absent lanes": case(
        "uninitialized", "out[i] = __shfl_down_sync(~0u, x[i], 4); // here", threads=20
    ),
    "exited lanes": case(
        "uninitialized", "if (t >= 50) return;\nout[i] = __shfl_xor_sync(~0u, x[i], 16); // here"
    ),
    "two barriers": case(
        "barrier",
        "if (t < 9) {\n__syncthreads(); // here\nout[i] = 1;\n} else {\n__syncthreads();\n}",
    ),
    "barrier in the if": case(
        "barrier",
        "for (int h = 32; h; h /= 2) if (t < h) {\nout[i] += 1;\n__syncthreads(); // here\n}",
    ),
    "uneven trips": case(
        "barrier", "for (int k = t; k < 100; k += 64) {\n__syncthreads(); // here\n}\nout[i] = 1;"
    ),
    "a call in the if": case(
        "barrier", "if (t < 32) meet(); // here\nout[i] = 1;", head='#include "meet.cuh"'
    ),
    "early return": case(
        None, SLOTS + "if (t >= 40) return;\ns[t] = 1;\n__syncthreads();\nout[i] = s[39 - t];"
    ),
    "whole blocks differ": case(
        None, "if (blockIdx.x) { __syncthreads(); }\nout[i] = 1;\n__syncthreads();", blocks=2
    ),
    "plain grid sync": case("barrier", "cg::this_grid().sync(); // here", head=GROUPS, blocks=2),
    "not in the mask": case("warp-mask", "out[i] = __shfl_sync(0xff, x[i], 0); // here"),
    "named, but at a barrier": case(
        "warp-mask", "if (t < 16) out[i] = __shfl_sync(~0u, x[i], 0); // here\n__syncthreads();"
    ),
    "named, but works on": case(
        "warp-mask", "float v = x[i];\nif (t < 16) v = __shfl_sync(~0u, v, 0); // here\nout[i] = v;"
    ),
    "masks disagree": case(
        "warp-mask",
        "out[i] = __shfl_sync(t % 32 < 16 ? 0xffffu : ~0u, x[i], 0); // here\n__syncthreads();",
    ),
    "a mask from a ballot": case(
        None,
        "unsigned m = __ballot_sync(~0u, t % 32 < 9);\nif (t % 32 < 9) out[i] = __shfl_sync(m, x[i], 0);",
    ),
    "an assert": case("assert", "assert(t != 33); // here"),
    "a trap": case("assert", "if (t == 3) __trap(); // here"),
    "no step": case("endless", "for (int k = 0; k < 9; k += flags[0]) out[i] += 1; // here"),
    "a forgotten stride": case(
        "endless",
        "float sum = 0;\nfor (int k = i; k < 50000;) { sum += x[k]; out[k] = sum; } // here",
        blocks=4,
        n=50_000,
    ),
    "some threads never leave": case(
        "endless", "while (x[i] > 0) out[i] += 1; // here\n__syncthreads();\nflags[i] = 1;"
    ),
    "a counter that goes round": case(
        "endless", "for (int k = 0; k < 300 + flags[0]; k = (k + 1) % 100) out[i] += k; // here"
    ),
    "a lock that is kept": case(
        "endless",
        "if (t == 0) while (atomicCAS(flags, 0, 1)) {} // here\n__syncthreads();",
        blocks=3,
    ),
    "a counter in memory": case(None, "volatile int* k = flags + i;\nwhile (*k < 300) *k += 1;"),
    "an end that comes through memory": case(
        None, "volatile int* done = flags + i;\nfor (int k = 0; !*done; ++k) *done = k / 300;"
    ),
    "an inner loop, again and again": case(
        None, "for (int k = 0; k < 40; ++k)\nfor (int j = 0; j < 33 + flags[0]; ++j) out[i] += j;"
    ),
    "waiting for the clock": case(
        None, "long long start = clock64();\nwhile (clock64() - start < 20000000) {}"
    ),
    "the outer loop": case(
        "endless", "while (flags[0] == 0) { // here\nfor (int k = 0; k < 9; ++k) out[i] += 1;\n}"
    ),
    "a long loop": case(
        None,
        "float v = 0;\nfor (int k = 0; k < 50000 + flags[0]; ++k) v = v * 0.5f + 1;\nout[i] = v;",
    ),
    "recursion": case(
        "unsupported",
        "flags[i] = f(t % 5);",
        head="__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); } // here",
    ),
    "malloc": case("unsupported", "flags[i] = malloc(4) != nullptr; // here"),
    "a texture": case("unsupported", "out[i] = tex1Dfetch<float>(flags[0], t); // here"),
    "a function pointer": case(
        "unsupported",
        "out[i] = (t & 1 ? f : g)(x[i]); // here",
        head="__device__ __noinline__ float f(float v) { return v; }\n__device__ __noinline__ float g(float v) { return -v; }",
    ),
    "a matrix instruction": case(
        "unsupported",
        'asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(t)); // here\nflags[i] = t;',
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name, cu):
    check_verdict(cu, *CASES[name])


def test_a_race_names_its_threads_its_place_and_its_cure(cu):
    trace, _ = run(cu, SLOTS + "if (t == 3) s[7] = 1;\nif (t == 40) out[0] = s[7];")
    (finding,) = trace.findings
    assert finding.lines == (4, 5)
    for part in ("Thread 3 writes s[7]", "thread 40 reads it", "__syncthreads()"):
        assert part in finding.message
