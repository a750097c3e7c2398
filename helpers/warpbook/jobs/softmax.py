"""Softmax, and the jobs that are built on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from warpbook.dtypes import dtype_of, float_limits
from warpbook.jobs import softmax_causes
from warpbook.jobs.lines import LARGEST, Line, LineJob, constant, edited, normal
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.job import EPSILON, Mismatch, Output, Outputs

# Rounding x - max costs up to 2^-24 of 88, and a sum of thousands of terms about as much.
_RELATIVE_ERROR = 3e-5
_FAR_ABOVE = 1000  # than the rest: an exponential that misses it overflows, in double too

_ONE_NAN = {"one NaN, which makes the sum NaN": edited(normal(), np.nan, lambda n: n // 3)}
_ONE_INF = {
    "one +inf, whose exp(inf - inf) makes the sum NaN": edited(normal(), np.inf, lambda n: n // 3)
}
_ALL_MASKED = {"nothing but -inf": constant(-np.inf)}


def softmax(xp: Any, x: Any, axis: int = -1) -> Any:
    """The formula of SciPy's and of CuPy's."""
    exponentials = xp.exp(x - x.max(axis=axis, keepdims=True))
    return exponentials / exponentials.sum(axis=axis, keepdims=True)


def softmax_tolerance(want: np.ndarray, dtype: Any) -> Any:
    """Relative, because an absolute tolerance accepts zeros once rows are long."""
    number = float_limits(dtype)
    floor = max(float(number.smallest_subnormal), 2.0**-125)
    return (_RELATIVE_ERROR + float(number.eps) / 2) * want + floor


def _finite_lines(like: Case) -> dict[str, Line]:
    """Lines whose softmax has no NaN."""
    end = 0.9 * float(float_limits(dtype_of(like.dtype or "float32")).max)
    masked = edited(normal(), -np.inf, lambda n: np.r_[: n // 3, n - n // 3 : n])
    return {
        "values near 1000": normal(1000),
        "values near -1000": normal(-1000),
        f"values near {end:.0e}": normal(end),
        f"values near {-end:.0e}": normal(-end),
        "values that rise from -20 to 20": lambda rng, n: np.linspace(-20, 20, n) + rng.random(n),
        "values that fall from 20 to -20": lambda rng, n: np.linspace(20, -20, n) + rng.random(n),
        "-inf in the first and last third": masked,
        "one 0, and the rest near -13": edited(normal(-13, 0.3), 0, lambda n: n // 2),
    }


class _Exponentials(LineJob):
    def long_cases(self, like: Case) -> Sequence[Case]:
        """Each term is too small to change a 1, and together they do."""
        line = edited(normal(-19, 0.3), 0, lambda n: 0)
        return self.cases_of(like, {"one 0, and the rest near -19": line}, "many tiny terms")

    def extreme_at(self, like: Case, place: int) -> Line:
        return edited(normal(), _FAR_ABOVE, lambda n: place)


class Softmax(_Exponentials):
    rules = "An input of -inf gives 0. A NaN, a +inf, or nothing but -inf makes every output NaN."

    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        return _finite_lines(like) | _ONE_NAN | _ONE_INF | _ALL_MASKED

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": softmax(np, inputs["x"].astype(np.float64), self.axis)}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return softmax_tolerance(want, inputs["x"].dtype)

    def cause(self, mismatch: Mismatch) -> str:
        return softmax_causes.of_softmax(mismatch)


class BlockwiseTile(_Exponentials):
    """What the blockwise core leaves: exp(x - max), undivided, and each row's max and sum."""

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        lines = _finite_lines(like)
        if "double" not in like.setting.get("layout", ()):  # its lowest value fits no float
            lines |= _ALL_MASKED
        if "ignore_nan" in like.setting:
            lines |= _ONE_NAN
            lines["one -NaN"] = edited(normal(), -np.nan, lambda n: n - 1)
            lines["values near -200, and NaN"] = edited(
                normal(-200), np.nan, lambda n: slice(0, n, 2)
            )
            lines["nothing but NaN"] = constant(np.nan)
            lines["zeros of both signs"] = edited(constant(0.0), -0.0, lambda n: slice(0, n, 2))
            lines |= _ONE_INF
        return lines

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        shape = inputs["x"].shape
        return {"out": Output(shape), "maxima": Output(shape[:1]), "sums": Output(shape[:1])}

    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        if inputs.get("ignore_nan"):
            x = np.where(np.isnan(x), -np.inf, x)
        maxima = np.fmax.reduce(x, axis=1, initial=-LARGEST)
        out = np.exp(x - maxima[:, None])
        return {"maxima": maxima, "out": out, "sums": out.sum(axis=1)}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return 0.0 if name == "maxima" else softmax_tolerance(want, np.float32)

    def cause(self, mismatch: Mismatch) -> str:
        got, want = mismatch.got, mismatch.want
        if mismatch.name == "out" and np.allclose(got, want / want.sum(1, keepdims=True), 1e-4, 0):
            return "The slice has been divided by the sum. It must hold exp(x - max), undivided."
        return ""


class CrossEntropy(_Exponentials):
    def inputs_around(self, rng: np.random.Generator, x: np.ndarray) -> Inputs:
        """A label points at a lone -inf, or at a finite value: in the last rows, at an end."""
        preference = rng.random(x.shape)
        preference[-2:, 0] = 2
        preference[-1, -1] = 3
        preference *= np.isfinite(x)
        is_masked = x == -np.inf
        preference[is_masked & (is_masked.sum(axis=1, keepdims=True) == 1)] = 4
        return {"x": x, "labels": preference.argmax(axis=1).astype(np.int32)}

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        masked = {"-inf at the label": edited(normal(), -np.inf, lambda n: n // 2)}
        return _finite_lines(like) | _ONE_NAN | masked

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output(inputs["x"].shape[:1])}

    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        shifted = x - x.max(axis=1, keepdims=True)
        chosen = shifted[range(len(x)), inputs["labels"]]
        return {"out": np.log(np.exp(shifted).sum(axis=1)) - chosen}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return 2e-5 + 4 * EPSILON * (abs(want) + abs(inputs["x"].max(axis=1)))

    def cause(self, mismatch: Mismatch) -> str:
        return softmax_causes.of_loss(mismatch)
