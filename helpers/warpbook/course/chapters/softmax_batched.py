"""Chapter 8: softmax of every row, or every column, of a matrix."""

from collections.abc import Callable

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import normal, one, pictured, sized
from warpbook.course.chapters.softmax_vector import passes
from warpbook.course.chapters.warp_shuffle import NO_SHARED
from warpbook.course.host import Host
from warpbook.course.jobs.softmax import Softmax, hard_cases
from warpbook.course.ladders import COLUMNS, ROWS
from warpbook.course.puzzle import Puzzle

CHAPTER = "08_softmax_batched"

LARGE = [*sized(normal, (128, 1024), (1001, 777)), *hard_cases(4099, rows=36)]
LARGE_COLUMNS = [*sized(normal, (128, 1024), (1001, 777)), *hard_cases(4099, rows=36, axis=0)]
VERY_LONG = sized(normal, (3, 32_768))
COALESCED = "Neighbouring lanes should read neighbouring columns."


def launch_row_thread(cu: Host, out: Array, x: Array, threads: int = 64) -> None:
    rows, cols = x.shape
    cu.kernel("softmax_row_thread")((ceil_div(rows, threads),), (threads,), (out, x, rows, cols))


def launch_row_warp(cu: Host, out: Array, x: Array, threads: int = 128) -> None:
    rows, cols = x.shape
    blocks = ceil_div(rows, threads // 32)
    cu.kernel("softmax_row_warp")((blocks,), (threads,), (out, x, rows, cols))


def launch_block_a_row(name: str) -> Callable[..., None]:
    def launch(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
        rows, cols = x.shape
        cu.kernel(name)((rows,), (threads,), (out, x, cols))

    return launch


def launch_column_thread(cu: Host, out: Array, x: Array, threads: int = 64) -> None:
    rows, cols = x.shape
    blocks = ceil_div(cols, threads)
    cu.kernel("softmax_column_thread")((blocks,), (threads,), (out, x, rows, cols))


def launch_columns(cu: Host, out: Array, x: Array, threads: tuple[int, int] = (32, 32)) -> None:
    rows, cols = x.shape
    cu.kernel("softmax_columns")((ceil_div(cols, 32),), threads, (out, x, rows, cols))


PUZZLES = [
    Puzzle(
        "softmax_row_thread",
        CHAPTER,
        "A thread for each row",
        "Write softmax as three plain loops over this thread's row. `out` starts as garbage.",
        Softmax(),
        launch_row_thread,
        starter="// TODO: the max, then the sum, then the outputs.",
        cases=[*sized(normal, (1, 1), (3, 5), (65, 33)), *hard_cases(20, rows=4)],
        large_cases=LARGE,
        budget=Budget(one(normal, (64, 32)), passes(3, 64 * 32, "Three loops are enough.")),
        picture=one(normal, (32, 8), threads=32),
        view="sectors",
        hints=[
            "No thread needs another, so there are no reductions and no barriers.",
            "It is `softmax_block`, with each loop running over all of `cols`.",
        ],
        explanation="Simple, and slow twice over. The lanes of a warp are a whole row apart, so "
        "each needs a sector of its own. And 128 rows keep only 128 threads busy.",
        ladder=ROWS,
    ),
    Puzzle(
        "softmax_row_warp",
        CHAPTER,
        "A warp for each row",
        "Let the 32 lanes of a warp share one row. `out` starts as garbage.",
        Softmax(),
        launch_row_warp,
        starter="// TODO: three loops, in which each lane takes every 32nd column.",
        cases=[*sized(normal, (1, 1), (3, 31), (5, 33)), *hard_cases(200, rows=5)],
        large_cases=LARGE + VERY_LONG,
        budget=Budget(
            one(normal, (8, 256)),
            Limit("sectors", 5 * 256, COALESCED),
            Limit("busiest", 40, "All 32 lanes should share each of the three loops."),
            NO_SHARED,
        ),
        picture=one(normal, (1, 64), threads=32),
        view="sectors",
        hints=[
            "Each loop starts at the lane's number and steps by 32.",
            "After each of the first two loops, `warp_reduce` gives every lane the row's result.",
        ],
        explanation="The loads are coalesced, and there are 32 times the threads. Warps need no "
        "barriers, which makes this the layout of choice for rows of up to a thousand or so.",
        ladder=ROWS,
        rungs=["softmax_row_thread"],
    ),
    Puzzle(
        "softmax_row_block",
        CHAPTER,
        "A block for each row",
        "Let a whole block share one row. `out` starts as garbage.",
        Softmax(),
        launch_block_a_row("softmax_row_block"),
        starter="// TODO: three loops, shared by all the threads of the block.",
        cases=[*sized(normal, (1, 1), (3, 255), (3, 257)), *hard_cases(400, rows=4, threads=96)],
        large_cases=LARGE + VERY_LONG,
        budget=Budget(
            one(normal, (2, 2048)),
            Limit("sectors", 5 * 512, COALESCED),
            Limit("busiest", 50, "All the block's threads should share each of the three loops."),
        ),
        picture=pictured((2, 10), threads=32),
        view="threads",
        hints=[
            "What changes from the warp's version is the loops' start, their step, and one name.",
            "`softmax_block` of chapter 7 did this for one row.",
        ],
        explanation="With a block on each row, fewer rows are in progress at once. They are still "
        "in the cache for the second and third read, so memory sees little more than one read.",
        ladder=ROWS,
        rungs=["softmax_row_thread", "softmax_row_warp"],
    ),
    Puzzle(
        "softmax_row_online",
        CHAPTER,
        "Online, a tile at a time",
        "Take the 8 `values` into the summary `seen`, with one rescale for all of them. `out` "
        "starts as garbage.",
        Softmax(),
        launch_block_a_row("softmax_row_online"),
        starter="""
            // TODO: this is right, but takes two exponentials for each value.
            for (int k = 0; k < kPerThread; ++k) seen = Merge()(seen, {values[k], 1.0f});
        """,
        cases=[*sized(normal, (1, 1), (2, 2049)), *hard_cases(800, rows=4, threads=32)],
        large_cases=LARGE + VERY_LONG,
        budget=Budget(
            one(normal, (2, 4096)),
            Limit("exponentials", 20_480, "Find the tile's max first. Then each value needs one."),
            passes(2, 2 * 4096, "The tile is in `values` already."),
        ),
        picture=one(normal, (2, 512), threads=32),
        view="traffic",
        hints=[
            "The values are in registers, so looking at them twice costs no memory traffic.",
            "First the new max, of `seen.max` and all 8 values. Then rescale `seen.sum` to it, "
            "once, and add the 8 exponentials.",
        ],
        explanation="Within a tile it is the plain softmax, and between tiles the online "
        "one. Nine exponentials do the work of sixteen. FlashAttention walks its rows this way.",
        ladder=ROWS,
        rungs=["softmax_row_warp", "softmax_row_block"],
    ),
    Puzzle(
        "softmax_column_thread",
        CHAPTER,
        "A thread for each column",
        "Now every column should sum to 1. Write three plain loops down this thread's column. "
        "`out` starts as garbage.",
        Softmax(axis=0),
        launch_column_thread,
        starter="// TODO: as softmax_row_thread, but the elements are `cols` apart.",
        cases=[*sized(normal, (1, 1), (5, 3), (33, 65)), *hard_cases(20, rows=4, axis=0)],
        large_cases=LARGE_COLUMNS,
        budget=Budget(one(normal, (32, 64)), passes(3, 64 * 32, "Three loops are enough.")),
        picture=one(normal, (8, 32), threads=32),
        view="sectors",
        hints=[
            "Start from your `softmax_row_thread`.",
            "`x` already points to the top of the column. Row `row` of it is `x[row * cols]`.",
        ],
        explanation="Each thread jumps through memory, and that is fine: its neighbours jump with "
        "it, so every request is coalesced. The only fault left is too few threads.",
        ladder=COLUMNS,
    ),
    Puzzle(
        "softmax_columns",
        CHAPTER,
        "A block for each strip of columns",
        "Summarize this thread's share of its column, then merge the shares of the threads above "
        "and below it, so that `column` covers all of it. `out` starts as garbage.",
        Softmax(axis=0),
        launch_columns,
        starter="""
            // TODO: every thread reads its whole column, so the extra threads gain nothing.
            for (int row = 0; row < my_rows; ++row) {
              column = merge(column, {x[row * cols + col], 1.0f});
            }
        """,
        cases=[
            *sized(normal, (1, 1), (5, 33), threads=(32, 4)),
            *sized(normal, (33, 31)),
            *hard_cases(40, rows=4, axis=0, threads=(32, 6)),
        ],
        large_cases=LARGE_COLUMNS,
        budget=Budget(
            one(normal, (64, 64), threads=(32, 8)),
            passes(3, 64 * 64, "Each thread should take every blockDim.y-th row only."),
            Limit("sectors", 4 * 512, COALESCED),
            Limit("busiest", 60, "The threads of a column should share its rows."),
        ),
        picture=pictured((4, 5), threads=(32, 2)),
        view="threads",
        hints=[
            "`threadIdx.y` and `blockDim.y` are the start and the step of the loop over rows.",
            "A warp is one row of the block, so shuffles would mix up columns. Use `partials`.",
            "After a barrier, each thread merges the `blockDim.y` summaries of its own column.",
        ],
        explanation="The block's x keeps the loads coalesced, and its y supplies the threads that "
        "were missing. Let the lanes follow memory, whichever way the reduction runs.",
        ladder=COLUMNS,
        rungs=["softmax_column_thread"],
    ),
]
