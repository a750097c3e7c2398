"""Jobs with an output for each input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from warpbook.jobs.lines import LARGEST, Line, LineJob
from warpbook.jobs.sums import SUM_LINES, sum_tolerance, whole_numbers
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import element, first
from warpbook.problem.job import EPSILON, Mismatch, Outputs


class AddTen(LineJob):
    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        unusual = [np.nan, -np.inf, -0.0, np.inf]
        far = [-10.000001, LARGEST / 2, -123456.7, -LARGEST / 2, -10, 0]
        return {
            "NaN, infinities and -0": lambda rng, n: np.resize(unusual, n),
            "values near -10 and far from it": lambda rng, n: np.resize(far, n),
        }

    def expected(self, inputs: Inputs) -> Outputs:
        return {"out": inputs["x"].astype(np.float64) + 10}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        return 2 * EPSILON * abs(want)

    def cause(self, mismatch: Mismatch) -> str:
        x, index = mismatch.inputs["x"], first(mismatch.wrong)
        # No two of these are 10 apart, so an output tells which input it came from.
        marks = (np.arange(x.size, dtype=np.float32) * 4 + 101).reshape(x.shape)
        marked, place = mismatch.rerun(x=marks), element("out", index)
        if np.array_equal(marked, mismatch.got) and np.array_equal(
            mismatch.rerun(x=-marks), marked
        ):
            return "The output stays the same when x changes, so the kernel never reads its input."
        if marked[index] == marks[index]:
            return "It is the input, unchanged."
        source = first(marks + 10 == marked[index])
        if source != index and (marks[source] + 10, x[source] + 10) == (
            marked[index],
            mismatch.got[index],
        ):
            return f"{place} holds {element('x', source)} + 10: it reads at another index."
        return ""


class SubtractMean(LineJob):
    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        return {"x": whole_numbers(rng, case.shape)}

    def hard_lines(self, like: Case) -> Mapping[str, Line]:
        return SUM_LINES

    def expected(self, inputs: Inputs) -> Outputs:
        x = inputs["x"].astype(np.float64)
        return {"out": x - x.mean()}

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        x = inputs["x"]
        return 4 * EPSILON * (abs(x) + abs(want)) + sum_tolerance(x) / x.size

    def cause(self, mismatch: Mismatch) -> str:
        ones = np.ones_like(mismatch.inputs["x"])
        totals = np.rint((1 - mismatch.rerun(x=ones).astype(np.float64)) * ones.size)
        if (totals == ones.size).all() or not np.isfinite(totals).all():
            return ""
        low, high = totals.min(), totals.max()
        used = f"{low:,.0f}" if low == high else f"from {low:,.0f} to {high:,.0f}, thread by thread"
        return f"With every input set to 1, the total should be {ones.size:,}, and it is {used}."
