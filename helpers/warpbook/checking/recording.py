"""Runs a puzzle's picture case, and keeps everything that a picture needs."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from warpbook.checking.simulated import Simulation
from warpbook.checking.trial import Trial
from warpbook.compiler.build import build
from warpbook.compiler.source import read_source
from warpbook.course.puzzle import Launcher, Puzzle
from warpbook.errors import KernelError
from warpbook.findings import Finding
from warpbook.simulator.backend import SIMULATED_TARGETS
from warpbook.simulator.observers.recorder import Node, Recorder, Step


@dataclass(frozen=True)
class Recording:
    title: str
    steps: list[Step]
    nodes: list[Node]
    findings: list[Finding]
    shapes: dict[str, tuple[int, ...]]
    """Of the host code's arrays, by name."""


def record(puzzle: Puzzle, path: Path, launch: Launcher | None, view: str) -> Recording:
    builds = build(read_source(path), puzzle.kernels, *SIMULATED_TARGETS)
    # A picture case is too small to have bank conflicts, unless it was chosen for them.
    case = puzzle.budget.case if view == "banks" and puzzle.view != "banks" else puzzle.picture
    trial, inputs = Trial(puzzle, launch or puzzle.launch, case, 0), case.draw(0)
    watched, recorder, findings = Simulation(builds), Recorder(view == "flow"), []
    try:
        trial.run(watched.backend, watched.kernels, inputs)
    except KernelError as error:
        findings = list(error.findings)
    # A faulty kernel is shown unoptimized, with its fault still in it, except where costs matter.
    as_written = view in ("threads", "flow")
    drawn = Simulation(builds, False, [recorder], debug_only=as_written and bool(findings))
    with contextlib.suppress(KernelError):
        trial.run(drawn.backend, drawn.kernels, inputs)
    shapes = {name: each.shape for name, each in inputs.items() if isinstance(each, np.ndarray)}
    shapes |= {name: each.shape for name, each in puzzle.job.outputs(inputs).items()}
    return Recording(
        f"{puzzle.name} on {case.label}", recorder.steps, recorder.nodes, findings, shapes
    )
