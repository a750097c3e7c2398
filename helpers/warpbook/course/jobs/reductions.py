"""Jobs that turn many numbers into one."""

from collections import deque
from typing import Any

import numpy as np

from warpbook.course.cases import Inputs
from warpbook.course.jobs.base import EPSILON, Job, Output, Outputs, Rerun, element, numbered

_MAX_PROBES = 48


def sum_tolerance(x: np.ndarray, axis: int | None = None) -> Any:
    """Whole numbers add exactly. Otherwise each addition rounds, and the errors mostly cancel."""
    if (x == np.rint(x)).all():
        return 0.0
    terms = x.size if axis is None else x.shape[axis]
    return 4 * terms**0.5 * EPSILON * abs(x).sum(axis, np.float64)


class Reduce(Job):
    """The sum of x, or its max where the inputs say op="Max"."""

    def __init__(self, starts_at_zero: bool) -> None:
        self._starts_at_zero = starts_at_zero

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output((1,), starts_at_zero=self._starts_at_zero)}

    def expected(self, inputs: Inputs) -> Outputs:
        reduce = np.max if inputs.get("op") == "Max" else np.sum
        return {"out": reduce(inputs["x"].astype(np.float64), keepdims=True)}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return 0.0 if inputs.get("op") == "Max" else sum_tolerance(inputs["x"])

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        x = inputs["x"]
        if np.isnan(got[0]):
            return "A NaN means that garbage got in: a place was read before it was written."
        if inputs.get("op") != "Max":
            return _coverage(x.size, rerun)
        if got[0] not in x:
            return "That result is not in the input. A max starts at -INFINITY, not 0 or FLT_MIN."
        return f"The largest input, x[{x.argmax():,}], never reached the result."


def _coverage(size: int, rerun: Rerun) -> str:
    """Sum ones over ever smaller stretches of the input, to see which of them count."""

    def count(start: int, stop: int) -> float:
        x = np.zeros(size, np.float32)
        x[start:stop] = 1
        return float(rerun({"x": x})["out"][0])

    if offset := count(0, 0):
        return f"Even an input of zeros gives {offset:g}."
    total = count(0, size)
    if total == size:
        return "Every input is counted, so look at the arithmetic: is it all done in float?"
    weights, pending = np.ones(size), deque([(0, size, total)])
    for _ in range(_MAX_PROBES):
        while pending and (
            pending[0][2] == 0 or pending[0][1] - pending[0][0] in (1, pending[0][2])
        ):
            start, stop, counted = pending.popleft()
            weights[start:stop] = counted / (stop - start)
        if pending:
            start, stop, counted = pending.popleft()
            middle = start + (1 << (stop - start - 1).bit_length() - 1)
            first = count(start, middle)
            pending.extendleft([(middle, stop, counted - first), (start, middle, first)])
    others = ", among others," * bool(pending)
    message = f"With every input set to 1, the sum is {total:g} and not {size}."
    for chosen, fate in (
        (weights == 0, "never reached the result"),
        (weights > 1, "counted more than once"),
    ):
        if chosen.any():
            message += f" {numbered('Input', chosen)}{others} {fate}."
    return message


class PerRow(Job):
    dtype: Any = np.float32

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output(inputs["x"].shape[:1], self.dtype)}


class RowSums(PerRow):
    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": inputs["x"].sum(axis=1, dtype=np.float64)}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return sum_tolerance(inputs["x"], axis=1)


class Argmax(PerRow):
    dtype = np.int32

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": inputs["x"].argmax(axis=1)}

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        _, (row,) = element("out", got != want)
        values = inputs["x"][row]
        if 0 <= got[row] < values.size and values[got[row]] == values.max():
            return "Both columns hold the largest value. In a tie, the first one wins."
        return "The value and its column must travel together."


class CrossEntropy(PerRow):
    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        shifted = x - x.max(axis=1, keepdims=True)
        return {
            "out": np.log(np.exp(shifted).sum(axis=1)) - shifted[range(len(x)), inputs["labels"]]
        }

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return 2e-5 + 4 * EPSILON * (abs(want) + abs(inputs["x"].max(axis=1)))

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        if np.isinf(got).any():
            return "An exponential overflowed or underflowed. Work with logarithms to the end."
        return ""
