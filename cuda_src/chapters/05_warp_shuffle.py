"""Chapter 5: values passed from lane to lane."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import SUM
from warpbook.jobs.launches import launch_tiles
from warpbook.jobs.maxima import Argmax, SubtractWarpMax
from warpbook.jobs.sums import Reduce
from warpbook.problem.budget import Budget
from warpbook.problem.cases import digits, given, sized
from warpbook.problem.conditions import Conditions, Reach, whole_warps
from warpbook.problem.host import Host, Launcher
from warpbook.problem.problem import Problem

IN_PACKS = Conditions(
    threads=whole_warps(), tile=lambda threads: 4 * threads, reach=Reach.GRID_STRIDE, aligned=True
)


def launch_filling(name: str, per_thread: int) -> Launcher:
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


PUZZLES = [
    Puzzle(
        Problem(
            "sum_warp.cu",
            launch=launch_tiles("sum_warp", 1),
            reference=Reduce(starts_at_zero=True),
            sizes=[digits(32, threads=32)],
            conditions=Conditions(threads=whole_warps()),
            budget=Budget(1024, shared=0, atomics=32, busiest=2, shuffles=192),
            picture=digits(32, threads=32),
            view="flow",
            timed_sizes=SUM,
        ),
        title="A tree in registers",
        task="Each lane holds one number in `sum`. Bring the warp's total to lane 0 with "
        "`__shfl_down_sync`. `*out` starts at 0.",
        starter="// TODO: five steps, in each of which a lane adds the sum of a higher lane.",
        hints=[
            "It is the tree of `sum_sequential`, with lanes in place of slots.",
            "`__shfl_down_sync(kAllLanes, sum, 16)` returns the `sum` of the lane 16 higher.",
            "No `if`: every lane must make every call, even once its own result is of no use.",
        ],
        explanation="A shuffle waits for the lanes in its mask, so it needs no barrier. The "
        "upper lanes end with junk, which does no harm because nobody asks for it.",
        rungs=["sum_atomic", "sum_sequential"],
    ),
    Puzzle(
        Problem(
            "warp_butterfly.cu",
            launch=launch_tiles("warp_butterfly", 1),
            reference=SubtractWarpMax(),
            conditions=Conditions(threads=whole_warps()),
            budget=Budget(1024, shared=0, shuffles=160, busiest=2),
            picture=given([13 * k % 32 for k in range(32)], "0 to 31 in a mixed order", threads=32),
            view="flow",
        ),
        title="The butterfly",
        task="Every lane needs the largest value of its warp, not only lane 0. Do it in five "
        "shuffles. `out` starts as garbage.",
        starter="""
            // TODO: this brings the largest value to lane 0 only.
            for (int distance = 16; distance > 0; distance /= 2) {
              largest = fmaxf(largest, __shfl_down_sync(kAllLanes, largest, distance));
            }
        """,
        hints=[
            "In a shuffle down, values travel one way. What if two lanes swapped theirs?",
            "`__shfl_xor_sync(mask, value, d)` reads from lane `lane ^ d`, which reads from you.",
        ],
        explanation="After a step, both lanes of a pair know the pair's result. After five, all 32 "
        "know the warp's. It costs no more than the one-way tree, whose idle lanes ran anyway.",
    ),
    Puzzle(
        Problem(
            "sum_block.cu",
            launch=launch_filling("sum_block", 1),
            reference=Reduce(starts_at_zero=True),
            conditions=Conditions(threads=whole_warps(), reach=Reach.GRID_STRIDE),
            budget=Budget(sized(8192, blocks=2), barriers=4, atomics=2, shared=48, busiest=30),
            picture=digits(64, threads=64),
            view="flow",
            timed_sizes=SUM,
        ),
        title="A block reduce",
        task="Write `block_sum`: reduce within each warp, pass the warps' sums through shared "
        "memory, and reduce those. `*out` starts at 0.",
        starter="""
            // TODO: this is the sum of one warp only.
            return warp_reduce(value, Sum());
        """,
        hints=[
            "A block has at most 32 warps, so their sums fit the lanes of one warp.",
            "Lane 0 of warp `w` writes slot `w`. After a barrier, lane `w` of warp 0 reads it.",
            "With fewer than 32 warps, some slots are never written. Those lanes bring a 0.",
        ],
        explanation="Each layer uses the cheapest link that reaches far enough: registers within a "
        "thread, shuffles within a warp, shared memory within a block, an atomic within the grid.",
        rungs=["sum_private", "sum_eight", "sum_warp"],
    ),
    Puzzle(
        Problem(
            "argmax.cu",
            launch=launch_argmax,
            reference=Argmax(),
            conditions=Conditions(tile=[(1, 32)], reach=Reach.LOOP),
            budget=Budget((4, 256), shared=0, shuffles=48, busiest=10),
            picture=digits((2, 16)),
        ),
        title="Where is the largest?",
        task="Reduce pairs of a value and its column. In a tie the lower column wins. `out` starts "
        "as garbage.",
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
        hints=[
            "`better` plays the part that `+` played. Write it first, ties included.",
            "A shuffle moves one number. Shuffle both fields, and build a `Candidate` from them.",
        ],
        explanation="What a reduction carries need not be a number. The tie rule is what makes "
        "`better` a proper operator: without it, the answer would depend on the shape of the tree.",
    ),
    Puzzle(
        Problem(
            "sum_fast.cu",
            launch=launch_filling("sum_fast", 4),
            reference=Reduce(starts_at_zero=True),
            conditions=IN_PACKS,
            budget=Budget(sized(8192, blocks=2), requests=72, sectors=1032),
            picture=sized(512, threads=32, blocks=1),
            view="sectors",
            timed_sizes=SUM,
        ),
        title="At the speed of memory",
        task="Read `x` in 16-byte packs, with a grid-stride loop. Mind the last `n % 4` elements. "
        "`*out` starts at 0.",
        starter="""
            // TODO: four elements with each load.
            for (int i = first; i < n; i += threads) sum += x[i];
        """,
        hints=[
            "Chapter 2 again, with less to do: there is no head, and nothing to store.",
            "`reinterpret_cast<const Floats*>(x)[p]` is pack number `p`. There are `n / 4` "
            "of them.",
            "Copy each pack first, as in `Floats pack = ...`. Only that is one load.",
        ],
        explanation="Memory answers slowly, so its speed depends on how many bytes have been asked "
        "for and not yet delivered. One wide load asks for four times as many.",
        rungs=["sum_sequential", "sum_eight", "sum_block"],
    ),
    Puzzle(
        Problem(
            "sum_repeatable.cu",
            launch=launch_repeatable,
            reference=Reduce(starts_at_zero=False),
            conditions=IN_PACKS,
            budget=Budget(sized(8192, blocks=2), float_atomics=0, atomics=4),
            picture=digits(384, threads=32, blocks=3),
            timed_sizes=SUM,
            repeatable=True,
        ),
        title="One launch, the same bits every time",
        task="Replace the float atomic. Each block stores its sum and draws a ticket, and the "
        "block with the last ticket adds them all up. It must work launch after launch. `*out` "
        "starts as garbage.",
        starter="""
            // TODO: the block with the highest number need not be the last to finish.
            if (threadIdx.x == 0) partials[blockIdx.x] = block_sum;
            __syncthreads();
            return blockIdx.x == gridDim.x - 1;
        """,
        hints=[
            "An atomic returns the old value. Which value does the last block to arrive get?",
            "Other blocks may see your ticket before your sum, unless a `__threadfence()` stands "
            "between the two writes. Another, after the ticket, keeps your reads behind it.",
            "Thread 0 tells its block through a shared variable. And `blocks_done` must be 0 again "
            "for the next launch.",
        ],
        explanation="Nobody waits, so it cannot hang. Which block finishes last is still chance, "
        "but every block would add the same partial sums in the same order.",
        rungs=["reduce_passes", "sum_fast"],
    ),
]
