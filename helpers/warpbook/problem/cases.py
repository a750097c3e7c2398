"""A case: the size of the input, what is in it, and how the host code is asked to launch."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from warpbook.words import listed, plural

Inputs = dict[str, Any]
"""Arrays and plain values, by the names that the host code takes them under."""
Draw = Callable[[np.random.Generator], Inputs]
Size = int | tuple[int, ...]


class Depth(Enum):
    """Where a case runs, and how closely it is watched. A GPU runs them all."""

    SEARCHED = auto()
    """Simulated, and searched for every kind of fault."""
    ANSWER = auto()
    """Simulated once, for its outputs and for accesses that go astray."""
    WIDE = auto()
    """As ANSWER, for a kernel that moves several elements in one access."""
    SLOW = auto()
    """As ANSWER, for a kernel with a narrow integer or a large array, which set it a limit."""
    CARD = auto()
    """Never simulated."""


@dataclass(frozen=True, eq=False)
class Case:
    shape: tuple[int, ...]
    about: str = ""
    data: Draw | None = None
    """Without it, the job's typical data. Either is drawn afresh for each version of a file."""
    setting: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of the host code, such as `threads` and `blocks`."""
    shifts: Mapping[str, int] = field(default_factory=dict)
    """How many elements past an aligned address an array starts."""
    dtype: str = ""
    """The type that the float32 arrays are stored in instead."""
    depth: Depth = Depth.SEARCHED
    parts: tuple["Case", ...] = ()
    """Smaller cases that this one runs side by side. A report names the one that fails."""

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    def label(self, size: str) -> str:
        words = [f"{size} in {self.dtype}" if self.dtype else size]
        if self.about:
            words.append(self.about)
        for name, value in self.setting.items():
            if name not in ("threads", "blocks"):
                words.append(f"{name} = {value}")
        if moved := [f"{name} by {shift}" for name, shift in self.shifts.items() if shift]:
            words.append(f"with {listed(moved)} off alignment")
        if grid := _grid_in_words(self.setting.get("blocks"), self.setting.get("threads")):
            words.append(grid)
        return ", ".join(words)


def _grid_in_words(blocks: int | None, threads: Size | None) -> str:
    if blocks is None and threads is None:
        return ""
    grid = "in blocks" if blocks is None else f"in {plural(blocks, 'block')}"
    if isinstance(threads, tuple):
        return f"{grid} {plural(threads[0], 'thread')} wide and {threads[1]} high"
    return grid if threads is None else f"{grid} of {plural(threads, 'thread')}"


def as_shape(size: Size) -> tuple[int, ...]:
    return size if isinstance(size, tuple) else (size,)


def sized(size: Size, *, dtype: str = "", **setting: Any) -> Case:
    """The job's typical data."""
    return Case(as_shape(size), setting=setting, dtype=dtype)


def given(x: Any, about: str = "", **setting: Any) -> Case:
    """These very numbers as `x`."""
    values = np.array(x, np.float32)
    about = about or f"[{', '.join(f'{value:g}' for value in values.ravel())}]"
    return Case(values.shape, about, lambda rng: {"x": values.copy()}, setting)


def digits(size: Size, **setting: Any) -> Case:
    """3, 1, 4, 1, 5 and so on: easy to follow by hand, and the same from edit to edit."""
    numbers = [int(digit) for digit in "31415926535897932384626433832795"]
    return given(np.resize(numbers, size), "small numbers", **setting)
