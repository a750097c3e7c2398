"""Chapter 7: softmax of one long vector, in ever fewer passes."""

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import VECTOR
from warpbook.jobs.softmax import Softmax
from warpbook.problem.budget import Budget, passes
from warpbook.problem.cases import given, sized
from warpbook.problem.conditions import Conditions, Reach, whole_warps
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

THREE = given([-1, 0, 1])
PICTURED = sized(2048, threads=128)


def launch_block(cu: Host, out: Array, x: Array, threads: int = 1024) -> None:
    cu.kernel("softmax_block")((1,), (threads,), (out, x, x.size))


def launch_stages(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    blocks = blocks or min(ceil_div(x.size, threads), 8 * cu.multiprocessors)
    maxima, sums = cu.empty(blocks), cu.empty(blocks)
    cu.kernel("find_maxima")((blocks,), (threads,), (maxima, x, x.size))
    cu.kernel("exponentiate")((blocks,), (threads,), (out, sums, x, maxima, x.size))
    cu.kernel("normalize")((blocks,), (threads,), (out, sums, x.size))


def launch_buffered(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    tiles = ceil_div(x.size, 8 * threads)
    maxima, sums, factors = cu.empty(tiles), cu.empty(tiles), cu.empty(tiles)
    cu.kernel("exponentiate_tiles")((tiles,), (threads,), (out, maxima, sums, x, x.size))
    cu.kernel("find_factors")((1,), (4 * threads,), (factors, maxima, sums, tiles))
    cu.kernel("rescale_tiles")((tiles,), (threads,), (out, factors, x.size))


def launch_online(cu: Host, out: Array, x: Array, threads: int = 256, blocks: int = 0) -> None:
    blocks = blocks or min(ceil_div(x.size, 4 * threads), 8 * cu.multiprocessors)
    partials = cu.empty((blocks, 2))  # a max and a sum for each block
    cu.kernel("summarize")((blocks,), (threads,), (partials, x, x.size))
    cu.kernel("write_softmax")((blocks,), (threads,), (out, x, x.size, partials))


PUZZLES = [
    Puzzle(
        Problem(
            "softmax_block.cu",
            launch=launch_block,
            reference=Softmax(),
            sizes=[THREE, given([10000, 10001, 10002, 10003])],
            conditions=Conditions(threads=whole_warps(), reach=Reach.LOOP),
            budget=Budget(8192, bytes_read=passes(3, 8192), busiest=50),
            picture=PICTURED,
            view="traffic",
            timed_sizes=VECTOR,
        ),
        title="Bug hunt: softmax that overflows",
        task="This is the formula, word for word. It is right for small values, and NaN for large "
        "ones. Make it right for all. `out` starts as garbage.",
        starter="""
            // TODO: try this on [1000, 1001, 1002].
            float sum = 0.0f;
            for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(x[i]);
            sum = block_reduce(sum, Sum());

            for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = expf(x[i]) / sum;
        """,
        hints=[
            "exp(a - c) / exp(b - c) is the same for every c.",
            "Which c makes every exponential at most 1, and one of them exactly 1?",
            "Finding it takes one more pass, and a `block_reduce` with `Max()`.",
        ],
        explanation="After the max is subtracted, nothing can overflow, and the sum is at least 1, "
        "so it cannot vanish either. The price is a third pass over `x`.",
    ),
    Puzzle(
        Problem(
            "softmax_stages.cu",
            launch=launch_stages,
            reference=Softmax(),
            sizes=[THREE],
            conditions=Conditions(threads=whole_warps(), reach=Reach.GRID_STRIDE),
            budget=Budget(8192, bytes_read=passes(3, 8192), atomics=0),
            picture=PICTURED,
            view="traffic",
            timed_sizes=VECTOR,
        ),
        title="Three stages",
        task="Stage 1 is written. Write stages 2 and 3 after its pattern. `out`, `maxima` and "
        "`sums` start as garbage.",
        starter=[
            "// TODO: combine the maxima, write the exponentials, and store this block's sum.",
            "// TODO: combine the sums, and divide.",
        ],
        hints=[
            "Every block needs the overall max, so every block calls `combine(maxima, Max())`.",
            "Stage 2 is stage 1 with a store inside the loop, and `Sum()` in place of `Max()`.",
        ],
        explanation="The end of a launch is the barrier between blocks. Every block combines the "
        "partial results for itself, which is cheaper than a launch to do it once. The data "
        "crosses the memory bus five times: three reads and two writes.",
        rungs=["softmax_block"],
    ),
    Puzzle(
        Problem(
            "softmax_buffered.cu",
            launch=launch_buffered,
            reference=Softmax(),
            sizes=[THREE],
            conditions=Conditions(threads=whole_warps(most=256), tile=lambda threads: 8 * threads),
            budget=Budget(sized(16_384, threads=32), busiest=60),
            picture=PICTURED,
            view="traffic",
            timed_sizes=VECTOR,
        ),
        title="Correct it afterwards",
        task="Each tile of `out` holds exponentials against its own max. Find the one factor for "
        "each tile that makes it the true softmax. `factors` starts as garbage.",
        starter="""
            // TODO: these sums were taken against different maxima.
            float sum = 0.0f;
            for (int t = threadIdx.x; t < tiles; t += blockDim.x) sum += sums[t];
            sum = block_reduce(sum, Sum());

            for (int t = threadIdx.x; t < tiles; t += blockDim.x) factors[t] = 1.0f / sum;
        """,
        hints=[
            "You have exp(x - a) and want exp(x - b). What do you multiply by?",
            "First find the max of the maxima. Rescale each tile's sum to it, and only then add.",
            "A tile's factor is the same rescaling, divided by the total.",
        ],
        explanation="Subtracting the wrong max is off by a known factor, so it can be put right "
        "later. Nobody has to wait for the true max, and one of the five passes is gone.",
        rungs=["softmax_block", "softmax_stages"],
    ),
    Puzzle(
        Problem(
            "softmax_online.cu",
            launch=launch_online,
            reference=Softmax(),
            sizes=[THREE],
            conditions=Conditions(
                threads=whole_warps(),
                tile=lambda threads: 4 * threads,
                reach=Reach.GRID_STRIDE,
                aligned=True,
            ),
            budget=Budget(8192, bytes_read=passes(2, 8192)),
            picture=PICTURED,
            view="traffic",
            timed_sizes=VECTOR,
        ),
        title="Online softmax",
        task="Write the operator that merges two (max, sum) summaries, and its identity. The "
        "kernels around it are an ordinary reduction. `out` starts as garbage.",
        starter="""
            // TODO: the summary of no values. Merging it with another must change nothing.
            __device__ static MaxSum identity() { return {-INFINITY, 0.0f}; }

            // TODO: the summary of a's values and b's together.
            __device__ MaxSum operator()(MaxSum a, MaxSum b) const {
              return {fmaxf(a.max, b.max), a.sum + b.sum};
            }
        """,
        hints=[
            "It is the last puzzle, for two tiles.",
            "Each sum is rescaled by exp(its own max - the larger max).",
            "What happens when two identities merge? `-FLT_MAX` is the lowest finite float.",
        ],
        explanation="With this operator, finding the max and the sum is one reduction, and all "
        "that you know about reductions applies. Three passes remain: read, read, write. Only "
        "keeping the data on the chip can do better.",
        rungs=["softmax_stages", "softmax_buffered"],
    ),
]
