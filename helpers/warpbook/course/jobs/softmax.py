"""Softmax, and the diagnosis of its usual mistakes."""

from typing import Any

import numpy as np

from warpbook.course.cases import Case, Inputs, edited, normal, size_label
from warpbook.course.jobs.base import Job, Output, Outputs, Rerun

# Rounding x - max costs up to 2^-24 of 88, and a sum of thousands of terms about as much.
_RELATIVE_ERROR = 3e-5
NOT_FINITE = "Some outputs are NaN or infinite: look for a sum of 0, or one that overflowed."


def reference(x: np.ndarray, axis: int) -> Any:
    x = x.astype(np.float64)
    exponentials = np.exp(x - x.max(axis, keepdims=True))
    return exponentials / exponentials.sum(axis, keepdims=True)


def softmax_tolerance(want: np.ndarray, dtype: Any) -> Any:
    """Relative, because an absolute tolerance accepts zeros once rows are long."""
    import ml_dtypes  # slow to import, and `warpbook list` has no need of it

    number = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    floor = max(float(number.smallest_subnormal), 2.0**-125)
    return (_RELATIVE_ERROR + float(number.eps) / 2) * want + floor


def hard_cases(length: int, rows: int = 0, axis: int = -1, **more: Any) -> list[Case]:
    """Inputs that catch the usual mistakes. With `rows`, several tricks share one matrix."""
    third, wide = length // 3, normal(length, scale=8)
    tricks = {
        "values near 1000": normal(length, mean=1000),
        "values near -1000": normal(length, mean=-1000),
        "widely spread values, the largest first": edited(wide, (0, 40)),
        "widely spread values, the largest last": edited(wide, (-1, 40)),
        "-inf in the first and last third": edited(
            normal(length), (slice(third), -np.inf), (slice(-third, None), -np.inf)
        ),
        "one NaN": edited(normal(length), (third, np.nan)),
        "one +inf": edited(normal(length), (third, np.inf)),
        "nothing but -inf": edited(normal(length), (slice(None), -np.inf)),
    }
    if not rows:
        return [Case(f"{size_label(length)}: {name}", x=x, **more) for name, x in tricks.items()]

    def stacked(*names: str) -> Case:
        def draw(rng: np.random.Generator) -> np.ndarray:
            x = np.stack([tricks[names[row % len(names)]](rng) for row in range(rows)])
            return x if axis == -1 else x.T.copy()

        lines = f"{rows} {'rows' if axis == -1 else 'columns'} of {length:,}"
        return Case(f"{lines}: {'; '.join(names)}", x=draw, **more)

    names = list(tricks)
    return [stacked(*names[:2]), stacked(*names[2:4]), stacked(*names[4:])]


class Softmax(Job):
    def __init__(self, axis: int = -1) -> None:
        self._axis = axis

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": reference(inputs["x"], self._axis)}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return softmax_tolerance(want, inputs["x"].dtype)

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        x, axis, got = inputs["x"], self._axis, got.astype(np.float64)
        if (~np.isfinite(got) & np.isfinite(want)).any():
            return self._not_finite(inputs, got, rerun)
        if np.isnan(want[self.wrong(inputs, got, want)]).all():
            return "A NaN, a +inf, or nothing but -inf makes the whole softmax NaN."
        if np.array_equal(got, x):
            return "out is a copy of x: the values were stored without being changed."
        if not got.any():
            return "These are wrong values: every output is 0."
        if np.ptp(got) == 0 and got.size > 1:
            return "These are wrong values: every output is the same, whatever its input."
        totals = np.atleast_1d(got.sum(axis))
        total = totals[np.nanargmax(abs(totals - 1))]
        if x.itemsize == 2 and self.is_right(inputs, {"x": np.zeros_like(x[..., :8])}, rerun):
            return (
                f"A row sums to {total:.5g}. Short rows are right, and the error grows with "
                "length: a 16-bit sum stops growing. Accumulate in float."
            )
        symptom = f"The outputs do not sum to 1 but to {total:.6g}. " * int(
            abs(total - 1) > _RELATIVE_ERROR
        )
        if self.is_right(inputs, {"x": np.zeros_like(x)}, rerun):
            return (
                f"{symptom}Equal inputs come out right. Sums and exponentials taken against "
                "different maxima must be rescaled, by exp(own max - max), before they meet."
            )
        return symptom and f"{symptom}Does the sum take in every element, once?"

    def _not_finite(self, inputs: Inputs, got: np.ndarray, rerun: Rerun) -> str:
        x = inputs["x"]
        largest = x.max(self._axis, keepdims=True)
        spoilt = ~np.isfinite(got).all(self._axis, keepdims=True)
        extreme = largest[spoilt & np.isfinite(largest) & (abs(largest) > 80)]
        if extreme.size and self.is_right(inputs, {"x": x - largest}, rerun):
            if extreme.max() > 0:
                return "expf overflows above 88.7. Subtract the max from every value first."
            return "Every exponential underflowed to 0. Subtract the max, and start it below all."
        return NOT_FINITE


class BlockwiseTile(Job):
    """What the blockwise core leaves: exp(x - max), undivided, and each row's max and sum."""

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        shape = inputs["x"].shape
        return {"out": Output(shape), "maxima": Output(shape[:1]), "sums": Output(shape[:1])}

    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        if inputs.get("ignore_nan"):
            x = np.where(np.isnan(x), -np.inf, x)
        maxima = np.nanmax(x, axis=1).clip(np.finfo(np.float32).min)
        out = np.exp(x - maxima[:, None])
        return {"maxima": maxima, "out": out, "sums": out.sum(axis=1)}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return softmax_tolerance(abs(want), np.float32)

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        if np.isnan(inputs["x"]).any():
            switch = (
                "on, so a NaN counts as -inf" if inputs.get("ignore_nan") else "off: a NaN stays"
            )
            return f"IgnoreNaN is {switch}."
        return "The slice must hold exp(x - max), not divided by anything."
