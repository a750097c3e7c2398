"""A ladder is one job at many sizes. The kernels on it are timed against each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from warpbook.backend import Array
from warpbook.problem.cases import Inputs

Random = Callable[..., Array]
"""From a shape and a dtype to an array where the kernel runs. One shape, the same values."""


@dataclass(frozen=True, eq=False)
class Ladder:
    name: str
    title: str
    sizes: Sequence[int]
    inputs: Callable[[Random, int], Inputs]
    """NumPy arrays that it makes in another way are copied to where the kernel runs."""
    library: Callable[..., Any] | None = None
    """The same job by a library: called with wb.xp, then the inputs by name."""
    library_name: str = "CuPy"
    axis: str = "elements"
    grows: bool = True
    """Whether a larger size is more work, as opposed to the same work in another shape."""
    flops: Callable[..., float] | None = None
    """From the inputs, by name. With it a plot shows FLOP/s, and else GB/s."""
