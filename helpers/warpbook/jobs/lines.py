"""What jobs share whose input `x` is a vector, or a matrix of lines that have no tie to each other.

A hard input is written as one line. A matrix tries many such lines in one launch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from warpbook.problem.cases import Case, Inputs
from warpbook.problem.job import Job, Output, Tile

Line = Callable[[np.random.Generator, int], Any]
"""From a length to that many values."""

LARGEST = float(np.finfo(np.float32).max)

_POSITIONS_IN_A_VECTOR = 7  # each takes a launch
_ELEMENTS_IN_A_MATRIX = 1 << 16


def normal(mean: float = 0.0, scale: float = 1.0) -> Line:
    return lambda rng, length: rng.standard_normal(length) * scale + mean


def constant(value: float) -> Line:
    return lambda rng, length: np.full(length, value)


def edited(line: Line, value: Any, where: Callable[[int], Any]) -> Line:
    """With `value` at the places that `where` gives for a length."""

    def draw(rng: np.random.Generator, length: int) -> Any:
        values = line(rng, length)
        values[where(length)] = value
        return values

    return draw


def telling_positions(length: int, tile: int) -> list[int]:
    """The ends, the seams between tiles, and each lane and each stretch of a tile."""
    edges = [length - 1, 0, tile - 1, tile, 1, 2, length // 2, 32, 3, 31, length - 2, length - 3]
    spread = [lane * tile // 1024 * 32 + lane for lane in range(32)]
    return [place for place in dict.fromkeys(edges + spread) if 0 <= place < length]


class LineJob(Job):
    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        return self.inputs_around(rng, rng.standard_normal(case.shape, np.float32))

    def inputs_around(self, rng: np.random.Generator, x: np.ndarray) -> Inputs:
        return {"x": x}

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output(inputs["x"].shape, inputs["x"].dtype)}

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        """By what a report says about them."""
        return {}

    def extreme_at(self, like: Case, place: int) -> Line | None:
        """A line whose result hangs on that one element. None where every element counts."""
        return None

    def hard_cases(self, like: Case) -> Sequence[Case]:
        return self.cases_of(like, self.hard_lines(like), "hard values")

    def extreme_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        length = like.shape[self.axis]
        places = telling_positions(length, tile[self.axis])
        if len(like.shape) == 1:
            return self._extremes(like, places[:_POSITIONS_IN_A_VECTOR])
        most = max(_ELEMENTS_IN_A_MATRIX // length, 3)
        return self._extremes(like, range(length) if length <= most else places[:most])

    def covering_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        if len(like.shape) == 1:
            return [like]
        places = telling_positions(like.shape[self.axis], tile[self.axis])
        return self._extremes(like, places[:3]) or [like]

    def _extremes(self, like: Case, places: Sequence[int]) -> Sequence[Case]:
        lines = {
            f"the largest value at position {place:,}": line
            for place in places
            if (line := self.extreme_at(like, place))
        }
        return self.cases_of(like, lines, "the largest value in different positions")

    def cases_of(self, like: Case, lines: Mapping[str, Line], about: str) -> Sequence[Case]:
        alone = [self._with_lines(like, 1, name, [line]) for name, line in lines.items()]
        if len(like.shape) == 1 or not lines:
            return alone
        length = like.shape[self.axis]
        count = max(like.elements // length, len(lines) + 1)
        stacked = self._with_lines(like, count, about, list(lines.values()))
        typical = replace(alone[0], about="", data=None)
        return [replace(stacked, parts=(typical, *alone))]

    def _with_lines(self, like: Case, count: int, about: str, lines: Sequence[Line]) -> Case:
        shape = [count] * len(like.shape)
        shape[self.axis] = like.shape[self.axis]
        plain = replace(like, shape=tuple(shape))
        return replace(plain, about=about, data=partial(self._draw, plain, lines))

    def _draw(self, plain: Case, lines: Sequence[Line], rng: np.random.Generator) -> Inputs:
        x = self.typical(rng, plain)["x"]
        for values, line in zip(lines_of(x, self.axis), lines, strict=False):
            values[:] = line(rng, values.size)
        return self.inputs_around(rng, x)


def lines_of(x: np.ndarray, axis: int) -> np.ndarray:
    """A view with a row for each line."""
    return np.atleast_2d(np.moveaxis(x, axis, -1))
