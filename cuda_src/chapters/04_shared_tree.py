"""Chapter 4: trees in shared memory."""

from dataclasses import replace

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import (
    SUM,
)
from warpbook.jobs.launches import launch_tiles
from warpbook.jobs.sums import Reduce
from warpbook.problem.budget import Budget
from warpbook.problem.cases import digits, sized
from warpbook.problem.conditions import Conditions, powers_of_two
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

EIGHT, SIXTEEN = digits(8, threads=8), digits(16, threads=16)
ONE_EACH = Conditions(threads=powers_of_two(most=256))
EIGHT_EACH = replace(ONE_EACH, tile=lambda threads: 8 * threads)
TREE = {"atomics": 4, "busiest": 40, "shuffles": 0}  # for four blocks


def launch_passes(cu: Host, out: Array, x: Array, op: str = "Sum", threads: int = 256) -> None:
    kernel = cu.kernel(f"reduce_pass<{op}>")
    while x is not out:
        blocks = ceil_div(x.size, 8 * threads)
        partials = cu.empty(blocks) if blocks > 1 else out
        kernel((blocks,), (threads,), (partials, x, x.size))
        x = partials


PUZZLES = [
    Puzzle(
        Problem(
            "sum_interleaved.cu",
            launch=launch_tiles("sum_interleaved", 1),
            reference=Reduce(starts_at_zero=True),
            sizes=[EIGHT],
            conditions=ONE_EACH,
            budget=Budget(1024, **TREE),
            picture=SIXTEEN,
            view="flow",
            timed_sizes=SUM,
        ),
        title="A tree in shared memory",
        task="The slots are filled. Sum them into `slots[0]`: first add neighbours, then slots 2 "
        "apart, then 4 apart. `*out` starts at 0.",
        starter="// TODO: for a gap of 1, 2, 4 and so on, add slots that are that far apart.",
        hints=[
            "At gap 1, threads 0, 2, 4... work. At gap 2, threads 0, 4, 8... What is the rule?",
            "A level reads what the level before wrote, so a `__syncthreads()` goes between them.",
            "Keep the barrier outside the `if`. Every thread of the block must reach it.",
        ],
        explanation="A barrier does the job that a whole launch did in the last chapter. But the "
        "working threads are spread out: at gap 16, all eight warps still run, for one lane each.",
        rungs=["sum_private", "sum_global_tree"],
    ),
    Puzzle(
        Problem(
            "sum_strided.cu",
            launch=launch_tiles("sum_strided", 1),
            reference=Reduce(starts_at_zero=True),
            sizes=[EIGHT],
            conditions=ONE_EACH,
            budget=Budget(1024, shared=256, **TREE),
            picture=sized(64, threads=64),
            view="banks",
            timed_sizes=SUM,
        ),
        title="Full warps",
        task="Keep the same additions, but let the first threads of the block do them, so that "
        "whole warps can rest. `*out` starts at 0.",
        starter="""
            // TODO: the working threads are spread over all the warps.
            for (int gap = 1; gap < blockDim.x; gap *= 2) {
              if (t % (2 * gap) == 0) slots[t] += slots[t + gap];
              __syncthreads();
            }
        """,
        hints=[
            "A thread need not work on the slot with its own number.",
            "At gap 1, thread `t` should add into slot `2 * t`. And at gap 2?",
        ],
        explanation="Now at most one warp is partly idle, and the rest skip the level. But "
        "its lanes reach for slots 2, 4, 8 apart, several of which are in the same bank and "
        "must take turns.",
        rungs=["sum_interleaved"],
    ),
    Puzzle(
        Problem(
            "sum_sequential.cu",
            launch=launch_tiles("sum_sequential", 1),
            reference=Reduce(starts_at_zero=True),
            sizes=[EIGHT],
            conditions=ONE_EACH,
            budget=Budget(1024, conflicts=0, shared=256, **TREE),
            picture=SIXTEEN,
            view="flow",
            timed_sizes=SUM,
        ),
        title="No bank conflicts",
        task="Keep the warps full, and pair the slots so that no two lanes want the same bank. "
        "`*out` starts at 0.",
        starter="""
            // TODO: neighbouring threads use slots that are far apart.
            for (int gap = 1; gap < blockDim.x; gap *= 2) {
              int slot = 2 * gap * t;
              if (slot < blockDim.x) slots[slot] += slots[slot + gap];
              __syncthreads();
            }
        """,
        hints=[
            "Any pairing gives the same sum. How did `sum_global_tree` pair its elements?",
            "Start with the largest gap and halve it. The threads below the gap work.",
        ],
        explanation="Folding the array in half keeps the live slots together at the front. Thread "
        "`t` uses slots `t` and `t + half`, so a warp covers 32 different banks.",
        rungs=["sum_interleaved", "sum_strided"],
    ),
    Puzzle(
        Problem(
            "sum_eight.cu",
            launch=launch_tiles("sum_eight", 8),
            reference=Reduce(starts_at_zero=True),
            sizes=[digits(16, threads=2)],
            conditions=EIGHT_EACH,
            budget=Budget(8192, sectors=1024, shared=256, **TREE),
            picture=digits(16, threads=2),
            view="flow",
            timed_sizes=SUM,
        ),
        title="Eight elements a thread",
        task="Before the tree, let each thread add up 8 elements of the block's tile and put that "
        "in its slot. `*out` starts at 0.",
        starter="""
            // TODO: this covers only the first eighth of the tile.
            slots[t] = tile + t < n ? x[tile + t] : 0.0f;
        """,
        hints=[
            "You have walked a tile like this before, in `add_10_coalesced`.",
            "Every one of the 8 elements needs its own guard.",
        ],
        explanation="The tree costs the same for 2,048 elements as it did for 256. Better still, "
        "a thread's 8 loads do not depend on each other, so they are all under way at once.",
        rungs=["sum_private", "sum_interleaved", "sum_sequential"],
    ),
    Puzzle(
        Problem(
            "reduce_passes.cu",
            launch=launch_passes,
            reference=Reduce(starts_at_zero=False),
            conditions=replace(EIGHT_EACH, variants=[{"op": "Sum"}, {"op": "Max"}]),
            budget=Budget(sized(8192, op="Sum"), atomics=0, busiest=80, sectors=1040),
            picture=digits(32, op="Sum", threads=2),
            view="flow",
            timed_sizes=SUM,
            kernels=["reduce_pass<Sum>", "reduce_pass<Max>"],
        ),
        title="Any length, sum or max",
        task="Make the tree work for any `Op`, with no atomics: each block writes its own result. "
        "Then write the host loop that repeats the pass until one number is left. `out` starts as "
        "garbage.",
        starter="""
            // TODO: combine the tile into slots[0], as in sum_eight, but with `op`.
            slots[t] = 0.0f;
        """,
        hints=[
            "Every `a + b` of `sum_eight` becomes `op(a, b)`.",
            "The zeros in `sum_eight` were the identity of addition. What are they for a max?",
            "On the host, one pass's output is the next pass's input, with its own length.",
        ],
        explanation="A reduction needs only an operator whose order does not matter, and its "
        "identity. Each pass shrinks the array 2,048 times, so three passes suffice for billions. "
        "With no atomics the order is fixed, and the result repeats bit for bit.",
        rungs=["sum_global_tree", "sum_eight"],
        host_is_puzzle=True,
    ),
    Puzzle(
        Problem(
            "sum_last_warp.cu",
            launch=launch_tiles("sum_last_warp", 8),
            reference=Reduce(starts_at_zero=True),
            sizes=[digits(64, threads=64)],
            conditions=replace(EIGHT_EACH, threads=powers_of_two(least=64, most=256)),
            budget=Budget(8192, barriers=12, **TREE),
            picture=digits(64, threads=64),
            view="flow",
            timed_sizes=SUM,
        ),
        title="Bug hunt: the volatile last warp",
        task="This trick is in many tutorials, and it nearly always gives the right sum. It is a "
        "race. Mend it, without bringing `__syncthreads()` back. `*out` starts at 0.",
        starter="""
            // TODO: this counts on the lanes of a warp moving in step.
            __device__ void sum_last_64(volatile float* slots, int lane) {
              for (int half = 32; half > 0; half /= 2) slots[lane] += slots[lane + half];
            }
        """,
        hints=[
            "At `half` = 16, lane 0 reads slot 16. What is lane 16 doing to that slot meanwhile?",
            "`__syncwarp()` is a barrier for one warp. It orders the levels, but not the reads and "
            "writes within one level.",
            "Let only the lanes below `half` work, and keep the `__syncwarp()` outside the `if`.",
        ],
        explanation="`volatile` makes every access really happen. It does not say when. "
        "Since 2017, the lanes of a warp may run apart, and only `__syncwarp()` brings them "
        "together. The guard matters as much: without it, a lane overwrites a slot that another "
        "still needs.",
        rungs=["sum_eight"],
    ),
]
