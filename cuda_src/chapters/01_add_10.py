"""Chapter 1: threads, blocks and grids."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import ADD
from warpbook.jobs.maps import AddTen
from warpbook.problem.budget import Budget
from warpbook.problem.cases import digits, given, sized
from warpbook.problem.conditions import Conditions, Reach, any_rectangle, any_size
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

FOUR = given([0, 1, 2, 3])
FIVE = digits(5, threads=8)
TEN = digits(10, threads=4)
TWENTY = digits(20, threads=4, blocks=2)
MATRIX = digits((3, 6), threads=(4, 2))


def launch_add_10(cu: Host, out: Array, x: Array) -> None:
    cu.kernel("add_10")((1,), (4,), (out, x))


def launch_guard(cu: Host, out: Array, x: Array, threads: int = 32) -> None:
    cu.kernel("add_10_guard")((1,), (threads,), (out, x, x.size))


def launch_blocks(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, threads)
    cu.kernel("add_10_blocks")((blocks,), (threads,), (out, x, x.size))


def launch_stride(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    blocks = blocks or 8 * cu.multiprocessors  # enough to fill the GPU, whatever the size of x
    cu.kernel("add_10_stride")((blocks,), (threads,), (out, x, x.size))


def launch_2d(cu: Host, out: Array, x: Array, threads: tuple[int, int] = (32, 8)) -> None:
    rows, cols = x.shape
    blocks = (ceil_div(cols, threads[0]), ceil_div(rows, threads[1]))
    cu.kernel("add_10_2d")(blocks, threads, (out, x, rows, cols))


PUZZLES = [
    Puzzle(
        Problem(
            "add_10.cu",
            launch=launch_add_10,
            reference=AddTen(),
            sizes=[FOUR, 4],
            budget=Budget(FOUR, busiest=2),
            picture=FOUR,
        ),
        title="One thread for each number",
        task="Write `x[i] + 10` to `out[i]`, for four numbers and four threads. `out` starts as "
        "garbage.",
        starter="// TODO: add 10 to this thread's element of x, and store the result in out.",
        hints=[
            "There is no loop to write. The function runs four times at once.",
            "`threadIdx.x` is this thread's number. Use it as the index into both arrays.",
        ],
        explanation="A loop over `i` has become four threads, each with its own `i`. No two of "
        "them touch the same element, so the order in which they run cannot matter.",
    ),
    Puzzle(
        Problem(
            "add_10_guard.cu",
            launch=launch_guard,
            reference=AddTen(),
            sizes=[FIVE],
            conditions=Conditions(threads=any_size(), reach=Reach.NONE),
            budget=Budget(31, busiest=2, bytes_written=4 * 31),
            picture=FIVE,
        ),
        title="More threads than numbers",
        task="The block now has more threads than there are numbers. The last puzzle's answer is "
        "in place, and it is wrong. `out` starts as garbage.",
        starter="""
            // TODO: this is right for some threads only.
            int i = threadIdx.x;
            out[i] = x[i] + 10.0f;
        """,
        hints=[
            "With 5 numbers and 8 threads, which element does thread 6 touch?",
            "A thread whose index is `n` or more must do nothing.",
        ],
        explanation="Threads come in whole blocks and data does not, so nearly every kernel has a "
        "guard. Without one the spare threads overwrite whatever lies after `out`, usually "
        "another array, and the GPU says nothing.",
    ),
    Puzzle(
        Problem(
            "add_10_blocks.cu",
            launch=launch_blocks,
            reference=AddTen(),
            sizes=[TEN],
            conditions=Conditions(threads=any_size()),
            budget=Budget(1000, busiest=2, bytes_written=4 * 1000),
            picture=TEN,
            timed_sizes=ADD,
        ),
        title="Many blocks",
        task="Give each thread of each block its own element. `out` starts as garbage.",
        starter="""
            // TODO: every block computes the same indexes. Give each block its own.
            int i = threadIdx.x;
            if (i < n) out[i] = x[i] + 10.0f;
        """,
        hints=[
            "`threadIdx.x` starts again from 0 in every block.",
            "Before block number `blockIdx.x` come that many blocks, of `blockDim.x` threads each.",
        ],
        explanation="`blockIdx.x * blockDim.x + threadIdx.x` numbers all the threads of the grid. "
        "The host rounds the number of blocks up, so the guard is still needed in the last one.",
    ),
    Puzzle(
        Problem(
            "add_10_stride.cu",
            launch=launch_stride,
            reference=AddTen(),
            sizes=[TWENTY],
            conditions=Conditions(threads=any_size(), reach=Reach.GRID_STRIDE),
            budget=Budget(sized(4096, blocks=2), busiest=16, sectors=1024),
            picture=TWENTY,
            timed_sizes=ADD,
        ),
        title="Fewer threads than numbers",
        task="The grid now has a fixed size. Cover all `n` elements with it, so that neighbouring "
        "threads take neighbouring elements. `out` starts as garbage.",
        starter="""
            // TODO: this stops after one element for each thread.
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[i] = x[i] + 10.0f;
        """,
        hints=[
            "With 8 threads, the first trip covers elements 0 to 7. Which does the second cover?",
            "The grid has `gridDim.x * blockDim.x` threads. That is how far each one jumps.",
        ],
        explanation="This is a grid-stride loop. The loop's condition is the guard, and the kernel "
        "is right for any grid, so the host may size the grid for the GPU and not for the data.",
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        Problem(
            "add_10_2d.cu",
            launch=launch_2d,
            reference=AddTen(),
            sizes=[MATRIX],
            conditions=Conditions(threads=any_rectangle(), tile=lambda threads: threads[::-1]),
            budget=Budget((32, 56), busiest=2, bytes_written=4 * 32 * 56, sectors=448),
            picture=MATRIX,
        ),
        title="A matrix",
        task="Add 10 to a `rows` x `cols` matrix, with one thread for each element. `.x` counts "
        "columns and `.y` rows. `out` starts as garbage.",
        starter="// TODO: find this thread's row and column, guard both, and add 10.",
        hints=[
            "The formula for a thread's index works once with `.x` and once with `.y`.",
            "Before row number `row` come that many rows, of `cols` elements each.",
            "Guard the row and the column separately. `i < rows * cols` is not enough.",
        ],
        explanation="Memory has one dimension, and `row * cols + col` maps a matrix onto it. A "
        "column past the edge would land in the next row, which is why each axis has its own "
        "guard.",
    ),
]
