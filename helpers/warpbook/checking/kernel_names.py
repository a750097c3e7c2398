"""Which kernels a problem needs: those that its host code asks for."""

import contextlib
from collections import defaultdict
from typing import Any, cast

import numpy as np

from warpbook.backend import Kernel
from warpbook.compiler.build import Build, Target, build
from warpbook.compiler.source import Source
from warpbook.problem.cases import Depth
from warpbook.problem.host import Host
from warpbook.problem.problem import Problem
from warpbook.simulator.backend import SIMULATED_CARD

_MOST_LAUNCHES = 1000
_MOST_ELEMENTS = 50_000


class _IdleKernel:
    """Stands in for a kernel while the host code is rehearsed."""

    def __init__(self) -> None:
        self._launches = 0

    def __call__(self, *args: Any, **settings: Any) -> None:
        self._launches += 1
        if self._launches > _MOST_LAUNCHES:
            raise RuntimeError("The host code waits for a result.")

    def resident_blocks(self, *args: Any, **settings: Any) -> int:
        return SIMULATED_CARD.multiprocessors


class _IdleArray:
    def __setitem__(self, index: Any, value: Any) -> None:
        pass

    def __getitem__(self, index: Any) -> "_IdleArray":
        return self

    def fill(self, value: Any) -> None:
        pass


class _Rehearsal(Host):
    xp = np

    def variable(self, name: str) -> _IdleArray:
        return _IdleArray()


def kernel_names(problem: Problem) -> tuple[str, ...]:
    if problem.kernels:
        return problem.kernels
    asked: dict[str, Kernel] = defaultdict(lambda: cast(Kernel, _IdleKernel()))
    host = _Rehearsal(SIMULATED_CARD.multiprocessors, asked, np.zeros)
    for case in problem.cases:
        if case.depth is not Depth.SEARCHED and case.elements > _MOST_ELEMENTS:
            continue
        inputs = problem.draw(case, 0)
        outputs = problem.job.outputs(inputs)
        arrays = {name: np.zeros(output.shape, output.dtype) for name, output in outputs.items()}
        # Whatever is wrong with the host code is reported when it really runs.
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            problem.launch(host, **(arrays | inputs))
    return tuple(name for name in asked if isinstance(name, str))


def compile_problem(problem: Problem, source: Source, *targets: Target) -> list[Build]:
    return build(source, kernel_names(problem), *targets)
