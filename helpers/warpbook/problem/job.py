"""A job: what a kernel is given, what it must leave, and how a wrong result is looked into."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpbook.problem.cases import Case, Inputs
from warpbook.words import plural

Outputs = dict[str, np.ndarray]
Tile = tuple[int, ...]
"""The shape of the input that one block covers at a time."""

EPSILON = 2.0**-24
"""The most that rounding to float32 changes a value by, relative to the value."""


@dataclass(frozen=True)
class Output:
    shape: tuple[int, ...]
    dtype: Any = np.float32
    starts_at_zero: bool = False


class NoEvidenceError(Exception):
    """A rerun met a fault of its own, so it shows nothing about the first run."""


@dataclass(frozen=True)
class Mismatch:
    """An output that is wrong, and the means to find out why."""

    job: "Job"
    name: str
    inputs: Inputs
    got: np.ndarray
    want: np.ndarray
    wrong: np.ndarray
    run: Callable[[Inputs], Outputs]

    def rerun(self, **changes: Any) -> np.ndarray:
        """The same output, with some inputs replaced."""
        return self.run(self.inputs | changes)[self.name]

    def is_right_with(self, **changes: Any) -> bool:
        inputs = self.inputs | changes
        want = self.job.expected(inputs)[self.name]
        return not self.job.wrong(self.name, inputs, self.rerun(**changes), want).any()


class Job(ABC):
    axis: int = -1
    """The axis along which the elements of a result meet."""
    rules: str = ""
    """What counts as right at the edges, for the task to state."""

    @abstractmethod
    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        """Inputs of the case's shape, on which a skipped or repeated element shows."""

    @abstractmethod
    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        """One that has an input's name is that input, updated in place."""

    @abstractmethod
    def expected(self, inputs: Inputs) -> Outputs:
        """The right outputs, computed in float64."""

    def hard_cases(self, like: Case) -> Sequence[Case]:
        """Cases of that shape and launch, with values that trip kernels up."""
        return ()

    def extreme_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        """Cases in which the element that decides the result lies in each kind of position."""
        return ()

    def covering_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        """The fewest cases which show that every thread of the block takes part."""
        return (like,)

    def long_cases(self, like: Case) -> Sequence[Case]:
        """Hard values that take a long input, of which each thread gets a modest share."""
        return ()

    def rounding_case(self, like: Case) -> Case:
        """One whose result changes with the order of the arithmetic."""
        return like

    def size_in_words(self, shape: tuple[int, ...]) -> str:
        if len(shape) == 1:
            return plural(shape[0], "element")
        return f"{' x '.join(f'{length:,}' for length in shape)} elements"

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        """How far each element of an output may be from the right value."""
        return 0.0

    def wrong(self, name: str, inputs: Inputs, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        """Where `got` is wrong. NaN is right only where the answer is NaN."""
        if not is_inexact(got.dtype):
            return np.asarray(got != want)
        rounded, got = widened(want.astype(got.dtype)), widened(got)
        wrong = (got != rounded) & ~(np.isnan(got) & np.isnan(want))
        if wrong.any():  # a tolerance can be costly to work out
            wrong &= ~(np.isfinite(want) & (abs(got - want) <= self.tolerance(name, inputs, want)))
        return np.asarray(wrong)

    def cause(self, mismatch: Mismatch) -> str:
        """Why an output is wrong, if reruns show it. A guess is no cause: then return nothing."""
        return ""


def is_inexact(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" or dtype.name == "bfloat16"


def widened(value: Any) -> Any:
    """An array of floats in double precision. Anything else as it is."""
    if isinstance(value, np.ndarray) and is_inexact(value.dtype):
        return value.astype(np.complex128 if value.dtype.kind == "c" else np.float64)
    return value
