"""An estimate: of one launch, or of all those that some host code makes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from warpbook.estimating.limits import Limit
from warpbook.estimating.model import Prediction
from warpbook.estimating.work import Work

Key = TypeVar("Key")


@dataclass(frozen=True)
class LaunchEstimate:
    work: Work
    prediction: Prediction
    call: str
    """The kernel, its grid and its block, and the numbers that it is given."""


@dataclass(frozen=True, repr=False)
class Estimate:
    launches: tuple[LaunchEstimate, ...]

    @property
    def microseconds(self) -> float:
        return sum(each.prediction.microseconds for each in self.launches)

    @property
    def limits(self) -> dict[Limit, float]:
        """The microseconds that each would take if it were the only one."""
        return added(each.prediction.limits for each in self.launches)

    @property
    def limit(self) -> Limit:
        limits = self.limits
        return max(limits, key=limits.__getitem__, default=Limit.LAUNCH)

    @property
    def by_line(self) -> dict[int, float]:
        """Microseconds, which add up to the whole. What is no line's is under 0."""
        return added(each.prediction.by_line for each in self.launches)

    @property
    def dram_bytes(self) -> float:
        return sum(each.prediction.dram_bytes for each in self.launches)

    @property
    def flops(self) -> dict[int, float]:
        """By the size of the float in bytes."""
        return added(each.work.flops for each in self.launches)

    def __repr__(self) -> str:
        return f"About {in_words(self.microseconds)} on an H100 (estimated). Limit: {self.limit}."


def added(parts: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    total: dict[Key, float] = defaultdict(float)
    for part in parts:
        for key, amount in part.items():
            total[key] += amount
    return dict(total)


def in_words(microseconds: float) -> str:
    return f"{microseconds:,.{1 if microseconds < 100 else 0}f} µs"
