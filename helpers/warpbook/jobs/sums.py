"""Adding up, and finding the largest by the same code."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from warpbook.jobs.lines import LARGEST, Line, LineJob, constant, edited, normal
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import numbered
from warpbook.problem.job import EPSILON, Mismatch, Output, Outputs

_EXACT = 1 << 24  # float32 holds every whole number up to here
_MAX_PROBES = 48


def sum_tolerance(x: np.ndarray) -> Any:
    """Along the last axis. Values on a grid that holds every partial sum add exactly."""
    x = x.astype(np.float64)
    magnitude = abs(x).sum(-1, keepdims=True)
    grid = np.ldexp(EPSILON, np.frexp(magnitude)[1])
    is_exact = (x / grid == np.rint(x / grid)).all(-1)
    return np.where(is_exact, 0.0, 4 * x.shape[-1] ** 0.5 * EPSILON * magnitude[..., 0])


def whole_numbers(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Positive, and all different where they can be, so that no two mistakes cancel."""
    length = shape[-1]
    choices = np.arange(1, min(2 * length + 8, _EXACT // length + 1), dtype=np.float32)
    return np.resize(rng.permutation(choices)[: 2 * length + 7], shape)


def exact_fractions(scale: float, signs: tuple[int, ...]) -> Line:
    """They use every bit that their sum has room for, so a narrower type loses some."""

    def draw(rng: np.random.Generator, length: int) -> Any:
        most = _EXACT // (length + 1)
        odd = rng.integers(most // 2, most, length) | 1
        return odd * rng.choice(signs, length) * scale / (1 << most.bit_length())

    return draw


SUM_LINES = {
    "fractions of both signs": exact_fractions(1, (-1, 1, 1)),
    "fractions and zeros": edited(exact_fractions(1, (1,)), 0, lambda n: np.arange(n) % 7 % 3 == 1),
    "negative values near -1e18": exact_fractions(2.0**60, (-1,)),
    "values near 1e-18": exact_fractions(2.0**-60, (1,)),
    "one NaN": edited(normal(), np.nan, lambda n: n // 3),
    "+inf at the end": edited(exact_fractions(1, (1,)), np.inf, lambda n: n - 1),
}
_MAX_LINES = {
    "negative values": normal(-100),
    "negative values and one 0": edited(normal(-100), 0, lambda n: n // 2),
    "values near -3e38": normal(-0.9 * LARGEST, 1e36),
    "values that differ in the last bit": lambda rng, n: 1 + rng.permutation(n) * 2 * EPSILON,
    "nothing but -inf": constant(-np.inf),
}


class Reduce(LineJob):
    """The sum of a vector or of each row; the max, where the host code is told op="Max"."""

    def __init__(self, *, starts_at_zero: bool) -> None:
        self._starts_at_zero = starts_at_zero

    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        return {"x": whole_numbers(rng, case.shape)}

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        return _MAX_LINES if _is_max(like.setting) else SUM_LINES

    def extreme_at(self, like: Case, place: int) -> Line | None:
        return edited(normal(), 50.3, lambda n: place) if _is_max(like.setting) else None

    def rounding_case(self, like: Case) -> Case:
        def draw(rng: np.random.Generator) -> Inputs:
            return {"x": rng.standard_normal(like.shape, np.float32)}

        return replace(like, about="fractions that round when they are added", data=draw)

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        shape = inputs["x"].shape[:-1] or (1,)
        return {"out": Output(shape, starts_at_zero=self._starts_at_zero)}

    def expected(self, inputs: Inputs) -> Outputs:
        reduce = np.max if _is_max(inputs) else np.sum
        return {"out": np.atleast_1d(reduce(inputs["x"].astype(np.float64), axis=-1))}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return 0.0 if _is_max(inputs) else sum_tolerance(inputs["x"])

    def cause(self, mismatch: Mismatch) -> str:
        if _is_max(mismatch.inputs):
            return _why_not_the_max(mismatch)
        if mismatch.inputs["x"].ndim == 1:
            return _why_not_the_sum(mismatch)
        return ""


def _is_max(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("op") == "Max"


def _why_not_the_max(mismatch: Mismatch) -> str:
    x, got = mismatch.inputs["x"], mismatch.got[0]
    if got > x.max() and mismatch.rerun(x=np.full_like(x, -np.inf))[0] == got:
        return (
            "That result is not in the input, and it stays when every input is -inf. A max "
            "starts at -INFINITY, and a thread with no element brings that."
        )
    raised = x.copy()
    raised[x.argmax()] = LARGEST
    if mismatch.rerun(x=raised)[0] == got:
        return f"The largest input, x[{x.argmax():,}], never reached the result."
    return "" if got in x else "That result is not in the input."


def _why_not_the_sum(mismatch: Mismatch) -> str:
    x = mismatch.inputs["x"]

    def count(chosen: Any) -> float:
        ones = np.zeros_like(x)
        ones[chosen] = 1
        return float(mismatch.rerun(x=ones)[0])

    if offset := count(slice(0)):
        return f"Even an input of zeros gives {offset:g}."
    total = count(slice(None))
    if total == x.size:
        return f"With every input set to 1, the sum is right. {_lost_digits(mismatch)}"
    weights, is_complete = _weights(x.size, total, count)
    among = "" if is_complete else ", among others,"
    message = f"With every input set to 1, the sum is {total:g} and not {x.size}."
    # The weights assume that the kernel adds. Each claim is put to the test by itself.
    missed, repeated = weights == 0, weights > 1
    if missed.any() and mismatch.rerun(x=np.where(missed, 4096, 1).astype(x.dtype))[0] == total:
        message += f" {numbered('Input', missed)}{among} never reached the result."
    if repeated.any() and count(repeated) > repeated.sum():
        message += f" {numbered('Input', repeated)}{among} counted more than once."
    return message


def _lost_digits(mismatch: Mismatch) -> str:
    lone = np.zeros_like(mismatch.inputs["x"])
    lone[-1] = 1.0000019
    got = mismatch.rerun(x=lone)[0]
    if got == lone[-1] or not abs(got - 1) < 0.01:
        return ""
    return f"But a lone 1.0000019 among zeros comes out as {got:.8g}: digits are lost on the way."


def _weights(size: int, total: float, count: Any) -> tuple[np.ndarray, bool]:
    """How often each input counts, from sums of ones over ever smaller stretches."""
    weights, pending = np.ones(size), deque([(0, size, total)])
    probes = 0
    while pending and probes < _MAX_PROBES:
        start, stop, counted = pending.popleft()
        if counted == 0 or stop - start in (1, counted):
            weights[start:stop] = counted / (stop - start)
            continue
        middle = start + (1 << (stop - start - 1).bit_length() - 1)
        first, probes = count(slice(start, middle)), probes + 1
        pending.extendleft([(middle, stop, counted - first), (start, middle, first)])
    return weights, not pending
