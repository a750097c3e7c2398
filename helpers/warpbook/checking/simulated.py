"""The part of a check that every machine runs: small cases in the simulator."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from warpbook.backend import Kernel
from warpbook.checking.trial import Trial, fail
from warpbook.compiler.build import Build
from warpbook.course.jobs.softmax import NOT_FINITE
from warpbook.errors import KernelError
from warpbook.findings import Finding, Kind
from warpbook.simulator.backend import Simulator
from warpbook.simulator.observers.base import Observer
from warpbook.simulator.observers.nan import NanOrigin
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

MAX_LAUNCHES = 200


class Simulation:
    """A simulator that adds its launches up, and stops at the first one with a finding."""

    def __init__(
        self,
        builds: Sequence[Build],
        find_faults: bool = True,
        observers: Sequence[Observer] = (),
        debug_only: bool = False,
    ) -> None:
        self.trace = Trace()
        self.backend = Simulator(
            self._add,
            search=Search(find_faults=find_faults, observers=observers, as_written=debug_only),
        )
        self.kernels: dict[str, Kernel] = self.backend.kernels(builds)

    def _add(self, trace: Trace) -> None:
        self.trace.add(trace)
        if trace.findings:
            raise KernelError("The simulator found a fault.", trace.findings)
        if self.backend.search.find_faults and self.trace.launches > MAX_LAUNCHES:
            raise fail(
                Kind.ENDLESS, f"The host code is still launching after {MAX_LAUNCHES} launches."
            )


def simulate_case(trial: Trial, builds: Sequence[Build]) -> Trace:
    """The trace of one run, with a wrong answer among its findings."""
    watched, quick = Simulation(builds), Simulation(builds, find_faults=False)
    inputs = trial.case.draw(trial.seed)
    try:
        outputs = trial.run(watched.backend, watched.kernels, inputs)
        trace, watched.trace = watched.trace, Trace()
    except KernelError as error:
        return replace(watched.trace, findings=list(error.findings))
    try:
        trial.judge(inputs, outputs, quick.backend, quick.kernels)
        trial.repeat(inputs, outputs, watched.backend, watched.kernels)
    except KernelError as error:
        trace.findings = [_with_nan_origin(each, trial, builds) for each in error.findings]
    return trace


def _with_nan_origin(finding: Finding, trial: Trial, builds: Sequence[Build]) -> Finding:
    if "nan" not in finding.message.lower():
        return finding
    origin = NanOrigin()
    simulation = Simulation(builds, find_faults=False, observers=[origin], debug_only=True)
    with contextlib.suppress(KernelError):
        trial.run(simulation.backend, simulation.kernels, trial.case.draw(trial.seed))
    if not origin.formula:
        return finding
    message = f"{finding.message} The first NaN arose on line {origin.line}, from {origin.formula}."
    if origin.formula == "-inf - -inf":
        message += " A running max that may see only -inf, or nothing, must start at -FLT_MAX."
        message = message.replace(f" {NOT_FINITE}", "")
    return replace(finding, message=message, lines=(origin.line,))
