"""A job: the outputs that a launch must fill, and the judge of what it left there."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.course.cases import Inputs

Outputs = dict[str, np.ndarray]
Rerun = Callable[[Inputs], Outputs]
"""Runs the kernel again with some inputs replaced, to narrow a fault down."""

EPSILON = 2.0**-24

# As a float32 this is a signalling NaN, which no arithmetic produces or passes on unchanged.
_POISON = np.array([0xA5, 0x7F], np.uint8)


@dataclass(frozen=True)
class Output:
    shape: tuple[int, ...]
    dtype: Any = np.float32
    starts_at_zero: bool = False


def poisoned(shape: Any, dtype: Any) -> np.ndarray:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    values: np.ndarray = np.tile(_POISON, size // 2 + 1)[:size].view(dtype)
    return values.reshape(shape)


def is_poison(array: np.ndarray) -> Any:
    bits = f"u{array.itemsize}"
    return array.view(bits) == poisoned(1, array.dtype).view(bits)


class Job(ABC):
    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output(inputs["x"].shape, inputs["x"].dtype)}

    @abstractmethod
    def expected(self, inputs: Inputs) -> Outputs:
        """The right outputs, computed in float64."""

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        """How far each output may be from the right value."""
        return 0.0

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        """The likely reason for a wrong `out`, where a pattern or a rerun shows one."""
        return ""

    def wrong(self, inputs: Inputs, got: np.ndarray, want: np.ndarray) -> Any:
        """Where `got` is wrong. NaN is right only where the answer is NaN."""
        got = got.astype(np.float64)
        close = abs(got - want) <= self.tolerance(inputs, want)
        return ~(close | (got == want) | (np.isnan(got) & np.isnan(want)))

    def is_right(self, inputs: Inputs, changes: Inputs, rerun: Rerun) -> bool:
        changed = inputs | changes
        return not self.wrong(changed, rerun(changes)["out"], self.expected(changed)["out"]).any()

    def judge(self, inputs: Inputs, outputs: Outputs, rerun: Rerun) -> str | None:
        with np.errstate(all="ignore"):
            for name, want in self.expected(inputs).items():
                got = outputs[name]
                if is_poison(got).any():
                    return _never_written(name, is_poison(got))
                wrong = self.wrong(inputs, got, want)
                if wrong.any():
                    cause = self.cause(inputs, got, want, rerun) if name == "out" else ""
                    return f"{_differences(name, got, want, wrong)} {cause}".strip()
        return None


def spans(indexes: np.ndarray, most: int = 4) -> str:
    """Ascending indexes in words, such as "3, 8 to 15 and 31"."""
    runs = np.split(indexes, np.flatnonzero(np.diff(indexes) != 1)[:most] + 1)
    words = [f"{run[0]:,}" if run.size == 1 else f"{run[0]:,} to {run[-1]:,}" for run in runs]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {runs[-1].size:,} more"
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def numbered(noun: str, chosen: Any) -> str:
    return f"{noun}{'s' * int(chosen.sum() > 1)} {spans(np.flatnonzero(chosen))}"


def region(chosen: np.ndarray) -> str:
    """The chosen elements of a vector or a matrix, in words."""
    if chosen.all():
        return "all of them"
    if chosen.ndim == 1:
        return numbered("element", chosen)
    rows, cols = chosen.any(axis=1), chosen.any(axis=0)
    in_rows, in_cols = numbered("row", rows), numbered("column", cols)
    if chosen[rows].all():
        return in_rows
    return in_cols if chosen[:, cols].all() else f"within {in_rows}, {in_cols}"


def element(name: str, chosen: np.ndarray) -> tuple[str, tuple[int, ...]]:
    """The first chosen element: its name and its index."""
    index = tuple(map(int, np.unravel_index(chosen.argmax(), chosen.shape)))
    return f"{name}[{', '.join(map(str, index))}]", index


def _never_written(name: str, untouched: np.ndarray) -> str:
    if untouched.all():
        return f"{name} was never written."
    message = f"{untouched.sum():,} of {name}'s {untouched.size:,} elements were never written"
    if untouched.ndim == 2:
        return f"{message}. Left out: {region(untouched)}. `.x` is the column and `.y` the row."
    return f"{message}: {region(untouched)}."


def _differences(name: str, got: np.ndarray, want: np.ndarray, wrong: np.ndarray) -> str:
    place, index = element(name, wrong)
    message = f"{place} is {float(got[index]):.8g}, and should be {float(want[index]):.8g}."
    if got.size == 1:
        return message
    if wrong.all():
        return f"{message} All {wrong.size:,} differ."
    verb = "differs" if wrong.sum() == 1 else "differ"
    return f"{message} {wrong.sum():,} of {wrong.size:,} {verb}: {region(wrong)}."
