"""Jobs with an output for each input."""

from typing import Any

import numpy as np

from warpbook.course.cases import Inputs
from warpbook.course.jobs.base import EPSILON, Job, Outputs, Rerun, element
from warpbook.course.jobs.reductions import sum_tolerance


class AddTen(Job):
    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": inputs["x"].astype(np.float64) + 10}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return 2 * EPSILON * abs(want)

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        x = inputs["x"]
        if np.array_equal(rerun({"x": x + 1})["out"], got):
            return "The output stays the same when x changes, so the kernel never reads its input."
        place, index = element("out", self.wrong(inputs, got, want))
        if (x + 10 == got[index]).any():
            source, _ = element("x", x + 10 == got[index])
            return f"{place} holds {source} + 10. Read with the same global index that you write."
        return "It is the input, unchanged." if got[index] == x[index] else ""


class SubtractWarpMax(Job):
    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        return {"out": x - np.maximum.reduceat(x, range(0, x.size, 32)).repeat(32)[: x.size]}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        return 2 * EPSILON * abs(want)

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        if not self.wrong(inputs, got, want)[::32].any() and got.size > 32:
            return "Lane 0 of every warp is right, but the other lanes lack the warp's result."
        return ""


class SubtractMean(Job):
    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        return {"out": x - x.mean()}

    def tolerance(self, inputs: Inputs, want: np.ndarray) -> Any:
        x = inputs["x"]
        return 4 * EPSILON * (abs(x) + abs(want)) + sum_tolerance(x) / x.size

    def cause(self, inputs: Inputs, got: np.ndarray, want: np.ndarray, rerun: Rerun) -> str:
        if np.ptp(inputs["x"] - got) > 1e-4:
            return "Different threads subtracted different means. Each needs every block's sum."
        return ""
