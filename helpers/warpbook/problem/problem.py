"""A Problem: all that it takes to check, draw and time a kernel."""

import copy
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from warpbook.compiler.defines import Defines
from warpbook.compiler.source import Source, read_source
from warpbook.dtypes import dtype_of
from warpbook.errors import ProblemError
from warpbook.problem.budget import Budget
from warpbook.problem.cases import Case, Inputs, Size, sized
from warpbook.problem.conditions import Conditions
from warpbook.problem.coverage import derive_cases
from warpbook.problem.host import Launcher
from warpbook.problem.job import Job
from warpbook.problem.ladder import Ladder, Random
from warpbook.problem.reference import ReferenceJob, Tolerance
from warpbook.problem.user_code import call_by_name, takes


@dataclass(frozen=True)
class Step:
    """A part of the work that can be done and checked before the rest."""

    title: str
    includes: Callable[[Case], bool]


class Problem:
    def __init__(
        self,
        path: Path | str,
        *,
        launch: Launcher,
        reference: Callable[..., Any] | Job,
        inputs: Callable[..., Inputs] | None = None,
        sizes: Sequence[Size | Case] = (),
        conditions: Conditions | None = None,
        tolerance: Tolerance | None = None,
        budget: Budget | Sequence[Budget] | Mapping[str, int] = (),
        repeatable: bool = False,
        first_step: Step | None = None,
        picture: Size | Case | None = None,
        view: str = "threads",
        timed_sizes: Sequence[Size] | Ladder = (),
        library: Callable[..., Any] | None = None,
        flops: Callable[..., float] | None = None,
        kernels: Sequence[str] = (),
        include: Sequence[Path | str] = (),
        defines: Defines | None = None,
        arch: int = 0,
    ) -> None:
        """docs/own-kernels.md describes each of these."""
        _require_functions(launch=launch, inputs=inputs, library=library, flops=flops)
        if not isinstance(path, str | Path):
            raise ProblemError(f"A Problem begins with the path of a .cu file, and got {path!r}.")
        self.path = Path(path).absolute()
        self.launch = launch
        self.job = _job(reference, inputs, tolerance)
        self.conditions = conditions
        self.listed_cases = [_case("sizes", size) for size in _listed("sizes", sizes)]
        if not self.listed_cases and conditions is None:
            raise ProblemError(
                "A Problem needs sizes to be checked at, such as sizes=[1, 33, 100]."
            )
        self.budgets = self._budgets(budget)
        self.repeatable = repeatable
        self.first_step = first_step
        self._picture = None if picture is None else _case("picture", picture)
        self.view = view
        self.ladder = self._ladder(timed_sizes, library, flops)
        self.kernels = tuple(_listed("kernels", kernels))
        self.include = tuple(Path(folder).absolute() for folder in _listed("include", include))
        self.defines = defines
        self.confine: Path | None = None
        """The only folder, beside `include`, that the file may take headers from."""
        self.arch = arch

    @property
    def name(self) -> str:
        return self.path.stem

    def __repr__(self) -> str:
        return f"<Problem {self.name}, in {self.path}>"

    def changed(self, **attributes: Any) -> Self:
        """The same problem with, say, another `path` or `launch`."""
        other = copy.copy(self)
        vars(other).pop("cases", None)
        vars(other).update(attributes)
        return other

    def read(self) -> Source:
        return read_source(self.path, self.include, self.confine, self.defines)

    @cached_property
    def cases(self) -> list[Case]:
        """In the order of a check: those that are listed, then from small to large."""
        cases = list(self.listed_cases)
        if self.conditions:
            cases += derive_cases(self.job, self.conditions)
        else:
            cases.sort(key=lambda case: case.elements)
            cases += self.job.hard_cases(cases[-1])
        if not takes(self.launch, "blocks"):  # a learner's host code may size the grid itself
            cases = [case for case in cases if "blocks" not in case.setting]
        if step := self.first_step:
            cases.sort(key=lambda case: not step.includes(case))
        return cases

    @property
    def picture(self) -> Case:
        """The case to draw: the one given, or else the smallest with something to see."""
        return self._picture or next((c for c in self.cases if c.elements > 1), self.cases[0])

    def label(self, case: Case) -> str:
        return case.label(self.job.size_in_words(case.shape))

    def draw(self, case: Case, seed: int) -> Inputs:
        """The arguments of the host code, less its outputs."""
        rng = np.random.default_rng(seed)
        inputs = case.data(rng) if case.data else self.job.typical(rng, case)
        for name, value in inputs.items():
            if case.dtype and isinstance(value, np.ndarray) and value.dtype == np.float32:
                inputs[name] = value.astype(dtype_of(case.dtype))
        return {**case.setting, **inputs}

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain pickle cannot carry the lambdas that a Problem is made of."""
        import cloudpickle

        attributes = {name: value for name, value in vars(self).items() if name != "cases"}
        return _unpickled, (type(self), cloudpickle.dumps(attributes))

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def _budgets(self, budget: Budget | Sequence[Budget] | Mapping[str, int]) -> list[Budget]:
        if isinstance(budget, Mapping) and self.listed_cases:
            return [Budget(max(self.listed_cases, key=lambda case: case.elements), **budget)]
        budgets: list[Any] = list(budget) if isinstance(budget, list | tuple) else [budget]
        if not all(isinstance(each, Budget) for each in budgets):
            raise ProblemError('budget takes limits for the largest size, as in {"atomics": 0}.')
        return budgets

    def _ladder(
        self,
        sizes: Sequence[Size] | Ladder,
        library: Callable[..., Any] | None,
        flops: Callable[..., float] | None,
    ) -> Ladder | None:
        if isinstance(sizes, Ladder):
            return sizes
        if not isinstance(self.job, ReferenceJob):
            return None
        shapes = [_case("timed_sizes", size).shape for size in _listed("timed_sizes", sizes)]
        by_product = {math.prod(shape): shape for shape in shapes}
        job, rank = self.job, len(self.listed_cases[0].shape) if self.listed_cases else 1
        are_tuples = any(len(shape) > 1 for shape in shapes)

        def inputs(random: Random, size: Size) -> Inputs:
            if not isinstance(size, tuple):
                size = by_product[size] if are_tuples and size in by_product else (size,) * rank
            return job.typical(np.random.default_rng(0), sized(size))

        ladder = Ladder(
            self.name,
            self.name,
            sorted(by_product),
            inputs,
            library_name="library",
            axis="product of the sizes" if are_tuples else "size",
            flops=flops,
        )
        if library is None:
            return ladder
        return replace(ladder, library=lambda xp, **inputs: call_by_name(library, inputs))


def _unpickled(kind: type[Problem], attributes: bytes) -> Problem:
    import cloudpickle

    problem = object.__new__(kind)
    vars(problem).update(cloudpickle.loads(attributes))
    return problem


def _require_functions(launch: Any, **optional: Any) -> None:
    given = {name: value for name, value in optional.items() if value is not None}
    for name, value in {"launch": launch, **given}.items():
        if not callable(value):
            raise ProblemError(f"{name} takes a function, and got a {type(value).__name__}.")


def _job(reference: Any, inputs: Callable[..., Inputs] | None, tolerance: Any) -> Job:
    if isinstance(reference, Job):
        if inputs is not None or tolerance is not None:
            raise ProblemError("A Job brings its own inputs and tolerance. Leave those out.")
        return reference
    if not callable(reference):
        raise ProblemError(f"reference takes a function, and got a {type(reference).__name__}.")
    if inputs is None:
        raise ProblemError('A Problem needs inputs, such as lambda rng, n: {"x": rng.random(n)}.')
    is_bound = isinstance(tolerance, numbers.Real) and 0 <= float(tolerance) < np.inf
    if not (tolerance is None or callable(tolerance) or is_bound):
        raise ProblemError(f"tolerance is {tolerance!r}. It takes a number or a function.")
    return ReferenceJob(reference, inputs, tolerance)


def _listed(name: str, values: Any) -> list[Any]:
    if not isinstance(values, list | tuple | range | np.ndarray):
        raise ProblemError(f"{name} takes a list, and got {values!r}.")
    return list(values)


def _case(name: str, size: Any) -> Case:
    if isinstance(size, Case):
        return size
    lengths = size if isinstance(size, tuple) else (size,)
    if not lengths or not all(isinstance(n, int | np.integer) and n >= 0 for n in lengths):
        raise ProblemError(f"{name} has {size!r}. A size is a whole number, or a tuple of them.")
    return sized(tuple(map(int, lengths)))
