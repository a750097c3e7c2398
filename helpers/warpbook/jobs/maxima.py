"""Jobs that hang on the largest element."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warpbook.jobs.lines import LARGEST, Line, LineJob, constant, edited, normal
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import first
from warpbook.problem.job import EPSILON, Mismatch, Output, Outputs, Tile

_RUN = 32
_LINES = {
    "negative values": normal(-50),
    "values near -3e38": normal(-0.9 * LARGEST, 1e36),
    "values near 3e38": normal(0.9 * LARGEST, 1e36),
    "values near 1e-30": normal(0, 1e-30),
    "values that differ in the last bit": lambda rng, n: 1 + rng.permutation(n) * 2 * EPSILON,
    "values that rise by the last bit": lambda rng, n: 1 + np.arange(n) * 2 * EPSILON,
}


class Argmax(LineJob):
    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        return _LINES | {
            "equal values": constant(3),
            "many ties": lambda rng, n: rng.integers(0, 7, n),
            "-0 and then 0, which tie": edited(constant(0.0), -0.0, lambda n: slice(n // 2)),
            "0 and then -0, which tie": edited(constant(-0.0), 0.0, lambda n: slice(n // 2)),
            "two of +inf": edited(normal(), np.inf, lambda n: [n // 3, n - 1]),
            "nothing but -inf": constant(-np.inf),
        }

    def extreme_at(self, like: Case, place: int) -> Line:
        # Later columns tie with it: in its own lane, in the next, and in lower ones.
        later = np.array([0, 1, 17, 31, 32, 64]) + place
        return edited(normal(), 9, lambda n: later[later < n])

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        return {"out": Output(inputs["x"].shape[:1], np.int32)}

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": inputs["x"].argmax(axis=1)}

    def cause(self, mismatch: Mismatch) -> str:
        (row,) = first(mismatch.wrong)
        x, got, want = mismatch.inputs["x"], mismatch.got[row], mismatch.want[row]
        if not 0 <= got < x.shape[1]:
            return "The row has no such column."
        raised = x.copy()
        raised[row] = np.where(np.arange(x.shape[1]) == want, 1, 0)
        is_found_alone = mismatch.rerun(x=raised)[row] == want
        if x[row, got] == x[row, want] and is_found_alone:
            return "Both columns hold the largest value. In a tie, the first one wins."
        held = f"Column {got} holds {x[row, got]:.9g}, and column {want} holds {x[row, want]:.9g}."
        if is_found_alone:
            return held
        return f"{held} Column {want} does not win even as a 1 among zeros."


class SubtractWarpMax(LineJob):
    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        return _LINES

    def extreme_cases(self, like: Case, tile: Tile) -> Sequence[Case]:
        def draw(rng: np.random.Generator) -> Inputs:
            return {"x": (rng.random((_RUN, _RUN)) + np.eye(_RUN)).astype(np.float32).ravel()}

        about = "the largest of run k in lane k"
        return [replace(like, shape=(_RUN * _RUN,), about=about, data=draw)]

    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        return {"out": x - np.maximum.reduceat(x, range(0, x.size, _RUN)).repeat(_RUN)[: x.size]}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return 2 * EPSILON * abs(want)

    def cause(self, mismatch: Mismatch) -> str:
        x = np.zeros(_RUN * _RUN, np.float32)
        x[:: _RUN + 1] = 1
        knows = mismatch.rerun(x=x).reshape(_RUN, _RUN) == x.reshape(_RUN, _RUN) - 1
        if knows[:, 0].all() and not knows.all():
            return "Lane 0 learns the largest value wherever it lies, but other lanes do not."
        return ""
