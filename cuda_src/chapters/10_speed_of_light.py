"""Chapter 10: one read and one write."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import LONG_ROWS, LOSS, ROWS, WIDTHS
from warpbook.jobs.launches import launch_block_a_row
from warpbook.jobs.softmax import CrossEntropy, Softmax
from warpbook.problem.budget import Budget, passes
from warpbook.problem.cases import Case, Depth, sized
from warpbook.problem.conditions import Conditions, Reach, whole_warps
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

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


PUZZLES = [
    Puzzle(
        Problem(
            "softmax_registers.cu",
            launch=launch_block_a_row("softmax_registers"),
            reference=Softmax(),
            conditions=Conditions(
                threads=whole_warps(),
                tile=lambda threads: (1, 16 * threads),
                reach=Reach.NONE,
                multiple_of=4,
                aligned=True,
            ),
            budget=Budget(
                (2, 4096),
                bytes_read=passes(1, 2 * 4096),
                exponentials=11_264,
                barriers=4,
                shared=64,
            ),
            picture=sized((2, 512), threads=32),
            view="traffic",
            timed_sizes=ROWS,
        ),
        title="A row in registers",
        task="The row is in `held`. Turn it into its softmax there, with one exponential for each "
        "element and one `block_reduce` in all. `out` starts as garbage.",
        starter="// TODO: this thread's max, its exponentials and their sum; merge; rescale.",
        hints=[
            "It is `softmax_buffered` in small: each thread is a tile, with a max of its own.",
            "Overwrite each value with exp(value - this thread's max), and add those up.",
            "After `block_reduce(own, Merge())`, one factor corrects all 16 of them.",
        ],
        explanation="One read and one write is what a copy does, so no softmax can be faster. The "
        "registers are the largest fast memory on the chip: 256 KiB in each multiprocessor.",
        rungs=["softmax_row_warp", "softmax_row_block", "softmax_row_online"],
    ),
    Puzzle(
        Problem(
            "softmax_cluster.cu",
            launch=launch_cluster,
            reference=Softmax(),
            sizes=[
                sized((1, 4), threads=32),
                sized((1, 1028), threads=32),
                Case((9, 131_072), depth=Depth.CARD),
            ],
            conditions=Conditions(
                threads=whole_warps(),
                tile=lambda threads: (1, 32 * threads),
                reach=Reach.NONE,
                multiple_of=4,
                aligned=True,
            ),
            budget=Budget(sized((1, 1024), threads=32), bytes_written=4096, barriers=40),
            picture=sized((1, 1024), threads=32),
            view="traffic",
            timed_sizes=LONG_ROWS,
            arch=90,
        ),
        title="A row in a cluster",
        task="Eight blocks hold one row. Exchange their summaries through each other's shared "
        "memory. `out` starts as garbage.",
        starter="""
            // TODO: publish this block's summary, and merge all eight.
            if (threadIdx.x == 0) published = of_block;
            cluster.sync();
            return published;
        """,
        hints=[
            "`cluster.map_shared_rank(&published, r)` points to block `r`'s `published`.",
            "Let lane `r` of every warp fetch block `r`'s summary. `warp_reduce` does the rest.",
            "A block's shared memory is gone when the block exits. Who might still be reading it?",
        ],
        explanation="A cluster is one more layer between the block and the grid. Eight blocks "
        "hold half a megabyte in their registers, and exchange only 8 bytes each.",
        rungs=["softmax_row_block", "softmax_row_online"],
    ),
    Puzzle(
        Problem(
            "softmax_by_shape.cu",
            launch=launch_by_shape,
            reference=Softmax(),
            sizes=[*((2, 16 * team + 4) for team in TEAMS), Case((33, 40_000), depth=Depth.CARD)],
            conditions=Conditions(
                tile=[(256 // team, 16 * team) for team in TEAMS],
                reach=Reach.NONE,
                multiple_of=4,
                aligned=True,
            ),
            budget=[
                Budget((256, 64), bytes_read=passes(1, 256 * 64), barriers=0, shuffles=160),
                Budget((8, 512), bytes_read=passes(1, 8 * 512), barriers=0),
                Budget((2, 4096), bytes_read=passes(1, 2 * 4096)),
            ],
            picture=(8, 64),
            view="sectors",
            timed_sizes=WIDTHS,
            kernels=[*(f"held_rows<{team}>" for team in TEAMS), "streamed_rows"],
        ),
        title="Choose by shape",
        task="Finish `team_merge` for teams of every size. Then write the host code that picks the "
        "smallest team that can hold a row, or reads the row twice if none can. `out` starts as "
        "garbage.",
        starter="""
            // TODO: this is right only when the team is the whole block.
            return block_reduce(own, Merge());
        """,
        hints=[
            "`warp_reduce<4>(own, Merge())` reduces each run of 4 lanes by itself.",
            "`if constexpr (Team <= kWarpSize)` chooses while compiling.",
            "On the host: a team holds `16 * team` columns, and a block takes `256 // team` rows.",
        ],
        explanation="Too large a team has idle threads, and too small a one cannot hold its row. "
        "What looks like one function in a library is a table of kernels and a few comparisons.",
        rungs=["softmax_row_warp", "softmax_row_block"],
        host_is_puzzle=True,
    ),
    Puzzle(
        Problem(
            "cross_entropy.cu",
            launch=launch_loss,
            reference=CrossEntropy(),
            conditions=Conditions(
                threads=whole_warps(),
                tile=lambda threads: (1, 4 * threads),
                reach=Reach.LOOP,
                multiple_of=4,
                aligned=True,
            ),
            budget=Budget((2, 4096), bytes_read=passes(1, 2 * 4096), requests=100, busiest=20),
            picture=sized((2, 512), threads=32),
            view="traffic",
            timed_sizes=LOSS,
        ),
        title="Fused cross-entropy",
        task="Write the whole kernel: each row's loss, in one pass of 16-byte loads, and without "
        "ever storing a softmax. `out` starts as garbage.",
        starter="// TODO: summarize the row, and let one thread store its loss.",
        hints=[
            "Write out -log(exp(v - max) / sum), and simplify until the exp is gone.",
            "All you need is the row's `MaxSum` and one of its elements. `streamed_rows` has the "
            "loop.",
            "Copy each pack first, as in `Floats pack = ...`. Only that is one load.",
        ],
        explanation="The softmax is never written and never read back. The fastest pass over "
        "memory is the one that you do not make, and only your own kernel can leave it out.",
    ),
]
