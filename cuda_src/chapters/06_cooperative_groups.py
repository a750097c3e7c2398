"""Chapter 6: groups of threads as values, and the 2D compare."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.compare import Compare, pair
from warpbook.jobs.ladders import CENTER, COMPARE
from warpbook.jobs.maps import SubtractMean
from warpbook.jobs.sums import Reduce
from warpbook.problem.budget import Budget
from warpbook.problem.cases import digits, sized
from warpbook.problem.conditions import (
    Blocks,
    Conditions,
    Reach,
    any_rectangle,
    any_size,
    whole_warps,
)
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

SQUARE, PITCHES = (33, 33), (92, 92)


def launch_tile_sums(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    rows, cols = x.shape
    blocks = ceil_div(rows, threads // 8)
    cu.kernel("tile_sums")((blocks,), (threads,), (out, x, rows, cols))


def launch_compare_2d(
    cu: Host, out: Array, a: Array, b: Array, cols: int, threads: tuple[int, int] = (32, 32)
) -> None:
    rows, a_pitch, b_pitch = len(a), a.shape[1], b.shape[1]
    blocks = (min(ceil_div(cols, threads[0]), 32), min(ceil_div(rows, threads[1]), 32))
    cu.kernel("start")((1,), (1,), (out,))
    cu.kernel("compare_2d")(blocks, threads, (out, a, b, rows, cols, a_pitch, b_pitch))


def launch_compare_any(
    cu: Host,
    out: Array,
    a: Array,
    b: Array,
    cols: int,
    relation: str = "Equal",
    threads: tuple[int, int] = (32, 8),
) -> None:
    rows, a_pitch, b_pitch = len(a), a.shape[1], b.shape[1]
    blocks = (min(ceil_div(cols, threads[0]), 32), min(ceil_div(rows, threads[1]), 32))
    cu.kernel("start")((1,), (1,), (out,))
    kernel = cu.kernel(f"compare_any<{relation}>")
    kernel(blocks, threads, (out, a, b, rows, cols, a_pitch, b_pitch))


def launch_compare_fast(
    cu: Host, out: Array, a: Array, b: Array, cols: int, threads: int = 256
) -> None:
    rows, a_pitch, b_pitch = len(a), a.shape[1], b.shape[1]
    cu.kernel("start")((1,), (1,), (out,))
    cu.kernel("compare_fast")((rows,), (threads,), (out, a, b, rows, cols, a_pitch, b_pitch))


def launch_center(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    kernel = cu.kernel("center_grid")
    blocks = min(blocks or ceil_div(x.size, threads), kernel.resident_blocks(threads))
    kernel((blocks,), (threads,), (out, x, x.size, cu.empty(blocks)), cooperative=True)


PUZZLES = [
    Puzzle(
        Problem(
            "tile_sums.cu",
            launch=launch_tile_sums,
            reference=Reduce(starts_at_zero=False),
            sizes=[digits((4, 8), threads=32)],
            conditions=Conditions(
                threads=whole_warps(), tile=lambda threads: (threads // 8, 8), reach=Reach.LOOP
            ),
            budget=Budget((64, 32), shared=0, atomics=0, busiest=5),
            picture=digits((4, 8), threads=32),
            view="flow",
        ),
        title="Tiles",
        task="Split the block into tiles of 8 threads, give each tile a row of any length, and sum "
        "it with `cg::reduce`. `out` starts as garbage.",
        starter="// TODO: partition the block, find this tile's row, and reduce it.",
        hints=[
            "`cg::tiled_partition<kTileSize>(block)` returns the tile that this thread is in.",
            "`tile.meta_group_rank()` is the tile's number in its block, and "
            "`tile.meta_group_size()` the number of tiles. `tile.thread_rank()` is 0 to 7.",
            "`cg::reduce(tile, value, cg::plus<float>())` gives every thread the tile's sum.",
        ],
        explanation="It compiles to three butterfly shuffles with the right masks. What you gain "
        "is that the code says which threads take part, with no mask to get wrong.",
    ),
    Puzzle(
        Problem(
            "compare_2d.cu",
            launch=launch_compare_2d,
            reference=Compare(),
            sizes=[pair(SQUARE, PITCHES)],
            conditions=Conditions(threads=Blocks("32 x 32 threads", [(32, 32)]), tile=[(32, 32)]),
            budget=Budget(pair(SQUARE, PITCHES), atomics=8, busiest=50),
            picture=pair((3, 5), (8, 6), threads=(4, 2)),
            timed_sizes=COMPARE,
        ),
        title="Bug hunt: yes, no, or 4",
        task="The answer should be 1 or 0, and for equal matrices it is 4. A second bug hides "
        "behind the first. `*out` starts as garbage, and `start` sets it.",
        starter="""
            // TODO: there are two bugs between here and the end marker.
            extern "C" __global__ void start(int* out) { *out = 0; }

            // Every thread of the group calls it. Thread 0 learns whether all of them said yes.
            __device__ int all_of(cg::thread_group group, int* flags, int flag) {
              int t = group.thread_rank();
              flags[t] = flag;
              for (int half = group.size() / 2; half > 0; half /= 2) {
                group.sync();
                if (t < half) flags[t] = Equal()(flags[t], flags[t + half]);
              }
              return t == 0 ? flags[0] : 0;
            }

            __device__ void publish(int* out, int block_verdict) { atomicAdd(out, block_verdict); }
        """,
        hints=[
            "How many blocks of 32 x 32 does it take to cover 33 x 33?",
            "Verdicts combine with AND, and there is an `atomicAnd`. What must `*out` start at?",
            "In the tree, two flags that are both 0 meet. What does `Equal` make of that?",
        ],
        explanation="There are two operators here, and the bugs come from mixing them up. The "
        "relation turns two elements into a flag. From then on, flags combine with AND: within a "
        "thread, within a block, and between blocks.",
    ),
    Puzzle(
        Problem(
            "compare_any.cu",
            launch=launch_compare_any,
            reference=Compare(),
            conditions=Conditions(
                threads=any_rectangle(),
                tile=lambda threads: threads[::-1],
                variants=[{"relation": name} for name in ("Equal", "Less", "Greater")],
            ),
            budget=Budget(
                pair((20, 36), PITCHES, relation="Less", threads=(18, 10)), atomics=8, busiest=50
            ),
            picture=pair((2, 3), (4, 5), (1, 2), relation="Equal", threads=(3, 2)),
            timed_sizes=COMPARE,
        ),
        title="Any relation, any block",
        task="Write the `Less` and `Greater` functors, and make the tree work when the block's "
        "size is no power of two. `*out` starts as garbage, and `start` sets it.",
        starter="""
            // TODO: make these two say what their names do.
            struct Less : Equal {};
            struct Greater : Equal {};

            // Every thread of the group calls it. Thread 0 learns whether all of them said yes.
            __device__ int all_of(cg::thread_group group, int* flags, int flag) {
              int t = group.thread_rank();
              flags[t] = flag;
              // TODO: this drops flags unless the size is a power of two.
              for (int half = group.size() / 2; half > 0; half /= 2) {
                group.sync();
                if (t < half) flags[t] = flags[t] && flags[t + half];
              }
              return t == 0 ? flags[0] : 0;
            }
        """,
        hints=[
            "Follow 6 flags by hand: `half` is 3, then 1. Which flag is never looked at?",
            "`sum_global_tree` had the same problem. Round the half up, and guard the partner.",
        ],
        explanation="Keep count of the live flags, round their half up, and let the odd one out "
        "wait a level. A functor is a template argument, so each relation is compiled into a "
        "kernel of its own, with no test at run time.",
        rungs=["compare_2d"],
    ),
    Puzzle(
        Problem(
            "compare_fast.cu",
            launch=launch_compare_fast,
            reference=Compare(in_packs=True),
            conditions=Conditions(
                threads=any_size(least=4),
                tile=lambda threads: (1, 4 * threads),
                reach=Reach.LOOP,
                aligned=True,
            ),
            budget=Budget(pair((4, 2048), (2052, 2048)), requests=140),
            picture=pair((2, 10), (12, 16), threads=4),
            timed_sizes=COMPARE,
        ),
        title="The fast compare",
        task="Compare one row with 16-byte loads, and leave the answer in `equal`. The padding "
        "after `cols` must not count. `*out` starts as garbage, and `start` sets it to 1.",
        starter="""
            // TODO: four elements with each load.
            for (int col = threadIdx.x; col < cols; col += blockDim.x) {
              equal &= a_row[col] == b_row[col];
            }
        """,
        hints=[
            "Each row is a small `sum_fast`: whole packs, then a tail.",
            "Copy each pack first, as in `Floats left = ...`. Only that is one load.",
            "Use `&=`, not `&&`. A short cut would make each load wait for the comparison before.",
        ],
        explanation="AND has a property that addition lacks: one 0 settles it. So the tree and "
        "the atomics go, and what is left is two streams of wide loads.",
        rungs=["compare_2d", "compare_any"],
    ),
    Puzzle(
        Problem(
            "center_grid.cu",
            launch=launch_center,
            reference=SubtractMean(),
            conditions=Conditions(threads=whole_warps(), reach=Reach.GRID_STRIDE),
            budget=Budget(sized(2048, threads=32), busiest=20),
            picture=digits(48, threads=32),
            timed_sizes=CENTER,
        ),
        title="A barrier for the whole grid",
        task="Each block has stored its sum. Wait for all of them, and let the threads of each "
        "block share the adding up of `total`, which they all need. `out` starts as garbage.",
        starter="""
            // TODO: a fence orders this thread's own writes. It waits for nobody.
            __threadfence();
            __syncthreads();

            float total = 0.0f;
            for (int block = 0; block < gridDim.x; ++block) total += partials[block];
        """,
        hints=[
            "The grid is a group too: `cg::this_grid()`.",
            "After the barrier, the partial sums are one more array for `block_reduce` to add up.",
        ],
        explanation="A block can wait for another only if that one is running, so a cooperative "
        "launch refuses a grid that does not fit the GPU at once. In return, registers and shared "
        "memory survive the barrier, which they would not between two launches.",
    ),
]
