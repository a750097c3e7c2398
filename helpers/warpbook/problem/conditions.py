"""What a file says that it must be right for. Its cases follow from this and from its job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from warpbook.problem.cases import Size
from warpbook.words import listed


@dataclass(frozen=True)
class Blocks:
    """The blocks that the host code may be asked for, through its parameter `threads`."""

    in_words: str
    shapes: Sequence[Size]
    """Smallest first. All of them where they are few, and else some of each kind."""


def powers_of_two(least: int = 1, most: int = 1024) -> Blocks:
    shapes = [1 << power for power in range(11) if least <= 1 << power <= most]
    return Blocks(f"a power of two from {least} to {most:,} threads", shapes)


def whole_warps(most: int = 1024) -> Blocks:
    return Blocks(f"any multiple of 32 threads up to {most:,}", range(32, most + 1, 32))


def any_size(least: int = 1) -> Blocks:
    kinds = (1, 2, 3, 7, 31, 32, 33, 48, 64, 96, 128, 180, 255, 256, 257, 512, 1000, 1023, 1024)
    return Blocks(f"{least} to 1,024 threads", [least, *(size for size in kinds if size > least)])


def any_rectangle() -> Blocks:
    small = [(1, 1), (2, 1), (1, 3), (2, 2), (5, 1), (3, 2), (1, 7), (11, 1), (8, 4), (3, 11)]
    large = [(12, 8), (18, 10), (8, 32), (32, 8), (33, 31), (1, 1024), (1024, 1), (32, 32)]
    return Blocks("any width and height, up to 1,024 threads", small + large)


def stacked_warps() -> Blocks:
    return Blocks("32 threads wide and up to 32 high", [(32, high) for high in range(1, 33)])


class Reach(Enum):
    """How a kernel gets past its first tile, along the job's axis."""

    BLOCKS = auto()
    """The host code launches a block for each tile."""
    GRID_STRIDE = auto()
    """The blocks loop, and the host code takes their number as `blocks`."""
    LOOP = auto()
    """One block loops."""
    NONE = auto()
    """It need not: the input fits one tile."""


@dataclass(frozen=True, kw_only=True)
class Conditions:
    threads: Blocks | None = None
    """Without it, the host code has one block size."""
    tile: Callable[..., Size] | Sequence[Size] = lambda threads: threads
    """The shape of the input that a block covers at a time: a function of `threads` and of a
    variant's arguments, by name. Or a list of shapes, where the host code chooses among them."""
    reach: Reach = Reach.BLOCKS
    multiple_of: int = 1
    """What the length along the job's axis is a multiple of."""
    aligned: bool = False
    """Whether the arrays are promised to start on a multiple of 16 bytes."""
    variants: Sequence[Mapping[str, Any]] = ({},)
    """Further arguments of the host code, such as an operator's name."""
    dtypes: Sequence[str] = ("",)
    """The types that the float arrays come in, where that is not float32."""

    def __str__(self) -> str:
        length = f"any multiple of {self.multiple_of}" if self.multiple_of > 1 else "any length"
        parts = [f"{length} that fits" if self.reach is Reach.NONE else length]
        if self.threads:
            parts.append(f"blocks of {self.threads.in_words}")
        if self.reach is Reach.GRID_STRIDE:
            parts.append("any number of blocks")
        if not self.aligned:
            parts.append("arrays that start anywhere")
        return "; ".join(parts) if len(parts) > 2 else listed(parts)
