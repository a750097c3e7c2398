"""Small kernels with a known verdict.

A body is the inside of a kernel with `float* out`, `const float* x`, `int* flags`, and t and i for
the thread's index in its block and in the grid. A fault must be reported on a line marked `here`.
"""

import numpy as np

import warpbook as wb

GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"
SLOTS = "__shared__ float s[64];\n"
FILLED = SLOTS + "s[t] = x[i];\n__syncthreads();\n"
TICKET = "atomicAdd(flags, 1) == gridDim.x - 1"
CLUSTER = {"head": GROUPS, "attributes": "__cluster_dims__(2, 1, 1)", "blocks": 2}


def case(kind, body, **launch):
    return kind, body, launch


def run(cu, body, head="", attributes="", blocks=1, threads=64, n=256, **launch):
    cu("__device__ void meet() { __syncthreads(); }", "meet.cuh")
    source = (
        f"{head}\n__global__ void {attributes} kernel(float* out, const float* x, int* flags) {{\n"
        f"int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{body}\n}}\n"
    ).lstrip()
    x = np.random.default_rng(0).standard_normal(n, np.float32)
    args = (np.zeros(n, np.float32), x, np.zeros(n, np.int32))
    marked = {number for number, line in enumerate(source.split("\n"), 1) if "// here" in line}
    return wb.simulate(cu(source), "kernel", blocks, threads, args, **launch), marked


def check_verdict(cu, kind, body, launch):
    trace, marked = run(cu, body, **launch)
    if kind is None:
        assert trace.findings == [], trace.findings
    else:
        assert any(f.kind == kind and marked & set(f.lines) for f in trace.findings), trace.findings
