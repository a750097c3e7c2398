"""A suite's estimates, beside the times that were recorded for it."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from estimates.launches import Drawn, Noise, Suite, Timed, Zeros
from warpbook.compiler.source import read_source
from warpbook.estimating import arrays
from warpbook.estimating.backend import Estimator
from warpbook.estimating.estimate import Estimate


@dataclass(frozen=True)
class Compared:
    launch: Timed
    measured: float
    estimate: Estimate

    @property
    def ratio(self) -> float:
        return self.estimate.microseconds / self.measured


def record_of(suite: Suite) -> dict:
    return json.loads(suite.record_path.read_bytes())


def compare(suite: Suite) -> list[Compared]:
    estimator, recorded, rows = Estimator(), record_of(suite)["launches"], []
    kernels = estimator.kernels(estimator.compile(read_source(suite.source_path), suite.kernels))
    for launch in suite.launches:
        args = [_stand_in(each) for each in launch.args]
        with estimator:
            launch.run(kernels[launch.kernel], args)
        rows.append(Compared(launch, recorded[launch.name]["microseconds"], estimator.estimate))
    return rows


def _stand_in(argument):
    match argument:
        case Noise(size, dtype):
            return arrays.noise(size, dtype)
        case Zeros(size, dtype):
            return arrays.zeros(size, dtype)
        case Drawn():
            return argument.array()
    return argument


def median_error(rows: Sequence) -> float:
    return statistics.median(abs(row.ratio - 1) for row in rows)


def share_within(factor: float, rows: Sequence) -> float:
    return sum(1 / factor <= row.ratio <= factor for row in rows) / len(rows)
