"""Chapter 9: softmax as a library builds it, from a reusable core."""

from typing import Any

import numpy as np

from warpbook.backend import Array, ceil_div
from warpbook.course.budget import Budget, Limit
from warpbook.course.cases import Case, edited, fixed, normal, one, pictured, sized
from warpbook.course.chapters.softmax_batched import LARGE
from warpbook.course.chapters.softmax_vector import passes
from warpbook.course.host import Host
from warpbook.course.jobs.softmax import BlockwiseTile, Softmax, hard_cases
from warpbook.course.ladders import HALF_ROWS, ROWS
from warpbook.course.puzzle import Puzzle

CHAPTER = "09_softmax_blockwise"

# M, K, MRepeat, KRepeat and the accumulator's type
SMALL, WIDE = (2, 4, 1, 2, "float"), (4, 32, 2, 4, "double")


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


def with_and_without(label: str, x: object) -> list[Case]:
    switches = {"on": True, "off": False}
    return [Case(f"{label}, IgnoreNaN {word}", x=x, ignore_nan=on) for word, on in switches.items()]


def both_types(
    rows: int, cols: int, scale: float = 1.0, mean: float = 0.0, **more: Any
) -> list[Case]:
    types = {"fp16": "float16", "bf16": "bfloat16"}
    return [
        Case(
            f"{rows} x {cols:,} {name} values near {mean:g}",
            x=normal(rows, cols, scale=scale, mean=mean, dtype=dtype),
            **more,
        )
        for name, dtype in types.items()
    ]


PUZZLES = [
    Puzzle(
        "blockwise_tile",
        CHAPTER,
        "The blockwise core",
        "For row `m` of this thread's slice, find the whole row's `max[m]` and `sum[m]`, and leave "
        "exp(x - max) in the slice. Do not divide. All outputs start as garbage.",
        BlockwiseTile(),
        launch_tile,
        starter="""
            // TODO: reduce within the slice first, then call Cluster::reduce_row(value, op, work).
            max[m] = lowest<Acc>();
            sum[m] = 0;
        """,
        cases=[
            *sized(normal, (2, 8), (3, 5), layout=SMALL),
            Case("values near -1000", x=normal(2, 7, mean=-1000), layout=SMALL),
            Case("a row of -inf", x=edited(normal(2, 6), (1, -np.inf)), layout=SMALL),
            *sized(normal, (9, 100), (8, 128), layout=WIDE),
            Case("values near 1000", x=normal(3, 33, mean=1000), layout=WIDE),
        ],
        large_cases=sized(normal, (10_001, 127), layout=WIDE),
        budget=Budget(
            one(normal, (8, 128), layout=WIDE),
            Limit("barriers", 28, "Reduce within the thread first: two reduce_row calls a row."),
        ),
        picture=pictured((2, 8), layout=SMALL),
        view="threads",
        hints=[
            "It is two reductions, each in two layers: over `slice[m]`, then over the threads.",
            "`for (Acc& value : slice[m])` visits this thread's values, and lets you change them.",
            "`exp`, without the f, suits both `float` and `double`.",
        ],
        explanation="The core knows nothing of global memory, of the storage type, or of what "
        "comes next. That is why one function can serve softmax, log-softmax and attention.",
        kernel_names=[f"blockwise_tile<{', '.join(map(str, each))}>" for each in (SMALL, WIDE)],
    ),
    Puzzle(
        "blockwise_ignore_nan",
        CHAPTER,
        "A switch for NaN",
        "With `IgnoreNaN`, a NaN must come out as 0 and add nothing to the sum. Without it, "
        "nothing changes. All outputs start as garbage.",
        BlockwiseTile(),
        launch_ignore_nan,
        starter="""
            // TODO: honour IgnoreNaN.
            value = exp(value - max[m]);
        """,
        cases=[
            *with_and_without("[1, NaN, 2]", fixed([[1, np.nan, 2]])),
            *with_and_without(
                "a 5 x 31 matrix with some NaN",
                edited(normal(5, 31, mean=-200), ((0, 0), np.nan), ((3, slice(8, None)), np.nan)),
            ),
        ],
        large_cases=sized(normal, (10_001, 32), ignore_nan=True),
        budget=Budget(
            one(normal, (4, 32), ignore_nan=True),
            Limit("barriers", 10, "Each thread can deal with its own NaNs. Nobody need be told."),
        ),
        picture=Case("[1, NaN, 2]", x=fixed([[1, np.nan, 2]]), ignore_nan=True),
        view="threads",
        hints=[
            "The max needs no change: `fmax` already ignores a NaN.",
            "`value == NAN` is never true. Use `isnan(value)`. And what is exp(-inf)?",
        ],
        explanation="Padding a ragged batch with NaN makes any leak visible, and the switch turns "
        "that padding into a mask. As a template argument it is free for those who leave it off.",
        kernel_names=["blockwise_ignore_nan<true>", "blockwise_ignore_nan<false>"],
    ),
    Puzzle(
        "softmax_blockwise",
        CHAPTER,
        "The caller's half",
        "Build a whole softmax on the core: merge each tile into `row` in the first loop, and turn "
        "the slice into the answer in the second. `out` starts as garbage.",
        Softmax(),
        launch_blockwise,
        starter=[
            """
            // TODO: this forgets every tile but the last.
            blockwise_softmax<Cluster, false>(slice, max, sum, work);
            for (int m = 0; m < MRepeat; ++m) row[m] = {max[m], sum[m]};
            """,
            "// TODO: the slice holds x again. Make it the softmax.",
        ],
        cases=[
            *sized(normal, (1, 1), (5, 19), narrow=True),
            *hard_cases(27, rows=5, narrow=True),
            *sized(normal, (2, 2100)),
        ],
        large_cases=LARGE,
        budget=Budget(
            one(normal, (4, 16), narrow=True),
            Limit(
                "barriers", 32, "The second loop knows each row's max and sum: no more reducing."
            ),
            passes(2, 64, "Both loops have their tile in the slice already."),
        ),
        picture=pictured((2, 12), narrow=True),
        view="threads",
        hints=[
            "A tile's max and sum are a `MaxSum`, and you have an operator for those.",
            "In the second loop, a value needs only `row[m].max` and `row[m].sum`.",
        ],
        explanation="The same few lines serve a cluster of 2 x 4 threads and one of 1 x 128. A "
        "library compiles a dozen such layouts, and picks one by the shape of the input.",
        kernel_names=["softmax_blockwise<2, 4, 2, 2>", "softmax_blockwise<1, 128, 1, 16>"],
        ladder=ROWS,
        rungs=["softmax_row_block", "softmax_row_online"],
    ),
    Puzzle(
        "softmax_half",
        CHAPTER,
        "Bug hunt: half the bits",
        "The data is 16-bit, and so is the arithmetic. Long rows come out wrong. Keep the storage, "
        "and mend the sum. `out` starts as garbage.",
        Softmax(),
        launch_half,
        starter="""
            // TODO: what is 2048 + 1 in fp16?
            T sum = T(0.0f);
            for (int p = threadIdx.x; p < packs; p += blockDim.x) {
              Pack<T> pack = in_packs[p];
              for (T value : pack.values) sum += T(__expf(float(value) - max));
            }
            float scale = 1.0f / block_reduce(float(sum), Sum());
        """,
        cases=[
            *both_types(2, 4096, scale=0.02, threads=32),
            *both_types(1, 8),
            *both_types(3, 1032, scale=3, mean=500),
        ],
        large_cases=both_types(64, 32_768, scale=0.02),
        budget=Budget(
            both_types(2, 2048)[0],
            Limit("requests", 64, "Copy a whole pack to a local variable, so it is one load."),
        ),
        picture=both_types(1, 256, threads=32)[0],
        view="sectors",
        hints=[
            "bf16 keeps 8 significant bits, and fp16 keeps 11. How many has the sum, by the end?",
            "Only `x` and `out` are in memory. Everything in between can be `float` at no cost.",
        ],
        explanation="A 16-bit sum soon grows so large that each new term is rounded coarsely, and "
        "at last to nothing. Storing in 16 bits halves the traffic. Computing in 16 bits would "
        "gain nothing here, because the kernel waits for memory, not for arithmetic.",
        kernel_names=["softmax_half<__half>", "softmax_half<__nv_bfloat16>"],
        ladder=HALF_ROWS,
    ),
]
