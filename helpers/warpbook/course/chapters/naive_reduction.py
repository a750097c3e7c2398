"""Chapter 3: the first four ways to add up an array."""

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, digits, normal, one, pictured, sized, whole
from warpbook.course.host import Host
from warpbook.course.jobs.reductions import Reduce
from warpbook.course.ladders import SUM
from warpbook.course.puzzle import Puzzle

CHAPTER = "03_naive_reduction"

EIGHT = digits(8)
FRACTIONS = Case("1,000 fractions of both signs", x=normal(1000))
SMALL = [*sized(whole, 1, 31, 33, 255, 257), FRACTIONS]
LARGE = sized(whole, 100_003, 2**22 + 1)


def launch_one_thread(cu: Host, out: Array, x: Array) -> None:
    cu.kernel("sum_one_thread")((1,), (1,), (out, x, x.size))


def launch_atomic(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = ceil_div(x.size, threads)
    cu.kernel("sum_atomic")((blocks,), (threads,), (out, x, x.size))


def launch_private(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    blocks = blocks or min(ceil_div(x.size, threads), 4 * cu.multiprocessors)
    cu.kernel("sum_private")((blocks,), (threads,), (out, x, x.size))


def launch_global_tree(cu: Host, out: Array, x: Array) -> None:
    while x is not out:
        half = ceil_div(x.size, 2)
        level = cu.empty(half) if half > 1 else out
        cu.kernel("sum_global_tree")((ceil_div(half, 256),), (256,), (level, x, x.size))
        x = level


PUZZLES = [
    Puzzle(
        "sum_one_thread",
        CHAPTER,
        "One thread",
        "Add up `x` with a plain loop, and store the total in `*out`, which starts as garbage.",
        Reduce(starts_at_zero=False),
        launch_one_thread,
        starter="// TODO: add up x[0] to x[n - 1], and store the total in *out.",
        cases=[*sized(whole, 1, 8, 33), Case("200 fractions of both signs", x=normal(200))],
        large_cases=sized(whole, 100_003),
        budget=Budget(
            one(whole, 100),
            Limit("bytes read", 400, "Keep the running total in a local variable, not in *out."),
            Limit("bytes written", 4, "Store the total once, at the end."),
        ),
        picture=Case("eight numbers", x=EIGHT),
        view="flow",
        hints=[
            "Write it as you would in C on a CPU. There is only one thread.",
            "Start a local `float` at 0. It lives in a register, which costs nothing to update.",
        ],
        explanation="It is right, and it uses one of the hundreds of thousands of threads that the "
        "GPU could run. With nothing else to do, the GPU waits out the full delay of its loads.",
        ladder=SUM,
    ),
    Puzzle(
        "sum_atomic",
        CHAPTER,
        "Bug hunt: the sum that loses numbers",
        "Every thread adds its element to `*out`, which starts at 0. On a GPU, nearly all of them "
        "get lost. Mend it.",
        Reduce(starts_at_zero=True),
        launch_atomic,
        starter="""
            // TODO: why does this lose most of the numbers?
            if (i < n) *out += x[i];
        """,
        cases=[Case("eight numbers", x=EIGHT, threads=8), *SMALL],
        large_cases=LARGE,
        budget=Budget(one(whole, 1024), Limit("busiest", 4, "Each thread adds one element.")),
        picture=Case("eight numbers", x=EIGHT, threads=8),
        view="threads",
        hints=[
            "`+=` is three steps: read, add, write. What if two threads both read before either "
            "writes?",
            "`atomicAdd(address, value)` does all three as one step.",
        ],
        explanation="Atomics make the sum right by making the threads queue. Every addition goes "
        "to one address, so they happen one after another, however many threads there are.",
        ladder=SUM,
        rungs=["sum_one_thread"],
    ),
    Puzzle(
        "sum_private",
        CHAPTER,
        "A private sum for each thread",
        "Let each thread add up many elements by itself, and join the queue only once. `*out` "
        "starts at 0.",
        Reduce(starts_at_zero=True),
        launch_private,
        starter="""
            // TODO: one atomic for each thread, not one for each element.
            for (int i = first; i < n; i += threads) atomicAdd(out, x[i]);
        """,
        cases=[*SMALL, *sized(whole, 2049, 10_001)],
        large_cases=LARGE,
        budget=Budget(
            one(whole, 8192, blocks=2),
            Limit("atomics", 512, "Add into a local variable, and call atomicAdd after the loop."),
            Limit("sectors", 1024, "Keep the grid-stride loop: it reads whole sectors."),
            Limit("busiest", 40, "Share the elements evenly among all the threads."),
        ),
        picture=pictured(16, threads=4, blocks=1),
        view="threads",
        hints=[
            "Combine the last two puzzles.",
            "A local variable is private to its thread, so `+=` on it cannot race.",
        ],
        explanation="The queue is now as long as the grid, whatever `n` is. Do as much as possible "
        "in private, and share as little as possible: every later sum starts this way.",
        ladder=SUM,
        rungs=["sum_one_thread", "sum_atomic"],
    ),
    Puzzle(
        "sum_global_tree",
        CHAPTER,
        "A tree, one launch a level",
        "Write one level of a tree: `half` outputs whose total is that of the `n` inputs. `n` may "
        "be odd. `out` starts as garbage.",
        Reduce(starts_at_zero=False),
        launch_global_tree,
        starter="// TODO: each of the first `half` threads adds two inputs into one output.",
        cases=[*sized(whole, 1, 2, 3, 8, 33, 513), FRACTIONS],
        large_cases=LARGE,
        budget=Budget(
            one(whole, 1024),
            Limit("atomics", 0, "Each output has one writer, so nothing needs an atomic."),
            Limit("busiest", 50, "In each of the 10 launches, a thread reads two and writes one."),
        ),
        picture=Case("eight numbers", x=EIGHT),
        view="flow",
        hints=[
            "Fold the array in the middle. Which element lands on element `i`?",
            "With `n` = 5, `half` is 3. Does thread 2 have a partner?",
        ],
        explanation="No two threads write the same place, and a launch begins only when the one "
        "before has ended, so there is no race and no queue. The price is a launch for each level, "
        "and three times the memory traffic: every level is written out and read back.",
        ladder=SUM,
        rungs=["sum_atomic", "sum_private"],
    ),
]
