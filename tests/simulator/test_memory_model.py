"""Threads that talk through atomics and volatile: each mistake, beside the honest form of it."""

import numpy as np
import pytest

import warpbook as wb
from kernel_bodies import CLUSTER, FILLED, GROUPS, TICKET, case, check_verdict, run
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.findings import Kind
from warpbook.simulator.backend import Simulator
from warpbook.simulator.schedule import LOCKSTEP, OTHER_SCHEDULES
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

FENCE, BLOCK_FENCE = "__threadfence();", "__threadfence_block();"
CLUSTER_FENCE = 'asm volatile("fence.acq_rel.cluster;" ::: "memory");'
WAIT = "while (!atomicAdd(flags, 0)) {}"
ATOMIC = "#include <cuda/atomic>\nusing Ref = cuda::atomic_ref<int, cuda::thread_scope_device>;"
VOLATILE = "volatile int* f = flags;\n"
ARRIVE = "out[i] = 1; // here\n__syncthreads();\nif (t == 0) { __threadfence(); atomicAdd(%s, 1);"
LEAVE = "__threadfence(); }\n__syncthreads();\nflags[i + 1] = out[(i + 64) % 192];"
COUNTER = "__device__ unsigned arrived;"


def hand_over(release=FENCE, wait=WAIT, acquire=FENCE, read="*out", flag="atomicExch(flags, 1);"):
    """From thread 0 to the grid's thread 64."""
    return (
        f"if (i == 0) {{ *out = 5; {release} {flag} }} // here\n"
        f"if (i == 64) {{ {wait} {acquire} out[1] = {read}; }}"
    )


def between_blocks(kind, body, **launch):
    return case(kind, body, **{"blocks": 2, **launch})


CASES = {
    "a hand-over": between_blocks(None, hand_over()),
    "no fence for the reader": between_blocks("race", hand_over(acquire="")),
    "a volatile read instead": between_blocks(
        None, hand_over(acquire="", read="*(volatile float*)out")
    ),
    "the reader's fence too early": between_blocks("race", hand_over(wait=FENCE, acquire=WAIT)),
    "the reader's fence too narrow": between_blocks("race", hand_over(acquire=BLOCK_FENCE)),
    "block fences in a block": case(None, hand_over(BLOCK_FENCE, acquire=BLOCK_FENCE), threads=96),
    "a narrow fence after a wide one": between_blocks(None, hand_over(FENCE + BLOCK_FENCE)),
    "a cluster fence in a cluster": case(None, hand_over(CLUSTER_FENCE), **CLUSTER),
    "a cluster fence between clusters": between_blocks("race", hand_over(CLUSTER_FENCE)),
    "a flag never looked at": between_blocks(
        "race", hand_over(wait="out[2] = atomicAdd(flags, 0);")
    ),
    "a count never looked at": between_blocks(
        "race", hand_over(wait="atomicAdd(flags, 2);", flag="atomicAdd(flags, 1);")
    ),
    "a flag looked at once": between_blocks(
        "race", hand_over(wait="if (!atomicAdd(flags, 0)) __nanosleep(9);")
    ),
    "a read only if the flag is up": between_blocks(
        None, hand_over(wait="if (!atomicAdd(flags, 0)) return;")
    ),
    "a plain store of the flag": between_blocks("race", hand_over(flag="*flags = 1;")),
    "release and acquire": between_blocks(
        None,
        hand_over(
            "",
            "while (!Ref(*flags).load(cuda::memory_order_acquire)) {}",
            "",
            flag="Ref(*flags).store(1, cuda::memory_order_release);",
        ),
        head=ATOMIC,
    ),
    "release and relaxed": between_blocks(
        "race",
        hand_over(
            "",
            "while (!Ref(*flags).load(cuda::memory_order_relaxed)) {}",
            "",
            flag="Ref(*flags).store(1, cuda::memory_order_release);",
        ),
        head=ATOMIC,
    ),
    "block atomics across blocks": between_blocks("race", "atomicAdd_block(out, 1.0f); // here"),
    "block atomics in each block": between_blocks(None, "atomicAdd_block(out + blockIdx.x, 1.0f);"),
    "the highest block as the last": between_blocks(
        "race",
        "if (t) return;\nout[blockIdx.x] = 1; // here\n__threadfence();\n"
        "if (atomicAdd(flags, 1) < 99 && blockIdx.x == 1) { __threadfence(); out[9] = *out; }",
    ),
    "a reset that ignores the ticket": between_blocks(
        "race", "if (t == 0) { atomicAdd(flags, 1); if (blockIdx.x == 1) *flags = 0; } // here"
    ),
    "a reset after a barrier": between_blocks(
        None,
        f"__shared__ bool last;\nif (t == 0) last = {TICKET};\n__syncthreads();\n"
        "if (last && t == 9) *flags = 0;",
    ),
    "a barrier by hand": case(
        None, ARRIVE % "flags" + "while (atomicAdd(flags, 0) < 3) {}" + LEAVE, blocks=3
    ),
    "a barrier that does not wait": case(
        "race", ARRIVE % "flags" + "if (atomicAdd(flags, 0) < 3) __nanosleep(9);" + LEAVE, blocks=3
    ),
    "a barrier for one launch only": case(
        "race",
        ARRIVE % "&arrived" + "while (atomicAdd(&arrived, 0) < 3) {}" + LEAVE,
        blocks=3,
        head=COUNTER,
    ),
    "a barrier that another kernel resets": case(
        None,
        ARRIVE % "&arrived" + "while (atomicAdd(&arrived, 0) < 3) {}" + LEAVE,
        blocks=3,
        head=COUNTER + "\n__global__ void start() { arrived = 0; }",
    ),
    "a volatile tree": case(
        "race",
        FILLED + "volatile float* v = s;\n"
        "for (int h = blockDim.x / 2; h; h /= 2) if (t < h && v[t + h] > 0) v[t] = 1; // here",
    ),
    "a volatile tree in global memory": case(
        "race",
        VOLATILE
        + "for (int h = blockDim.x / 2; h; h /= 2) if (t < h && !f[t + h]) f[t] = 1; // here",
    ),
    "a volatile scan": case(
        "race",
        "__shared__ volatile int v[64];\nv[t] = 1; // here\n"
        "if (t == 0) { for (int k = 0; k < blockDim.x; ++k) if (!v[k]) return; *out = 1; }",
    ),
    "a volatile broadcast": case(
        "race", "__shared__ volatile bool go;\nif (t == 0) go = true; // here\nif (go) out[i] = 1;"
    ),
    "a volatile bound": case(
        "race",
        "__shared__ volatile int n;\nif (t == 0) n = 3; // here\n"
        "for (int k = 0; k < n; ++k) out[i] += 1;",
    ),
    "a shared flag that ends a search": case(
        None,
        "__shared__ volatile int found;\nif (t == 0) found = 0;\n__syncthreads();\n"
        "for (int k = t; k < 256 && !found; k += 64) if (x[k] > 1) found = 1;",
    ),
    "an early out": between_blocks(None, VOLATILE + "if (*f) return;\nif (x[i] > 1) *f = 1;"),
    "a look before the atomic": between_blocks(
        None, VOLATILE + "if (f[t % 4] < i) atomicMax(flags + t % 4, i);"
    ),
    "a volatile clear beside atomics": between_blocks(
        "race", "if (i == 0) *(volatile float*)out = 0; // here\natomicAdd(out, 1.0f);"
    ),
    "a lock with a volatile release": case(
        None,
        VOLATILE
        + f"if (t < 2) {{ while (atomicCAS(flags, 0, 1)) {{}} {FENCE} *out += 1; {FENCE} *f = 0; }}",
        blocks=3,
    ),
    "each block in its turn": case(
        None,
        VOLATILE
        + f"if (t == 0) {{ while (*f != blockIdx.x) {{}} {FENCE} *out += 1; {FENCE} *f = blockIdx.x + 1; }}",
        blocks=7,
    ),
    "decoupled look-back": case(
        None,
        VOLATILE
        + """if (t) return;
        int b = blockIdx.x, before = 0;
        f[b] = 4 + (b ? 1 : 2);
        for (int p = b - 1; p >= 0; --p) {
          int status = f[p];
          while (status == 0) status = f[p];
          before += status >> 2;
          if (status & 2) break;
        }
        f[b] = 4 * (before + 1) + 2;
        assert(before == b);""",
        blocks=9,
    ),
    "a swap that is tried once": between_blocks(
        "race", "int seen = *flags; // here\natomicCAS(flags, seen, seen + 1);"
    ),
    "a read before a swap loop": between_blocks(
        "race",
        "out[i] = *flags; // here\nint seen = 0, was;\n"
        "do { was = seen; seen = atomicCAS(flags, was, was + 1); } while (seen != was);",
    ),
    "waiting for a later batch": case(
        None,
        "if (i == 99999) atomicExch(flags, 1);\nif (i == 0) " + WAIT,
        blocks=100,
        threads=1024,
    ),
    "waiting for more than a card holds": case(
        "unsupported",
        f"if (i == 299999) atomicExch(flags, 1);\nif (i == 0) {WAIT} // here",
        blocks=300,
        threads=1024,
    ),
    "a reduction over two warps": case(
        None,
        "auto tile = cg::tiled_partition<64>(cg::this_thread_block());\n"
        "out[i] = cg::reduce(tile, x[i], cg::plus<float>());\n"
        "if (atomicAdd(flags, 1) == 0) flags[1] = 1;",
        head=GROUPS + "#include <cooperative_groups/reduce.h>",
        threads=128,
    ),
    "a barrier only when debugging": case(
        "race",
        "__shared__ float s[64];\ns[t] = x[i]; // here\n"
        "#ifdef __CUDACC_DEBUG__\n__syncthreads();\n#endif\nout[i] = s[63 - t];",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name, cu):
    check_verdict(cu, *CASES[name])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no fence for the reader", "after the flag is read"),
        ("a cluster fence between clusters", "fence is too narrow"),
        ("block atomics across blocks", "atomicAdd_block"),
        ("a volatile broadcast", "`volatile` makes no thread wait"),
        ("the highest block as the last", "in reverse order"),
        ("a barrier for one launch only", "in a second launch"),
    ],
)
def test_the_message_fits_what_was_seen(name, words, cu):
    _, body, launch = CASES[name]
    assert words in run(cu, body, **launch)[0].findings[0].message


def launch_with(search, path, blocks, threads):
    trace, out = Trace(), np.zeros(blocks * threads + 1, np.int32)
    simulator = Simulator(trace.add, search=search)
    kernels = simulator.kernels(simulator.compile(read_source(path), ["kernel"]))
    kernels["kernel"](blocks, threads, (out,))
    return trace, out


def kernel(cu, body):
    return cu(
        "__global__ void kernel(int* out) {\n"
        f"int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}"
    )


def test_each_schedule_gives_its_own_order_and_the_same_one_every_time(cu):
    path = kernel(cu, "out[1 + atomicAdd(out, 1)] = i;")
    lockstep, reverse, serial, seeded, again = (
        launch_with(Search(schedules=(each,)), path, 9, 64)[1][1:].tolist()
        for each in (LOCKSTEP, *OTHER_SCHEDULES, OTHER_SCHEDULES[-1])
    )
    assert lockstep == sorted(reverse) == sorted(serial) == sorted(seeded) == list(range(9 * 64))
    assert (reverse[0], reverse[-1]) == (9 * 64 - 1, 0)
    assert seeded == again
    assert seeded not in (lockstep, reverse, serial)


def test_one_block_after_another_lets_a_block_finish_first(cu):
    path = kernel(cu, "atomicAdd(out, 1);\n__syncthreads();\nout[1 + i] = atomicAdd(out, 0);")
    _, out = launch_with(Search(schedules=OTHER_SCHEDULES[1:2]), path, 4, 64)
    assert out[1::64].tolist() == [64, 128, 192, 256]


@pytest.mark.parametrize(("blocks", "threads"), [(1, 32), (40, 64)])
def test_a_total_cleared_by_an_atomic_is_wrong_in_reverse(blocks, threads, cu):
    path = kernel(cu, "if (i == 0) atomicExch(out, 0);\natomicAdd(out, 1);")
    trace, out = launch_with(Search(), path, blocks, threads)
    assert trace.communicates
    assert out[0] == blocks * threads
    assert launch_with(Search(schedules=OTHER_SCHEDULES[:1]), path, blocks, threads)[1][0] == 1


@pytest.mark.parametrize("body", ["out[i] = 1;", "atomicAdd(out, i);"])
def test_a_total_that_nobody_reads_is_no_communication(body, cu):
    assert not launch_with(Search(), kernel(cu, body), 2, 32)[0].communicates


def test_a_second_launch_leaves_no_mark(cu):
    path = cu("__device__ int n;\n__global__ void kernel(int* out) { *out = atomicAdd(&n, 1); }")
    out = np.full(1, -1, np.int32)
    assert wb.simulate(path, "kernel", 1, 1, (out,)).findings == []
    assert out[0] == 0


@pytest.mark.parametrize("kind", [Kind.ENDLESS, Kind.UNSUPPORTED])
def test_a_step_limit_claims_no_proof(kind, cu):
    path = kernel(cu, "for (int k = 1; k != out[0]; k += 2) out[1 + i] += k;")
    (finding,) = launch_with(Search(step_limit=5000, over_limit=kind), path, 1, 32)[0].findings
    assert (finding.kind, finding.lines) == (kind, (3,))
    assert "after 5,000 steps" in finding.message
    assert "may be endless, or only long" in finding.message


def test_the_optimized_build_is_searched_where_it_waits_less(cu):
    body = "__shared__ int s[64];\ns[i] = i;\n#ifdef CAREFUL\n__syncthreads();\n#endif\nout[i] = s[63 - i];"
    targets = Target(), Target(debug=True, defines=("CAREFUL",))
    trace = Trace()
    builds = build(read_source(kernel(cu, body)), ["kernel"], *targets)
    Simulator(trace.add).kernels(builds)["kernel"](1, 64, (np.zeros(64, np.int32),))
    (finding,) = trace.findings
    assert (finding.kind, finding.lines) == (Kind.RACE, (4, 8))
    assert "in the optimized build" in finding.message
