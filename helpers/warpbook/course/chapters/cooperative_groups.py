"""Chapter 6: groups of threads as values, and the 2D compare."""

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, normal, one, pictured, sized, whole
from warpbook.course.chapters.warp_shuffle import NO_SHARED
from warpbook.course.host import Host
from warpbook.course.jobs.compare import Compare, pair
from warpbook.course.jobs.maps import SubtractMean
from warpbook.course.jobs.reductions import RowSums
from warpbook.course.ladders import CENTER, COMPARE
from warpbook.course.puzzle import Puzzle

CHAPTER = "06_cooperative_groups"

SQUARE, PITCHES = (33, 33), (92, 92)
CORNERS = [(0, 0), (0, 32), (32, 0), (32, 32)]
LARGE = [pair((1025, 2047), (2052, 2048), *broken) for broken in ([], [(1024, 2046)])]
FLAG_TREE = (
    Limit("atomics", 8, "One thread speaks for the whole block."),
    Limit("busiest", 50, "Merge the flags in a tree, not in a loop over all of them."),
)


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


def launch_center(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    kernel = cu.kernel("center_grid")
    blocks = min(ceil_div(x.size, threads), kernel.resident_blocks(threads))
    kernel((blocks,), (threads,), (out, x, x.size, cu.empty(blocks)), cooperative=True)


def each_thread_differs(threads: tuple[int, int], *ranks: int) -> list[Case]:
    """One block, with a difference for the thread of each rank in turn."""
    shape = threads[::-1]
    places = (divmod(rank, threads[0]) for rank in ranks)
    return [pair(shape, (20, 24), place, relation="Equal", threads=threads) for place in places]


PUZZLES = [
    Puzzle(
        "tile_sums",
        CHAPTER,
        "Tiles",
        "Split the block into tiles of 8 threads, give each tile a row of any length, and sum it "
        "with "
        "`cg::reduce`. `out` starts as garbage.",
        RowSums(),
        launch_tile_sums,
        starter="// TODO: partition the block, find this tile's row, and reduce it.",
        cases=[
            *sized(whole, (4, 8), threads=32),
            *sized(whole, (1, 1), (5, 7), (33, 20)),
            *sized(normal, (70, 9)),
        ],
        large_cases=sized(whole, (100_003, 24)),
        budget=Budget(
            one(whole, (64, 32)),
            NO_SHARED,
            Limit("atomics", 0, "A tile's threads meet in cg::reduce."),
            Limit("busiest", 5, "The 8 threads of a tile share their row."),
        ),
        picture=pictured((4, 8), threads=32),
        view="flow",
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
        "compare_2d",
        CHAPTER,
        "Bug hunt: yes, no, or 4",
        "The answer should be 1 or 0, and for equal matrices it is 4. A second bug hides behind "
        "the first. `*out` starts as garbage, and `start` sets it.",
        Compare(),
        launch_compare_2d,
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
        cases=[
            pair(SQUARE, PITCHES),
            *(pair(SQUARE, PITCHES, corner) for corner in CORNERS),
            pair(SQUARE, PITCHES, (1, 1), (20, 7)),
            *(pair((32, 32), (92, 40), place) for place in ((0, 1), (1, 0), (16, 16), (31, 31))),
            pair((3, 70), (71, 92)),
            pair((70, 3), (5, 4), (69, 2)),
        ],
        large_cases=LARGE,
        budget=Budget(pair(SQUARE, PITCHES), *FLAG_TREE),
        picture=pair((3, 5), (8, 6), threads=(4, 2)),
        view="threads",
        hints=[
            "How many blocks of 32 x 32 does it take to cover 33 x 33?",
            "Verdicts combine with AND, and there is an `atomicAnd`. What must `*out` start at?",
            "In the tree, two flags that are both 0 meet. What does `Equal` make of that?",
        ],
        explanation="There are two operators here, and the bugs come from mixing them up. The "
        "relation turns two elements into a flag. From then on, flags combine with AND: within a "
        "thread, within a block, and between blocks.",
        kernel_names=["start", "compare_2d"],
        ladder=COMPARE,
    ),
    Puzzle(
        "compare_any",
        CHAPTER,
        "Any relation, any block",
        "Write the `Less` and `Greater` functors, and make the tree work when the block's size is "
        "no power of two. `*out` starts as garbage, and `start` sets it.",
        Compare(),
        launch_compare_any,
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
        cases=[
            *(pair((9, 33), (92, 40), relation=name) for name in ("Equal", "Less", "Greater")),
            *(pair((9, 33), (92, 40), (8, 32), relation=name) for name in ("Less", "Greater")),
            pair((9, 33), (92, 40), (0, 1), (7, 2), relation="Equal"),
            *(pair(SQUARE, PITCHES, relation="Less", threads=size) for size in ((12, 8), (18, 10))),
            *each_thread_differs((12, 8), 2, 64, 95),
            *each_thread_differs((18, 10), 44, 128, 179),
            *each_thread_differs((11, 1), *range(11)),
        ],
        large_cases=LARGE,
        budget=Budget(pair((20, 36), PITCHES, relation="Less", threads=(18, 10)), *FLAG_TREE),
        picture=pair((2, 3), (4, 5), (1, 2), relation="Equal", threads=(3, 2)),
        view="threads",
        hints=[
            "Follow 6 flags by hand: `half` is 3, then 1. Which flag is never looked at?",
            "`sum_global_tree` had the same problem. Round the half up, and guard the partner.",
        ],
        explanation="Keep count of the live flags, round their half up, and let the odd one out "
        "wait a level. A functor is a template argument, so each relation is compiled into a "
        "kernel of its own, with no test at run time.",
        kernel_names=["start", *(f"compare_any<{name}>" for name in ("Equal", "Less", "Greater"))],
        ladder=COMPARE,
        rungs=["compare_2d"],
    ),
    Puzzle(
        "compare_fast",
        CHAPTER,
        "The fast compare",
        "Compare one row with 16-byte loads, and leave the answer in `equal`. The padding after "
        "`cols` must not count. `*out` starts as garbage, and `start` sets it to 1.",
        Compare(),
        launch_compare_fast,
        starter="""
            // TODO: four elements with each load.
            for (int col = threadIdx.x; col < cols; col += blockDim.x) {
              equal &= a_row[col] == b_row[col];
            }
        """,
        cases=[
            pair((1, 1), (4, 4)),
            pair((3, 35), (92, 40)),
            *(pair((3, 35), (92, 40), (2, col)) for col in (0, 1, 2, 31, 32, 34)),
            pair((2, 1101), (1104, 1108)),
            *(pair((2, 1101), (1104, 1108), place) for place in ((0, 9), (1, 1099))),
        ],
        large_cases=LARGE,
        budget=Budget(
            pair((4, 2048), (2052, 2048)),
            Limit(
                "requests",
                140,
                "Copy each pack first, as in `Floats left = ...`: only that is one load.",
            ),
        ),
        picture=pair((2, 10), (12, 16), threads=4),
        view="threads",
        hints=[
            "Each row is a small `sum_fast`: whole packs, then a tail.",
            "Use `&=`, not `&&`. A short cut would make each load wait for the comparison before.",
        ],
        explanation="AND has a property that addition lacks: one 0 settles it. So the tree and "
        "the atomics go, and what is left is two streams of wide loads.",
        kernel_names=["start", "compare_fast"],
        ladder=COMPARE,
        rungs=["compare_2d", "compare_any"],
    ),
    Puzzle(
        "center_grid",
        CHAPTER,
        "A barrier for the whole grid",
        "Each block has stored its sum. Wait for all of them, and let the threads of each block "
        "share the adding up of `total`, which they all need. `out` starts as garbage.",
        SubtractMean(),
        launch_center,
        starter="""
            // TODO: a fence orders this thread's own writes. It waits for nobody.
            __threadfence();
            __syncthreads();

            float total = 0.0f;
            for (int block = 0; block < gridDim.x; ++block) total += partials[block];
        """,
        cases=[*sized(whole, 1, 257, 5003), *sized(whole, 1500, threads=32)],
        large_cases=sized(whole, 100_003, 2**22 + 1),
        budget=Budget(
            one(whole, 2048, threads=32),
            Limit("busiest", 20, "Let the block's threads share the partial sums, and reduce."),
        ),
        picture=pictured(48, threads=32),
        view="threads",
        hints=[
            "The grid is a group too: `cg::this_grid()`.",
            "After the barrier, the partial sums are one more array for `block_reduce` to add up.",
        ],
        explanation="A block can wait for another only if that one is running, so a cooperative "
        "launch refuses a grid that does not fit the GPU at once. In return, registers and shared "
        "memory survive the barrier, which they would not between two launches.",
        ladder=CENTER,
    ),
]
