"""The cases on which `warpbook.ops` races the libraries."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class PeerCase:
    job: str
    """add, sum, max, compare, vector, rows or columns; the last three are softmax."""
    shape: tuple[int, ...]
    dtype: str = "float32"
    group: str = "open"
    """open: the best library is well short of the limit. level: it is near it. Else odd shapes."""
    offset: int = 0
    """Elements by which the input is off its alignment."""

    @property
    def label(self) -> str:
        job = f"softmax, {self.job}" if self.job in ("vector", "rows", "columns") else self.job
        short = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}[self.dtype]
        shape = " x ".join(map(str, self.shape))
        return f"{job} {shape} {short}" + f" offset {self.offset}" * bool(self.offset)


def _cases(
    group: str, job: str, dtype: str, *shapes: int | tuple[int, int], offset: int = 0
) -> list[PeerCase]:
    tuples = (shape if isinstance(shape, tuple) else (shape,) for shape in shapes)
    return [PeerCase(job, shape, dtype, group, offset) for shape in tuples]


F32, F16, BF16 = "float32", "float16", "bfloat16"
_LONG_ROWS = ((4096, 50257), (1024, 131072), (512, 262144), (8, 131072))
_USUAL_ROWS = ((128, 1024), (524288, 128), (65536, 1024), (16384, 4096), (4096, 32768))

MAIN = [
    *_cases("open", "sum", F32, 65536, 2**20),
    *_cases("open", "compare", F32, (2047, 2047), (8191, 8191)),
    *_cases("open", "vector", F32, 2**17, 2**20, 2**22, 2**24, 2**27),
    *_cases(
        "open",
        "columns",
        F32,
        (128, 2**19),
        (1024, 2**16),
        (8192, 8192),
        (2**16, 1024),
        (2**20, 64),
    ),
    *_cases("open", "rows", F32, *_LONG_ROWS),
    *_cases("open", "rows", BF16, (2**22, 10), *_LONG_ROWS),
    *_cases("level", "add", F32, 2**28),
    *_cases("level", "sum", F32, 2**24, 2**28),
    *_cases("level", "compare", F32, (33, 33)),
    *_cases("level", "columns", F32, (128, 1024)),
    *_cases("level", "rows", F32, (2**22, 10), *_USUAL_ROWS),
    *_cases("level", "rows", BF16, *_USUAL_ROWS),
]


def random_cases(seed: int, count: int) -> list[PeerCase]:
    """Shapes that nobody chose, with sizes spread evenly over their logarithm."""
    rng, cases = random.Random(seed), []
    jobs = ("add", "sum", "max", "compare", "vector", *["rows"] * 6, *["columns"] * 4)
    for _ in range(count):
        job, power, multiple = rng.choice(jobs), rng.uniform(8, 27), rng.choice((1, 8))
        split = rng.uniform(1, power - 1) if job in ("compare", "rows", "columns") else power
        last = max(round(2**split / multiple), 1) * multiple
        shape = (last,) if split == power else (round(2 ** (power - split)), last)
        offset = rng.choice((0, 0, 0, 1)) * (job != "compare")
        cases.append(PeerCase(job, shape, rng.choice((F32, F32, F16, BF16)), "random", offset))
    return cases


# Odd widths, each side of the dispatch thresholds, tall, wide, tiny, and offset views.
ODD = [
    *_cases("sweep", "add", F32, 1, 1000, 3_000_001),
    *_cases("sweep", "add", F16, 50_000_001, offset=3),
    *_cases("sweep", "sum", F32, 7, 5000, 300_001),
    *_cases("sweep", "sum", F16, 100_000_003, offset=1),
    *_cases("sweep", "max", F32, 20_000_001, offset=1),
    *_cases("sweep", "compare", F32, (1_000_000, 7), (300, 301), (5, 3_000_001)),
    *_cases("sweep", "vector", F32, 3, 1000, 20_001, 262_145, 3_000_001),
    *_cases(
        "sweep", "rows", F32, (3, 5), (7_000_000, 3), (1_500_000, 16), (900_000, 33), (300_000, 100)
    ),
    *_cases(
        "sweep",
        "rows",
        F32,
        (120_000, 255),
        (120_000, 257),
        (40_000, 777),
        (7000, 4100),
        (4000, 8196),
    ),
    *_cases(
        "sweep",
        "rows",
        F32,
        (2000, 16_385),
        (50, 3001),
        (64, 32_000),
        (100, 262_148),
        (30, 1_000_003),
    ),
    *_cases("sweep", "rows", F32, (30_000, 1024), offset=1),
    *_cases("sweep", "rows", BF16, (2_000_000, 24), (500_000, 77), (200_000, 264), (50_000, 1001)),
    *_cases("sweep", "rows", F16, (12_000, 5000), (3000, 16_392), (1000, 65_544), (1, 128_256)),
    *_cases(
        "sweep",
        "columns",
        F32,
        (5, 7),
        (3, 9_000_000),
        (21, 1_000_001),
        (257, 100_000),
        (1001, 1001),
    ),
    *_cases("sweep", "columns", F32, (3000, 9001), (8200, 4000), (20_000, 40), (5_000_000, 3)),
    *_cases("sweep", "columns", BF16, (500, 100_000), (4097, 8192)),
]
SWEEP = [*ODD, *random_cases(seed=2, count=50)]
