"""Chapter 3: the first four ways to add up an array."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import SUM
from warpbook.jobs.sums import Reduce
from warpbook.problem.budget import Budget
from warpbook.problem.cases import digits, sized
from warpbook.problem.conditions import Conditions, Reach, any_size
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

EIGHT = digits(8, threads=8)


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
        Problem(
            "sum_one_thread.cu",
            launch=launch_one_thread,
            reference=Reduce(starts_at_zero=False),
            conditions=Conditions(tile=[1], reach=Reach.LOOP),
            budget=Budget(100, bytes_read=400, bytes_written=4),
            picture=digits(8),
            view="flow",
            timed_sizes=SUM,
        ),
        title="One thread",
        task="Add up `x` with a plain loop, and store the total in `*out`, which starts as "
        "garbage.",
        starter="// TODO: add up x[0] to x[n - 1], and store the total in *out.",
        hints=[
            "Write it as you would in C on a CPU. There is only one thread.",
            "Start a local `float` at 0. It lives in a register, which costs nothing to update.",
        ],
        explanation="It is right, and it uses one of the hundreds of thousands of threads that the "
        "GPU could run. With nothing else to do, the GPU waits out the full delay of its loads.",
    ),
    Puzzle(
        Problem(
            "sum_atomic.cu",
            launch=launch_atomic,
            reference=Reduce(starts_at_zero=True),
            sizes=[EIGHT],
            conditions=Conditions(threads=any_size()),
            budget=Budget(1024, busiest=4),
            picture=EIGHT,
            timed_sizes=SUM,
        ),
        title="Bug hunt: the sum that loses numbers",
        task="Every thread adds its element to `*out`, which starts at 0. On a GPU, nearly all of "
        "them get lost. Mend it.",
        starter="""
            // TODO: why does this lose most of the numbers?
            if (i < n) *out += x[i];
        """,
        hints=[
            "`+=` is three steps: read, add, write. What if two threads both read before either "
            "writes?",
            "`atomicAdd(address, value)` does all three as one step.",
        ],
        explanation="Atomics make the sum right by making the threads queue. Every addition goes "
        "to one address, so they happen one after another, however many threads there are.",
        rungs=["sum_one_thread"],
    ),
    Puzzle(
        Problem(
            "sum_private.cu",
            launch=launch_private,
            reference=Reduce(starts_at_zero=True),
            conditions=Conditions(threads=any_size(), reach=Reach.GRID_STRIDE),
            budget=Budget(sized(8192, blocks=2), atomics=512, sectors=1024, busiest=40),
            picture=digits(16, threads=4, blocks=1),
            timed_sizes=SUM,
        ),
        title="A private sum for each thread",
        task="Let each thread add up many elements by itself, and join the queue only once. `*out` "
        "starts at 0.",
        starter="""
            // TODO: one atomic for each thread, not one for each element.
            for (int i = first; i < n; i += threads) atomicAdd(out, x[i]);
        """,
        hints=[
            "Combine the last two puzzles.",
            "A local variable is private to its thread, so `+=` on it cannot race.",
        ],
        explanation="The queue is now as long as the grid, whatever `n` is. Do as much as possible "
        "in private, and share as little as possible: every later sum starts this way.",
        rungs=["sum_one_thread", "sum_atomic"],
    ),
    Puzzle(
        Problem(
            "sum_global_tree.cu",
            launch=launch_global_tree,
            reference=Reduce(starts_at_zero=False),
            conditions=Conditions(tile=[512]),
            budget=Budget(1024, atomics=0, busiest=50),
            picture=digits(8),
            view="flow",
            timed_sizes=SUM,
        ),
        title="A tree, one launch a level",
        task="Write one level of a tree: `half` outputs whose total is that of the `n` inputs. `n` "
        "may be odd. `out` starts as garbage.",
        starter="// TODO: each of the first `half` threads adds two inputs into one output.",
        hints=[
            "Fold the array in the middle. Which element lands on element `i`?",
            "With `n` = 5, `half` is 3. Does thread 2 have a partner?",
        ],
        explanation="No two threads write the same place, and a launch begins only when the one "
        "before has ended, so there is no race and no queue. The price is a launch for each level, "
        "and three times the memory traffic: every level is written out and read back.",
        rungs=["sum_atomic", "sum_private"],
    ),
]
