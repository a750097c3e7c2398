"""A launch to be timed and estimated, and the arrays that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
K, M = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Noise:
    """Floats between -4 and 4."""

    size: int
    dtype: Any = np.float32


@dataclass(frozen=True)
class Zeros:
    size: int
    dtype: Any = np.float32


@dataclass(frozen=True)
class Drawn:
    """An array whose values steer the kernel, so the card and the estimate get the same ones."""

    draw: Callable[[np.random.Generator], np.ndarray]

    def array(self) -> np.ndarray:
        return self.draw(np.random.default_rng(0))


def below(size: int, limit: int, dtype: Any = np.int32) -> Drawn:
    return Drawn(lambda rng: rng.integers(0, limit, size, dtype))


@dataclass(frozen=True)
class Timed:
    kind: str
    name: str
    kernel: str
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: tuple[Any, ...]
    shared_mem: int = 0
    cooperative: bool = False

    def run(self, kernel: Callable[..., None], args: list[Any]) -> None:
        kernel(self.grid, self.block, args, self.shared_mem, self.cooperative)


@dataclass(frozen=True)
class Suite:
    name: str
    launches: list[Timed]

    @property
    def source_path(self) -> Path:
        return HERE / f"{self.name}.cu"

    @property
    def record_path(self) -> Path:
        return HERE / f"{self.name}.json"

    @property
    def kernels(self) -> list[str]:
        return list(dict.fromkeys(each.kernel for each in self.launches))
