"""The outputs of a job at a timed size, where its reference may be too slow to run."""

from functools import lru_cache

import numpy as np

from warpbook.problem.cases import Inputs
from warpbook.problem.job import Output
from warpbook.problem.problem import Problem
from warpbook.problem.reference import ReferenceJob

Outputs = dict[str, Output]
_MOST_EXAMPLES = 4


def outputs_at(problem: Problem, inputs: Inputs) -> Outputs:
    """If each length of an output follows one of an input at the checked sizes, it does here."""
    examples = _examples(problem)
    if len(examples) < 2 or any(_ranks(inputs) != _ranks(each) for each, _ in examples):
        return problem.job.outputs(inputs)
    outputs = {}
    for name, output in examples[0][1].items():
        shapes = [each[name].shape for _, each in examples]
        if len(set(map(len, shapes))) > 1:
            return problem.job.outputs(inputs)
        shape: list[int] = []
        for lengths in zip(*shapes, strict=True):
            guesses = _guesses(lengths, [each for each, _ in examples], inputs)
            if len(guesses) != 1:
                return problem.job.outputs(inputs)
            shape += guesses
        outputs[name] = Output(tuple(shape), output.dtype)
    return outputs


@lru_cache(maxsize=8)
def _examples(problem: Problem) -> list[tuple[Inputs, Outputs]]:
    if not isinstance(problem.job, ReferenceJob):  # other jobs know their shapes
        return []
    cases = sorted(problem.listed_cases, key=lambda case: case.elements)[-_MOST_EXAMPLES:]
    drawn = [problem.draw(case, 0) for case in cases]
    return [(inputs, problem.job.outputs(inputs)) for inputs in drawn]


def _ranks(inputs: Inputs) -> dict[str, int]:
    return {name: each.ndim for name, each in inputs.items() if isinstance(each, np.ndarray)}


def _guesses(lengths: tuple[int, ...], examples: list[Inputs], inputs: Inputs) -> set[int]:
    """What each input's axis that had these very lengths has now."""
    if len(set(lengths)) == 1:  # it may be fixed, or grow in steps too wide to have shown
        return set()
    return {
        inputs[name].shape[axis]
        for name, rank in _ranks(inputs).items()
        for axis in range(rank)
        if tuple(each[name].shape[axis] for each in examples) == lengths
    }
