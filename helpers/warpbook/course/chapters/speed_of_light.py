"""Chapter 10: one read and one write."""

from typing import Any

import numpy as np

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, Recipe, edited, normal, one, size_label, sized
from warpbook.course.chapters.softmax_batched import launch_block_a_row
from warpbook.course.chapters.softmax_vector import passes
from warpbook.course.host import Host
from warpbook.course.jobs.reductions import CrossEntropy
from warpbook.course.jobs.softmax import Softmax, hard_cases
from warpbook.course.ladders import LONG_ROWS, LOSS, ROWS, WIDTHS
from warpbook.course.puzzle import Puzzle

CHAPTER = "10_speed_of_light"

TEAMS = (1, 4, 32, 256)


def launch_cluster(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    rows, cols = x.shape
    packs = 1 if cols <= 8 * threads * 4 else 16  # for each thread
    cu.kernel(f"softmax_cluster<{packs}>")((8 * rows,), (threads,), (out, x, cols))


def launch_by_shape(cu: Host, out: Array, x: Array) -> None:
    rows, cols = x.shape
    for team in (1, 4, 32, 256):
        if cols <= 16 * team:
            blocks = ceil_div(rows, 256 // team)
            cu.kernel(f"held_rows<{team}>")((blocks,), (256,), (out, x, rows, cols))
            return
    cu.kernel("streamed_rows")((rows,), (1024,), (out, x, cols))


def launch_loss(cu: Host, out: Array, x: Array, labels: Array, threads: int = 512) -> None:
    rows, cols = x.shape
    cu.kernel("cross_entropy")((rows,), (threads,), (out, x, labels, cols))


def labelled(rows: int, cols: int, about: str = "", x: Recipe | None = None, **more: Any) -> Case:
    def labels(rng: np.random.Generator) -> np.ndarray:
        return rng.integers(cols // 2, cols, rows, np.int32)

    return Case(size_label(rows, cols) + about, x=x or normal(rows, cols), labels=labels, **more)


PUZZLES = [
    Puzzle(
        "softmax_registers",
        CHAPTER,
        "A row in registers",
        "The row is in `held`. Turn it into its softmax there, with one exponential for each "
        "element and one `block_reduce` in all. `out` starts as garbage.",
        Softmax(),
        launch_block_a_row("softmax_registers"),
        starter="// TODO: this thread's max, its exponentials and their sum; merge; rescale.",
        cases=[*sized(normal, (1, 4), (2, 1028), (2, 4096)), *hard_cases(1000, rows=4, threads=64)],
        large_cases=[*sized(normal, (128, 1024)), *hard_cases(4096, rows=300)],
        budget=Budget(
            one(normal, (2, 4096)),
            passes(1, 2 * 4096, "Everything that you need is in `held`."),
            Limit("exponentials", 11_264, "Keep each exponential in `held`, and rescale it."),
            Limit("barriers", 4, "One block_reduce, of MaxSum, does for both the max and the sum."),
            Limit("shared", 64, "The row stays in registers."),
        ),
        picture=one(normal, (2, 512), threads=32),
        view="traffic",
        hints=[
            "It is `softmax_buffered` in small: each thread is a tile, with a max of its own.",
            "Overwrite each value with exp(value - this thread's max), and add those up.",
            "After `block_reduce(own, Merge())`, one factor corrects all 16 of them.",
        ],
        explanation="One read and one write is what a copy does, so no softmax can be faster. The "
        "registers are the largest fast memory on the chip: 256 KiB in each multiprocessor.",
        ladder=ROWS,
        rungs=["softmax_row_warp", "softmax_row_block", "softmax_row_online"],
    ),
    Puzzle(
        "softmax_cluster",
        CHAPTER,
        "A row in a cluster",
        "Eight blocks hold one row. Exchange their summaries through each other's shared memory. "
        "`out` starts as garbage.",
        Softmax(),
        launch_cluster,
        starter="""
            // TODO: publish this block's summary, and merge all eight.
            if (threadIdx.x == 0) published = of_block;
            cluster.sync();
            return published;
        """,
        cases=[
            *sized(normal, (1, 4), (2, 1000), threads=32),
            *hard_cases(1024, rows=4, threads=32),
            *sized(normal, (1, 20_000), threads=64),
        ],
        large_cases=[*sized(normal, (9, 131_072)), *hard_cases(50_000, rows=20)],
        budget=Budget(
            one(normal, (1, 1024), threads=32),
            Limit("bytes written", 4096, "The summaries travel through shared memory."),
            Limit("barriers", 40, "Two cluster barriers are enough."),
        ),
        picture=one(normal, (1, 1024), threads=32),
        view="traffic",
        hints=[
            "`cluster.map_shared_rank(&published, r)` points to block `r`'s `published`.",
            "Let lane `r` of every warp fetch block `r`'s summary. `warp_reduce` does the rest.",
            "A block's shared memory is gone when the block exits. Who might still be reading it?",
        ],
        explanation="A cluster is one more layer between the block and the grid. Eight blocks "
        "hold half a megabyte in their registers, and exchange only 8 bytes each.",
        kernel_names=["softmax_cluster<1>", "softmax_cluster<16>"],
        ladder=LONG_ROWS,
        rungs=["softmax_row_block", "softmax_row_online"],
        arch=90,
    ),
    Puzzle(
        "softmax_by_shape",
        CHAPTER,
        "Choose by shape",
        "Finish `team_merge` for teams of every size. Then write the host code that picks the "
        "smallest team that can hold a row, or reads the row twice if none can. `out` starts as "
        "garbage.",
        Softmax(),
        launch_by_shape,
        starter="""
            // TODO: this is right only when the team is the whole block.
            return block_reduce(own, Merge());
        """,
        cases=[
            *sized(normal, (3, 4), (257, 16), (65, 20), (9, 64), (9, 68), (9, 512), (2, 516)),
            *sized(normal, (1, 4096), (2, 4100)),
            *hard_cases(48, rows=4),
        ],
        large_cases=sized(normal, (100_003, 12), (10_001, 60), (1001, 500), (33, 40_000)),
        budget=Budget(
            one(normal, (256, 64)),
            passes(1, 256 * 64, "A row this short can be held, and read once."),
            Limit("barriers", 0, "A team within a warp needs only shuffles."),
            Limit("shuffles", 160, "A team of 4 holds 64 columns. A larger one has idle lanes."),
        ),
        picture=one(normal, (8, 64)),
        view="sectors",
        hints=[
            "`warp_reduce<4>(own, Merge())` reduces each run of 4 lanes by itself.",
            "`if constexpr (Team <= kWarpSize)` chooses while compiling.",
            "On the host: a team holds `16 * team` columns, and a block takes `256 // team` rows.",
        ],
        explanation="Too large a team has idle threads, and too small a one cannot hold its row. "
        "What looks like one function in a library is a table of kernels and a few comparisons.",
        kernel_names=[*(f"held_rows<{team}>" for team in TEAMS), "streamed_rows"],
        ladder=WIDTHS,
        rungs=["softmax_row_warp", "softmax_row_block"],
        host_is_puzzle=True,
        more_budgets=[
            Budget(
                one(normal, (8, 512)),
                passes(1, 8 * 512, "A warp can hold a row of 512."),
                Limit("barriers", 0, "A warp can hold a row of 512, and needs no barrier."),
            ),
            Budget(one(normal, (2, 4096)), passes(1, 2 * 4096, "A block can hold a row of 4,096.")),
        ],
    ),
    Puzzle(
        "cross_entropy",
        CHAPTER,
        "Fused cross-entropy",
        "Write the whole kernel: each row's loss, in one pass of 16-byte loads, and without ever "
        "storing a softmax. `out` starts as garbage.",
        CrossEntropy(),
        launch_loss,
        starter="// TODO: summarize the row, and let one thread store its loss.",
        cases=[
            labelled(1, 4),
            labelled(3, 2052),
            labelled(3, 400, " near 1000", normal(3, 400, mean=1000), threads=32),
            labelled(3, 400, " with one far larger value", edited(normal(3, 400), ((..., 1), 300))),
            labelled(
                3, 400, ", half of it -inf", edited(normal(3, 400), (np.s_[:, :200], -np.inf))
            ),
        ],
        large_cases=[labelled(65, 50_260)],
        budget=Budget(
            labelled(2, 4096),
            passes(1, 2 * 4096, "The online summary finds the max and the sum in one pass."),
            Limit(
                "requests",
                100,
                "Copy each pack first, as in `Floats pack = ...`: only that is one load.",
            ),
            Limit("busiest", 20, "All the block's threads should share the row."),
        ),
        picture=labelled(2, 512, threads=32),
        view="traffic",
        hints=[
            "Write out -log(exp(v - max) / sum), and simplify until the exp is gone.",
            "All you need is the row's `MaxSum` and one of its elements. `streamed_rows` has the "
            "loop.",
        ],
        explanation="The softmax is never written and never read back. The fastest pass over "
        "memory is the one that you do not make, and only your own kernel can leave it out.",
        ladder=LOSS,
    ),
]
