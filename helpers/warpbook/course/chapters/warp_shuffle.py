"""Chapter 5: values passed from lane to lane."""

from collections.abc import Callable

import numpy as np

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, edited, fixed, normal, one, pictured, sized, whole
from warpbook.course.chapters.naive_reduction import FRACTIONS, LARGE, SMALL
from warpbook.course.chapters.shared_tree import launch_tiles
from warpbook.course.host import Host
from warpbook.course.jobs.maps import SubtractWarpMax
from warpbook.course.jobs.reductions import Argmax, Reduce
from warpbook.course.ladders import SUM
from warpbook.course.puzzle import Puzzle

CHAPTER = "05_warp_shuffle"

TWO_BLOCKS = one(whole, 8192, blocks=2)
NO_SHARED = Limit("shared", 0, "Shuffles pass values from register to register.")
PACKED = [*sized(whole, 1, 3, 33, 1023, 1025), FRACTIONS, *sized(whole, 5003, blocks=2)]


def launch_filling(name: str, per_thread: int) -> Callable[..., None]:
    def launch(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
        blocks = blocks or min(ceil_div(x.size, per_thread * threads), 8 * cu.multiprocessors)
        cu.kernel(name)((blocks,), (threads,), (out, x, x.size))

    return launch


def launch_argmax(cu: Host, out: Array, x: Array) -> None:
    rows, cols = x.shape
    cu.kernel("argmax")((rows,), (32,), (out, x, cols))


def launch_repeatable(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    blocks = blocks or min(ceil_div(x.size, 4 * threads), 8 * cu.multiprocessors)
    partials = cu.empty(blocks)
    cu.kernel("sum_repeatable")((blocks,), (threads,), (out, x, x.size, partials))


def each_column_wins(rng: np.random.Generator) -> np.ndarray:
    return (rng.random((70, 70)) + np.eye(70)).astype(np.float32)


PUZZLES = [
    Puzzle(
        "sum_warp",
        CHAPTER,
        "A tree in registers",
        "Each lane holds one number in `sum`. Bring the warp's total to lane 0 with "
        "`__shfl_down_sync`. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_tiles("sum_warp", 1),
        starter="// TODO: five steps, in each of which a lane adds the sum of a higher lane.",
        cases=[one(whole, 32, threads=32), *SMALL],
        large_cases=LARGE,
        budget=Budget(
            one(whole, 1024),
            NO_SHARED,
            Limit("atomics", 32, "Only lane 0 of each warp should touch *out."),
            Limit("busiest", 2, "Each lane reads its own element, and gets the rest by shuffle."),
            Limit("shuffles", 192, "Halve the distance each time: five shuffles cover 32 lanes."),
        ),
        picture=pictured(32, threads=32),
        view="flow",
        hints=[
            "It is the tree of `sum_sequential`, with lanes in place of slots.",
            "`__shfl_down_sync(kAllLanes, sum, 16)` returns the `sum` of the lane 16 higher.",
            "No `if`: every lane must make every call, even once its own result is of no use.",
        ],
        explanation="A shuffle waits for the lanes in its mask, so it needs no barrier. The "
        "upper lanes end with junk, which does no harm because nobody asks for it.",
        ladder=SUM,
        rungs=["sum_atomic", "sum_sequential"],
    ),
    Puzzle(
        "warp_butterfly",
        CHAPTER,
        "The butterfly",
        "Every lane needs the largest value of its warp, not only lane 0. Do it in five shuffles. "
        "`out` starts as garbage.",
        SubtractWarpMax(),
        launch_tiles("warp_butterfly", 1),
        starter="""
            // TODO: this brings the largest value to lane 0 only.
            for (int distance = 16; distance > 0; distance /= 2) {
              largest = fmaxf(largest, __shfl_down_sync(kAllLanes, largest, distance));
            }
        """,
        cases=[
            *sized(normal, 64, 1, 31, 33, 1000),
            Case("300 negative numbers", x=normal(300, mean=-50)),
        ],
        large_cases=sized(normal, 2**20 + 1),
        budget=Budget(
            one(normal, 1024),
            NO_SHARED,
            Limit("shuffles", 160, "Five for each warp, with no sixth to pass the result around."),
            Limit("busiest", 2, "Each lane reads its own element, and gets the rest by shuffle."),
        ),
        picture=Case(
            "0 to 31 in a mixed order", x=fixed([13 * k % 32 for k in range(32)]), threads=32
        ),
        view="flow",
        hints=[
            "In a shuffle down, values travel one way. What if two lanes swapped theirs?",
            "`__shfl_xor_sync(mask, value, d)` reads from lane `lane ^ d`, which reads from you.",
        ],
        explanation="After a step, both lanes of a pair know the pair's result. After five, all 32 "
        "know the warp's. It costs no more than the one-way tree, whose idle lanes ran anyway.",
    ),
    Puzzle(
        "sum_block",
        CHAPTER,
        "A block reduce",
        "Write `block_sum`: reduce within each warp, pass the warps' sums through shared memory, "
        "and reduce those. `*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_filling("sum_block", 1),
        starter="""
            // TODO: this is the sum of one warp only.
            return warp_reduce(value, Sum());
        """,
        cases=[
            *SMALL,
            *(one(whole, 1100, threads=threads) for threads in (32, 96, 1024)),
            *sized(whole, 5003),
        ],
        large_cases=LARGE,
        budget=Budget(
            TWO_BLOCKS,
            Limit("barriers", 4, "One barrier is enough, between the two warp reductions."),
            Limit("atomics", 2, "Pass the warps' sums through shared memory, with plain stores."),
            Limit("shared", 48, "Only one value from each warp goes through shared memory."),
            Limit("busiest", 30, "The warps do the adding, with shuffles."),
        ),
        picture=pictured(64, threads=64),
        view="flow",
        hints=[
            "A block has at most 32 warps, so their sums fit the lanes of one warp.",
            "Lane 0 of warp `w` writes slot `w`. After a barrier, lane `w` of warp 0 reads it.",
            "With fewer than 32 warps, some slots are never written. Those lanes bring a 0.",
        ],
        explanation="Each layer uses the cheapest link that reaches far enough: registers within a "
        "thread, shuffles within a warp, shared memory within a block, an atomic within the grid.",
        ladder=SUM,
        rungs=["sum_private", "sum_eight", "sum_warp"],
    ),
    Puzzle(
        "argmax",
        CHAPTER,
        "Where is the largest?",
        "Reduce pairs of a value and its column. In a tie the lower column wins. `out` starts as "
        "garbage.",
        Argmax(),
        launch_argmax,
        starter="""
            __device__ Candidate better(Candidate a, Candidate b) {
              // TODO: return the winner.
              return b;
            }

            // Every lane calls it. Lane 0 gets the best of the warp.
            __device__ Candidate warp_best(Candidate own) {
              // TODO: a tree of shuffles.
              return own;
            }
        """,
        cases=[
            *sized(normal, (1, 1), (3, 31), (3, 33)),
            Case("70 rows, each with its largest in another column", x=each_column_wins),
            Case("rows with many ties", x=whole(20, 100)),
            Case("rows of negative numbers", x=normal(4, 20, mean=-50)),
            Case("a row of -inf", x=edited(normal(1, 40), (slice(None), -np.inf))),
        ],
        large_cases=sized(normal, (1000, 4099)),
        budget=Budget(
            one(normal, (4, 256)),
            NO_SHARED,
            Limit("shuffles", 48, "Five steps, with two shuffles each."),
            Limit("busiest", 10, "The lanes share the row, and meet by shuffle."),
        ),
        picture=pictured((2, 16)),
        view="threads",
        hints=[
            "`better` plays the part that `+` played. Write it first, ties included.",
            "A shuffle moves one number. Shuffle both fields, and build a `Candidate` from them.",
        ],
        explanation="What a reduction carries need not be a number. The tie rule is what makes "
        "`better` a proper operator: without it, the answer would depend on the shape of the tree.",
    ),
    Puzzle(
        "sum_fast",
        CHAPTER,
        "At the speed of memory",
        "Read `x` in 16-byte packs, with a grid-stride loop. Mind the last `n % 4` elements. "
        "`*out` starts at 0.",
        Reduce(starts_at_zero=True),
        launch_filling("sum_fast", 4),
        starter="""
            // TODO: four elements with each load.
            for (int i = first; i < n; i += threads) sum += x[i];
        """,
        cases=PACKED,
        large_cases=LARGE,
        budget=Budget(
            TWO_BLOCKS,
            Limit(
                "requests",
                72,
                "Copy each pack first, as in `Floats pack = ...`: only that is one load.",
            ),
            Limit("sectors", 1032, "Neighbouring threads should read neighbouring packs."),
        ),
        picture=one(whole, 512, threads=32, blocks=1),
        view="sectors",
        hints=[
            "Chapter 2 again, with less to do: there is no head, and nothing to store.",
            "`reinterpret_cast<const Floats*>(x)[p]` is pack number `p`. There are `n / 4` "
            "of them.",
        ],
        explanation="Memory answers slowly, so its speed depends on how many bytes have been asked "
        "for and not yet delivered. One wide load asks for four times as many.",
        ladder=SUM,
        rungs=["sum_sequential", "sum_eight", "sum_block"],
    ),
    Puzzle(
        "sum_repeatable",
        CHAPTER,
        "One launch, the same bits every time",
        "Replace the float atomic. Each block stores its sum and draws a ticket, and the "
        "block with the last ticket adds them all up. It must work launch after launch. `*out` "
        "starts as garbage.",
        Reduce(starts_at_zero=False),
        launch_repeatable,
        starter="""
            // TODO: the block with the highest number need not be the last to finish.
            if (threadIdx.x == 0) partials[blockIdx.x] = block_sum;
            __syncthreads();
            return blockIdx.x == gridDim.x - 1;
        """,
        cases=[*sized(whole, 1, 1025), FRACTIONS, *sized(whole, 5003, threads=32, blocks=40)],
        large_cases=[*LARGE, Case("4,194,304 fractions", x=normal(2**22))],
        budget=Budget(
            TWO_BLOCKS,
            Limit("float atomics", 0, "Their order changes from run to run. Count with integers."),
            Limit("atomics", 4, "One ticket for each block."),
        ),
        picture=pictured(12, threads=32, blocks=3),
        view="threads",
        hints=[
            "An atomic returns the old value. Which value does the last block to arrive get?",
            "Other blocks may see your ticket before your sum, unless a `__threadfence()` stands "
            "between the two writes.",
            "Thread 0 tells its block through a shared variable. And `blocks_done` must be 0 again "
            "for the next launch.",
        ],
        explanation="Nobody waits, so it cannot hang. Which block finishes last is still chance, "
        "but every block would add the same partial sums in the same order.",
        ladder=SUM,
        rungs=["reduce_passes", "sum_fast"],
        repeats=True,
    ),
]
