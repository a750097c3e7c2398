"""Chapter 7: softmax of one long vector, in ever fewer passes."""

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, fixed, normal, one, sized
from warpbook.course.host import Host
from warpbook.course.jobs.softmax import Softmax, hard_cases
from warpbook.course.ladders import VECTOR
from warpbook.course.puzzle import Puzzle

CHAPTER = "07_softmax_vector"

THREE = Case("[-1, 0, 1]", x=fixed([-1, 0, 1]))
LARGE = [*sized(normal, 100_003), *hard_cases(2**20 + 1)[3:5]]
PICTURED = one(normal, 2048, threads=128)
COUNTED = one(normal, 8192)


def passes(reads: int, elements: int, advice: str) -> Limit:
    """A limit on how often the data is read, with a quarter pass to spare for partial results."""
    return Limit("bytes read", (4 * reads + 1) * elements, advice)


def launch_block(cu: Host, out: Array, x: Array, threads: int = 1024) -> None:
    cu.kernel("softmax_block")((1,), (threads,), (out, x, x.size))


def launch_stages(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = min(ceil_div(x.size, threads), 8 * cu.multiprocessors)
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


def launch_online(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    blocks = min(ceil_div(x.size, 4 * threads), 8 * cu.multiprocessors)
    partials = cu.empty((blocks, 2))  # a max and a sum for each block
    cu.kernel("summarize")((blocks,), (threads,), (partials, x, x.size))
    cu.kernel("write_softmax")((blocks,), (threads,), (out, x, x.size, partials))


PUZZLES = [
    Puzzle(
        "softmax_block",
        CHAPTER,
        "Bug hunt: softmax that overflows",
        "This is the formula, word for word. It is right for small values, and NaN for large ones. "
        "Make it right for all. `out` starts as garbage.",
        Softmax(),
        launch_block,
        starter="""
            // TODO: try this on [1000, 1001, 1002].
            float sum = 0.0f;
            for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(x[i]);
            sum = block_reduce(sum, Sum());

            for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = expf(x[i]) / sum;
        """,
        cases=[
            THREE,
            Case("[10000, 10001, 10002, 10003]", x=fixed([10000, 10001, 10002, 10003])),
            *sized(normal, 1, 1023, 1025),
            *hard_cases(300, threads=64),
        ],
        large_cases=[*sized(normal, 32_768), *hard_cases(100_003)[3:5]],
        budget=Budget(
            COUNTED,
            passes(3, 8192, "The threads share the search for the max, and meet in block_reduce."),
            Limit("busiest", 50, "All the threads should share the work."),
        ),
        picture=PICTURED,
        view="traffic",
        hints=[
            "exp(a - c) / exp(b - c) is the same for every c.",
            "Which c makes every exponential at most 1, and one of them exactly 1?",
            "Finding it takes one more pass, and a `block_reduce` with `Max()`.",
        ],
        explanation="After the max is subtracted, nothing can overflow, and the sum is at least 1, "
        "so it cannot vanish either. The price is a third pass over `x`.",
        ladder=VECTOR,
    ),
    Puzzle(
        "softmax_stages",
        CHAPTER,
        "Three stages",
        "Stage 1 is written. Write stages 2 and 3 after its pattern. `out`, `maxima` and `sums` "
        "start as garbage.",
        Softmax(),
        launch_stages,
        starter=[
            "// TODO: combine the maxima, write the exponentials, and store this block's sum.",
            "// TODO: combine the sums, and divide.",
        ],
        cases=[THREE, *sized(normal, 257, 5003), *hard_cases(700, threads=32)],
        large_cases=LARGE,
        budget=Budget(
            COUNTED,
            passes(3, 8192, "Use combine(), which shares the partial results among the threads."),
            Limit("atomics", 0, "Each block has a place of its own in sums."),
        ),
        picture=PICTURED,
        view="traffic",
        hints=[
            "Every block needs the overall max, so every block calls `combine(maxima, Max())`.",
            "Stage 2 is stage 1 with a store inside the loop, and `Sum()` in place of `Max()`.",
        ],
        explanation="The end of a launch is the barrier between blocks. Every block combines the "
        "partial results for itself, which is cheaper than a launch to do it once. The data "
        "crosses the memory bus five times: three reads and two writes.",
        kernel_names=["find_maxima", "exponentiate", "normalize"],
        ladder=VECTOR,
        rungs=["softmax_block"],
    ),
    Puzzle(
        "softmax_buffered",
        CHAPTER,
        "Correct it afterwards",
        "Each tile of `out` holds exponentials against its own max. Find the one factor for each "
        "tile that makes it the true softmax. `factors` starts as garbage.",
        Softmax(),
        launch_buffered,
        starter="""
            // TODO: these sums were taken against different maxima.
            float sum = 0.0f;
            for (int t = threadIdx.x; t < tiles; t += blockDim.x) sum += sums[t];
            sum = block_reduce(sum, Sum());

            for (int t = threadIdx.x; t < tiles; t += blockDim.x) factors[t] = 1.0f / sum;
        """,
        cases=[THREE, *hard_cases(900, threads=32), *sized(normal, 33_001, threads=32)],
        large_cases=LARGE,
        budget=Budget(
            one(normal, 16_384, threads=32),
            Limit("busiest", 60, "The block's threads should share the tiles."),
        ),
        picture=PICTURED,
        view="traffic",
        hints=[
            "You have exp(x - a) and want exp(x - b). What do you multiply by?",
            "First find the max of the maxima. Rescale each tile's sum to it, and only then add.",
            "A tile's factor is the same rescaling, divided by the total.",
        ],
        explanation="Subtracting the wrong max is off by a known factor, so it can be put right "
        "later. Nobody has to wait for the true max, and one of the five passes is gone.",
        kernel_names=["exponentiate_tiles", "find_factors", "rescale_tiles"],
        ladder=VECTOR,
        rungs=["softmax_block", "softmax_stages"],
    ),
    Puzzle(
        "softmax_online",
        CHAPTER,
        "Online softmax",
        "Write the operator that merges two (max, sum) summaries, and its identity. The kernels "
        "around it are an ordinary reduction. `out` starts as garbage.",
        Softmax(),
        launch_online,
        starter="""
            // TODO: the summary of no values. Merging it with another must change nothing.
            __device__ static MaxSum identity() { return {-INFINITY, 0.0f}; }

            // TODO: the summary of a's values and b's together.
            __device__ MaxSum operator()(MaxSum a, MaxSum b) const {
              return {fmaxf(a.max, b.max), a.sum + b.sum};
            }
        """,
        cases=[THREE, *sized(normal, 1025), *hard_cases(2500, threads=32)],
        large_cases=LARGE,
        budget=Budget(COUNTED, passes(2, 8192, "x is read once to summarize and once to write.")),
        picture=PICTURED,
        view="traffic",
        hints=[
            "It is the last puzzle, for two tiles.",
            "Each sum is rescaled by exp(its own max - the larger max).",
            "What happens when two identities merge? `-FLT_MAX` is the lowest finite float.",
        ],
        explanation="With this operator, finding the max and the sum is one reduction, and all "
        "that you know about reductions applies. Three passes remain: read, read, write. Only "
        "keeping the data on the chip can do better.",
        kernel_names=["summarize", "write_softmax"],
        ladder=VECTOR,
        rungs=["softmax_stages", "softmax_buffered"],
    ),
]
