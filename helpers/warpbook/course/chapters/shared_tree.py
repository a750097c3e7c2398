"""Chapter 4: trees in shared memory."""

from collections.abc import Callable

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, edited, normal, one, pictured, sized, whole
from warpbook.course.chapters.naive_reduction import EIGHT, FRACTIONS, LARGE, SMALL
from warpbook.course.host import Host
from warpbook.course.jobs.reductions import Reduce
from warpbook.course.ladders import SUM
from warpbook.course.puzzle import Puzzle

CHAPTER = "04_shared_tree"

ONE_BLOCK = Case("eight numbers", x=EIGHT, threads=8)
SIXTEEN = pictured(16, threads=16)
FOUR_BLOCKS = one(whole, 1024)
FOUR_TILES = one(whole, 8192)
TILED = [*sized(whole, 1, 33, 257, 2047, 2049), FRACTIONS]
TREE = (
    Limit("atomics", 4, "Only one thread of each block should touch *out."),
    Limit("busiest", 40, "A tree has 8 levels. A loop over all the slots is not one."),
    Limit("shuffles", 0, "This chapter's trees live in shared memory."),
)
FULL_WARPS = Limit("shared", 256, "Hand each level's additions to threads 0, 1, 2 and so on.")
NO_CONFLICTS = Limit("conflicts", 0, "Neighbouring threads should use neighbouring slots.")


def launch_tiles(name: str, per_thread: int) -> Callable[..., None]:
    def launch(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
        blocks = ceil_div(x.size, per_thread * threads)
        cu.kernel(name)((blocks,), (threads,), (out, x, x.size))

    return launch


def launch_passes(cu: Host, out: Array, x: Array, op: str = "Sum", threads: int = 256) -> None:
    kernel = cu.kernel(f"reduce_pass<{op}>")
    while x is not out:
        blocks = ceil_div(x.size, 8 * threads)
        partials = cu.empty(blocks) if blocks > 1 else out
        kernel((blocks,), (threads,), (partials, x, x.size))
        x = partials


def passes(n: int, threads: int = 256) -> list[Case]:
    negative = normal(n, mean=-100)
    return [
        *sized(whole, n, op="Sum", threads=threads),
        Case(
            f"the max of {n:,} negative numbers",
            x=edited(negative, (-1, -2)),
            op="Max",
            threads=threads,
        ),
    ]


PUZZLES = [
    Puzzle(
        "sum_interleaved",
        CHAPTER,
        "A tree in shared memory",
        "The slots are filled. Sum them into `slots[0]`: first add neighbours, then slots 2 apart, "
        "then 4 apart. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_interleaved", 1),
        starter="// TODO: for a gap of 1, 2, 4 and so on, add slots that are that far apart.",
        cases=[ONE_BLOCK, *SMALL],
        large_cases=LARGE,
        budget=Budget(FOUR_BLOCKS, *TREE),
        picture=SIXTEEN,
        view="flow",
        hints=[
            "At gap 1, threads 0, 2, 4... work. At gap 2, threads 0, 4, 8... What is the rule?",
            "A level reads what the level before wrote, so a `__syncthreads()` goes between them.",
            "Keep the barrier outside the `if`. Every thread of the block must reach it.",
        ],
        explanation="A barrier does the job that a whole launch did in the last chapter. But the "
        "working threads are spread out: at gap 16, all eight warps still run, for one lane each.",
        ladder=SUM,
        rungs=["sum_private", "sum_global_tree"],
    ),
    Puzzle(
        "sum_strided",
        CHAPTER,
        "Full warps",
        "Keep the same additions, but let the first threads of the block do them, so that whole "
        "warps can rest. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_strided", 1),
        starter="""
            // TODO: the working threads are spread over all the warps.
            for (int gap = 1; gap < blockDim.x; gap *= 2) {
              if (t % (2 * gap) == 0) slots[t] += slots[t + gap];
              __syncthreads();
            }
        """,
        cases=[ONE_BLOCK, *SMALL],
        large_cases=LARGE,
        budget=Budget(FOUR_BLOCKS, FULL_WARPS, *TREE),
        picture=one(whole, 64, threads=64),
        view="banks",
        hints=[
            "A thread need not work on the slot with its own number.",
            "At gap 1, thread `t` should add into slot `2 * t`. And at gap 2?",
        ],
        explanation="Now at most one warp is partly idle, and the rest skip the level. But "
        "its lanes reach for slots 2, 4, 8 apart, several of which are in the same bank and "
        "must take turns.",
        ladder=SUM,
        rungs=["sum_interleaved"],
    ),
    Puzzle(
        "sum_sequential",
        CHAPTER,
        "No bank conflicts",
        "Keep the warps full, and pair the slots so that no two lanes want the same bank. `*out` "
        "starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_sequential", 1),
        starter="""
            // TODO: neighbouring threads use slots that are far apart.
            for (int gap = 1; gap < blockDim.x; gap *= 2) {
              int slot = 2 * gap * t;
              if (slot < blockDim.x) slots[slot] += slots[slot + gap];
              __syncthreads();
            }
        """,
        cases=[ONE_BLOCK, *SMALL],
        large_cases=LARGE,
        budget=Budget(FOUR_BLOCKS, NO_CONFLICTS, FULL_WARPS, *TREE),
        picture=SIXTEEN,
        view="flow",
        hints=[
            "Any pairing gives the same sum. How did `sum_global_tree` pair its elements?",
            "Start with the largest gap and halve it. The threads below the gap work.",
        ],
        explanation="Folding the array in half keeps the live slots together at the front. Thread "
        "`t` uses slots `t` and `t + half`, so a warp covers 32 different banks.",
        ladder=SUM,
        rungs=["sum_interleaved", "sum_strided"],
    ),
    Puzzle(
        "sum_eight",
        CHAPTER,
        "Eight elements a thread",
        "Before the tree, let each thread add up 8 elements of the block's tile and put that in "
        "its slot. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_eight", 8),
        starter="""
            // TODO: this covers only the first eighth of the tile.
            slots[t] = tile + t < n ? x[tile + t] : 0.0f;
        """,
        cases=[*sized(whole, 32, threads=4), *TILED],
        large_cases=LARGE,
        budget=Budget(
            FOUR_TILES,
            Limit("sectors", 1024, "On each trip, neighbours should read neighbouring elements."),
            Limit("shared", 256, "Add the 8 elements in a local variable, and fill the slot once."),
            *TREE,
        ),
        picture=pictured(16, threads=2),
        view="flow",
        hints=[
            "You have walked a tile like this before, in `add_10_coalesced`.",
            "Every one of the 8 elements needs its own guard.",
        ],
        explanation="The tree costs the same for 2,048 elements as it did for 256. Better still, "
        "a thread's 8 loads do not depend on each other, so they are all under way at once.",
        ladder=SUM,
        rungs=["sum_private", "sum_interleaved", "sum_sequential"],
    ),
    Puzzle(
        "reduce_passes",
        CHAPTER,
        "Any length, sum or max",
        "Make the tree work for any `Op`, with no atomics: each block writes its own result. Then "
        "write the host loop that repeats the pass until one number is left. `out` starts as "
        "garbage.",
        Reduce(starts_at_zero=False),
        launch_passes,
        starter="""
            // TODO: combine the tile into slots[0], as in sum_eight, but with `op`.
            slots[t] = 0.0f;
        """,
        cases=[*passes(1), *passes(33, 4), *passes(2049), *passes(1100, 4), FRACTIONS],
        large_cases=passes(2**22 + 1),
        budget=Budget(
            passes(8192)[0],
            Limit("atomics", 0, "Each block has its own output, so nothing needs an atomic."),
            Limit(
                "busiest", 80, "Each pass is a tree, and each launch has a block for every tile."
            ),
            Limit("sectors", 1040, "Read each element once, with neighbours side by side."),
        ),
        picture=pictured(32, op="Sum", threads=2),
        view="flow",
        hints=[
            "Every `a + b` of `sum_eight` becomes `op(a, b)`.",
            "The zeros in `sum_eight` were the identity of addition. What are they for a max?",
            "On the host, one pass's output is the next pass's input, with its own length.",
        ],
        explanation="A reduction needs only an operator whose order does not matter, and its "
        "identity. Each pass shrinks the array 2,048 times, so three passes suffice for billions. "
        "With no atomics the order is fixed, and the result repeats bit for bit.",
        kernel_names=["reduce_pass<Sum>", "reduce_pass<Max>"],
        ladder=SUM,
        rungs=["sum_global_tree", "sum_eight"],
        host_is_puzzle=True,
    ),
    Puzzle(
        "sum_last_warp",
        CHAPTER,
        "Bug hunt: the volatile last warp",
        "This trick is in many tutorials, and it nearly always gives the right sum. It is a race. "
        "Mend it, without bringing `__syncthreads()` back. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_last_warp", 8),
        starter="""
            // TODO: this counts on the lanes of a warp moving in step.
            __device__ void sum_last_64(volatile float* slots, int lane) {
              for (int half = 32; half > 0; half /= 2) slots[lane] += slots[lane + half];
            }
        """,
        cases=[*sized(whole, 64, threads=64), *TILED],
        large_cases=LARGE,
        budget=Budget(
            FOUR_TILES,
            Limit("barriers", 12, "The last 64 slots need only the warp to meet."),
            *TREE[:2],
        ),
        picture=pictured(64, threads=64),
        view="flow",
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
        ladder=SUM,
        rungs=["sum_eight"],
    ),
]
