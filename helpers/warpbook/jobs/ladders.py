"""The course's ladders: each job at many sizes, with CuPy's way of doing it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from warpbook.backend import Array
from warpbook.jobs.softmax import softmax
from warpbook.problem.cases import Inputs
from warpbook.problem.ladder import Ladder, Random

ROW_LENGTH = 4096
SWEEP_ELEMENTS = 1 << 26


def _powers(first: int, last: int, step: int = 2) -> list[int]:
    return [1 << power for power in range(first, last + 1, step)]


def _vector(random: Random, n: int) -> Inputs:
    return {"x": random((n,))}


def _rows(length: int, dtype: Any = np.float32) -> Callable[[Random, int], Inputs]:
    return lambda random, n: {"x": random((n // length, length), dtype)}


def _pair(random: Random, n: int) -> Inputs:
    side = round(n**0.5)
    return {"a": random((side, side)), "b": random((side, side)), "cols": side - 1}


def _labelled(random: Random, n: int) -> Inputs:
    x = random((n // 32768, 32768))
    return {"x": x, "labels": abs(x[:, 0] * 1000).astype(np.int32)}


def _cross_entropy(xp: Any, x: Array, labels: Array) -> Array:
    shifted = x - x.max(axis=1, keepdims=True)
    return xp.log(xp.exp(shifted).sum(axis=1)) - shifted[xp.arange(len(x)), labels]


ADD = Ladder("add", "add 10", _powers(10, 28), _vector, lambda xp, x: x + 10)
SUM = Ladder("sum", "sum", _powers(10, 28), _vector, lambda xp, x: x.sum())
CENTER = Ladder("center", "subtract the mean", _powers(10, 28), _vector, lambda xp, x: x - x.mean())
COMPARE = Ladder(
    "compare",
    "compare two square matrices",
    _powers(10, 26),
    _pair,
    lambda xp, a, b, cols: (a[:, :cols] == b[:, :cols]).all(),
)
VECTOR = Ladder("vector", "softmax of a vector", _powers(10, 28), _vector, softmax)
ROWS = Ladder("rows", "softmax of rows of 4,096", _powers(14, 28), _rows(ROW_LENGTH), softmax)
COLUMNS = Ladder(
    "columns",
    "softmax of columns of 4,096",
    _powers(14, 28),
    lambda random, n: {"x": random((ROW_LENGTH, n // ROW_LENGTH))},
    lambda xp, x: softmax(xp, x, axis=0),
)
HALF_ROWS = Ladder(
    "half", "softmax of fp16 rows of 4,096", _powers(14, 28), _rows(ROW_LENGTH, np.float16), softmax
)
LONG_ROWS = Ladder("long", "softmax of rows of 131,072", _powers(18, 28), _rows(1 << 17), softmax)
WIDTHS = Ladder(
    "widths",
    "softmax of 256 MiB, cut into rows",
    _powers(2, 16, step=1),
    lambda random, width: {"x": random((SWEEP_ELEMENTS // width, width))},
    softmax,
    axis="row length",
    grows=False,
)
LOSS = Ladder("loss", "cross-entropy of rows of 32,768", _powers(16, 28), _labelled, _cross_entropy)
