"""Chapter 8: softmax of every row, or every column, of a matrix."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import COLUMNS, ROWS
from warpbook.jobs.launches import launch_block_a_row
from warpbook.jobs.softmax import Softmax
from warpbook.problem.budget import Budget, passes
from warpbook.problem.cases import digits, sized
from warpbook.problem.conditions import Conditions, Reach, any_size, stacked_warps, whole_warps
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem


def launch_row_thread(cu: Host, out: Array, x: Array, threads: int = 64) -> None:
    rows, cols = x.shape
    cu.kernel("softmax_row_thread")((ceil_div(rows, threads),), (threads,), (out, x, rows, cols))


def launch_row_warp(cu: Host, out: Array, x: Array, threads: int = 128) -> None:
    rows, cols = x.shape
    blocks = ceil_div(rows, threads // 32)
    cu.kernel("softmax_row_warp")((blocks,), (threads,), (out, x, rows, cols))


def launch_column_thread(cu: Host, out: Array, x: Array, threads: int = 64) -> None:
    rows, cols = x.shape
    blocks = ceil_div(cols, threads)
    cu.kernel("softmax_column_thread")((blocks,), (threads,), (out, x, rows, cols))


def launch_columns(cu: Host, out: Array, x: Array, threads: tuple[int, int] = (32, 32)) -> None:
    rows, cols = x.shape
    cu.kernel("softmax_columns")((ceil_div(cols, 32),), threads, (out, x, rows, cols))


PUZZLES = [
    Puzzle(
        Problem(
            "softmax_row_thread.cu",
            launch=launch_row_thread,
            reference=Softmax(),
            conditions=Conditions(
                threads=any_size(), tile=lambda threads: (threads, 1), reach=Reach.LOOP
            ),
            budget=Budget((64, 32), bytes_read=passes(3, 64 * 32)),
            picture=sized((32, 8), threads=32),
            view="sectors",
            timed_sizes=ROWS,
        ),
        title="A thread for each row",
        task="Write softmax as three plain loops over this thread's row. `out` starts as garbage.",
        starter="// TODO: the max, then the sum, then the outputs.",
        hints=[
            "No thread needs another, so there are no reductions and no barriers.",
            "It is `softmax_block`, with each loop running over all of `cols`.",
        ],
        explanation="Simple, and slow twice over. The lanes of a warp are a whole row apart, so "
        "each needs a sector of its own. And 128 rows keep only 128 threads busy.",
    ),
    Puzzle(
        Problem(
            "softmax_row_warp.cu",
            launch=launch_row_warp,
            reference=Softmax(),
            conditions=Conditions(
                threads=whole_warps(), tile=lambda threads: (threads // 32, 32), reach=Reach.LOOP
            ),
            budget=Budget((8, 256), sectors=5 * 256, busiest=40, shared=0),
            picture=sized((1, 64), threads=32),
            view="sectors",
            timed_sizes=ROWS,
        ),
        title="A warp for each row",
        task="Let the 32 lanes of a warp share one row. `out` starts as garbage.",
        starter="// TODO: three loops, in which each lane takes every 32nd column.",
        hints=[
            "Each loop starts at the lane's number and steps by 32.",
            "After each of the first two loops, `warp_reduce` gives every lane the row's result.",
        ],
        explanation="The loads are coalesced, and there are 32 times the threads. Warps need no "
        "barriers, which makes this the layout of choice for rows of up to a thousand or so.",
        rungs=["softmax_row_thread"],
    ),
    Puzzle(
        Problem(
            "softmax_row_block.cu",
            launch=launch_block_a_row("softmax_row_block"),
            reference=Softmax(),
            conditions=Conditions(
                threads=whole_warps(), tile=lambda threads: (1, threads), reach=Reach.LOOP
            ),
            budget=Budget((2, 2048), sectors=5 * 512, busiest=50),
            picture=digits((2, 10), threads=32),
            timed_sizes=ROWS,
        ),
        title="A block for each row",
        task="Let a whole block share one row. `out` starts as garbage.",
        starter="// TODO: three loops, shared by all the threads of the block.",
        hints=[
            "What changes from the warp's version is the loops' start, their step, and one name.",
            "`softmax_block` of chapter 7 did this for one row.",
        ],
        explanation="With a block on each row, fewer rows are in progress at once. They are still "
        "in the cache for the second and third read, so memory sees little more than one read.",
        rungs=["softmax_row_thread", "softmax_row_warp"],
    ),
    Puzzle(
        Problem(
            "softmax_row_online.cu",
            launch=launch_block_a_row("softmax_row_online"),
            reference=Softmax(),
            conditions=Conditions(
                threads=whole_warps(), tile=lambda threads: (1, 8 * threads), reach=Reach.LOOP
            ),
            budget=Budget((2, 4096), exponentials=20_480, bytes_read=passes(2, 2 * 4096)),
            picture=sized((2, 512), threads=32),
            view="traffic",
            timed_sizes=ROWS,
        ),
        title="Online, a tile at a time",
        task="Take the 8 `values` into the summary `seen`, with one rescale for all of them. `out` "
        "starts as garbage.",
        starter="""
            // TODO: this is right, but takes two exponentials for each value.
            for (int k = 0; k < kPerThread; ++k) seen = Merge()(seen, {values[k], 1.0f});
        """,
        hints=[
            "The values are in registers, so looking at them twice costs no memory traffic.",
            "First the new max, of `seen.max` and all 8 values. Then rescale `seen.sum` to it, "
            "once, and add the 8 exponentials.",
        ],
        explanation="Within a tile it is the plain softmax, and between tiles the online "
        "one. Nine exponentials do the work of sixteen. FlashAttention walks its rows this way.",
        rungs=["softmax_row_warp", "softmax_row_block"],
    ),
    Puzzle(
        Problem(
            "softmax_column_thread.cu",
            launch=launch_column_thread,
            reference=Softmax(axis=0),
            conditions=Conditions(
                threads=any_size(), tile=lambda threads: (1, threads), reach=Reach.LOOP
            ),
            budget=Budget((32, 64), bytes_read=passes(3, 32 * 64)),
            picture=sized((8, 32), threads=32),
            view="sectors",
            timed_sizes=COLUMNS,
        ),
        title="A thread for each column",
        task="Now every column should sum to 1. Write three plain loops down this thread's column. "
        "`out` starts as garbage.",
        starter="// TODO: as softmax_row_thread, but the elements are `cols` apart.",
        hints=[
            "Start from your `softmax_row_thread`.",
            "`x` already points to the top of the column. Row `row` of it is `x[row * cols]`.",
        ],
        explanation="Each thread jumps through memory, and that is fine: its neighbours jump with "
        "it, so every request is coalesced. The only fault left is too few threads.",
    ),
    Puzzle(
        Problem(
            "softmax_columns.cu",
            launch=launch_columns,
            reference=Softmax(axis=0),
            conditions=Conditions(
                threads=stacked_warps(), tile=lambda threads: threads[::-1], reach=Reach.LOOP
            ),
            budget=Budget(
                sized((64, 64), threads=(32, 8)),
                bytes_read=passes(3, 64 * 64),
                sectors=4 * 512,
                busiest=60,
            ),
            picture=digits((4, 5), threads=(32, 2)),
            timed_sizes=COLUMNS,
        ),
        title="A block for each strip of columns",
        task="Summarize this thread's share of its column, then merge the shares of the threads "
        "above and below it, so that `column` covers all of it. `out` starts as garbage.",
        starter="""
            // TODO: every thread reads its whole column, so the extra threads gain nothing.
            for (int row = 0; row < my_rows; ++row) {
              column = merge(column, {x[row * cols + col], 1.0f});
            }
        """,
        hints=[
            "`threadIdx.y` and `blockDim.y` are the start and the step of the loop over rows.",
            "A warp is one row of the block, so shuffles would mix up columns. Use `partials`.",
            "After a barrier, each thread merges the `blockDim.y` summaries of its own column.",
        ],
        explanation="The block's x keeps the loads coalesced, and its y supplies the threads that "
        "were missing. Let the lanes follow memory, whichever way the reduction runs.",
        rungs=["softmax_column_thread"],
    ),
]
