"""Chapter 1: threads, blocks and grids."""

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, fixed, normal, one, pictured, sized
from warpbook.course.host import Host
from warpbook.course.jobs.maps import AddTen
from warpbook.course.ladders import ADD
from warpbook.course.puzzle import Puzzle

CHAPTER = "01_add_10"

LARGE = sized(normal, 100_003, 2**22 + 1)
ONE_EACH = Limit("busiest", 2, "No loop: each thread reads one element and writes one.")
FOUR = Case("[0, 1, 2, 3]", x=fixed([0, 1, 2, 3]))


def once_each(elements: int) -> Limit:
    return Limit("bytes written", 4 * elements, "Spare threads should write nothing at all.")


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
        "add_10",
        CHAPTER,
        "One thread for each number",
        "Write `x[i] + 10` to `out[i]`, for four numbers and four threads. `out` starts as "
        "garbage.",
        AddTen(),
        launch_add_10,
        starter="// TODO: add 10 to this thread's element of x, and store the result in out.",
        cases=[FOUR, *sized(normal, 4)],
        large_cases=[],
        budget=Budget(FOUR, ONE_EACH),
        picture=FOUR,
        view="threads",
        hints=[
            "There is no loop to write. The function runs four times at once.",
            "`threadIdx.x` is this thread's number. Use it as the index into both arrays.",
        ],
        explanation="A loop over `i` has become four threads, each with its own `i`. No two of "
        "them touch the same element, so the order in which they run cannot matter.",
    ),
    Puzzle(
        "add_10_guard",
        CHAPTER,
        "More threads than numbers",
        "The block now has more threads than there are numbers. The last puzzle's answer is in "
        "place, and it is wrong. `out` starts as garbage.",
        AddTen(),
        launch_guard,
        starter="""
            // TODO: this is right for some threads only.
            int i = threadIdx.x;
            out[i] = x[i] + 10.0f;
        """,
        cases=[*sized(normal, 5, threads=8), *sized(normal, 1, 31, 32)],
        large_cases=[],
        budget=Budget(one(normal, 31), ONE_EACH, once_each(31)),
        picture=pictured(5, threads=8),
        view="threads",
        hints=[
            "With 5 numbers and 8 threads, which element does thread 6 touch?",
            "A thread whose index is `n` or more must do nothing.",
        ],
        explanation="Threads come in whole blocks and data does not, so nearly every kernel has a "
        "guard. Without one the spare threads overwrite whatever lies after `out`, usually "
        "another array, and the GPU says nothing.",
    ),
    Puzzle(
        "add_10_blocks",
        CHAPTER,
        "Many blocks",
        "Give each thread of each block its own element. `out` starts as garbage.",
        AddTen(),
        launch_blocks,
        starter="""
            // TODO: every block computes the same indexes. Give each block its own.
            int i = threadIdx.x;
            if (i < n) out[i] = x[i] + 10.0f;
        """,
        cases=[*sized(normal, 10, threads=4), *sized(normal, 1, 255, 257, 1000)],
        large_cases=LARGE,
        budget=Budget(one(normal, 1000), ONE_EACH, once_each(1000)),
        picture=pictured(10, threads=4),
        view="threads",
        hints=[
            "`threadIdx.x` starts again from 0 in every block.",
            "Before block number `blockIdx.x` come that many blocks, of `blockDim.x` threads each.",
        ],
        explanation="`blockIdx.x * blockDim.x + threadIdx.x` numbers all the threads of the grid. "
        "The host rounds the number of blocks up, so the guard is still needed in the last one.",
        ladder=ADD,
    ),
    Puzzle(
        "add_10_stride",
        CHAPTER,
        "Fewer threads than numbers",
        "The grid now has a fixed size. Cover all `n` elements with it, so that neighbouring "
        "threads take neighbouring elements. `out` starts as garbage.",
        AddTen(),
        launch_stride,
        starter="""
            // TODO: this stops after one element for each thread.
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[i] = x[i] + 10.0f;
        """,
        cases=[*sized(normal, 20, threads=4, blocks=2), *sized(normal, 1, 4095, 4097, 10_001)],
        large_cases=LARGE,
        budget=Budget(
            one(normal, 4096, blocks=2),
            Limit("busiest", 16, "Share the elements evenly among all the threads."),
            Limit("sectors", 1024, "On each trip, neighbours should take neighbouring elements."),
        ),
        picture=pictured(20, threads=4, blocks=2),
        view="threads",
        hints=[
            "With 8 threads, the first trip covers elements 0 to 7. Which does the second cover?",
            "The grid has `gridDim.x * blockDim.x` threads. That is how far each one jumps.",
        ],
        explanation="This is a grid-stride loop. The loop's condition is the guard, and the kernel "
        "is right for any grid, so the host may size the grid for the GPU and not for the data.",
        ladder=ADD,
        rungs=["add_10_blocks"],
    ),
    Puzzle(
        "add_10_2d",
        CHAPTER,
        "A matrix",
        "Add 10 to a `rows` x `cols` matrix, with one thread for each element. `.x` counts "
        "columns and `.y` rows. `out` starts as garbage.",
        AddTen(),
        launch_2d,
        starter="// TODO: find this thread's row and column, guard both, and add 10.",
        cases=[
            *sized(normal, (3, 6), threads=(4, 2)),
            *sized(normal, (1, 1), (3, 70), (70, 3), (33, 33)),
        ],
        large_cases=sized(normal, (1025, 2047)),
        budget=Budget(
            one(normal, (32, 56)),
            ONE_EACH,
            Limit("bytes written", 4 * 32 * 56, "A column past the edge lands in the next row."),
            Limit("sectors", 448, "Let threadIdx.x run along a row, where memory is contiguous."),
        ),
        picture=pictured((3, 6), threads=(4, 2)),
        view="threads",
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
