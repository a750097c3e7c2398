"""Chapter 9: softmax as a library builds it, from a reusable core."""

import numpy as np

from warpbook.backend import Array, ceil_div
from warpbook.course.puzzle import Puzzle
from warpbook.jobs.ladders import HALF_ROWS, ROWS
from warpbook.jobs.softmax import BlockwiseTile, Softmax
from warpbook.problem.budget import Budget, passes
from warpbook.problem.cases import Case, Inputs, digits, given, sized
from warpbook.problem.conditions import Conditions, Reach, whole_warps
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem

# M, K, MRepeat, KRepeat and the accumulator's type
SMALL, WIDE = (2, 4, 1, 2, "float"), (4, 32, 2, 4, "double")
ONE_NAN = [[1, np.nan, 2]]


def launch_tile(
    cu: Host,
    out: Array,
    maxima: Array,
    sums: Array,
    x: Array,
    layout: tuple[int, int, int, int, str],
) -> None:
    (rows, cols), (m, k, m_repeat, k_repeat, acc) = x.shape, layout
    kernel = cu.kernel(f"blockwise_tile<{m}, {k}, {m_repeat}, {k_repeat}, {acc}>")
    kernel((ceil_div(rows, m * m_repeat),), (k, m), (out, maxima, sums, x, rows, cols))


def launch_ignore_nan(
    cu: Host, out: Array, maxima: Array, sums: Array, x: Array, ignore_nan: bool
) -> None:
    rows, cols = x.shape
    kernel = cu.kernel(f"blockwise_ignore_nan<{'true' if ignore_nan else 'false'}>")
    kernel((ceil_div(rows, 4),), (8, 4), (out, maxima, sums, x, rows, cols))


def launch_blockwise(cu: Host, out: Array, x: Array, narrow: bool = False) -> None:
    rows, cols = x.shape
    m, k, m_repeat, k_repeat = (2, 4, 2, 2) if narrow else (1, 128, 1, 16)
    kernel = cu.kernel(f"softmax_blockwise<{m}, {k}, {m_repeat}, {k_repeat}>")
    kernel((ceil_div(rows, m * m_repeat),), (k, m), (out, x, rows, cols))


def launch_half(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
    rows, cols = x.shape
    storage = "__half" if x.dtype == np.float16 else "__nv_bfloat16"
    cu.kernel(f"softmax_half<{storage}>")((rows,), (threads,), (out, x, cols))


def nearly_equal(rng: np.random.Generator) -> Inputs:
    return {"x": 0.02 * rng.standard_normal((2, 4096), np.float32)}


PUZZLES = [
    Puzzle(
        Problem(
            "blockwise_tile.cu",
            launch=launch_tile,
            reference=BlockwiseTile(),
            conditions=Conditions(
                tile=lambda layout: (layout[0] * layout[2], layout[1] * layout[3]),
                reach=Reach.NONE,
                variants=[{"layout": SMALL}, {"layout": WIDE}],
            ),
            budget=Budget(sized((8, 128), layout=WIDE), barriers=28),
            picture=digits((2, 8), layout=SMALL),
        ),
        title="The blockwise core",
        task="For row `m` of this thread's slice, find the whole row's `max[m]` and `sum[m]`, and "
        "leave exp(x - max) in the slice. Do not divide. All outputs start as garbage.",
        starter="""
            // TODO: reduce within the slice first, then call Cluster::reduce_row(value, op, work).
            max[m] = lowest<Acc>();
            sum[m] = 0;
        """,
        hints=[
            "It is two reductions, each in two layers: over `slice[m]`, then over the threads.",
            "`for (Acc& value : slice[m])` visits this thread's values, and lets you change them.",
            "`exp`, without the f, suits both `float` and `double`.",
        ],
        explanation="The core knows nothing of global memory, of the storage type, or of what "
        "comes next. That is why one function can serve softmax, log-softmax and attention.",
    ),
    Puzzle(
        Problem(
            "blockwise_ignore_nan.cu",
            launch=launch_ignore_nan,
            reference=BlockwiseTile(),
            sizes=[given(ONE_NAN, ignore_nan=True), given(ONE_NAN, ignore_nan=False)],
            conditions=Conditions(
                tile=[(4, 32)],
                reach=Reach.NONE,
                variants=[{"ignore_nan": True}, {"ignore_nan": False}],
            ),
            budget=Budget(sized((4, 32), ignore_nan=True), barriers=10),
            picture=given(ONE_NAN, ignore_nan=True),
        ),
        title="A switch for NaN",
        task="With `IgnoreNaN`, a NaN must come out as 0 and add nothing to the sum. Without it, "
        "nothing changes. All outputs start as garbage.",
        starter="""
            // TODO: honour IgnoreNaN.
            value = exp(value - max[m]);
        """,
        hints=[
            "The max needs no change: `fmax` already ignores a NaN.",
            "`value == NAN` is never true. Use `isnan(value)`. And what is exp(-inf)?",
        ],
        explanation="Padding a ragged batch with NaN makes any leak visible, and the switch turns "
        "that padding into a mask. As a template argument it is free for those who leave it off.",
    ),
    Puzzle(
        Problem(
            "softmax_blockwise.cu",
            launch=launch_blockwise,
            reference=Softmax(),
            conditions=Conditions(
                tile=lambda narrow: (4, 8) if narrow else (1, 2048),
                reach=Reach.LOOP,
                variants=[{"narrow": True}, {"narrow": False}],
            ),
            budget=Budget(sized((4, 16), narrow=True), barriers=32, bytes_read=passes(2, 64)),
            picture=digits((2, 12), narrow=True),
            timed_sizes=ROWS,
        ),
        title="The caller's half",
        task="Build a whole softmax on the core: merge each tile into `row` in the first loop, and "
        "turn the slice into the answer in the second. `out` starts as garbage.",
        starter=[
            """
            // TODO: this forgets every tile but the last.
            blockwise_softmax<Cluster, false>(slice, max, sum, work);
            for (int m = 0; m < MRepeat; ++m) row[m] = {max[m], sum[m]};
            """,
            "// TODO: the slice holds x again. Make it the softmax.",
        ],
        hints=[
            "A tile's max and sum are a `MaxSum`, and you have an operator for those.",
            "In the second loop, a value needs only `row[m].max` and `row[m].sum`.",
        ],
        explanation="The same few lines serve a cluster of 2 x 4 threads and one of 1 x 128. A "
        "library compiles a dozen such layouts, and picks one by the shape of the input.",
        rungs=["softmax_row_block", "softmax_row_online"],
    ),
    Puzzle(
        Problem(
            "softmax_half.cu",
            launch=launch_half,
            reference=Softmax(),
            sizes=[
                Case(
                    (2, 4096), "nearly equal values", nearly_equal, {"threads": 32}, dtype="float16"
                )
            ],
            conditions=Conditions(
                threads=whole_warps(),
                tile=lambda threads: (1, 8 * threads),
                reach=Reach.LOOP,
                multiple_of=8,
                aligned=True,
                dtypes=["float16", "bfloat16"],
            ),
            budget=Budget(sized((2, 2048), dtype="float16"), requests=64),
            picture=sized((1, 256), dtype="float16", threads=32),
            view="sectors",
            timed_sizes=HALF_ROWS,
        ),
        title="Bug hunt: half the bits",
        task="The data is 16-bit, and so is the arithmetic. Long rows come out wrong. Keep the "
        "storage, and mend the sum. `out` starts as garbage.",
        starter="""
            // TODO: what is 2048 + 1 in fp16?
            T sum = T(0.0f);
            for (int p = threadIdx.x; p < packs; p += blockDim.x) {
              Pack<T> pack = in_packs[p];
              for (T value : pack.values) sum += T(__expf(float(value) - max));
            }
            float scale = 1.0f / block_reduce(float(sum), Sum());
        """,
        hints=[
            "bf16 keeps 8 significant bits, and fp16 keeps 11. How many has the sum, by the end?",
            "Only `x` and `out` are in memory. Everything in between can be `float` at no cost.",
        ],
        explanation="A 16-bit sum soon grows so large that each new term is rounded coarsely, and "
        "at last to nothing. Storing in 16 bits halves the traffic. Computing in 16 bits would "
        "gain nothing here, because the kernel waits for memory, not for arithmetic.",
    ),
]
