"""Estimates a ladder's entries, size by size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warpbook.checking.kernel_names import compile_problem
from warpbook.errors import ArgumentError, KernelError, ProblemError, TooLargeError, WarpbookError
from warpbook.estimating import arrays
from warpbook.estimating.backend import Estimator
from warpbook.estimating.card import H100, h100_rates
from warpbook.estimating.estimate import Estimate
from warpbook.problem.host import Host
from warpbook.problem.user_code import raised
from warpbook.timing.measure import Entry, Progress, flops_of, is_last, moved_bytes
from warpbook.timing.results import CardFacts, Point
from warpbook.timing.shapes import outputs_at


@dataclass(frozen=True)
class Estimated:
    point: Point
    estimate: Estimate


class Curve:
    """One entry, compiled, and ready to be estimated at any size."""

    def __init__(self, entry: Entry) -> None:
        self._entry, self._estimator = entry, Estimator()
        self.source = entry.problem.read()
        self._builds = compile_problem(entry.problem, self.source, *self._estimator.targets)

    def at(self, size: int) -> Estimated:
        problem, ladder = self._entry.problem, self._entry.ladder
        inputs = ladder.inputs(arrays.noise, size)
        outputs = outputs_at(problem, inputs)
        moved, flops = moved_bytes(inputs, outputs), flops_of(ladder, inputs)
        for name in outputs.keys() - inputs.keys():
            inputs[name] = arrays.zeros(outputs[name].shape, outputs[name].dtype)
        host = Host(H100.multiprocessors, self._estimator.kernels(self._builds), arrays.zeros)
        try:
            with self._estimator, np.errstate(all="ignore"):
                problem.launch(host, **inputs)
        except WarpbookError:
            raise
        except Exception as error:
            raise ProblemError(f"The host code {raised(error)}") from error
        estimate = self._estimator.estimate
        if not estimate.launches:
            raise KernelError("The host code launched no kernel.")
        time = estimate.microseconds
        return Estimated(Point(size, moved, time, time, time, flops), estimate)


def modelled_card() -> CardFacts:
    return CardFacts(H100.name, H100.l2_bytes, h100_rates().copy_gbps)


def estimate_curves(entries: Sequence[Entry], progress: Progress) -> list[str]:
    """Fill each entry's series. Returns notes on curves that had to stop."""
    notes, done, total = [], 0, sum(len(entry.ladder.sizes) for entry in entries)
    for entry in entries:
        series, sizes = entry.series, entry.ladder.sizes
        series.estimated = True
        progress(done, total)
        curve = Curve(entry)
        for index, size in enumerate(sizes):
            progress(done + index, total)
            try:
                found = curve.at(size)
            except (KernelError, TooLargeError, ArgumentError) as error:
                notes.append(f"{series.label} stops before size {size:,}. {error}")
                break
            series.points.append(found.point)
            series.note_estimate(size, found.estimate)
            if is_last(entry.ladder, found.point):
                break
        done += len(sizes)
    progress(total, total)
    return notes
