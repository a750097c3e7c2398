"""Runs a problem's picture case, and keeps everything that a picture needs."""

import contextlib
from dataclasses import dataclass

import numpy as np

from warpbook.checking.kernel_names import compile_problem
from warpbook.checking.simulated import Simulation
from warpbook.errors import KernelError
from warpbook.findings import Finding
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.observers.recorder import Node, Recorder, Step
from warpbook.simulator.search import FULL_SEARCH, Search


@dataclass(frozen=True)
class Recording:
    title: str
    steps: list[Step]
    nodes: list[Node]
    findings: list[Finding]
    shapes: dict[str, tuple[int, ...]]
    """Of the host code's arrays, by name."""


def record(problem: Problem, view: str) -> Recording:
    builds = compile_problem(problem, problem.read(), *SIMULATED_TARGETS)
    # A picture case is too small to have bank conflicts, unless it was chosen for them.
    wants_more = view == "banks" and problem.view != "banks" and problem.budgets
    case = problem.budgets[0].case if wants_more else problem.picture
    inputs = problem.draw(case, 0)
    watched, recorder, findings = (
        Simulation(problem, builds, FULL_SEARCH),
        Recorder(view == "flow"),
        [],
    )
    try:
        watched.run(inputs, case.shifts)
    except KernelError as error:
        findings = list(error.findings)
    # A faulty kernel is shown unoptimized, with its fault still in it, except where costs matter.
    as_written = view in ("threads", "flow")
    search = Search(
        find_faults=False, observers=[recorder], as_written=as_written and bool(findings)
    )
    drawn = Simulation(problem, builds, search)
    with contextlib.suppress(KernelError):
        drawn.run(inputs, case.shifts)
    shapes = {name: each.shape for name, each in inputs.items() if isinstance(each, np.ndarray)}
    shapes |= {name: each.shape for name, each in problem.job.outputs(inputs).items()}
    return Recording(
        f"{problem.name} on {problem.label(case)}", recorder.steps, recorder.nodes, findings, shapes
    )
